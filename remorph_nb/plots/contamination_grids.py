"""Heat maps of error over sample size and landmark count."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from remorph_nb.plots.contamination import panel_grid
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
        "thickness": 12,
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
    delta, error = cells["delta"], cells["delta_se"]
    maps = [
        _heat_map(cells["contaminated"], cells["contaminated_se"], True),
        _heat_map(cells["clean"], cells["clean_se"], True, xaxis="x2", yaxis="y2"),
        _heat_map(delta, error, False, xaxis="x3", yaxis="y3", coloraxis="coloraxis2"),
        _heat_map(
            delta / error, error / error, False, xaxis="x4", yaxis="y4", coloraxis="coloraxis3"
        ),
    ]

    def diverging(reach: float, x: float) -> dict[str, Any]:
        below = {"orientation": "h", "x": x, "y": -0.13, "yanchor": "top", "len": 0.48}
        bar = below | {"thickness": 12, "tickvals": [-reach / 2, reach / 2], "tickformat": ".2~g"}
        return {"colorscale": DIVERGING, "cmin": -reach, "cmax": reach, "colorbar": bar}

    beside = RMSE_COLOURS["colorbar"] | {"y": 0.8, "len": 0.5}
    titles = ["contaminated", "clean", "ΔRMSE", "ΔRMSE / its s.e."]
    return styled(
        go.Figure(maps, panel_grid(titles, 2, (0.08, 0.14), "specimens, n", "landmarks, p")),
        f"Simulated {grid.dims}D shapes, {regressor}",
        720,
        coloraxis=RMSE_COLOURS | {"colorbar": beside},
        coloraxis2=diverging(delta.abs().quantile(0.95), 0.24),
        coloraxis3=diverging(4, 0.76),
        margin={"t": 80, "b": 130},
    )


def sensitivity_figure(grids: Mapping[str, Grid]) -> go.Figure:
    """Figure 4: clean least-squares RMSE under each setting, four to a row."""
    traces = []
    for index, grid in enumerate(grids.values(), start=1):
        place = {"xaxis": f"x{index}", "yaxis": f"y{index}"}
        lines = _predicted_lines(grid, _ends(grid, "n"), showlegend=index == 1, **place)
        traces += [_clean_map(grid, "least squares", **place), *lines]
    titles = [name.replace(", ", "<br>") for name in grids]
    figure = go.Figure(traces, panel_grid(titles, 4, (0.08, 0.22), "n", "landmarks, p"))
    return styled(
        figure.update_traces(name="the paper's line", selector={"line_dash": "dash"}),
        "Other settings of the simulation",
        200 * -(-len(grids) // 4) + 120,
        coloraxis=RMSE_COLOURS,
        legend=LEGEND_BELOW,
        margin_t=100,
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
        f"Simulated {grid.dims}D shapes, {regressor}, {grid.train_fraction:.0%} train",
    )


def position_figure(grid: Grid, n: int, p: int, label: str) -> go.Figure:
    """A sample's size and landmark count on the simulated grid, or beyond its edge."""
    first, last = _ends(grid, "n")
    sizes = np.array([min(first, n), max(last, 1.1 * n)])
    star = {"symbol": "star", "size": 18, "color": SKY, "line": {"color": BLACK, "width": 1}}
    sample = go.Scatter(x=[n], y=[p], name=plain(label), mode="markers", marker=star)
    return _map_figure(
        [_clean_map(grid, "least squares"), *_predicted_lines(grid, sizes), sample],
        f"The sample on the simulated {grid.dims}D grid of least squares",
    )
