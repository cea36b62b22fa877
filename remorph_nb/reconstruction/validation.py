"""Rehearsing damage on the references, with everything refitted inside each fold."""

from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError
from remorph_nb.geometry.rigid import rms_distance, superimpose
from remorph_nb.landmarks import Floats, Indices, Landmarks, LandmarkSet, Mask
from remorph_nb.reconstruction.methods import make_method
from remorph_nb.reconstruction.methods.base import Fold, Method
from remorph_nb.reconstruction.methods.partial import PartialReferences
from remorph_nb.reconstruction.methods.reverse_engineering import Components
from remorph_nb.reconstruction.preparation import (
    group_codes,
    group_labels,
    one_sided,
    require_other_groups,
    require_spread,
)
from remorph_nb.reconstruction.scenarios import named_scenarios
from remorph_nb.runner import Piece, run_tasks

FOLDS_PER_TASK = 10
ERRORS = ["error_in_place", "error_superimposed"]


def make_folds(bones: LandmarkSet, labels: np.ndarray | None, held_out: Any = None) -> list[Fold]:
    """Leave out each complete specimen, or each group; only `held_out` specimens are tested."""
    complete = ~bones.missing.any(axis=1)
    tested = complete.copy()
    if held_out is not None:
        tested &= np.isin(np.arange(len(bones)), np.arange(len(bones))[held_out])
    if not tested.any():
        raise RemorphError("No complete specimen is held out, so there is nothing to rehearse on.")
    if labels is not None:
        require_other_groups(labels[complete])
    units = np.arange(len(bones)) if labels is None else labels
    return [
        (np.flatnonzero(units != unit), np.flatnonzero((units == unit) & tested))
        for unit in np.unique(units[tested])
    ]


def _predict(
    method: Method, coords: Floats, missing: Mask, tests: list[Indices], units: Indices, groups: Any
) -> Piece:
    method = PartialReferences(method) if np.isnan(coords).any() else copy(method)
    folds = [(np.flatnonzero(units != units[test[0]]), test) for test in tests]
    return {"estimates": np.concatenate(method.predict_folds(coords, missing, folds, groups))}


def predict_held_out(
    coords: Floats,
    jobs: Sequence[tuple[Method, Mask]],
    folds: Sequence[Fold],
    groups: Indices | None,
    **run_options: Any,
) -> tuple[Indices, list[Floats]]:
    """Out-of-fold estimates for each (method, missing landmarks).

    Returns
    -------
    rows : int ndarray (tested,)
        The tested specimens, in file order.
    estimates : list of ndarray (tested, missing, dims)
    """
    units = np.full(len(coords), -1)
    for number, (train, _) in enumerate(folds):
        units[np.setdiff1d(np.arange(len(coords)), train)] = number
    tests = [test for _, test in folds]
    chunks = [tests[at : at + FOLDS_PER_TASK] for at in range(0, len(tests), FOLDS_PER_TASK)]
    common = {"coords": coords, "units": units, "groups": groups}
    tasks = [
        common | {"method": method, "missing": missing, "tests": chunk}
        for method, missing in jobs
        for chunk in chunks
    ]
    pieces = iter(run_tasks(_predict, tasks, **run_options))
    rows = np.concatenate(tests)
    order = np.argsort(rows)
    estimates = [np.concatenate([next(pieces)["estimates"] for _ in chunks]) for _ in jobs]
    return rows[order], [estimate[order] for estimate in estimates]


def score(truth: Floats, missing: Mask, estimates: Floats) -> dict[str, Floats]:
    """Both errors of each specimen (specimens, landmarks, dims), given its estimates."""
    completed = truth.copy()
    completed[:, missing] = estimates
    refitted = superimpose(completed, truth).apply(completed)
    return {
        "error_in_place": rms_distance(estimates, truth[:, missing]),
        "error_superimposed": rms_distance(refitted, truth),
    }


def make_jobs(
    bones: LandmarkSet,
    missing: Any,
    methods: Sequence[str] | Mapping[str, Method],
    n_components: Components,
) -> dict[tuple[str, str], tuple[Method, Mask]]:
    """Each method with each scenario's mask, by (scenario, method); see `cross_validate`."""
    scenarios = named_scenarios(bones, missing)
    complete = bones[~bones.missing.any(axis=1)]
    for name, mask in scenarios.items():
        if not mask.any():
            raise RemorphError(f"Scenario {name!r} removes no landmark. Choose at least one.")
        try:
            require_spread(complete.coords[:, ~mask], complete.ids)
        except RemorphError as error:
            raise RemorphError(
                f"Scenario {name!r} leaves too little; choose others. {error}"
            ) from None
    if not isinstance(methods, Mapping):
        names = [methods] if isinstance(methods, str) else methods
        methods = {name: make_method(name, n_components) for name in names}
    if not methods:
        raise RemorphError("Choose at least one method.")
    return {
        (scenario, name): (method, mask)
        for scenario, mask in scenarios.items()
        for name, method in methods.items()
    }


def cross_validate(
    reference: Landmarks,
    missing: Any,
    methods: Sequence[str] | Mapping[str, Method] = ("gp", "tps"),
    groups: Any = None,
    n_jobs: int = -1,
    *,
    n_components: Components = "auto",
    held_out: Any = None,
    resume: str | Path | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Break each complete reference in turn, and complete it from the others.

    Parameters
    ----------
    reference : LandmarkSet or ndarray (specimens, landmarks, dims)
    missing : mask, region, landmark names or numbers from 1, or a dict of these by scenario
    methods : sequence of str, or dict of name to `make_method` result
    groups : labels (specimens,) or a metadata column, optional
        Leave out a whole group at a time instead of one specimen.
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
    bones, _ = one_sided(reference)
    jobs, labels = make_jobs(bones, missing, methods, n_components), group_labels(bones, groups)
    rows, estimates = predict_held_out(
        bones.coords,
        list(jobs.values()),
        make_folds(bones, labels, held_out),
        group_codes(labels),
        n_jobs=n_jobs,
        progress="Rehearsing",
        resume=resume,
        scheduler=scheduler,
    )
    who = {"specimen": np.array(bones.ids)[rows]} | (
        {} if labels is None else {"group": labels[rows]}
    )
    tables = [
        pd.DataFrame(
            {"scenario": scenario, "method": name} | who | score(bones.coords[rows], mask, estimate)
        )
        for ((scenario, name), (_, mask)), estimate in zip(jobs.items(), estimates, strict=True)
    ]
    return pd.concat(tables, ignore_index=True)


def summarize_errors(scores: pd.DataFrame) -> pd.DataFrame:
    """Median and 95% interquantile range of both errors, by scenario and method."""
    grouped = scores.groupby(["scenario", "method"], sort=False)
    columns = {"specimens": grouped.size()}
    for error in ERRORS:
        for name, level in (("median", 0.5), ("low", 0.025), ("high", 0.975)):
            columns[f"{error.removeprefix('error_')}_{name}"] = grouped[error].quantile(level)
    return pd.DataFrame(columns).reset_index()
