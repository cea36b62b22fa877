"""Which step leaks most when it comes before the split, on groups that do not differ."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.geometry.pca import leading_components
from remorph_nb.geometry.procrustes import align, flatten
from remorph_nb.landmarks import Floats, Indices
from remorph_nb.runner import Piece, repeat
from remorph_nb.studies.limits import check_count, check_runs, check_sample
from remorph_nb.studies.shapes import ShapeModel
from remorph_nb.studies.splits import (
    TRAIN_FRACTION,
    batch_size,
    learning_counts,
    standard_error,
    training_size,
)

COMPONENTS_KEPT, COORDINATES_KEPT = 10, 5


def _group_means(x: Floats, labels: Indices) -> Floats:
    """(runs, groups, features), from as many leading specimens as there are `labels`."""
    members = np.eye(labels.max() + 1)[labels].T
    return members / members.sum(axis=1, keepdims=True) @ x[:, : len(labels)]


def _components(x: Floats, labels: Indices) -> Floats:
    return leading_components(x, len(labels), COMPONENTS_KEPT)


def _best_coordinates(x: Floats, labels: Indices) -> Floats:
    """The coordinates with the greatest F ratio between the groups."""
    between = _group_means(x, labels)[:, labels].var(axis=1)
    ranks = np.argsort(-between / x[:, : len(labels)].var(axis=1), axis=1)
    return np.take_along_axis(x, ranks[:, None, :COORDINATES_KEPT], axis=2)


def _between_group_components(x: Floats, labels: Indices) -> Floats:
    means = _group_means(x, labels)
    groups = means.shape[1]
    return leading_components(np.concatenate([means, x], axis=1), groups, groups - 1)[:, groups:]


# Each is given the labels of the leading specimens that it may learn from.
REDUCTIONS: dict[str, Callable[[Floats, Indices], Floats]] = {
    "PCA": _components,
    "feature selection": _best_coordinates,
    "between-group PCA": _between_group_components,
}


def _accuracy(x: Floats, labels: Indices, n_train: int) -> Floats:
    """The share of test specimens that lie nearest their own group's training mean."""
    means = _group_means(x, labels[:n_train])
    nearness = x[:, n_train:] @ means.mT - np.square(means).sum(axis=2)[:, None] / 2
    return (nearness.argmax(axis=2) == labels[n_train:]).mean(axis=1)


def _step_accuracies(n: int, p: int, dims: int, groups: int, runs: int, seed: int) -> Piece:
    model = ShapeModel(dims, noise=0.05, shear=0.0, shear_noise=0.0)
    coords = model.simulate(n, p, runs, np.random.default_rng(seed)).coords
    labels, n_train = np.arange(n) % groups, training_size(n, TRAIN_FRACTION)
    clean = flatten(align(coords, n_train))
    by_group = np.empty_like(coords)
    for members in labels == np.arange(groups)[:, None]:
        by_group[:, members] = align(coords[:, members], members.sum())
    features = {
        "alignment/contaminated": flatten(align(coords, n)),
        "alignment/clean": clean,
        "per-group alignment/contaminated": flatten(by_group),
        "per-group alignment/clean": clean,  # a new specimen has no group to be aligned with
    }
    for step, reduce in REDUCTIONS.items():
        for pipeline, count in learning_counts(n, n_train).items():
            features[f"{step}/{pipeline}"] = reduce(clean, labels[:count])
    return {name: _accuracy(x, labels, n_train) for name, x in features.items()}


def leaky_steps(
    n: int = 60,
    p: int = 30,
    dims: int = 2,
    groups: int = 3,
    runs: int = 200,
    seed: int = 0,
    **running: Any,
) -> pd.DataFrame:
    """Nearest-mean accuracy with each step before and after a 70:30 split. Chance is 1 / groups.

    Returns a row per step, the worst leak last: ``contaminated``, ``clean`` and their paired
    difference ``leak``, each with a standard error.
    """
    check_sample(n, p)
    check_count("The number of groups", groups, 2, max(2, n // 4))
    check_runs(runs)
    accuracies = repeat(
        _step_accuracies,
        {"n": n, "p": p, "dims": dims, "groups": groups},
        runs=runs,
        at_once=lambda: batch_size(n, p, dims),
        seed=seed,
        **running,
    )
    accuracies.columns = accuracies.columns.str.split("/", expand=True)
    rows = {}
    for step in accuracies.columns.unique(0):
        pair = accuracies[step].eval("leak = contaminated - clean")
        rows[step] = pd.concat([pair.mean(), standard_error(pair).add_suffix("_se")])
    return pd.DataFrame(rows).T.rename_axis("step").sort_values("leak")
