"""Figure 2 of the contamination paper: how far specimens move when another is dropped."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.geometry.procrustes import consensus, standardize
from remorph_nb.geometry.rigid import best_rotation, norm
from remorph_nb.runner import Piece, repeat
from remorph_nb.studies.limits import check_runs, check_sample
from remorph_nb.studies.shapes import ShapeModel
from remorph_nb.studies.splits import batch_size

MEASURES = ("as aligned", "common rotation removed")


def displacements(
    model: ShapeModel,
    sizes: Sequence[int] = (10, 20, 50, 100, 200),
    p: int = 10,
    runs: int = 1000,
    seed: int = 0,
    **running: Any,
) -> pd.DataFrame:
    """The mean distance between a specimen's coordinates with and without one other specimen.

    Returns a row per sample size ``n`` and run, and a column for each of `MEASURES`.
    """
    for n in sizes:
        check_sample(n, p)
    check_runs(runs)
    return repeat(
        _drop_one,
        {"model": model, "p": p},
        [{"n": n} for n in sizes],
        runs=runs,
        at_once=lambda n: batch_size(n, p, model.dims),
        seed=seed,
        **running,
    )


def _drop_one(model: ShapeModel, n: int, p: int, runs: int, seed: int) -> Piece:
    rng = np.random.default_rng(seed)
    shapes = standardize(model.simulate(n, p, runs, rng).coords, scale=True)
    stays = np.arange(n) != rng.integers(n, size=(runs, 1))
    reduced = (runs, n - 1, p, model.dims)
    before = consensus(shapes)[0][stays].reshape(reduced)
    after = consensus(shapes[stays].reshape(reduced))[0]
    turn = best_rotation((after.mT @ before).sum(axis=1, keepdims=True))
    moved = (norm(after - before), norm(after @ turn - before))
    return {name: distance.mean(axis=1) for name, distance in zip(MEASURES, moved, strict=True)}


def decay_exponents(distances: pd.DataFrame) -> pd.Series:
    """For each measure, the power of n that its mean follows."""
    means = np.log(distances.groupby("n").mean())
    return pd.Series(np.polyfit(np.log(means.index), means, 1)[0], index=means.columns)
