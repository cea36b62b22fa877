"""Surfaces in 3D."""

from typing import Any

import numpy as np
import plotly.graph_objects as go
from trimesh import Trimesh

from remorph_nb.geometry import principal_frame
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
        "lighting": {"ambient": 0.5, "diffuse": 0.6, "specular": 0.05},
        "lightposition": {"x": 500, "y": 1500, "z": 0},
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
    scene["yaxis"] |= {
        "title": {"text": ""},
        "tickvals": -step[1] * np.arange(3),
        "ticktext": list(rows),
    }
    scene["zaxis"] |= {"visible": False}
    margin = {"l": 0, "r": 0, "t": 50, "b": 0}
    return styled(go.Figure(traces), title, height=520, scene=scene, margin=margin)
