"""Sliding semilandmarks along curves and over surfaces (Bookstein 1997; Gunz et al. 2005)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import lu_solve, solve
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from remorph_nb.errors import RemorphError, listed, unknown
from remorph_nb.geometry.resistant import TINY, resistant_alignment, squared_length
from remorph_nb.geometry.rigid import superimpose
from remorph_nb.geometry.sides import handedness, mirror
from remorph_nb.geometry.spline import ThinPlateSpline
from remorph_nb.io.indices import read_sliders
from remorph_nb.landmarks import Floats, Indices, Landmarks, LandmarkSet, Mask, as_landmarks

CRITERIA = ("bending energy", "procrustes distance")
MOST_FOR_BENDING = 4000  # landmarks; the work grows with the cube of their number
PLANE_NEIGHBOURS = 9  # the points, with itself, that give a tangent plane where there is no scan


def slide_semilandmarks(
    data: Landmarks,
    curves: Any = None,
    surface: Any = None,
    *,
    criterion: str = "bending energy",
    scans: Sequence[Any] | None = None,
    template: Landmarks | None = None,
    rounds: int = 3,
) -> LandmarkSet:
    """Relax semilandmarks against the mean shape, or a template, to remove their arbitrary spacing.

    Specimens keep their pose, side and unit, their gaps and their fixed landmarks. In each round,
    points move along their tangents, and are then put back on their own curve or surface.

    Parameters
    ----------
    data : LandmarkSet or ndarray (specimens, landmarks, dims)
    curves : table (sliders, 3), or its path, optional
        As geomorph's ``curves``: the point before, the slider and the point after, from 1.
        By default, the sliders that the files declare.
    surface : region, names or numbers, optional
        Points that slide over a surface. By default, any other declared semilandmarks.
    criterion : {"bending energy", "procrustes distance"}
    scans : sequence of trimesh.Trimesh or None, optional
        One for each specimen, in its frame. Without one, the points themselves give the surface.
    template : ndarray (landmarks, dims), optional
        A fixed target, so that no specimen has a say in where another's points go.
    rounds : int
    """
    bones = as_landmarks(data)
    sliders, patch = _choose(bones, curves, surface)
    if (criterion := criterion.casefold()) not in CRITERIA:
        raise unknown("criterion", criterion, CRITERIA)
    if criterion == CRITERIA[0] and bones.shape[1] > MOST_FOR_BENDING:
        raise RemorphError(
            f"Bending energy takes up to {MOST_FOR_BENDING} landmarks, and these specimens have "
            f'{bones.shape[1]}. Select fewer, or use criterion="procrustes distance".'
        )
    if scans is not None and (len(scans) != len(bones) or bones.shape[2] != 3):
        raise RemorphError(f"Give a scan, or None, for each of the {len(bones)} specimens in 3D.")
    if (sparse := (~bones.missing).sum(axis=1) < bones.shape[2] + 2).any():
        names = listed(np.array(bones.ids)[sparse])
        raise RemorphError(f"Specimen {names} has too few landmarks to slide any. Leave it out.")
    target = resistant_alignment(bones.coords)[1] if template is None else _fixed(template, bones)

    meshes = [None] * len(bones) if scans is None else scans
    tracks = [_Tracks(*each, sliders, patch) for each in zip(bones.coords, meshes, strict=True)]
    coords, flipped = bones.coords.copy(), handedness(bones.coords, target).evidence < 0
    for _ in range(rounds):
        if template is None:
            target = _mean_shape(np.where(flipped[:, None, None], mirror(coords), coords), target)
        for points, track, other_side in zip(coords, tracks, flipped, strict=True):
            _relax(points, track, mirror(target) if other_side else target, criterion)
    minimised = criterion.replace("procrustes", "Procrustes")
    note = f"Semilandmarks were slid {rounds} times to minimise {minimised}."
    return replace(bones, coords=coords, notes=[*bones.notes, note])


def _choose(bones: LandmarkSet, curves: Any, surface: Any) -> tuple[Indices, Mask]:
    sliders = bones.sliders if curves is None else read_sliders(curves, bones.shape[1])
    patch = bones.declared_semilandmarks if surface is None else bones.mask(surface)
    patch[sliders[:, 1]] = False
    if not len(sliders) and not patch.any():
        raise RemorphError("No semilandmarks are declared. Name them with `curves` or `surface`.")
    if patch.any() and bones.shape[2] == 2:
        raise RemorphError("Points in 2D slide along curves only. Give a sliders table for them.")
    return sliders, patch


def _fixed(template: Landmarks, bones: LandmarkSet) -> Floats:
    coords = as_landmarks(template).coords
    if coords.shape != (1, *bones.shape[1:]) or np.isnan(coords).any():
        raise RemorphError(
            f"The template must be one specimen with all {bones.shape[1]} landmarks."
        )
    return coords[0]


def _mean_shape(coords: Floats, previous: Floats) -> Floats:
    """One step of generalised Procrustes analysis, with each specimen fitted by what it has."""
    total, present = np.zeros(previous.shape), ~np.isnan(coords[..., 0])
    for points, kept in zip(coords, present, strict=True):
        total[kept] += superimpose(previous[kept], points[kept], scale=True).undo(points[kept])
    return total / np.maximum(present.sum(axis=0), 1)[:, None]


class _Bending(ThinPlateSpline):
    def energy_matrix(self) -> Floats:
        """B (landmarks, landmarks), such that a target Y takes the bending energy tr(Y'BY)."""
        count = len(self._source)
        return lu_solve(self._factors, np.eye(len(self._factors[0]), count))[:count]


def _relax(points: Floats, tracks: "_Tracks", target: Floats, criterion: str) -> None:
    """Slide one specimen's points (landmarks, dims) once, in place."""
    kept = ~np.isnan(points[:, 0])
    movers, directions = tracks.tangents(points)
    if not len(movers):
        return
    at = (np.cumsum(kept) - 1)[movers]
    fitted = superimpose(target[kept], points[kept], scale=True).apply(target[kept])
    offsets = fitted - points[kept]
    if criterion == CRITERIA[0]:
        # Leaving the gaps out is the same as letting them lie wherever the bending is least.
        energy = _Bending(target[kept]).energy_matrix()
        system = energy[np.ix_(at, at)] * (directions @ directions.T)
        # Affine changes cost nothing. The ridge keeps points still where only such a one is open.
        system[np.diag_indices(len(at))] += 1e-7 * np.median(system.diagonal()) + TINY
        amounts = solve(system, np.vecdot((energy @ offsets)[at], directions), assume_a="sym")
    else:
        amounts = np.vecdot(offsets[at], directions)
    np.add.at(points, movers, amounts[:, None] * directions)
    tracks.put_back(points)


class _Tracks:
    """The curves and the surface of one specimen, as its points (landmarks, dims) first lay."""

    def __init__(self, points: Floats, mesh: Any, sliders: Indices, patch: Mask) -> None:
        present = ~np.isnan(points[:, 0])
        # At a break, a slider stands in for its lost neighbour, so its curve ends there.
        sliders = np.where(present[sliders], sliders, sliders[:, [1]])[present[sliders[:, 1]]]
        self._sliders = sliders[sliders[:, 0] != sliders[:, 2]]
        self._start, self._patch, self._scan = points.copy(), np.flatnonzero(patch & present), None
        ends = np.concatenate([self._sliders[:, :2], self._sliders[:, 1:]])
        joined = ends[np.isin(ends, self._sliders[:, 1]).all(axis=1)].T
        graph = coo_array((np.ones(joined.shape[1]), joined), shape=(len(points),) * 2)
        self._curve = connected_components(graph, directed=False)[1][self._sliders[:, 1]]
        if mesh is not None:
            from remorph_nb.meshes.clouds import Scan

            self._scan = Scan(mesh)
            self._tree, self._normals = self._scan.tree, self._scan.cloud.normals
            gaps = self._tree.query(points[present])[0]
            if np.median(gaps) > 0.1 * np.sqrt(points[present].var(axis=0).sum()):
                raise RemorphError(
                    f"The landmarks do not lie on {mesh.metadata.get('name', 'their scan')}. Check "
                    "the order of the scans, their unit and their axes (LPS or RAS)."
                )
        elif len(self._patch):
            self._tree = KDTree(points[self._patch])
            count = min(PLANE_NEIGHBOURS, present.sum())
            near = points[present][KDTree(points[present]).query(self._tree.data, count)[1]]
            self._normals = np.linalg.svd(near - near.mean(axis=1, keepdims=True))[2][:, -1]

    def tangents(self, points: Floats) -> tuple[Indices, Floats]:
        """Each way that a point can slide: the point (ways,), and a unit vector (ways, dims)."""
        before, movers, after = self._sliders.T
        directions = points[after] - points[before]
        directions /= np.sqrt(squared_length(directions))[:, None] + 1e-300
        if not len(self._patch):
            return movers, directions
        normals = self._normals[self._tree.query(points[self._patch])[1]]
        across = np.linalg.svd(normals[:, None])[2][:, 1:].reshape(-1, 3)
        return np.r_[movers, self._patch.repeat(2)], np.vstack([directions, across])

    def put_back(self, points: Floats) -> None:
        """Move each slid point, in place, to the nearest place on its curve or surface."""
        for curve in np.unique(self._curve):
            rows = self._sliders[self._curve == curve]
            starts = self._start[np.r_[rows[:, 1], rows[:, 1]]]
            steps = self._start[np.r_[rows[:, 0], rows[:, 2]]] - starts
            offsets = points[rows[:, 1], None] - starts
            shares = np.vecdot(offsets, steps) / (squared_length(steps) + 1e-300)
            away = offsets - shares.clip(0, 1)[..., None] * steps
            points[rows[:, 1]] -= away[np.arange(len(rows)), squared_length(away).argmin(axis=1)]
        if self._scan is not None:
            slid = np.r_[self._sliders[:, 1], self._patch]
            points[slid] = self._scan.project(points[slid])
        elif len(self._patch):
            nearest = self._tree.query(points[self._patch])[1]
            normals, offsets = (
                self._normals[nearest],
                points[self._patch] - self._tree.data[nearest],
            )
            points[self._patch] -= np.vecdot(offsets, normals)[:, None] * normals
