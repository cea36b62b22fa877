"""Carry a template surface onto a completed bone."""

import numpy as np
from scipy.spatial import KDTree
from trimesh import Trimesh

from remorph_nb.errors import RemorphError, listed
from remorph_nb.geometry.spline import ThinPlateSpline
from remorph_nb.landmarks import Floats, Landmarks
from remorph_nb.meshes.distances import maximum_length
from remorph_nb.meshes.files import HALF_TURN, coarsened

FARTHEST_LANDMARKS = 0.03  # median distance from the template, as a share of its diagonal
OUTERMOST_VERTICES = 2000


def warp_mesh(mesh: Trimesh, template_landmarks: Landmarks, target_landmarks: Landmarks) -> Trimesh:
    """Bend a surface by the thin-plate spline that takes its landmarks to the target's.

    Parameters
    ----------
    mesh : Trimesh
    template_landmarks, target_landmarks : LandmarkSet of one specimen, or array (landmarks, 3)
        The first lie on `mesh`, in LPS or RAS. The target may be a bone of the other side.

    Returns
    -------
    Trimesh
        In the target's frame, unit and axes, with the same vertex order, and faces that still
        look out.
    """
    source, target = _checked(template_landmarks, "template"), _checked(target_landmarks, "target")
    if len(source) != len(target):
        raise RemorphError(
            f"The template has {len(source)} landmarks and the target {len(target)}. "
            "Place the same landmarks, in the same order, on both."
        )
    source = in_axes_of(mesh, template_landmarks)
    vertices = ThinPlateSpline(source).warp(target, np.asarray(mesh.vertices))
    mirrored = np.linalg.det((source - source.mean(axis=0)).T @ target) < 0
    faces = np.array(mesh.faces[:, ::-1] if mirrored else mesh.faces)
    axes = getattr(target_landmarks, "axes", None)
    return Trimesh(vertices, faces, process=False, metadata={"axes": axes})


def warped_lengths(mesh: Trimesh, template_landmarks: Landmarks, targets: Floats) -> Floats:
    """Maximum length (n,) of the surface when warped onto each of `targets` (n, landmarks, 3)."""
    spline = ThinPlateSpline(in_axes_of(mesh, template_landmarks))
    outermost = coarsened(mesh.convex_hull, OUTERMOST_VERTICES).vertices
    return maximum_length(spline.weights(np.asarray(outermost)) @ targets)


def in_axes_of(mesh: Trimesh, landmarks: Landmarks) -> Floats:
    """Landmarks (landmarks, 3) that were placed on `mesh`, in its axes: LPS or RAS.

    Where either does not state its axes, the landmarks are turned if that clearly brings them
    onto the surface. Landmarks that lie off it either way are refused: they warp to nonsense.
    """
    points = np.squeeze(np.asarray(landmarks, dtype=float))
    placed = points[np.isfinite(points).all(axis=1)]
    vertices = np.asarray(mesh.vertices)
    tree = KDTree(vertices, balanced_tree=False, compact_nodes=False)
    as_given, turned = (np.median(tree.query(placed * signs)[0]) for signs in (1, HALF_TURN))
    stated = {mesh.metadata.get("axes"), getattr(landmarks, "axes", None)}
    turn = turned < as_given / 2 if None in stated else len(stated) == 2
    distance = turned if turn else as_given
    spacing = np.median(tree.query(vertices[:: 1 + len(vertices) // 500], k=2)[0][:, 1])
    if distance > spacing + FARTHEST_LANDMARKS * np.linalg.norm(np.ptp(vertices, axis=0)):
        raise RemorphError(
            f"The landmarks of {mesh.metadata.get('name', 'the template')} lie about "
            f"{distance:.3g} units off its surface. Save both in the same position and unit."
        )
    return points * HALF_TURN if turn else points


def _checked(landmarks: Landmarks, whose: str) -> Floats:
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
