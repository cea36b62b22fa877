"""Simulated scans of whole bones, and pieces of a scan with the faults of real ones."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from trimesh import Trimesh

from remorph_nb.errors import RemorphError
from remorph_nb.landmarks import LandmarkSet
from remorph_nb.meshes.clouds import principal_axes, vertex_normals
from remorph_nb.meshes.remeshing import capped
from remorph_nb.meshes.warping import warp_mesh
from remorph_nb.simulation.bones import template


def simulate_scans(bones: LandmarkSet, bone: str) -> dict[str, Trimesh]:
    """A surface, by id, for each simulated "femur" or "humerus" of `simulate_bones`."""
    mesh, landmarks = template(bone)
    scans = {name: warp_mesh(mesh, landmarks, bones[name]) for name in bones.ids}
    for scan in scans.values():
        scan.metadata["simulated"] = True
    return scans


def break_scan(
    mesh: Trimesh,
    keep: tuple[float, float],
    *,
    start: ArrayLike | None = None,
    tilt: float = 0.0,
    ragged: float = 0.0,
    closed: bool = False,
    wall: float = 0.0,
    holes: int = 0,
    matrix: int = 0,
    noise: float = 0.0,
    seed: int = 0,
) -> Trimesh:
    """The part of a scan between two planes across its long axis, in the scan's frame.

    Parameters
    ----------
    keep : (float, float)
        Where the planes lie, as shares of the length from the end near `start`.
    start : (x, y, z), optional
        By default the first vertex.
    tilt : float
        Of the planes, in degrees.
    ragged, wall, noise : float
        In the scan's unit: how far the breaks stray from their planes, the thickness of a wall
        whose inner side is scanned too, and the standard deviation of each vertex.
    closed : bool
        Close each break with a fracture face.
    holes, matrix : int
        How many holes there are in the surface, and how many lumps adhere to it.
    """
    random = np.random.default_rng(seed)
    vertices, faces = np.array(mesh.vertices), np.asarray(mesh.faces)
    spreads, axes = principal_axes(mesh.triangles_center)
    along, across, _ = ((vertices - mesh.centroid) @ axes).T
    along *= np.sign((mesh.centroid - (vertices[0] if start is None else start)) @ axes[:, 0])
    waves = np.sin(vertices @ random.normal(0, 2 / spreads[1], (3, 8))).sum(axis=1) / 2
    share = (along - along.min() + np.tan(np.radians(tilt)) * across + ragged * waves) / np.ptp(
        along
    )
    kept = ((share >= keep[0]) | (keep[0] <= 0)) & ((share <= keep[1]) | (keep[1] >= 1))
    faces = faces[kept[faces].all(axis=1)]
    if len(faces) == 0:
        raise RemorphError(f"Nothing lies between {keep[0]} and {keep[1]}. Keep a wider part.")

    spots = vertices[random.choice(faces.ravel(), holes + matrix)]
    nearness = np.maximum(0, 1 - cdist(vertices, spots, "sqeuclidean") / spreads[1] ** 2)
    normals = vertex_normals(vertices, faces)
    inner = vertices - wall * normals
    vertices += normals * 0.4 * spreads[1] * np.sqrt(nearness[:, holes:].max(1, initial=0))[:, None]
    intact = nearness[:, :holes].max(axis=1, initial=0) < 0.7
    if wall:
        faces = np.vstack([faces, faces[:, ::-1] + len(vertices)])
        vertices = np.vstack([vertices, inner])
    if closed:
        vertices, faces = capped(vertices, faces)
    intact = np.append(intact, np.ones(len(vertices) - len(intact), dtype=bool))
    vertices += random.normal(0, noise, vertices.shape)
    piece = Trimesh(vertices, faces[intact[faces].all(axis=1)], process=False)
    piece.remove_unreferenced_vertices()
    return piece
