"""A goniometer's patch on its mesh."""

import numpy as np
import plotly.graph_objects as go
from trimesh import Trimesh

from remorph_nb.fragments.goniometer import Angle
from remorph_nb.plots.meshes import mesh_trace
from remorph_nb.plots.style import BLUE, ORANGE, equal_scene, styled


def goniometer_figure(mesh: Trimesh, angle: Angle | None, title: str) -> go.Figure:
    """The mesh, which can be clicked, and the two sides of the patch if there is one."""
    look = {"hoverinfo": "none", "lighting": {"ambient": 0.6, "diffuse": 0.45, "specular": 0.05}}
    figure = go.Figure(mesh_trace(mesh, name="mesh", **look))
    sides = angle.sides if angle else (np.zeros(0, dtype=int),) * 2
    for side, colour in zip(sides, (BLUE, ORANGE), strict=True):
        used, faces = np.unique(mesh.faces[side], return_inverse=True)
        points = np.asarray(mesh.vertices[used])
        if angle:  # lifted a little, so that the mesh does not show through
            points = points + 0.02 * angle.radius * angle.normals.sum(axis=0)
        patch = Trimesh(points, faces.reshape(-1, 3), process=False)
        figure.add_trace(mesh_trace(patch, color=colour, name="patch", **look))
    scene = equal_scene(np.asarray(mesh.vertices), "mm")
    if angle:
        outward = angle.normals.sum(axis=0)
        scene["camera"]["eye"] = dict(
            zip("xyz", 2.4 * outward / np.linalg.norm(outward), strict=True)
        )
    return styled(figure, title, 520, scene=scene, margin={"l": 0, "r": 0, "b": 0})
