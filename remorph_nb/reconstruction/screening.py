"""What references and fossils pass before anything is estimated. docs/checks.md has the rules."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.checks.likeness import MOST_ASKED, parts, spread_over
from remorph_nb.checks.points import Fault, gross_points, unplaced_points
from remorph_nb.checks.sizes import unit_factors
from remorph_nb.checks.survey import animals, side_labels, survey, usable_specimens, wrong_units
from remorph_nb.errors import RemorphError, listed
from remorph_nb.geometry.resistant import resistant_fit
from remorph_nb.geometry.rigid import centred
from remorph_nb.geometry.sides import mirror, peers_with, side_against
from remorph_nb.landmarks import Floats, Indices, Landmarks, LandmarkSet, Mask, as_landmarks

MOST_UNSORTED = 0.1  # the share of the references that may be left out for an unclear side
MOST_NAMED = 20
_CONFIRM = "If the data are right as they are, set confirm to true."


class MixedSidesWarning(UserWarning):
    """Some references were mirrored to the side of the others."""


@dataclass(frozen=True)
class Screened:
    """References that are fit to learn from.

    Attributes
    ----------
    bones : LandmarkSet
        The same specimens, all of one side. Earlier estimates and gross points are missing.
    individuals : int ndarray (specimens,)
        The same code for all specimens of one animal.
    mirrored : list of str
    notes : list of str
        What was done.
    side : int
        +1 if a ``side`` column says that `bones` are now all right ones, -1 if left, else 0.
    template : ndarray (landmarks, dims)
        The median shape, of either side.
    sizes : ndarray (specimens,)
    """

    bones: LandmarkSet
    individuals: Indices
    mirrored: list[str]
    notes: list[str]
    side: int
    template: Floats
    sizes: Floats

    def __getitem__(self, rows: Any) -> "Screened":
        """Some of the specimens, chosen by position, slice or mask."""
        return replace(
            self, bones=self.bones[rows], individuals=self.individuals[rows], sizes=self.sizes[rows]
        )


def screen_references(data: Landmarks, confirm: bool = False) -> Screened:
    """Bring references to one side, drop gross points, find repeats, and refuse mixed units.

    With `confirm`, sizes that look like another unit are accepted.
    """
    bones = as_landmarks(data)
    if bones.estimated.any():  # what an earlier run estimated is no evidence
        bones = replace(bones, coords=np.where(bones.estimated[..., None], np.nan, bones.coords))
    usable = usable_specimens(bones.coords)
    complete = ~bones.missing.any(axis=1)
    require_spread(bones.coords[complete], np.array(bones.ids)[complete])
    if not usable.any():
        raise RemorphError("No reference has three distinct landmarks. Check how they were read.")
    ids, found = np.array(bones.ids)[usable], survey(bones if usable.all() else bones[usable])
    if (odd := wrong_units(ids.tolist(), found.unit_factors)) and not confirm:
        raise RemorphError(
            f"Some references seem to be in another unit than the rest: {listed(odd, MOST_NAMED)}. "
            f"Rescale them or leave them out; the inspect notebook lists them all. {_CONFIRM}"
        )
    unsorted, mirrored = ids[found.sides == 0], ids[found.sides < 0].tolist()
    if len(unsorted) > MOST_UNSORTED * len(ids):
        raise RemorphError(
            f"The references mix left and right, and the side of {len(unsorted)} of them cannot be "
            f'told from their shape: {listed(unsorted)}. Add a column "side" to the metadata, with '
            "left or right for each specimen."
        )

    coords = np.full(bones.shape, np.nan)
    coords[usable] = np.where((found.sides < 0)[:, None, None], mirror(found.coords), found.coords)
    coords[np.flatnonzero(usable)[found.sides == 0]] = np.nan
    codes, sizes = len(ids) + np.cumsum(~usable) - 1, np.full(len(bones), np.nan)
    codes[usable], sizes[usable] = found.individuals, 1 / found.fit.scale.ravel()
    votes = side_labels(bones.metadata, len(bones))[usable] * found.sides
    side = int(np.sign(votes.sum())) if abs(votes.sum()) > 0.8 * np.count_nonzero(votes) else 0

    notes = []
    if mirrored:
        notes.append(
            f"The reference mixes sides: {len(mirrored)} of {len(bones)} specimens were mirrored "
            f"to match the others ({listed(mirrored)})."
        )
        warnings.warn(notes[0], MixedSidesWarning, stacklevel=3)
    faults = [fault.describe(ids[fault.row]) for fault in found.faults]
    for text, items in (
        ("References that seem to be in another unit were used as given", odd),
        ("References whose side is unclear were left out", unsorted),
        ("References whose shape contradicts their side column", ids[votes * side < 0]),
        ("Gross errors in the references were treated as missing", faults),
        ("References that are one animal were held out together", animals(bones.ids, codes)),
    ):
        if len(items):
            notes.append(f"{text}: {listed(items, MOST_NAMED, '; ')}.")
    codes = pd.factorize(codes)[0]
    return Screened(
        replace(bones, coords=coords), codes, mirrored, notes, side, found.template, sizes
    )


def screen_fossils(
    reference: Screened,
    coords: Floats,
    ids: Sequence[str],
    stated: Indices | None = None,
    confirm: bool = False,
    metadata: pd.DataFrame | None = None,
) -> Mask:
    """Stop on a fault in the fossils, and return which of them (fossils,) are of the other side.

    Parameters
    ----------
    reference : Screened
    coords : ndarray (fossils, landmarks, dims)
        In the references' landmark order and unit, each with its own gaps.
    ids : sequence of str
    stated : int ndarray (fossils,), optional
        +1 for the references' side, -1 for the other, and 0 to tell it from the shape.
    confirm : bool
        Accept points and sizes that look like faults.
    metadata : DataFrame, optional
        The fossils'. Its ``side`` column decides where the shape cannot, if references have one.
    """
    names, present = np.array(ids), ~np.isnan(coords[..., 0])
    if not confirm:
        _refuse_points(unplaced_points(coords), names)
    if len(few := np.flatnonzero(present.sum(axis=1) < 3)):
        require_spread(coords[few[0], present[few[0]]][None], names[few[:1]])
    faults: list[Fault] = []
    factors, sides = np.ones(len(coords)), np.zeros(len(coords), dtype=np.intp)
    for rows, kept in parts(coords):
        fossils, template = coords[rows][:, kept], reference.template[kept]
        require_spread(fossils, names[rows])
        known = reference.bones.coords[:, kept]
        peers = np.flatnonzero(peers_with(known))
        if not len(peers):
            continue
        known = known[peers[spread_over(reference.sizes[peers], MOST_ASKED)]]
        sides[rows] = side_against(known, fossils, template)
        if not confirm:
            both, numbers = np.vstack([known, fossils]), np.flatnonzero(kept)
            factors[rows] = unit_factors(both, len(known))[len(known) :]
            faults += [
                Fault(rows[row - len(known)], tuple(numbers[list(landmarks)]), cause)
                for row, landmarks, cause in gross_points(
                    both, resistant_fit(both, template), template, len(known)
                )
            ]
    _refuse_points(faults, names)
    if odd := wrong_units(list(ids), factors):
        raise RemorphError(
            f"Specimen {listed(odd, MOST_NAMED)} has a size that its shape does not support, which "
            "suggests another unit. Rescale it, or state the true unit of both the references and "
            f"the fossils. {_CONFIRM}"
        )

    sides = np.where(sides, sides, side_labels(metadata, len(coords)) * reference.side)
    if stated is not None:
        sides = np.where(stated, stated, sides)
    if (unclear := (sides == 0) & ~present.all(axis=1)).any():
        raise RemorphError(
            f"The preserved part of specimen {listed(names[unclear])} is too flat (in 2D, "
            "collinear) or too unlike the references to tell left from right. Check its "
            'landmarks, then set side to "same" or "opposite", relative to the references.'
        )
    return sides < 0


def _refuse_points(faults: list[Fault], ids: np.ndarray) -> None:
    if faults:
        named = listed((fault.describe(ids[fault.row]) for fault in faults), MOST_NAMED, "; ")
        raise RemorphError(
            f"Some landmarks look wrongly recorded, and would spoil the estimates: {named}. "
            "Correct them, or mark them as missing (the reading option missing=0 does so for "
            f"points at the origin). {_CONFIRM}"
        )


def require_spread(parts: Floats, ids: Any) -> None:
    """Stop unless each part (specimens, preserved, dims) is enough to fix a pose."""
    count, dims = parts.shape[1:]
    if count < dims:
        raise RemorphError(
            f"Specimen {listed(ids)} has only {count} preserved landmarks. A pose in {dims}D "
            f"needs at least {dims}: place more landmarks, or leave the specimen out."
        )
    moved = centred(parts)
    squares = np.linalg.eigvalsh(moved.mT @ moved)
    # The second smallest: in 2D a line does fix a pose, and only a single point fails.
    collinear = squares[:, 1] <= 1e-8 * squares[:, -1] + 1e-24 * (parts[:, 0] ** 2).sum(1)
    if collinear.any():
        raise RemorphError(
            f"The preserved landmarks of specimen {listed(np.array(ids)[collinear])} are "
            "collinear, so its pose is unknown. Place a landmark off that line, or leave it out."
        )
