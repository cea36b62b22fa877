"""Contaminated against clean on measured landmarks, over repeated random splits."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError, listed, unknown
from remorph_nb.geometry.pca import LinearFits, leading_components
from remorph_nb.geometry.procrustes import align, flatten
from remorph_nb.geometry.rigid import centroid_size
from remorph_nb.landmarks import Floats, Landmarks
from remorph_nb.reconstruction.screening import MixedSidesWarning, screen_references
from remorph_nb.runner import Piece, repeat
from remorph_nb.studies.limits import MOST_SPECIMENS, check_count, check_runs
from remorph_nb.studies.splits import batch_size, learning_counts, rmse, training_size

SIZE = "centroid size"
TASKS = ("auto", "regression", "classification")
FEWEST_SPECIMENS = 10


@dataclass(frozen=True)
class Problem:
    """Something to predict from shape.

    Attributes
    ----------
    coords : ndarray (specimens, landmarks, dims)
    y : ndarray (specimens, 1) for regression, or (specimens, classes) of 0 and 1
    target : str
        What `y` is, for labels.
    notes : list of str
        Which specimens were left out or mirrored.
    """

    coords: Floats
    y: Floats
    target: str
    notes: list[str]

    @property
    def classifies(self) -> bool:
        """Whether the target is a class."""
        return self.y.shape[1] > 1

    @property
    def measure(self) -> str:
        """The name of the error."""
        return "share misclassified" if self.classifies else f"RMSE of {self.target}"

    def shuffled(self, runs: int, seed: int) -> tuple[Floats, Floats]:
        """`coords` and `y` in `runs` random orders, along a new first axis."""
        rng = np.random.default_rng(seed)
        orders = np.array([rng.permutation(len(self.y)) for _ in range(runs)])
        return self.coords[orders], self.y[orders]


def prediction_problem(landmarks: Landmarks, target: str = SIZE, task: str = "auto") -> Problem:
    """Set up the prediction of centroid size or of a metadata column.

    With ``task="auto"``, a column of numbers is regressed and any other is classified. Specimens
    that lack a landmark or the target are left out.
    """
    with warnings.catch_warnings(action="ignore", category=MixedSidesWarning):
        screened = screen_references(landmarks)
    bones = screened.bones
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    if target in bones.metadata:
        values, name = bones.metadata[target].replace("", None), target
    elif target == SIZE:
        values, name = pd.Series(centroid_size(bones.coords)), f"{SIZE} ({bones.unit_label})"
    else:
        raise unknown("target", target, [SIZE, *bones.metadata.columns])
    usable = values.notna().to_numpy() & ~bones.missing.any(axis=1)
    if usable.sum() < FEWEST_SPECIMENS:
        raise RemorphError(
            f"Only {usable.sum()} specimens have every landmark and a value of {target}; "
            f"at least {FEWEST_SPECIMENS} are needed. Select the landmarks that most share."
        )
    check_count("The number of specimens", usable.sum(), FEWEST_SPECIMENS, MOST_SPECIMENS)
    notes = list(screened.notes)
    if not usable.all():
        left_out = listed(np.array(bones.ids)[~usable])
        notes.append(f"Left out, for lack of a measured landmark or of {target}: {left_out}.")
    coords = bones.coords[usable]
    y = _encoded(values[usable], target, task)
    order = np.lexsort([*y.T, centroid_size(coords)])  # the order of files has no say
    return Problem(coords[order], y[order], name, notes)


def _encoded(values: pd.Series, target: str, task: str) -> Floats:
    if values.nunique() < 2:
        raise RemorphError(f"All specimens have the same {target}. Choose a target that varies.")
    numbers = pd.to_numeric(values.astype(str), errors="coerce").to_numpy(float)
    numeric = np.isfinite(numbers)
    if task == "regression" or (task == "auto" and numeric.mean() > 0.5):
        if not numeric.all():
            raise RemorphError(
                f"{target} holds {values[~numeric].iloc[0]!r}, which is not a number. "
                'Correct it, or set task to "classification".'
            )
        return numbers[:, None]
    if values.nunique() > len(values) / 2:
        raise RemorphError(
            f"{target} has {values.nunique()} classes among {len(values)} specimens, too many to "
            "learn. Choose a coarser grouping."
        )
    return pd.get_dummies(values.astype(str)).to_numpy(float)


def _split_errors(
    problem: Problem, n_train: int, regressor: str, n_components: int, runs: int, seed: int
) -> Piece:
    coords, y = problem.shuffled(runs, seed)

    def error(predicted: Floats) -> Floats:
        if problem.classifies:
            return (predicted.argmax(axis=2) != y[:, n_train:].argmax(axis=2)).mean(axis=1)
        return rmse(predicted, y[..., 0])

    errors = {}
    for pipeline, count in learning_counts(y.shape[1], n_train).items():
        x = flatten(align(coords, count))
        if n_components:
            x = leading_components(x, count, n_components)
        errors[pipeline] = error(LinearFits(x, y[:, :n_train]).predict(regressor))
    guess = y[:, :n_train].mean(axis=1, keepdims=True) + np.zeros_like(y[:, n_train:])
    return errors | {"ignoring shape": error(guess)}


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
    """Test error of both pipelines on the same individuals, a row per random split.

    Classes are predicted by regressing their indicators and taking the greatest. With
    `n_components`, a PCA follows the alignment, and learns from the same specimens.
    """
    check_count("n_components", n_components, 0, MOST_SPECIMENS)
    n_train = training_size(len(problem.y), train_fraction)
    check_runs(runs)
    return repeat(
        _split_errors,
        {
            "problem": problem,
            "n_train": n_train,
            "regressor": regressor,
            "n_components": n_components,
        },
        runs=runs,
        at_once=lambda: batch_size(*problem.coords.shape),
        seed=seed,
        **running,
    )
