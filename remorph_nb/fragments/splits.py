"""Seeded splits that keep each group whole."""

from math import ceil

import numpy as np

from remorph_nb.errors import RemorphError
from remorph_nb.landmarks import Indices, Mask

TEST_SHARE = 0.25


def held_out(groups: Indices, labels: Indices, seed: int) -> Mask:
    """The rows (n,) of a random quarter of the groups, such that both sides have every class."""
    random = np.random.default_rng(seed)
    names, classes = np.unique(groups), len(np.unique(labels))
    size = max(ceil(TEST_SHARE * len(names)), min(classes, len(names) // 2))
    for _ in range(1000):
        test = np.isin(groups, random.permutation(names)[:size])
        if len(np.unique(labels[test])) == len(np.unique(labels[~test])) == classes:
            return test
    raise RemorphError(
        f"These {len(names)} groups cannot be split so that training and test both hold every "
        "class. Each class needs at least two groups: add specimens, or pool rare classes."
    )


def vote(predicted: Indices, owners: Indices, seed: int) -> Indices:
    """Each fragment's commonest label among its breaks (breaks,); ties fall at random."""
    votes = np.random.default_rng(seed).uniform(0, 0.5, (owners.max() + 1, predicted.max() + 1))
    np.add.at(votes, (owners, predicted), 1)
    return votes.argmax(axis=1)
