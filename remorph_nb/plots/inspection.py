"""Figures for checking a sample: its gaps, its sizes, and one specimen's suspect points."""

import numpy as np
import plotly.graph_objects as go

from remorph_nb.checks import Checks
from remorph_nb.landmarks import LandmarkSet
from remorph_nb.plots.bones import landmark_layout, outline_trace, points_trace, segments_trace
from remorph_nb.plots.style import BLUE, GREEN, GREY, ORANGE, SKY, VERMILION, plain, styled

MOST_CELLS = 400_000
_STATES = {"measured": "#EEEEEE", "missing": VERMILION, "absent": BLUE, "estimated": GREEN}


def gap_map(bones: LandmarkSet) -> go.Figure:
    """A row per specimen and a column per landmark. Specimens with the most gaps come first."""
    states = np.select([bones.absent, bones.missing, bones.estimated], [2, 1, 3]).astype(np.int8)
    gaps = np.count_nonzero(states, axis=1)
    rows = np.argsort(-gaps, kind="stable")
    # Complete specimens all look alike, so a few stand for the rest.
    shown = min(max(np.count_nonzero(gaps) + 3, 12), MOST_CELLS // max(bones.shape[1], 1) + 1)
    rows, rest = rows[:shown], rows[shown:]
    steps = np.linspace(0, 1, len(_STATES) + 1).repeat(2)[1:-1]
    heatmap = go.Heatmap(
        z=states[rows],
        x0=1,
        y=[plain(bones.ids[row]) for row in rows],
        zmin=-0.5,
        zmax=len(_STATES) - 0.5,
        ygap=1 if len(rows) < 60 else 0,
        colorscale=list(zip(steps, np.repeat(list(_STATES.values()), 2), strict=True)),
        colorbar={
            "tickvals": list(range(len(_STATES))),
            "ticktext": list(_STATES),
            "thickness": 14,
        },
        hovertemplate="%{y}, landmark %{x}<extra></extra>",
    )
    others = f"no more than {gaps[rest].max()} gaps each" if gaps[rest].any() else "no gaps"
    not_shown = f" ({len(rest)} more specimens have {others})" if len(rest) else ""
    return styled(
        go.Figure(heatmap),
        f"Gaps in {bones.label}{not_shown}",
        height=min(170 + 17 * len(rows), 700),
        xaxis={"title": {"text": "landmark"}, "showgrid": False},
        yaxis={"type": "category", "autorange": "reversed", "showgrid": False},
    )


def size_plot(bones: LandmarkSet, checks: Checks) -> go.Figure:
    """Each specimen's size on a log scale, where another unit shows as a jump."""
    ids = np.array([plain(name) for name in bones.ids])
    kinds = (
        ("usual side", ~checks.mirrored, BLUE, "circle"),
        ("mirrored", checks.mirrored, ORANGE, "diamond"),
    )
    traces = [
        go.Scatter(
            x=np.flatnonzero(chosen) + 1,
            y=checks.sizes[chosen],
            text=ids[chosen],
            name=name,
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 6 if symbol == "circle" else 11},
            hovertemplate="%{text}: %{y:.4g}<extra></extra>",
        )
        for name, chosen, colour, symbol in kinds
    ]
    known = checks.sizes[checks.sizes > 0]
    wide = known.max(initial=0) > 5 * known.min(initial=np.inf)
    return styled(
        go.Figure(traces),
        f"Sizes and sides of {bones.label}",
        height=340,
        xaxis={"title": {"text": "specimen, in the order read"}},
        yaxis={
            "title": {"text": f"centroid size ({plain(bones.unit_label)})"},
            "type": "log",
            "tickformat": "~r",
            "dtick": "D2" if wide else None,  # 1, 2 and 5 of each decade
        },
        showlegend=True,
    )


def suspect_figure(
    bones: LandmarkSet, checks: Checks, specimen: str, landmarks: list[int]
) -> go.Figure:
    """One specimen, with lines from `landmarks` (numbers from 1) to where they were expected."""
    row, chosen = bones.ids.index(specimen), np.array(landmarks, dtype=int) - 1
    points, expected = bones.coords[row], checks.expected[row, chosen]
    curves = np.concatenate([points[:0], *bones.curves.get(specimen, ())])
    size = 1 if bones.shape[2] == 3 else 2  # plotly draws 3D markers larger
    names = np.array([f"{n}: {plain(name)}" for n, name in enumerate(bones.names, 1)], dtype=str)
    traces = [
        points_trace(
            points,
            "measured",
            marker={"color": SKY, "size": 2.5 * size},
            text=names,
            hoverinfo="text",
        ),
        points_trace(curves, "curves", marker={"color": GREY, "size": 2 * size}, hoverinfo="skip"),
        segments_trace(
            points[chosen], expected, "offset", line={"color": GREY, "width": 3}, showlegend=False
        ),
        points_trace(
            expected,
            "expected place",
            marker={"color": GREEN, "size": 7 * size, "symbol": "diamond-open"},
            text=names[chosen],
            hoverinfo="text",
        ),
        points_trace(
            points[chosen],
            "suspect",
            "markers+text",
            marker={"color": VERMILION, "size": 5 * size},
            text=[str(number) for number in landmarks],
            textposition="top center",
            hoverinfo="text",
        ),
    ]
    # A misplaced point would drag the surface or the wireframe out of shape.
    mended = points.copy()
    mended[chosen] = expected
    traces.append(outline_trace(mended, bones))
    extent = np.concatenate([points, expected, curves])
    extent = extent if np.isfinite(extent).any() else np.zeros((1, bones.shape[2]))
    title = f"{specimen}, of {bones.label}"
    figure = landmark_layout(go.Figure(traces), extent, title, bones.unit_label)
    if bones.shape[2] == 3:  # a bone in its own pose fills a deep box, so stand further back
        eye = figure.layout.scene.camera.eye
        eye.update({axis: 1.3 * eye[axis] for axis in "xyz"})
    return figure.update_layout(height=560)
