"""Estimates from the mean form alone."""

from typing import Self

from remorph_nb.geometry.procrustes import consensus
from remorph_nb.geometry.rigid import centred, superimpose
from remorph_nb.geometry.spline import ThinPlateSpline
from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.reconstruction.methods.base import Method


class MeanForm(Method):
    """The mean form, moved, turned and scaled onto the preserved landmarks."""

    def fit(self, reference: Floats, missing: Mask, units: Indices | None = None) -> Self:
        _, mean = consensus(centred(reference))
        self.preserved_, self.lost_ = mean[~missing], mean[missing]
        return self

    def predict(self, preserved: Floats) -> Floats:
        return superimpose(self.preserved_, preserved, scale=True).apply(self.lost_)


class SplineFromMean(MeanForm):
    """The mean form, bent onto the preserved landmarks by a spline (Gunz et al. 2009)."""

    def fit(self, reference: Floats, missing: Mask, units: Indices | None = None) -> Self:
        super().fit(reference, missing)
        self.weights_ = ThinPlateSpline(self.preserved_).weights(self.lost_)
        return self

    def predict(self, preserved: Floats) -> Floats:
        # The same as warping the mean, and still defined when the preserved part is flat.
        fit = superimpose(self.preserved_, preserved, scale=True)
        return fit.apply(self.lost_) + self.weights_ @ (preserved - fit.apply(self.preserved_))
