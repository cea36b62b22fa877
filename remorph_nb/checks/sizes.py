"""Sizes that betray another unit: a specimen's shape says about how large it should be."""

import numpy as np

from remorph_nb.checks.likeness import MOST_ASKED, Likeness, spread_over
from remorph_nb.geometry.resistant import nan_median
from remorph_nb.landmarks import Floats, Indices

# Sizes below are logarithms to base ten, so a slip of unit adds a whole number, or an inch's 1.405.
SLIPS = np.array([-6, -4, -3, -2, -np.log10(25.4), -1, 0, 1, np.log10(25.4), 2, 3, 4, 6])
LIKE_SHAPES = 5
NEW_TAXON = 0.3  # a taxon that the sample lacks may well be twice or half the size of its like
MENDED = 0.45  # the misfit that may remain after a slip is undone
NO_TAXON = 0.9  # eight times the size of its like is a slip, whatever the factor


def unit_factors(coords: Floats, known: int = 0) -> Floats:
    """How many times too large each specimen seems: 1, a power of ten, or an inch's 25.4.

    Parameters
    ----------
    coords : ndarray (n, landmarks, dims)
        NaN is allowed.
    known : int
        If not 0, the first `known` specimens are taken to be in the right unit. Otherwise most are.
    """
    likeness = Likeness(coords, known or None)
    sizes = likeness.log_sizes / np.log(10)
    slips = np.zeros(len(sizes)) if known else _slips_of_clusters(sizes)
    pool = spread_over((sizes - slips)[: known or None], MOST_ASKED)
    blocks = np.array_split(np.arange(len(sizes)), 1 + len(sizes) // 2000)
    excess = np.concatenate([_excess(likeness, rows, pool, slips) for rows in blocks])
    left_over = (excess - slips)[pool]
    if np.sum(~np.isnan(left_over)) < LIKE_SHAPES:
        return 10**slips
    spread = 1.48 * np.nanmedian(np.abs(left_over))  # a robust standard deviation
    usual = np.abs(left_over) < max(0.5, 3 * spread)
    low, high = np.quantile((sizes - slips)[pool[usual]], [0, 1])

    # For each slip: how far the mended size is from its shape's, and from the sample's range.
    mended = sizes[:, None] - SLIPS
    misfit = np.abs(excess[:, None] - SLIPS) + np.abs(mended - mended.clip(low, high))
    best = np.where(SLIPS % 1, misfit + 0.25, misfit).argmin(axis=1)  # inches are rare
    as_given, at_best = misfit[:, SLIPS == 0].ravel(), misfit[np.arange(len(best)), best]
    # Odds of 1,000 to 1 under normal errors, since any of many references might be the odd one.
    margin = 2 * spread if known else 2 * np.log(1000) * spread**2
    unsupported = as_given - at_best > max(NEW_TAXON, margin)
    mends = (at_best < max(MENDED, 3 * spread)) | (np.abs(excess) > NO_TAXON)
    return 10 ** np.where(unsupported & mends, SLIPS[best], slips * ~(as_given < at_best + 1e-9))


def _excess(likeness: Likeness, rows: Indices, pool: Indices, slips: Floats) -> Floats:
    """Each specimen's size over that of those most like it in shape, once theirs are mended."""
    near = likeness.nearest(rows, pool)
    excess = near.log_ratios / np.log(10) + slips[near.rows]
    return nan_median(np.where(np.isfinite(near.distances), excess, np.nan)[:, :LIKE_SHAPES], 1)


def _slips_of_clusters(sizes: Floats) -> Floats:
    """Species differ in size by degrees; units by a jump. This finds slips that many share."""
    order = np.argsort(sizes)
    logs = sizes[order] - sizes.mean()
    slips = np.zeros(len(sizes))
    if len(sizes) < 2:
        return slips
    # A few odd specimens stand beyond a gap; many make two clusters that explain the spread.
    below = np.arange(1, len(logs))
    explained = logs.cumsum()[:-1] ** 2 / (below * below[::-1]) / (logs.var() or 1.0)
    evenly_spread = min(0.75 + 0.6 / np.sqrt(len(logs)), 0.95)  # seldom explains more
    for cut in (np.diff(logs).argmax(), explained.argmax()):
        odd, rest = sorted(np.split(order, [cut + 1]), key=len)
        apart = logs[cut + 1] - logs[cut] > max(NEW_TAXON, 3 * sizes[rest].std())
        if not (apart or explained[cut] > evenly_spread):
            continue
        # Either cluster may hold more than one unit.
        slips[odd], slips[rest] = _slips_of_clusters(sizes[odd]), _slips_of_clusters(sizes[rest])
        jump = np.median((sizes - slips)[odd]) - np.median((sizes - slips)[rest])
        if abs(jump) > 1 - NEW_TAXON:
            slips[odd] += SLIPS[np.abs(jump - SLIPS).argmin()]
        if slips.any():
            values, counts = np.unique(slips, return_counts=True)
            return slips - values[counts.argmax()]
    return slips
