"""A virtual goniometer, after Yezzi-Woodley et al. (2021): the angle across a ridge of a mesh."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from trimesh import Trimesh, unitize

from remorph_nb.errors import RemorphError
from remorph_nb.fragments.measures import welded
from remorph_nb.geometry.rigid import principal_frame
from remorph_nb.geometry.units import conversion_factor
from remorph_nb.landmarks import Floats, Indices, Mask

# The published settings: the neighbours that link a vertex to its patch, and how much a vertex's
# place counts beside its normal when the patch is split.
NEIGHBOURS, PLACE_WEIGHT = 7, 2.0
FEWEST_VERTICES = 8
# A patch may take at most this share of the surface.
LARGEST_PATCH = 0.25

Plane = tuple[Floats, Floats]  # a point and the outward normal


@dataclass(frozen=True)
class Angle:
    """One measurement. Lengths are in mm.

    Attributes
    ----------
    degrees : float
        Between the two planes, from 0 to 180, which is flat.
    sides : two ndarrays
        The vertices of the patch on either side, as rows of ``Goniometer.mesh.vertices``.
    normals : ndarray (2, 3)
    convex : bool
        True on a ridge, False in a groove.
    roughness : float
        Root mean square distance of the patch from the nearer of its planes.
    """

    degrees: float
    centre: Floats
    radius: float
    sides: tuple[Indices, Indices]
    normals: Floats
    convex: bool
    roughness: float


class Goniometer:
    """Measures fracture angles on one mesh, as amaazetools does.

    Parameters
    ----------
    unit : str
        Of the mesh. `mesh` becomes a copy in mm, and points and radii are given in mm.
    """

    def __init__(self, mesh: Trimesh, unit: str = "mm") -> None:
        self.mesh = welded(mesh, conversion_factor(unit, "mm"))
        if not self.mesh.is_winding_consistent:
            raise RemorphError(
                "The triangles of this mesh do not all face the same way. Re-orient them "
                "coherently, for example in MeshLab."
            )
        self.vertices = np.asarray(self.mesh.vertices)
        if len(self.vertices) < FEWEST_VERTICES:
            raise RemorphError("This mesh is too coarse to measure. Use a finer one.")
        self.axes = principal_frame(self.vertices)
        self.extents = np.ptp(self.vertices @ self.axes, axis=0)
        self.size = " x ".join(f"{extent:.3g}" for extent in self.extents) + " mm"
        self._area, self._closed = self.mesh.area, self.mesh.is_watertight
        corners = np.asarray(self.mesh.faces).ravel()
        normals = np.repeat(self.mesh.face_normals, 3, axis=0)
        self.normals = unitize(np.column_stack([np.bincount(corners, axis) for axis in normals.T]))
        self.search = KDTree(self.vertices)
        lengths, near = self.search.query(self.vertices, range(2, NEIGHBOURS + 2))
        starts = np.arange(0, near.size + 1, NEIGHBOURS)
        graph = sparse.csr_matrix((lengths.ravel(), near.ravel(), starts), (len(near), len(near)))
        self._graph = graph.maximum(graph.T)

    def vertex_at(self, point: ArrayLike, within: float) -> int:
        """The vertex nearest to `point` (3,)."""
        point = np.asarray(point, dtype=float)
        if point.shape != (3,) or not np.isfinite(point).all():
            raise RemorphError(f"Give the point as three numbers x, y, z, not {point.tolist()}.")
        gap, vertex = self.search.query(point)
        if gap > within:
            raise RemorphError(
                f"The point lies {gap:.3g} mm from the nearest vertex. Check that it belongs to "
                "this mesh, and is in mm."
            )
        return int(vertex)

    def measure(self, point: ArrayLike, radius: float = 3.0) -> Angle:
        """Split the patch within `radius` along the surface in two, and fit a plane to each side.

        The patch is centred on the vertex nearest to `point` (3,).
        """
        self.require_room(radius)
        vertex = self.vertex_at(point, radius)
        patch = np.flatnonzero(dijkstra(self._graph, indices=vertex, limit=radius) < radius)
        if len(patch) < FEWEST_VERTICES:
            raise RemorphError(
                f"A patch of {radius:g} mm holds only {len(patch)} vertices of this mesh, which "
                f"measures {self.size}. Raise the radius, check the unit, or use a finer mesh."
            )
        angle = self._fit(vertex, patch, radius, PLACE_WEIGHT)
        if angle.convex:
            return angle
        # In a groove the surface faces towards the middle, so place counts the other way round.
        groove = self._fit(vertex, patch, radius, -PLACE_WEIGHT)
        return groove if groove.roughness < angle.roughness / 2 else angle

    def require_room(self, radius: float) -> None:
        """Refuse a patch that would cover much of the mesh, as it does when the unit is wrong."""
        if not 0 < radius < np.inf:
            raise RemorphError(f"The radius must be above 0, not {radius}.")
        wraps = radius > self.extents[2] and self._closed
        if wraps or np.pi * radius**2 > LARGEST_PATCH * self._area:
            raise RemorphError(
                f"A patch of {radius:g} mm covers too much of this mesh, which measures "
                f"{self.size}. Check the mesh's unit, or lower the radius."
            )

    def _fit(self, vertex: int, patch: Indices, radius: float, place_weight: float) -> Angle:
        places, normals = self.vertices[patch], self.normals[patch]
        first = _split(places, normals, place_weight)
        planes = [_plane(places[side], normals[side]) for side in (first, ~first)]
        (middle, normal), (other_middle, other_normal) = planes
        heights = np.array([(places - point) @ outward for point, outward in planes])
        return Angle(
            degrees=float(180 - np.degrees(np.arccos(np.clip(normal @ other_normal, -1, 1)))),
            centre=self.vertices[vertex],
            radius=radius,
            sides=(patch[first], patch[~first]),
            normals=np.array([normal, other_normal]),
            convex=bool((normal - other_normal) @ (middle - other_middle) >= 0),
            roughness=float(np.sqrt((heights**2).min(axis=0).mean())),
        )


def _split(places: Floats, normals: Floats, place_weight: float) -> Mask:
    """Which vertices lie on the first side of the ridge."""
    along = np.linalg.eigh(normals.T @ normals)[1][:, 0]
    across = unitize(np.cross(along, normals.sum(axis=0)))
    reach = np.linalg.norm(places - places.mean(axis=0), axis=1).max()
    return _two_means((normals + place_weight * places / reach) @ across)


def _two_means(values: Floats) -> Mask:
    """The lower side of the cut that leaves the least variance, and three values on each side."""
    order, sizes = np.argsort(values), np.arange(1, len(values))
    between = np.cumsum(values[order] - values.mean())[:-1] ** 2 / (sizes * sizes[::-1])
    return np.argsort(order) < 3 + between[2:-2].argmax()


def _plane(places: Floats, normals: Floats) -> Plane:
    """The least-squares plane of vertices (n, 3), facing as their normals do."""
    middle = places.mean(axis=0)
    normal = np.linalg.eigh((places - middle).T @ (places - middle))[1][:, 0]
    return middle, normal * np.copysign(1, normals.sum(axis=0) @ normal)
