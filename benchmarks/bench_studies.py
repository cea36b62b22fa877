"""Contamination grids against ktch and scikit-learn."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from ktch.landmark import GeneralizedProcrustesAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error
from timing import Result, best_time, print_table

from remorph_nb.geometry.procrustes import flatten
from remorph_nb.studies.grid import LANDMARKS, SIZES, error_grid
from remorph_nb.studies.shapes import ShapeModel
from remorph_nb.studies.splits import training_size

RUNS = 5


def peer_grid(model: ShapeModel, cells: Sequence[tuple[int, int]]) -> list[float]:
    """One run of both pipelines for each cell."""
    rng, errors = np.random.default_rng(0), []
    for n, p in cells:
        (coords,), (size,) = model.simulate(n, p, 1, rng)
        rows, split = flatten(coords), training_size(n, 0.7)
        procrustes = GeneralizedProcrustesAnalysis(n_dim=model.dims)
        contaminated = np.split(procrustes.fit_transform(rows), [split])
        clean = procrustes.fit_transform(rows[:split]), procrustes.transform(rows[split:])
        for train, test in (contaminated, clean):
            predicted = LinearRegression().fit(train, size[:split]).predict(test)
            errors.append(root_mean_squared_error(size[split:], predicted))
    return errors


def time_grid(name: str, dims: int, cells: Sequence[tuple[int, int]]) -> Result:
    model = ShapeModel(dims)
    ours = best_time(
        lambda: error_grid(model, cells, runs=RUNS, regressors=["least squares"], n_jobs=1), 2
    )
    theirs = RUNS * best_time(lambda: peer_grid(model, cells), 1)
    job = f"{dims}D grid, {name}, {RUNS} runs (peer timed on 1)"
    return Result(job, ours, "ktch + LinearRegression", theirs)


def run() -> Iterator[Result]:
    cells = list(product(SIZES, LANDMARKS))
    yield time_grid(f"{len(cells)} cells", 2, cells)
    yield time_grid(f"{len(cells)} cells", 3, cells)
    yield time_grid("one cell of 20 x 4", 2, [(20, 4)])
    yield time_grid("one cell of 2000 x 64", 3, [(2000, 64)])


if __name__ == "__main__":
    print_table(run())
