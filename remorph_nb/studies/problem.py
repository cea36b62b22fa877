"""Something to predict from measured landmarks, and its random splits."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError, listed, unknown
from remorph_nb.geometry.procrustes import align
from remorph_nb.geometry.rigid import centroid_size, norm
from remorph_nb.landmarks import Floats, Indices, Landmarks, LandmarkSet
from remorph_nb.reconstruction.screening import MixedSidesWarning, screen_references
from remorph_nb.studies.limits import MOST_SPECIMENS, check_count
from remorph_nb.studies.splits import training_size
from remorph_nb.tables.numbers import is_number, mark_meanings, parse_number
from remorph_nb.tables.vocabulary import is_unknown

SIZE = "centroid size"
TASKS = ("auto", "regression", "classification")
FEWEST_INDIVIDUALS = 10
# Saving scaled coordinates to a few decimals leaves sizes that differ by about this share.
ROUNDING = 1e-3


class Splits(NamedTuple):
    """Random orders of one sample, in each of which the first `n_train` specimens train.

    `coords` is (runs, n, landmarks, dims) and `y` is (runs, n, targets). `individuals`
    (n_train,) says which training specimens are repeats, if the sample has any.
    """

    coords: Floats
    y: Floats
    n_train: int
    individuals: Indices | None = None


@dataclass(frozen=True)
class Problem:
    """Something to predict from shape.

    Attributes
    ----------
    coords : ndarray (specimens, landmarks, dims)
    y : ndarray (specimens, 1) for regression, or (specimens, classes) of 0 and 1
    individuals : int ndarray (specimens,)
        Numbers from 0, which the repeats of one individual share.
    target, label : str
        What to call `y` and the sample.
    classes : list of str
        The columns of `y`; empty for regression.
    notes : list of str
        Which specimens were left out, mirrored or taken for repeats.
    """

    coords: Floats
    y: Floats
    individuals: Indices
    target: str
    label: str
    classes: list[str]
    notes: list[str]

    @property
    def classifies(self) -> bool:
        """Whether the target is a class."""
        return bool(self.classes)

    @property
    def measure(self) -> str:
        """The name of the error."""
        return (
            f"misclassification rate of {self.target}" if self.classes else f"RMSE of {self.target}"
        )

    def describe(self) -> str:
        """Name the target, with its classes or its range."""
        counts = zip(self.classes, self.y.sum(axis=0), strict=False)
        classes = listed([f"{name} ({count:.0f})" for name, count in counts], 30)
        values = classes or f"a number from {self.y.min():.4g} to {self.y.max():.4g}"
        count = self.individuals.max() + 1
        repeats = f" of {count} individuals, which no split parts" if count < len(self.y) else ""
        return f"The target is {self.target}: {values}. There are {len(self.y)} specimens{repeats}."

    def splits(self, train_fraction: float, runs: int, seed: int) -> Iterator[Splits]:
        """Split `runs` times by individual. Splits without repeats come as a single batch."""
        rng, n, count = np.random.default_rng(seed), len(self.y), self.individuals.max() + 1
        places = np.array([rng.permutation(count).argsort() for _ in range(runs)])
        orders = np.argsort(places[:, self.individuals], axis=1, kind="stable")
        if count == n:
            yield Splits(self.coords[orders], self.y[orders], training_size(n, train_fraction))
            return
        for order in orders:
            who = self.individuals[order]
            n_train = training_size(n, train_fraction, who)
            yield Splits(self.coords[None, order], self.y[None, order], n_train, who[:n_train])


def possible_targets(bones: LandmarkSet) -> list[str]:
    """Centroid size and the metadata columns."""
    return list(dict.fromkeys([SIZE, *bones.metadata.columns]))


def prediction_problem(
    landmarks: Landmarks, target: str = SIZE, task: str = "auto", confirm: bool = False
) -> Problem:
    """Set up the prediction of centroid size or of a metadata column.

    With ``task="auto"``, a column of numbers is regressed and any other is classified. Specimens
    that lack a landmark, or whose target is unknown (``NA``, ``?``, ``M?``), are left out.
    `confirm` accepts sizes that look like a mix of units.
    """
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    with warnings.catch_warnings(action="ignore", category=MixedSidesWarning):
        screened = screen_references(landmarks, confirm)
    bones, notes = screened.bones, list(screened.notes)
    values, name = _target_column(bones, target)
    complete = ~bones.missing.any(axis=1)
    known = ~values.map(is_unknown).to_numpy(bool)
    for left_out, lack in ((~complete, "a landmark"), (complete & ~known, f"a known {target}")):
        if left_out.any():
            ids = listed(values.index[left_out])
            notes.append(f"Left out {left_out.sum()}, for lack of {lack}: {ids}.")
    usable = complete & known
    coords, individuals = bones.coords[usable], screened.individuals[usable]
    if len(set(individuals)) < FEWEST_INDIVIDUALS:
        raise RemorphError(
            f"Only {len(set(individuals))} different individuals have every landmark and a known "
            f"{target}; at least {FEWEST_INDIVIDUALS} are needed. Add specimens, or select the "
            "landmarks that most share."
        )
    check_count("The number of specimens", len(coords), FEWEST_INDIVIDUALS, MOST_SPECIMENS)
    if name not in bones.metadata and _size_is_gone(coords):
        raise RemorphError(
            "These specimens were scaled to one size before they were saved, so their centroid "
            "size cannot be predicted. Give the raw landmarks, or take a metadata column as the "
            f"target ({listed(bones.metadata.columns, 20) or 'there is none yet'})."
        )
    y, classes = _encoded(values[usable], target, task)
    order = np.lexsort([*y.T, centroid_size(coords)])  # the order of files has no say
    numbered = pd.factorize(individuals[order])[0]
    return Problem(coords[order], y[order], numbered, name, bones.label, classes, notes)


def _target_column(bones: LandmarkSet, target: str) -> tuple[pd.Series, str]:
    """The target's values by specimen id, and its name."""
    if target in bones.metadata:
        return bones.metadata[target], target
    if target != SIZE:
        raise unknown("target", target, possible_targets(bones))
    return pd.Series(centroid_size(bones.coords), bones.ids), f"{SIZE} ({bones.unit_label})"


def _size_is_gone(coords: Floats) -> bool:
    """Whether these are Procrustes coordinates, tangent coordinates or Bookstein coordinates.

    A full Procrustes fit or a tangent projection leaves sizes that differ from 1 by half the
    squared Procrustes distance. Bookstein's baseline leaves two landmarks that never move.
    """
    sizes, shapes = centroid_size(coords), align(coords, len(coords))
    leftover = np.std(norm(shapes - shapes.mean(axis=0)) ** 2)
    fixed = np.ptp(coords, axis=0).max(axis=1) <= 1e-9 * sizes.mean()
    return bool(np.log(sizes).std() < ROUNDING + leftover or fixed.sum() >= 2)


def _encoded(values: pd.Series, target: str, task: str) -> tuple[Floats, list[str]]:
    """The columns to regress on shape, and the classes that they stand for."""
    texts = values.astype(str).str.strip()
    if texts.nunique() < 2:
        raise RemorphError(f"All specimens have the same {target}. Choose a target that varies.")
    numeric = texts.map(is_number).mean() > 0.5
    if task == "regression" and not numeric:
        examples = listed(texts.unique(), 3)
        raise RemorphError(f"{target} is not a number: it holds {examples}. Choose another target.")
    if numeric and task != "classification":
        marks, numbers = mark_meanings(texts, ","), []
        for specimen, text in texts.items():
            try:
                numbers.append([parse_number(text, marks)])
            except ValueError as error:
                raise RemorphError(f"The {target} of specimen {specimen}: {error}") from None
        return np.array(numbers), []
    if texts.nunique() > len(texts) / 2:
        raise RemorphError(
            f"{target} has {texts.nunique()} classes among {len(texts)} specimens, too many to "
            "learn. Choose a coarser grouping."
        )
    indicators = pd.get_dummies(texts)
    return indicators.to_numpy(float), list(indicators.columns)
