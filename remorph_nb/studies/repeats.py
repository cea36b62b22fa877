"""Repeating an experiment on fresh random draws, and the standard error of the outcome."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.runner import Piece, cell_seed, run_tasks
from remorph_nb.studies.limits import check_runs

# Runs are solved in batches of about this many coordinates, which stay in the processor's cache.
COORDINATES_AT_ONCE = 100_000


def batch_size(n: int, p: int, dims: int) -> int:
    """How many samples of this size to solve together."""
    return max(1, COORDINATES_AT_ONCE // (n * p * dims))


def repeat(
    experiment: Callable[..., Piece],
    settings: Mapping[str, Any],
    cells: Sequence[Mapping[str, int]] = ({},),
    *,
    runs: int,
    at_once: Callable[..., int],
    seed: int,
    **running: Any,
) -> pd.DataFrame:
    """Run ``experiment(**cell, **settings, runs=..., seed=...)`` in batches, for each cell.

    Parameters
    ----------
    experiment : callable
        Returns a dict of arrays with a value per run.
    cells : sequence of dict, optional
        What varies. A batch's seed depends on its cell, not on the other cells or the settings,
        so runs with different settings are paired.
    at_once : callable
        ``at_once(**cell)`` is the number of runs in a batch.
    **running
        ``n_jobs``, ``progress``, ``resume`` and ``scheduler`` of `runner.run_tasks`.

    Returns
    -------
    DataFrame
        A row per cell and run, indexed by both; a column per result.
    """
    check_runs(runs)
    tasks = []
    for cell in cells:
        size = at_once(**cell)
        for first in range(0, runs, size):
            batch = {
                "runs": min(size, runs - first),
                "seed": cell_seed(seed, *cell.values(), first),
            }
            tasks.append({**cell, **settings, **batch})
    pieces = run_tasks(experiment, tasks, **running)
    labels = pd.DataFrame([{**cell, "run": run} for cell in cells for run in range(runs)])
    columns = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    return pd.DataFrame(columns, index=labels.set_index(list(labels)).index)


def standard_error(values: Any, overlap: float = 0.0) -> Any:
    """The standard error of the mean of a Series, or of each column of a DataFrame.

    Splits of one sample are not independent. For those, give the ratio of test to training
    specimens as `overlap`, which applies the correction of Nadeau and Bengio (2003).
    """
    return values.std() * np.sqrt(1 / len(values) + overlap)


def verdict(difference: float, error: float, lower: str, higher: str, neither: str) -> str:
    """Choose words by whether a difference lies more than two standard errors from zero."""
    if abs(difference) <= 2 * error:
        return neither
    return lower if difference < 0 else higher
