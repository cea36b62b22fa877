"""A scanned fragment with its breaks, and the goniometer's patches."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import plotly.graph_objects as go
from trimesh import Trimesh

from remorph_nb.fragments.goniometer import Angle
from remorph_nb.fragments.tracing import Tracer
from remorph_nb.landmarks import Floats
from remorph_nb.meshes.files import coarsened
from remorph_nb.plots.meshes import mesh_trace
from remorph_nb.plots.style import BLACK, BLUE, GREEN, ORANGE, PURPLE, VERMILION, styled

MOST_DOTS = 3000
LIFT = 0.25  # mm off the surface, so that the mesh does not hide what is drawn on it


def scan_figure(
    tracer: Tracer,
    title: str,
    listed: dict[int, Floats],
    clicked: Floats,
    angles: Sequence[Angle] = (),
) -> go.Figure:
    """The mesh, which can be clicked, turned into the tracer's frame.

    Parameters
    ----------
    listed : dict of int to ndarray (points, 3)
        The breaks that have been kept, by number.
    clicked : ndarray (points, 3)
        The clicks, or the break traced between them.
    angles : sequence of Angle
        Measurements whose two sides are shown.
    """
    goniometer = tracer.goniometer

    def marks(points: Floats, lift: float = LIFT, **style: object) -> dict[str, object]:
        outward = goniometer.normals[goniometer.search.query(points)[1]]
        x, y, z = ((points + lift * outward) @ tracer.frame).astype(np.float32).T
        return {"type": "scatter3d", "x": x, "y": y, "z": z, "hoverinfo": "skip"} | style

    traces = [mesh_trace(_drawn(tracer), name="mesh", hoverinfo="none")]
    for number, curve in listed.items():
        look = {"color": (GREEN, PURPLE, VERMILION)[number % 3]}
        traces.append(marks(curve, line=look | {"width": 7}, marker=look | {"size": 2.5}))
    middles = np.reshape([curve[len(curve) // 2] for curve in listed.values()], (-1, 3))
    numbers = {"mode": "text", "text": [*map(str, listed)], "textfont": {"size": 16}}
    traces.append(marks(middles, 10 * LIFT, textposition="middle center", **numbers))
    for side, colour in enumerate((BLUE, ORANGE)):
        patches = [vertex for angle in angles for vertex in angle.sides[side]]
        patches = patches[:: 1 + len(patches) // MOST_DOTS]
        dots = {"color": colour, "size": 1.8}
        traces.append(marks(goniometer.vertices[patches], LIFT / 2, mode="markers", marker=dots))
    line = {"color": BLACK, "width": 6}
    traces.append(marks(clicked, line=line, marker={"color": BLACK, "size": 3.5}))

    camera = {"eye": {"x": 0, "y": 0, "z": 2}, "up": {"x": 0, "y": 1, "z": 0}}
    scene = {f"{axis}axis": {"visible": False} for axis in "xyz"}
    view = {"aspectmode": "data", "dragmode": "orbit", "camera": camera}
    layout = {"scene": scene | view, "showlegend": False, "margin": {"l": 0, "r": 0, "b": 0}}
    return styled(go.Figure(traces), title, 520, **layout)


@lru_cache(maxsize=2)
def _drawn(tracer: Tracer) -> Trimesh:
    mesh = coarsened(tracer.goniometer.mesh)
    return Trimesh(mesh.vertices @ tracer.frame, mesh.faces, process=False)
