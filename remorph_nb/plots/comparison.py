"""Figures that set reconstruction methods side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from remorph_nb.geometry.rigid import principal_frame
from remorph_nb.landmarks import Floats, Mask
from remorph_nb.plots.style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    SEQUENTIAL,
    SKY,
    VERMILION,
    colour,
    plain,
    styled,
)
from remorph_nb.reconstruction.regressors.toy import Toy, X
from remorph_nb.reconstruction.validation import summarize_errors

ON_A_FRAGMENT, AS_IN_THE_PAPER = "on a fragment", "paper's protocol"
# Colour, marker and dash: there are more methods than safe colours.
_LOOKS = {
    "gp": (BLUE, "circle", "solid"),
    "re-lr": (ORANGE, "square", "solid"),
    "re-rlr": (GREEN, "square", "dash"),
    "re-svm": (PURPLE, "square", "dot"),
    "re-dt": (VERMILION, "square-open", "solid"),
    "re-nn": (SKY, "triangle-up", "dashdot"),
    "re-mtl": (BLUE, "triangle-down", "dash"),
    "tps": (BLACK, "diamond", "solid"),
    "bpca": (GREEN, "x", "solid"),
    "mean": (GREY, "circle-open", "dot"),
    "mirror": (PURPLE, "hourglass", "solid"),
    ON_A_FRAGMENT: (VERMILION, "circle", "solid"),
    AS_IN_THE_PAPER: (BLUE, "circle-open", "solid"),
}


def _look(method: str) -> dict[str, Any]:
    shade, symbol, dash = _LOOKS.get(method, (GREY, "circle", "solid"))
    return {
        "name": plain(method),
        "legendgroup": method,
        "marker": {"color": shade, "symbol": symbol, "size": 8},
        "line": {"color": shade, "dash": dash},
    }


def _error_axis(error: str, unit: str) -> str:
    return f"{error.replace('_', ' ')} ({plain(unit)})"


def _log_axis(title: str, values: Any) -> dict[str, Any]:
    """A logarithmic axis whose ticks read as ordinary numbers."""
    low, high = np.min(values), np.max(values)
    steps = (1, 2, 5) if high > 6 * low else (1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9)
    ticks = np.outer(10.0 ** np.arange(-6, 7), steps).ravel()
    return {"title": {"text": title}, "type": "log", "tickvals": ticks, "tickformat": "~g"}


def _intervals(labels: Any, centre: Any, low: Any, high: Any, **look: Any) -> go.Scatter:
    bars = {"array": high - centre, "arrayminus": centre - low, "width": 0, "thickness": 1.5}
    bars["color"] = look["marker"]["color"]
    return go.Scatter(x=centre, y=labels, mode="markers", error_x=bars, **look)


def ranked_figure(scores: pd.DataFrame, error: str, title: str, unit: str) -> go.Figure:
    """One scenario's methods, best first: every specimen, the median and the 95% range."""
    levels = scores.groupby("method")[error].quantile(np.array([0.5, 0.025, 0.975])).unstack()
    levels = levels.sort_values(0.5)
    rank = scores["method"].map({name: row for row, name in enumerate(levels.index)})
    dots = go.Scatter(
        x=scores[error],
        y=rank + 0.22,
        text=scores["specimen"].map(plain),
        mode="markers",
        name="specimen",
        marker={"color": GREY, "size": 4, "opacity": 0.5},
    )
    rows = np.arange(len(levels))
    look = {"name": "median, 95% range", "marker": {"color": BLUE, "size": 10}}
    ranges = _intervals(rows, levels[0.5], levels[0.025], levels[0.975], **look)
    yaxis = {"tickvals": rows, "ticktext": levels.index.map(plain), "zeroline": False}
    return styled(
        go.Figure([ranges, dots]),
        title,
        height=150 + 30 * len(levels),
        xaxis=_log_axis(_error_axis(error, unit), scores[error]),
        yaxis=yaxis | {"range": [len(levels) - 0.3, -0.7]},
    )


def scenario_figure(summary: pd.DataFrame, error: str, title: str, unit: str) -> go.Figure:
    """Median and 95% range of some methods under every scenario, from `summarize_errors`."""
    kind, figure = error.removeprefix("error_"), go.Figure()
    for method, rows in summary.groupby("method", sort=False):
        levels = (rows[f"{kind}_{level}"] for level in ("median", "low", "high"))
        look = _look(str(method)) | {"orientation": "h", "offsetgroup": method}
        figure.add_trace(_intervals(rows["scenario"].map(plain), *levels, **look))
    return styled(
        figure,
        title,
        height=150 + 14 * len(summary) + 12 * summary["scenario"].nunique(),
        scattermode="group",
        scattergap=0.35,
        xaxis=_log_axis(
            _error_axis(error, unit), summary[[f"{kind}_low", f"{kind}_high"]].to_numpy()
        ),
        yaxis={"type": "category", "autorange": "reversed", "tickson": "boundaries"},
    )


def protocols_figure(
    fragment: pd.DataFrame, paper: pd.DataFrame, title: str, unit: str
) -> go.Figure:
    """One method's error in place under both protocols, from its rows of two sets of scores."""
    both = pd.concat([paper.assign(method=AS_IN_THE_PAPER), fragment.assign(method=ON_A_FRAGMENT)])
    return scenario_figure(summarize_errors(both), "error_in_place", title, unit)


def ratio_figure(ratios: pd.DataFrame, baseline: str, title: str) -> go.Figure:
    """One scenario's rows of `paired_ratios`, best first."""
    rows = ratios.sort_values("ratio")
    levels = (rows[level] for level in ("ratio", "low", "high"))
    trace = _intervals(rows["method"].map(plain), *levels, marker={"color": BLUE, "size": 9})
    label = f"error as a multiple of {plain(baseline)}'s, with 95% interval"
    return styled(
        go.Figure(trace).add_vline(1, line={"color": GREY, "dash": "dot"}),
        title,
        height=150 + 28 * len(rows),
        xaxis=_log_axis(label, rows[["low", "high"]].to_numpy()),
        yaxis={"type": "category", "autorange": "reversed"},
    )


def components_figure(summary: pd.DataFrame, error: str, title: str, unit: str) -> go.Figure:
    """Median error against the number of PCs, from `Protocol.error_by_components`."""
    medians = summary.set_index("components")[f"{error.removeprefix('error_')}_median"]
    fixed = medians.drop(["0.95", "auto"])
    counts = fixed.index.astype(int)
    figure = go.Figure(go.Scatter(x=counts, y=fixed, mode="lines+markers", name="fixed count"))
    for rule, name, dash in (("0.95", "95% of the variance", "dot"), ("auto", "auto", "dash")):
        level, line = [medians[rule]] * 2, {"dash": dash}
        figure.add_scatter(x=counts[[0, -1]], y=level, mode="lines", name=name, line=line)
    xaxis = _log_axis("principal components", counts)
    return styled(
        figure, title, xaxis=xaxis, yaxis=_log_axis(f"median {_error_axis(error, unit)}", medians)
    )


def share_lost_figure(summary: pd.DataFrame, error: str, title: str, unit: str) -> go.Figure:
    """Median error against the length lost, from `Protocol.error_by_share_lost`."""
    column = f"{error.removeprefix('error_')}_median"
    traces = [
        go.Scatter(x=rows["share_lost"], y=rows[column], mode="lines+markers", **_look(str(method)))
        for method, rows in summary.groupby("method", sort=False)
    ]
    xaxis = {"title": {"text": "share of the length lost"}, "tickformat": ".0%"}
    yaxis = _log_axis(f"median {_error_axis(error, unit)}", summary[column])
    return styled(go.Figure(traces), title, xaxis=xaxis, yaxis=yaxis, showlegend=True)


def toy_figure(problems: Mapping[str, Toy], fits: Mapping[str, Mapping[str, Floats]]) -> go.Figure:
    """A panel per toy problem, with the curves in `fits` by method and then by problem."""
    figure = make_subplots(1, len(problems), subplot_titles=list(problems), shared_yaxes=True)
    for column, (name, toy) in enumerate(problems.items(), start=1):
        dots = {"mode": "markers", "marker": {"color": GREY, "size": 4}}
        traces = [
            go.Scatter(x=X, y=toy.observed, name="data", **dots),
            go.Scatter(x=X, y=toy.truth, name="truth", line={"color": BLACK, "width": 1}),
            *(go.Scatter(x=X, y=curves[name], **_look(method)) for method, curves in fits.items()),
        ]
        for trace in traces:
            trace.update(showlegend=column == 1, legendgroup=trace.name)
        figure.add_traces(traces, rows=1, cols=column)
    figure.update_xaxes(title_text="x").update_annotations(font_size=13)
    return styled(figure, "Toy regressions (simulated)", yaxis_title_text="y", margin={"t": 80})


def roughness_figure(
    versions: Mapping[str, Floats],
    offsets: Mapping[str, Floats],
    missing: Mask,
    title: str,
    unit: str,
) -> go.Figure:
    """Side views of versions (landmarks, dims) of one bone, coloured by `offsets` (missing,)."""
    first = next(iter(versions.values()))
    centre, frame = first.mean(axis=0), principal_frame(first)
    names: Sequence[str] = [plain(name) for name in versions]
    figure = make_subplots(
        len(versions), 1, shared_xaxes=True, row_titles=names, vertical_spacing=0.03
    )
    numbers = np.arange(1, len(missing) + 1)
    for row, (name, coords) in enumerate(versions.items(), start=1):
        x, y = ((coords - centre) @ frame)[:, :2].T
        lost = {"color": offsets[name], "coloraxis": "coloraxis", "size": 7}
        for chosen, marker in ((~missing, {"color": "#CCCCCC", "size": 5}), (missing, lost)):
            trace = go.Scatter(
                x=x[chosen], y=y[chosen], text=numbers[chosen].astype(str), marker=marker
            )
            figure.add_trace(trace.update(mode="markers", name=plain(name)), row, 1)
        figure.update_yaxes(scaleanchor=f"x{row if row > 1 else ''}", row=row)
    figure.update_xaxes(title_text=f"along the bone ({plain(unit)})", row=len(versions))
    bar = {"title": {"text": f"offset ({plain(unit)})"}, "thickness": 14}
    scale = {"colorscale": SEQUENTIAL, "cmin": 0, "colorbar": bar}
    return styled(
        figure, title, height=120 + 170 * len(versions), coloraxis=scale, showlegend=False
    )


def truncation_figure(effects: pd.DataFrame, title: str) -> go.Figure:
    """The two measures of `truncation_effects` against the number of PCs kept."""
    labels = {
        "integration": "integration of the two parts (RV)",
        "distance_error": "error of shape distances",
    }
    figure = make_subplots(1, 2, horizontal_spacing=0.13)
    for column, (measure, label) in enumerate(labels.items(), start=1):
        for index, (name, rows) in enumerate(effects.groupby("sample", sort=False)):
            look = {"name": name, "legendgroup": name, "line_color": colour(index)}
            trace = go.Scatter(
                x=rows["components"], y=rows[measure], showlegend=column == 1, **look
            )
            figure.add_trace(trace.update(mode="lines+markers"), 1, column)
        figure.update_yaxes(title_text=label, col=column)
    figure.update_xaxes(_log_axis("shape PCs kept", effects["components"]))
    return styled(figure, title, yaxis2={"tickformat": ".0%", "rangemode": "tozero"})
