"""Curves of semilandmarks: recognising them in a mean shape, and moving points along them."""

from collections.abc import Iterator

import numpy as np

from remorph_nb.landmarks import Floats, Indices, Mask

Positions = Floats | Indices

# Along a curve, the next step is less than this many times the last, and turns by less than this.
MOST_UNEVEN, MOST_TURN = 1.4, np.radians(65)
# Four anatomical landmarks can lie so by chance, so a curve of four must be more even.
MOST_UNEVEN_OF_FOUR = 1.1
MOST_UNEVEN_WHEN_STRAIGHT, MOST_TURN_WHEN_UNEVEN = 3.0, np.radians(20)
RING_SIZES = range(3, 65)
MOST_TURN_ALONG_A_SHAFT = np.radians(35)


def _runs(flags: Mask) -> Iterator[tuple[int, int]]:
    """The start and stop of each run of true values."""
    edges = np.flatnonzero(np.diff(np.r_[False, flags, False]))
    yield from zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True)


def _steps(shape: Floats, stride: int) -> tuple[Floats, Floats]:
    """How uneven the two steps are, and the turn between them, at each point with both."""
    steps = shape[stride:] - shape[:-stride]
    lengths = np.linalg.norm(steps, axis=1) + 1e-12
    directions = steps / lengths[:, None]
    cosines = (directions[stride:] * directions[:-stride]).sum(axis=1)
    uneven = np.exp(np.abs(np.log(lengths[stride:] / lengths[:-stride])))
    return uneven, np.arccos(np.clip(cosines, -1, 1))


def is_ring(points: Floats) -> bool:
    """Whether a row of points (points, dims) ends about one step from where it began."""
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    return bool(np.linalg.norm(points[-1] - points[0]) < min(2 * steps.max(), steps.sum() * 0.75))


def find_ring_stacks(shape: Floats, free: Mask) -> list[Indices]:
    """Three or more cross-sections in a row, each of as many points, as (rings, points) positions.

    Parameters
    ----------
    shape : ndarray (landmarks, 3)
    free : bool ndarray (landmarks,)
        The landmarks that may belong to one.
    """
    stacks, shape = [], np.where(free[:, None], shape, np.nan)
    for size in RING_SIZES[: max(len(shape) // 3 - 2, 0)]:
        uneven, turn = _steps(shape, size)
        for start, stop in _runs((uneven < MOST_UNEVEN) & (turn < MOST_TURN_ALONG_A_SHAFT)):
            if stop - start < size:
                continue
            # A neighbouring fixed landmark may continue the pattern by chance: drop the misfits.
            spare = (stop - start) % size
            misfit = turn + np.log(uneven)
            start += min(
                range(spare + 1), key=lambda at: misfit[start + at : stop - spare + at].sum()
            )
            rings = start + np.arange((stop - start) // size * size + 2 * size).reshape(-1, size)
            if not np.isnan(shape[rings]).any() and _are_sections(shape[rings]):
                stacks.append(rings)
                shape[rings] = np.nan
    return stacks


def _are_sections(rings: Floats) -> bool:
    """Whether rows (rings, points, 3) are closed and lie across the line through their centres."""
    centres = rings.mean(axis=1)
    across = rings - centres[:, None]
    along = np.linalg.norm(across @ tangents(centres)[..., None], axis=(1, 2))
    flat = np.median(along / (np.linalg.norm(across, axis=(1, 2)) + 1e-12)) < 0.45
    return bool(flat) and is_ring(across.mean(axis=0))


def find_curves(shape: Floats, free: Mask) -> list[Indices]:
    """Runs of consecutive `free` landmarks that are evenly spaced along a smooth line."""
    uneven, turn = _steps(np.where(free[:, None], shape, np.nan), 1)
    even = (uneven < MOST_UNEVEN) & (turn < MOST_TURN)
    # Sliding leaves some steps uneven, which a curve bridges where it runs nearly straight.
    bridged = (uneven < MOST_UNEVEN_WHEN_STRAIGHT) & (turn < MOST_TURN_WHEN_UNEVEN)
    curves, taken = [], 0
    for start, stop in _runs(even | bridged):
        count, of_four = even[start:stop].sum(), uneven[start:stop].max() < MOST_UNEVEN_OF_FOUR
        if count > 2 or (count == 2 and of_four):
            curves.append(np.arange(max(start, taken), stop + 2))
            taken = stop + 2
    return curves


def tangents(curve: Floats) -> Floats:
    """Unit tangents (points, dims) of a curve of at least two points."""
    slopes = np.gradient(curve, axis=0)
    return slopes / (np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-12)


def point_at(curve: Floats, positions: Positions) -> Floats:
    """Points (..., dims) of a polyline at fractional indices; it runs on past its ends."""
    lower = np.minimum(np.maximum(positions, 0), len(curve) - 2).astype(np.intp)
    points = np.diff(curve, axis=0).take(lower, axis=0)
    points *= (positions - lower)[..., None]
    return points + curve.take(lower, axis=0)


def foot_positions(curve: Floats, points: Floats, start: Indices) -> Floats:
    """Fractional indices (n, points) at which points (n, points, dims) project onto a curve.

    Each point is placed between the planes that cross the curve at its own points. The search
    begins at `start` (points,), and the points keep their order.
    """
    slopes = np.gradient(curve, axis=0)
    slopes /= (slopes**2).sum(axis=1, keepdims=True) + 1e-24
    levels = (curve * slopes).sum(axis=1)

    def steps_ahead(of: Indices) -> Floats:
        return np.einsum("npk,npk->np", points, slopes.take(of, axis=0)) - levels.take(of)

    last, reach = len(curve) - 2, max(1.0, len(curve) / 3)
    lower = np.broadcast_to(np.minimum(start, last), points.shape[:2]).astype(np.intp)
    for _ in range(2):
        moved = lower + np.minimum(np.maximum(steps_ahead(lower), -reach), reach)
        lower = np.minimum(np.maximum(moved, 0), last).astype(np.intp)
    ahead, behind = steps_ahead(lower), -steps_ahead(lower + 1)
    between = (ahead > 0) & (behind > 0)
    share = np.where(
        between, ahead / (ahead + behind + 1e-12), np.where(ahead > 0, 1 - behind, ahead)
    )
    return np.maximum.accumulate(lower + share, axis=1)


def resampled(curve: Floats, points: Floats, positions: Positions, wanted: Positions) -> Floats:
    """Move each specimen's points along its own curve, which follows `curve` where it has ended.

    Parameters
    ----------
    curve : ndarray (template points, dims)
    points : ndarray (n, points, dims)
        In the frame of `curve`.
    positions, wanted : ndarray (n, points) or (points,)
        The fractional indices on `curve` at which the points lie, and at which they shall.
    """
    offsets = (points - point_at(curve, positions)).reshape(-1, points.shape[2])
    within = np.minimum(np.maximum(wanted, positions[..., :1]), positions[..., -1:])
    # With the specimens laid end to end, one interpolation serves them all.
    apart = (np.ptp(positions) + 1) * np.arange(len(points))[:, None]
    rows = np.interp(within + apart, (positions + apart).ravel(), np.arange(len(offsets)))
    return point_at(curve, wanted) + point_at(np.vstack([offsets, offsets[-1:]]), rows)
