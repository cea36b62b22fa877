"""Batched rigid geometry. Configurations are (..., landmarks, dims); rotations are proper."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from remorph_nb.landmarks import Floats, Mask

_MANY_ROTATIONS = 40
# Cofactor (i, j) of a flattened 3 x 3 matrix is a * b - c * d, for entries at these positions.
_COFACTOR_TERMS = np.array(
    [
        [3 * ((i + down) % 3) + (j + across) % 3 for i in range(3) for j in range(3)]
        for down, across in ((1, 1), (2, 2), (1, 2), (2, 1))
    ]
)


def centroid(points: Floats) -> Floats:
    """Mean landmark of each configuration, (..., 1, dims)."""
    count = points.shape[-2]
    return np.full((1, count), 1 / count) @ points  # far faster than a mean over a middle axis


def centred(points: Floats) -> Floats:
    """Move each configuration's centroid to the origin."""
    return points - centroid(points)


def norm(points: Floats) -> Floats:
    """Root of the summed squared coordinates of each configuration, (...)."""
    return np.sqrt(np.einsum("...pk,...pk->...", points, points))


def centroid_size(points: Floats) -> Floats:
    """Root of the summed squared distances to the centroid, (...)."""
    return norm(centred(points))


def rms_distance(first: Floats, second: Floats) -> Floats:
    """Root mean square distance between corresponding landmarks, (...)."""
    return norm(first - second) / np.sqrt(first.shape[-2])


def best_rotation(cross: Floats) -> Floats:
    """Proper rotations R that bring ``source @ R`` nearest to ``target``.

    Parameters
    ----------
    cross : ndarray (..., dims, dims)
        ``source.T @ target`` of centred configurations.
    """
    if cross.shape[-1] == 2:
        angle = np.arctan2(cross[..., 0, 1] - cross[..., 1, 0], cross[..., 0, 0] + cross[..., 1, 1])
        cos, sin = np.cos(angle), np.sin(angle)
        return np.stack([cos, sin, -sin, cos], axis=-1).reshape(cross.shape)
    if cross.size < 9 * _MANY_ROTATIONS:
        return _rotation_by_svd(cross)
    flat = cross.reshape(-1, 3, 3)
    rotations, solved = _rotation_by_newton(flat)
    if not solved.all():
        rotations[~solved] = _rotation_by_svd(flat[~solved])
    return rotations.reshape(cross.shape)


def _rotation_by_svd(cross: Floats) -> Floats:
    left, _, right = np.linalg.svd(cross)
    left[..., -1] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def _rotation_by_newton(cross: Floats) -> tuple[Floats, Mask]:
    """Higham's scaled polar iteration on all matrices (n, 3, 3) at once, which LAPACK cannot do.

    It solves those with a clearly positive determinant, and says which they are.
    """
    entries = np.ascontiguousarray(cross.reshape(-1, 9).T)
    entries = entries / np.maximum(np.abs(entries).max(axis=0), 1e-300)
    solved = np.ones(len(cross), dtype=bool)
    for step in range(12):
        a, b, c, d = entries[_COFACTOR_TERMS]
        cofactors = a * b - c * d
        determinant = np.einsum("en,en->n", entries[:3], cofactors[:3])
        if step == 0:
            solved = determinant > 1e-7
            entries[:, ~solved] = cofactors[:, ~solved] = np.eye(3).reshape(9, 1)
            determinant[~solved] = 1.0
        root = np.cbrt(determinant)
        previous, entries = entries, entries * (0.5 / root) + cofactors * (0.5 / root**2)
        if np.abs(entries - previous).max() < 1e-8:  # convergence is quadratic
            break
    return np.ascontiguousarray(entries.T).reshape(-1, 3, 3), solved


@dataclass(frozen=True)
class Similarity:
    """The map ``(points - origin) @ rotation * scale + destination``, one per configuration."""

    origin: Floats
    rotation: Floats
    scale: Floats
    destination: Floats

    def apply(self, points: Floats) -> Floats:
        """Carry points from the source's frame into the target's."""
        return (points - self.origin) @ (self.rotation * self.scale) + self.destination

    def undo(self, points: Floats) -> Floats:
        """Carry points from the target's frame back into the source's."""
        return (points - self.destination) @ (self.rotation.mT / self.scale) + self.origin


def superimpose(source: Floats, target: Floats, scale: bool = False) -> Similarity:
    """Fit `source` onto `target` by least squares, with or without scaling."""
    origin, destination = centroid(source), centroid(target)
    moved = source - origin
    cross = moved.mT @ (target - destination)
    rotation = best_rotation(cross)
    factor = np.ones(cross.shape[:-2])
    if scale:
        factor = (cross * rotation).sum(axis=(-2, -1)) / norm(moved) ** 2
    return Similarity(origin, rotation, factor[..., None, None], destination)


def infinitesimal_motions(points: Floats) -> Floats:
    """How points move under each small shift and turn, (motions, points, dims)."""
    axes, points = np.eye(points.shape[1]), centred(points)
    turns = [points @ (np.outer(a, b) - np.outer(b, a)) for a, b in combinations(axes, 2)]
    return np.array([*(np.broadcast_to(axis, points.shape) for axis in axes), *turns])


def principal_frame(points: Floats) -> Floats:
    """Rotation (..., dims, dims) onto a configuration's principal axes, the longest first.

    Each axis points towards the higher-numbered landmarks, so pose has no say in its sign.
    """
    points = centred(points)
    axes = np.linalg.eigh(points.mT @ points)[1][..., ::-1]
    trend = np.sqrt(np.arange(points.shape[-2])) @ (points @ axes)
    axes = axes * np.where(trend < 0, -1.0, 1.0)[..., None, :]
    axes[..., -1] *= np.sign(np.linalg.det(axes))[..., None]
    return axes
