"""A superimposition that tolerates gaps and misplaced points."""

import numpy as np

from remorph_nb.geometry.rigid import Similarity, best_rotation, principal_frame
from remorph_nb.landmarks import Floats

TINY = 1e-12


def nan_median(values: Floats, axis: int) -> Floats:
    """Like ``np.nanmedian``, but faster, and silent where there are no values."""
    ordered = np.sort(values, axis=axis)
    count = np.sum(~np.isnan(ordered), axis=axis, keepdims=True)
    low, high = (np.take_along_axis(ordered, at, axis) for at in ((count - 1) // 2, count // 2))
    return ((low + high) / 2).squeeze(axis)


def squared_length(vectors: Floats) -> Floats:
    """Summed squares along the last axis."""
    return np.einsum("...k,...k->...", vectors, vectors)


def _weighted_fit(source: Floats, target: Floats, weights: Floats) -> Similarity:
    weights = (weights / np.maximum(weights.sum(axis=1, keepdims=True), TINY))[:, None]
    origin, destination = weights @ source, weights @ target
    source, target = source - origin, target - destination
    rotation = best_rotation(source.mT * weights @ target)
    # The ratio of sizes, unlike the least-squares scale, does not shrink a poor match.
    own, wanted = (weights @ squared_length(points)[..., None] for points in (source, target))
    scale = np.sqrt(np.divide(wanted, own, out=np.ones_like(own), where=own * wanted > 0))
    return Similarity(origin, rotation, scale, destination)


def robust_alignment(coords: Floats) -> tuple[Similarity, Floats]:
    """Fit specimens (n, landmarks, dims) to their median shape; return the fits and that shape.

    The shape has a root mean square radius near 1, and NaN where no specimen has the landmark.
    """
    present = ~np.isnan(coords[..., 0])
    filled = np.nan_to_num(coords)
    spread = np.nan_to_num(np.fmax.reduce(coords, axis=1) - np.fmin.reduce(coords, axis=1))
    template = coords[np.argmax(present.sum(axis=1) * spread.any(axis=1))]
    # A median taken axis by axis would depend on the pose, so start from one that is fixed.
    template = template @ principal_frame(template[~np.isnan(template[:, 0])])
    trust = np.ones(present.shape)
    for _ in range(5):
        template = template - np.nanmean(template, axis=0)
        template = template / (np.sqrt(np.nanmean(squared_length(template))) or 1.0)
        shared = present & ~np.isnan(template[:, 0])
        fit = _weighted_fit(filled, np.nan_to_num(template), shared * trust)
        aligned = fit.apply(coords)
        template = nan_median(aligned[shared.sum(axis=1) >= min(3, shared.sum(axis=1).max())], 0)
        misfit = squared_length(aligned - template)
        trust = np.nan_to_num(1 / (1 + misfit / (9 * nan_median(misfit, 1)[:, None] + TINY)) ** 2)
    return fit, template
