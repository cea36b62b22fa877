"""Complete a bone from a piece of it that has been placed, by Gaussian-process regression.

A few dozen references cannot span the variation of a bone. So the covariance has three kinds of
part: the references' own; theirs tapered with distance, which lets regions vary apart (Lüthi et
al. 2018); and smooth displacements that no reference shows. The weight of each part is learned
from the references, by the likelihood of held-out ones.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from remorph_nb.landmarks import Floats, Indices
from remorph_nb.meshes.clouds import Cloud, vertex_normals
from remorph_nb.meshes.shape_model import FREE_SIZE, Fits, ShapeModel, misfit

REACHES = [1, 1 / 3, 1 / 9, 1 / 27]  # as shares of the mean form's radius
LEARNING_POINTS, LEARNING_FOLDS, LEARNING_STEPS = 300, 3, 12
OBSERVATIONS = [300, 500, 900]  # the most points that each step fits
LEAST_NOISE = 0.04  # the variance of one point of a cloud, in units of `leftover` squared


class Completer:
    """Turns fits of `model` into whole bones that follow the piece closely."""

    def __init__(self, model: ShapeModel) -> None:
        self.model = model
        self._order = np.random.default_rng(0).permutation(model.surface)
        sizing = np.tensordot(model.departures, model.mean, 2) / np.sum(model.mean**2)
        self._shapes = model.departures - sizing[:, None, None] * model.mean
        turns = np.cross(np.eye(3)[:, None], model.mean)
        shifts = model.radius * np.eye(3)[:, None] + np.zeros_like(model.mean)
        self._free = np.concatenate([0.1 * turns, 0.1 * shifts, [FREE_SIZE * model.mean]])
        self._learn()
        self._whole = np.concatenate([model.departures / np.sqrt(len(sizing) - 1), self._free])
        self._shapes /= np.sqrt(len(sizing) - 1)
        tapers = _tapers(model.mean / model.radius)
        self._local, self._unseen = (
            np.tensordot(weights.astype(np.float32), tapers, 1)
            for weights in self.weights[:-1].reshape(2, -1)
        )

    def _learn(self) -> None:
        """Maximise the likelihood of held-out references' heights, by multiplicative updates."""
        model, rows = self.model, self._order[:LEARNING_POINTS]
        across, tapers = model.normals[rows], _tapers(model.mean[rows] / model.radius)
        forms, shapes, free = (
            np.vecdot(fields[:, rows], across)
            for fields in (model.departures, self._shapes, self._free)
        )
        unseen = model.leftover**2 * np.vstack([across @ across.T * tapers, [np.eye(len(rows))]])
        folds = []
        for fold in range(LEARNING_FOLDS):
            test = np.argsort(np.argsort(model.sizes)) % LEARNING_FOLDS == fold
            parts = np.vstack([np.cov(shapes[~test].T) * tapers, unseen])
            given = np.cov(forms[~test].T) + free.T @ free
            folds.append((given, parts, forms[test] - forms[~test].mean(axis=0)))
        self.weights = np.full(2 * len(REACHES) + 1, 0.1)
        for _ in range(LEARNING_STEPS):
            seen, expected = np.zeros((2, len(self.weights)))
            for given, parts, heights in folds:
                precision = np.linalg.inv(given + np.tensordot(self.weights, parts, 1))
                dual = heights @ precision
                seen += np.tensordot(parts, dual.T @ dual, 2)
                expected += np.tensordot(parts, precision, 2) * len(heights)
            self.weights = np.maximum(self.weights * seen / (expected + 1e-300), 1e-3)

    def complete(self, fit: Fits, cloud: Cloud) -> tuple[Floats, float]:
        """The whole bone (points, 3) in the frame of `cloud`, from one fit to it.

        Also returns the squared Mahalanobis distance of the cloud, per point that was fitted.
        """
        model, shape = self.model, self.model.shapes(fit)[0]
        points, normals = cloud.points @ fit.turn[0] + fit.shift[0], cloud.normals @ fit.turn[0]
        for count in OBSERVATIONS:
            ours = vertex_normals(shape, model.faces)
            nearest = self._order[KDTree(shape[self._order], balanced_tree=False).query(points)[1]]
            _, trust, _, gaps = misfit(
                points - shape[nearest], ours[nearest], normals, model.leftover
            )
            support = np.bincount(nearest, trust, len(shape))
            rows = self._order[support[self._order] > 0.3][:count]
            means = np.bincount(nearest, trust * gaps, len(shape)) / (support + 1e-12)
            scatter = trust @ (gaps - means[nearest]) ** 2 / (trust.sum() + 1e-12)
            noise = max(scatter, LEAST_NOISE * model.leftover**2) / support[rows]
            heights = means[rows] + np.vecdot(shape[rows] - model.mean[rows], ours[rows])
            moves, dual = self._predict(rows, ours[rows], heights, noise)
            shape = model.mean + moves
        return (shape - fit.shift[0]) @ fit.turn[0].T, dual @ heights / max(len(rows), 1)

    def _predict(
        self, rows: Indices, across: Floats, heights: Floats, noise: Floats
    ) -> tuple[Floats, Floats]:
        """All displacements and the dual weights, from some `heights` along `across`."""
        far, near = (np.vecdot(fields[:, rows], across) for fields in (self._whole, self._shapes))
        local, unseen, unit = self._local[rows], self._unseen[rows], self.model.leftover**2
        kernel = far.T @ far + near.T @ near * local.take(rows, axis=1)
        kernel += unit * across @ across.T * unseen.take(rows, axis=1)
        kernel[np.diag_indices(len(rows))] += unit * self.weights[-1] + noise
        dual = cho_solve(cho_factor(kernel.T, overwrite_a=True, check_finite=False), heights)
        return (
            np.tensordot(far @ dual, self._whole, 1)
            + np.einsum("spk,sp->pk", self._shapes, (near * dual).astype(np.float32) @ local)
            + unit * ((across.T * dual).astype(np.float32) @ unseen).T
        ), dual


def _tapers(points: Floats) -> Floats:
    """Gaussian kernels (reaches, points, points)."""
    squares = cdist(points, points, "sqeuclidean").astype(np.float32)
    return np.array([np.exp(np.maximum(squares / (-2 * reach**2), -30)) for reach in REACHES])
