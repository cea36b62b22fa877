"""Break one complete fossil on purpose, to see what each method would have made of it."""

from functools import cache

import numpy as np

from remorph_nb.errors import RemorphError, listed
from remorph_nb.geometry.rigid import centroid_size, norm, superimpose
from remorph_nb.geometry.sides import mirror, side_against
from remorph_nb.geometry.units import conversion_factor
from remorph_nb.io.matching import match_landmarks
from remorph_nb.landmarks import Floats, LandmarkSet, Mask
from remorph_nb.reconstruction.imputer import LandmarkImputer
from remorph_nb.reconstruction.methods.reverse_engineering import Components
from remorph_nb.reconstruction.ordination import Ordination
from remorph_nb.reconstruction.validation import score

SAME_SHAPE = 1e-3  # Procrustes distance; allows for a copy that was saved with few decimals


def most_unusual(bones: LandmarkSet) -> int:
    """The position of the specimen whose shape is farthest from the mean."""
    return int(np.linalg.norm(Ordination().fit(bones).scores, axis=1).argmax())


class FossilTrial:
    """A complete fossil, and its reconstructions from references that do not include it.

    Parameters
    ----------
    reference : LandmarkSet
        Complete specimens of one side. The fossil itself is left out, if it is among them.
    fossil : LandmarkSet
        One complete specimen, of either side.
    scenarios : dict of str to bool ndarray (landmarks,)

    Attributes
    ----------
    fossil : LandmarkSet
        With its landmarks in the reference's order, but its own frame, side and unit.
    kept : bool ndarray (references,)
    completed : callable
        ``completed(scenario, method)`` gives the reconstruction, (landmarks, dims).
    ordination : callable
        ``ordination(space)`` gives the `Ordination` of the kept references.
    """

    def __init__(
        self,
        reference: LandmarkSet,
        fossil: LandmarkSet,
        scenarios: dict[str, Mask],
        n_components: Components = "auto",
    ) -> None:
        coords = in_order_of(reference, fossil)
        self.fossil = LandmarkSet(coords, fossil.ids, reference.names, fossil.units)
        self.mirrored = side_against(reference.coords, coords[None])[0] < 0
        like = mirror(coords) if self.mirrored else coords
        fitted = superimpose(reference.coords, like, scale=True).apply(reference.coords)
        self.kept = norm(fitted - like) > SAME_SHAPE * centroid_size(like)
        self.reference, self.scenarios = reference[self.kept], scenarios
        self._n_components = n_components
        self.completed = cache(self._complete)
        self.ordination = cache(lambda space: Ordination(space).fit(self.reference))

    def _complete(self, scenario: str, method: str) -> Floats:
        """The fossil (landmarks, dims) after losing and regaining a scenario's landmarks."""
        side = "opposite" if self.mirrored else "same"
        imputer = LandmarkImputer(method, self._n_components, side=side).fit(self.reference)
        return imputer.transform(self.fossil.without(self.scenarios[scenario]))[0]

    def errors(self, scenario: str, method: str) -> dict[str, float]:
        """Both errors of a reconstruction, in the fossil's unit."""
        lost = self.scenarios[scenario]
        errors = score(self.fossil.coords, lost, self.completed(scenario, method)[None, lost])
        return {name: values.item() for name, values in errors.items()}

    def like_references(self, coords: Floats) -> Floats:
        """Bring a version of the fossil to the references' side and unit."""
        own, theirs = self.fossil.units, self.reference.units
        coords = coords * (conversion_factor(own, theirs) if own and theirs else 1.0)
        return mirror(coords) if self.mirrored else coords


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
