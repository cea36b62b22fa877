"""Variational Bayesian PCA for missing values (Oba et al. 2003)."""

from numbers import Integral
from typing import Self

import numpy as np

from remorph_nb.errors import RemorphError
from remorph_nb.geometry.pca import principal_scores
from remorph_nb.geometry.procrustes import consensus
from remorph_nb.geometry.rigid import centred, centroid_size, superimpose
from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.reconstruction.methods.base import Method

VAGUE = 1e-10  # shape of the gamma priors, whose means are 1
CHECK_EVERY, TOLERANCE = 10, 1e-4  # on log10 of the noise precision


def impute(matrix: Floats, n_components: int, max_steps: int = 100) -> Floats:
    """Fill the NaN of `matrix` (rows, variables) with their posterior means.

    Each row is ``mean + loadings @ scores + noise``, with standard normal scores and isotropic
    noise. Each column of loadings has a prior precision of its own, learned with the rest, which
    shrinks away the components that the data do not support.
    """
    count, width = matrix.shape
    gaps = np.isnan(matrix)
    mean = np.nanmean(matrix, axis=0)
    data = np.where(gaps, 0.0, matrix - mean)
    unit_scores, squares = principal_scores(data)
    rank = min(n_components, len(squares) - 1)  # something must be left over as noise
    if rank < 1:
        return data + mean
    loadings = data.T @ unit_scores[:, :rank] / np.sqrt(count - 1)
    precision = np.clip((count - 1) / squares[rank:].sum(), VAGUE, 1 / VAGUE)
    uncertainty = identity = np.eye(rank)  # of the loadings, summed over the variables
    relevance = _relevance(loadings, precision, 0.0)
    incomplete = [(row, np.flatnonzero(gaps[row])) for row in np.flatnonzero(gaps.any(axis=1))]
    observed, checked = data.copy(), np.inf

    for step in range(1, max_steps + 1):
        # Expectation: the scores, the missing values, and their second moments.
        information = identity + precision * loadings.T @ loadings + uncertainty
        covariance = np.linalg.inv(information)
        evidence = precision * observed @ loadings
        scores = evidence @ covariance
        cross, total = np.zeros_like(loadings), 0.0
        for row, lost in incomplete:
            hidden = loadings[lost]
            row_covariance = np.linalg.inv(information - precision * hidden.T @ hidden)
            scores[row] = evidence[row] @ row_covariance
            data[row, lost] = hidden @ scores[row]
            spread = hidden @ row_covariance
            cross[lost] += spread
            total += len(lost) / precision + np.vdot(spread, hidden)
        cross = (cross + data.T @ scores) / count
        total = (total + np.vdot(data, data)) / count

        # Update the posteriors of the loadings, of the noise and of each component's relevance.
        moments = covariance + precision * cross.T @ loadings @ covariance
        inverse = np.linalg.inv(moments + np.diag(relevance) / count)
        loadings = cross @ inverse
        prior = 2 * VAGUE / count
        precision = (width + prior) / (total - np.vdot(cross, loadings) + prior)
        uncertainty = inverse * width / count
        relevance = _relevance(loadings, precision, np.diag(uncertainty))
        if step % CHECK_EVERY == 0:
            if abs(np.log10(precision) - checked) < TOLERANCE:
                break
            checked = np.log10(precision)
    return np.where(gaps, data + mean, matrix)


def _relevance(loadings: Floats, precision: float, variances: Floats | float) -> Floats:
    lengths = precision * np.einsum("vc,vc->c", loadings, loadings) + variances
    return (2 * VAGUE + len(loadings)) / (lengths + 2 * VAGUE)


class BayesianPCA(Method):
    """Append one fossil at a time to the aligned references, and impute its gaps.

    The references are superimposed by the landmarks that the fossil preserves, as the fossil must
    be. Aligned as whole bones, they would lie differently from it, and the model would read that
    difference of pose as one of form.

    Parameters
    ----------
    n_components : int
        The most components; the prior switches off those that are not needed.
    max_steps : int
    """

    def __init__(self, n_components: int = 40, max_steps: int = 100) -> None:
        for name, value in (("n_components", n_components), ("max_steps", max_steps)):
            if not isinstance(value, Integral) or value < 1:
                raise RemorphError(f"BayesianPCA needs a whole {name} from 1, not {value!r}.")
        self.n_components = n_components
        self.max_steps = max_steps

    def fit(self, reference: Floats, missing: Mask, units: Indices | None = None) -> Self:
        self.missing_ = missing
        self.unit_ = centroid_size(reference).mean()
        parts = reference[:, ~missing]
        _, self.part_mean_ = consensus(centred(parts))
        self.forms_ = superimpose(parts, self.part_mean_).apply(reference)
        return self

    def predict(self, preserved: Floats) -> Floats:
        placement = superimpose(preserved, self.part_mean_)
        fossils = np.full((len(preserved), *self.forms_.shape[1:]), np.nan)
        fossils[:, ~self.missing_] = placement.apply(preserved)
        for fossil in fossils:
            matrix = np.vstack([self.forms_, fossil[None]]).reshape(-1, fossil.size) / self.unit_
            completed = impute(matrix, self.n_components, self.max_steps)[-1]
            fossil[:] = completed.reshape(fossil.shape) * self.unit_
        return placement.undo(fossils[:, self.missing_])
