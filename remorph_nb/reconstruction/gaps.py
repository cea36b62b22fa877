"""Filling the references' own gaps, so that incomplete references can teach and calibrate."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from remorph_nb.geometry.pca import principal_scores
from remorph_nb.geometry.resistant import weighted_fit
from remorph_nb.geometry.rigid import centred
from remorph_nb.landmarks import Floats

MOST_COMPONENTS = 24
PENALTY = 0.05  # as a share of a specimen's variance, as in the ridge regressions of ``gp``
NEIGHBOURS = 8
ROUNDS = 2


class GapFiller:
    """Probabilistic PCA of shapes with gaps, whose residuals are carried over from neighbours.

    It is quick enough to be fitted inside every fold, however many patterns of gaps there are.

    Parameters
    ----------
    coords : ndarray (specimens, landmarks, dims)
        Each landmark is present in some specimen.

    Attributes
    ----------
    filled : ndarray (specimens, landmarks, dims)
    """

    def __init__(self, coords: Floats) -> None:
        present = ~np.isnan(coords[..., 0])
        self._mean = coords[present.sum(axis=1).argmax()]
        for _ in range(3):
            frame = weighted_fit(np.nan_to_num(coords), self._mean, present, reflect=False)
            self._mean = centred(np.nanmean(frame.apply(coords), axis=0))
            self._mean /= np.linalg.norm(self._mean)
        count = len(self._mean)
        distances, near = KDTree(self._mean).query(self._mean, min(NEIGHBOURS + 1, count))
        nearness = (1 + distances / (np.median(distances[:, 1]) + 1e-12)) ** -4.0
        starts = np.arange(0, near.size + 1, near.shape[1])
        self._nearness = csr_array((nearness.ravel(), near.ravel(), starts), (count, count))

        frame = weighted_fit(np.nan_to_num(coords), self._mean, present, reflect=False)
        known = frame.apply(coords) - self._mean
        deviations = np.where(present[..., None], known, self._from_neighbours(known))
        for _ in range(ROUNDS):
            rows = deviations.reshape(len(coords), -1)
            scores = principal_scores(rows)[0][:, :MOST_COMPONENTS]
            self._loadings = (rows.T @ scores).reshape(*self._mean.shape, -1)
            self._noise = PENALTY * np.vdot(rows, rows) / len(rows) + 1e-18
            # Taking a specimen's own scores out of the prior keeps it from predicting itself.
            priors = np.eye(scores.shape[1]) - scores[..., None] * scores[:, None]
            deviations = self._completed(known, priors)
        self.filled = np.where(present[..., None], coords, frame.undo(self._mean + deviations))

    def fill(self, coords: Floats) -> Floats:
        """Fill the gaps of other specimens, (n, landmarks, dims)."""
        present = ~np.isnan(coords[..., 0])
        frame = weighted_fit(np.nan_to_num(coords), self._mean, present, reflect=False)
        prior = np.eye(self._loadings.shape[2])
        deviations = self._completed(frame.apply(coords) - self._mean, prior)
        return np.where(present[..., None], coords, frame.undo(self._mean + deviations))

    def _completed(self, known: Floats, prior: Floats) -> Floats:
        """The posterior mean of deviations (n, landmarks, dims), given those that are not NaN."""
        gaps, rank = np.isnan(known[..., 0]), self._loadings.shape[2]
        flat = self._loadings.reshape(known[0].size, rank)
        by_landmark = (self._loadings.mT @ self._loadings).reshape(len(self._mean), rank**2)
        seen = flat.T @ flat - (csr_array(gaps) @ by_landmark).reshape(len(known), rank, rank)
        pull = (np.nan_to_num(known).reshape(len(known), -1) @ flat)[..., None]
        scores = np.linalg.solve(prior @ seen + self._noise * np.eye(rank), prior @ pull)
        expected = (scores[..., 0] @ flat.T).reshape(known.shape)
        return np.where(gaps[..., None], expected + self._from_neighbours(known - expected), known)

    def _from_neighbours(self, values: Floats) -> Floats:
        """The weighted mean of each landmark's known neighbours; 0 where there are none."""
        by_landmark = values.transpose(1, 0, 2)
        totals = self._nearness @ np.nan_to_num(by_landmark).reshape(len(by_landmark), -1)
        weights = self._nearness @ ~np.isnan(by_landmark[..., 0]) + 0.01
        return (totals.reshape(by_landmark.shape) / weights[..., None]).transpose(1, 0, 2)
