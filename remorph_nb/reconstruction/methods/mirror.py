"""Estimates from the other side of a symmetric form. docs/symmetry.md gives the reasons."""

from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from remorph_nb.errors import RemorphError
from remorph_nb.geometry.procrustes import consensus, rotate_onto, standardize
from remorph_nb.geometry.rigid import centred
from remorph_nb.geometry.sides import mirror
from remorph_nb.geometry.symmetry import among, fixes_plane, mirror_image
from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.reconstruction.methods.base import Method
from remorph_nb.reconstruction.methods.gaussian_process import GaussianProcess
from remorph_nb.reconstruction.methods.geometric import SplineFromMean

MOST_DOUBLED = 200  # a larger sample gains too little from its mirror images to pay for them


class Mirror(Method):
    """Reflected relabelling (Gunz et al. 2009), then a spline for what is lost on both sides.

    Parameters
    ----------
    partners : int ndarray (landmarks,), optional
        See `remorph_nb.geometry.symmetry`.

    Attributes
    ----------
    mirrored_ : bool ndarray (landmarks,)
        The missing landmarks that the other side gives.
    """

    def __init__(self, partners: Indices | None = None) -> None:
        self.partners = partners

    def fit(self, reference: Floats, missing: Mask, units: Indices | None = None) -> Self:
        if self.partners is None:
            raise RemorphError(
                'The method "mirror" needs pairs of left and right landmarks, and none were given '
                "or found. List them in `pairs`, or choose another method."
            )
        self.missing_, self.within_ = missing, among(self.partners, ~missing)
        self.mirrored_ = missing & (self.partners >= 0) & ~missing[self.partners]
        self.mirrored_ &= fixes_plane(consensus(centred(reference))[1][~missing], self.within_)
        self.sources_ = np.cumsum(~missing)[self.partners[self.mirrored_]] - 1
        self.rest_ = missing & ~self.mirrored_
        self.spline_ = SplineFromMean().fit(reference, self.rest_) if self.rest_.any() else None
        return self

    def predict(self, preserved: Floats) -> Floats:
        bones = np.empty((len(preserved), len(self.missing_), preserved.shape[2]))
        bones[:, ~self.missing_] = preserved
        if self.mirrored_.any():
            bones[:, self.mirrored_] = mirror_image(preserved, self.within_)[:, self.sources_]
        if self.spline_:
            bones[:, self.rest_] = self.spline_.predict(bones[:, ~self.rest_])
        return bones[:, self.missing_]


class BilateralProcess(GaussianProcess):
    """The default method with `Mirror` as one more first guess, weighed by held-out error.

    Parameters
    ----------
    partners : int ndarray (landmarks,)
    doubled : bool
        Learn from each reference's mirror image too, which is held out with it.
    """

    def __init__(self, partners: Indices, doubled: bool) -> None:
        self.partners, self.doubled = partners, doubled

    def fit(self, reference: Floats, missing: Mask, units: Indices | None = None) -> Self:
        self.mirror_ = Mirror(self.partners).fit(reference, missing)
        if not self.mirror_.mirrored_.any():
            return super().fit(reference, missing, units)
        units = np.arange(len(reference))[None] if units is None else units
        parts, animals = reference[:, ~missing], units[0]
        if self.doubled and len(reference) <= MOST_DOUBLED and self.partners.min() >= 0:
            reference = np.vstack([reference, mirror(reference)[:, self.partners]])
            units = np.tile(units, 2)
        super().fit(reference, missing, units)
        self.shapes_ = self._shapes(parts)
        rows = slice(None, None, 1 + len(parts) // MOST_DOUBLED)
        between = cdist(self.shapes_[rows], self.shapes_, "sqeuclidean")
        between[animals[rows, None] == animals] = np.inf
        self.usual_gap_ = np.median(between.min(axis=1))
        return self

    def predict(self, preserved: Floats) -> Floats:
        lost, mirrored = super().predict(preserved), self.mirror_.mirrored_[self.mirror_.missing_]
        if mirrored.any():
            # What the references add to a mirror image is less sure the further a fossil lies from
            # them, whereas the mirror image is as good for any taxon.
            gaps = cdist(self._shapes(preserved), self.shapes_, "sqeuclidean").min(axis=1)
            doubt = 1 - np.minimum(self.usual_gap_ / (gaps + 1e-30), 1)[:, None, None]
            lost[:, mirrored] += doubt * (self.mirror_.predict(preserved) - lost)[:, mirrored]
        return lost

    def _shapes(self, parts: Floats) -> Floats:
        return rotate_onto(standardize(parts, scale=True), self.part_).reshape(len(parts), -1)

    def _first_guesses(self, deviations: Floats) -> Floats:
        guesses = super()._first_guesses(deviations)
        if not self.mirror_.mirrored_.any():
            return guesses
        mirrored = self.mirror_.predict(self.part_ + deviations) - self.lost_
        return np.concatenate([guesses, mirrored.transpose(1, 2, 0)[:, :, None]], axis=2)


def with_pairs(method: Method, partners: Indices, respaced: bool) -> Method:
    """`method` as it works on a form with these `partners`; most have no use for them.

    A preserved side whose semilandmarks are `respaced` to the break cannot stand for a lost one.
    """
    if isinstance(method, Mirror):
        return Mirror(partners)
    if type(method) is GaussianProcess:
        return BilateralProcess(partners, doubled=not respaced)
    return method
