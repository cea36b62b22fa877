"""Shallow regression trees, one per output, grown side by side."""

import numpy as np

from remorph_nb.errors import RemorphError
from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.reconstruction.regressors.columnwise import ColumnwiseRegressor

DEEPEST = 10
TIE = 1e-9  # gains this close are equal, and the earlier input wins: rounding has no say


class CoordinateTrees(ColumnwiseRegressor):
    """A least-squares tree per output: the paper's depth, and otherwise R's ``rpart`` defaults.

    Parameters
    ----------
    max_depth : int
        At most 10.
    min_split, min_leaf : int
        The fewest specimens in a node that is split, and in a leaf.
    complexity : float
        A split is kept if it explains this share of the output's variance.

    Attributes
    ----------
    feature_, threshold_, value_ : ndarray (nodes, m)
        Node i has children 2i + 1 and 2i + 2. A leaf's feature is -1.
    """

    def __init__(
        self, max_depth: int = 3, min_split: int = 20, min_leaf: int = 7, complexity: float = 0.01
    ) -> None:
        self.max_depth = max_depth
        self.min_split = min_split
        self.min_leaf = min_leaf
        self.complexity = complexity

    def _fit(self, inputs: Floats, outputs: Floats) -> None:
        self._require_positive("max_depth", "min_leaf")
        if self.max_depth > DEEPEST:
            raise RemorphError(f"max_depth is {self.max_depth}; use at most {DEEPEST}.")
        branches = 2**self.max_depth - 1
        shape = (2 * branches + 1, outputs.shape[1])
        self.feature_ = np.full(shape, -1)
        self.threshold_, self.value_, gain = np.zeros((3, *shape))
        price = self.complexity * len(outputs) * outputs.var(axis=0)
        node_of = np.zeros(outputs.shape, dtype=int)
        for node in range(len(gain)):
            members = node_of == node
            counts = members.sum(axis=0)
            self.value_[node] = (outputs * members).sum(axis=0) / np.maximum(counts, 1)
            if node >= branches:
                continue
            residuals = (outputs - self.value_[node]) * members
            worthwhile = (residuals**2).sum(axis=0) > price
            trees = np.flatnonzero(worthwhile & (counts >= self.min_split))
            feature, threshold, gain[node, trees] = _best_splits(
                inputs, residuals[:, trees], members[:, trees], self.min_leaf
            )
            self.feature_[node, trees], self.threshold_[node, trees] = feature, threshold
            child = 2 * node + 1 + (inputs[:, feature] >= threshold)
            node_of[:, trees] = np.where(members[:, trees], child, node_of[:, trees])

        profit = np.zeros(shape)
        for node in reversed(range(branches)):
            below = profit[2 * node + 1] + profit[2 * node + 2]
            profit[node] = np.where(gain[node] > 0, np.maximum(gain[node] - price + below, 0), 0)
        self.feature_[profit == 0] = -1

    def _predict(self, inputs: Floats) -> Floats:
        trees = np.arange(self.value_.shape[1])
        node = np.zeros((len(inputs), len(trees)), dtype=int)
        while ((feature := self.feature_[node, trees]) >= 0).any():
            right = np.take_along_axis(inputs, feature, axis=1) >= self.threshold_[node, trees]
            node = np.where(feature >= 0, 2 * node + 1 + right, node)
        return self.value_[node, trees]


def _best_splits(
    inputs: Floats, residuals: Floats, members: Mask, min_leaf: int
) -> tuple[Indices, Floats, Floats]:
    """Each tree's best feature, threshold and fall in squared error (0 if none), each (m,).

    `residuals` (n, m) are centred within the node, whose specimens `members` (n, m) marks.
    """
    total = members.sum(axis=0)
    feature, last_left, best = np.zeros(len(total), dtype=int), *np.zeros((2, len(total)))
    # The gain of a split is the squared sum on its left, times a factor set by the count there.
    left = np.arange(len(inputs) + 1)
    right = total[:, None] - left
    allowed = np.minimum(left, right) >= min_leaf
    factors = np.where(allowed, total[:, None] / np.maximum(left * right, 1), 0)
    starts = np.arange(len(total))[:, None] * len(left)
    residuals, members = np.ascontiguousarray(residuals.T), np.ascontiguousarray(members.T)
    for index, values in enumerate(inputs.T):
        order = np.argsort(values)
        gains = residuals.take(order, axis=1).cumsum(axis=1) ** 2
        gains *= factors.take(starts + members.take(order, axis=1).cumsum(axis=1))
        gains[:, np.flatnonzero(np.diff(values[order]) <= TIE * np.ptp(values))] = 0
        peak = gains.max(axis=1)
        better = peak > best * (1 + TIE)
        position = (gains[better] >= peak[better, None] * (1 - TIE)).argmax(axis=1)
        feature[better], best[better] = index, peak[better]
        last_left[better] = values[order[position]]
    values = inputs.T[feature]
    beyond = members & (values > last_left[:, None])
    first_right = np.where(beyond, values, np.inf).min(axis=1)
    return feature, (last_left + first_right) / 2, best
