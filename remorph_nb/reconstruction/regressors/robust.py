"""Huber's robust regression by iteratively reweighted least squares."""

import numpy as np
from scipy.linalg import orth

from remorph_nb.landmarks import Floats
from remorph_nb.reconstruction.regressors.columnwise import ColumnwiseRegressor, with_intercept

MAD_OF_NORMAL = 0.6745


class HuberRegression(ColumnwiseRegressor):
    """A robust linear model per output, with the defaults of R's ``MASS::rlm``.

    Parameters
    ----------
    k : float
        Residuals beyond `k` robust standard deviations lose weight.
    max_iter : int
    tol : float
        An output is finished once its residuals change by less than this share.

    Attributes
    ----------
    coef_ : ndarray (1 + d, m)
        The intercepts, then the slopes.
    n_iter_ : int
        The steps that the slowest output took.
    """

    def __init__(self, k: float = 1.345, max_iter: int = 20, tol: float = 1e-4) -> None:
        self.k = k
        self.max_iter = max_iter
        self.tol = tol

    def _fit(self, inputs: Floats, outputs: Floats) -> None:
        self._require_positive("k", "max_iter", "tol")
        design = with_intercept(inputs)
        basis = orth(design)
        residuals = outputs.T - (outputs.T @ basis) @ basis.T  # a row per output
        exact = 1e-10 * outputs.std(axis=0) + 1e-13 * np.abs(outputs).max(axis=0)
        active = np.arange(len(residuals))
        self.n_iter_ = 0
        while self.n_iter_ < self.max_iter:
            current = residuals[active]
            sizes = np.abs(current)
            limit = self.k / MAD_OF_NORMAL * _row_medians(sizes)
            if (perfect := limit <= exact[active]).any():
                active, current, sizes, limit = (
                    values[~perfect] for values in (active, current, sizes, limit)
                )
            if not active.size:
                break
            self.n_iter_ += 1
            weights = limit[:, None] / np.maximum(sizes, limit[:, None], out=sizes)
            step = _weighted_fit(basis, weights, current)
            residuals[active] = current - step @ basis.T
            active = active[np.vecdot(step, step) > self.tol**2 * np.vecdot(current, current)]
        self.coef_ = np.linalg.pinv(design) @ (outputs - residuals.T)

    def _predict(self, inputs: Floats) -> Floats:
        return with_intercept(inputs) @ self.coef_


def _row_medians(values: Floats) -> Floats:
    ordered, count = np.sort(values), values.shape[1]  # several times faster than np.median
    return (ordered[:, (count - 1) // 2] + ordered[:, count // 2]) / 2


def _weighted_fit(basis: Floats, weights: Floats, targets: Floats) -> Floats:
    """Weighted least squares of each row of `targets` (m, n) on an orthonormal `basis` (n, d).

    Most weights are 1, so the normal equations are nearly the identity, and a few steps of
    conjugate gradients solve all m of them without forming any.
    """
    gradient = (weights * targets) @ basis
    solution, direction = np.zeros_like(gradient), gradient
    error = np.vecdot(gradient, gradient)
    goal, tiny = 1e-6 * error, np.finfo(float).tiny
    for _ in range(2 * basis.shape[1]):
        unsolved = error > goal
        if not unsolved.any():
            break
        fitted = direction @ basis.T
        image = np.multiply(fitted, weights, out=fitted) @ basis
        length = (unsolved * error / (np.vecdot(direction, image) + tiny))[:, None]
        solution += length * direction
        gradient = gradient - length * image
        previous, error = error, np.vecdot(gradient, gradient)
        direction = gradient + (unsolved * error / (previous + tiny))[:, None] * direction
    return solution
