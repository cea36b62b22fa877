"""The diagonal of the error grids: where it lies, and what it moves with."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.studies import published
from remorph_nb.studies.grid import Grid, describe_delta, error_grid
from remorph_nb.studies.shapes import ShapeModel

COARSE_STEP = 3


def peaks(grid: Grid) -> pd.Series:
    """For each sample size, the landmark count at which clean least squares does worst.

    Errors have a heavy tail there, so runs are averaged as logarithms.
    """
    return _peaks(np.log(grid.errors["least squares", "clean"]).groupby(["n", "p"]).mean())


def _peaks(by_cell: pd.Series) -> pd.Series:
    return by_cell.unstack("p").idxmax(axis=1)


def fit_diagonal(grid: Grid) -> tuple[float, float]:
    """The slope and intercept of the line through the `peaks`."""
    return _line(peaks(grid))


def _line(found: pd.Series) -> tuple[float, float]:
    slope, intercept = np.polyfit(found.index, found, 1)
    return slope, intercept


def diagonal_cells(dims: int, coarse: bool = False) -> list[tuple[int, int]]:
    """Sample sizes and landmark counts among which the diagonal runs at any training share."""
    size_step, landmark_step = (50, 6) if coarse else (10, 5 - dims)
    return list(product(range(20, 121, size_step), range(4, 125 // dims, landmark_step)))


def locate_diagonal(
    model: ShapeModel, sizes: Sequence[int], train_fraction: float, runs: int, **options: Any
) -> Grid:
    """A grid of the landmark counts around each sample size's peak.

    A coarse scan, which uses neither the paper's line nor the threshold, finds the peaks first.
    """
    options |= {"train_fraction": train_fraction, "pipelines": ["clean"]}
    options |= {"regressors": ["least squares"]}
    scan = [(n, p) for n in sizes for p in range(3, n // model.dims + 8, COARSE_STEP)]
    rough = peaks(error_grid(model, scan, runs=max(3, runs // 3), **options))
    close = [
        (n, p)
        for n, peak in rough.items()
        for p in range(max(3, peak - COARSE_STEP), peak + COARSE_STEP + 1)
    ]
    return error_grid(model, close, runs=runs, **options)


def boundary_table(
    model: ShapeModel,
    sizes: Sequence[int] = (20, 40, 60, 80, 100),
    fractions: Sequence[float] = (0.5, 0.7, 0.9),
    runs: int = 9,
    **options: Any,
) -> pd.DataFrame:
    """The diagonal's slope in 2D and 3D for each training share, beside both explanations."""
    rows = []
    for dims, fraction in product((2, 3), fractions):
        grid = locate_diagonal(replace(model, dims=dims), sizes, fraction, runs, **options)
        slope, intercept = fit_diagonal(grid)
        rows.append(
            {
                "dims": dims,
                "train_fraction": fraction,
                "slope": slope,
                "se": _slope_error(grid),
                "intercept": intercept,
                "threshold_slope": fraction / dims,
                "paper_slope": published.DIAGONAL_SLOPE[dims],
            }
        )
    return pd.DataFrame(rows)


def _slope_error(grid: Grid, resamples: int = 60) -> float:
    """The spread of the slope when the runs are resampled."""
    logs = np.log(grid.errors["least squares", "clean"]).unstack("run")
    count = logs.shape[1]
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), resamples)
    slopes = [_line(_peaks(logs @ weights))[0] for weights in draws]
    return round(float(np.std(slopes, ddof=1)), 9)


def sensitivity_table(grids: Mapping[str, Grid]) -> pd.DataFrame:
    """Each setting's typical error, diagonal and ΔRMSE away from the threshold."""
    rows = {}
    for name, grid in grids.items():
        away = describe_delta(grid.delta("least squares")[~grid.near_threshold()])
        rows[name] = {
            "median_rmse": grid.errors["least squares", "clean"].median(),
            "slope": fit_diagonal(grid)[0],
            "delta_away_from_threshold": away["mean"],
            "se": away["se"],
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("setting")
