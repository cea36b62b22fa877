"""One right and two wrong ways to test a classifier, and the experiments that tell them apart."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.fragments.classifiers import CLASSIFIERS, NEIGHBOURS, fit_and_predict
from remorph_nb.fragments.splits import held_out
from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.runner import Piece, repeat

PROTOCOLS = {
    "wrong_split_by_break": "Wrong: split by break",
    "wrong_bootstrap_then_split": "Wrong: bootstrap, then split",
    "split_by_fragment": "Right: split by fragment",
}
SIX_CLASSIFIERS = [name for name in CLASSIFIERS if name != "naive_bayes"]
MOST_CELLS = 5_000_000


def random_data_experiment(
    protocols: Sequence[str] = ("split_by_fragment",),
    classifiers: Sequence[str] = SIX_CLASSIFIERS,
    *,
    fragments: int = 200,
    breaks: int = 7,
    fragment_features: int = 34,
    break_features: int = 6,
    copies: int = 100,
    trials: int = 100,
    seed: int = 0,
    **running: Any,
) -> pd.DataFrame:
    """Classify pure noise, on which an honest test gives 50%. Neighbours use k = 1.

    `copies` is how many times as many fragments the bootstrap draws as there are.
    Returns ``protocol``, ``classifier``, and ``accuracy`` and ``sd`` over trials in percent.
    """
    for protocol in protocols:
        if protocol not in PROTOCOLS:
            raise unknown("protocol", protocol, PROTOCOLS)
    if fragments < 16 or min(breaks, break_features, copies) < 1 or fragment_features < 0:
        raise RemorphError("Ask for at least 16 fragments, one break, break feature and copy.")
    if fragments * max(breaks, copies) * (fragment_features + breaks * break_features) > MOST_CELLS:
        raise RemorphError(f"That is over {MOST_CELLS} values. Ask for fewer fragments or copies.")
    design = {"shape": (fragments, breaks, fragment_features, break_features), "copies": copies}
    cells = [{"protocol": way, "classifier": name} for way, name in product(protocols, classifiers)]
    return mean_accuracy(
        repeat(_random_trial, design, cells, runs=trials, seed=seed, progress="Trials", **running)
    )


def mean_accuracy(repeats: pd.DataFrame) -> pd.DataFrame:
    """Each cell's mean ``accuracy`` and its ``sd`` in percent, over the runs and their folds."""
    scores = 100 * repeats["accuracy"].explode().astype(float)
    by_cell = scores.groupby(repeats.index.names[:-1], sort=False)
    return by_cell.agg(accuracy="mean", sd="std").reset_index()


def accuracy_on(
    test: Mask, features: Floats, labels: Indices, classifier: str, seed: int, k: int = NEIGHBOURS
) -> float:
    """Train on the rows outside `test` and score on it. Gaps get the training rows' mean."""
    if np.isnan(features).any():
        known = ~np.isnan(features[~test])
        means = np.nansum(features[~test], axis=0) / np.maximum(known.sum(axis=0), 1)
        features = np.where(np.isnan(features), means, features)
    if classifier == "neural_network":  # it takes most of a full run, so single precision pays
        features = features.astype(np.float32)
    train = features[~test], labels[~test]
    predicted = fit_and_predict(classifier, *train, features[test], seed=seed, neighbours=k)
    return float(np.mean(predicted == labels[test]))


def _random_trial(
    protocol: str, classifier: str, shape: tuple[int, int, int, int], copies: int, seed: int
) -> Piece:
    fragments, breaks, fragment_features, break_features = shape
    random = np.random.default_rng(seed)
    whole = random.random((fragments, fragment_features))
    own = random.random((fragments, breaks, break_features))
    labels = random.integers(2, size=fragments)
    if protocol == "wrong_bootstrap_then_split":
        owners = random.integers(fragments, size=copies * fragments)
        features = np.hstack([whole, own.reshape(fragments, -1)])[owners]
    else:
        owners = np.repeat(np.arange(fragments), breaks)
        features = np.hstack([whole[owners], own.reshape(len(owners), -1)])
    groups = owners if protocol == "split_by_fragment" else np.arange(len(owners))
    test = held_out(groups, labels[owners], seed + 1)
    return {
        "accuracy": np.array(accuracy_on(test, features, labels[owners], classifier, seed, k=1))
    }
