"""`check_landmarks`: what is wrong with a sample, in plain sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from remorph_nb.checks.alignment import nan_median, robust_alignment, squared_length
from remorph_nb.checks.suspects import HIGH_SCORE, Expectation
from remorph_nb.errors import listed
from remorph_nb.geometry.rigid import Similarity, centroid_size
from remorph_nb.geometry.sides import mirror, mirrored_specimens
from remorph_nb.landmarks import Floats, Landmarks, LandmarkSet, Mask, as_landmarks

FEWEST_TO_RANK = 5  # specimens, and landmarks
_COLUMNS = ["specimen", "landmark", "name", "score", "offset", "swapped with"]


class Finding(NamedTuple):
    """A sentence about the sample. A serious one would distort an analysis if left as it is."""

    text: str
    serious: bool = False


@dataclass
class Checks:
    """What `check_landmarks` found.

    Attributes
    ----------
    findings : list of Finding
        The serious ones first.
    suspects : DataFrame
        Swaps, then the worst first: specimen, landmark (from 1), name, score, offset (from the
        expected place, in the file's unit) and the landmark that it seems swapped with.
    expected : ndarray (specimens, landmarks, dims)
        Where its neighbours put each landmark, in the specimen's own frame; NaN if not judged.
    sizes : ndarray (specimens,)
        Centroid size, as it would be with no landmark missing or misplaced.
    mirrored : bool ndarray (specimens,)
    """

    findings: list[Finding]
    suspects: pd.DataFrame
    expected: Floats
    sizes: Floats
    mirrored: Mask


def check_landmarks(data: Landmarks, most: int = 50) -> Checks:
    """Look for faults in a sample, and rank its `most` suspect landmarks. Gaps are allowed."""
    bones = as_landmarks(data)
    marks = np.sort(_fingerprints(bones.coords), axis=1)
    usable = np.sum(np.diff(marks, axis=1) > 0, axis=1) >= 2  # three points that differ
    checks = Checks(
        findings=[Finding(text, serious=True) for text in bones.cautions]
        + list(_gaps(bones, usable)),
        suspects=pd.DataFrame(columns=_COLUMNS),
        expected=np.full(bones.shape, np.nan),
        sizes=np.full(len(bones), np.nan),
        mirrored=np.zeros(len(bones), dtype=bool),
    )
    if usable.any():
        checks.findings += _repeated_points(bones)
    if usable.sum() >= 2:
        _compare(bones[usable], usable, checks, most)
    if checks.suspects.empty:
        reason = f"Ranking suspect points needs {FEWEST_TO_RANK} specimens and as many landmarks."
        checks.findings.append(Finding(reason))
    checks.findings.sort(key=lambda finding: not finding.serious)
    return checks


def _compare(bones: LandmarkSet, rows: Mask, checks: Checks, most: int) -> None:
    """Fill in the checks that set specimens side by side; `rows` are theirs in the whole set."""
    ids = np.array(bones.ids, dtype=object)
    flipped = checks.mirrored[rows] = mirrored_specimens(bones.coords)
    if flipped.any():
        text = (
            f"Mirror images of the rest ({flipped.sum()} of {len(bones)}): {listed(ids[flipped])}. "
            "They are of the other side, or have a flipped axis. Mirror them before comparing."
        )
        checks.findings.append(Finding(text, serious=True))
    coords = np.where(flipped[:, None, None], mirror(bones.coords), bones.coords)
    fit, template = robust_alignment(coords)
    known = ~np.isnan(template[:, 0])
    aligned = fit.apply(coords)[:, known]
    sizes = checks.sizes[rows] = centroid_size(template[known]) / fit.scale.ravel()
    checks.findings += _mixed_units(ids, sizes)
    checks.findings += _duplicates(bones, aligned - template[known])
    checks.findings += _aligned_already(bones, fit, flipped)
    if min(aligned.shape[:2]) < FEWEST_TO_RANK:
        return

    expectation = Expectation(aligned, template[known])
    expected = np.full(bones.shape, np.nan)
    expected[:, known] = expectation.expected
    expected = fit.undo(expected)
    expected = checks.expected[rows] = np.where(flipped[:, None, None], mirror(expected), expected)
    offsets, numbers = np.sqrt(squared_length(bones.coords - expected)), np.flatnonzero(known)
    records = []
    for row, landmark, partner, score in expectation.ranked(most):
        column, other = numbers[landmark], "" if partner is None else str(numbers[partner] + 1)
        records.append(
            (ids[row], column + 1, bones.names[column], score, offsets[row, column], other)
        )
    checks.suspects = pd.DataFrame(records, columns=_COLUMNS)
    checks.findings += _high_scores(checks.suspects)


def _gaps(bones: LandmarkSet, usable: Mask) -> Iterator[Finding]:
    lost = bones.missing & ~bones.absent
    if lost.any():
        affected = lost.any(axis=1).sum()
        yield Finding(f"Missing landmarks: {lost.sum()}, in {affected} of {len(bones)} specimens.")
    if bones.absent.any():
        yield Finding(f"Anatomically absent landmarks: {bones.absent.sum()}.")
    if bones.estimated.any():
        yield Finding(f"Landmarks that were estimated, not measured: {bones.estimated.sum()}.")
    if len(bones) > 1 and (nowhere := bones.missing.all(axis=0)).any():
        yield Finding(f"No specimen has landmark {listed(np.flatnonzero(nowhere) + 1)}.")
    if not usable.all():
        names = listed(np.array(bones.ids)[~usable])
        yield Finding(
            f"Too few distinct landmarks to check or use (under 3): {names}.", serious=True
        )


def _fingerprints(coords: Floats) -> Floats:
    """A number per point that is equal only for equal points; NaN for missing ones."""
    return (coords * np.e ** np.arange(coords.shape[2])).sum(axis=2)


def _repeated_points(bones: LandmarkSet) -> Iterator[Finding]:
    marks = _fingerprints(bones.coords)
    order = np.argsort(marks, axis=1, kind="stable")
    rows, at = np.nonzero(np.diff(np.take_along_axis(marks, order, axis=1), axis=1) == 0)
    pairs = pd.DataFrame({"row": rows, "a": order[rows, at], "b": order[rows, at + 1]})
    at_origin = ~bones.coords[rows, pairs["a"]].any(axis=1)
    if at_origin.any():
        names = listed(dict.fromkeys(bones.ids[row] for row in rows[at_origin]))
        yield Finding(
            f"Several landmarks lie exactly at the origin in: {names}. Some programs put unplaced "
            "points there; if so, read the data with missing=0.",
            serious=True,
        )
    # A curve that starts on a fixed landmark repeats it in most specimens, by design.
    rare = pairs.groupby(["a", "b"])["row"].transform("size") <= max(1, len(bones) / 2)
    if len(pairs := pairs[rare & ~at_origin]):
        places = (f"{bones.ids[row]} ({a + 1} and {b + 1})" for row, a, b in pairs.to_numpy())
        yield Finding(f"Two landmarks lie at exactly the same place in: {listed(places)}.")


def _mixed_units(ids: np.ndarray, sizes: Floats) -> Iterator[Finding]:
    """Species differ in size by degrees; units by a jump of ten times or more."""
    order = np.argsort(sizes)
    logs = np.log(sizes[order]) - np.log(sizes).mean()
    below = np.arange(1, len(logs))
    # A few odd specimens stand beyond a gap; many make two clusters that explain the spread.
    explained = logs.cumsum()[:-1] ** 2 / (below * below[::-1]) / (logs.var() or 1.0)
    for evidence, enough in ((np.diff(logs), np.log(2)), (explained, 0.8)):
        odd, rest = sorted(np.split(order, [evidence.argmax() + 1]), key=len)
        ratio = np.median(sizes[odd]) / np.median(sizes[rest])
        if evidence.max() > enough and max(ratio, 1 / ratio) > 5:
            yield Finding(
                f"About {max(ratio, 1 / ratio):.3g} times {'larger' if ratio > 1 else 'smaller'} "
                f"than the rest: {listed(ids[np.sort(odd)])}. Check for mixed units or a missing "
                "scale.",
                serious=True,
            )
            return


def _duplicates(bones: LandmarkSet, residuals: Floats) -> Iterator[Finding]:
    """Copies: of the same shape in any pose, or with the same numbers but other gaps."""
    pairs = set()
    flat = np.nan_to_num(residuals).reshape(len(bones), -1)
    sketch = flat @ np.random.default_rng(0).normal(size=(flat.shape[1], 8))
    near = 1e-3 * np.median(np.linalg.norm(flat, axis=1)) + 1e-9
    for row, found in enumerate(KDTree(sketch).query(sketch, 2, distance_upper_bound=9 * near)[1]):
        other = found[1] if found[0] == row else found[0]
        if other < len(flat) and np.linalg.norm(flat[row] - flat[other]) <= near:
            pairs.add((min(row, other), max(row, other)))
    marks = _fingerprints(bones.coords)
    for column in marks[:, :: marks.shape[1] // 12 + 1].T:
        order = np.argsort(column, kind="stable")
        equal = np.flatnonzero(np.diff(column[order]) == 0)
        first, second = order[equal], order[equal + 1]
        gaps = marks[first] - marks[second]
        same = ~np.nan_to_num(gaps).any(axis=1) & (np.sum(gaps == 0, axis=1) >= 4)
        pairs.update(zip(first[same], second[same], strict=True))
    if pairs:
        names = listed(f"{bones.ids[a]} and {bones.ids[b]}" for a, b in sorted(pairs))
        yield Finding(
            f"Copies of one another: {names}. Keep one of each: a copy makes a validation look "
            "better than it is.",
            serious=True,
        )


def _aligned_already(bones: LandmarkSet, fit: Similarity, flipped: Mask) -> Iterator[Finding]:
    complete = ~bones.missing.any(axis=1) & ~flipped
    if complete.sum() < 3:
        return
    coords, rotations = bones.coords[complete], fit.rotation[complete]
    sizes, centres = centroid_size(coords), coords.mean(axis=1)
    drift = np.sqrt(squared_length(centres - nan_median(centres, 0)))
    turn = np.abs(rotations - nan_median(rotations, 0)).max(axis=(1, 2))
    if np.quantile(drift, 0.9) > 1e-3 * np.median(sizes) or np.median(turn) > 0.2:
        return
    sizeless = bool(np.quantile(np.abs(sizes - np.median(sizes)), 0.9) < 0.01 * np.median(sizes))
    yield Finding(
        "These data look aligned already: the specimens share one centre and orientation"
        + (", and their sizes are gone, so errors are not in a real unit. " if sizeless else ". ")
        + "An alignment of all specimens together has crossed any later split into training and "
        "test. Use the raw coordinates if you have them.",
        serious=sizeless,
    )


def _high_scores(suspects: pd.DataFrame) -> Iterator[Finding]:
    high = suspects[(suspects["score"] > HIGH_SCORE) | (suspects["swapped with"] != "")]
    swaps, strays = [], []
    for specimen, landmark, other in high[["specimen", "landmark", "swapped with"]].to_numpy():
        if not other:
            strays.append(f"{specimen} ({landmark})")
        elif landmark < int(other):
            swaps.append(f"{specimen} ({landmark} and {other})")
    if swaps:
        yield Finding(f"Landmarks that look swapped: {listed(swaps)}.", serious=True)
    if strays:
        yield Finding(
            f"Landmarks far from where their neighbours put them: {listed(strays)}. "
            "Look at them: they may be misplaced, or real oddities.",
            serious=bool(high.loc[high["swapped with"] == "", "score"].max() > 3 * HIGH_SCORE),
        )
