"""Cross-validation of reconstruction methods, with everything refitted inside each fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError
from remorph_nb.landmarks import Floats, Indices, Landmarks, LandmarkSet, Mask
from remorph_nb.reconstruction.held_out import ERRORS, complete_held_out, make_folds, score
from remorph_nb.reconstruction.methods import Components, Method, make_method
from remorph_nb.reconstruction.references import LEAST_REFERENCES, References, prepare_references
from remorph_nb.reconstruction.scenarios import named_scenarios
from remorph_nb.reconstruction.screening import require_spread


@dataclass(frozen=True, eq=False)
class Comparison:
    """Out-of-fold estimates by several methods under several scenarios.

    Attributes
    ----------
    bones : LandmarkSet
    rows : int ndarray (tested,)
    scenarios : dict of str to bool ndarray (landmarks,)
    estimates : dict of (scenario, method) to ndarray (tested, missing, dims)
    labels : str ndarray (specimens,), optional
        The groups that were held out.
    measured : LandmarkSet, optional
        `bones` with their gaps, if those were filled.
    """

    bones: LandmarkSet
    rows: Indices
    scenarios: dict[str, Mask]
    estimates: dict[tuple[str, str], Floats]
    labels: np.ndarray | None = None
    measured: LandmarkSet | None = None

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(method for _, method in self.estimates))

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row per scenario, method and specimen; see `cross_validate`."""
        tested = (self.measured or self.bones)[self.rows]
        who: dict[str, Any] = {"specimen": tested.ids}
        if self.labels is not None:
            who["group"] = self.labels[self.rows]
        tables = [
            pd.DataFrame(
                {"scenario": scenario, "method": method}
                | who
                | score(tested.coords, self.scenarios[scenario], estimates)
            )
            for (scenario, method), estimates in self.estimates.items()
        ]
        return pd.concat(tables).dropna(subset=ERRORS).reset_index(drop=True)

    def completed(self, scenario: str, method: str) -> Floats:
        """The tested specimens as `method` completed them, (tested, landmarks, dims)."""
        coords = self.bones.coords[self.rows]
        coords[:, self.scenarios[scenario]] = self.estimates[scenario, method]
        return coords


def held_out_units(references: References) -> Indices:
    """Codes (specimens,) of the groups, if any were given, or else of the animals."""
    if references.labels is None:
        return references.individuals
    if references.taxa is None:
        raise RemorphError(
            f"Without the largest group, fewer than {LEAST_REFERENCES - 1} complete specimens of "
            "other groups remain. Add other groups, or work without groups."
        )
    return references.taxa


def compare_methods(
    references: References,
    folds: Indices,
    tested: Mask,
    missing: Any,
    methods: Sequence[str] | Mapping[str, Method],
    n_components: Components,
    **run_options: Any,
) -> Comparison:
    """Run every method under every scenario on the same folds; see `cross_validate`."""
    bones = references.bones
    scenarios = named_scenarios(bones, missing)
    for name, mask in scenarios.items():
        if not mask.any():
            raise RemorphError(f"Scenario {name!r} removes no landmark. Choose at least one.")
        whole = bones[~bones.missing[:, ~mask].any(axis=1)]
        try:
            require_spread(whole.coords[:, ~mask], whole.ids)
        except RemorphError as error:
            raise RemorphError(
                f"Scenario {name!r} leaves too little; choose others. {error}"
            ) from None
    if not isinstance(methods, Mapping):
        names = [methods] if isinstance(methods, str) else methods
        methods = {name: make_method(name, n_components) for name in names}
    if not methods:
        raise RemorphError("Choose at least one method.")
    keys = [(scenario, name) for scenario in scenarios for name in methods]
    jobs = [(methods[name], scenarios[scenario]) for scenario, name in keys]
    completed = complete_held_out(references, jobs, folds, tested, by_taxon=True, **run_options)
    estimates = {
        key: whole[:, scenarios[key[0]]] for key, whole in zip(keys, completed, strict=True)
    }
    return Comparison(bones, np.flatnonzero(tested), scenarios, estimates, references.labels)


def cross_validate(
    reference: Landmarks,
    missing: Any,
    methods: Sequence[str] | Mapping[str, Method] = ("gp", "tps"),
    groups: Any = None,
    n_jobs: int = -1,
    *,
    semilandmarks: Any = "auto",
    pairs: Any = "auto",
    confirm: bool = False,
    n_components: Components = "auto",
    held_out: Any = None,
    resume: str | Path | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Break each complete or nearly complete reference in turn, and complete it from the others.

    The specimens of one animal are left out together.

    Parameters
    ----------
    reference : LandmarkSet or ndarray (specimens, landmarks, dims)
    missing : mask, region, landmark names or numbers from 1, or a dict of these by scenario
    methods : sequence of str, or dict of name to `make_method` result
    groups : labels (specimens,) or a metadata column, optional
        Leave out a whole group at a time instead of one specimen.
    semilandmarks, pairs, confirm
        As for `reconstruct`. By default, semilandmarks lie as they would on a fragment;
        ``semilandmarks="none"`` leaves them where the whole bone put them, as the paper does.
    n_components : "auto", int or float
        For the Reverse Engineering methods.
    held_out : positions or mask, optional
        Test only these specimens. All others still train.
    n_jobs, resume, scheduler
        See `remorph_nb.runner.run_tasks`.

    Returns
    -------
    DataFrame
        A row per scenario, method and specimen. ``error_in_place`` is the root mean square
        distance of the estimates from the hidden landmarks, as they lie; ``error_superimposed``
        is that of all landmarks, after fitting the completed bone rigidly to the true one.
    """
    references = prepare_references(reference, groups, semilandmarks, confirm, pairs)
    tested = references.testable
    if held_out is not None:
        rows = np.arange(len(tested))
        tested &= np.isin(rows, rows[held_out])
    folds = make_folds(references, held_out_units(references), tested)
    running = {"n_jobs": n_jobs, "resume": resume, "scheduler": scheduler, "progress": "Rehearsing"}
    return compare_methods(
        references, folds, tested, missing, methods, n_components, **running
    ).scores


def summarize_errors(scores: pd.DataFrame) -> pd.DataFrame:
    """Median and 95% interquantile range of both errors, by scenario and method."""
    grouped = scores.groupby(["scenario", "method"], sort=False)
    columns = {"specimens": grouped.size()}
    for error in ERRORS:
        for name, level in (("median", 0.5), ("low", 0.025), ("high", 0.975)):
            columns[f"{error.removeprefix('error_')}_{name}"] = grouped[error].quantile(level)
    return pd.DataFrame(columns).reset_index()
