"""The methods section of a paper, written from what a run really did."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from remorph_nb import __version__
from remorph_nb.errors import listed, numbered
from remorph_nb.reconstruction.methods import METHODS
from remorph_nb.report import bibliography
from remorph_nb.report.bibliography import Work, works_on

if TYPE_CHECKING:
    from remorph_nb.supplement import Supplement


def counted(count: int, noun: str) -> str:
    """Such as ``1 specimen`` or ``3 specimens``."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def rounded(value: float, digits: int = 3) -> str:
    """A number for a reader, never with an exponent; empty for NaN."""
    if np.isnan(value):
        return ""
    magnitude = int(f"{value:.{digits - 1}e}".partition("e")[2])
    return f"{value:.{max(0, digits - 1 - magnitude)}f}"


def _span(values: Iterable[float]) -> str:
    numbers = list(values)
    return " to ".join(dict.fromkeys([rounded(min(numbers)), rounded(max(numbers))]))


class MethodsText:
    """What was done, how the error was judged, and what was derived, with the works cited.

    Attributes
    ----------
    paragraphs, references : list of str
    """

    def __init__(self, supplement: "Supplement") -> None:
        self._supplement, self._result = supplement, supplement.result
        self._cited: set[Work] = set()
        parts = (self._estimation(), self._errors(), self._inference())
        self.paragraphs = [" ".join(sentences) for sentences in parts]
        self.references = sorted(
            {
                *(work.reference for work in self._cited),
                *self._result.reference.credit,
                *self._result.bones.credit,
                f"The remorph-nb contributors. remorph-nb, version {__version__} (software).",
            }
        )

    def text(self) -> str:
        """The paragraphs and then the references, as plain text."""
        return "\n\n".join([*self.paragraphs, "References", *self.references]) + "\n"

    def _cite(self, *works: Work) -> str:
        """The citation in brackets of those `works` that the text has not cited yet."""
        new = [work.citation for work in works if work not in self._cited]
        self._cited.update(works)
        return f" ({'; '.join(new)})" if new else ""

    def _method(self, name: str) -> str:
        return METHODS[name] + self._cite(*works_on(name))

    def _estimation(self) -> Iterator[str]:
        result, reference = self._result, self._result.reference
        if reference.simulated or result.bones.simulated:
            simulated = {"references": reference.simulated, "specimens": result.bones.simulated}
            yield f"The {' and the '.join(filter(simulated.get, simulated))} are simulated."
        if scans := self._supplement.scans:
            from remorph_nb.reconstruction.scans import LITERATURE

            self._cited.update(Work("", entry) for entry in LITERATURE)
            yield (
                f"We completed the scans of {counted(len(scans.bones), 'fragment')}, using "
                f"remorph-nb {__version__}."
            )
            yield scans.describe_method()
        else:
            yield from self._landmark_method()
        n_specimens, n_landmarks, dims = reference.shape
        incomplete = int(reference.missing.any(axis=1).sum())
        gaps = f", of which {incomplete} had gaps themselves" if incomplete else ""
        yield (
            f"The reference sample held {n_specimens} specimens of {n_landmarks:,} points in "
            f"{dims}D{gaps}."
        )
        if not result.bones.units:
            yield "No unit was stated, so distances are in that of the coordinates (file units)."
        yield from result.notes
        if not scans:
            yield result.semilandmarks.describe()
            yield "Measured landmarks were left unchanged."

    def _landmark_method(self) -> Iterator[str]:
        result, case, settings = self._result, self._supplement.case, self._result.settings
        yield (
            f"We estimated {counted(int(result.estimated.sum()), 'missing landmark')} on "
            f"{counted(len(self._supplement.rows), 'specimen')} by "
            f"{self._method(settings['method'])}, using remorph-nb {__version__}."
        )
        if settings["method"].startswith("re-"):
            count = settings["n_components"]
            if count == "auto":
                yield "The number of principal components was chosen by cross-validation."
            elif isinstance(count, float):
                yield f"The principal components that were kept hold {count:.0%} of the variance."
            else:
                yield f"At most {counted(count, 'principal component')} were kept."
        if settings["regressor"] is not None:
            yield f"{settings['regressor']!r} took the place of that method's regressor."
        if case and len(case.removed):
            yield (
                f"As a test, {len(case.removed)} of the estimated landmarks had been removed on "
                f"purpose, from {case.specimen} ({numbered(case.removed)})."
            )

    def _errors(self) -> Iterator[str]:
        supplement, result = self._supplement, self._result
        summary, unit = supplement.summary, result.bones.unit_label
        yield from result.protocol()
        yield (
            "The hidden points never helped to align their specimen"
            f"{self._cite(bibliography.CONTAMINATION)}, and an error is the root mean square "
            "distance between them and their estimates, with no further superimposition."
        )
        medians = supplement.scores.groupby(["method", "scenario"], sort=False)["error_in_place"]
        by_method = [
            f"{_span(errors)} {unit} by {self._method(name)}"
            for name, errors in medians.median().groupby("method", sort=False)
        ]
        rehearsals = summary["damage"].nunique()
        opening = f"Across the {rehearsals} rehearsals, the" if rehearsals > 1 else "The"
        yield f"{opening} references' median error was {'; '.join(by_method)}."
        expected = summary["expected_error"]
        whose, median = summary["specimen"].iloc[0], ""
        if len(summary) > 1:
            whose, median = "the completed specimens", f" (median {rounded(expected.median())})"
        yield (
            f"Allowing for size and for likeness to the references, the expected error of {whose} "
            f"is {_span(expected)} {unit}{median}."
        )
        yield (
            f"Each estimate's {100 * supplement.level:g}% region was calibrated on the same "
            "out-of-fold errors, in the manner of conformal prediction"
            f"{self._cite(bibliography.CONFORMAL, bibliography.JACKKNIFE)}; the largest radius is "
            f"{rounded(summary['largest_radius'].max())} {unit}."
        )
        if result.cautions:
            yield (
                f"The results for {counted(len(result.cautions), 'specimen')} "
                f"({listed(result.cautions)}) come with a caution, and may be less reliable than "
                "these figures suggest."
            )

    def _inference(self) -> Iterator[str]:
        supplement = self._supplement
        definitions = dict(supplement.measurements[["measurement", "definition"]].to_numpy())
        name = "Length" if len(self._result.reference.faces) else 'The landmark extent ("length")'
        yield f"{name} is the {definitions['length']}."
        if supplement.surface:
            yield "A template surface was warped onto each specimen by a thin-plate spline."
        if "maximum length" in definitions:
            yield "Maximum length was measured on that surface."
        for column, definition in definitions.items():
            if definition.startswith("predicted"):
                yield f'The variable "{column}" was {definition}, by regression in the references.'
        yield (
            f"Each measurement's {100 * supplement.level:g}% prediction interval comes from its "
            "errors in the same rehearsal."
        )
        if (table := supplement.attribution) is not None:
            yield (
                "The preserved part of each specimen was compared with the references' "
                f"{table['group'].nunique()} groups by discriminant analysis of shape and size, "
                "with probabilities and typicalities that were calibrated out of fold."
            )
            if len(accuracy := table["accuracy"].dropna()):
                ends = dict.fromkeys(f"{share:.0%}" for share in (accuracy.min(), accuracy.max()))
                yield f"It placed {' to '.join(ends)} of held-out references in their own group."
        yield (
            f"We drew {counted(supplement.completions, 'plausible completion')} of each specimen "
            f"from the rehearsal's errors, with seed {self._result.settings['seed']}."
        )
