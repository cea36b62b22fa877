"""Which group a preserved part belongs to, if any: discriminant analysis with typicality."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax, stdtr

from remorph_nb.geometry.pca import principal_scores
from remorph_nb.geometry.procrustes import consensus, rotate_onto, standardize
from remorph_nb.geometry.rigid import centroid_size
from remorph_nb.landmarks import Floats, Indices

ATYPICAL = 0.02  # below this typicality for every group, a fossil belongs to none of them
LEAST_SHRINKAGE = 0.05
BORROWED = 5  # a group's usual distance borrows as much as this many specimens from all groups


class _Discriminant:
    """Mahalanobis distances to group means in shape and log size, with Ledoit-Wolf shrinkage."""

    def __init__(self, parts: Floats, groups: Indices, count: int) -> None:
        shapes, self._mean = consensus(standardize(parts, scale=True))
        sizes = np.log(centroid_size(parts))
        self._counts = np.bincount(groups, minlength=count)
        members = (groups == np.arange(count)[:, None]) / np.maximum(self._counts, 1)[:, None]
        rows = np.c_[shapes.reshape(len(parts), -1), sizes]
        self._centres = members @ rows
        # With hardly two of a kind, the spread of the whole sample stands in for that of a group.
        pooled = len(parts) - np.count_nonzero(self._counts) >= 3
        within = rows - (self._centres[groups] if pooled else rows.mean(axis=0))
        # Size is given the weight of an average direction of shape, at least; else shrinkage
        # towards a sphere would depend on which of them varies more.
        variances = (within**2).sum(axis=0) + 1e-18
        self._weights = np.ones(rows.shape[1])
        self._weights[-1] = np.sqrt(variances[:-1].sum() / variances[-1] / 4)
        within *= self._weights

        scores, squares = principal_scores(within)
        self._axes = within.T @ scores / np.sqrt(squares)
        (n, features), spectrum = within.shape, squares / len(within)
        sphere = spectrum.sum() / features + 1e-18
        anisotropy = (spectrum**2).sum() - features * sphere**2
        noise = (((within**2).sum(axis=1) ** 2).mean() - (spectrum**2).sum()) / n
        shrinkage = np.clip(noise / max(anisotropy, 1e-36), LEAST_SHRINKAGE, 1)
        self._floor = shrinkage * sphere
        self._gains = 1 / self._floor - 1 / (self._floor + (1 - shrinkage) * spectrum)

    def squared_distances(self, parts: Floats) -> Floats:
        """(n, groups), allowing for the error of each mean; infinite to a group without members."""
        shapes = rotate_onto(standardize(parts, scale=True), self._mean)
        rows = np.c_[shapes.reshape(len(parts), -1), np.log(centroid_size(parts))]
        squares = np.full((len(parts), len(self._counts)), np.inf)
        for group in np.flatnonzero(self._counts):
            offsets = (rows - self._centres[group]) * self._weights
            square = (offsets**2).sum(axis=1) / self._floor - (
                offsets @ self._axes
            ) ** 2 @ self._gains
            squares[:, group] = np.maximum(square, 1e-12) / (1 + 1 / self._counts[group])
        return squares


class Attribution:
    """Posterior probabilities and typicality probabilities, both calibrated out of fold.

    Parameters
    ----------
    parts : ndarray (specimens, preserved, dims)
    groups, folds : int ndarray (specimens,)
        Groups are numbered from 0, and the specimens of an animal share a fold.

    Attributes
    ----------
    accuracy : float
        The share of held-out references that were attributed rightly, among those whose group
        had other members; NaN if there are none.
    """

    def __init__(self, parts: Floats, groups: Indices, folds: Indices) -> None:
        count = groups.max() + 1
        self._model = _Discriminant(parts, groups, count)
        held_out = np.empty((len(parts), count))
        for fold in np.unique(folds):
            test = folds == fold
            model = _Discriminant(parts[~test], groups[~test], count)
            held_out[test] = model.squared_distances(parts[test])
        own = held_out[np.arange(len(parts)), groups]
        known = np.isfinite(own)
        self.accuracy = (
            float(np.mean(held_out.argmin(axis=1) == groups, where=known))
            if known.any()
            else np.nan
        )

        # Log distances to one's own group are taken as normal, with a mean for each group.
        enough = known.sum() >= 3
        logs = np.log(own[known] if enough else held_out.min(axis=1))
        owners = groups[known] if enough else groups
        sums = np.bincount(owners, logs - logs.mean(), count)
        self._usual = logs.mean() + sums / (np.bincount(owners, minlength=count) + BORROWED)
        self._freedom = len(logs) - 1
        self._spread = logs.std(ddof=1) * np.sqrt(1 + 1 / len(logs)) + 1e-9

        def surprise(log_sharpness: float) -> float:
            scores = log_softmax(-np.exp(log_sharpness) * np.log(held_out[known]), axis=1)
            # One doubted specimen keeps a sample without errors from promising certainty.
            doubt = np.sort(scores, axis=1)[:, -2:].min(axis=1)
            return -scores[np.arange(len(scores)), groups[known]].sum() - doubt[
                np.isfinite(doubt)
            ].sum() / len(scores)

        best = minimize_scalar(surprise, bounds=(-3, 5), method="bounded").x if enough else 0.0
        self._sharpness = np.exp(best)

    def judge(self, parts: Floats) -> tuple[Floats, Floats]:
        """Probability and typicality, each (fossils, groups).

        Typicality is the share of a group's own members that lie further from its mean. A fossil
        that is atypical of every group has NaN for probabilities.
        """
        logs = np.log(self._model.squared_distances(parts))
        typicality = stdtr(self._freedom, (self._usual - logs) / self._spread)
        probability = softmax(-self._sharpness * logs, axis=1)
        probability[typicality.max(axis=1) < ATYPICAL] = np.nan
        return probability, typicality
