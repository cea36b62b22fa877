"""Methods side by side: the same damage, the same folds, and paired differences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t as student

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.landmarks import Floats, Indices, Landmarks, LandmarkSet, Mask
from remorph_nb.reconstruction.methods import make_method
from remorph_nb.reconstruction.methods.base import Method
from remorph_nb.reconstruction.methods.reverse_engineering import Components
from remorph_nb.reconstruction.preparation import (
    group_codes,
    group_labels,
    one_sided,
)
from remorph_nb.reconstruction.scenarios import cut
from remorph_nb.reconstruction.validation import (
    make_folds,
    make_jobs,
    predict_held_out,
    score,
    summarize_errors,
)

ALL_SCENARIOS = "all scenarios"
COMPONENT_COUNTS = (1, 2, 3, 5, 8, 12, 20, 30, 50, 80, 120, 180)
SHARES_LOST = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Out-of-fold estimates by several methods under several scenarios.

    Attributes
    ----------
    bones : LandmarkSet
    rows : int ndarray (tested,)
    scenarios : dict of str to bool ndarray (landmarks,)
    estimates : dict of (scenario, method) to ndarray (tested, missing, dims)
    """

    bones: LandmarkSet
    rows: Indices
    scenarios: dict[str, Mask]
    estimates: dict[tuple[str, str], Floats]

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(method for _, method in self.estimates))

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row per scenario, method and specimen, as `cross_validate` gives."""
        tested = self.bones[self.rows]
        tables = [
            pd.DataFrame(
                {"scenario": scenario, "method": method, "specimen": tested.ids}
                | score(tested.coords, self.scenarios[scenario], estimates)
            )
            for (scenario, method), estimates in self.estimates.items()
        ]
        return pd.concat(tables, ignore_index=True)

    def completed(self, scenario: str, method: str) -> Floats:
        """The tested specimens as `method` completed them, (tested, landmarks, dims)."""
        coords = self.bones.coords[self.rows]
        coords[:, self.scenarios[scenario]] = self.estimates[scenario, method]
        return coords


class Protocol:
    """Which complete specimens are tested, and which are left out with them.

    Parameters
    ----------
    reference : LandmarkSet or ndarray (specimens, landmarks, dims)
        Incomplete specimens are set aside, and listed in ``incomplete``.
    tested : int, optional
        A short cut: test this many, evenly spread through the file, and leave out up to a tenth
        of the sample at once. By default every specimen is left out in turn, as in the paper.
    groups : labels (specimens,) or a metadata column, optional
        Leave out a whole group at a time.
    n_jobs, resume
        See `remorph_nb.runner.run_tasks`.
    """

    def __init__(
        self,
        reference: Landmarks,
        tested: int | None = None,
        groups: Any = None,
        n_jobs: int = -1,
        resume: str | Path | None = None,
    ) -> None:
        bones, _ = one_sided(reference)
        complete = ~bones.missing.any(axis=1)
        labels = group_labels(bones, groups)
        labels = None if labels is None else labels[complete]
        self.bones, self.incomplete = bones[complete], bones[~complete].ids
        self.by_group, self._codes = labels is not None, group_codes(labels)
        self._run_options: dict[str, Any] = {"n_jobs": n_jobs, "resume": resume}
        count, rows = len(self.bones), None
        if tested is not None and tested < 2:
            raise RemorphError(f"Test at least 2 specimens, not {tested}.")
        if tested is not None:
            tested = min(tested, count)
            rows = np.linspace(0, count - 1, tested).round().astype(int)
            if labels is None:
                labels = count + np.arange(count)
                labels[rows] = np.arange(tested) % -(-tested // max(1, count // 10))
        self.folds = make_folds(self.bones, labels, rows)

    def describe(self) -> str:
        """A sentence on what is tested, and on what that cuts from the paper's protocol."""
        tested, count = sum(len(test) for _, test in self.folds), len(self.bones)
        if self.by_group:
            return f"{tested} of {count} specimens are tested, each with its whole group left out."
        if len(self.folds) == count:
            return f"Each of the {count} specimens is left out in turn: the paper's protocol."
        return (
            f"Short run: {tested} of {count} specimens are tested, and left out up to "
            f"{len(self.folds[0][1])} at a time. The paper leaves out every specimen in turn."
        )

    def compare(
        self,
        missing: Any,
        methods: Sequence[str] | Mapping[str, Method],
        n_components: Components = "auto",
    ) -> Comparison:
        """Run every method under every scenario; the arguments are those of `cross_validate`."""
        jobs = make_jobs(self.bones, missing, methods, n_components)
        scenarios = {scenario: mask for (scenario, _), (_, mask) in jobs.items()}
        rows, estimates = predict_held_out(
            self.bones.coords,
            list(jobs.values()),
            self.folds,
            self._codes,
            progress="Comparing",
            **self._run_options,
        )
        return Comparison(self.bones, rows, scenarios, dict(zip(jobs, estimates, strict=True)))

    def error_by_components(self, missing: Any, method: str = "re-lr") -> pd.DataFrame:
        """`summarize_errors` with a row per ``components``: counts, then ``0.95`` and ``auto``."""
        preserved, dims = (~self.bones.mask(missing)).sum(), self.bones.shape[2]
        pose = dims * (dims + 1) // 2
        most = min(preserved * dims - pose, *(len(train) - 1 for train, _ in self.folds))
        counts = [count for count in COMPONENT_COUNTS if count < 0.9 * most]
        choices: list[Components] = [*counts, int(most), 0.95, "auto"]
        methods = {str(choice): make_method(method, choice) for choice in choices}
        summary = summarize_errors(self.compare(missing, methods).scores)
        return summary.drop(columns="scenario").rename(columns={"method": "components"})

    def error_by_share_lost(
        self, end: str, methods: Sequence[str], n_components: Components = "auto"
    ) -> pd.DataFrame:
        """`summarize_errors` with a row per method and ``share_lost`` of the length."""
        cuts = {str(share): cut(self.bones, share, end) for share in SHARES_LOST}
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
    if len(level):
        return f"{sentence} These specimens cannot tell it from {', '.join(level)}."
    return sentence + " Every other method's paired interval lies above it." * (len(others) > 0)
