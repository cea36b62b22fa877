"""Steps of a prediction pipeline, for many samples at once.

Specimens lie along the axis after the batch axes, the training specimens first. A step is given
the number of leading specimens that it may learn from: all of them, if it is to be contaminated.
"""

from math import floor

import numpy as np

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.geometry.procrustes import consensus, rotate_onto, standardize
from remorph_nb.landmarks import Floats
from remorph_nb.studies.limits import check_number

PIPELINES = ("contaminated", "clean")
REGRESSORS = ("least squares", "ridge")
# Directions with less than this share of the greatest variance are those that alignment removed.
NULL_VARIANCE = 1e-13
RIDGE_PENALTIES = np.logspace(-4, 3, 22)  # in units of the mean eigenvalue


def training_size(n: int, train_fraction: float) -> int:
    """The number of training specimens, rounded half up."""
    check_number("train_fraction", train_fraction, 0, 1)
    count = floor(n * train_fraction + 0.5 + 1e-9)
    if not 3 <= count < n:
        raise RemorphError(
            f"A training share of {train_fraction:g} leaves {count} of {n} specimens to train on. "
            "Choose a share that leaves at least 3 to train on and 1 to test."
        )
    return count


def learning_counts(n: int, n_train: int) -> dict[str, int]:
    """How many specimens each pipeline's preprocessing learns from."""
    return dict(zip(PIPELINES, (n, n_train), strict=True))


def align(coords: Floats, learn_from: int) -> Floats:
    """Fit specimens (..., n, p, dims) to the mean shape of the first `learn_from`."""
    shapes = standardize(coords, scale=True)
    return rotate_onto(shapes, consensus(shapes[..., :learn_from, :, :])[1])


def flatten(coords: Floats) -> Floats:
    """A row per specimen: (..., p, dims) to (..., p * dims)."""
    return coords.reshape(*coords.shape[:-2], -1)


def centre(x: Floats, learn_from: int) -> Floats:
    """Subtract the mean of the first `learn_from` rows of (..., n, features)."""
    return x - x[..., :learn_from, :].mean(axis=-2, keepdims=True)


def principal_scores(x: Floats, learn_from: int) -> Floats:
    """Scores of rows (..., n, features) on the principal axes of the first `learn_from`.

    The axis of most variance comes first. Scores on axes without variance are zero.
    """
    x = centre(x, learn_from)
    known = x[..., :learn_from, :]
    wide = x.shape[-1] > learn_from
    values, vectors = np.linalg.eigh(known @ known.mT if wide else known.mT @ known)
    values = values[..., None, :]
    real = values > NULL_VARIANCE * values[..., -1:]
    if wide:
        scores = (x @ known.mT) @ (vectors * (real / np.sqrt(np.where(real, values, 1))))
    else:
        scores = x @ (vectors * real)
    return scores[..., ::-1]


class LinearFits:
    """Least squares and ridge with an intercept, from one decomposition.

    Parameters
    ----------
    x : ndarray (..., n, features)
        Training specimens, then test specimens.
    y : ndarray (..., n_train, targets)
    """

    def __init__(self, x: Floats, y: Floats) -> None:
        n_train = y.shape[-2]
        self._train, self._test = np.split(principal_scores(x, n_train), [n_train], axis=-2)
        self._mean = y.mean(axis=-2, keepdims=True)
        self._y = y - self._mean
        self._variances = np.square(self._train).sum(axis=-2)[..., None]
        self._moments = self._train.mT @ self._y

    def predict(self, regressor: str) -> Floats:
        """Predictions for the test specimens, (..., n_test, targets)."""
        if regressor not in REGRESSORS:
            raise unknown("regressor", regressor, REGRESSORS)
        return self._penalized(self._best_penalty() if regressor == "ridge" else 0.0)

    def _best_penalty(self) -> Floats:
        """The penalty with the least leave-one-out error among the training specimens."""
        penalties = self._variances.mean(axis=-2, keepdims=True) * RIDGE_PENALTIES
        shrink = 1 / (self._variances + penalties)
        spare = 1 - 1 / self._y.shape[-2] - np.square(self._train) @ shrink
        errors = np.zeros_like(penalties)
        for target in range(self._y.shape[-1]):
            fitted = self._train @ (shrink * self._moments[..., [target]])
            errors += np.square((self._y[..., [target]] - fitted) / spare).mean(-2, keepdims=True)
        return np.take_along_axis(penalties, errors.argmin(axis=-1, keepdims=True), axis=-1)

    def _penalized(self, penalty: Floats | float) -> Floats:
        """With no penalty, the solution of least norm."""
        divisor = np.where(self._variances > 0, self._variances + penalty, 1)
        return self._test @ (self._moments / divisor) + self._mean


def rmse(predicted: Floats, target: Floats) -> Floats:
    """Error of predictions (..., n_test, 1) for the last specimens of `target` (..., n)."""
    errors = predicted[..., 0] - target[..., -predicted.shape[-2] :]
    return np.sqrt(np.square(errors).mean(axis=-1))
