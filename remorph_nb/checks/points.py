"""Gross errors in single landmarks: faults of recording, which no anatomy explains."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from remorph_nb.checks.likeness import MOST_ASKED, Likeness, spread_over
from remorph_nb.checks.suspects import FEWEST_TO_RANK, HIGH_SCORE, Expectation
from remorph_nb.geometry.resistant import TINY, nan_median, squared_length
from remorph_nb.geometry.rigid import Similarity
from remorph_nb.landmarks import Floats, Mask

# Scores are those of `Expectation`. Offsets are shares of the root mean square radius of the form.
WORTH_A_LOOK = 4.0  # times the usual misfit to the median shape
SUSPECT_SCORE = 7.0  # enough, if a swap, a decimal or the origin explains it
COMPANIONS = 6  # the nearest landmarks, of which none may share a gross error
GROSS_SCORE = 40.0  # enough without an explanation; so is `HIGH_SCORE`, at an offset beyond `FAR`
LEAST_OFFSET, FAR, OFF_THE_BONE = 0.05, 0.5, 3.0
# Distances between shapes are those of `Likeness`, where two specimens taken at random are 1 apart.
FEW_LANDMARKS = 20
UNLIKE_ANY = 1.2
GAIN, GAIN_OF_A_GUESS = 2.0, 6.0  # times nearer to another specimen, after a correction
ORIGIN, SWAPPED, STRAY = "at the origin", "swapped", "far from its neighbours"


class Fault(NamedTuple):
    """A faulty landmark, or a swapped pair, of one specimen. Positions count from 0."""

    row: int
    landmarks: tuple[int, ...]
    cause: str

    def describe(self, specimen: str) -> str:
        """Such as ``KNM 7, landmarks 3 and 9 (swapped)``."""
        *others, last = (str(landmark + 1) for landmark in self.landmarks)
        which = f"landmarks {', '.join(others)} and {last}" if others else f"landmark {last}"
        return f"{specimen}, {which} ({self.cause})"


def unplaced_points(coords: Floats) -> list[Fault]:
    """Several landmarks of a specimen at exactly the origin, where programs put unplaced ones."""
    zero = squared_length(coords) == 0
    # Registration on a baseline puts one landmark there in every specimen, which is no fault.
    rows = np.flatnonzero(zero.sum(axis=1) > 1).tolist()
    return [Fault(row, tuple(np.flatnonzero(zero[row]).tolist()), ORIGIN) for row in rows]


def without_faults(coords: Floats, faults: list[Fault]) -> Floats:
    """A copy of `coords` in which the faulty landmarks are missing."""
    coords = coords.copy()
    for fault in faults:
        coords[fault.row, fault.landmarks] = np.nan
    return coords


def gross_points(coords: Floats, fit: Similarity, template: Floats, known: int = 0) -> list[Fault]:
    """Swapped pairs, slipped decimals and other points far from where their neighbours put them.

    Parameters
    ----------
    coords : ndarray (n, landmarks, dims)
    fit : Similarity
        A resistant fit of each specimen to `template` (landmarks, dims). NaN is allowed.
    known : int
        If not 0, the first `known` specimens say what is usual, and only the others are judged.
    """
    columns = np.flatnonzero(~np.isnan(template[:, 0]))
    if min(known or len(coords), len(columns)) < FEWEST_TO_RANK:
        return []
    residuals = fit.apply(coords) - template
    faults = []
    if _stands_out(residuals[:, columns], known)[known:].any():
        faults = _against_neighbours(coords, fit, template, known)
    if len(columns) <= FEW_LANDMARKS:
        misfits = np.nansum(squared_length(residuals), axis=1)
        pool = coords[spread_over(misfits[: known or None], MOST_ASKED)]
        odd = np.flatnonzero(misfits > WORTH_A_LOOK * np.median(misfits[: known or None]))
        odd = odd[odd >= known]
        for row in odd[np.argsort(-misfits[odd])][:MOST_ASKED].tolist():
            tried, others = _by_trial(row, coords[row], pool), [f for f in faults if f.row != row]
            if tried and (tried.cause == SWAPPED or len(others) == len(faults)):
                faults = [*others, tried]
    return sorted(faults)


def _by_trial(row: int, points: Floats, pool: Floats) -> Fault | None:
    """With few landmarks, try every correction, and see if one makes a bone like the others."""
    present = np.flatnonzero(~np.isnan(points[:, 0])).tolist()
    if len(present) < FEWEST_TO_RANK:
        return None
    faults = [Fault(row, pair, SWAPPED) for pair in combinations(present, 2)]
    for at in present:
        faults.append(Fault(row, (at,), STRAY if points[at].any() else ORIGIN))
    trials = np.tile(points, (len(faults) + 1, 1, 1))  # the last stays as it is
    for trial, (_, which, cause) in zip(trials, faults, strict=False):
        trial[list(which)] = points[list(which[::-1])] if cause == SWAPPED else np.nan
    pool = pool[~np.all(np.isclose(pool, points, equal_nan=True), axis=(1, 2))]
    near = Likeness(np.vstack([pool, trials]), len(pool)).nearest(
        len(pool) + np.arange(len(trials)), np.arange(len(pool))
    )
    *after, before = near.distances[:, 0]
    left_over = np.multiply(after, [GAIN_OF_A_GUESS if f.cause == STRAY else GAIN for f in faults])
    return (
        faults[left_over.argmin()] if max(left_over.min(), UNLIKE_ANY) < before < np.inf else None
    )


def _against_neighbours(
    coords: Floats, fit: Similarity, template: Floats, known: int
) -> list[Fault]:
    columns = np.flatnonzero(~np.isnan(template[:, 0]))
    aligned, template = fit.apply(coords)[:, columns], template[columns]
    expectation = Expectation(aligned, template, known or None)
    expected = fit.undo(expectation.expected)
    radius = np.sqrt(template.var(axis=0).sum())
    offsets = np.sqrt(squared_length(aligned - expectation.expected)) / radius
    suspect = (expectation.scores > SUSPECT_SCORE) & (offsets > LEAST_OFFSET)
    suspect[:known] = False

    faults: dict[tuple[int, ...], Fault] = {}
    for row, at in np.argwhere(suspect).tolist():
        point, partner = coords[row, columns[at]], expectation.swap_partner(row, at)
        which = [at] if partner is None else sorted([at, partner])
        if partner is not None:
            cause = SWAPPED
        elif not point.any():
            cause = ORIGIN
        elif not _moved_alone(aligned[row], template, at, offsets[row, at] * radius):
            continue
        elif _mended_by_a_decimal(point, expected[row, at]):
            cause = "a slipped decimal"
        elif _inexcusable(expectation.scores[row], at, offsets[row, at]):
            cause = STRAY
        else:
            continue
        faults[row, *which] = Fault(row, tuple(columns[which].tolist()), cause)
    return list(faults.values())


def _stands_out(residuals: Floats, known: int) -> Mask:
    """A quick first look, which spares most samples the search for each landmark's neighbours."""
    squares = squared_length(residuals)
    usual = nan_median(squares[: known or None], 0)
    relative = squares / (usual + 0.1 * np.nanmedian(usual) + TINY)
    return relative > WORTH_A_LOOK**2 * np.fmax(nan_median(relative, 1), 1)[:, None]


def _moved_alone(aligned: Floats, template: Floats, landmark: int, offset: float) -> bool:
    """Whether no neighbour went with it, as they do on a curve that was spaced differently."""
    shifts = aligned - template
    others = np.setdiff1d(np.flatnonzero(~np.isnan(shifts[:, 0])), landmark)
    nearest = others[np.argsort(squared_length(template[others] - template[landmark]))[:COMPANIONS]]
    return not np.any(squared_length(shifts[nearest] - shifts[landmark]) < (0.7 * offset) ** 2)


def _inexcusable(scores: Floats, landmark: int, offset: float) -> bool:
    """Whether a point is gross without a known cause, given its specimen's scores (landmarks,)."""
    # Curves spaced up to a break can take over the fit, and then many sound points look displaced.
    alone = np.sum(scores > scores[landmark] / 4) <= 2 or offset > OFF_THE_BONE
    return bool(alone and scores[landmark] > (HIGH_SCORE if offset > FAR else GROSS_SCORE))


def _mended_by_a_decimal(point: Floats, expected: Floats) -> bool:
    axis = np.abs(point - expected).argmax()
    mended = np.tile(point, (2, 1))
    mended[:, axis] *= (10, 0.1)
    return bool(25 * squared_length(mended - expected).min() < squared_length(point - expected))
