"""The default method: Gaussian-process regression in the frame of the preserved landmarks.

A candidate is a geometric first guess, plus kernel ridge regression (a Gaussian process's
posterior mean) of what that guess leaves over. Each missing landmark gets its own blend of the
candidates, by held-out error in closed form. docs/default-method.md gives the reasons.
"""

from dataclasses import replace
from itertools import combinations
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from remorph_nb.geometry.kernel_ridge import held_out_residuals
from remorph_nb.geometry.procrustes import consensus, standardize
from remorph_nb.geometry.rigid import Similarity, centred, centroid_size, superimpose
from remorph_nb.geometry.spline import ThinPlateSpline
from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.reconstruction.methods.base import Method
from remorph_nb.reconstruction.methods.stacking import stacking_weights

# Every feature block has unit variance, so none of these depends on the data's scale.
PENALTIES = (0.002, 0.03, 0.3, 3.0)
SIZE_SHARE = 0.05
MOST_BLENDS = 48  # beyond this many missing landmarks, neighbours share a blend


def _spread_out(points: Floats, count: int) -> Indices:
    """Up to `count` of `points`, each as far as possible from those chosen before it."""
    if len(points) <= count:
        return np.arange(len(points))
    chosen, gaps = [], np.full(len(points), np.inf)
    for _ in range(count):
        chosen.append(int(np.argmax(gaps)))
        gaps = np.minimum(gaps, ((points - points[chosen[-1]]) ** 2).sum(axis=1))
    return np.array(chosen)


class _NearTheBreak:
    """Deviations weighted towards the break, less the shift and turn of that neighbourhood."""

    def __init__(self, part: Floats, distances: Floats) -> None:
        count, dims = part.shape
        to_break = (distances**-4.0).mean(axis=0) ** -0.25
        reach = np.sort(to_break)[min(count - 1, max(2, count // 20))]
        self.weights = np.sqrt(1 / (1 + (to_break / reach) ** 3))[:, None]
        axes = np.eye(dims)
        motions = [np.broadcast_to(axis, part.shape) for axis in axes]
        motions += [part @ (np.outer(a, b) - np.outer(b, a)) for a, b in combinations(axes, 2)]
        self.rigid = np.linalg.qr((np.array(motions) * self.weights).reshape(len(motions), -1).T)[0]

    def __call__(self, deviations: Floats) -> Floats:
        weighted = (deviations * self.weights).reshape(len(deviations), -1)
        return weighted - weighted @ self.rigid @ self.rigid.T


class GaussianProcess(Method):
    """Stacked kernel regression of the missing landmarks on the preserved shape and its size."""

    def fit(self, reference: Floats, missing: Mask, groups: Indices | None = None) -> Self:
        parts = reference.compress(~missing, axis=1)
        _, self.part_ = consensus(standardize(parts, scale=True))
        frame, deviations, log_sizes = self._describe(parts)
        lost = frame.apply(reference.compress(missing, axis=1))
        self.lost_ = lost.mean(axis=0)
        radius = 1 / np.sqrt(len(self.part_))
        distances = cdist(self.lost_, self.part_) / radius + 0.02
        self.near_ = _NearTheBreak(self.part_, distances)
        self.log_size_ = log_sizes.mean()

        self.features_ = self._features(deviations, log_sizes)
        # The floors keep a sample without variation from magnifying rounding error.
        variances = [(block**2).sum() / len(block) for block in self.features_]
        self.variances_ = np.maximum(variances, [1e-12, 1e-12, 1e-4])
        nearest = distances**-4.0
        self.guesses_ = [
            ThinPlateSpline(self.part_).weights(self.lost_),
            nearest / nearest.sum(axis=1, keepdims=True),
        ]
        left_over = (lost - self.lost_) - self._first_guesses(deviations)
        self.left_over_mean_ = left_over.mean(axis=1, keepdims=True)
        self.left_over_ = left_over - self.left_over_mean_  # (guesses, specimens, missing, dims)

        self.spectra_ = []
        for kernel in self._kernels(self.features_):
            means = kernel.mean(axis=0)
            values, vectors = np.linalg.eigh(kernel - means - means[:, None] + means.mean())
            shrinkage = 1 / (np.maximum(values, 0) + np.array(PENALTIES)[:, None])
            self.spectra_.append((means, centred(vectors), shrinkage))
        self.blend_ = self._blend(groups)
        return self

    def predict(self, preserved: Floats) -> Floats:
        frame, deviations, log_sizes = self._describe(preserved)
        kernels = self._kernels(self._features(deviations, log_sizes))
        guesses = self._first_guesses(deviations) + self.left_over_mean_
        targets = self.left_over_.reshape(*self.left_over_.shape[:2], -1)
        lost = np.repeat(self.lost_[None], len(preserved), axis=0)
        blends = iter(self.blend_)
        for kernel, (means, vectors, shrinkage) in zip(kernels, self.spectra_, strict=True):
            projected = (kernel - means) @ vectors
            for factors in shrinkage:
                corrections = (projected * factors @ vectors.T @ targets).reshape(guesses.shape)
                lost += np.einsum("gl,gnlk->nlk", next(blends), guesses + corrections)
        return frame.undo(lost)

    def _describe(self, parts: Floats) -> tuple[Similarity, Floats, Floats]:
        """Each part's map to unit size and the mean's pose, its deviation there, its log size."""
        sizes = centroid_size(parts)
        frame = replace(superimpose(parts, self.part_), scale=1 / sizes[:, None, None])
        return frame, frame.apply(parts) - self.part_, np.log(sizes)

    def _features(self, deviations: Floats, log_sizes: Floats) -> list[Floats]:
        whole = deviations.reshape(len(deviations), -1)
        return [whole, self.near_(deviations), log_sizes[:, None] - self.log_size_]

    def _first_guesses(self, deviations: Floats) -> Floats:
        """Displacements of the missing landmarks: none, the spline's, their neighbours'."""
        moved = np.tensordot(np.array(self.guesses_), deviations, (2, 1)).transpose(0, 2, 1, 3)
        return np.concatenate([np.zeros_like(moved[:1]), moved])

    def _kernels(self, features: list[Floats]) -> list[Floats]:
        """Similarity to the references: linear, linear near the break, and exponential."""
        blocks = list(zip(features, self.features_, self.variances_, strict=True))
        whole, near, size = (new @ known.T / variance for new, known, variance in blocks)
        linear = whole + SIZE_SHARE * size

        def squared_length(blocks: list[Floats]) -> Floats:
            shape, _, size = ((block**2).sum(axis=1) for block in blocks)
            return shape / self.variances_[0] + SIZE_SHARE * size / self.variances_[2]

        squares = squared_length(features)[:, None] + squared_length(self.features_) - 2 * linear
        # The offset keeps the square root from magnifying rounding error at distance zero.
        exponential = np.exp(-np.sqrt(np.maximum(squares, 0) / 8 + 1e-6))
        return [linear, near + SIZE_SHARE * size, 8 * exponential]

    def _blend(self, groups: Indices | None) -> Floats:
        """Weights (kernels x penalties, guesses, missing)."""
        anchors = _spread_out(self.lost_, MOST_BLENDS)
        targets = np.ascontiguousarray(self.left_over_[:, :, anchors].transpose(2, 0, 3, 1))
        n_anchors, n_guesses, dims, count = targets.shape
        residuals = np.empty(
            (n_anchors, len(self.spectra_) * len(PENALTIES), n_guesses, dims, count)
        )
        operators = (
            held_out_residuals(root @ root.T, root @ root.T, groups)
            for _, vectors, shrinkage in self.spectra_
            for root in (vectors * np.sqrt(factors) for factors in shrinkage)
        )
        for index, operator in enumerate(operators):
            residuals[:, index] = (targets.reshape(-1, count) @ operator.T).reshape(targets.shape)
        weights = stacking_weights(residuals.reshape(n_anchors, -1, dims, count))
        nearest = cdist(self.lost_, self.lost_[anchors]).argmin(axis=1)
        return weights[nearest].T.reshape(-1, n_guesses, len(self.lost_))
