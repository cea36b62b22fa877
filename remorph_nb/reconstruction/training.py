"""What a method learns from, for one pattern of damage: inside a fold, or for the fossil itself."""

from copy import copy
from functools import cached_property

import numpy as np

from remorph_nb.errors import RemorphError, numbered
from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.reconstruction.gaps import GapFiller
from remorph_nb.reconstruction.methods.base import Method
from remorph_nb.reconstruction.placement import Placement
from remorph_nb.reconstruction.semilandmarks import Semilandmarks

LEAST_PRESERVED, LEAST_LOST = 0.75, 0.5  # the shares of each part that a reference needs to teach
LEAST_TEACHERS = 3


def teachers(gaps: Mask, missing: Mask) -> Mask:
    """Which references, with `gaps` (specimens, landmarks), have enough of both parts to teach."""
    return (1 - gaps[:, ~missing].mean(axis=1) >= LEAST_PRESERVED) & (
        1 - gaps[:, missing].mean(axis=1) >= LEAST_LOST
    )


class TrainingSet:
    """References with their gaps filled, and their curves spaced as on a fragment.

    Parameters
    ----------
    reference : ndarray (specimens, landmarks, dims)
        Gaps are allowed.
    missing : bool ndarray (landmarks,)
    units : int ndarray (ways, specimens)
        Codes of what is held out together in tuning: individuals and, in a second row, taxa.
    semilandmarks : Semilandmarks

    Attributes
    ----------
    units : int ndarray (ways, teachers)
    """

    def __init__(
        self, reference: Floats, missing: Mask, units: Indices, semilandmarks: Semilandmarks
    ) -> None:
        self.missing, self._filler, self._placement = missing, None, None
        gaps = np.isnan(reference[..., 0])
        if gaps.any():
            rows = teachers(gaps, missing)
            _require_teachers(gaps[rows])
            reference, units = reference[rows], units[:, rows]
            if gaps[rows].any():
                self._filler = GapFiller(reference)
                reference = self._filler.filled
        self.units, self._whole = units, reference
        curves, surface = semilandmarks.adrift(missing)
        if curves or surface.any():
            self._placement = Placement(reference, missing, curves, surface)

    @cached_property
    def coords(self) -> Floats:
        """What the method is fitted to, (teachers, landmarks, dims)."""
        if not self._placement:
            return self._whole
        coords = self._whole.copy()
        coords[:, ~self.missing] = self._placement.taught(coords[:, ~self.missing])
        return coords

    def filled(self, parts: Floats) -> Floats:
        """Other references' preserved parts (n, preserved, dims), filled from those parts alone."""
        if not np.isnan(parts).any():
            return parts
        self._filler = self._filler or GapFiller(self._whole)
        bones = np.full((len(parts), *self._whole.shape[1:]), np.nan)
        bones[:, ~self.missing] = parts
        return self._filler.fill(bones)[:, ~self.missing]

    def as_fossils(self, parts: Floats) -> Floats:
        """Held-out references' preserved parts, as they would be digitised on a fragment."""
        parts = self.filled(parts)
        return self._placement.on_fragments(parts) if self._placement else parts

    def standardised(self, parts: Floats) -> Floats:
        """Fossils' preserved parts as the method is given them; see `Placement.standardised`."""
        return self._placement.standardised(parts) if self._placement else parts

    def comparable(self, parts: Floats) -> Floats:
        """Preserved parts with all that is adrift placed alike, for comparing their shapes."""
        parts = self.standardised(self.filled(parts))
        return self._placement.projected(parts) if self._placement else parts

    def doubt(self, parts: Floats) -> Floats:
        """Factors (n,) on the error of preserved parts; see `Placement.doubt`."""
        return self._placement.doubt(parts) if self._placement else np.ones(len(parts))

    def estimate(self, method: Method, parts: Floats) -> Floats:
        """Fit a copy of `method`, and return the lost landmarks (fossils, missing, dims)."""
        return (
            copy(method)
            .fit(self.coords, self.missing, self.units)
            .predict(self.standardised(parts))
        )


def _require_teachers(gaps: Mask) -> None:
    if len(gaps) < LEAST_TEACHERS:
        raise RemorphError(
            f"Only {len(gaps)} references have both the preserved and the lost part. Add "
            "references, or leave out the landmarks that most of them lack."
        )
    if (unseen := gaps.all(axis=0)).any():
        raise RemorphError(
            f"Too few references have landmark {numbered(np.flatnonzero(unseen))}. Add references "
            "that do, or leave it out."
        )
