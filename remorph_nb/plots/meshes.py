"""Surfaces in 3D."""

from typing import TYPE_CHECKING, Any

import numpy as np
import plotly.graph_objects as go
from trimesh import Trimesh

from remorph_nb.geometry.rigid import principal_frame
from remorph_nb.landmarks import Floats, LandmarkSet
from remorph_nb.meshes.references import surface_of
from remorph_nb.plots.style import (
    BLUE,
    DIVERGING,
    ORANGE,
    SEQUENTIAL,
    equal_scene,
    labelled,
    plain,
    styled,
)

if TYPE_CHECKING:
    from remorph_nb.reconstruction.scans import ScanReconstruction

BONE = "#E3D9C2"
MOST_POINTS_DRAWN = 4000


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
    heat = _heat(distances, f"outside (+) or<br>inside (−), {plain(unit)}")
    rows = [
        ("original", original, {}),
        ("reconstructed", rebuilt, {}),
        ("difference", rebuilt, heat),
    ]
    return _in_rows(rows, title, unit)


def fragment_figure(
    result: "ScanReconstruction", row: int = 0, level: float | None = 0.9
) -> go.Figure:
    """A fragment with what was ignored, its whole bone, and with a `level` each point's radius."""
    fragment, unit = result.fragments[row], result.bones.unit_label
    bone, corners = surface_of(result.bones, row), np.unique(result.bones.faces)
    parts = {
        "intensity": result.estimated[row, corners].astype(np.uint8),
        "colorscale": [[0, BONE], [1, ORANGE]],
        "showscale": False,
    }
    rows = [("fragment", fragment.mesh, {"opacity": 0.6}), ("completed", bone, parts)]
    if level is not None:
        label = f"{100 * level:g}% radius"
        radii = _heat(result.radius(level)[row, corners], f"{label},<br>{plain(unit)}")
        rows.append((label, bone, radii | {"colorscale": SEQUENTIAL, "cmin": 0}))
    title = f"{result.bones.ids[row]}: estimated parts in orange, ignored surface in blue"
    figure = _in_rows(rows, title, unit, fragment.ignored[:MOST_POINTS_DRAWN])
    return labelled(figure, result.reference.simulated)


def registration_figure(reference: LandmarkSet, specimen: str) -> go.Figure:
    """A registered bone, and where its edges are longer or shorter than is usual in the sample."""
    corners, faces = np.unique(reference.faces), reference.faces
    edges = np.linalg.norm(
        reference.coords[:, faces] - reference.coords[:, np.roll(faces, 1, 1)], axis=3
    )
    logs = np.log2(edges / edges.mean(axis=(1, 2), keepdims=True) + 1e-3)
    stretch = (logs[reference.ids.index(specimen)] - np.median(logs, axis=0)).ravel()
    stretch = np.bincount(faces.ravel(), stretch)[corners] / np.bincount(faces.ravel())[corners]
    heat = _heat(stretch, "log₂ stretch") | {"cmin": -1, "cmax": 1}
    bone = surface_of(reference, specimen)
    rows = [("registered", bone, {}), ("stretch", bone, heat)]
    figure = _in_rows(rows, f"The template on {specimen}", reference.unit_label)
    return labelled(figure, reference.simulated)


def _heat(values: Floats, label: str) -> dict[str, Any]:
    limit = np.abs(values).max() or 1.0
    return {
        "intensity": values.astype(np.float32),
        "colorscale": DIVERGING,
        "cmin": -limit,
        "cmax": limit,
        "colorbar": {"title": {"text": label}, "len": 0.7},
        "hoverinfo": None,
        "hovertemplate": "%{intensity:.3g}<extra></extra>",
    }


def _in_rows(
    rows: list[tuple[str, Trimesh, dict[str, Any]]],
    title: str,
    unit: str,
    marks: Floats | None = None,
) -> go.Figure:
    """Named and styled meshes of one frame, one below another, with `marks` (n, 3) on the first."""
    last = np.asarray(rows[-1][1].vertices)
    centre, frame = last.mean(axis=0), principal_frame(last)
    turned = [(mesh.vertices - centre) @ frame for _, mesh, _ in rows]
    step = np.array([0, 1.1 * np.ptp(np.vstack(turned)[:, 1]), 0])
    traces, extent = [], []
    for row, (name, mesh, style) in enumerate(rows):
        moved = Trimesh(turned[row] - row * step, mesh.faces, process=False)
        traces.append(mesh_trace(moved, name=name, **style))
        extent.append(moved.bounds)
    if marks is not None:
        x, y, z = ((marks - centre) @ frame).astype(np.float32).T
        look = {"mode": "markers", "marker": {"size": 1.5, "color": BLUE}, "showlegend": False}
        traces.append(go.Scatter3d(x=x, y=y, z=z, name="ignored", hoverinfo="name", **look))
    scene = equal_scene(np.array(extent), unit)
    scene["yaxis"]["visible"] = scene["zaxis"]["visible"] = False
    scene["xaxis"] |= {"showgrid": False, "zeroline": False}
    scene["camera"] = {
        "eye": {"x": 0, "y": 0, "z": 2.1 if len(rows) > 2 else 2.7},
        "up": {"x": 0, "y": 1, "z": 0},
    }
    left = np.min(extent, axis=(0, 1))[0]
    label = {"x": left, "z": 0, "showarrow": False, "xanchor": "right", "xshift": -12}
    scene["annotations"] = [
        label | {"y": -row * step[1], "text": name} for row, (name, *_) in enumerate(rows)
    ]
    margin = {"l": 0, "r": 0, "t": 50, "b": 0}
    return styled(go.Figure(traces), title, height=520, scene=scene, margin=margin)
