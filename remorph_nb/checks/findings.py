"""`check_landmarks`: what is wrong with a sample, in plain sentences."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from remorph_nb.checks.survey import (
    Survey,
    animals,
    point_codes,
    survey,
    usable_specimens,
    wrong_units,
)
from remorph_nb.checks.suspects import FEWEST_TO_RANK, HIGH_SCORE, Expectation
from remorph_nb.errors import listed
from remorph_nb.geometry.resistant import nan_median, squared_length
from remorph_nb.geometry.rigid import Similarity, centroid_size
from remorph_nb.landmarks import Floats, Landmarks, LandmarkSet, Mask, as_landmarks

_COLUMNS = ["specimen", "landmark", "name", "score", "offset", "swapped with"]


class Finding(NamedTuple):
    """A sentence about the sample. A serious one would distort an analysis if left as it is.

    The sentence names the first few cases, and `items` holds them all.
    """

    text: str
    serious: bool = False
    items: tuple[str, ...] = ()


def _finding(
    heading: str, cases: Iterable[object], advice: str = "", serious: bool = True
) -> list[Finding]:
    """One finding, or none if there are no cases."""
    items = tuple(map(str, cases))
    separator = "; " if any(", " in item for item in items) else ", "
    text = f"{heading}: {listed(items, separator=separator)}. {advice}".rstrip()
    return [Finding(text, serious, items)] if items else []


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
    usable = usable_specimens(bones.coords)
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
    found = survey(bones)
    fit, known = found.fit, ~np.isnan(found.template[:, 0])
    checks.mirrored[rows] = found.sides < 0
    checks.sizes[rows] = centroid_size(found.template[known]) / fit.scale.ravel()
    checks.findings += _faults(bones, found)
    checks.findings += _aligned_already(bones, fit, found.sides < 0)
    if min(len(bones), known.sum()) < FEWEST_TO_RANK:
        return

    expectation = Expectation(fit.apply(bones.coords)[:, known], found.template[known])
    expected = np.full(bones.shape, np.nan)
    expected[:, known] = expectation.expected
    expected = checks.expected[rows] = fit.undo(expected)
    offsets, numbers = np.sqrt(squared_length(bones.coords - expected)), np.flatnonzero(known)
    records = []
    for row, landmark, partner, score in expectation.ranked(most):
        column, other = numbers[landmark], "" if partner is None else str(numbers[partner] + 1)
        records.append(
            (bones.ids[row], column + 1, bones.names[column], score, offsets[row, column], other)
        )
    checks.suspects = pd.DataFrame(records, columns=_COLUMNS)
    gross = {(bones.ids[row], at + 1) for row, landmarks, _ in found.faults for at in landmarks}
    checks.findings += _high_scores(checks.suspects, gross)


def _faults(bones: LandmarkSet, found: Survey) -> Iterator[Finding]:
    """What a reconstruction would mend or refuse."""
    ids, mirrored = np.array(bones.ids), found.sides < 0
    yield from _finding(
        f"Mirror images of the rest ({mirrored.sum()} of {len(bones)})",
        ids[mirrored],
        "They are of the other side, or have a flipped axis. A reconstruction mirrors them.",
    )
    yield from _finding(
        "The side cannot be told from the shape of",
        ids[found.sides == 0],
        'Add a column "side" to the metadata.',
    )
    yield from _finding(
        "Sizes that the shape does not support",
        wrong_units(bones.ids, found.unit_factors),
        "Check for mixed units or a missing scale.",
    )
    yield from _finding(
        "Copies, or repeats of one animal",
        animals(bones.ids, found.individuals),
        "Split between training and test, they make a validation look better than it is.",
    )
    advice = "Correct them. A reconstruction treats them as missing in its references."
    if any(fault.cause == "at the origin" for fault in found.faults):
        advice += " If the origin stands for unplaced points, set the reading option missing=0."
    faults = (fault.describe(ids[fault.row]) for fault in found.faults)
    yield from _finding("Gross errors", faults, advice)


def _gaps(bones: LandmarkSet, usable: Mask) -> Iterator[Finding]:
    lost = bones.missing & ~bones.absent
    if lost.any():
        affected = lost.any(axis=1).sum()
        yield Finding(f"Missing landmarks: {lost.sum()}, in {affected} of {len(bones)} specimens.")
    if bones.absent.any():
        yield Finding(f"Anatomically absent landmarks: {bones.absent.sum()}.")
    if bones.estimated.any():
        yield Finding(f"Landmarks that were estimated, not measured: {bones.estimated.sum()}.")
    if len(bones) > 1:
        nowhere = np.flatnonzero(bones.missing.all(axis=0)) + 1
        yield from _finding("Landmarks that no specimen has", nowhere, serious=False)
    unusable = np.array(bones.ids)[~usable]
    yield from _finding("Too few distinct landmarks to check or use (under 3)", unusable)


def _repeated_points(bones: LandmarkSet) -> Iterator[Finding]:
    marks = point_codes(bones.coords)
    order = np.argsort(marks, axis=1, kind="stable")
    rows, at = np.nonzero(np.diff(np.take_along_axis(marks, order, axis=1), axis=1) == 0)
    pairs = pd.DataFrame({"row": rows, "a": order[rows, at], "b": order[rows, at + 1]})
    at_origin = ~bones.coords[rows, pairs["a"]].any(axis=1)
    if len(bones) == 1 and at_origin.any():
        yield Finding("Several landmarks lie at the origin, as unplaced points may.", serious=True)
    # A curve that starts on a fixed landmark repeats it in most specimens, by design.
    rare = pairs.groupby(["a", "b"])["row"].transform("size") <= max(1, len(bones) / 2)
    pairs = pairs[rare & ~at_origin]
    places = (f"{bones.ids[row]} ({a + 1} and {b + 1})" for row, a, b in pairs.to_numpy())
    yield from _finding("Two landmarks lie at exactly the same place in", places, serious=False)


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


def _high_scores(suspects: pd.DataFrame, gross: set[tuple[str, int]]) -> Iterator[Finding]:
    """Suspects that fall short of a gross error, which only a person can judge."""
    high = suspects[(suspects["score"] > HIGH_SCORE) | (suspects["swapped with"] != "")]
    swaps, strays = [], []
    for specimen, landmark, other in high[["specimen", "landmark", "swapped with"]].to_numpy():
        if (specimen, landmark) in gross:
            continue
        if not other:
            strays.append(f"{specimen} ({landmark})")
        elif landmark < int(other):
            swaps.append(f"{specimen} ({landmark} and {other})")
    yield from _finding("Landmarks that look swapped", swaps)
    advice = "Look at them: they may be misplaced, or real oddities."
    yield from _finding("Landmarks far from where their neighbours put them", strays, advice, False)
