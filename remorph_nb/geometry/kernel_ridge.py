"""Kernel ridge regression, with leave-one-out and leave-group-out residuals in closed form."""

import numpy as np
from scipy.linalg import cholesky, lapack

from remorph_nb.landmarks import Floats, Indices


def ridge_precision(kernel: Floats, penalty: float) -> Floats:
    """The inverse (n, n) of the penalised kernel matrix; times the targets, the coefficients."""
    factor = cholesky(kernel + penalty * np.eye(len(kernel)), check_finite=False)
    upper = lapack.dpotri(factor)[0]
    return upper + np.triu(upper, 1).T


def held_out_residuals(precision: Floats, coefficients: Floats, groups: Indices | None) -> Floats:
    """What each specimen's prediction misses by when the regression is refitted without it.

    Parameters
    ----------
    precision : ndarray (..., n, n)
        Leading axes are separate regressions.
    coefficients : ndarray (..., n, targets)
        ``precision @ targets``.
    groups : int ndarray (n,), optional
        Hold out a group at a time instead of a specimen, unless there is only one.

    Returns
    -------
    ndarray (..., n, targets)
    """
    residuals = coefficients / np.einsum("...nn->...n", precision)[..., None]
    if groups is None or np.ptp(groups) == 0:
        return residuals
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups[order]]
    for size in np.unique(sizes[sizes > 1]):  # groups of one size are solved in one call
        rows = order[sizes == size].reshape(-1, size)
        blocks = precision[..., rows[..., None], rows[:, None]]
        residuals[..., rows, :] = np.linalg.inv(blocks) @ coefficients[..., rows, :]
    return residuals
