"""A reconstruction, what it assumed, and how wrong it may be."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from remorph_nb.landmarks import Floats
from remorph_nb.plots.bones import bone_figure
from remorph_nb.plots.meshes import fragment_figure
from remorph_nb.plots.ordination import ordination_figure
from remorph_nb.plots.outlines import DRAWN_VERTICES
from remorph_nb.plots.style import BLUE, GREY, plain, styled
from remorph_nb.reconstruction.gaps import GapFiller
from remorph_nb.reconstruction.ordination import Ordination
from remorph_nb.reconstruction.references import References

if TYPE_CHECKING:
    from remorph_nb.supplement import Supplement

MOST_CROSSES = 1000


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


def fossil_figure(supplement: "Supplement", with_regions: bool = False) -> go.Figure:
    """The specimen that is shown, with its estimates and, where it is known, the truth."""
    result, row = supplement.result, supplement.shown_row
    if supplement.scans:
        return fragment_figure(supplement.scans, row, supplement.level if with_regions else None)
    bones, columns = result.bones, result.frame.columns
    estimated, truth = result.estimated[row, columns], supplement.truth(row)
    name = f"{bones.ids[row]} (simulated)" if bones.simulated else bones.ids[row]
    return bone_figure(
        bones.coords[row, columns],
        estimated,
        f"{name}: {estimated.sum()} estimated of {len(columns)} landmarks, "
        f"by {result.settings['method']}",
        bones.unit_label,
        names=result.reference.names,
        truth=None if truth is None else truth[columns],
        radii=result.radius(supplement.level)[row, columns] if with_regions else None,
        radii_name=f"{100 * supplement.level:g}% regions",
        reference=result.reference,
        surface=supplement.mesh(row, DRAWN_VERTICES) if supplement.template else None,
    )


def semilandmark_figure(references: References) -> go.Figure:
    """The references' typical form, with the points that count as semilandmarks marked."""
    found, bones = references.semilandmarks, references.bones
    return bone_figure(
        typical_form(references),
        np.zeros_like(found.mask),
        f"{bones.label}: {found.mask.sum()} semilandmarks among {bones.shape[1]} points",
        bones.unit_label,
        names=bones.names,
        reference=bones,
        semilandmarks=found.mask,
        curves=found.curves,
    )


def typical_form(references: References) -> Floats:
    """The median shape (landmarks, dims) at the median size."""
    return references.screened.template * np.nanmedian(references.screened.sizes)


def cloud_figure(supplement: "Supplement", rows: Sequence[int]) -> go.Figure:
    """The specimens in `rows`, and plausible completions of them, in a PCA of the references."""
    result, space = supplement.result, supplement.space
    estimates = result.like_references(result.coords)[rows]
    samples = supplement.samples[:, np.searchsorted(supplement.rows, rows)]
    shared = ~np.isnan(estimates[..., 0]).any(axis=0)
    whole = result.references.testable
    reference = result.reference[whole].select(shared)
    if reference.missing.any():
        reference = replace(reference, coords=GapFiller(reference.coords).filled)
    ordination = Ordination(space).fit(reference)
    labels = result.references.labels
    groups: Any = None if labels is None else [label or None for label in labels[whole]]
    title = f"Plausible completions in {space} space: {reference.label}"
    marks = {"best estimate": ordination.project(estimates[:, shared])}
    figure = ordination_figure(ordination, groups, reference.ids, marks, title)
    names = [plain(result.bones.ids[row]) for row in rows]
    figure.data[-1].update(text=names, marker_size=13 if len(rows) <= 10 else 7)
    drawn = np.vstack(list(samples[: max(1, MOST_CROSSES // len(rows)), :, shared]))
    x, y = ordination.project(drawn)[:, :2].T
    marker = {"color": GREY, "size": 4, "opacity": 0.3, "symbol": "x"}
    figure.add_scatter(x=x, y=y, mode="markers", name="completions", marker=marker, zorder=-1)
    return figure
