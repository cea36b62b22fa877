"""The default method: kernel regression in the frame of the preserved landmarks."""

from typing import Self

import numpy as np

from remorph_nb.geometry import centroid_size, superimpose
from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.procrustes import consensus, standardize
from remorph_nb.reconstruction.base import Method


class GaussianProcess(Method):
    """Ridge regression of the missing landmarks on the preserved ones."""

    def _features(self, preserved: Floats) -> Floats:
        shapes = superimpose(preserved, self.mean_, scale=True).apply(preserved) - self.mean_
        log_size = np.log(centroid_size(preserved)) - self.log_size_
        return np.column_stack([shapes.reshape(len(shapes), -1), 0.05 * log_size])

    def fit(self, reference: Floats, missing: Mask, groups: Indices | None = None) -> Self:
        parts = reference[:, ~missing]
        _, self.mean_ = consensus(standardize(parts, scale=True))
        self.log_size_ = np.log(centroid_size(parts)).mean()
        self.features_ = self._features(parts)
        lost = superimpose(parts, self.mean_, scale=True).apply(reference[:, missing])
        self.lost_ = lost.mean(axis=0)
        gram = self.features_ @ self.features_.T
        gram += (0.1 * np.trace(gram) / len(gram) + 1e-20) * np.eye(len(gram))
        self.dual_ = np.linalg.solve(gram, (lost - self.lost_).reshape(len(lost), -1))
        return self

    def predict(self, preserved: Floats) -> Floats:
        change = self._features(preserved) @ self.features_.T @ self.dual_
        lost = self.lost_ + change.reshape(-1, *self.lost_.shape)
        return superimpose(preserved, self.mean_, scale=True).undo(lost)
