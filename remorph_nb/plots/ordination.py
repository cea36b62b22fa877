"""Principal component plots, with arrows for what reconstruction moves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike
from plotly.subplots import make_subplots

from remorph_nb.landmarks import Floats
from remorph_nb.plots.style import BLACK, BLUE, GREY, PALETTE, plain, styled
from remorph_nb.reconstruction.ordination import Ordination

GROUP_COLOURS = PALETTE[:6]  # black marks fossils, and grey all further groups
MARKS = ["star", "diamond", "square", "triangle-up", "x", "cross", "triangle-down", "pentagon"]


def ordination_figure(
    ordination: Ordination,
    groups: ArrayLike | None = None,
    ids: Sequence[str] | None = None,
    fossils: Mapping[str, Floats] | None = None,
    title: str | None = None,
) -> go.Figure:
    """The references on the first two components, by group, on equal axes.

    Parameters
    ----------
    ordination : a fitted Ordination
    groups, ids : a label per reference, optional
        The six largest groups get a colour each, and the rest are grey.
    fossils : dict of legend entry to scores (specimens, components), optional
        From `Ordination.project`, drawn as black marks.
    """
    figure = go.Figure(_group_traces(ordination.scores, groups, ids))
    for index, (name, scores) in enumerate((fossils or {}).items()):
        x, y = np.atleast_2d(scores)[:, :2].T
        marker = {
            "symbol": MARKS[index % len(MARKS)] + ("-open" if index else ""),
            "size": 13,
            "color": BLACK,
            "line": {"width": 1.5 * (index > 0)},
        }
        figure.add_scatter(x=x, y=y, mode="markers", name=plain(name), marker=marker)
    figure.update_xaxes(title_text=_axis_title(ordination, 0))
    figure.update_yaxes(title_text=_axis_title(ordination, 1), scaleanchor="x")
    return styled(figure, title or f"References in {ordination.space} space", height=460)


def arrow_figure(
    ordination: Ordination,
    rows: ArrayLike,
    moved: Mapping[str, Floats],
    groups: ArrayLike | None,
    title: str,
) -> go.Figure:
    """A panel per entry of `moved`, with an arrow from each specimen's true place to its new one.

    `rows` says which references were reconstructed; each entry of `moved` is their new scores.
    """
    columns = min(len(moved), 2)
    lines = -(-len(moved) // columns)
    figure = make_subplots(
        lines,
        columns,
        shared_xaxes="all",
        shared_yaxes="all",
        subplot_titles=[plain(name) for name in moved],
        horizontal_spacing=0.03,
        vertical_spacing=0.16 / lines,
    )
    starts = ordination.scores[np.asarray(rows), :2]
    series = _series(groups, len(ordination.scores))
    for panel, ends in enumerate(moved.values()):
        traces = _group_traces(ordination.scores, groups, None, opacity=0.3, showlegend=panel == 0)
        for name, (members, colour) in series.items():
            chosen = members[np.asarray(rows)]
            traces.append(_arrows(starts[chosen], ends[chosen, :2], name, colour))
        figure.add_traces(traces, rows=panel // columns + 1, cols=panel % columns + 1)
    figure.update_xaxes(title_text=_axis_title(ordination, 0), row=lines)
    figure.update_yaxes(title_text=_axis_title(ordination, 1), col=1)
    figure.update_annotations(font_size=13)
    return styled(figure, title, height=130 + 280 * lines, margin={"t": 80})


def _axis_title(ordination: Ordination, component: int) -> str:
    return f"PC{component + 1}, {ordination.shares[component]:.1%} ({plain(ordination.unit)})"


def _series(groups: ArrayLike | None, count: int) -> dict[str, tuple[np.ndarray, str]]:
    """Members and colour by legend entry."""
    if groups is None:
        return {"references": (np.ones(count, dtype=bool), BLUE)}
    labels = pd.Series(np.asarray(groups)).fillna("no group").astype(str)
    largest = labels.value_counts(sort=False).nlargest(len(GROUP_COLOURS)).index
    series = {
        plain(name): ((labels == name).to_numpy(), colour)
        for name, colour in zip(largest, GROUP_COLOURS, strict=False)
    }
    others = ~labels.isin(largest).to_numpy()
    return series | ({"other groups": (others, GREY)} if others.any() else {})


def _group_traces(
    scores: Floats, groups: ArrayLike | None, ids: Sequence[str] | None, **style: Any
) -> list[go.Scatter]:
    texts = np.array([plain(name) for name in (range(1, len(scores) + 1) if ids is None else ids)])
    return [
        go.Scatter(
            x=scores[members, 0],
            y=scores[members, 1],
            text=texts[members],
            mode="markers",
            name=name,
            legendgroup=name,
            marker={"color": colour, "size": 6},
            **({"opacity": 0.75} | style),
        )
        for name, (members, colour) in _series(groups, len(scores)).items()
    ]


def _arrows(starts: Floats, ends: Floats, group: str, colour: str) -> go.Scatter:
    x, y = np.stack([starts, ends, np.full_like(starts, np.nan)], axis=1).reshape(-1, 2).T
    head = {"symbol": "arrow", "angleref": "previous", "size": [0, 9, 0] * len(starts)}
    return go.Scatter(
        x=x,
        y=y,
        mode="lines+markers",
        line={"color": colour, "width": 1.4},
        marker=head | {"color": colour, "opacity": 1, "line": {"width": 0}},
        legendgroup=group,
        showlegend=False,
        hoverinfo="skip",
    )
