"""Figures of fragment classification."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from remorph_nb.fragments.audit import Audit
from remorph_nb.fragments.clustering import Clustering
from remorph_nb.fragments.evaluation import NAMES
from remorph_nb.fragments.prediction import Classification
from remorph_nb.plots.style import BLUE, GREY, VERMILION, colour, plain, styled

_SYMBOLS = ("circle", "diamond", "square", "triangle-up", "cross", "x")


def accuracy_figure(
    table: pd.DataFrame, rows: str, series: str, title: str, baseline: float | None = None
) -> go.Figure:
    """Dots for the ``accuracy`` and bars for the ``sd`` of a table, by two of its columns."""
    figure = go.Figure()
    for index, (name, part) in enumerate(table.groupby(series, sort=False)):
        figure.add_scatter(
            x=part["accuracy"],
            y=[plain(NAMES.get(row, row)) for row in part[rows]],
            error_x={"array": part["sd"], "thickness": 1, "width": 0},
            name=plain(NAMES.get(name, name)),
            mode="markers",
            marker={"color": colour(index), "size": 9, "symbol": _SYMBOLS[index % len(_SYMBOLS)]},
            orientation="h",
            offsetgroup=str(index),
            hovertemplate="%{y}: %{x:.1f}%",
        )
    spread = table["sd"].fillna(0)
    low, high = (table["accuracy"] - spread).min(), (table["accuracy"] + spread).max()
    if baseline is not None:
        figure.add_vline(baseline, line={"color": GREY, "dash": "dash", "width": 1})
        figure.add_annotation(
            x=baseline, y=1, yref="paper", yanchor="bottom", text="guessing", showarrow=False
        )
    return styled(
        figure,
        title,
        height=190 + table[rows].nunique() * (14 + 12 * len(figure.data)),
        scattermode="group",
        scattergap=0.4,
        showlegend=True,
        xaxis={
            "title": "Accuracy (%), mean ± SD",
            "range": [min(low, baseline or low) - 3, high + 3],
        },
        yaxis={"autorange": "reversed"},
    )


def columns_figure(audit: Audit, title: str) -> go.Figure:
    """The accuracy of each of the twelve most telling columns by itself, under each split."""
    alone = audit.columns.set_index("column").filter(like="alone_by")
    alone = alone.loc[alone.max(axis=1).nlargest(12).index].reset_index()
    scores = alone.melt("column", var_name="split", value_name="accuracy").assign(sd=np.nan)
    scores["split"] = scores["split"].str.replace("alone_by_", "Split by ")
    figure = accuracy_figure(scores, "column", "split", title, audit.guessing)
    return figure.update_layout(xaxis_title="Accuracy (%)", yaxis_type="category")


def feature_figure(values: pd.Series, agents: pd.Series) -> go.Figure:
    """One feature's distribution for each agent."""
    figure = go.Figure()
    for index, (agent, part) in enumerate(values.groupby(agents)):
        figure.add_box(
            x=part,
            name=plain(agent),
            text=[plain(name) for name in part.index],
            boxpoints="all",
            pointpos=0,
            jitter=0.6,
            marker={"color": colour(index), "size": 4},
        )
    name = str(values.name)
    return styled(figure, f"{name} by agent", 300, showlegend=False, xaxis_title=plain(name))


def confusion_figure(shares: pd.DataFrame, title: str) -> go.Figure:
    """True agents against predicted ones, in percent of each true agent."""
    names = [plain(name) for name in shares.index]
    heatmap = go.Heatmap(
        z=shares.to_numpy(),
        x=names,
        y=names,
        zmin=0,
        zmax=100,
        colorscale="Blues",
        showscale=False,
        texttemplate="%{z:.1f}%",
        hoverinfo="skip",
    )
    return styled(
        go.Figure(heatmap),
        title,
        300,
        xaxis={"title": "Predicted agent", "type": "category", "domain": [0, 0.5]},
        yaxis={"title": "True agent", "type": "category", "autorange": "reversed"},
    )


def importance_figure(importance: pd.DataFrame) -> go.Figure:
    """Accuracy lost by shuffling each family of features."""
    bars = go.Bar(
        x=importance["loss"],
        y=importance["family"],
        error_x={"array": importance["sd"], "thickness": 1, "width": 0},
        orientation="h",
        marker_color=BLUE,
    )
    return styled(
        go.Figure(bars),
        "What the default classifier relies on",
        360,
        xaxis_title="Accuracy lost when shuffled (points), mean ± SD",
        yaxis={"autorange": "reversed"},
    )


def embedding_figure(clustering: Clustering, title: str) -> go.Figure:
    """The spectral embedding, coloured by true agent and by cluster."""
    points = clustering.points
    figure = make_subplots(1, 2, shared_yaxes=True, subplot_titles=["True agent", "Cluster"])
    for column, key in enumerate(("agent", "cluster"), start=1):
        for index, agent in enumerate(sorted(set(points["agent"]))):
            part = points[points[key] == agent]
            figure.add_scatter(
                x=part["x"].astype(np.float32),
                y=part["y"].astype(np.float32),
                mode="markers",
                marker={"color": colour(index), "size": 5, "opacity": 0.6},
                name=plain(agent),
                legendgroup=str(index),
                showlegend=column == 1,
                hoverinfo="skip",
                row=1,
                col=column,
            )
    figure.update_xaxes(title="Second eigenvector")
    return styled(figure, title, 400, yaxis_title="Third eigenvector")


def classification_figure(result: Classification) -> go.Figure:
    """The new fragments' probabilities, and how well such probabilities held in the reference."""
    agent, bins = plain(result.agent), result.reliability
    figure = make_subplots(1, 2, subplot_titles=["New fragments", "Held-out reference fragments"])
    counts, edges = np.histogram(result.fragments[f"p_{result.agent}"], 10, (0, 1))
    figure.add_bar(x=edges[:-1] + 0.05, y=counts, marker_color=BLUE, row=1, col=1)
    ideal = {"color": GREY, "dash": "dash", "width": 1}
    figure.add_scatter(x=[0, 1], y=[0, 1], mode="lines", line=ideal, row=1, col=2)
    figure.add_scatter(
        x=bins["stated"],
        y=bins["observed"],
        text=[f"n = {count}" for count in bins["fragments"]],
        textposition="top center",
        cliponaxis=False,
        mode="lines+markers+text",
        line={"color": VERMILION},
        row=1,
        col=2,
    )
    figure.update_xaxes(title=f"Probability of {agent}", range=[0, 1])
    return styled(
        figure,
        "Probabilities and their calibration",
        380,
        showlegend=False,
        yaxis_title="Fragments",
        yaxis2_title=f"Share that is {agent}",
    )
