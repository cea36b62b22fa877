"""Kernel ridge regression, with leave-one-out and leave-group-out residuals in closed form."""

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack

from remorph_nb.landmarks import Floats, Indices


def _factor(kernel: Floats, penalty: float) -> Floats:
    penalised = np.array(kernel.T, order="F")
    penalised[np.diag_indices(len(kernel))] += penalty
    return cholesky(penalised, overwrite_a=True, check_finite=False)


def ridge_coefficients(kernel: Floats, penalty: float, targets: Floats) -> Floats:
    """The dual coefficients (n, targets), for a kernel matrix (n, n)."""
    return cho_solve((_factor(kernel, penalty), False), targets, check_finite=False)


def ridge_precision(kernel: Floats, penalty: float) -> Floats:
    """The inverse (n, n) of the penalised kernel matrix; times the targets, the coefficients."""
    root = lapack.dtrtri(_factor(kernel, penalty), overwrite_c=True)[0]
    return root @ root.T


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
