"""Surfaces in 3D."""

from typing import Any

import numpy as np
import plotly.graph_objects as go
from trimesh import Trimesh

from remorph_nb.geometry.rigid import principal_frame
from remorph_nb.landmarks import Floats
from remorph_nb.plots.style import DIVERGING, equal_scene, plain, styled

BONE = "#E3D9C2"


def mesh_trace(mesh: Trimesh, **style: Any) -> go.Mesh3d:
    """A matt, bone-coloured surface; `style` overrides any property of plotly's Mesh3d."""
    x, y, z = np.asarray(mesh.vertices, dtype=np.float32).T
    i, j, k = np.asarray(mesh.faces, dtype=np.int32).T
    defaults = {
        "color": BONE,
        "hoverinfo": "skip",
        "lighting": {"ambient": 0.35, "diffuse": 0.65, "specular": 0.05},
        "lightposition": {"x": 0, "y": 0, "z": 1e5},  # from the viewer
    }
    return go.Mesh3d(x=x, y=y, z=z, i=i, j=j, k=k, **(defaults | style))


def heat_map_figure(
    original: Trimesh, rebuilt: Trimesh, distances: Floats, title: str, unit: str
) -> go.Figure:
    """The original surface, the rebuilt one, and the latter coloured by `distances` (vertices,)."""
    centre, frame = rebuilt.vertices.mean(axis=0), principal_frame(np.asarray(rebuilt.vertices))
    original, rebuilt = (
        Trimesh((mesh.vertices - centre) @ frame, mesh.faces, process=False)
        for mesh in (original, rebuilt)
    )
    limit = np.abs(distances).max() or 1.0
    heat = {
        "intensity": distances.astype(np.float32),
        "colorscale": DIVERGING,
        "cmin": -limit,
        "cmax": limit,
        "colorbar": {"title": {"text": f"outside (+) or<br>inside (−), {plain(unit)}"}, "len": 0.7},
        "hoverinfo": None,
        "hovertemplate": "%{intensity:.3g}<extra></extra>",
    }
    step = np.array([0, 1.1 * np.ptp(np.vstack([original.vertices, rebuilt.vertices])[:, 1]), 0])
    rows = {
        "original": (original, {}),
        "reconstructed": (rebuilt, {}),
        "difference": (rebuilt, heat),
    }
    traces, extent = [], []
    for row, (name, (mesh, style)) in enumerate(rows.items()):
        moved = mesh.copy().apply_translation(-row * step)
        traces.append(mesh_trace(moved, name=name, **style))
        extent.append(moved.bounds)
    scene = equal_scene(np.array(extent), unit)
    scene["yaxis"]["visible"] = scene["zaxis"]["visible"] = False
    scene["xaxis"] |= {"showgrid": False, "zeroline": False}
    scene["camera"] = {"eye": {"x": 0, "y": 0, "z": 2.1}, "up": {"x": 0, "y": 1, "z": 0}}
    left = np.min(extent, axis=(0, 1))[0]
    label = {"x": left, "z": 0, "showarrow": False, "xanchor": "right", "xshift": -12}
    scene["annotations"] = [
        label | {"y": -row * step[1], "text": name} for row, name in enumerate(rows)
    ]
    margin = {"l": 0, "r": 0, "t": 50, "b": 0}
    return styled(go.Figure(traces), title, height=520, scene=scene, margin=margin)
