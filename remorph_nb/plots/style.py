"""The look that every figure shares."""

from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go

from remorph_nb.landmarks import Floats

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, YELLOW, BLACK, GREY = "#CC79A7", "#56B4E9", "#F0E442", "#000000", "#8C8C8C"
PALETTE = [BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, BLACK, GREY, YELLOW]
SEQUENTIAL, DIVERGING = "Viridis", "RdBu_r"

# No button that uploads a figure: fossils are often unpublished.
CONFIG = {"responsive": True, "displaylogo": False, "showSendToCloud": False}

LEGEND_BELOW = {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom"}

_AXIS = {
    "gridcolor": "#E8E8E8",
    "zerolinecolor": "#C8C8C8",
    "automargin": True,
    "title": {"standoff": 8, "font": {"size": 13}},
}
_AXIS_3D = {
    "gridcolor": "#DDDDDD",
    "showbackground": False,
    "zeroline": False,
    "tickfont": {"size": 10},
}
TEMPLATE = go.layout.Template(
    layout={
        "colorway": PALETTE,
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#222222"},
        "title": {"x": 0.01, "font": {"size": 15}},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 60, "r": 20, "t": 60, "b": 50},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "scene": {"xaxis": _AXIS_3D, "yaxis": _AXIS_3D, "zaxis": _AXIS_3D},
        "hovermode": "closest",
    }
)


def plain(text: object) -> str:
    """Keep a name from a file as text: plotly reads tags in labels, and TeX between dollars."""
    return escape(str(text), quote=False).replace("$", "&#36;")


def colour(index: int) -> str:
    """The palette's colour for the `index`-th series."""
    return PALETTE[index % len(PALETTE)]


def styled(figure: go.Figure, title: str, height: int = 420, **layout: Any) -> go.Figure:
    """Give a figure the shared template and its title, which is taken as plain text."""
    return figure.update_layout(template=TEMPLATE, title_text=plain(title), height=height, **layout)


def labelled(figure: go.Figure, simulated: bool) -> go.Figure:
    """Say in the title if the data are simulated, since a saved figure travels alone."""
    if simulated:
        figure.layout.title.text += " (simulated)"
    return figure


def equal_scene(points: Floats, unit: str) -> dict[str, Any]:
    """A 3D scene with equal axes that looks side-on at `points` (..., 3)."""
    points = points.reshape(-1, 3)
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    margin = 0.04 * (high - low).max() or 1.0
    spans = high - low + 2 * margin
    shortest, middle, _ = np.argsort(spans)
    eye = 2.0 * np.eye(3)[shortest] + 0.5 * np.eye(3)[middle]
    ratio = spans / spans.max() * min(2.8, 1.25 * spans.max() / spans[middle])
    axes = {
        f"{name}axis": {
            "title": {"text": f"{name} ({plain(unit)})", "font": {"size": 11}},
            "range": [low[axis] - margin, high[axis] + margin],
            "nticks": 3 if ratio[axis] < 1 else 7,
        }
        for axis, name in enumerate("xyz")
    }
    return axes | {
        "aspectmode": "manual",
        "aspectratio": dict(zip("xyz", ratio, strict=True)),
        "camera": {
            "eye": dict(zip("xyz", eye, strict=True)),
            "up": dict(zip("xyz", np.eye(3)[middle], strict=True)),
        },
        "dragmode": "orbit",
    }
