"""Bilateral (object) symmetry: paired landmarks, and reflected relabelling.

Symmetry is held as `partners` (landmarks,): each landmark's position on the other side, its own
position if it lies on the midline, and -1 if it has no counterpart.
"""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import stdtrit

from remorph_nb.errors import RemorphError, listed
from remorph_nb.geometry.rigid import centred, centroid_size, norm, superimpose
from remorph_nb.geometry.sides import mirror
from remorph_nb.landmarks import Floats, Indices, LandmarkSet, Mask
from remorph_nb.tables.reading import table_blocks
from remorph_nb.tables.source import Source
from remorph_nb.tables.vocabulary import left_or_right

# A mirrored landmark of the median shape meets its partner if it comes within both of these.
SHARE_OF_SPACING, SHARE_OF_RADIUS = 0.3, 0.06
LEAST_MATCHED, FEWEST_PAIRS = 0.85, 3
WRONG_PAIR = 0.3  # a stated pair misses by more than this share of the radius
UNUSUAL = 0.99  # the share of undistorted specimens that get no caution


def choose_partners(bones: LandmarkSet, shape: Floats, pairs: Any = "auto") -> Indices | None:
    """The partners that `pairs` asks for, or None if there is no symmetry.

    Parameters
    ----------
    bones : LandmarkSet
    shape : ndarray (landmarks, dims)
        Their median shape, at a root mean square radius of 1.
    pairs : "auto", "none", pairs, or the path of a table of them
        Pairs are rows of two landmark names or numbers from 1, or text such as ``"8/9, 10/11"``.
    """
    word = pairs.strip().casefold() if isinstance(pairs, str) else None
    if pairs is None or word == "none":
        return None
    if word in ("auto", ""):
        return find_partners(shape)
    stated = np.array([[_position(bones, cell) for cell in row] for row in _rows(pairs)])
    numbers, counts = np.unique(stated, return_counts=True)
    if counts.max() > 1:
        raise RemorphError(f"Landmark {listed(numbers[counts > 1] + 1)} is in `pairs` twice.")
    partners = np.arange(bones.shape[1])
    partners[stated] = stated[:, ::-1]
    misses = np.linalg.norm(_reflected(shape, *stated.T) - shape[partners], axis=1)
    if (wrong := misses[stated[:, 0]] > WRONG_PAIR).any():
        raise RemorphError(
            f"These pairs are no mirror images in the references: {_named(stated[wrong])}. "
            "Landmarks are numbered from 1."
        )
    # The other landmarks are on the midline only if they lie there.
    partners[(misses > 2 * SHARE_OF_RADIUS) & ~np.isin(partners, stated)] = -1
    return partners


def _rows(pairs: Any) -> list[list[Any]]:
    if isinstance(pairs, Path) or (isinstance(pairs, str) and Path(pairs[:200]).is_file()):
        table = pd.concat(
            list(table_blocks(Source.open(pairs), None, None, headings_optional=True))
        )
        sided = [heading for heading in table.columns if left_or_right(heading)]
        pairs = table[sided] if len(sided) == 2 else table.iloc[:, -2:]  # R puts row names first
    elif isinstance(pairs, str):
        pairs = [pair.split("/") for pair in re.split("[,;]", pairs) if pair.strip()]
    pairs = pairs.to_numpy() if isinstance(pairs, pd.DataFrame) else pairs
    rows = list(pairs) if np.iterable(pairs) else []
    if not rows or any(np.shape(row) != (2,) for row in rows):
        raise RemorphError(
            '`pairs` is "auto", "none", text such as "8/9, 10/11", a list of pairs of landmarks, '
            "or a table with a column for each side. If you gave a path, there is no such file."
        )
    return [list(row) for row in rows]


def _position(bones: LandmarkSet, cell: Any) -> int:
    chosen = np.flatnonzero(bones.mask(str(cell).strip().removesuffix(".0")))
    if len(chosen) != 1:
        raise RemorphError(f"Each side of a pair is one landmark, and {cell!r} is not.")
    return int(chosen[0])


def _named(pairs: Indices) -> str:
    return listed((f"{first + 1}/{second + 1}" for first, second in pairs), 20)


def describe_partners(partners: Indices) -> str:
    """Sentences that list the pairs, for a methods paragraph."""
    positions = np.arange(len(partners))
    pairs = np.c_[positions, partners][partners > positions]
    return (
        f"The form was taken to be bilaterally symmetric, with {np.sum(partners == positions)} "
        f"landmarks on the midline and {len(pairs)} pairs ({_named(pairs)}). The mirror image of "
        "a preserved landmark served as evidence for its lost partner (reflected relabelling)."
    )


def _reflected(shape: Floats, first: Indices, second: Indices) -> Floats:
    """`shape` mirrored in the plane that best takes the landmarks `first` to `second`."""
    centre = (shape[first] + shape[second]).mean(axis=0) / 2
    cross = (shape[first] - centre).T @ (shape[second] - centre)
    normal = np.linalg.eigh(cross + cross.T)[1][:, 0]
    return shape - 2 * np.outer((shape - centre) @ normal, normal)


def find_partners(shape: Floats) -> Indices | None:
    """Match a shape (landmarks, dims) of root mean square radius 1 to its own mirror image.

    None unless nearly every landmark meets a partner, or itself, far closer than its neighbours.
    """
    if len(shape) < 2 * FEWEST_PAIRS + 1:
        return None
    shape = centred(shape)
    tree, positions = KDTree(shape), np.arange(len(shape))
    reach = np.minimum(SHARE_OF_SPACING * tree.query(shape, 2)[0][:, 1], SHARE_OF_RADIUS)
    # The plane's normal is a principal axis. Where two are of like length, it may lie between.
    axes = np.linalg.eigh(shape.T @ shape)[1].T
    turns = np.pi * np.array([1, 2, 3, 5, 6, 7])[:, None] / 8
    between = [np.cos(turns) * a + np.sin(turns) * b for a, b in pairwise(axes)]
    best = np.full(len(shape), -1)
    for normal in np.vstack([axes, *between]):
        gaps, nearest = tree.query(shape - 2 * np.outer(shape @ normal, normal))
        if np.median(gaps) > 5 * SHARE_OF_RADIUS:
            continue
        for _ in range(4):
            near = gaps <= np.quantile(gaps, 0.75)
            gaps, nearest = tree.query(_reflected(shape, positions[near], nearest[near]))
        met = (gaps < reach) & (nearest[nearest] == positions)
        found = np.where(met & met[nearest], nearest, -1)
        if np.sum(found > positions) >= FEWEST_PAIRS and np.sum(found >= 0) > np.sum(best >= 0):
            best = found
    return best if np.mean(best >= 0) >= LEAST_MATCHED else None


def among(partners: Indices, kept: Mask) -> Indices:
    """The partners of the `kept` landmarks, as positions among those; -1 if not kept."""
    return np.where((partners >= 0) & kept[partners], np.cumsum(kept)[partners] - 1, -1)[kept]


def mirror_image(parts: Floats, partners: Indices) -> Floats:
    """Reflect parts (n, landmarks, dims), relabel them, and fit them back onto themselves.

    Each point comes to lie where its partner should be, whether or not the part has that partner.
    """
    both = np.flatnonzero(partners >= 0)
    flipped = mirror(parts)
    return superimpose(flipped[:, both], parts[:, partners[both]]).apply(flipped)


def fixes_plane(form: Floats, partners: Indices) -> bool:
    """Whether the pairs and midline points of a part (landmarks, dims) settle its mirror plane."""
    both, dims = form[partners >= 0], form.shape[1]
    if len(both) < dims:
        return False
    extents = np.linalg.svd(centred(both), compute_uv=False)
    return bool(extents[dims - 2] > 0.02 * centroid_size(form))


def asymmetry(parts: Floats, partners: Indices) -> Floats:
    """Procrustes distance (n,) between each part (n, landmarks, dims) and its mirror image."""
    both = np.flatnonzero(partners >= 0)
    misses = mirror_image(parts, partners)[:, both] - parts[:, partners[both]]
    return norm(misses) / centroid_size(parts[:, both])


def unusually_asymmetric(reference: Floats, fossils: Floats, partners: Indices) -> Floats:
    """Each fossil's asymmetry over the references' usual one where it is unusual, else 0.

    Parameters
    ----------
    reference, fossils : ndarray (specimens, preserved, dims)
        Without gaps.
    partners : int ndarray (preserved,)
    """
    if np.sum(partners >= 0) <= reference.shape[2]:
        return np.zeros(len(fossils))
    usual, own = (np.log(asymmetry(parts, partners) + 1e-6) for parts in (reference, fossils))
    # A prediction limit for one more log-normal value.
    limit = stdtrit(len(usual) - 1, UNUSUAL) * usual.std(ddof=1) * np.sqrt(1 + 1 / len(usual))
    excess = own - usual.mean()
    return np.where(excess > max(limit, 0.1), np.exp(excess), 0)
