"""Tracing breaks along the ridges of a scanned fragment, and measuring them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.ndimage import uniform_filter1d
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.transform import Rotation
from sklearn.preprocessing import normalize
from trimesh import unitize

from remorph_nb.errors import RemorphError
from remorph_nb.fragments.goniometer import Angle, Goniometer
from remorph_nb.fragments.outline import corners, edge_of, outer_face, smooth_faces
from remorph_nb.landmarks import Floats, Indices

# Lengths are in mm. Ridges are looked for at about this width, and a click is drawn to one.
RIDGE_WIDTH, SNAP, FARTHEST_CLICK = 0.7, 1.5, 3.0
# A ridge that bends by this many degrees is as easy to follow as any sharper one, so that the
# inner ridge never draws a path away. A step on a crest is this many times cheaper than on a flat.
CLEAR_BEND, CREST_GAIN = 20.0, 6.0
# The radius that the authors of the reference typically took for a break up to each length.
USUAL_RADII = {3.0: 1.0, 6.0: 1.5, 15.0: 2.0}
# A patch that lies farther from its planes than this share of its radius holds a third face.
ROUGHEST = 0.04


@dataclass(frozen=True)
class Break:
    """A traced break: its `ends` (2, 3), and the `angles` measured from one to the other."""

    ends: Floats
    angles: tuple[Angle, ...]

    @property
    def length(self) -> float:
        """Along the `curve`, in mm."""
        return float(np.linalg.norm(np.diff(self.curve, axis=0), axis=1).sum())

    @property
    def curve(self) -> Floats:
        """The ends and the places of the angles, in order, (angles + 2, 3)."""
        return np.array([self.ends[0], *(angle.centre for angle in self.angles), self.ends[1]])


class Tracer:
    """Finds the ridges of a goniometer's mesh.

    Attributes
    ----------
    bend : ndarray (vertices,)
        By how many degrees the surface turns across each vertex; 0 in a groove.
    frame : ndarray (3, 3)
        ``points @ frame`` lays the fragment along x, with its outer surface towards z.
    """

    def __init__(self, goniometer: Goniometer) -> None:
        self.goniometer, mesh = goniometer, goniometer.mesh
        self._vertices = goniometer.vertices
        self._touching = mesh.faces_sparse.tocsr()  # (vertices, triangles)
        self.bend = _bend(goniometer, self._touching)
        self._faces = smooth_faces(mesh, self.bend)
        self._outer = outer_face(mesh, self._faces)
        outward = (mesh.area_faces * self._outer) @ mesh.face_normals @ goniometer.axes
        roll = Rotation.from_euler("x", np.arctan2(-outward[1], outward[2]))
        self.frame = goniometer.axes @ roll.as_matrix()
        edges = np.asarray(mesh.edges_unique)
        highest = self.bend.copy()  # within two edges
        for _ in range(2):
            np.maximum.at(highest, edges, highest[edges[:, ::-1]])
        self._crest = (self.bend / np.maximum(highest, CLEAR_BEND)) ** 2
        cost = mesh.edges_unique_length / (1 + (CREST_GAIN - 1) * self._crest[edges].mean(axis=1))
        self._graph = sparse.csr_matrix((cost, edges.T), (len(self.bend), len(self.bend)))

    def trace(self, points: Sequence[ArrayLike], radius: float = 3.0) -> Break:
        """Follow the ridge from the first of `points` to the last, through any between them.

        Angles are taken a radius apart. As the reference's authors did, short breaks and narrow
        faces get less than `radius`.
        """
        self.goniometer.require_room(radius)
        stops = [self._on_ridge(point) for point in points]
        path = stops[:1]
        for start, end in pairwise(stops):
            towards_end = dijkstra(self._graph, False, end, return_predecessors=True)[1]
            if start != end and towards_end[start] < 0:
                raise RemorphError("These points lie on separate pieces of the mesh.")
            while path[-1] != end:
                path.append(towards_end[path[-1]])
        if len(path) < 3:
            raise RemorphError("A break needs two ends that lie apart.")
        return self._measured(np.array(path), radius)

    def propose(self, radius: float = 3.0) -> list[Break]:
        """Divide the edge of the outer (periosteal) surface into breaks, at its corners."""
        self.goniometer.require_room(radius)
        edge = edge_of(self.goniometer.mesh, self._outer)
        if not len(edge):
            raise RemorphError("No ridge runs round the outer surface. Trace each break instead.")
        cuts = corners(self._vertices[edge])
        stretches = pairwise([*cuts, cuts[0] + len(edge)])
        return [
            self._measured(edge.take(range(start, end + 1), mode="wrap"), radius)
            for start, end in stretches
        ]

    def example(self, radius: float = 3.0) -> Angle:
        """A measurement on the highest crest near the middle of the outer surface's edge."""
        along = abs((self._vertices - self._vertices.mean(axis=0)) @ self.goniometer.axes[:, 0])
        outer = self._touching @ self._outer > 0
        score = outer * self.bend * (along < self.goniometer.extents[0] / 10)
        return self.goniometer.measure(self._vertices[score.round(6).argmax()], radius)

    def _on_ridge(self, point: ArrayLike) -> int:
        """A vertex near the clicked one where three faces meet, or else a vertex on a crest."""
        clicked = self._vertices[self.goniometer.vertex_at(point, FARTHEST_CLICK)]
        near = np.array(self.goniometer.search.query_ball_point(clicked, SNAP))
        gaps = np.linalg.norm(self._vertices[near] - clicked, axis=1)
        touched = self._touching[near].tolil().rows
        meeting = np.array([len(set(self._faces[triangles])) > 2 for triangles in touched])
        return int(near[np.argmax(meeting + self._crest[near] - gaps / SNAP)])

    def _measured(self, path: Indices, radius: float) -> Break:
        points = self._vertices[path]
        straightened = uniform_filter1d(points, 3, axis=0, mode="nearest")  # edges zigzag
        along = np.append(0, np.linalg.norm(np.diff(straightened, axis=0), axis=1).cumsum())
        usual = min([radius, *(size for most, size in USUAL_RADII.items() if along[-1] < most)])
        marks = np.linspace(0, along[-1], max(2, round(along[-1] / usual)) + 1)[1:-1]
        places = points[np.unique(abs(along - marks[:, None]).argmin(axis=1))]
        return Break(points[[0, -1]], tuple(self._angle(place, usual, radius) for place in places))

    def _angle(self, point: Floats, usual: float, largest: float) -> Angle:
        """With the usual radius, less if that takes in a third face, or more on a coarse mesh."""
        angles = []
        for radius in (usual, *(size for size in reversed(USUAL_RADII.values()) if size < usual)):
            try:
                angles.append(self.goniometer.measure(point, radius))
            except RemorphError:  # too few vertices
                break
            if angles[-1].roughness < ROUGHEST * radius:
                break
        if not angles:
            return self.goniometer.measure(point, largest)
        return min(angles, key=lambda angle: angle.roughness / angle.radius)


def _bend(goniometer: Goniometer, touching: sparse.csr_matrix) -> Floats:
    """The spread of the normals around each vertex, as the angle of a ridge that would give it."""
    mesh, vertices = goniometer.mesh, goniometer.vertices
    weights = normalize(touching.multiply(mesh.area_faces) @ touching.T, "l1")
    rounds = int(np.clip(round((RIDGE_WIDTH / mesh.edges_unique_length.mean()) ** 2), 1, 50))

    def blurred(values: Floats) -> Floats:
        for _ in range(rounds):
            values = weights @ values
        return values

    normals = blurred(unitize(blurred(goniometer.normals)))  # the first blur removes the grain
    bend = 2 * np.degrees(np.arccos(np.minimum(np.linalg.norm(normals, axis=1), 1)))
    smooth = blurred(vertices)
    return bend * (((smooth - blurred(smooth)) * normals).sum(axis=1) > 0)
