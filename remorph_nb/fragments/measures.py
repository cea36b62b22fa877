"""Measuring one break from its angles and points, and one fragment from its mesh."""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from trimesh import Trimesh

from remorph_nb.fragments.assemblage import EXTENTS
from remorph_nb.geometry.rigid import principal_frame
from remorph_nb.landmarks import Floats, Indices


def angle_measures(angles: pd.Series) -> pd.DataFrame:
    """Summarise goniometer angles indexed by ``Specimen`` and ``BreakNo``: a row per break."""
    by_break = angles.groupby(["Specimen", "BreakNo"])
    table = by_break.agg(Count="size", Mean="mean", Median="median", Max="max", Min="min")
    return table.assign(STD=by_break.std(ddof=0), Range=table["Max"] - table["Min"])


def curve_measures(curve: Floats, long_axis: Floats) -> dict[str, float]:
    """Arc length, chord length and arc angle (0-90 degrees) of a break.

    Parameters
    ----------
    curve : ndarray (points, 3)
        In path order, the end points included.
    long_axis : ndarray (3,)
        The fragment's first principal axis, of unit length.
    """
    cosine = abs(principal_frame(curve)[:, 0] @ long_axis)
    return {
        "ArcLength": float(np.linalg.norm(np.diff(curve, axis=0), axis=1).sum()),
        "EuclideanLength": float(np.linalg.norm(curve[-1] - curve[0])),
        "ArcAngle": float(np.degrees(np.arccos(np.minimum(cosine, 1)))),
    }


def ordered_curve(points: Floats, start: Floats, end: Floats) -> Floats:
    """A short path from `start` through unordered `points` (n, 3) to `end`, (n + 2, 3)."""
    points = np.vstack([start, points[np.lexsort(points.T)], end])
    distances = cdist(points, points)
    forward = _nearest_first(distances)
    backward = len(points) - 1 - _nearest_first(distances[::-1, ::-1])[::-1]
    paths = [_uncrossed(path, distances) for path in (forward, backward)]
    return points[min(paths, key=lambda path: distances[path[:-1], path[1:]].sum())]


def nearest_ends(points: Floats, candidates: Floats) -> Floats:
    """The two of `candidates` (k, 3) that lie nearest to the two tips of `points` (n, 3)."""
    spans = cdist(points, points)
    tips = points[list(np.unravel_index(spans.argmax(), spans.shape))]
    return candidates[linear_sum_assignment(cdist(tips, candidates))[1]]


def _nearest_first(distances: Floats) -> Indices:
    path, waiting = [0], list(range(1, len(distances) - 1))
    while waiting:
        path.append(waiting.pop(distances[path[-1], waiting].argmin()))
    return np.array([*path, len(distances) - 1])


def _uncrossed(path: Indices, distances: Floats) -> Indices:
    """Reverse stretches of a path for as long as that shortens it (2-opt)."""
    while True:
        between = distances[np.ix_(path, path)]
        steps = np.diagonal(between, 1)
        gain = np.triu(steps[:, None] + steps - between[:-1, :-1] - between[1:, 1:], 2)
        first, last = np.unravel_index(gain.argmax(), gain.shape)
        if gain[first, last] <= 1e-9 * steps.sum():
            return path
        path[first + 1 : last + 1] = path[last:first:-1].copy()


def mesh_measures(mesh: Trimesh) -> tuple[dict[str, float], Floats]:
    """Surface area, volume and extents of a fragment, and its long axis (3,).

    The volume is NaN unless the surface is closed and its triangles face one way.
    """
    mesh = welded(mesh)
    axes = principal_frame(np.asarray(mesh.vertices))
    closed = mesh.is_watertight and mesh.is_winding_consistent
    sizes = {"Surface Area": float(mesh.area), "Volume": mesh.volume if closed else np.nan}
    return sizes | dict(zip(EXTENTS, np.ptp(mesh.vertices @ axes, axis=0), strict=True)), axes[:, 0]


def welded(mesh: Trimesh, scale: float = 1.0) -> Trimesh:
    """A scaled copy that faces outward, with no stray vertex, and with its seams joined."""
    mesh = Trimesh(scale * mesh.vertices, mesh.faces, process=False)
    if not mesh.is_watertight:
        mesh.merge_vertices()
    if not mesh.referenced_vertices.all():
        mesh.remove_unreferenced_vertices()
    if mesh.is_watertight and mesh.volume < 0:
        mesh.invert()
    return mesh
