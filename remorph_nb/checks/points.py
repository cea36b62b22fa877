"""Gross errors in single landmarks: faults of recording, which no anatomy explains."""

from typing import NamedTuple

import numpy as np

from remorph_nb.checks.suspects import FEWEST_TO_RANK, Expectation
from remorph_nb.geometry.resistant import TINY, nan_median, squared_length
from remorph_nb.geometry.rigid import Similarity
from remorph_nb.landmarks import Floats, Mask

# Scores are those of `Expectation`. Offsets are shares of the root mean square radius of the form.
WORTH_A_LOOK = 4.0  # times the usual misfit to the median shape
SUSPECT_SCORE = 7.0  # enough, if a swap, a decimal or the origin explains it, or the point is far
FAR, GROSS_SCORE, LEAST_OFFSET = 0.5, 40.0, 0.05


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
    zero = ~coords.any(axis=2)
    # Registration on a baseline puts one landmark there in every specimen, which is no fault.
    rows = np.flatnonzero(zero.sum(axis=1) > 1).tolist()
    return [Fault(row, tuple(np.flatnonzero(zero[row]).tolist()), "at the origin") for row in rows]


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
    aligned, template = fit.apply(coords)[:, columns], template[columns]
    if not _stands_out(aligned - template, known)[known:].any():
        return []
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
            cause = "swapped"
        elif not point.any():
            cause = "at the origin"
        elif _mended_by_a_decimal(point, expected[row, at]):
            cause = "a slipped decimal"
        elif offsets[row, at] > FAR or expectation.scores[row, at] > GROSS_SCORE:
            cause = "far from its neighbours"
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


def _mended_by_a_decimal(point: Floats, expected: Floats) -> bool:
    axis = np.abs(point - expected).argmax()
    mended = np.tile(point, (2, 1))
    mended[:, axis] *= (10, 0.1)
    return bool(25 * squared_length(mended - expected).min() < squared_length(point - expected))
