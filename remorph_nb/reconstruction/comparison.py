"""Methods side by side: the same damage, the same folds, and paired differences."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t as student

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.landmarks import Landmarks
from remorph_nb.reconstruction.gaps import GapFiller
from remorph_nb.reconstruction.held_out import make_folds
from remorph_nb.reconstruction.methods import Components, Method, make_method
from remorph_nb.reconstruction.references import prepare_references
from remorph_nb.reconstruction.scenarios import cut
from remorph_nb.reconstruction.validation import (
    Comparison,
    compare_methods,
    held_out_units,
    summarize_errors,
)

ALL_SCENARIOS = "all scenarios"
COMPONENT_COUNTS = (1, 2, 3, 5, 8, 12, 20, 30, 50, 80, 120, 180)
SHARES_LOST = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)


class Protocol:
    """Which complete specimens are tested, and which are left out with them.

    Parameters
    ----------
    reference : LandmarkSet or ndarray (specimens, landmarks, dims)
        Incomplete specimens are set aside, and listed in ``incomplete``. Where most lack a point
        or two, those stay, and are scored on the landmarks that they have.
    tested : int, optional
        A short cut: test this many, evenly spread through the file, and leave out up to a tenth
        of the sample at once. By default every specimen is left out in turn, as in the paper.
    groups : labels (specimens,) or a metadata column, optional
        Leave out a whole group at a time.
    semilandmarks, pairs, confirm
        As for `cross_validate`.
    n_jobs, resume, scheduler
        See `remorph_nb.runner.run_tasks`.
    """

    def __init__(
        self,
        reference: Landmarks,
        tested: int | None = None,
        groups: Any = None,
        n_jobs: int = -1,
        resume: str | Path | None = None,
        *,
        semilandmarks: Any = "auto",
        pairs: Any = "auto",
        confirm: bool = False,
        scheduler: str | None = None,
    ) -> None:
        references = prepare_references(reference, groups, semilandmarks, confirm, pairs)
        complete = references.bones.missing.sum(axis=1) == 0
        if complete.sum() < references.testable.sum() / 2:
            complete = references.testable
        self.incomplete = references.bones[~complete].ids
        self.references = references.subset(complete)
        self.references.require_enough("Without its incomplete specimens, the reference")
        self.bones, self.by_group = self.references.bones, references.labels is not None
        if self.bones.missing.any():  # for the figures alone: each fold fills its own gaps
            self.bones = replace(self.bones, coords=GapFiller(self.bones.coords).filled)
        self._running = {"n_jobs": n_jobs, "resume": resume, "scheduler": scheduler}
        count, most = len(self.bones), None
        self.tested = np.ones(count, dtype=bool)
        if tested is not None:
            if tested < 2:
                raise RemorphError(f"Test at least 2 specimens, not {tested}.")
            tested = min(tested, count)
            self.tested = np.isin(np.arange(count), np.linspace(0, count - 1, tested).round())
            most = None if self.by_group else -(-tested // max(1, count // 10))
        self.folds = make_folds(self.references, held_out_units(self.references), self.tested, most)
        self._most_left_out = np.bincount(self.folds[self.folds >= 0]).max()

    def describe(self) -> str:
        """A sentence on what is tested, and on what that cuts from the paper's protocol."""
        tested, count = self.tested.sum(), len(self.bones)
        if self.by_group:
            return f"{tested} of {count} specimens are tested, each with its whole group left out."
        if self.folds.max() + 1 == count:
            return f"Each of the {count} specimens is left out in turn, as in the paper."
        if self.folds.max() + 1 == len(set(self.references.individuals)):
            return f"Each of the {count} specimens is left out in turn, with its repeats."
        return (
            f"Short run: {tested} of {count} specimens are tested, and left out up to "
            f"{self._most_left_out} at a time. The paper leaves out every specimen in turn."
        )

    def compare(
        self,
        missing: Any,
        methods: Sequence[str] | Mapping[str, Method],
        n_components: Components = "auto",
    ) -> Comparison:
        """Run every method under every scenario; the arguments are those of `cross_validate`."""
        options: dict[str, Any] = self._running | {"progress": "Comparing"}
        comparison = compare_methods(
            self.references, self.folds, self.tested, missing, methods, n_components, **options
        )
        return replace(comparison, bones=self.bones, measured=self.references.bones)

    def error_by_components(self, missing: Any, method: str = "re-lr") -> pd.DataFrame:
        """`summarize_errors` with a row per ``components``: counts, then ``0.95`` and ``auto``."""
        preserved, dims = (~self.bones.mask(missing)).sum(), self.bones.shape[2]
        pose = dims * (dims + 1) // 2
        most = min(preserved * dims - pose, len(self.bones) - self._most_left_out - 1)
        counts = [count for count in COMPONENT_COUNTS if count < 0.9 * most]
        choices: list[Components] = [*counts, int(most), 0.95, "auto"]
        methods = {str(choice): make_method(method, choice) for choice in choices}
        summary = summarize_errors(self.compare(missing, methods).scores)
        return summary.drop(columns="scenario").rename(columns={"method": "components"})

    def error_by_share_lost(
        self,
        end: str,
        methods: Sequence[str],
        n_components: Components = "auto",
        shares: Sequence[float] = SHARES_LOST,
    ) -> pd.DataFrame:
        """`summarize_errors` with a row per method and ``share_lost`` of the length."""
        cuts = {str(share): cut(self.bones, share, end) for share in shares}
        usable = {
            share: mask for share, mask in cuts.items() if (~mask).sum() > self.bones.shape[2]
        }
        summary = summarize_errors(self.compare(usable, methods, n_components).scores)
        summary.insert(0, "share_lost", summary.pop("scenario").astype(float))
        return summary


def error_table(comparison: Comparison, error: str) -> pd.DataFrame:
    """The paper's Table 4 for one error: ``median (95% range)``, a column per scenario.

    Each heading ends in the number of landmarks lost.
    """
    summary, kind = summarize_errors(comparison.scores), error.removeprefix("error_")
    columns = [f"{kind}_{level}" for level in ("median", "low", "high")]
    decimals = int(np.clip(2 - np.floor(np.log10(summary[columns[0]].median() or 1)), 0, 9))
    table = _interval_grid(summary, columns, decimals)
    headings = [
        f"{name} ({mask.sum()})"
        for name, mask in zip(table, comparison.scenarios.values(), strict=True)
    ]
    return table.set_axis(headings, axis=1)


def paired_ratios(
    scores: pd.DataFrame, baseline: str, error: str = "error_in_place", level: float = 0.95
) -> pd.DataFrame:
    """Each method's error as a multiple of the baseline's on the same specimens.

    Returns
    -------
    DataFrame
        A row per scenario and method: the geometric mean ``ratio``, and the ``low`` and ``high``
        ends of Student's interval for it. The scenario "all scenarios" first averages within
        each specimen, since one bone's errors under different damage are not independent.
    """
    methods, scenarios = list(scores["method"].unique()), list(scores["scenario"].unique())
    if baseline not in methods:
        raise unknown("baseline", baseline, methods)
    # Rows pair up by position, since specimen ids need not be unique.
    position = scores.groupby(["scenario", "method"]).cumcount()
    errors = scores.assign(row=position).pivot(
        index=["scenario", "row"], columns="method", values=error
    )
    logs = np.log(errors[methods].clip(lower=np.finfo(float).tiny))
    differences = logs.sub(logs[baseline], axis=0)
    samples = {name: differences.loc[name] for name in scenarios}
    samples[ALL_SCENARIOS] = differences.groupby("row").mean()
    tables = {}
    for name, sample in samples.items():
        mean, margin = sample.mean(), student.ppf((1 + level) / 2, len(sample) - 1) * sample.sem()
        tables[name] = pd.DataFrame({"ratio": mean, "low": mean - margin, "high": mean + margin})
    return np.exp(pd.concat(tables, names=["scenario"])).reset_index()


def ratio_table(ratios: pd.DataFrame) -> pd.DataFrame:
    """`paired_ratios` as ``ratio (interval)``, a row per method and a column per scenario."""
    return _interval_grid(ratios, ["ratio", "low", "high"], decimals=2)


def _interval_grid(rows: pd.DataFrame, columns: list[str], decimals: int) -> pd.DataFrame:
    form = "{:.{n}f} ({:.{n}f}\N{NON-BREAKING HYPHEN}{:.{n}f})"
    cells = [form.format(*row, n=decimals) for row in rows[columns].to_numpy()]
    grid = rows.assign(cell=cells).pivot(index="method", columns="scenario", values="cell")
    grid = grid.loc[rows["method"].unique(), rows["scenario"].unique()]
    return grid.set_axis([name.replace("+", " + ") for name in grid], axis=1)  # lets headings wrap


def verdict(scores: pd.DataFrame, error: str) -> str:
    """Name the best method over all scenarios, and those that the paired intervals leave level."""

    def overall(baseline: str) -> pd.DataFrame:
        ratios = paired_ratios(scores, baseline, error)
        return ratios[ratios["scenario"] == ALL_SCENARIOS].set_index("method")

    best = str(overall(scores["method"].iloc[0])["ratio"].idxmin())
    others = overall(best).drop(best).sort_values("ratio")
    level = others.index[~(others["low"] > 1)]
    sentence = f"Over all scenarios, {best} has the lowest {error.replace('_', ' ')}."
    if others.empty:
        return sentence
    if len(level):
        return f"{sentence} These specimens cannot tell it from {', '.join(level)}."
    return f"{sentence} Every other method's paired interval lies above it."
