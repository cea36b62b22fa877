"""Figures of the spatial-convolution study."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from remorph_nb.geometry.pca import REGRESSORS
from remorph_nb.landmarks import Floats
from remorph_nb.plots.contamination import error_bars
from remorph_nb.plots.style import BLACK, BLUE, GREY, LEGEND_BELOW, VERMILION, colour, plain, styled
from remorph_nb.studies import published
from remorph_nb.studies.shapes import base_shape


def box_figure(errors: pd.DataFrame) -> go.Figure:
    """Figure 5: each model's RMSE over the runs, beside the published mean and 95% interval."""
    models = list(published.NETWORK_RMSE)
    mean, low, high = np.array(list(published.NETWORK_RMSE.values())).T
    runs = errors[models].melt()
    figure = go.Figure(
        [
            go.Box(
                x=runs["variable"].map(models.index) - 0.1,
                y=runs["value"],
                name="here (dashes mark the mean)",
                boxmean=True,
                width=0.3,
                marker_color=BLUE,
            ),
            go.Scatter(
                x=np.arange(len(models)) + 0.2,
                y=mean,
                error_y={"array": high - mean, "arrayminus": mean - low},
                name="the paper: mean and 95% interval",
                mode="markers",
                marker={"color": VERMILION, "size": 9},
            ),
        ]
    )
    figure.update_xaxes(tickvals=list(range(len(models))), ticktext=models, zeroline=False)
    title = f"{len(errors)} trainings on simulated shapes"
    return styled(figure, title, yaxis_title="test RMSE of the size factor", legend=LEGEND_BELOW)


def difference_figure(table: pd.DataFrame, title: str, measure: str, baseline: str) -> go.Figure:
    """The paired differences of a `model_table`, with bars of two standard errors."""
    points = go.Scatter(
        x=table["difference"],
        y=table.index,
        error_x=error_bars(table["difference_se"]),
        mode="markers",
        marker={"color": BLUE, "size": 9},
    )
    figure = go.Figure(points).update_yaxes(autorange="reversed")
    axis = f"{plain(measure)}<br>minus that of {baseline}<br>(left is better)"
    figure.update_xaxes(title=axis, zerolinecolor=BLACK)
    return styled(figure, title, 160 + 32 * len(table))


def learning_figure(curves: pd.DataFrame) -> go.Figure:
    """Test RMSE against the length of training, with the models that need none as levels."""
    lines = [
        go.Scatter(
            x=curves.index,
            y=curves[model],
            name=model,
            mode="lines",
            line={"color": colour(index), "dash": "dash" if model in REGRESSORS else "solid"},
        )
        for index, model in enumerate(curves)
    ]
    figure = go.Figure(lines).update_xaxes(
        title="epochs (the paper stops at 100)", type="log", dtick=1
    )
    figure.add_vline(100, line={"color": GREY, "dash": "dot"})
    title = "Training for longer, on simulated shapes"
    return styled(figure, title, yaxis_title="mean test RMSE", legend=LEGEND_BELOW)


def fields_figure(fields: Mapping[str, Floats]) -> go.Figure:
    """Patterns of displacement (p, 2), side by side, each drawn as a deformed circle."""
    figure = go.Figure()
    for index, (name, field) in enumerate(fields.items()):
        circle = base_shape(len(field), 2) + np.array([3.5 * index, 0])
        for outline, shade in ((circle, GREY), (circle + 0.15 * field, colour(index))):
            x, y = np.vstack([outline, outline[:1]]).T
            figure.add_scatter(
                x=x,
                y=y,
                name=name,
                showlegend=shade != GREY,
                mode="lines+markers",
                line={"color": shade, "width": 1},
                marker_size=4,
            )
    figure.update_xaxes(visible=False).update_yaxes(visible=False, scaleanchor="x")
    return styled(figure, "One simulated pattern of each kind", 280, margin_b=10)
