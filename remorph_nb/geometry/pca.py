"""Principal component analysis, and regression on its scores."""

import numpy as np

from remorph_nb.landmarks import Floats


def principal_scores(centred_rows: Floats) -> tuple[Floats, Floats]:
    """PCA through the smaller of the two Gram matrices, without its null directions.

    Returns
    -------
    unit_scores : ndarray (rows, components)
        Orthonormal columns, each signed to be skewed to the right.
    squares : ndarray (components,)
        Sum of squares along each component, largest first.
    """
    wide = centred_rows.shape[0] <= centred_rows.shape[1]
    gram = centred_rows @ centred_rows.T if wide else centred_rows.T @ centred_rows
    squares, vectors = np.linalg.eigh(gram)
    # Forms have unit size here, so the second bound is rounding error.
    real = np.flatnonzero(squares > max(1e-11 * squares[-1], 1e-22))[::-1]
    squares, vectors = squares[real], vectors[:, real]
    scores = vectors if wide else centred_rows @ vectors / np.sqrt(squares)
    return scores * np.where((scores * scores * scores).sum(axis=0) < 0, -1.0, 1.0), squares


def leave_one_out_errors(unit_scores: Floats, centred_targets: Floats) -> Floats:
    """Mean leave-one-out error of least squares on the first 1, 2, ... components."""
    pulled = centred_targets @ (centred_targets.T @ unit_scores)
    overlap = unit_scores.T @ pulled
    change = 2 * unit_scores @ np.triu(overlap, 1) + unit_scores * np.diag(overlap) - 2 * pulled
    squares = (centred_targets**2).sum(axis=1)[:, None] + np.cumsum(unit_scores * change, axis=1)
    slack = 1 - 1 / len(unit_scores) - np.cumsum(unit_scores**2, axis=1)
    errors = np.sqrt(np.maximum(squares, 0)) / np.maximum(slack, 1e-9)
    return np.where(slack.min(axis=0) > 1e-6, errors.mean(axis=0), np.inf)
