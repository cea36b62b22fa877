"""Patches of surface semilandmarks: recognising them in a mean shape, and their normals."""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial import KDTree

from remorph_nb.geometry.rigid import centred
from remorph_nb.landmarks import Floats, Mask

LEAST_POINTS = 20
NEIGHBOURS = 9  # a point and the ring round it
QUADRIC_NEIGHBOURS = 20  # about twice a quadric's nine coefficients
ELONGATED = 2.5  # a long bone's length over its width, as standard deviations


def find_patches(shape: Floats) -> Mask:
    """Which points (points, 3) cover a surface, as no set of anatomical landmarks does.

    Their neighbourhoods are flat sheets or, on a sparse sample of a tube, regularly spaced.
    """
    if len(shape) < LEAST_POINTS:
        return np.zeros(len(shape), dtype=bool)
    distances, near = KDTree(shape).query(shape, NEIGHBOURS)
    around, distances = centred(shape[near]), distances + 1e-12
    thickness, width, length = np.sqrt(np.abs(np.linalg.eigvalsh(around.mT @ around))).T
    sheet = (thickness < 0.35 * width) & (width > 0.5 * length)
    spacing = np.log(distances[near, 1]).std(axis=1)
    regular = (spacing < 0.14) & (distances[:, 4] < 1.6 * distances[:, 1])
    found = (sheet | regular)[near].mean(axis=1) > 0.5
    if (found & (sheet | regular)).sum() < LEAST_POINTS:
        return np.zeros(len(shape), dtype=bool)
    for _ in range(3):  # take in the rim of a patch, and points that it surrounds
        found |= found[near[:, 1:]].mean(axis=1) >= 0.5
    # A file lists a patch's points together, apart from its fixed landmarks.
    found = uniform_filter1d(found.astype(float), LEAST_POINTS + 1) > 0.3
    if found.mean() > 0.9:  # what remains of a covered bone are its ridges, not placed landmarks
        found[:] = True
    return found


def surface_normals(points: Floats, bone: Floats) -> Floats:
    """Unit normals (points, 3) of either sign, from a quadric through each neighbourhood.

    A plane through the nearest points is too rough on a shaft, which a quadric (Taubin 1991)
    fits exactly. `bone` (landmarks, 3) is the whole shape, of which `points` are a part.
    """
    distances, near = KDTree(points).query(
        points, range(1, min(QUADRIC_NEIGHBOURS, len(points)) + 1)
    )
    reach = distances[:, -1:] + 1e-12
    around = (points[near] - points[:, None]) / reach[..., None]
    weights = np.exp(-3 * (distances / reach) ** 2)[..., None]
    first, second = np.triu_indices(3)
    terms = np.concatenate([around, around[..., first] * around[..., second]], axis=2)
    axes = np.eye(3)
    slopes = axes[:, first] * around[..., None, second] + axes[:, second] * around[..., None, first]
    slopes = np.concatenate([np.broadcast_to(axes, (*near.shape, 3, 3)), slopes], axis=3)
    slopes = (slopes * np.sqrt(weights[..., None])).reshape(len(points), -1, 9)
    whiten = np.linalg.inv(np.linalg.cholesky(slopes.mT @ slopes + 1e-9 * np.eye(9)))
    best = np.linalg.eigh(whiten @ ((terms * weights).mT @ terms) @ whiten.mT)[1][..., :1]
    normals = _unit((whiten.mT @ best)[:, :3, 0])

    # Rings that lie far apart pass for flat faces, but no face lies across the middle of a shaft.
    _, spread, (axis, *_) = np.linalg.svd(centred(bone), full_matrices=False)
    share = (points @ axis - (bone @ axis).min()) / np.ptp(bone @ axis)
    across = (np.abs(share - 0.5) < 0.3) & (np.abs(normals @ axis) > 0.5)
    if spread[0] > ELONGATED * spread[1]:
        inward = around[across].mean(axis=1)
        normals[across] = _unit(inward - np.outer(inward @ axis, axis))
    return normals


def _unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)
