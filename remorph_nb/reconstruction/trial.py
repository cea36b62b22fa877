"""Break one complete fossil on purpose, to see what each method would have made of it."""

from functools import cache
from typing import Any

import numpy as np

from remorph_nb.checks.repeats import repeats_of
from remorph_nb.errors import RemorphError, listed
from remorph_nb.io.matching import match_landmarks
from remorph_nb.landmarks import Floats, LandmarkSet, Mask
from remorph_nb.reconstruction.ordination import Ordination
from remorph_nb.reconstruction.reconstruct import reconstruct
from remorph_nb.reconstruction.validation import score


def most_unusual(bones: LandmarkSet) -> int:
    """The position of the specimen whose shape is farthest from the mean."""
    return int(np.linalg.norm(Ordination().fit(bones).scores, axis=1).argmax())


class FossilTrial:
    """A complete fossil, and its reconstructions from references that do not include it.

    Its semilandmarks stay where the whole bone put them, as in the paper.

    Parameters
    ----------
    reference : LandmarkSet
        Complete specimens of one side. The fossil itself is left out, if it is among them.
    fossil : LandmarkSet
        One complete specimen, of either side.
    scenarios : dict of str to bool ndarray (landmarks,)
    **settings
        For `reconstruct`.

    Attributes
    ----------
    fossil : LandmarkSet
        With its landmarks in the reference's order, but its own frame, side and unit.
    kept : bool ndarray (references,)
    completed : callable
        ``completed(scenario, method)`` gives the reconstruction, (landmarks, dims).
    """

    def __init__(
        self,
        reference: LandmarkSet,
        fossil: LandmarkSet,
        scenarios: dict[str, Mask],
        **settings: Any,
    ) -> None:
        coords = in_order_of(reference, fossil)[None]
        self.fossil = LandmarkSet(
            coords, fossil.ids, reference.names, fossil.units, axes=fossil.axes
        )
        self._settings: dict[str, Any] = {**settings, "groups": "none", "semilandmarks": "none"}
        self._whole = reconstruct(reference, self.fossil, "mean", **self._settings)
        self.kept = ~repeats_of(reference, self._whole.like_references(coords), fossil.ids)[0]
        self.reference, self.scenarios = reference[self.kept], scenarios
        self.completed = cache(self._complete)

    def _complete(self, scenario: str, method: str) -> Floats:
        broken = self.fossil.without(self.scenarios[scenario])
        side = "opposite" if self._whole.mirrored[0] else "same"
        return reconstruct(self.reference, broken, method, side=side, **self._settings).coords[0]

    def errors(self, scenario: str, method: str) -> dict[str, float]:
        """Both errors of a reconstruction, in the fossil's unit."""
        lost = self.scenarios[scenario]
        errors = score(self.fossil.coords, lost, self.completed(scenario, method)[None, lost])
        return {name: values.item() for name, values in errors.items()}

    def like_references(self, coords: Floats) -> Floats:
        """Bring a version (landmarks, dims) of the fossil to the references' side and unit."""
        return self._whole.like_references(coords[None])[0]


def in_order_of(reference: LandmarkSet, specimen: LandmarkSet) -> Floats:
    """One specimen's counterpart of every reference landmark, (landmarks, dims)."""
    if len(specimen) != 1:
        raise RemorphError(f"Give one specimen, not {len(specimen)} ({listed(specimen.ids)}).")
    columns = np.array(match_landmarks(reference, specimen))
    lacking = (columns < 0) | (specimen.missing | specimen.estimated)[0, columns]
    if lacking.any():
        raise RemorphError(
            f"Specimen {specimen.ids[0]} has no measured landmark "
            f"{listed(np.flatnonzero(lacking) + 1)}, and a template or a trial needs them all. "
            "Place them, or give a complete specimen."
        )
    return specimen.coords[0, columns]
