"""Surfaces in 3D."""

from typing import Any

import numpy as np
import plotly.graph_objects as go
from trimesh import Trimesh

BONE = "#E3D9C2"


def mesh_trace(mesh: Trimesh, **style: Any) -> go.Mesh3d:
    """A matt, bone-coloured surface; `style` overrides any property of plotly's Mesh3d."""
    x, y, z = np.asarray(mesh.vertices, dtype=np.float32).T
    i, j, k = np.asarray(mesh.faces, dtype=np.int32).T
    defaults = {
        "color": BONE,
        "hoverinfo": "skip",
        "lighting": {"ambient": 0.55, "diffuse": 0.6, "specular": 0.05},
    }
    return go.Mesh3d(x=x, y=y, z=z, i=i, j=j, k=k, **(defaults | style))
