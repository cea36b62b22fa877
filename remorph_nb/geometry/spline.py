"""The thin-plate spline (Bookstein 1989)."""

import numpy as np
from scipy.linalg import lu_factor, lu_solve
from scipy.spatial.distance import cdist
from scipy.special import xlogy

from remorph_nb.geometry.rigid import centroid
from remorph_nb.landmarks import Floats

_CHUNK_VALUES = 2_000_000


class ThinPlateSpline:
    """The smoothest map that takes `source` (landmarks, dims) exactly to a target."""

    def __init__(self, source: Floats) -> None:
        self._origin = centroid(source)
        self._scale = np.linalg.norm(source - self._origin) / np.sqrt(len(source))
        self._source = (source - self._origin) / self._scale
        count = len(source)
        # A flat source says nothing about the map across its plane: leave that direction out.
        _, extents, axes = np.linalg.svd(self._source, full_matrices=False)
        self._axes = axes[extents > 1e-8 * extents[0]].T
        basis = self._basis(source)
        system = np.zeros((basis.shape[1],) * 2)
        system[:count] = basis
        system[count:, :count] = basis[:, count:].T
        system[range(count), range(count)] += 1e-11  # lets two landmarks coincide
        self._factors = lu_factor(system, check_finite=False)

    def _basis(self, points: Floats) -> Floats:
        points = (points - self._origin) / self._scale
        distance = cdist(points, self._source)
        bending = -distance if points.shape[1] == 3 else xlogy(distance**2, distance)
        return np.hstack([bending, np.ones((len(points), 1)), points @ self._axes])

    def weights(self, points: Floats) -> Floats:
        """The matrix (points, landmarks) that turns any target into the image of `points`."""
        solved = lu_solve(self._factors, self._basis(points).T, check_finite=False)
        return solved[: len(self._source)].T

    def warp(self, target: Floats, points: Floats) -> Floats:
        """The image of `points` (points, dims) under the map onto `target` (landmarks, dims)."""
        padding = np.zeros((1 + self._axes.shape[1], target.shape[1]))
        coefficients = lu_solve(self._factors, np.vstack([target, padding]))
        chunks = np.array_split(points, 1 + len(points) * len(target) // _CHUNK_VALUES)
        return np.vstack([self._basis(chunk) @ coefficients for chunk in chunks])
