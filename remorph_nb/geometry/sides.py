"""Telling left bones from right ones.

The evidence is the weakest canonical correlation between two configurations' coordinates, signed
by whether the map between them keeps or flips handedness. Unlike a Procrustes distance, it is not
swamped by the length of a long bone, and it falls to zero where a part is flat.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from remorph_nb.geometry.rigid import norm
from remorph_nb.landmarks import Floats, Indices, Mask

WEAKEST_EVIDENCE = 0.3
LEAST_DEPTH = 0.4  # a fossil's gain from taking the better side, over the references'
LEAST_CLEAR = 0.2  # the share of a sample whose side must be clear for the form to have sides
MOST_ASKED = 100  # specimens that show whether a part tells the side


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
        parts.append(points / np.maximum(norm(points), 1e-300)[:, None, None])
    return parts[0], parts[1], count.ravel()


class Handedness(NamedTuple):
    """How specimens compare with a template. Each has shape (n,).

    Attributes
    ----------
    evidence : ndarray
        From -1, a mirror image, to 1. Its sign is that of the better Procrustes fit.
    gain : ndarray
        How much better that fit is than the other side's.
    clear : bool ndarray
        Whether the specimen alone settles its side.
    """

    evidence: Floats
    gain: Floats
    clear: Mask


def handedness(coords: Floats, template: Floats) -> Handedness:
    """Compare each specimen's side with the template's.

    Parameters
    ----------
    coords : ndarray (n, landmarks, dims)
    template : ndarray (landmarks, dims)
        Either may hold NaN.
    """
    first, second, count = _shared_parts(coords, template)
    dims, cross = coords.shape[2], first.mT @ second
    ridge = 1e-9 * np.eye(dims)
    left, right = (np.linalg.inv(np.linalg.cholesky(x.mT @ x + ridge)) for x in (first, second))
    weakest = np.linalg.svd(left @ cross @ right.mT, compute_uv=False)[:, -1]
    freedom = count - dims - 1
    t_value = weakest * np.sqrt(np.maximum(freedom, 0) / (1 + 1e-12 - weakest**2))
    correlated = (weakest > 2 * WEAKEST_EVIDENCE) & (t_value > stdtrit(freedom.clip(1), 0.999))
    # A handful of landmarks cannot pass that test; there, one side must simply fit far better.
    singular = np.linalg.svd(cross, compute_uv=False)
    better = 1 - singular.sum(axis=1) ** 2
    worse = 1 - (singular.sum(axis=1) - 2 * singular[:, -1]) ** 2
    clear = correlated | (worse > 9 * better + 1e-9)
    return Handedness(np.sign(np.linalg.det(cross)) * weakest, singular[:, -1].astype(float), clear)


def peers_with(parts: Floats) -> Mask:
    """The specimens (n,) that have enough of a part (n, landmarks, dims) to show what is usual."""
    counts = np.sum(~np.isnan(parts[..., 0]), axis=1)
    return counts >= max(0.75 * counts.max(initial=0), min(parts.shape[1], parts.shape[2] + 2))


def side_against(reference: Floats, fossils: Floats, template: Floats) -> Indices:
    """+1 where a fossil is of the references' side, -1 where mirrored, and 0 where unclear.

    All are unclear if this part fails to tell the references' own side.

    Parameters
    ----------
    reference : ndarray (specimens, preserved, dims)
        Of one side. NaN is allowed.
    fossils : ndarray (fossils, preserved, dims)
    template : ndarray (preserved, dims)
        The references' median shape, of either side.
    """
    own, theirs = handedness(reference, template), handedness(fossils, template)
    typical = np.median(own.evidence)
    weakest = np.quantile(np.sign(typical) * own.evidence, 0.05, method="lower")
    # The less the part says in some of the references, the more it must say in a fossil.
    strong = np.abs(theirs.evidence) >= max(WEAKEST_EVIDENCE, 2 * WEAKEST_EVIDENCE - weakest)
    # Four points always correlate fully. If they lie far flatter than usual, any side may fit.
    deep = theirs.clear | (theirs.gain > LEAST_DEPTH * np.median(own.gain))
    told = strong & deep & (abs(typical) >= 2 * WEAKEST_EVIDENCE)
    return (np.sign(typical * theirs.evidence) * told).astype(np.intp)


def sort_sides(coords: Floats, template: Floats, labels: Indices) -> Indices:
    """+1 for specimens of the commoner side, -1 for the others, and 0 where that cannot be told.

    Geometry decides where it is clear, since a sample is often mirrored without its labels being
    changed. Labels decide the rest, unless geometry contradicts them in the clear specimens.

    Parameters
    ----------
    coords : ndarray (n, landmarks, dims)
    template : ndarray (landmarks, dims)
        Their median shape, of either side. Either may hold NaN.
    labels : int ndarray (n,)
        +1 for right, -1 for left and 0 for unknown.
    """
    evidence, _, clear = handedness(coords, template)
    if clear.mean() < LEAST_CLEAR:  # a flat form, which fits its mirror image as well
        clear[:] = False
    sides = np.sign(evidence).astype(np.intp) * clear
    votes = (sides * labels)[sides * labels != 0]
    if not clear.any() or (len(votes) and abs(votes.mean()) > 0.8):
        sides = np.where(clear, sides, labels * (-1 if votes.sum() < 0 else 1))
    usual = -1 if sides.sum() < 0 else 1
    if not np.any(sides == -usual):
        return np.ones(len(coords), dtype=np.intp)

    sides, present = sides * usual, ~np.isnan(coords[..., 0])
    settled = np.where((sides < 0)[:, None, None], mirror(coords), coords)[sides != 0][:MOST_ASKED]
    for row in np.flatnonzero((sides == 0) & clear.any()):
        kept = present[row]
        peers = settled[:, kept][peers_with(settled[:, kept])]
        if len(peers) and kept.sum() > coords.shape[2]:
            sides[row] = side_against(peers, coords[row, kept][None], template[kept])[0]
    return sides
