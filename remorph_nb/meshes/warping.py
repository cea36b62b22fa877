"""Carry a template surface onto a completed bone, and compare surfaces."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from trimesh import Trimesh
from trimesh.proximity import closest_point
from trimesh.triangles import points_to_barycentric

from remorph_nb.errors import RemorphError, listed
from remorph_nb.geometry.spline import ThinPlateSpline
from remorph_nb.landmarks import Floats

FARTHEST_LANDMARKS = 0.03  # median distance from the template, as a share of its diagonal
POINTS_PER_QUERY = 500


def warp_mesh(mesh: Trimesh, template_landmarks: ArrayLike, target_landmarks: ArrayLike) -> Trimesh:
    """Bend a surface by the thin-plate spline that takes its landmarks to the target's.

    Parameters
    ----------
    mesh : Trimesh
    template_landmarks, target_landmarks : array (landmarks, 3)
        The first lie on `mesh`. The target may be a bone of the other side.

    Returns
    -------
    Trimesh
        In the target's frame and unit, with the same vertex order, and faces that still look out.
    """
    source, target = _checked(template_landmarks, "template"), _checked(target_landmarks, "target")
    if len(source) != len(target):
        raise RemorphError(
            f"The template has {len(source)} landmarks and the target {len(target)}. "
            "Place the same landmarks, in the same order, on both."
        )
    vertices = np.asarray(mesh.vertices)
    _require_on_surface(source, vertices)
    mirrored = np.linalg.det((source - source.mean(axis=0)).T @ target) < 0
    faces = np.array(mesh.faces[:, ::-1] if mirrored else mesh.faces)
    return Trimesh(ThinPlateSpline(source).warp(target, vertices), faces, process=False)


def _checked(landmarks: ArrayLike, whose: str) -> Floats:
    points = np.squeeze(np.asarray(landmarks, dtype=float))
    if points.ndim != 2 or points.shape[1] != 3:
        raise RemorphError(
            f"The {whose}'s landmarks have shape {points.shape}. Give one specimen in 3D."
        )
    if (lacking := np.flatnonzero(~np.isfinite(points).all(axis=1))).size:
        raise RemorphError(f"The {whose} lacks landmark {listed(lacking + 1)}. Complete it first.")
    if np.linalg.matrix_rank(points - points.mean(axis=0), rtol=1e-6) < 3:
        raise RemorphError(f"The {whose}'s landmarks lie in one plane. Add some outside it.")
    return points


def _require_on_surface(landmarks: Floats, vertices: Floats) -> None:
    """Catch a mesh and landmarks saved with different axes or units, which warp to nonsense."""
    tree = KDTree(vertices, balanced_tree=False, compact_nodes=False)
    distance = np.median(tree.query(landmarks)[0])
    spacing = np.median(tree.query(vertices[:: 1 + len(vertices) // 500], k=2)[0][:, 1])
    if distance > spacing + FARTHEST_LANDMARKS * np.linalg.norm(np.ptp(vertices, axis=0)):
        raise RemorphError(
            f"The template's landmarks lie about {distance:.3g} units off its surface. Save both "
            "in the same unit and axes (3D Slicer's LPS and RAS differ in the signs of x and y)."
        )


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
