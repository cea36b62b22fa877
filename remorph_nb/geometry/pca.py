"""Principal component analysis (PCA), and regression on its scores.

Leading axes hold separate samples, which are solved together. Where a step learns from only some
of the rows, those come first.
"""

import numpy as np

from remorph_nb.errors import unknown
from remorph_nb.landmarks import Floats, Indices

REGRESSORS = ("least squares", "ridge")
RIDGE_PENALTIES = np.logspace(-4, 3, 22)  # in units of the mean eigenvalue
# Less variance than this is rounding error: as a share of the greatest, and in forms of unit size.
NULL_SHARE, NULL_SQUARES = 1e-11, 1e-22


def centre_rows(rows: Floats, learn_from: int) -> Floats:
    """Subtract the mean of the first `learn_from` of the rows (..., n, features)."""
    return rows - rows[..., :learn_from, :].mean(axis=-2, keepdims=True)


def principal_scores(centred_rows: Floats, learn_from: int | None = None) -> tuple[Floats, Floats]:
    """PCA through the smaller of the two Gram matrices, without its null directions.

    Parameters
    ----------
    centred_rows : ndarray (..., rows, features)
    learn_from : int, optional
        Find the axes from this many leading rows, and project the others onto them.

    Returns
    -------
    unit_scores : ndarray (..., rows, components)
        Over the rows learned from, the columns are orthonormal and skewed to the right. A sample
        of lower rank than the others ends in columns of zeros.
    squares : ndarray (..., components)
        Sum of squares along each component, largest first.
    """
    known = centred_rows[..., :learn_from, :]
    count, features = known.shape[-2:]
    wide = count <= features
    squares, vectors = np.linalg.eigh(known @ known.mT if wide else known.mT @ known)
    real = squares > np.maximum(NULL_SHARE * squares[..., -1:], NULL_SQUARES)
    kept = slice(-1, -1 - real.sum(axis=-1).max(), -1)
    real, squares, vectors = real[..., None, kept], squares[..., None, kept], vectors[..., kept]
    inverse = real / np.where(real, squares, 1)
    if wide:
        projected = centred_rows[..., count:, :] @ known.mT @ (vectors * inverse)
        scores = np.concatenate([vectors * real, projected], axis=-2)
    else:
        scores = centred_rows @ (vectors * np.sqrt(inverse))
    learned = scores[..., :count, :]
    skew = np.einsum("...nc,...nc,...nc->...c", learned, learned, learned)
    scores *= np.where(skew < 0, -1.0, 1.0)[..., None, :]
    return scores, (squares * real)[..., 0, :]


def leading_components(rows: Floats, learn_from: int, count: int) -> Floats:
    """Scores (..., n, count) on the first principal components of the first `learn_from` rows."""
    unit_scores, squares = principal_scores(centre_rows(rows, learn_from), learn_from)
    return unit_scores[..., :count] * np.sqrt(squares[..., None, :count])


def _left_out_distances(residual_squares: Floats, leverages: Floats) -> Floats:
    """Closed-form leave-one-out (PRESS) residuals, (..., rows, models), of fits with an intercept.

    They are infinite where a row determines its own fit.
    """
    slack = 1 - 1 / leverages.shape[-2] - leverages
    distances = np.sqrt(np.maximum(residual_squares, 0)) / np.maximum(slack, 1e-9)
    return np.where(slack > 1e-6, distances, np.inf)


def leave_one_out_errors(unit_scores: Floats, centred_targets: Floats) -> Floats:
    """Mean leave-one-out error of least squares on the first 1, 2, ... components of one sample."""
    pulled = centred_targets @ (centred_targets.T @ unit_scores)
    overlap = unit_scores.T @ pulled
    change = 2 * unit_scores @ np.triu(overlap, 1) + unit_scores * np.diag(overlap) - 2 * pulled
    squares = (centred_targets**2).sum(axis=1)[:, None] + np.cumsum(unit_scores * change, axis=1)
    return _left_out_distances(squares, np.cumsum(unit_scores**2, axis=1)).mean(axis=0)


class LinearFits:
    """Least squares and ridge regression with an intercept, from one PCA.

    Parameters
    ----------
    x : ndarray (..., n, features)
        Training specimens, then test specimens.
    y : ndarray (..., n_train, targets)
    groups : int ndarray (n_train,), optional
        Rows that are left out together when the ridge penalty is chosen.
    """

    def __init__(self, x: Floats, y: Floats, groups: Indices | None = None) -> None:
        n_train, self._groups = y.shape[-2], groups
        unit_scores, squares = principal_scores(centre_rows(x, n_train), n_train)
        self._train, self._test = np.split(unit_scores, [n_train], axis=-2)
        self._squares = squares[..., None]
        self._mean_square = self._squares.sum(axis=-2, keepdims=True) / min(n_train, x.shape[-1])
        self._mean = y.mean(axis=-2, keepdims=True)
        self._y = y - self._mean
        self._coefficients = self._train.mT @ self._y

    def predict(self, regressor: str) -> Floats:
        """Predictions (..., n_test, targets). Least squares takes the solution of least norm."""
        if regressor not in REGRESSORS:
            raise unknown("regressor", regressor, REGRESSORS)
        shrinkage = self._best_shrinkage() if regressor == "ridge" else 1.0
        return self._test @ (shrinkage * self._coefficients) + self._mean

    def _best_shrinkage(self) -> Floats:
        """Each component's factor (..., components, 1) under the best penalty by leave-one-out."""
        shrinkages = self._squares / (self._squares + self._mean_square * RIDGE_PENALTIES)
        residuals = [
            self._y[..., [target]] - self._train @ (shrinkages * self._coefficients[..., [target]])
            for target in range(self._y.shape[-1])
        ]
        if self._groups is None:
            squares = np.square(residuals).sum(axis=0)
            errors = _left_out_distances(squares, np.square(self._train) @ shrinkages) ** 2
        else:
            errors = self._left_out_by_group(np.stack(residuals, axis=-1), shrinkages, self._groups)
        best = errors.sum(axis=-2, keepdims=True).argmin(axis=-1, keepdims=True)
        return np.take_along_axis(shrinkages, best, axis=-1)

    def _left_out_by_group(self, residuals: Floats, shrinkages: Floats, groups: Indices) -> Floats:
        """Each group's summed squared error when it is left out, (..., groups, penalties).

        `residuals` are (..., n_train, penalties, targets). Only a group's own block of the hat
        matrix is formed, so that the work is linear in the number of groups.
        """
        errors = []
        for group in np.unique(groups):
            scores = self._train[..., None, groups == group, :]
            hat = scores * shrinkages.mT[..., None, :] @ scores.mT + 1 / len(groups)
            own = residuals[..., groups == group, :, :].swapaxes(-2, -3)
            left_out = np.linalg.solve(np.eye(hat.shape[-1]) - hat, own)
            errors.append(np.square(left_out).sum(axis=(-2, -1)))
        return np.stack(errors, axis=-2)
