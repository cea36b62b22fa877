"""Heat maps of error over sample size and landmark count."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from remorph_nb.plots.style import (
    BLACK,
    DIVERGING,
    LEGEND_BELOW,
    ORANGE,
    SEQUENTIAL,
    SKY,
    VERMILION,
    plain,
    styled,
)
from remorph_nb.studies import published
from remorph_nb.studies.boundary import fit_diagonal
from remorph_nb.studies.grid import Grid, threshold_landmarks

# Every RMSE map has the same logarithmic colours; the peaks go far beyond the top.
RMSE_TICKS = [0.1, 0.2, 0.5, 1, 2]
RMSE_COLOURS: dict[str, Any] = {
    "colorscale": SEQUENTIAL,
    "cmin": np.log10(RMSE_TICKS[0]),
    "cmax": np.log10(RMSE_TICKS[-1]),
    "colorbar": {
        "title": "RMSE",
        "tickvals": np.log10(RMSE_TICKS),
        "ticktext": [*map(str, RMSE_TICKS[:-1]), f"≥ {RMSE_TICKS[-1]}"],
    },
}


def _heat_map(values: pd.Series, errors: pd.Series, log: bool, **options: Any) -> go.Heatmap:
    means = values.unstack("n")
    return go.Heatmap(
        x=means.columns,
        y=means.index,
        z=np.log10(np.maximum(means, 1e-12)) if log else means,
        customdata=np.dstack([means, errors.unstack("n")]),
        hovertemplate="n = %{x}, p = %{y}: %{customdata[0]:.3g} ± %{customdata[1]:.2g}"
        "<extra></extra>",
        **{"coloraxis": "coloraxis"} | options,
    )


def _clean_map(grid: Grid, regressor: str, **options: Any) -> go.Heatmap:
    by_cell = grid.errors[regressor, "clean"].groupby(["n", "p"])
    return _heat_map(by_cell.mean(), by_cell.sem(), True, **options)


def _predicted_lines(grid: Grid, sizes: np.ndarray, **options: Any) -> list[go.Scatter]:
    paper = published.DIAGONAL_SLOPE[grid.dims] * sizes + published.DIAGONAL_INTERCEPT
    threshold = threshold_landmarks(grid.train_fraction * sizes, grid.dims)
    lines = {
        f"the paper: p = n / {grid.dims + 1} + 3": (paper, ORANGE, "dash"),
        "interpolation threshold": (threshold, VERMILION, "solid"),
    }
    return [
        go.Scatter(
            x=sizes, y=p, name=name, mode="lines", line={"color": shade, "dash": dash}, **options
        )
        for name, (p, shade, dash) in lines.items()
    ]


def _ends(grid: Grid, level: str) -> np.ndarray:
    return grid.errors.index.unique(level).sort_values().to_numpy()[[0, -1]]


def contamination_figure(grid: Grid, regressor: str) -> go.Figure:
    """Figure 3: RMSE of both pipelines, their difference, and that in standard errors."""
    cells = grid.cells(regressor)
    titles = ["contaminated", "clean", "ΔRMSE: contaminated − clean", "ΔRMSE / its standard error"]
    figure = make_subplots(
        2, 2, True, True, subplot_titles=titles, vertical_spacing=0.1, horizontal_spacing=0.14
    )
    for column, pipeline in enumerate(("contaminated", "clean"), start=1):
        figure.add_trace(_heat_map(cells[pipeline], cells[f"{pipeline}_se"], True), 1, column)
    delta, error = cells["delta"], cells["delta_se"]
    figure.add_trace(_heat_map(delta, error, False, coloraxis="coloraxis2"), 2, 1)
    figure.add_trace(_heat_map(delta / error, error / error, False, coloraxis="coloraxis3"), 2, 2)

    def diverging(reach: float, x: float) -> dict[str, Any]:
        bar = {"x": x, "y": 0.225, "len": 0.47, "thickness": 14}
        return {"colorscale": DIVERGING, "cmin": -reach, "cmax": reach, "colorbar": bar}

    figure.update_layout(
        coloraxis=RMSE_COLOURS,
        coloraxis2=diverging(delta.abs().quantile(0.95), 0.435),
        coloraxis3=diverging(4, 1.005),
    ).update_coloraxes(colorbar={"x": 1.005, "y": 0.8, "len": 0.5, "thickness": 14}, selector=0)
    figure.update_xaxes(title="specimens, n", row=2).update_yaxes(title="landmarks, p", col=1)
    title = f"Simulated {grid.dims}D shapes, {regressor} (the paper's Figure 3)"
    return styled(figure.update_annotations(font_size=13), title, 680, margin_t=80)


def sensitivity_figure(grids: Mapping[str, Grid]) -> go.Figure:
    """Figure 4: clean least-squares RMSE under each setting, four to a row."""
    rows = -(-len(grids) // 4)
    figure = make_subplots(
        rows,
        4,
        "all",
        "all",
        subplot_titles=list(grids),
        horizontal_spacing=0.02,
        vertical_spacing=0.05,
    )
    for index, grid in enumerate(grids.values(), start=1):
        place = {"xaxis": f"x{index}", "yaxis": f"y{index}"}
        lines = _predicted_lines(grid, _ends(grid, "n"), showlegend=index == 1, **place)
        figure.add_traces([_clean_map(grid, "least squares", **place), *lines])
    figure.update_traces(name="the paper's line", selector={"line_dash": "dash"})
    figure.update_xaxes(title="specimens, n", row=rows).update_yaxes(title="landmarks, p", col=1)
    return styled(
        figure.update_annotations(font_size=12),
        "Sensitivity to the simulation's settings (the paper's Figure 4)",
        190 * rows + 100,
        coloraxis=RMSE_COLOURS,
        legend=LEGEND_BELOW,
        margin_t=80,
    )


def _map_figure(traces: list[Any], title: str) -> go.Figure:
    axes = {"xaxis_title": "specimens, n", "yaxis_title": "landmarks, p"}
    return styled(
        go.Figure(traces), title, 480, coloraxis=RMSE_COLOURS, legend=LEGEND_BELOW, **axes
    )


def diagonal_figure(grid: Grid, regressor: str) -> go.Figure:
    """Clean RMSE under the paper's line, the threshold, and the line fitted to the peaks."""
    sizes = _ends(grid, "n")
    slope, intercept = fit_diagonal(grid)
    fitted = go.Scatter(
        x=sizes,
        y=slope * sizes + intercept,
        name="fitted to the peaks of least squares",
        mode="lines",
        line={"color": BLACK, "dash": "dot"},
    )
    return _map_figure(
        [_clean_map(grid, regressor), *_predicted_lines(grid, sizes), fitted],
        f"Simulated {grid.dims}D shapes, clean alignment, {regressor}, "
        f"{grid.train_fraction:.0%} for training",
    )


def position_figure(grid: Grid, n: int, p: int, label: str) -> go.Figure:
    """A sample's size and landmark count on the simulated grid, or beyond its edge."""
    first, last = _ends(grid, "n")
    sizes = np.array([min(first, n), max(last, 1.1 * n)])
    star = {"symbol": "star", "size": 18, "color": SKY, "line": {"color": BLACK, "width": 1}}
    sample = go.Scatter(x=[n], y=[p], name=plain(label), mode="markers", marker=star)
    return _map_figure(
        [_clean_map(grid, "least squares"), *_predicted_lines(grid, sizes), sample],
        f"Where the sample lies on the simulated {grid.dims}D grid of least squares",
    )
