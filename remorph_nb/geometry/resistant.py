"""Resistant-fit Procrustes superimposition, which tolerates gaps, misplaced points and mixed sides.

These fits may reflect. They serve to find faults in a sample, and never to analyse it.
"""

import numpy as np

from remorph_nb.geometry.rigid import Similarity, best_rotation, principal_frame
from remorph_nb.landmarks import Floats, Mask

TINY = 1e-12
ROUNDS = 4


def nan_median(values: Floats, axis: int) -> Floats:
    """Like ``np.nanmedian``, but faster, and silent where there are no values."""
    ordered = np.sort(values, axis=axis)
    count = np.sum(~np.isnan(ordered), axis=axis, keepdims=True)
    low, high = (np.take_along_axis(ordered, at, axis) for at in ((count - 1) // 2, count // 2))
    return ((low + high) / 2).squeeze(axis)


def squared_length(vectors: Floats) -> Floats:
    """Summed squares along the last axis."""
    return np.einsum("...k,...k->...", vectors, vectors)


def trust(offsets: Floats, tolerance: float) -> Floats:
    """Geman-McClure weights (n, landmarks), which fade beyond `tolerance` median offsets."""
    squares = squared_length(offsets)
    usual = nan_median(squares, 1)[:, None]
    return np.nan_to_num(1 / (1 + squares / (tolerance**2 * usual + TINY)) ** 2)


def _shares(weights: Floats | Mask) -> Floats:
    return (weights / np.maximum(weights.sum(axis=1, keepdims=True), TINY))[:, None]


def _first_trust(coords: Floats) -> Floats:
    """Distrust points far outside their specimen, which would decide a first fit alone."""
    filled, weights = np.nan_to_num(coords), 1.0 - np.isnan(coords[..., 0])
    for _ in range(2):
        weights = trust(coords - _shares(weights) @ filled, tolerance=3)
    return weights


def weighted_fit(
    source: Floats, template: Floats, weights: Floats | Mask, reflect: bool = True
) -> Similarity:
    """Fit specimens whose gaps hold zeros and have no weight; `template` may hold NaN."""
    shares, target = _shares(weights * ~np.isnan(template[:, 0])), np.nan_to_num(template)
    origin, destination = shares @ source, shares @ target
    source = source - origin
    weighted = source * shares.mT
    cross = weighted.mT @ target
    flip = np.ones((*cross.shape[:2], 1))
    flip[(np.linalg.det(cross) < 0) & reflect, 0] = -1
    # The ratio of sizes, unlike the least-squares scale, does not shrink a poor match.
    own = np.einsum("npk,npk->n", weighted, source)[:, None, None]
    wanted = (shares @ squared_length(target) - squared_length(destination))[..., None]
    scale = np.sqrt(np.divide(wanted, own, out=np.ones_like(own), where=own * wanted > 0))
    return Similarity(origin, flip * best_rotation(flip * cross), scale, destination)


def resistant_fit(coords: Floats, template: Floats) -> Similarity:
    """Fit specimens (n, landmarks, dims) to a template (landmarks, dims). Both may hold NaN."""
    filled, weights = np.nan_to_num(coords), _first_trust(coords)
    for _ in range(ROUNDS):
        fit = weighted_fit(filled, template, weights)
        weights = trust(fit.apply(coords) - template, tolerance=3)
    return fit


def resistant_alignment(coords: Floats) -> tuple[Similarity, Floats]:
    """Fit specimens (n, landmarks, dims) to their median shape; return the fits and that shape.

    The shape has a root mean square radius near 1, and NaN where no specimen has the landmark.
    """
    present = ~np.isnan(coords[..., 0])
    filled, weights = np.nan_to_num(coords), _first_trust(coords)
    spread = np.nan_to_num(np.fmax.reduce(coords, axis=1) - np.fmin.reduce(coords, axis=1))
    template = coords[np.argmax(weights.sum(axis=1) * spread.any(axis=1))]
    # A median taken axis by axis would depend on the pose, so start from one that is fixed.
    template = template @ principal_frame(template[~np.isnan(template[:, 0])])
    for _ in range(ROUNDS):
        template = template - np.nanmean(template, axis=0)
        template = template / (np.sqrt(np.nanmean(squared_length(template))) or 1.0)
        shared = (present & ~np.isnan(template[:, 0])).sum(axis=1)
        fit = weighted_fit(filled, template, weights)
        aligned = fit.apply(coords)
        template = nan_median(aligned[shared >= min(3, shared.max())], 0)
        weights = trust(aligned - template, tolerance=3)
    return fit, template
