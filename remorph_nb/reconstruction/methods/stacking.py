"""Blending candidate predictors by how they fare on specimens that they did not see."""

import numpy as np
from scipy.optimize import nnls

from remorph_nb.landmarks import Floats

POOLING = 0.3  # the share of each landmark's evidence that is borrowed from all landmarks


def stacking_weights(residuals: Floats) -> Floats:
    """Non-negative weights that sum to one and minimise each landmark's held-out error.

    Parameters
    ----------
    residuals : ndarray (landmarks, dims, candidates, specimens)
        Overwritten.

    Returns
    -------
    ndarray (landmarks, candidates)
    """
    n_candidates, n_specimens = residuals.shape[2:]
    errors = np.sqrt(np.einsum("lkcn,lkcn->lcn", residuals, residuals)) + 1e-12
    # Squared errors would let a few odd specimens decide, so those count for less.
    typical = errors.mean(axis=1)
    typical /= typical.mean(axis=1, keepdims=True)
    trust = (typical + typical.mean(axis=0)) ** -0.75
    residuals *= trust[:, None, None]
    moments = (residuals @ residuals.mT).sum(axis=1) + 1e-20 * np.eye(n_candidates)
    moments /= np.einsum("lcc->lc", moments).min(axis=1)[:, None, None]
    moments = (1 - POOLING) * moments + POOLING * moments.mean(axis=0)
    diagonal = np.einsum("lcc->lc", moments)
    diagonal += 1 / n_specimens + 1e-10 * diagonal  # small samples spread their bets
    # Minimising w'Mw over the simplex is non-negative least squares, up to the scale of w.
    roots = np.linalg.cholesky(moments)
    targets = np.linalg.solve(roots, np.ones((n_candidates, 1)))[..., 0]
    weights = np.array(
        [
            nnls(root.T, target, maxiter=50 * n_candidates)[0]
            for root, target in zip(roots, targets, strict=True)
        ]
    )
    return weights / weights.sum(axis=1, keepdims=True)
