"""Distances between surfaces, and across one."""

import numpy as np
from scipy.spatial.distance import cdist
from trimesh import Trimesh
from trimesh.proximity import closest_point
from trimesh.triangles import points_to_barycentric

from remorph_nb.landmarks import Floats

POINTS_PER_QUERY = 500


def signed_distances(mesh: Trimesh, reference: Trimesh) -> Floats:
    """Distance from each vertex of `mesh` to the surface `reference`, positive outside it.

    Outside is the side that the reference's faces look to, so it need not be closed.
    """
    vertices = np.asarray(mesh.vertices)
    distances = []
    for points in np.array_split(vertices, 1 + len(vertices) // POINTS_PER_QUERY):
        nearest, distance, faces = closest_point(reference, points)
        # Blended normals give the right side also where the nearest point is an edge or a corner.
        shares = points_to_barycentric(reference.triangles[faces], nearest)
        normals = np.einsum("pc,pck->pk", shares, reference.vertex_normals[reference.faces[faces]])
        distances.append(np.copysign(distance, np.vecdot(points - nearest, normals)))
    return np.concatenate(distances)


def maximum_length(points: Floats) -> Floats:
    """The greatest distance between two points of each surface, (..., points, 3) to (...).

    On a long bone this is the maximum length of the osteometric board.
    """
    lengths = [_diameter(cloud) for cloud in points.reshape(-1, *points.shape[-2:])]
    return np.reshape(lengths, points.shape[:-2])


def _diameter(points: Floats) -> float:
    """A longer pair than a known one has an end outside the ball that the known one spans."""
    first = points[np.linalg.norm(points - points[0], axis=1).argmax()]
    second = points[np.linalg.norm(points - first, axis=1).argmax()]
    known = np.linalg.norm(first - second)
    reach = np.linalg.norm(points - (first + second) / 2, axis=1)
    outside, opposite = points[reach >= 0.499 * known], points[reach >= 0.999 * known - reach.max()]
    return cdist(outside, opposite).max()
