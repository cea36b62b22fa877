"""A statistical shape model of registered bones, and its fit to part of a surface."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.spatial.transform import Rotation

from remorph_nb.geometry.procrustes import consensus, standardize
from remorph_nb.geometry.rigid import centroid_size
from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.meshes.clouds import (
    Cloud,
    face_areas,
    outward,
    principal_axes,
    unit,
    vertex_normals,
)
from remorph_nb.meshes.registration import smooth_fields

MODES = 60
# (reach as a share of the mean form's radius, standard deviation in units of `leftover`)
UNSEEN_VARIATION = [(0.4, 1.0), (0.12, 0.7)]
FREE_SIZE = 0.02  # the standard deviation of size that goes with no change of shape
PATCHES = 800  # a whole surface counts as this many independent observations
NORMAL_ERROR = 0.25  # radians
POSE_DAMPING = 0.4  # keeps a step finite where a piece could slide or spin freely
SYMMETRIC = 1.2  # the mean cost of a point of the mirror image
VOXELS = 300_000
# The most that a point can cost. Fracture faces and inner walls lie inside the bone, and are
# commoner than the matrix that lies outside it.
COST_INSIDE, COST_OUTSIDE = 6.0, 12.0


@dataclass(frozen=True)
class Fits:
    """Several fits of a model to one cloud, which ``points @ turn + shift`` brings to the model.

    Attributes
    ----------
    turn : ndarray (fits, 3, 3)
        A reflection, where the cloud is of the other side.
    shift : ndarray (fits, 1, 3)
    coefficients : ndarray (fits, modes)
    cost : ndarray (fits,)
        Twice the negative log posterior.
    """

    turn: Floats
    shift: Floats
    coefficients: Floats
    cost: Floats

    def __getitem__(self, chosen: slice | Indices | Mask | list[int]) -> "Fits":
        return Fits(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @property
    def mirrored(self) -> Mask:
        """Which fits take the cloud for a mirror image, (fits,)."""
        return np.linalg.det(self.turn) < 0


class ShapeModel:
    """The references' mean form and covariance, widened by what a small sample cannot show.

    Parameters
    ----------
    reference : ndarray (specimens, points, 3)
        Of one side, in any poses.
    faces : int ndarray (triangles, 3)

    Attributes
    ----------
    mean : ndarray (points, 3)
    modes : ndarray (points, 3, modes)
        Scaled for standard normal coefficients. The first changes size alone.
    leftover : float
        How far a reference's surface lies from the nearest blend of the others.
    sizes : ndarray (specimens,)
        Relative to the mean form.
    """

    def __init__(self, reference: Floats, faces: Indices) -> None:
        aligned, mean = consensus(standardize(reference, scale=False))
        spreads, axes = principal_axes(mean)
        aligned, self.mean, self.radius = aligned @ axes, mean @ axes, np.linalg.norm(spreads)
        self.faces, self.surface = outward(self.mean, faces), np.unique(faces)
        self.normals = vertex_normals(self.mean, self.faces)
        self.area = np.linalg.norm(face_areas(self.mean, faces), axis=1).sum()
        self.sizes = centroid_size(aligned) / centroid_size(self.mean)
        self.departures = aligned - self.mean
        heights = np.vecdot(aligned, self.normals)
        inverse = np.linalg.pinv(heights @ heights.T, hermitian=True)
        unexplained = np.sqrt(np.median(1 / np.diag(inverse)) / len(self.surface))
        self.leftover = max(unexplained, 1e-3 * self.radius)

    @cached_property
    def modes(self) -> Floats:
        smooth = self.leftover * smooth_fields(self.mean / self.radius, UNSEEN_VARIATION, 30)
        unseen = np.eye(3)[:, :, None] * smooth[:, None, None]
        sample = np.moveaxis(self.departures, 0, -1) / np.sqrt(len(self.departures) - 1)
        both = np.hstack([part.reshape(self.mean.size, -1) for part in (sample, unseen)])
        leading = both @ np.linalg.eigh(both.T @ both)[1][:, :-MODES:-1]
        modes = [FREE_SIZE * self.mean, leading.reshape(*self.mean.shape, -1)]
        return np.dstack(modes).astype(np.float32)

    @cached_property
    def _voxels(self) -> tuple[Floats, float, Indices]:
        """A grid's corner and step, and the nearest vertex of the mean form to each voxel."""
        corner = self.mean.min(axis=0) - 0.1 * self.radius
        extent = np.ptp(self.mean, axis=0) + 0.2 * self.radius
        step = np.cbrt(extent.prod() / VOXELS)
        vertex = np.full((extent / step).astype(int) + 1, -1)
        vertex[tuple(((self.mean[self.surface] - corner) / step).astype(int).T)] = self.surface
        nearest = distance_transform_edt(vertex < 0, return_distances=False, return_indices=True)
        return corner, step, vertex[tuple(nearest)]

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether the mean form is its own mirror image, as a skull's is, and so has no side."""
        rows = self.surface[:: 1 + len(self.surface) // 300]
        cloud = Cloud(self.mean[rows], self.normals[rows], self.area)
        reflections = np.eye(3) * (1 - 2 * np.eye(3))[:, None]
        fits = Fits(reflections, np.zeros((3, 1, 3)), np.zeros((3, 1)), np.zeros(3))
        return bool(self.refine(fits, cloud, 1, [8, 6, 4, 2, 2]).cost.min() < SYMMETRIC * PATCHES)

    def nearest(self, points: Floats) -> Indices:
        """A vertex of the mean form that is about the nearest to each of `points` (..., 3)."""
        corner, step, vertex = self._voxels
        cells = np.moveaxis((points - corner) / step, -1, 0).astype(np.intp)
        return vertex.ravel()[np.ravel_multi_index(tuple(cells), vertex.shape, mode="clip")]

    def shapes(self, fits: Fits) -> Floats:
        """The fitted bones (fits, points, 3), in the model's frame."""
        rank = fits.coefficients.shape[1]
        moves = (
            fits.coefficients.astype(np.float32)
            @ self.modes.reshape(-1, self.modes.shape[2])[:, :rank].T
        )
        return self.mean + moves.reshape(-1, *self.mean.shape)

    def bones(self, fits: Fits) -> Floats:
        """The fitted bones (fits, points, 3), in the cloud's frame."""
        return (self.shapes(fits) - fits.shift) @ fits.turn.mT

    def refine(self, fits: Fits, cloud: Cloud, rank: int, slacks: Sequence[float]) -> Fits:
        """Improve pose and shape together, point to plane, by robust Gauss-Newton steps.

        Parameters
        ----------
        rank : int
            How many modes may change.
        slacks : list of float
            The misfit that each step expects, in units of `leftover`.
        """
        modes = np.ascontiguousarray(self.modes[..., :rank])
        rank = modes.shape[2]
        grown = np.pad(fits.coefficients, ((0, 0), (0, rank - fits.coefficients.shape[1])))
        fits, each = replace(fits, coefficients=grown), np.arange(len(grown))[:, None]
        prior = np.diag(np.append(np.ones(rank), np.full(6, POSE_DAMPING)))
        worth = PATCHES * cloud.area / self.area / len(cloud.points)
        nearest = self.nearest(cloud.points @ fits.turn + fits.shift)
        for step, slack in enumerate([*slacks, slacks[-1]]):
            shapes = self.shapes(fits)
            points, normals = cloud.points @ fits.turn + fits.shift, cloud.normals @ fits.turn
            for _ in range(1 if step else 3):  # undo the deformation, to look on the mean's grid
                nearest = self.nearest(points - shapes[each, nearest] + self.mean[nearest])
            error, offsets = slack * self.leftover, points - shapes[each, nearest]
            costs, weights, across, gaps = misfit(offsets, self.normals[nearest], normals, error)
            if step == len(slacks):
                break
            centre = points.mean(axis=1, keepdims=True)
            along_modes = (across[:, :, None].astype(np.float32) @ modes[nearest])[:, :, 0]
            along_pose = [np.cross(across, points - centre), -across * self.radius]
            design = np.dstack([along_modes, *along_pose])
            weighted = design.mT * (worth * weights / error**2)[:, None]
            pull = weighted @ gaps[..., None]
            pull[:, :rank, 0] -= fits.coefficients
            change = np.linalg.solve(weighted @ design + prior, pull)[..., 0]
            spin = Rotation.from_rotvec(change[:, -6:-3]).as_matrix().mT
            shift = (fits.shift - centre) @ spin + centre + self.radius * change[:, None, -3:]
            fits = Fits(fits.turn @ spin, shift, fits.coefficients + change[:, :rank], fits.cost)
        return replace(fits, cost=worth * costs.sum(axis=1) + (fits.coefficients**2).sum(axis=1))


def misfit(
    offsets: Floats, ours: Floats, theirs: Floats, error: float
) -> tuple[Floats, Floats, Floats, Floats]:
    """How well a cloud's points agree with their nearest vertices, in position and in normal.

    Returns each point's bounded cost, its weight in a least-squares step, the direction across
    the surface, and its gap in that direction. The direction is the mean of both normals, for
    which any two points of a sphere have no gap (Rusinkiewicz 2019).
    """
    agreement = np.vecdot(ours, theirs)
    across = unit(ours + theirs * (agreement > 0.5)[..., None])
    gaps = np.vecdot(offsets, across)
    squares = (gaps / error) ** 2 + 2 * (1 - agreement) / NORMAL_ERROR**2
    most = np.where(gaps > error, COST_OUTSIDE, COST_INSIDE)
    weights = np.exp(-squares / most)
    return most * (1 - weights), weights, across, gaps
