"""What makes landmarks look like a bone: a surface over them, or lines between them."""

from functools import cache

import numpy as np
from scipy.spatial import Delaunay, KDTree

from remorph_nb.geometry.spline import ThinPlateSpline
from remorph_nb.landmarks import Floats, Indices, LandmarkSet

DRAWN_VERTICES = 4000


def bone_surface(coords: Floats, reference: LandmarkSet) -> tuple[Floats, Indices] | None:
    """Vertices and faces for a complete bone (landmarks, 3) like `reference`, if it has any.

    Registered scans have their own triangles, and simulated bones a template to warp.
    """
    if coords.shape != (reference.shape[1], 3) or np.isnan(coords).any():
        return None
    if len(reference.faces):
        return coords, reference.faces
    if bone := simulated_bone(reference):
        weights, faces = _simulated_surface(bone)
        return weights @ coords, faces
    return None


def simulated_bone(reference: LandmarkSet) -> str | None:
    """Which built-in bone `reference` is, if it is simulated and has all of that one's points."""
    from remorph_nb.simulation.anatomy import ANATOMIES

    bones = (name for name, bone in ANATOMIES.items() if list(bone.names) == reference.names)
    return next(bones, None) if reference.simulated else None


@cache
def _simulated_surface(bone: str) -> tuple[Floats, Indices]:
    from remorph_nb.meshes.files import coarsened
    from remorph_nb.simulation.bones import template

    mesh, landmarks = template(bone)
    mesh = coarsened(mesh, DRAWN_VERTICES)
    return ThinPlateSpline(landmarks).weights(np.asarray(mesh.vertices)), np.asarray(mesh.faces)


def wireframe(coords: Floats, reference: LandmarkSet | None = None) -> Indices:
    """Pairs (lines, 2) of the landmarks `coords` to join: those that `reference` names, if any.

    Otherwise this is the Gabriel graph, which joins two points when no third lies in the sphere
    between them. It is always in one piece, and follows a surface more than it crosses it.
    """
    if reference is not None and reference.wireframe and len(coords) == reference.shape[1]:
        position = {name: index for index, name in enumerate(reference.names)}
        return np.array([[position[name] for name in pair] for pair in reference.wireframe])
    present = np.flatnonzero(~np.isnan(coords[:, 0]))
    points, dims = coords[present], coords.shape[1]
    if len(points) > dims + 1 and np.ptp(points, axis=0).any():
        cells = Delaunay(points - points.mean(axis=0), qhull_options="QJ").simplices
    else:
        cells = np.arange(len(points))[None]
    pairs = cells[:, np.transpose(np.triu_indices(cells.shape[1], 1))].reshape(-1, 2)
    pairs = np.unique(np.sort(pairs), axis=0)
    starts, ends = points[pairs.T]
    nearest, _ = KDTree(points).query((starts + ends) / 2)
    return present[pairs[nearest >= 0.499 * np.linalg.norm(ends - starts, axis=1)]]
