"""Blending candidate predictors by how they fare on specimens that they did not see."""

import numpy as np
from scipy.optimize import nnls

from remorph_nb.landmarks import Floats

POOLING = 0.3  # the share of each landmark's evidence that is borrowed from all landmarks


def stacking_weights(residuals: Floats) -> Floats:
    """Non-negative weights that sum to one and minimise each landmark's held-out error.

    Parameters
    ----------
    residuals : ndarray (landmarks, candidates, dims, specimens)

    Returns
    -------
    ndarray (landmarks, candidates)
    """
    n_landmarks, n_candidates, _, n_specimens = residuals.shape
    errors = np.sqrt(np.einsum("lckn,lckn->lcn", residuals, residuals)) + 1e-12
    # Squared errors would let a few odd specimens decide, so those count for less.
    typical = errors.mean(axis=1)
    typical /= typical.mean(axis=1, keepdims=True)
    trust = (typical + typical.mean(axis=0)) ** -0.75
    weighted = (residuals * trust[:, None, None]).reshape(n_landmarks, n_candidates, -1)
    moments = weighted @ weighted.mT + 1e-20 * np.eye(n_candidates)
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
