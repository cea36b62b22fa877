"""The default method: Gaussian-process regression in the frame of the preserved landmarks.

A candidate is a geometric first guess, plus kernel ridge regression (a Gaussian process's
posterior mean) of what that guess leaves over. Each missing landmark gets its own blend of the
candidates (stacked generalisation), by held-out error in closed form. docs/default-method.md
gives the reasons.
"""

from dataclasses import replace
from itertools import product
from typing import Self

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from remorph_nb.geometry.kernel_ridge import held_out_residuals, ridge_coefficients, ridge_precision
from remorph_nb.geometry.procrustes import consensus, standardize
from remorph_nb.geometry.rigid import Similarity, centroid_size, infinitesimal_motions, superimpose
from remorph_nb.geometry.spline import ThinPlateSpline
from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.reconstruction.methods.base import Method
from remorph_nb.reconstruction.methods.stacking import stacking_weights

# Each block of features has unit variance, so none of these constants depends on the data's scale.
PENALTIES = (0.002, 0.03, 0.3, 3.0)  # ridge penalties, from nearly none to nearly the guess alone
SIZE_SHARE = 0.05  # of log size beside shape: enough for allometry, too little to drown the shape
# The exponential kernel's squared range, in variances. As its height too, it gives near neighbours
# about the linear kernel's slope, so that one set of penalties serves both.
EXPONENTIAL_SCALE = 8.0
INTERCEPT_VARIANCE = 100.0  # added to each kernel: a nearly flat prior on the mean
# Floors for shape, shape near the break and log size, which keep a sample without variation from
# magnifying rounding error.
LEAST_VARIANCES = (1e-12, 1e-12, 1e-4)
DECAY = 4.0  # a neighbour's say falls with this power of its distance (Shepard's interpolation)
SOFTENING = 0.02  # added to distances, in radii of the part, since landmarks may coincide
NEAR_SHARE = 0.05  # this share of the preserved landmarks counts as near the break
# Beyond these counts, more would cost time and gain no accuracy: missing landmarks with a blend of
# their own, preserved ones that move the first guesses, and references that tune the blends.
MOST_BLENDS, MOST_CONTROLS, MOST_TUNING = 16, 250, 300
MOST_SOLVED = 4  # regressions that are kept when there are more references than tune
LEAST_TAXA = 3


def _spread_out(points: Floats, count: int, leeway: Floats | float = 1.0) -> Indices:
    """Farthest-point sampling: up to `count` of `points`, sparser where `leeway` is greater."""
    if len(points) <= count:
        return np.arange(len(points))
    chosen, gaps = [], np.full(len(points), 1e30)
    for _ in range(count):
        chosen.append(int(np.argmax(gaps / leeway)))
        gaps = np.minimum(gaps, cdist(points[chosen[-1:]], points)[0])
    return np.array(chosen)


class _NearTheBreak:
    """Deviations weighted towards the break, less the shift and turn of that neighbourhood."""

    def __init__(self, part: Floats, to_break: Floats) -> None:
        count, dims = part.shape
        reach = np.sort(to_break)[min(count - 1, max(2, int(NEAR_SHARE * count)))]
        self.weights = np.repeat(np.sqrt(1 / (1 + (to_break / reach) ** 3)), dims)
        motions = infinitesimal_motions(part)
        self.rigid = np.linalg.qr((np.reshape(motions, (len(motions), -1)) * self.weights).T)[0]

    def __call__(self, deviations: Floats) -> Floats:
        weighted = deviations * self.weights
        return weighted - weighted @ self.rigid @ self.rigid.T


class GaussianProcess(Method):
    """Stacked kernel regression of the missing landmarks on the preserved shape and its size."""

    def fit(self, reference: Floats, missing: Mask, units: Indices | None = None) -> Self:
        parts = reference.compress(~missing, axis=1)
        _, self.part_ = consensus(standardize(parts, scale=True))
        frame, deviations, log_sizes = self._describe(parts)
        lost = frame.apply(reference.compress(missing, axis=1))
        self.lost_, self.log_size_ = lost.mean(axis=0), log_sizes.mean()

        anchors = _spread_out(self.lost_, MOST_BLENDS)
        softening = SOFTENING / np.sqrt(len(self.part_))
        nearness = (cdist(self.lost_[anchors], self.part_) + softening) ** -DECAY
        self.near_ = _NearTheBreak(self.part_, nearness.mean(axis=0) ** (-1 / DECAY))
        to_break = KDTree(self.lost_).query(self.part_)[0] + softening
        self.controls_ = _spread_out(self.part_, MOST_CONTROLS, np.sqrt(to_break))
        controls = self.part_[self.controls_]
        nearness = (cdist(self.lost_, controls) + softening) ** -DECAY
        self.guesses_ = np.array(
            [
                np.zeros_like(nearness),
                ThinPlateSpline(controls).weights(self.lost_),
                nearness / nearness.sum(axis=1, keepdims=True),
            ]
        )

        self.features_ = self._features(deviations, log_sizes)
        variances = [np.vdot(block, block) / len(block) for block in self.features_]
        self.variances_ = np.maximum(variances, LEAST_VARIANCES)
        self.kernels_ = self._kernels(self.features_)
        left_over = (lost - self.lost_).transpose(1, 2, 0)[:, :, None]
        self.left_over_ = np.subtract(left_over, self._first_guesses(deviations), order="C")
        self.left_over_mean_ = self.left_over_.mean(axis=3, keepdims=True)
        self.left_over_ -= self.left_over_mean_  # (missing, dims, guesses, specimens)

        spaced = np.linspace(0, len(lost) - 1, min(len(lost), MOST_TUNING)).round().astype(int)
        rows = np.sort(np.argsort(log_sizes)[spaced])
        kernels = [kernel[rows][:, rows] for kernel in self.kernels_]
        precisions = np.array([ridge_precision(*pair) for pair in product(kernels, PENALTIES)])
        self.precisions_ = precisions if len(rows) == len(lost) else None
        units = np.arange(len(lost))[None] if units is None else units
        tuning = (self.left_over_[anchors].take(rows, axis=3), units[:, rows])
        weights = _blend(precisions, *tuning)
        if self.precisions_ is None:  # each regression is then solved anew, in cubic time
            weakest, strongest = np.split(np.argsort(weights.sum(axis=(0, 1))), [-MOST_SOLVED])
            weights[..., weakest] = 0
            weights[..., strongest] = _blend(precisions[strongest], *tuning)
        nearest = cdist(self.lost_, self.lost_[anchors]).argmin(axis=1)
        self.blend_ = weights[nearest]  # (missing, guesses, regressions)
        return self

    def predict(self, preserved: Floats) -> Floats:
        frame, deviations, log_sizes = self._describe(preserved)
        similarities = self._kernels(self._features(deviations, log_sizes))
        guesses = self._first_guesses(deviations) + self.left_over_mean_
        moves = self.blend_.sum(axis=2)[:, None, None] @ guesses
        for number, (kernel, penalty) in enumerate(product(range(len(similarities)), PENALTIES)):
            if (blend := self.blend_[..., number]).any():
                similarity = similarities[kernel]
                targets = (blend[:, None, None] @ self.left_over_).reshape(moves[..., 0].size, -1).T
                if self.precisions_ is None:
                    factors = [ridge_coefficients(self.kernels_[kernel], penalty, targets)]
                else:
                    factors = [self.precisions_[number], targets]
                moves += np.linalg.multi_dot([similarity, *factors]).T.reshape(moves.shape)
        return frame.undo(self.lost_ + moves[:, :, 0].transpose(2, 0, 1))

    def _describe(self, parts: Floats) -> tuple[Similarity, Floats, Floats]:
        """Each part's map to unit size and the mean's pose, its deviation there, its log size."""
        sizes = centroid_size(parts)
        frame = replace(superimpose(parts, self.part_), scale=1 / sizes[:, None, None])
        return frame, frame.apply(parts) - self.part_, np.log(sizes)

    def _features(self, deviations: Floats, log_sizes: Floats) -> list[Floats]:
        whole = deviations.reshape(len(deviations), -1)
        return [whole, self.near_(whole), log_sizes[:, None] - self.log_size_]

    def _first_guesses(self, deviations: Floats) -> Floats:
        """Displacements (missing, dims, guesses, n): none, the spline's, and the neighbours'."""
        moved = np.tensordot(self.guesses_, deviations[:, self.controls_].transpose(1, 2, 0), 1)
        return moved.transpose(1, 2, 0, 3)

    def _kernels(self, features: list[Floats]) -> list[Floats]:
        """Similarity to the references: linear, linear near the break, and exponential."""
        blocks = list(zip(features, self.features_, self.variances_, strict=True))
        whole, near, size = (new @ known.T / variance for new, known, variance in blocks)
        size *= SIZE_SHARE  # in place from here on, since these matrices can be large
        linear, near = np.add(whole, size, out=whole), np.add(near, size, out=near)

        def squared_length(blocks: list[Floats]) -> Floats:
            shape, size = (np.einsum("nf,nf->n", block, block) for block in blocks[::2])
            return shape / self.variances_[0] + SIZE_SHARE * size / self.variances_[2]

        squares = np.multiply(linear, -2, out=size)
        squares += squared_length(features)[:, None]
        squares += squared_length(self.features_)
        squares /= EXPONENTIAL_SCALE
        np.maximum(squares, 0, out=squares)
        squares += 1e-6  # keeps the square root from magnifying rounding error at distance zero
        distances = np.sqrt(squares, out=squares)
        exponential = np.exp(np.negative(distances, out=distances), out=distances)
        exponential *= EXPONENTIAL_SCALE
        return [np.add(one, INTERCEPT_VARIANCE, out=one) for one in (linear, near, exponential)]


def _blend(precisions: Floats, targets: Floats, units: Indices) -> Floats:
    """Weights (landmarks, guesses, regressions) of the candidates, by their held-out residuals.

    Parameters
    ----------
    precisions : ndarray (regressions, specimens, specimens)
    targets : ndarray (landmarks, dims, guesses, specimens)
    units : int ndarray (ways, specimens)
    """
    landmarks, dims, guesses, count = targets.shape
    # One product gives all coefficients, laid out in memory as the stacking will read them.
    coefficients = targets.reshape(-1, count) @ precisions.reshape(-1, count).T
    coefficients = coefficients.reshape(-1, len(precisions), count).transpose(1, 2, 0)
    # Holding out one of two taxa would leave a single one, which says nothing about a third.
    usable = [units[0], *(way for way in units[1:] if len(set(way)) >= LEAST_TAXA)]
    ways = [held_out_residuals(precisions, coefficients, way).transpose(2, 0, 1) for way in usable]
    residuals = ways[0]
    if len(ways) > 1:  # a few taxa are too few to tune on alone, so individuals have an equal say
        residuals = np.concatenate([way / (way.std() + 1e-30) for way in ways], axis=2)
    weights = stacking_weights(residuals.reshape(landmarks, dims, -1, count * len(ways)))
    return weights.reshape(landmarks, guesses, -1)
