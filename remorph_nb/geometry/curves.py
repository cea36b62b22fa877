"""Curves of semilandmarks: recognising them in a mean shape, and moving points along them."""

from collections.abc import Iterator

import numpy as np

from remorph_nb.landmarks import Floats, Indices, Mask

# Along a curve, the next step is less than this many times the last, and turns by less than this.
MOST_UNEVEN, MOST_TURN = 1.4, np.radians(65)
# Four anatomical landmarks can lie so by chance, so a curve of four must be more even.
MOST_UNEVEN_OF_FOUR = 1.15
MOST_UNEVEN_WHEN_STRAIGHT, MOST_TURN_WHEN_UNEVEN = 3.0, np.radians(20)
RING_SIZES = range(3, 65)
MOST_TURN_ALONG_A_SHAFT = np.radians(35)


def _runs(flags: Mask) -> Iterator[tuple[int, int]]:
    """The start and stop of each run of true values."""
    edges = np.flatnonzero(np.diff(np.r_[False, flags, False]))
    yield from edges.reshape(-1, 2).tolist()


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


def point_at(curve: Floats, positions: Floats) -> tuple[Floats, Floats]:
    """Points and slopes (..., dims) of a polyline at fractional indices; it runs on at its ends."""
    lower = np.clip(np.floor(positions).astype(int), 0, len(curve) - 2)
    slopes = curve[lower + 1] - curve[lower]
    return curve[lower] + (positions - lower)[..., None] * slopes, slopes


def foot_positions(curve: Floats, points: Floats, start: Floats) -> Floats:
    """Fractional indices (n, points) at which points (n, points, dims) project onto a curve.

    The search starts from `start` (points,), and the points keep their order.
    """
    positions = np.broadcast_to(start, points.shape[:2]).astype(float)
    # A tangent that turns smoothly has no corners, at which a projection would jump.
    smooth_slopes = np.gradient(curve, axis=0)
    reach = max(1.0, len(curve) / 4)
    for _ in range(4):
        slopes = point_at(smooth_slopes, np.clip(positions, 0, len(curve) - 1))[0]
        ahead = ((points - point_at(curve, positions)[0]) * slopes).sum(axis=2)
        positions += np.clip(ahead / ((slopes**2).sum(axis=2) + 1e-24), -reach, reach)
    return np.maximum.accumulate(positions, axis=1)


def resampled(curve: Floats, points: Floats, positions: Floats, wanted: Floats) -> Floats:
    """Move each specimen's points along its own curve, which follows `curve` where it has ended.

    Parameters
    ----------
    curve : ndarray (template points, dims)
    points : ndarray (n, points, dims)
        In the frame of `curve`.
    positions, wanted : ndarray (n, points)
        The fractional indices on `curve` at which the points lie, and at which they shall.
    """
    offsets = points - point_at(curve, positions)[0]
    rows, last = np.arange(len(points))[:, None], points.shape[1] - 1
    upper = np.clip((positions[:, None] <= wanted[..., None]).sum(axis=2), 0, last)
    lower = np.maximum(upper - 1, 0)
    span = positions[rows, upper] - positions[rows, lower] + 1e-9
    share = np.clip((wanted - positions[rows, lower]) / span, 0, 1)[..., None]
    between = (1 - share) * offsets[rows, lower] + share * offsets[rows, upper]
    return point_at(curve, wanted)[0] + between
