"""Figures of the contamination study, other than its grids."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from remorph_nb.geometry.procrustes import align
from remorph_nb.plots.style import (
    BLACK,
    BLUE,
    GREY,
    LEGEND_BELOW,
    ORANGE,
    SEQUENTIAL,
    VERMILION,
    colour,
    equal_scene,
    plain,
    styled,
)
from remorph_nb.studies.overfitting import RELATIONS, Fit
from remorph_nb.studies.shapes import Samples


def error_bars(standard_errors: Any) -> dict[str, Any]:
    """Bars of two standard errors."""
    return {"array": 2 * np.asarray(standard_errors), "thickness": 1.2, "width": 3}


def sample_figure(samples: Samples) -> go.Figure:
    """The landmarks of the first sample after alignment, coloured by size factor."""
    coords, size = samples.coords[0], samples.target[0]
    n, p, dims = coords.shape
    aligned = align(coords, n)
    points, mean = aligned.reshape(-1, dims), aligned.mean(axis=0)
    kind = go.Scatter if dims == 2 else go.Scatter3d
    shades = {"color": size.repeat(p), "colorscale": SEQUENTIAL, "colorbar_title": "size factor"}

    def trace(where: np.ndarray, name: str, marker: dict[str, Any]) -> Any:
        return kind(
            dict(zip("xyz", where.T, strict=False)), mode="markers", name=name, marker=marker
        )

    figure = go.Figure(
        [
            trace(points, "specimens", {"size": 10 / dims, **shades}),
            trace(mean, "mean shape", {"size": 20 / dims, "color": VERMILION, "symbol": "diamond"}),
        ]
    )
    if dims == 2:
        figure.update_xaxes(title="x (centroid sizes)")
        figure.update_yaxes(title="y (centroid sizes)", scaleanchor="x")
    else:
        figure.update_layout(scene=equal_scene(points, "centroid sizes"))
    return styled(figure, f"{n} simulated specimens, aligned", 460, legend=LEGEND_BELOW)


def overfitting_figure(fits: Sequence[Fit]) -> go.Figure:
    """Figure 1: a row per relation, a column per fit."""
    titles = [
        f"{fit.kind}, degree {fit.polynomial.degree()}<br>"
        f"RMSE: training {fit.train_rmse:.2f}, new {fit.test_rmse:.2f}"
        for fit in fits
    ]
    figure = make_subplots(
        3, 3, True, True, subplot_titles=titles, horizontal_spacing=0.03, vertical_spacing=0.1
    )
    x = np.linspace(0, 1, 300)
    traces = []
    for index, fit in enumerate(fits):
        place = {"xaxis": f"x{index + 1}", "yaxis": f"y{index + 1}", "showlegend": index == 0}
        truth = RELATIONS[fit.relation][0](x)
        traces += [
            go.Scatter(
                place,
                x=fit.x,
                y=fit.y,
                name="training points",
                mode="markers",
                marker={"color": GREY, "size": 4},
            ),
            go.Scatter(place, x=x, y=truth, name="truth", line={"color": ORANGE, "width": 2}),
            go.Scatter(
                place, x=x, y=fit.polynomial(x), name="fit", line={"color": BLUE, "width": 1.5}
            ),
        ]
    figure.add_traces(traces).update_annotations(font_size=12)
    figure.update_xaxes(title="x", row=3).update_yaxes(title="y", col=1)
    title = "Under- and overfitting on simulated points (the paper's Figure 1)"
    return styled(figure, title, 680, margin_t=90, legend=LEGEND_BELOW)


def displacement_figure(distances: pd.DataFrame) -> go.Figure:
    """Figure 2: mean displacement against sample size, with the central 95% of the runs."""
    by_size = distances.groupby("n")
    sizes = list(by_size.groups)
    figure = go.Figure()
    for index, measure in enumerate(distances):
        runs, shade = by_size[measure], colour(index)
        figure.add_scatter(
            x=[*sizes, *sizes[::-1]],
            y=[*runs.quantile(0.025), *runs.quantile(0.975).iloc[::-1]],
            fill="toself",
            fillcolor=shade,
            opacity=0.15,
            mode="none",
            showlegend=False,
            hoverinfo="skip",
        )
        figure.add_scatter(
            x=sizes, y=runs.mean(), error_y=error_bars(runs.sem()), name=measure, line_color=shade
        )
    figure.update_xaxes(title="simulated specimens", type="log", tickvals=sizes)
    figure.update_yaxes(title="displacement (centroid sizes)", type="log", dtick=1, tickformat="~g")
    title = "How far specimens move when one is dropped (the paper's Figure 2)"
    return styled(figure, title, legend=LEGEND_BELOW)


def variance_figure(curves: pd.DataFrame, n: int) -> go.Figure:
    """The simulated V(m) as points, and each prediction of it as a line."""
    m, simulated = curves.index, curves["simulated"]
    figure = go.Figure(
        go.Scatter(x=m, y=simulated, name="simulated", mode="markers", marker_color=GREY)
    )
    for index, name in enumerate(curves.columns.drop(["simulated", "se"])):
        figure.add_scatter(x=m, y=curves[name], name=name, mode="lines", line_color=colour(index))
    figure.update_xaxes(title="m, the number of components")
    figure.update_yaxes(title="V(m), their share of the variance")
    title = f"Cumulative variance of {n} isotropic shapes in q = {m[-1]} dimensions"
    return styled(figure, title, legend=LEGEND_BELOW)


def steps_figure(table: pd.DataFrame, groups: int) -> go.Figure:
    """Accuracy with each step before and after the split, against chance."""
    bars = [
        go.Bar(
            x=table[pipeline],
            y=table.index,
            error_x=error_bars(table[f"{pipeline}_se"]),
            orientation="h",
            name=f"{pipeline}: the step comes {when} the split",
            marker_color=shade,
        )
        for pipeline, when, shade in [("clean", "after", BLUE), ("contaminated", "before", ORANGE)]
    ]
    figure = go.Figure(bars)
    figure.add_vline(
        1 / groups,
        line={"color": BLACK, "dash": "dot"},
        annotation_text="chance",
        annotation_position="top",
    )
    figure.update_xaxes(title="test accuracy", range=[0, 1], tickformat=".0%")
    return styled(
        figure, f"Telling apart {groups} simulated groups that do not differ", legend=LEGEND_BELOW
    )


def splits_figure(errors: pd.DataFrame, measure: str, label: str) -> go.Figure:
    """Each split's contaminated error against its clean error."""
    pair = errors[["clean", "contaminated"]].to_numpy()
    ends = [pair.min(), pair.max()]
    figure = go.Figure(
        [
            go.Scatter(x=ends, y=ends, name="no difference", mode="lines", line_color=GREY),
            go.Scatter(
                x=pair[:, 0],
                y=pair[:, 1],
                name="a split",
                mode="markers",
                marker={"color": BLUE, "opacity": 0.6},
            ),
        ]
    )
    figure.update_xaxes(title=f"clean: {plain(measure)}", constrain="domain")
    figure.update_yaxes(title=f"contaminated: {plain(measure)}", scaleanchor="x")
    return styled(figure, f"{label}: a leak would put the points below the line", 460)
