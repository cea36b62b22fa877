"""Figures of the contamination study, other than its grids."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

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


def panel_grid(
    titles: Sequence[str], columns: int, gaps: tuple[float, float], x_title: str, y_title: str
) -> dict[str, Any]:
    """The layout of titled panels on one x axis. Panel i has the axes ``x{i}`` and ``y{i}``.

    `gaps` are the shares of a panel's width and height that lie between panels. Panels of a row
    share their y axis. plotly's own `make_subplots` takes half the time that a control may take.
    """
    rows = -(-len(titles) // columns)
    grid = {"rows": rows, "columns": columns, "pattern": "independent"}
    layout: dict[str, Any] = {"grid": grid | {"xgap": gaps[0], "ygap": gaps[1]}, "annotations": []}
    for index, title in enumerate(titles):
        row, column = divmod(index, columns)
        x, y = _axis("x", index), _axis("y", index)
        layout[f"xaxis{index + 1}"] = (
            {"title": x_title} if row == rows - 1 else {"showticklabels": False}
        ) | {"matches": "x" if index else None}
        layout[f"yaxis{index + 1}"] = (
            {"matches": _axis("y", index - column), "showticklabels": False}
            if column
            else {"title": y_title}
        )
        place = {"xref": f"{x} domain", "yref": f"{y} domain", "x": 0.5, "y": 1}
        look = {"yanchor": "bottom", "showarrow": False, "font": {"size": 12}}
        layout["annotations"].append({"text": title} | place | look)
    return layout


def _axis(letter: str, index: int) -> str:
    return f"{letter}{index + 1}" if index else letter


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
        f"<b>{fit.kind}</b><br>degree {fit.polynomial.degree()}<br>"
        f"{fit.train_rmse:.2f} / {fit.test_rmse:.2f}"
        for fit in fits
    ]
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
    layout = panel_grid(titles, 3, (0.08, 0.32), "x", "y")
    for row, relation in enumerate(RELATIONS):
        layout[f"yaxis{3 * row + 1}"]["title"] = relation
    title = "Simulated fits: RMSE in training / on new points"
    return styled(go.Figure(traces, layout), title, 740, margin_t=120, legend=LEGEND_BELOW)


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
    title = "How far specimens move when one is dropped"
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
    title = f"Variance of {n} simulated shapes in q = {m[-1]} dimensions"
    return styled(figure, title, legend=LEGEND_BELOW)


def steps_figure(table: pd.DataFrame, groups: int) -> go.Figure:
    """Accuracy with each step before and after the split, against chance."""
    bars = [
        go.Bar(
            x=table[pipeline],
            y=table.index,
            error_x=error_bars(table[f"{pipeline}_se"]),
            orientation="h",
            name=f"{pipeline}: {when} the split",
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
    """Each split's error with one step before the split, against its clean error."""
    steps = {"contaminated": "alignment", "contaminated PCA": "PCA"}
    shown = errors.filter(["clean", *steps]).to_numpy()
    ends = [shown.min(), shown.max()]
    traces = [go.Scatter(x=ends, y=ends, name="no difference", mode="lines", line_color=GREY)]
    traces += [
        go.Scatter(
            x=errors["clean"],
            y=errors[pipeline],
            name=f"{step} before the split",
            mode="markers",
            marker={"color": colour(index), "opacity": 0.6},
        )
        for index, (pipeline, step) in enumerate(steps.items())
        if pipeline in errors
    ]
    figure = go.Figure(traces)
    figure.update_xaxes(title=f"clean: {plain(measure)}", constrain="domain")
    figure.update_yaxes(title=f"contaminated: {plain(measure)}", scaleanchor="x")
    return styled(figure, f"{label}: {len(errors)} splits", 480, legend=LEGEND_BELOW)
