"""Figures 3 and 4 of the contamination paper: error over sample size and landmark count."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError
from remorph_nb.geometry.pca import REGRESSORS, LinearFits
from remorph_nb.geometry.procrustes import align, flatten
from remorph_nb.runner import Piece, repeat
from remorph_nb.studies import published
from remorph_nb.studies.limits import check_runs, check_sample
from remorph_nb.studies.shapes import ShapeModel, sensitivity_models
from remorph_nb.studies.splits import (
    PIPELINES,
    batch_size,
    learning_counts,
    rmse,
    standard_error,
    training_size,
)

SIZES, LANDMARKS = range(20, 201, 20), range(4, 65, 6)
# A cell is near the threshold when its landmark count is within this share of it.
NEAR = 0.25


def threshold_landmarks(n_train: Any, dims: int) -> Any:
    """The landmark count at which least squares can just fit every training specimen.

    That is where the aligned coordinates span ``n_train - 1`` directions. Alignment removes
    those of translation and rotation; unit size bends the data without removing one.
    """
    return (n_train - 1 + dims + dims * (dims - 1) / 2) / dims


@dataclass(frozen=True)
class Grid:
    """Test RMSE of simulated samples.

    Attributes
    ----------
    errors : DataFrame
        Indexed by ``n``, ``p`` and ``run``; columns are (regressor, pipeline).
    """

    errors: pd.DataFrame
    dims: int
    train_fraction: float

    def delta(self, regressor: str) -> pd.Series:
        """Contaminated minus clean, on the same individuals. A leak makes it negative."""
        return self.errors[regressor, "contaminated"] - self.errors[regressor, "clean"]

    def cells(self, regressor: str) -> pd.DataFrame:
        """Each cell's mean for both pipelines and their difference, with standard errors."""
        by_cell = self.errors[regressor].assign(delta=self.delta(regressor)).groupby(["n", "p"])
        return by_cell.mean().join(by_cell.sem().add_suffix("_se"))

    def near_threshold(self) -> Any:
        """Which rows of `errors` lie near the interpolation threshold."""
        n, p = (self.errors.index.get_level_values(name).to_numpy() for name in "np")
        return np.abs(p / threshold_landmarks(n * self.train_fraction, self.dims) - 1) <= NEAR


def error_grid(
    model: ShapeModel,
    cells: Iterable[tuple[int, int]] | None = None,
    *,
    runs: int = 5,
    train_fraction: float = 0.7,
    regressors: Sequence[str] = REGRESSORS,
    pipelines: Sequence[str] = PIPELINES,
    seed: int = 0,
    **running: Any,
) -> Grid:
    """Predict the size factor from shape, in `runs` fresh samples for each cell.

    Parameters
    ----------
    cells : iterable of (specimens, landmarks), optional
        By default every pair of `SIZES` and `LANDMARKS`.
    **running
        ``n_jobs``, ``progress``, ``resume`` and ``scheduler`` of `runner.run_tasks`.
    """
    pairs = list(dict.fromkeys(product(SIZES, LANDMARKS) if cells is None else cells))
    if not pairs:
        raise RemorphError("The grid is empty. Give at least one sample size and landmark count.")
    for n, p in pairs:
        check_sample(n, p)
        training_size(n, train_fraction)
    settings = {"train_fraction": train_fraction, "regressors": regressors, "pipelines": pipelines}
    check_runs(runs)
    errors = repeat(
        _cell_errors,
        {"model": model, **settings},
        [{"n": int(n), "p": int(p)} for n, p in pairs],
        runs=runs,
        at_once=lambda n, p: batch_size(n, p, model.dims),
        seed=seed,
        **running,
    )
    errors.columns = errors.columns.str.split("/", expand=True)
    return Grid(errors.sort_index(axis=1), model.dims, train_fraction)


def _cell_errors(
    model: ShapeModel,
    n: int,
    p: int,
    train_fraction: float,
    regressors: Sequence[str],
    pipelines: Sequence[str],
    runs: int,
    seed: int,
) -> Piece:
    coords, size = model.simulate(n, p, runs, np.random.default_rng(seed))
    n_train = training_size(n, train_fraction)
    errors: Piece = {}
    for pipeline in pipelines:
        aligned = align(coords, learning_counts(n, n_train)[pipeline])
        fits = LinearFits(flatten(aligned), size[:, :n_train, None])
        errors |= {f"{name}/{pipeline}": rmse(fits.predict(name), size) for name in regressors}
    return errors


def sensitivity_grids(
    baseline: ShapeModel, cells: Sequence[tuple[int, int]], **options: Any
) -> dict[str, Grid]:
    """A least-squares grid for each setting of Figure 4, in 2D and 3D; options of `error_grid`."""
    return {
        f"{dims}D, {name}": error_grid(model, cells, regressors=["least squares"], **options)
        for dims in (2, 3)
        for name, model in sensitivity_models(replace(baseline, dims=dims)).items()
    }


def describe_delta(delta: pd.Series) -> dict[str, float]:
    """The mean ΔRMSE over cells, with its standard error over runs, and its spread."""
    return {
        "mean": delta.mean(),
        "se": standard_error(delta.groupby("run").mean()),
        "median": delta.median(),
        "2.5%": delta.quantile(0.025),
        "97.5%": delta.quantile(0.975),
        "share negative": (delta < 0).mean(),
    }


def delta_table(grid: Grid) -> pd.DataFrame:
    """ΔRMSE beside the paper's: everywhere, near and away from the threshold, and with ridge."""
    delta, near = grid.delta("least squares"), grid.near_threshold()
    ours = {
        "least squares, all cells": delta,
        "least squares, near the threshold": delta[near],
        "least squares, away from it": delta[~near],
        "ridge, all cells": grid.delta("ridge"),
    }
    rows = {"the paper": dict(zip(("mean", "2.5%", "97.5%"), published.DELTA_RMSE, strict=True))}
    rows |= {name: describe_delta(values) for name, values in ours.items() if len(values)}
    table = pd.DataFrame.from_dict(rows, orient="index", columns=list(describe_delta(delta)))
    return table.rename_axis("source")
