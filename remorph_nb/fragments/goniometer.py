"""A virtual goniometer, after Yezzi-Woodley et al. (2021): the angle across a ridge of a mesh."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from trimesh import Trimesh

from remorph_nb.errors import RemorphError
from remorph_nb.fragments.measures import welded
from remorph_nb.landmarks import Floats, Indices, Mask

# How much a triangle's place counts beside its direction in the first split, as in the original.
PLACE_WEIGHT = 2.0
FEWEST_TRIANGLES = 6
REFINEMENTS = 3

Plane = tuple[Floats, Floats, float]  # a point, the outward normal, the mean squared misfit


@dataclass(frozen=True)
class Angle:
    """One measurement.

    Attributes
    ----------
    degrees : float
        Between the two planes, from 0 to 180, which is flat.
    sides : two ndarrays
        The triangles of the patch on either side, as rows of ``Goniometer.mesh.faces``.
    normals : ndarray (2, 3)
    convex : bool
        True on a ridge, False in a groove.
    roughness : float
        Root mean square distance of the patch from its planes, in the mesh's unit.
    """

    degrees: float
    centre: Floats
    radius: float
    sides: tuple[Indices, Indices]
    normals: Floats
    convex: bool
    roughness: float


class Goniometer:
    """Measures angles on one mesh, whose graph of distances is built once."""

    def __init__(self, mesh: Trimesh) -> None:
        self.mesh = welded(mesh)
        if not self.mesh.is_winding_consistent:
            raise RemorphError(
                "The triangles of this mesh do not all face the same way. Re-orient them "
                "coherently, for example in MeshLab."
            )
        if self.mesh.is_watertight and self.mesh.volume < 0:
            self.mesh.invert()
        self._vertices, self._faces = np.asarray(self.mesh.vertices), np.asarray(self.mesh.faces)
        self._areas = np.asarray(self.mesh.area_faces)
        self._normals = np.asarray(self.mesh.face_normals)
        self._graph = _distance_graph(self.mesh)
        self._search = KDTree(self._vertices)

    def sharp_points(self, count: int) -> Floats:
        """Vertices (count, 3) drawn from the sharpest fiftieth of the edges, the same each time."""
        bend = np.asarray(self.mesh.face_adjacency_angles)
        if not len(bend):
            raise RemorphError("The triangles of this mesh share no edges. Export it as a surface.")
        sharp = self.mesh.face_adjacency_edges[bend >= np.quantile(bend, 0.98), 0]
        return self._vertices[np.random.default_rng(0).choice(sharp, count)]

    def example(self, radius: float = 3.0) -> Angle:
        """A measurement on a clean ridge near the middle of the mesh, as a place to start."""
        points = self.sharp_points(60)
        points = points[np.argsort(np.linalg.norm(points - self._vertices.mean(axis=0), axis=1))]
        angles = [self.measure(point, radius) for point in points[:20]]
        return min(angles, key=lambda a: (not a.convex, a.degrees > 130, round(a.roughness, 6)))

    def measure(self, point: ArrayLike, radius: float = 3.0) -> Angle:
        """Split the patch within `radius` along the surface in two, and fit a plane to each side.

        The patch is centred on the vertex nearest to `point` (3,).
        """
        centre, patch = self._patch(np.asarray(point, dtype=float), radius)
        corners = (self._vertices[self._faces[patch]] - centre) / radius
        areas, normals = self._areas[patch], self._normals[patch]
        first, planes = _fit_planes(corners, normals, areas)
        (middle, normal, misfit), (other_middle, other_normal, other_misfit) = planes
        return Angle(
            degrees=float(180 - np.degrees(np.arccos(np.clip(normal @ other_normal, -1, 1)))),
            centre=centre,
            radius=radius,
            sides=(patch[first], patch[~first]),
            normals=np.array([normal, other_normal]),
            convex=bool((normal - other_normal) @ (middle - other_middle) >= 0),
            roughness=float(radius * np.sqrt(max(misfit + other_misfit, 0) / 2)),
        )

    def _patch(self, point: Floats, radius: float) -> tuple[Floats, Indices]:
        if point.shape != (3,) or not np.isfinite(point).all():
            raise RemorphError(f"Give the point as three numbers x, y, z, not {point.tolist()}.")
        if not 0 < radius < np.inf:
            raise RemorphError(f"The radius must be above 0, not {radius}.")
        gap, vertex = self._search.query(point)
        if gap > radius:
            raise RemorphError(
                f"The point lies {gap:.3g} from the nearest vertex, beyond the radius {radius:g}. "
                "Check that it belongs to this mesh, in the same unit."
            )
        near = np.isfinite(dijkstra(self._graph, indices=vertex, limit=radius))
        patch = np.flatnonzero(near[self._faces[:, 0]])
        patch = patch[near[self._faces[patch]].all(axis=1) & (self._areas[patch] > 0)]
        if len(patch) < FEWEST_TRIANGLES:
            raise RemorphError(
                f"A radius of {radius:g} holds only {len(patch)} triangles here, too few for two "
                "planes. Raise the radius, or use a finer mesh."
            )
        return self._vertices[vertex], patch


def _distance_graph(mesh: Trimesh) -> sparse.csr_array:
    """Edges, and straight lines across pairs of triangles laid flat, which round the patch."""
    vertices, shared = np.asarray(mesh.vertices), mesh.face_adjacency_edges
    opposite = mesh.face_adjacency_unshared
    hinge = vertices[shared[:, 1]] - vertices[shared[:, 0]]
    arms = vertices[opposite] - vertices[shared[:, :1]]
    with np.errstate(invalid="ignore", divide="ignore"):  # flat triangles get no line
        length = np.linalg.norm(hinge, axis=1)
        along = np.einsum("epk,ek->ep", arms, hinge) / length[:, None]
        height = np.sqrt((arms**2).sum(axis=2) - along**2)
        crossing = (along * height[:, ::-1]).sum(axis=1) / height.sum(axis=1)
    inside = (crossing > 0) & (crossing < length) & (opposite >= 0).all(axis=1)
    across = np.hypot(along[:, 0] - along[:, 1], height.sum(axis=1))
    pairs = np.sort(np.vstack([mesh.edges_unique, opposite[inside]]), axis=1)
    lengths = np.concatenate([mesh.edges_unique_length, across[inside]])
    once = np.unique(pairs @ [len(vertices), 1], return_index=True)[1]
    ends = tuple(pairs[once].T.astype(np.int32))
    graph = sparse.csr_array((lengths[once], ends), (len(vertices), len(vertices)))
    return graph + graph.T


def _fit_planes(corners: Floats, normals: Floats, areas: Floats) -> tuple[Mask, list[Plane]]:
    """Fit two planes, and move the border between the sides to where the planes meet.

    That corrects a click beside the ridge. Triangles on the border belong to neither plane.
    """

    def fitted(*sides: Mask) -> list[Plane]:
        return [_plane(corners[side], normals[side], areas[side]) for side in sides]

    first = _split(corners.mean(axis=1), normals, areas)
    clear = first, ~first
    for _ in range(REFINEMENTS):
        heights = [(corners - middle) @ normal for middle, normal, _ in fitted(first, ~first)]
        lean = heights[0] - heights[1]
        lean *= np.copysign(1, lean[first].mean() - lean[~first].mean())
        sides = lean.min(axis=1) > 0, lean.max(axis=1) < 0
        if 2 * min(side.sum() for side in sides) < FEWEST_TRIANGLES:
            break
        first, clear = lean.mean(axis=1) > 0, sides
    return first, fitted(*clear)


def _split(places: Floats, normals: Floats, areas: Floats) -> Mask:
    """Which triangles lie on the first side of the ridge."""
    turned = normals - np.average(normals, axis=0, weights=areas)
    across = np.linalg.eigh((turned.T * areas) @ turned)[1][:, -1]
    facing, offset = turned @ across, places @ across
    # In a groove the surface faces towards the middle, so place counts the other way round.
    return _two_means(
        facing + PLACE_WEIGHT * np.copysign(1, (facing * offset) @ areas) * offset, areas
    )


def _two_means(values: Floats, weights: Floats) -> Mask:
    """The lower side of the cut that leaves the least weighted variance."""
    order = np.argsort(values)
    centred = values - np.average(values, weights=weights)
    mass, moment = np.cumsum(weights[order]), np.cumsum((weights * centred)[order])
    cut = np.argmax(moment[:-1] ** 2 / (mass[:-1] * (mass[-1] - mass[:-1])))
    lower = np.zeros(len(values), dtype=bool)
    lower[order[: cut + 1]] = True
    return lower


def _plane(corners: Floats, normals: Floats, areas: Floats) -> Plane:
    """The least-squares plane of triangles (n, 3, 3)."""
    middles = (corners + corners[:, [1, 2, 0]]).reshape(-1, 3) / 2  # exact for squared distances
    weights = np.repeat(areas / 3, 3)
    middle = weights @ middles / weights.sum()
    spreads, axes = np.linalg.eigh(((middles - middle).T * weights) @ (middles - middle))
    return (
        middle,
        axes[:, 0] * np.copysign(1, areas @ normals @ axes[:, 0]),
        spreads[0] / weights.sum(),
    )
