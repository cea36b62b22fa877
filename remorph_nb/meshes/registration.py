"""Non-rigid registration of a template to the scan of a whole bone.

The template bends by a low-rank Gaussian process (Lüthi et al. 2018), from coarse to fine, to
meet the scan point to plane in both directions, and is then projected onto it. Lengths are
shares of the template's root mean square radius, so nothing depends on the unit or the bone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import coo_array
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from remorph_nb.geometry.rigid import superimpose
from remorph_nb.geometry.sides import mirror
from remorph_nb.landmarks import Floats, Indices
from remorph_nb.meshes.clouds import (
    Cloud,
    Scan,
    principal_axes,
    scatter,
    spread_out,
    unit,
    vertex_normals,
)

# (reach, standard deviation) of the displacements
BENDING = [(1.0, 0.10), (0.3, 0.03), (0.1, 0.012)]
# (smooth fields, points in each direction, expected misfit) of each step
COARSE_STEPS = [(8, 150, 0.03)] * 3 + [(20, 200, 0.02)] * 3
FINE_STEPS = [(40, 400, 0.015)] * 3 + [(90, 700, 0.01)] * 3 + [(160, 1200, 0.006)] * 3
NORMAL_WEIGHT = 0.06  # the distance that a difference of one radian between normals counts as
LANDMARK_ERROR = 0.01
HOLE = 0.012  # how far from the scan a point must end up to be left there
# A scan is a mirror image only if that cuts the misfit to this share, and then by this much more.
# A symmetric bone fits both ways, and mirroring it would exchange its left and right.
CLEARLY_BETTER, BEYOND_CHANCE = 0.8, 15


def smooth_fields(points: Floats, scales: Sequence[tuple[float, float]], count: int) -> Floats:
    """The leading `count` modes (points, count) of a sum of Gaussian kernels, by Nyström's method.

    With standard normal coefficients they add up to a draw from the Gaussian process.
    """
    knots = spread_out(points, 2 * count)
    squares = cdist(points, points[knots], "sqeuclidean")
    kernel = np.sum([size**2 * np.exp(-squares / (2 * reach**2)) for reach, size in scales], axis=0)
    variances, modes = np.linalg.eigh(kernel[knots])
    variances, modes = variances[::-1][:count], modes[:, ::-1][:, :count]
    return kernel @ (modes / np.sqrt(np.maximum(variances, 1e-10 * variances[0])))


@dataclass(frozen=True)
class _Attempt:
    """The template's points on the way to a cloud, both in the template's frame."""

    points: Floats
    cloud: Cloud
    landmarks: Floats
    misfit: float = np.inf


class Template:
    """A surface that can be registered to scans.

    Parameters
    ----------
    points : ndarray (points, 3)
        Any landmarks first, then the corners of `faces`, which look out.
    faces : int ndarray (triangles, 3)
    """

    def __init__(self, points: Floats, faces: Indices) -> None:
        self.faces, self.n_landmarks = faces, int(faces.min())
        even = scatter(points, faces, 5000)[0].points
        self.spreads, axes = principal_axes(even)
        self.points = (points - even.mean(axis=0)) @ axes / np.linalg.norm(self.spreads)
        self.fields = smooth_fields(self.points, BENDING, FINE_STEPS[-1][0])
        self.order = self.n_landmarks + spread_out(self.points[self.n_landmarks :], 1200)

    def register(self, scan: Scan, landmarks: Floats) -> tuple[Floats, bool]:
        """The template's points on `scan`, and whether that is of the other side.

        `landmarks` (n_landmarks, 3) lie on the scan, with NaN for those not placed. They guide
        the fit and are returned unchanged.
        """
        sides = [(scan.cloud, landmarks), (scan.cloud.mirrored(), mirror(landmarks))]
        same, opposite = (
            min(
                (self._bend(start, COARSE_STEPS) for start in self._starts(*side)),
                key=lambda attempt: attempt.misfit,
            )
            for side in sides
        )
        mirrored = bool(opposite.misfit < CLEARLY_BETTER * same.misfit - BEYOND_CHANCE)
        fitted = self._bend(opposite if mirrored else same, FINE_STEPS)
        back = superimpose(fitted.cloud.points, sides[mirrored][0].points, scale=True)
        points = back.apply(self._settle(fitted))
        points = mirror(points) if mirrored else points
        feet = scan.project(points)
        near = np.linalg.norm(feet - points, axis=1) < HOLE * back.scale.item()
        points[near] = feet[near]  # the others span a hole in the scan
        placed = np.flatnonzero(np.isfinite(landmarks[:, 0]))
        points[placed] = landmarks[placed]
        return points, mirrored

    def _starts(self, cloud: Cloud, landmarks: Floats) -> list[_Attempt]:
        """The best two of the poses that match principal axes, after iterated closest points."""
        spreads, axes = principal_axes(cloud.points)
        quarter_turns = Rotation.create_group("O").as_matrix()
        eighth = Rotation.from_euler("x", 45, degrees=True).as_matrix()
        turns = np.concatenate([quarter_turns, quarter_turns @ eighth])
        turns = turns[spreads @ np.abs(turns[:, :, 0].T) > 0.6 * spreads[0]]
        given = cloud.points[:100]
        moved = (given - cloud.points.mean(axis=0)) @ axes @ turns / np.linalg.norm(spreads)
        placed = np.flatnonzero(np.isfinite(landmarks[:, 0]))
        surface = self.points[self.order]
        tree = KDTree(surface)
        for _ in range(4):
            distances, nearest = tree.query(moved)
            moved = superimpose(moved, surface[nearest]).apply(moved)
        costs = (distances**2).mean(axis=1)
        if len(placed):
            marks = superimpose(given, moved, scale=True).apply(landmarks[placed])
            costs += ((marks - self.points[placed]) ** 2).mean(axis=(1, 2))
        first = costs.argmin()
        elsewhere = np.linalg.norm(moved - moved[first], axis=2).mean(axis=1) > 0.15
        starts = []
        for best in (first, np.where(elsewhere, costs, np.inf).argmin()):
            pose = superimpose(given, moved[best], scale=True)
            posed = Cloud(pose.apply(cloud.points), cloud.normals @ pose.rotation, cloud.area)
            starts.append(_Attempt(self.points, posed, pose.apply(landmarks)))
        return starts

    def _bend(self, attempt: _Attempt, steps: Sequence[tuple[int, int, float]]) -> _Attempt:
        points, cloud = attempt.points, attempt.cloud[: 6 * steps[-1][1]]
        on_scan = np.hstack([cloud.points, NORMAL_WEIGHT * cloud.normals])
        scan_tree = KDTree(on_scan, balanced_tree=False)
        placed = np.flatnonzero(np.isfinite(attempt.landmarks[:, 0]))
        for rank, most, error in steps:
            count = min(most, len(self.order))
            normals = vertex_normals(points, self.faces)
            ours = np.hstack([points, NORMAL_WEIGHT * normals])
            pool = self.order if count < 500 else np.arange(self.n_landmarks, len(points))
            back = pool[KDTree(ours[pool], balanced_tree=False).query(on_scan[:count])[1]]
            rows = np.concatenate([self.order[:count], back])
            partners = np.concatenate([scan_tree.query(ours[rows[:count]])[1], np.arange(count)])
            across = unit(normals[rows] + cloud.normals[partners])
            gaps = np.vecdot(cloud.points[partners] - points[rows], across)
            weights = 1 / (error * np.sqrt(1 + (gaps / (2 * error)) ** 2))

            # A landmark is three more equations, one along each axis.
            rows = np.concatenate([rows, np.repeat(placed, 3)])
            across = np.vstack([across, np.tile(np.eye(3), (len(placed), 1))])
            targets = np.vstack(
                [cloud.points[partners], np.repeat(attempt.landmarks[placed], 3, 0)]
            )
            weights = np.concatenate([weights, np.full(3 * len(placed), 1 / LANDMARK_ERROR)])
            across = across * weights[:, None]
            design = (self.fields[rows, :rank, None] * across[:, None]).reshape(len(rows), -1)
            wanted = np.vecdot(targets - self.points[rows], across)
            precision = design.T @ design + np.eye(3 * rank)
            coefficients = cho_solve(cho_factor(precision, check_finite=False), wanted @ design)
            points = self.points + self.fields[:, :rank] @ coefficients.reshape(rank, 3)
        misfit = np.sum((design @ coefficients - wanted) ** 2) + coefficients @ coefficients
        return _Attempt(points, attempt.cloud, attempt.landmarks, misfit)

    def _settle(self, attempt: _Attempt) -> Floats:
        """Close the last gaps along the normals, moving neighbours alike so that nothing folds."""
        points, cloud = attempt.points, attempt.cloud
        tree = KDTree(np.hstack([cloud.points, NORMAL_WEIGHT / 3 * cloud.normals]), 16, False)
        edges = self.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).T
        links = coo_array((np.ones(edges.shape[1]), tuple(edges)), (len(points),) * 2).tocsr()
        for smoothing in (3, 2, 1):
            normals = vertex_normals(points, self.faces)
            nearest = tree.query(np.hstack([points, NORMAL_WEIGHT / 3 * normals]))[1]
            across = unit(normals + cloud.normals[nearest])
            moves = across * np.vecdot(cloud.points[nearest] - points, across)[:, None]
            for _ in range(smoothing):
                moves = (moves + links @ moves) / (1 + links.sum(axis=1))[:, None]
            points = points + moves
        return points
