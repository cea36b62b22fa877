"""Repeats: specimens that are one animal, and so must never be split between training and test."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from remorph_nb.checks.likeness import Likeness, Neighbours, parts
from remorph_nb.geometry.resistant import TINY, nan_median
from remorph_nb.landmarks import Floats, Indices, Landmarks, LandmarkSet, Mask, as_landmarks
from remorph_nb.tables.vocabulary import (
    INDIVIDUAL_HEADINGS,
    is_unknown,
    left_or_right,
    matching_headings,
)

BLOCK = 256  # specimens of like size that are compared at a time, with as many on either hand
MOST_NAMESAKES = 4  # an id that more specimens share is a label, such as a species
# A near copy is nearer than this share of the distance to the next specimen, and of the same size.
NEAR, SAME_SIZE = 0.75, 0.03
EXACT = 0.01  # nearer than this, it is a copy at any size
STRICT_CHANCE, LENIENT_CHANCE = 0.002, 0.1  # of a false copy: for a lone one, and among many


def individuals(data: Landmarks) -> Indices:
    """A code (specimens,) for each animal, from 0 in order of appearance.

    Specimens are one animal if they share a value in an ``individual`` column, have the same id
    but for a word for the side, or are near copies in any pose and of either side, as a second
    digitising (pseudoreplication) or an antimere is. Gaps are allowed.
    """
    bones = as_landmarks(data)
    links = [near_copies(bones.coords)]
    for keys in (_animal_names(bones.ids), _declared(bones.metadata, len(bones))):
        first: dict[str, int] = {}
        pairs = [(row, first.setdefault(key, row)) for row, key in enumerate(keys) if key]
        links.append(np.array(pairs, dtype=np.intp).reshape(-1, 2))
    ends = np.concatenate(links).T
    graph = coo_array((np.ones(ends.shape[1]), ends), shape=(len(bones), len(bones)))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def repeats_of(
    reference: LandmarkSet, coords: Floats, ids: Sequence[str], metadata: pd.DataFrame | None = None
) -> Mask:
    """Which references are the same animal as each fossil, (fossils, references).

    Parameters
    ----------
    reference : LandmarkSet
    coords : ndarray (fossils, landmarks, dims)
        In the references' landmark order and unit; in any pose, of either side, with any gaps.
    ids : sequence of str
    metadata : DataFrame, optional
        The fossils', for its ``individual`` column.
    """
    same = np.zeros((len(coords), len(reference)), dtype=bool)
    pool = np.arange(len(reference))
    for rows, kept in parts(coords):
        likeness = Likeness(
            np.vstack([reference.coords[:, kept], coords[rows][:, kept]]), len(pool)
        )
        near = likeness.nearest(len(pool) + np.arange(len(rows)), pool)
        found, ranks = np.nonzero(_copy_chances(near) < STRICT_CHANCE)
        same[rows[found], near.rows[found, ranks]] = True

    # Small numbers are positions in a file, which two files share by accident.
    positions = {str(number) for number in range(len(coords) + len(reference) + 1)}
    names = _animal_names([*reference.ids, *ids], len(reference))
    names = ["" if name in positions else name for name in names]
    declared = _declared(reference.metadata, len(reference)) + _declared(metadata, len(coords))
    for keys in (names, declared):
        codes = pd.factorize(np.array([key or None for key in keys], dtype=object))[0]
        own, others = codes[len(reference) :, None], codes[: len(reference)]
        same |= (own == others) & (own >= 0)

    if same.any():
        animals = individuals(reference)
        for row in np.flatnonzero(same.any(axis=1)):
            same[row] = np.isin(animals, animals[same[row]])
    return same


def near_copies(coords: Floats) -> Indices:
    """Pairs (pairs, 2) of specimens that are far more alike than different animals are."""
    if len(coords) < 2:
        return np.zeros((0, 2), dtype=np.intp)
    likeness = Likeness(coords)
    order = np.argsort(likeness.log_sizes)
    found = [
        likeness.nearest(order[at : at + BLOCK], order[max(at - BLOCK, 0) : at + 2 * BLOCK])
        for at in range(0, len(order), BLOCK)
    ]
    near = Neighbours(*(np.concatenate(blocks) for blocks in zip(*found, strict=True)))
    chances = _copy_chances(near)
    # A step-up rule, as Benjamini and Hochberg's but steeper: a sample with many copies was
    # digitised twice, so each one needs less evidence.
    best = np.sort(chances[:, 0])
    ranks = np.arange(1, len(best) + 1)
    limits = np.minimum(STRICT_CHANCE * ranks, LENIENT_CHANCE) * ranks / len(best)
    accepted = (chances == chances[:, :1]) & (chances <= limits[best <= limits].max(initial=-1))
    rows, ranks = np.nonzero(accepted | (chances <= limits[0]))
    return np.unique(np.sort(np.c_[order[rows], near.rows[rows, ranks]], axis=1), axis=0)


def _copy_chances(near: Neighbours) -> Floats:
    """For each neighbour, the chance that another animal would stand out so from the next ones.

    In D dimensions, the nearest of scattered points lies within a share r of the distance to the
    next with chance r ** D. The spacing of the farther neighbours gives D (Levina and Bickel 2004).
    """
    distances = np.where(np.isfinite(near.distances), near.distances + 1e-6, np.nan)
    count = distances.shape[1]
    ratios = distances / np.pad(distances[:, 1:], [(0, 0), (0, 1)], constant_values=np.nan)
    spacings = (np.arange(1, count + 1) * -np.log(ratios))[:, count // 3 :]
    spacings = spacings[~np.isnan(spacings)]
    dimensions = np.clip(1 / (spacings.mean() + TINY), 2, 20) if spacings.size else 2

    misfits = np.where(np.isnan(distances), np.nan, np.abs(near.log_ratios))
    worst = np.maximum.accumulate(misfits, axis=1)
    size_chances = np.clip(worst / (nan_median(misfits, 1)[:, None] + TINY), 0.02, 1)
    chances = np.where((ratios < NEAR) & (worst < SAME_SIZE), ratios**dimensions * size_chances, 1)
    chances[distances < EXACT] = 0
    # Whatever is nearer than a copy is one too.
    return np.minimum.accumulate(chances[:, ::-1], axis=1)[:, ::-1]


def _animal_names(ids: Sequence[str], known: int | None = None) -> list[str]:
    """Ids without a side or a reader's " (2)"; blank if the first `known` are mostly labels."""
    names, is_side = [], cache(left_or_right)
    for specimen in ids:
        words = re.split(r"[\s_-]+", re.sub(r" \(\d+\)$", "", specimen).casefold())
        names.append(" ".join(word for word in words if not is_side(word)))
    counts = Counter(names[:known])
    shared = [counts[name] for name in names[:known] if counts[name] > 1]
    labels = bool(shared) and np.median(shared) > MOST_NAMESAKES
    return ["" if labels or is_unknown(name) else name for name in names]


def _declared(metadata: pd.DataFrame | None, count: int) -> list[str]:
    """The values of an ``individual`` column; blank where there is none."""
    if metadata is None or not (found := matching_headings(metadata.columns, INDIVIDUAL_HEADINGS)):
        return [""] * count
    return ["" if is_unknown(cell) else str(cell).removesuffix(".0") for cell in metadata[found[0]]]
