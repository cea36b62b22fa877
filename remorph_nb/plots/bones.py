"""Landmarks in two or three dimensions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from trimesh import Trimesh
from trimesh.creation import icosphere

from remorph_nb.geometry.rigid import principal_frame
from remorph_nb.landmarks import Floats, Indices, LandmarkSet, Mask
from remorph_nb.meshes.files import coarsened
from remorph_nb.plots.meshes import mesh_trace
from remorph_nb.plots.outlines import DRAWN_VERTICES, bone_surface, wireframe
from remorph_nb.plots.style import BLUE, GREEN, GREY, ORANGE, SKY, equal_scene, plain, styled


def points_trace(points: Floats, name: str, mode: str = "markers", **settings: Any) -> Any:
    """A scatter trace of `points` (n, 2 or 3)."""
    kind = go.Scatter3d if points.shape[1] == 3 else go.Scatter
    axes = dict(zip("xyz", np.ascontiguousarray(points.T, dtype=np.float32), strict=False))
    return kind(**axes, name=name, mode=mode, **settings)


def segments_trace(starts: Floats, ends: Floats, name: str, **settings: Any) -> Any:
    """Separate lines from each of `starts` (n, dims) to each of `ends`."""
    path = np.stack([starts, ends, np.full_like(starts, np.nan)], axis=1)
    return points_trace(
        path.reshape(-1, starts.shape[1]), name, "lines", hoverinfo="skip", **settings
    )


def outline_trace(points: Floats, reference: LandmarkSet | None = None) -> Any:
    """The surface of a bone (landmarks, dims) like `reference`, or else its wireframe."""
    if reference is not None and (surface := bone_surface(points, reference)):
        return _surface_trace(*surface)
    starts, ends = points[wireframe(points, reference).T]
    return segments_trace(starts, ends, "wireframe", line={"color": "#B8AE96", "width": 2})


def _surface_trace(vertices: Floats, faces: Indices) -> go.Mesh3d:
    mesh = Trimesh(vertices, faces, process=False)
    return mesh_trace(mesh, name="surface", opacity=0.5, showlegend=True)


def _regions_trace(centres: Floats, radii: Floats, name: str) -> Any:
    """A translucent sphere, or a circle in 2D, round each centre."""
    look = {"name": name, "hoverinfo": "skip", "showlegend": True, "opacity": 0.22}
    if centres.shape[1] == 2:
        angles = np.append(np.linspace(0, 2 * np.pi, 40), np.nan)
        ring = np.column_stack([np.cos(angles), np.sin(angles)])
        rings = (centres[:, None] + radii[:, None, None] * ring).reshape(-1, 2)
        return go.Scatter(x=rings[:, 0], y=rings[:, 1], fill="toself", line_color=ORANGE, **look)
    ball = icosphere(subdivisions=2 if len(centres) <= 50 else 1)
    x, y, z = (centres[:, None] + radii[:, None, None] * ball.vertices).reshape(-1, 3).T
    offsets = len(ball.vertices) * np.arange(len(centres))[:, None, None]
    i, j, k = (ball.faces + offsets).reshape(-1, 3).T.astype(np.uint32)
    x, y, z = (axis.astype(np.float32) for axis in (x, y, z))
    return go.Mesh3d(x=x, y=y, z=z, i=i, j=j, k=k, color=ORANGE, **look)


def bone_figure(
    coords: Floats,
    estimated: Mask,
    title: str,
    unit: str,
    *,
    names: Sequence[str] | None = None,
    truth: Floats | None = None,
    radii: Floats | None = None,
    radii_name: str = "90% regions",
    reference: LandmarkSet | None = None,
    surface: Trimesh | None = None,
    semilandmarks: Mask | None = None,
    curves: Sequence[Indices] = (),
) -> go.Figure:
    """Measured, estimated and true landmarks of one bone, laid along the x axis.

    Parameters
    ----------
    coords, truth : ndarray (landmarks, dims)
    estimated : bool ndarray (landmarks,)
    radii : ndarray (landmarks,), optional
        Drawn as a region round each estimate.
    reference : LandmarkSet, optional
        Bones with the same landmarks, whose surface or wireframe is drawn if they have one.
        Otherwise lines join neighbouring landmarks.
    surface : Trimesh, optional
        A surface in the frame of `coords`, to draw instead.
    semilandmarks : bool ndarray (landmarks,), optional
        Measured points to mark as such.
    curves : sequence of int ndarray
        The positions of the landmarks along each curve of semilandmarks.

    Notes
    -----
    The landmark traces carry each point's position in `coords` as ``customdata``.
    """
    present = ~np.isnan(coords[:, 0])
    centre, frame = coords[present].mean(axis=0), principal_frame(coords[present])
    points = (coords - centre) @ frame
    size = (3 if coords.shape[1] == 3 else 9) * min(1, (250 / len(coords)) ** 0.4)
    labels = np.array(
        [
            f"{number}: {plain(name)}" if name != str(number) else name
            for number, name in enumerate(names or map(str, range(1, len(coords) + 1)), start=1)
        ]
    )

    def landmarks(where: Floats, mask: Mask, name: str, **marker: Any) -> Any:
        return points_trace(
            where[mask],
            name,
            marker={"size": size} | marker,
            text=labels[mask].tolist(),
            customdata=np.flatnonzero(mask).tolist(),
            hoverinfo="text+name",
        )

    sliding = present & ~estimated & (False if semilandmarks is None else semilandmarks)
    traces = [
        landmarks(points, present & ~estimated & ~sliding, "measured", color=BLUE),
        landmarks(points, estimated, "estimated", color=ORANGE, symbol="diamond"),
    ]
    if sliding.any():
        traces.append(landmarks(points, sliding, "semilandmarks", color=SKY))
    if len(curves):
        steps = np.vstack([np.column_stack([curve[:-1], curve[1:]]) for curve in curves])
        starts, ends = points[steps.T]
        traces.append(segments_trace(starts, ends, "curves", line={"color": SKY, "width": 4}))
    if surface is not None:
        surface = coarsened(surface, DRAWN_VERTICES)
        traces.append(_surface_trace((surface.vertices - centre) @ frame, surface.faces))
    else:
        traces.append(outline_trace(points, reference))
    extent = [points, np.column_stack([traces[-1][axis] for axis in "xyz"[: len(frame)]])]
    if truth is not None:
        true = (truth - centre) @ frame
        extent.append(true)
        traces.append(landmarks(true, estimated, "true", color=GREEN, symbol="circle-open"))
        line = {"color": GREY, "width": 2}
        traces.append(segments_trace(points[estimated], true[estimated], "error", line=line))
    if radii is not None:
        traces.append(_regions_trace(points[estimated], radii[estimated], radii_name))
        extent += [points + radii[:, None], points - radii[:, None]]
    return landmark_layout(go.Figure(traces), np.vstack(extent), title, unit)


def landmark_layout(figure: go.Figure, extent: Floats, title: str, unit: str) -> go.Figure:
    """Equal axes that hold `extent` (n, 2 or 3), and a legend in a row."""
    legend = {"orientation": "h", "y": 1.0, "yanchor": "bottom", "itemsizing": "constant"}
    if extent.shape[1] == 3:
        margin = {"l": 0, "r": 0, "t": 70, "b": 0}
        return styled(figure, title, scene=equal_scene(extent, unit), legend=legend, margin=margin)
    xaxis = {"title": {"text": f"x ({plain(unit)})"}}
    yaxis = {"title": {"text": f"y ({plain(unit)})"}, "scaleanchor": "x"}
    return styled(figure, title, xaxis=xaxis, yaxis=yaxis, legend=legend, margin={"t": 80})


def triangle_figure(known: Floats, true: Floats, completed: Floats) -> go.Figure:
    """Outlines (n, landmarks, 2) that taught, and one whose last landmark was estimated."""

    def outlines(shapes: Floats, name: str, **line: Any) -> Any:
        starts, ends = shapes.reshape(-1, 2), np.roll(shapes, -1, axis=-2).reshape(-1, 2)
        return segments_trace(starts, ends, name, line=line)

    traces = [
        outlines(known, "references", color="#DDDDDD", width=1),
        outlines(true, "true", color=GREEN, width=3),
        outlines(completed, "completed", color=ORANGE, width=2, dash="dash"),
        points_trace(true[:-1], "preserved", marker={"color": BLUE, "size": 10}),
    ]
    title = "A simulated triangle gets its tip back"
    return landmark_layout(go.Figure(traces), known.reshape(-1, 2), title, "arbitrary units")
