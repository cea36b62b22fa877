"""Surfaces as points with normals, which is how they are fitted whatever their resolution."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy.spatial import KDTree
from trimesh import Trimesh
from trimesh.triangles import closest_point

from remorph_nb.errors import RemorphError
from remorph_nb.geometry.sides import mirror
from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.meshes.files import coarsened

SAMPLES = 30_000
FINEST_MESH = 60_000  # vertices; the normals of smaller triangles are mostly the scanner's noise
SAMPLES_PER_PIXEL = 6


def unit(vectors: Floats) -> Floats:
    """Vectors (..., 3) at length one; zero stays zero."""
    return vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-30)[..., None]


def face_areas(vertices: Floats, faces: Indices) -> Floats:
    """Each triangle's normal times its area, (triangles, 3)."""
    first, second, third = vertices[faces.T]
    return np.cross(second - first, third - first) / 2


def vertex_normals(vertices: Floats, faces: Indices) -> Floats:
    """Unit normals (vertices, 3), weighted by area. A point in no triangle gets zero."""
    areas = np.repeat(face_areas(vertices, faces).T, 3, axis=1)
    sums = [np.bincount(faces.ravel(), along, len(vertices)) for along in areas]
    return unit(np.column_stack(sums))


def outward(vertices: Floats, faces: Indices) -> Indices:
    """The faces of a whole bone, wound so that they look out whichever its side."""
    volume = np.vecdot(face_areas(vertices, faces), vertices[faces[:, 0]] - vertices.mean(axis=0))
    return faces if volume.sum() >= 0 else faces[:, ::-1]


def spread_out(points: Floats, count: int) -> Indices:
    """Positions of `count` points, each as far as can be from those before it."""
    chosen, gaps = [0], np.full(len(points), np.inf)
    while len(chosen) < min(count, len(points)):
        offsets = points - points[chosen[-1]]
        gaps = np.minimum(gaps, np.vecdot(offsets, offsets))
        chosen.append(int(gaps.argmax()))
    return np.array(chosen)


@dataclass(frozen=True)
class Cloud:
    """Points (n, 3) of a surface in random order, their unit normals, and the area they cover."""

    points: Floats
    normals: Floats
    area: float

    def __getitem__(self, chosen: slice | Mask | Indices) -> "Cloud":
        return Cloud(self.points[chosen], self.normals[chosen], self.area)

    def scaled(self, factor: float) -> "Cloud":
        """The same surface at another size."""
        return Cloud(factor * self.points, self.normals, factor**2 * self.area)

    def mirrored(self) -> "Cloud":
        """The same surface of the other side."""
        return Cloud(mirror(self.points), mirror(self.normals), self.area)


def scatter(
    vertices: Floats, faces: Indices, count: int, curved: bool = False
) -> tuple[Cloud, Indices]:
    """Points spread by area over triangles, and the triangle of each. No pose changes them.

    With `curved` they lie on the smooth surface that a coarse mesh cuts the corners of.
    """
    random = np.random.default_rng(0)
    total = np.cumsum(np.linalg.norm(face_areas(vertices, faces), axis=1))
    chosen = np.searchsorted(total, (random.permutation(count) + 0.5) / count * total[-1])
    shares, corners = random.dirichlet(np.ones(3), count)[:, None], faces[chosen]
    points, normals = shares @ vertices[corners], vertex_normals(vertices, faces)[corners]
    if curved:  # halfway to the corners' tangent planes, which is exact for a parabola
        points += shares * np.vecdot(vertices[corners] - points, normals)[:, None] @ normals / 2
    return Cloud(points[:, 0], unit((shares @ normals)[:, 0]), total[-1]), chosen


class Scan:
    """A scanned surface, without what cannot be seen from outside, such as a marrow cavity.

    Attributes
    ----------
    cloud : Cloud
        The outer surface, with normals that look out even if the mesh was inside out.
    hidden : ndarray (n, 3)
        The points that were left out.
    """

    def __init__(self, mesh: Trimesh) -> None:
        if len(getattr(mesh, "faces", ())) == 0 or not 0 < mesh.area < np.inf:
            raise RemorphError(
                f"{mesh.metadata.get('name', 'A scan')} has no surface. Give a triangle mesh."
            )
        self.mesh = coarsened(mesh, FINEST_MESH)
        everything, faces = scatter(np.asarray(self.mesh.vertices), self.mesh.faces, SAMPLES)
        from_front, from_behind = _sightings(everything)
        sign = 1 if from_front.sum() >= from_behind.sum() else -1
        seen = (from_front if sign > 0 else from_behind) > 0
        area = everything.area * seen.mean()
        self.cloud = Cloud(everything.points[seen], sign * everything.normals[seen], area)
        self.hidden, self.faces = everything.points[~seen], faces[seen]

    @cached_property
    def tree(self) -> KDTree:
        """For finding points of `cloud`."""
        return KDTree(self.cloud.points, balanced_tree=False)

    def outer_mesh(self) -> Trimesh:
        """The mesh without the triangles around which most points are hidden."""
        if len(self.hidden) < 0.01 * SAMPLES:
            return self.mesh
        tree = KDTree(np.vstack([self.hidden, self.cloud.points]))
        seen = tree.query(self.mesh.triangles_center, 5)[1] >= len(self.hidden)
        return Trimesh(self.mesh.vertices, self.mesh.faces[seen.mean(axis=1) > 0.5], process=False)

    def project(self, points: Floats) -> Floats:
        """The nearest points (n, 3) on the outer surface, from the triangles of nearby samples."""
        candidates = 8
        near = self.faces[self.tree.query(points, candidates)[1]]
        triangles = np.asarray(self.mesh.vertices)[self.mesh.faces[near.ravel()]]
        feet = closest_point(triangles, np.repeat(points, candidates, axis=0))
        feet = feet.reshape(len(points), candidates, 3)
        best = np.linalg.norm(feet - points[:, None], axis=2).argmin(axis=1)
        return feet[np.arange(len(points)), best]


def principal_axes(points: Floats) -> tuple[Floats, Floats]:
    """Spread along each principal axis (3,), and a rotation onto them, the longest first."""
    centred = points - points.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(points))
    axes = axes[:, ::-1] * np.where(((centred @ axes[:, ::-1]) ** 3).sum(axis=0) < 0, -1, 1)
    axes[:, 2] *= np.linalg.det(axes)
    return np.sqrt(np.maximum(variances[::-1], 0)), axes


def _sightings(cloud: Cloud) -> tuple[Indices, Indices]:
    """From how many of 26 directions each point's front is seen, and its back, by depth buffers."""
    axes = principal_axes(cloud.points)[1]
    points, normals = (cloud.points - cloud.points.mean(axis=0)) @ axes, cloud.normals @ axes
    pixel = np.sqrt(SAMPLES_PER_PIXEL * cloud.area / len(points))
    pixel = max(pixel, np.abs(points).max() / 500)
    front, behind = np.zeros((2, len(points)), dtype=np.intp)
    for direction in unit(np.array(list(product((-1.0, 0.0, 1.0), repeat=3))[:13])):
        screen = np.linalg.svd(direction[None])[2][1:]
        row, column = np.floor(screen @ points.T / pixel).astype(np.intp)
        pixels = (row - row.min()) * (np.ptp(column) + 1) + column - column.min()
        for view in (direction, -direction):
            height, facing = points @ view, normals @ view
            top = np.full(pixels.max() + 1, -np.inf)
            np.maximum.at(top, pixels, height)
            in_sight = height > top[pixels] - 1.5 * pixel
            front += in_sight & (facing > 0.3)
            behind += in_sight & (facing < -0.3)
    return front, behind
