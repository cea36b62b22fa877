"""Generalised Procrustes analysis that can be fitted on one sample and applied to another."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from remorph_nb.errors import RemorphError, listed
from remorph_nb.geometry.rigid import best_rotation, centred, norm, principal_frame
from remorph_nb.landmarks import Floats, Landmarks, as_landmarks

TOLERANCE = 1e-10
MAX_ITERATIONS = 200


def standardize(coords: Floats, scale: bool) -> Floats:
    """Centre configurations (..., landmarks, dims) and, with `scale`, give them unit size."""
    coords = centred(coords)
    return coords / norm(coords)[..., None, None] if scale else coords


def rotate_onto(coords: Floats, centre: Floats) -> Floats:
    """Rotate centred specimens (..., n, landmarks, dims) onto `centre` (..., landmarks, dims)."""
    return coords @ best_rotation(coords.mT @ centre[..., None, :, :])


def consensus(coords: Floats) -> tuple[Floats, Floats]:
    """Iterate rotation and averaging until the mean stands still.

    Parameters
    ----------
    coords : ndarray (..., specimens, landmarks, dims)
        Centred configurations. Leading axes are separate samples, solved together.

    Returns
    -------
    aligned : ndarray (..., specimens, landmarks, dims)
    mean : ndarray (..., landmarks, dims)
        In about the orientation of the first specimen, from which the iteration starts.
    """
    *batch, count, landmarks, dims = coords.shape
    # With every axis of every specimen as one row, each half-step is a single matrix product.
    rows = coords.mT.reshape(*batch, count * dims, landmarks)
    mean = coords[..., 0, :, :]
    for _ in range(MAX_ITERATIONS):
        rotations = best_rotation((rows @ mean).reshape(*batch, count, dims, dims))
        previous, mean = mean, rows.mT @ rotations.reshape(*batch, count * dims, dims) / count
        if np.all(norm(mean - previous) <= TOLERANCE * norm(mean)):
            break
    return coords @ rotations, mean


def align(coords: Floats, learn_from: int) -> Floats:
    """Fit specimens (..., n, landmarks, dims) to the mean shape of the first `learn_from`."""
    shapes = standardize(coords, scale=True)
    return rotate_onto(shapes, consensus(shapes[..., :learn_from, :, :])[1])


def flatten(coords: Floats) -> Floats:
    """A row per specimen: (..., landmarks, dims) to (..., landmarks * dims)."""
    return coords.reshape(*coords.shape[:-2], -1)


def _spatial_median(coords: Floats) -> Floats:
    """Weiszfeld's median of each configuration's landmarks, (n, 1, dims)."""
    floor = 1e-9 * norm(coords)[:, None]
    median = np.zeros_like(coords[:, :1])
    for _ in range(50):
        weights = 1 / np.maximum(np.linalg.norm(coords - median, axis=2), floor)
        median = (weights / weights.sum(axis=1, keepdims=True))[:, None] @ coords
    return median


class Procrustes(TransformerMixin, BaseEstimator):
    """Superimpose specimens on a centre that is learned from the training sample alone.

    `fit` is Algorithm 1 of Courtenay (2026) and `transform` is Algorithm 2: new specimens are
    fitted to the frozen centre. Rotations are proper, so a mirror image stays a mirror image.

    Parameters
    ----------
    scale : bool
        True removes size (shape space); False keeps it (form space).
    robust : bool
        Use medians: the coordinate-wise median as the centre, and each specimen's spatial median
        as its origin (a coordinate-wise one would depend on how the specimen was posed).
    flatten : bool
        Return (specimens, landmarks * dims), as the next step of a Pipeline expects.

    Attributes
    ----------
    mean_ : ndarray (landmarks, dims)
        The centre, on its principal axes.
    """

    def __init__(self, scale: bool = True, robust: bool = False, flatten: bool = False) -> None:
        self.scale = scale
        self.robust = robust
        self.flatten = flatten

    def fit(self, X: Landmarks, y: Any = None) -> Self:
        """Learn the centre of complete specimens, (specimens, landmarks, dims)."""
        self._learn(self._standardized(X))
        return self

    def transform(self, X: Landmarks) -> Floats:
        """Fit each specimen to the centre; returns (specimens, landmarks, dims)."""
        check_is_fitted(self)
        return self._aligned(self._standardized(X))

    def fit_transform(self, X: Landmarks, y: Any = None) -> Floats:
        """Generalised Procrustes analysis of one sample."""
        coords = self._standardized(X)
        self._learn(coords)
        return self._aligned(coords)

    def _learn(self, coords: Floats) -> None:
        _, centre = consensus(coords)
        centre = centre @ principal_frame(centre)
        for _ in range(MAX_ITERATIONS if self.robust else 0):
            median = np.median(rotate_onto(coords, centre), axis=0)
            previous, centre = centre, rotate_onto(median[None], centre)[0]
            if norm(centre - previous) <= TOLERANCE * norm(centre):
                break
        self.mean_ = centre

    def _aligned(self, coords: Floats) -> Floats:
        if coords.shape[1:] != self.mean_.shape:
            raise RemorphError(
                f"These specimens have (landmarks, dims) = {coords.shape[1:]}, but the training "
                f"sample had {self.mean_.shape}. Use the same landmarks in both."
            )
        aligned = rotate_onto(coords, self.mean_)
        return aligned.reshape(len(aligned), -1) if self.flatten else aligned

    def _standardized(self, data: Landmarks) -> Floats:
        # Wrapping an array costs more than superimposing it, so that waits for a fault to name.
        plain = isinstance(data, np.ndarray) and data.ndim == 3 and data.shape[2] in (2, 3)
        given = np.asarray(data if plain else as_landmarks(data), dtype=float)
        if len(given) == 0:
            raise RemorphError("There are no specimens to superimpose.")
        coords = centred(given)
        sizes = norm(coords)
        if (lacking := ~np.isfinite(sizes)).any():
            raise RemorphError(
                f"Specimen {listed(as_landmarks(data)[lacking].ids)} lacks landmarks. "
                "Complete it with LandmarkImputer, or select the landmarks that all share."
            )
        if (collapsed := sizes <= 1e-12 * norm(given)).any():
            raise RemorphError(
                f"All landmarks of specimen {listed(as_landmarks(data)[collapsed].ids)} coincide. "
                "Digitise it again or leave it out."
            )
        if self.scale:
            coords /= sizes[:, None, None]
        return coords - _spatial_median(coords) if self.robust else coords
