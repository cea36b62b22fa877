"""Telling left bones from right ones.

The evidence is the weakest canonical correlation between two configurations' coordinates, signed
by whether the map between them keeps or flips handedness. Unlike a Procrustes distance, it is not
swamped by the length of a long bone, and it falls to zero where a part is flat.
"""

import numpy as np
from scipy.special import stdtrit

from remorph_nb.geometry.procrustes import consensus, standardize
from remorph_nb.geometry.rigid import centred
from remorph_nb.landmarks import Floats, Indices, Mask

WEAKEST_EVIDENCE = 0.3


def mirror(coords: Floats) -> Floats:
    """Reflect configurations (..., landmarks, dims) in x. Doing it twice restores every bit."""
    mirrored = coords.copy()
    mirrored[..., 0] *= -1
    return mirrored


def _shared_parts(coords: Floats, template: Floats) -> tuple[Floats, Floats, Indices]:
    """Both at unit size and centred on the landmarks they share, zero elsewhere; and how many."""
    shared = ~np.isnan(coords[..., :1] + template[..., :1])
    count = shared.sum(axis=-2, keepdims=True)
    parts = []
    for points in (coords, template):
        points = np.where(shared, points, 0.0)
        points = (points - np.ones((1, points.shape[-2])) @ points / np.maximum(count, 1)) * shared
        parts.append(
            points / np.maximum(np.linalg.norm(points, axis=(1, 2), keepdims=True), 1e-300)
        )
    return parts[0], parts[1], count.ravel()


def _evidence(first: Floats, second: Floats) -> Floats:
    """Signed weakest canonical correlation of centred, unit-size configurations, (n,)."""
    ridge = 1e-9 * np.eye(first.shape[-1])
    left, right = (np.linalg.inv(np.linalg.cholesky(x.mT @ x + ridge)) for x in (first, second))
    cross = left @ (first.mT @ second) @ right.mT
    return np.sign(np.linalg.det(cross)) * np.linalg.svd(cross, compute_uv=False)[:, -1]


def handedness(coords: Floats, template: Floats) -> Indices:
    """+1 where a specimen is of the template's side, -1 where mirrored, 0 where unclear.

    Parameters
    ----------
    coords : ndarray (specimens, landmarks, dims)
    template : ndarray (landmarks, dims)
        Either may hold NaN.
    """
    first, second, count = _shared_parts(coords, template)
    evidence = _evidence(first, second)
    freedom = count - coords.shape[2] - 1
    t_value = np.abs(evidence) * np.sqrt(np.maximum(freedom, 0) / (1 + 1e-12 - evidence**2))
    correlated = (np.abs(evidence) > 0.6) & (t_value > stdtrit(np.maximum(freedom, 1), 0.999))
    # A handful of landmarks cannot pass that test; there, one side must simply fit far better.
    singular = np.linalg.svd(first.mT @ second, compute_uv=False)
    better = 1 - singular.sum(axis=1) ** 2
    worse = 1 - (singular.sum(axis=1) - 2 * singular[:, -1]) ** 2
    clear = correlated | (worse > 9 * better + 1e-9)
    return (np.sign(evidence) * clear).astype(np.intp)


def mirrored_specimens(coords: Floats) -> Mask:
    """Specimens (n,) that are clearly of the other side than most. NaN is allowed."""
    # No single specimen can be trusted as the template, so take the most decisive of a few.
    fullest = np.argsort(np.isnan(coords[..., 0]).sum(axis=1), kind="stable")[:3]
    sides = max((handedness(coords, coords[row]) for row in fullest), key=np.count_nonzero)
    return sides == (-1 if sides.sum() >= 0 else 1)


def side_against(reference: Floats, fossils: Floats) -> Indices:
    """Like `handedness`, but unclear wherever this part fails to tell the references' own side.

    Parameters
    ----------
    reference : ndarray (specimens, preserved, dims)
        Of one side.
    fossils : ndarray (fossils, preserved, dims)
    """
    aligned, mean = consensus(standardize(reference, scale=True))
    others = centred(len(aligned) * mean - aligned) / (len(aligned) - 1)
    if np.quantile(_evidence(aligned, others), 0.05, method="lower") < WEAKEST_EVIDENCE:
        return np.zeros(len(fossils), dtype=np.intp)
    evidence = _evidence(standardize(fossils, scale=True), mean[None])
    return (np.sign(evidence) * (np.abs(evidence) >= WEAKEST_EVIDENCE)).astype(np.intp)
