"""How wrong a reconstruction may be."""

import pandas as pd
import plotly.graph_objects as go

from remorph_nb.landmarks import Floats
from remorph_nb.plots.ordination import ordination_figure
from remorph_nb.plots.style import BLUE, GREY, plain, styled
from remorph_nb.reconstruction.inference import PlausibleBones
from remorph_nb.reconstruction.ordination import Ordination


def rehearsal_figure(scores: pd.DataFrame, title: str, unit: str) -> go.Figure:
    """In-place errors of each method, a point per reference; the first method stands out."""
    figure = go.Figure()
    for index, (method, rows) in enumerate(scores.groupby("method", sort=False)):
        figure.add_box(
            x=rows["error_in_place"],
            name=method,
            text=rows["specimen"].map(plain),
            boxpoints="all",
            pointpos=0,
            jitter=0.6,
            marker={"size": 4, "opacity": 0.5, "color": GREY if index else BLUE},
            hoveron="points",
        )
    return styled(
        figure,
        title,
        height=130 + 55 * len(figure.data),
        showlegend=False,
        xaxis={"title": {"text": f"error in place ({plain(unit)})"}, "rangemode": "tozero"},
        yaxis={"autorange": "reversed"},
    )


def cloud_figure(
    plausible: PlausibleBones, space: str, group_column: str | None, truth: Floats | None = None
) -> go.Figure:
    """Plausible completions as a cloud in a PCA of the references alone."""
    reference = plausible.reference
    ordination = Ordination(space).fit(reference)
    marks = {"best estimate": ordination.project(plausible.estimate)}
    if truth is not None:
        marks["true bone"] = ordination.project(plausible.like_reference(truth))
    groups = reference.metadata[group_column] if group_column else None
    title = f"Plausible completions in {space} space: {reference.label}"
    figure = ordination_figure(ordination, groups, reference.ids, marks, title)
    x, y = ordination.project(plausible.samples)[:, :2].T
    marker = {"color": GREY, "size": 4, "opacity": 0.5, "symbol": "x"}
    figure.add_scatter(x=x, y=y, mode="markers", name="completions", marker=marker, zorder=-1)
    return figure
