"""How alike specimens are, judged by the lengths between their landmarks.

Lengths ignore pose and side, and a gap costs only those that end in it. So any two specimens can be
compared on what they share, without a superimposition for each pair.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from remorph_nb.geometry.resistant import TINY, squared_length
from remorph_nb.landmarks import Floats, Indices, Mask

MOST_LENGTHS = 400
MOST_ASKED = 200  # specimens that stand for a larger sample
NEIGHBOURS = 12


class Neighbours(NamedTuple):
    """Each specimen's nearest in shape, the nearest first. All are (specimens, neighbours).

    Attributes
    ----------
    rows : int ndarray
    distances : ndarray
        Near 1 between two specimens taken at random; infinite where too little is shared.
    log_ratios : ndarray
        Natural logarithm of the specimen's size over the neighbour's, on the part that they share.
    """

    rows: Indices
    distances: Floats
    log_ratios: Floats


def _ends(count: int) -> tuple[Indices, ...]:
    """The pairs of landmarks to measure between: all, or a fixed random choice."""
    if count * (count - 1) <= 2 * MOST_LENGTHS:
        return np.triu_indices(count, 1)
    random = np.random.default_rng(0)
    first = random.integers(count, size=MOST_LENGTHS)
    return first, (first + random.integers(1, count, size=MOST_LENGTHS)) % count


class Likeness:
    """Interlandmark distances of specimens (n, landmarks, dims), which may have gaps.

    The first `known` specimens, or all, say what is usual.

    Attributes
    ----------
    log_sizes : ndarray (n,)
        Comparable between specimens, whatever their gaps.
    """

    def __init__(self, coords: Floats, known: int | None = None) -> None:
        first, second = _ends(coords.shape[1])
        lengths = np.sqrt(squared_length(coords.take(first, 1) - coords.take(second, 1)))
        self._present = present = 1.0 - np.isnan(lengths)
        lengths = np.nan_to_num(lengths)
        counts = np.maximum(present[:known].sum(axis=0), 1)
        usual = np.ones(len(first))
        for _ in range(3):
            sizes = np.sqrt((squared_length(lengths) + 1e-100) / (present @ usual**2 + TINY))
            self._lengths = lengths / sizes[:, None]
            usual = self._lengths[:known].sum(axis=0) / counts
        self._variances = ((self._lengths - usual) ** 2 * present)[:known].sum(axis=0) / counts
        self.log_sizes = np.log(sizes)

    def nearest(self, rows: Indices, pool: Indices) -> Neighbours:
        """The neighbours of `rows` among `pool`. No specimen is its own."""
        own, other = self._lengths[rows], self._lengths[pool]
        has, other_has = self._present[rows], self._present[pool]
        own_squares, other_squares = own**2 @ other_has.T + TINY, has @ other.T**2 + TINY
        left_over = np.maximum(own_squares - (own @ other.T) ** 2 / other_squares, 0)
        squares = left_over / (2 * (has * self._variances) @ other_has.T + TINY)
        # Two specimens that share little would often look alike by chance.
        too_few = has @ other_has.T < np.maximum(has.sum(axis=1, keepdims=True) / 3, 3)
        squares[too_few | (rows[:, None] == pool)] = np.inf

        count = min(NEIGHBOURS, len(pool))
        each = np.arange(len(rows))[:, None]
        near = np.argpartition(squares, count - 1, axis=1)[:, :count]
        near = near[each, np.argsort(squares[each, near], axis=1)]
        log_ratios = np.log(own_squares[each, near] / other_squares[each, near]) / 2
        log_ratios += self.log_sizes[rows, None] - self.log_sizes[pool[near]]
        return Neighbours(pool[near], np.sqrt(squares[each, near]), log_ratios)


def parts(coords: Floats) -> Iterator[tuple[Indices, Mask]]:
    """The rows that have the same landmarks, and those landmarks, wherever there are three."""
    found: dict[bytes, list[int]] = {}
    present = ~np.isnan(coords[..., 0])
    for row in np.flatnonzero(present.sum(axis=1) >= 3).tolist():
        found.setdefault(present[row].tobytes(), []).append(row)
    for rows in found.values():
        yield np.array(rows), present[rows[0]]


def spread_over(values: Floats, most: int) -> Indices:
    """At most `most` rows, evenly over the ranks of `values`, so that row order has no say."""
    ranks = np.linspace(0, len(values) - 1, min(most, len(values))).astype(np.intp)
    return np.argsort(values, kind="stable")[ranks]
