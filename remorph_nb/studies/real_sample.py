"""Contaminated against clean on measured landmarks, over repeated random splits."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.geometry.pca import LinearFits, leading_components
from remorph_nb.geometry.procrustes import align, flatten
from remorph_nb.landmarks import Floats
from remorph_nb.runner import Piece, repeat
from remorph_nb.studies.limits import MOST_SPECIMENS, check_count, check_runs
from remorph_nb.studies.problem import Problem, Splits, prediction_problem
from remorph_nb.studies.splits import batch_size, rmse

__all__ = ["contamination_errors", "prediction_problem", "repeat_splits"]


def repeat_splits(
    score: Callable[[Splits, int], Piece],
    problem: Problem,
    train_fraction: float,
    runs: int,
    **running: Any,
) -> pd.DataFrame:
    """``score(splits, seed)`` with a row per random split; `running` is for `runner.repeat`."""
    check_runs(runs)
    settings = {"score": score, "problem": problem, "train_fraction": train_fraction}
    size = batch_size(*problem.coords.shape)
    return repeat(_score_splits, settings, runs=runs, at_once=lambda: size, **running)


def _score_splits(
    score: Callable[[Splits, int], Piece],
    problem: Problem,
    train_fraction: float,
    runs: int,
    seed: int,
) -> Piece:
    pieces = [score(splits, seed) for splits in problem.splits(train_fraction, runs, seed)]
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def contamination_errors(
    problem: Problem,
    *,
    train_fraction: float = 0.7,
    regressor: str = "ridge",
    n_components: int = 0,
    runs: int = 100,
    seed: int = 0,
    **running: Any,
) -> pd.DataFrame:
    """Test error of each pipeline on the same individuals, a row per random split.

    Classes are predicted by regressing their indicators and taking the greatest. With
    `n_components`, a PCA follows the alignment.

    Returns
    -------
    DataFrame
        ``clean`` learns everything from the training specimens. ``contaminated`` differs from it
        only in aligning before the split, and ``contaminated PCA``, if there is a PCA, only in
        running that before the split. ``ignoring shape`` guesses the mean or the commonest class.
    """
    check_count("n_components", n_components, 0, MOST_SPECIMENS)
    score = partial(_pipeline_errors, regressor, n_components)
    return repeat_splits(score, problem, train_fraction, runs, seed=seed, **running)


def _pipeline_errors(regressor: str, n_components: int, splits: Splits, seed: int) -> Piece:
    coords, y, n_train, individuals = splits
    n, known = y.shape[1], y[:, :n_train]

    def predict(rows: Floats, pca_learns_from: int) -> Floats:
        x = leading_components(rows, pca_learns_from, n_components) if n_components else rows
        return LinearFits(x, known, individuals).predict(regressor)

    def error(predicted: Floats) -> Floats:
        if y.shape[2] == 1:
            return rmse(predicted, y[..., 0])
        return (predicted.argmax(axis=2) != y[:, n_train:].argmax(axis=2)).mean(axis=1)

    clean = flatten(align(coords, n_train))
    predictions = {
        "contaminated": predict(flatten(align(coords, n)), n_train),
        "clean": predict(clean, n_train),
    }
    if n_components:
        predictions["contaminated PCA"] = predict(clean, n)
    predictions["ignoring shape"] = known.mean(axis=1, keepdims=True).repeat(n - n_train, axis=1)
    return {pipeline: error(predicted) for pipeline, predicted in predictions.items()}
