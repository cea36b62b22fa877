"""A reconstruction as a document to submit: methods, an overview, and a section per fossil."""

import json
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from remorph_nb.errors import listed, numbered
from remorph_nb.plots.outlines import DRAWN_VERTICES, wireframe
from remorph_nb.plots.plates import fossil_plate, protocol_plate, scan_plate
from remorph_nb.plots.style import CONFIG
from remorph_nb.plots.uncertainty import cloud_figure, fossil_figure, rehearsal_figure, typical_form
from remorph_nb.provenance import versions
from remorph_nb.reconstruction.methods import METHODS
from remorph_nb.reconstruction.validation import summarize_errors
from remorph_nb.report.methods_text import MethodsText, rounded
from remorph_nb.report.pages import TEMPLATES

if TYPE_CHECKING:
    from remorph_nb.supplement import Supplement

MOST_FILES_LISTED = 5  # for each kind of input
MOST_POINTS = 2000  # in the figure of the rehearsal
LONGEST_LIST = 70  # characters of landmark numbers; points.csv has them all


class Document:
    """The report of a `Supplement`."""

    def __init__(self, supplement: "Supplement") -> None:
        self._supplement, self._result = supplement, supplement.result
        self._unit, self._level = self._result.bones.unit_label, f"{100 * supplement.level:g}%"
        self.methods = MethodsText(supplement)

    def html(self) -> str:
        """One file that needs no network."""
        supplement, result = self._supplement, self._result
        ids = supplement.summary["specimen"].tolist()
        subject = ids[0] if len(ids) == 1 else f"{len(ids)} specimens"
        scores, point = supplement.scores, "a reference with one pattern of damage"
        if len(scores) > MOST_POINTS and scores["scenario"].nunique() > 1:
            medians = scores.groupby(["method", "scenario"], sort=False)["error_in_place"].median()
            scores = medians.reset_index().rename(columns={"scenario": "specimen"})
            point = "the references' median for one pattern of damage"
        return TEMPLATES.get_template("document.html").render(
            title=f"Reconstruction of {subject}{' (simulated)' if result.bones.simulated else ''}",
            methods=self.methods.paragraphs,
            references=self.methods.references,
            sample=self._sample(),
            protocol_plate=self._protocol_plate(),
            cautions=supplement.file_cautions,
            overview=self._overview(),
            comparison=self._comparison(),
            rehearsal=_spec(rehearsal_figure(scores, "", self._unit)),
            point=point,
            ordination=_spec(cloud_figure(supplement, supplement.rows)),
            fossils=list(self._sections()),
            inputs=self._inputs(),
            reading=dict.fromkeys([*result.reference.notes, *result.bones.notes]),
            anchors={name: f"specimen-{number}" for number, name in enumerate(ids, start=1)},
            unit=self._unit,
            level=self._level,
            space=supplement.space,
            dims=result.bones.shape[2],
            versions=versions(),
            plotly_js=get_plotlyjs(),
            tables=count(1),
            figures=count(1),
            next=next,
        )

    @cached_property
    def plates(self) -> dict[int, str]:
        """An SVG drawing of each completed specimen, by its row."""
        supplement, result = self._supplement, self._result
        radii, columns = result.radius(supplement.level), result.frame.columns
        faces, scale = columns[result.reference.faces], (self._unit, supplement.level)
        if len(faces):
            rows = supplement.rows
            return {row: scan_plate(result.coords[row], faces, radii[row], *scale) for row in rows}
        links = columns[wireframe(result.semilandmarks.shape, result.reference)]
        plates = {}
        for row in supplement.rows:
            surface = None
            if (mesh := supplement.mesh(row, DRAWN_VERTICES)) is not None:
                surface = np.asarray(mesh.vertices), np.asarray(mesh.faces)
            plates[row] = fossil_plate(
                result.coords[row],
                radii[row],
                *scale,
                links=links[:0] if surface else links,
                surface=surface,
                truth=supplement.truth(row),
            )
        return plates

    def _protocol_plate(self) -> str:
        found, reference = self._result.semilandmarks, self._result.reference
        if not found.mask.any() or len(reference.faces):
            return ""
        form = typical_form(self._result.references)
        return protocol_plate(form, found.mask, found.curves, reference.unit_label)

    def _sample(self) -> pd.DataFrame | None:
        references = self._supplement.references()
        if "group" not in references:
            return None
        groups = references["missing"].groupby(references["group"].replace("", "not stated"))
        table = groups.agg(["size", np.count_nonzero]).reset_index()
        return table.set_axis(["Group", "Specimens", "With gaps"], axis=1)

    def _overview(self) -> pd.DataFrame:
        summary, measured = self._supplement.summary, self._supplement.measurements
        name = "maximum length" if (measured["measurement"] == "maximum length").any() else "length"
        lengths = measured[measured["measurement"] == name]
        table = {
            "Specimen": summary["specimen"],
            "Points estimated": summary["estimated"],
            "Expected error": summary["expected_error"].map(rounded),
            "Largest radius": summary["largest_radius"].map(rounded),
            self._heading(name): [
                f"{rounded(row.estimate)} ({_interval(row)})" for row in lengths.itertuples()
            ],
        }
        if (attribution := self._supplement.attribution) is not None:
            table["Likeliest group"] = [
                _likeliest(groups) for _, groups in attribution.groupby("specimen", sort=False)
            ]
        if self._result.cautions:
            table["Caution"] = np.where(summary["cautions"] != "", "yes", "")
        return pd.DataFrame(table)

    def _heading(self, measurement: str) -> str:
        if measurement == "length":
            return "Maximum length" if len(self._result.reference.faces) else "Landmark extent"
        return measurement[:1].upper() + measurement[1:]

    def _comparison(self) -> pd.DataFrame:
        errors = summarize_errors(self._supplement.scores.assign(scenario="all"))
        table = {"Method": [f"{name}: {METHODS[name]}" for name in errors["method"]]}
        for heading, kind in (("In place", "in_place"), ("Superimposed", "superimposed")):
            values = errors.filter(like=kind).map(rounded).to_numpy()
            table[heading] = [f"{median} ({low}–{high})" for median, low, high in values]
        return pd.DataFrame(table)

    def _sections(self) -> Iterator[dict[str, Any]]:
        supplement, result = self._supplement, self._result
        measurements = supplement.measurements.groupby("specimen")
        attribution = supplement.attribution
        for row, summary in zip(supplement.rows, supplement.summary.itertuples(), strict=True):
            name = summary.specimen
            own = measurements.get_group(name)
            table = {
                "Measurement": own["measurement"].map(self._heading),
                "Estimate": own["estimate"].map(lambda value: rounded(value, 4)),
                f"{self._level} interval": [_interval(entry, 4) for entry in own.itertuples()],
            }
            groups = None if attribution is None else attribution[attribution["specimen"] == name]
            is_viewed = row == supplement.shown_row and result.bones.shape[2] == 3
            yield {
                "name": name,
                "description": " ".join(self._description(row, summary)),
                "cautions": result.cautions.get(name, []),
                "plate": self.plates[row],
                "measurements": pd.DataFrame(table),
                "attribution": "" if groups is None else _attribution(groups),
                "view": _spec(fossil_figure(supplement, with_regions=True)) if is_viewed else None,
            }

    def _description(self, row: int, summary: Any) -> Iterator[str]:
        result, unit = self._result, self._unit
        estimated = result.estimated[row, result.frame.columns]
        numbers = numbered(np.flatnonzero(estimated), len(estimated))
        which = "" if self._supplement.scans or len(numbers) > LONGEST_LIST else f" ({numbers})"
        yield f"We estimated {estimated.sum()} of its {len(estimated)} points{which}."
        if summary.mirrored:
            yield "It is of the other side than the references, and is shown on its own side."
        yield (
            f"The expected error is {rounded(summary.expected_error)} {unit}, and the largest "
            f"{self._level} region has a radius of {rounded(summary.largest_radius)} {unit}."
        )
        if summary.worst_group:
            yield (
                f"The references that fared worst in rehearsal ({summary.worst_group}) had a "
                f"median error of {rounded(summary.worst_group_error)} {unit}, scaled to its size."
            )
        if self._supplement.truth(row) is not None:
            error = rounded(self._supplement.real_error())
            yield f"On the points that were removed on purpose, the real error is {error} {unit}."

    def _inputs(self) -> pd.DataFrame:
        rows = []
        for role, files in self._supplement.checksums.groupby("input", sort=False):
            kind = role.replace("_", " ").capitalize()
            if len(files) > MOST_FILES_LISTED:
                rows.append((kind, listed(files["file"], 1), "see settings.json"))
            else:
                rows += [(kind, file.file, file.sha256[:16]) for file in files.itertuples()]
        return pd.DataFrame(rows, columns=["Input", "File", "SHA-256 begins"])


def _interval(measurement: Any, digits: int = 3) -> str:
    if measurement.low == measurement.high:
        return "measured"
    return f"{rounded(measurement.low, digits)}–{rounded(measurement.high, digits)}"


def _share(probability: float) -> str:
    """Two decimals, which never claim certainty."""
    if 0.005 < probability < 0.995:
        return f"{probability:.2f}"
    return "> 0.99" if probability > 0.5 else "< 0.01"


def _likeliest(groups: pd.DataFrame) -> str:
    if groups["probability"].isna().all():
        return "none of these"
    best = groups.loc[groups["probability"].idxmax()]
    return f"{best['group']} ({_share(best['probability'])})"


def _attribution(groups: pd.DataFrame) -> str:
    if groups["probability"].isna().all():
        return "Its preserved part is typical of none of the references' groups."
    ranked = groups.nlargest(3, "probability")
    named = [
        f"{group.group} (probability {_share(group.probability)}, "
        f"typicality {_share(group.typicality)})"
        for position, group in enumerate(ranked.itertuples())
        if not position or group.probability >= 0.05
    ]
    accuracy = ranked["accuracy"].iloc[0]
    tested = f" With this damage, {accuracy:.0%} of held-out references were attributed rightly."
    return (
        "If it belongs to one of the references' groups, the likeliest by its preserved part is "
        f"{', then '.join(named)}.{'' if np.isnan(accuracy) else tested}"
    )


def _spec(figure: go.Figure) -> dict[str, Any]:
    """A figure for the page, where its caption takes the place of its title."""
    figure.update_layout(title_text="", margin_t=30)
    return dict(json.loads(figure.to_json()), config=CONFIG)
