"""Which landmarks are semilandmarks, and which of those a given break sets adrift."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError, listed, numbered
from remorph_nb.geometry.curves import find_curves, find_ring_stacks, is_ring
from remorph_nb.geometry.patches import find_patches
from remorph_nb.geometry.rigid import principal_frame
from remorph_nb.io.indices import read_sliders
from remorph_nb.landmarks import Floats, Indices, LandmarkSet, Mask

ANCHOR_REACH = 0.7  # in steps of the curve, from its end or from where its next point would lie
LONG_CURVE = 0.25  # the share of the bone's length from which a curve is laid out by that length
WHOLE_PATCH = 0.9  # a patch is cut short when less than this share of an extent is preserved
# Amid a patch, a curve of fewer points, or rings with a smaller share of all, are there by chance.
SHORTEST_AMID_A_PATCH, LEAST_RINGS_AMID_A_PATCH = 8, 0.1


class Curve(NamedTuple):
    """Semilandmarks in order, with the landmarks that fix each of the curve's two ends."""

    points: Indices
    anchors: tuple[Indices, Indices]

    def loose_ends(self, missing: Mask) -> Mask:
        """Which of the two ends (2,) has lost most of its anchors."""
        return np.array([missing[anchors].mean() > 0.5 for anchors in self.anchors])


@dataclass(frozen=True)
class Semilandmarks:
    """The points that were spaced along curves or over surfaces, rather than placed.

    Attributes
    ----------
    shape : ndarray (landmarks, dims)
        The references' median shape.
    anchored : list of Curve
        A stack of rings counts as the curves that run along it, one for each point of a ring.
    rings : list of int ndarray (rings, points)
    surface : bool ndarray (landmarks,)
    source : {"recognised", "declared", "given", "none"}
    """

    shape: Floats
    anchored: list[Curve]
    rings: list[Indices]
    surface: Mask
    source: str

    @property
    def curves(self) -> list[Indices]:
        """The positions of each curve's points, in order."""
        return [curve.points for curve in self.anchored]

    @property
    def mask(self) -> Mask:
        """All semilandmarks, (landmarks,)."""
        return self.surface | _members(self.curves, len(self.surface))

    def describe(self) -> str:
        """Say which points count as semilandmarks, and why."""
        if self.source == "none":
            return "Every point was counted as placed, and none as a semilandmark."
        if not self.mask.any():
            return "No semilandmarks were declared or recognised in the references."
        stacked = _members(self.rings, len(self.surface))
        lines = [numbered(points) for points in self.curves if not stacked[points].all()]
        kinds = [
            f"{len(r)} rings of {r.shape[1]} points ({numbered(r.ravel())})" for r in self.rings
        ]
        if lines:
            kinds.append(f"curves at landmarks {listed(lines, 30)}")
        if self.surface.any():
            where = numbered(np.flatnonzero(self.surface))
            kinds.append(f"{self.surface.sum()} points on the surface ({where})")
        how = {
            "recognised": "recognised from the references' geometry",
            "declared": "taken from the references' files",
            "given": "specified as",
        }[self.source]
        return f"Semilandmarks were {how}: {'; '.join(kinds)}."

    def adrift(self, missing: Mask) -> tuple[list[Curve], Mask]:
        """The curves, and the preserved surface points, that could only be spaced up to the break.

        A curve whose two anchors are preserved is not among them, nor is a patch that has holes
        but its whole extent.
        """
        curves = [
            curve
            for curve in self.anchored
            if curve.loose_ends(missing).any() and not missing[curve.points].all()
        ]
        kept = self.surface & ~missing
        if kept.any():
            bone = self.shape[self.surface]
            on_axes = self.shape @ principal_frame(bone)
            whole, left = (np.ptp(on_axes[points], axis=0) for points in (self.surface, kept))
            kept &= (left < WHOLE_PATCH * whole)[whole > 0.3 * whole[0]].any()
        return curves, kept

    def select(self, used: Mask) -> "Semilandmarks":
        """The same among some of the landmarks."""
        position = np.cumsum(used) - 1

        def kept(points: Indices) -> Indices:
            return position[points[used[points]]]

        curves = []
        for curve in self.anchored:
            if len(points := kept(curve.points)) > 1:
                first, last = (kept(anchors) for anchors in curve.anchors)
                anchors = (first if len(first) else points[:1], last if len(last) else points[-1:])
                curves.append(Curve(points, anchors))
        rings = [position[stack] for stack in self.rings if used[stack].all()]
        return replace(
            self, shape=self.shape[used], anchored=curves, rings=rings, surface=self.surface[used]
        )


def find_semilandmarks(bones: LandmarkSet, shape: Floats, choice: Any = "auto") -> Semilandmarks:
    """Settle which points of `bones`, whose median shape is `shape`, are semilandmarks.

    Parameters
    ----------
    choice : "auto", "none", landmarks (see `LandmarkSet.mask`), or a sliders table or its path
    """
    count, word = len(shape), choice.strip().casefold() if isinstance(choice, str) else ""
    sliders, source = np.zeros((0, 3), dtype=np.intp), "given"
    if choice is None or word == "none":
        return Semilandmarks(shape, [], [], np.zeros(count, dtype=bool), "none")
    if word == "auto":
        sliders, chosen = bones.sliders, bones.declared_semilandmarks
        source = "declared" if chosen.any() else "recognised"
    elif _is_table(choice):
        sliders = read_sliders(choice, count)
        chosen = _members([sliders[:, 1]], count)
    else:
        chosen = bones.mask(choice)

    curves, solid = _chained(sliders), shape.shape[1] == 3
    free = np.ones(count, dtype=bool) if source == "recognised" else chosen.copy()
    free &= ~_members([curve.points for curve in curves] + [bones.faces], count)
    rings = find_ring_stacks(shape, free) if solid else []
    free &= ~_members(rings, count)
    lines = find_curves(shape, free)
    surface = chosen & ~_members([*rings, *lines, *(curve.points for curve in curves)], count)
    if source == "recognised" and solid:
        surface, rings, lines = _with_patches(shape, rings, lines)
    if surface.any() and not solid:
        raise RemorphError(
            f"Semilandmarks {numbered(np.flatnonzero(surface))} follow no even curve in the order "
            "of the file. Give the semilandmarks as a sliders table."
        )

    fixed = np.flatnonzero(~surface & ~_members([*rings, *lines, sliders[:, 1]], count))
    off_curves = np.union1d(fixed, np.flatnonzero(surface))
    for line in lines:
        near = [_anchor_near(shape, ends, fixed) for ends in (line[:2], line[:-3:-1])]
        if solid and is_ring(shape[line]) and not any(map(len, near)):
            surface[line] = True  # a section that no landmark holds in place along the shaft
        else:
            curves.append(_anchored(shape, line, near, off_curves))
    for line in (line for stack in rings for line in stack.T):
        curves.append(_anchored(shape, line, [fixed[:0]] * 2, off_curves))
    return Semilandmarks(shape, curves, rings, surface, source)


def _with_patches(
    shape: Floats, rings: list[Indices], lines: list[Indices]
) -> tuple[Mask, list[Indices], list[Indices]]:
    """The surface points, and those rings and curves that are not chance rows of them."""
    count = len(shape)
    slight = [stack for stack in rings if stack.size < LEAST_RINGS_AMID_A_PATCH * count]
    slight += [line for line in lines if len(line) < SHORTEST_AMID_A_PATCH]
    doubtful = _members(slight, count)
    loose = doubtful | ~_members(rings + lines, count)
    surface = np.zeros(count, dtype=bool)
    surface[loose] = find_patches(shape[loose])
    if surface[doubtful].sum() > surface.sum() / 2:
        surface[:] = False  # those were curves that run side by side
    rings, lines = ([row for row in rows if not surface[row].all()] for rows in (rings, lines))
    return surface & ~_members(rings + lines, count), rings, lines


def _is_table(choice: Any) -> bool:
    if isinstance(choice, str):
        return Path(choice).suffix.casefold() in (".csv", ".tsv", ".txt", ".xlsx")
    return isinstance(choice, Path | pd.DataFrame) or np.ndim(choice) == 2


def _members(groups: list[Indices], count: int) -> Mask:
    mask = np.zeros(count, dtype=bool)
    for points in groups:
        mask[points] = True
    return mask


def _chained(sliders: Indices) -> list[Curve]:
    """The curves of a sliders table, (before, slider, after); a closed one anchors itself."""
    neighbours = {slider: (before, after) for before, slider, after in sliders.tolist()}
    curves = []
    while neighbours:
        start, sides = neighbours.popitem()
        halves, anchors = [], []
        for point in sides:
            half = [start]
            while point in neighbours:
                before, after = neighbours.pop(point)
                half.append(point)
                point = after if before == half[-2] else before
            halves.append(half)
            anchors.append(np.array([point]))
        points = np.array(halves[0][::-1] + halves[1][1:])
        curves.append(Curve(points, (anchors[0], anchors[1])))
    return [curve for curve in curves if len(curve.points) > 1]


def _anchor_near(shape: Floats, ends: Indices, fixed: Indices) -> Indices:
    """The fixed landmark, if there is one, that continues a curve past its last two points."""
    last, step = shape[ends[0]], shape[ends[0]] - shape[ends[1]]
    gaps = np.linalg.norm(shape[fixed, None] - [last, last + step], axis=2).min(axis=1)
    near = gaps < ANCHOR_REACH * np.linalg.norm(step)
    return fixed[near][np.argsort(gaps[near])[:1]]


def _anchored(shape: Floats, line: Indices, near: list[Indices], others: Indices) -> Curve:
    """Without a landmark at an end, a long curve is held by the end of the bone beyond it."""
    chord = shape[line[-1]] - shape[line[0]]
    along = (shape - shape[line[0]]) @ chord / (chord @ chord + 1e-24)
    is_long = np.linalg.norm(chord) > LONG_CURVE * np.ptp(shape @ principal_frame(shape)[:, 0])
    beyond = (others[along[others] < 0], others[along[others] > 1])
    first, last = (
        found if len(found) else further if is_long and len(further) else own
        for found, further, own in zip(near, beyond, (line[:1], line[-1:]), strict=True)
    )
    return Curve(line, (first, last))
