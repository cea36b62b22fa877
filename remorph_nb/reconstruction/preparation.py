"""Checks that references and fossils pass before anything is estimated."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError, listed, unknown
from remorph_nb.geometry.rigid import centred, centroid_size
from remorph_nb.geometry.sides import mirror, mirrored_specimens
from remorph_nb.landmarks import Floats, Indices, Landmarks, LandmarkSet, as_landmarks

LEAST_REFERENCES = 5
# A fossil this many times beyond the largest or smallest reference is taken for a slip of unit.
SIZE_LIMIT, SIZE_LIMIT_WITH_UNITS = 4, 30


class MixedSidesWarning(UserWarning):
    """Some references were mirrored to the side of the others."""


def one_sided(data: Landmarks) -> tuple[LandmarkSet, list[str]]:
    """The reference with its minority side mirrored, and the ids of what was mirrored.

    Landmarks that an earlier run estimated are dropped: they are no evidence.
    """
    bones = as_landmarks(data)
    if bones.estimated.any():
        bones = replace(bones, coords=np.where(bones.estimated[..., None], np.nan, bones.coords))
    complete = ~bones.missing.any(axis=1)
    require_references(np.array(bones.ids)[complete])
    require_spread(bones.coords[complete], np.array(bones.ids)[complete])
    flipped = mirrored_specimens(bones.coords)
    if not flipped.any():
        return bones, []
    coords = np.where(flipped[:, None, None], mirror(bones.coords), bones.coords)
    ids = np.array(bones.ids)[flipped].tolist()
    warnings.warn(mixed_sides_message(ids), MixedSidesWarning, stacklevel=3)
    return replace(bones, coords=coords), ids


def mixed_sides_message(ids: Sequence[str]) -> str:
    """Say which references were mirrored."""
    return f"The reference mixes sides: {listed(ids)} had to be mirrored to match the others."


def require_references(ids: Any, context: str = "The reference") -> None:
    """Stop unless there are enough complete specimens to learn from."""
    if len(ids) < LEAST_REFERENCES:
        raise RemorphError(
            f"{context} has {len(ids)} complete specimens ({listed(ids) or 'none'}), and at least "
            f"{LEAST_REFERENCES} are needed. Add specimens, or leave out the landmarks most lack."
        )


def require_other_groups(labels: np.ndarray) -> None:
    """Stop unless enough complete specimens remain when the largest group is held out."""
    names, counts = np.unique(labels, return_counts=True)
    if len(labels) - counts.max() < LEAST_REFERENCES - 1:
        raise RemorphError(
            f"Without group {names[counts.argmax()]}, only {len(labels) - counts.max()} complete "
            "specimens remain. Add other groups, or work without groups."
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


def require_like_size(reference: Floats, fossils: Floats, ids: Any, units_stated: bool) -> None:
    """Stop where a fossil's part and the references' cannot be in the same unit."""
    usual, sizes = centroid_size(reference), centroid_size(fossils)
    limit = SIZE_LIMIT_WITH_UNITS if units_stated else SIZE_LIMIT
    odd = (sizes < usual.min() / limit) | (sizes > usual.max() * limit)
    if odd.any():
        raise RemorphError(
            f"Specimen {listed(np.array(ids)[odd])} is {sizes[odd][0] / np.median(usual):.3g} "
            "times the size of a typical reference, which suggests another unit. State the true "
            "unit of both, with read_landmarks(..., units=) or the parameters fossil_units and "
            "reference_units."
        )


def group_labels(bones: LandmarkSet, groups: Any) -> np.ndarray | None:
    """A text label per specimen, from labels or the name of a metadata column.

    A broken specimen may lack one, as a fossil of unknown taxon does: it is a group of its own.
    """
    if groups is None:
        return None
    if isinstance(groups, str):
        if groups not in bones.metadata:
            raise unknown("metadata column", groups, bones.metadata.columns)
        groups = bones.metadata[groups]
    labels = pd.Series(list(groups), dtype=object)
    if len(labels) != len(bones):
        raise RemorphError(f"There are {len(labels)} group labels for {len(bones)} specimens.")
    blank = (labels.isna() | (labels == "")).to_numpy()
    fossils = blank & bones.missing.any(axis=1)
    labels[fossils] = [f"unknown ({name})" for name in np.array(bones.ids)[fossils]]
    if (blank := blank & ~fossils).any():
        raise RemorphError(
            f"Specimen {listed(np.array(bones.ids)[blank])} has no group. Give it one (a group of "
            "its own will do), or work without groups."
        )
    return labels.to_numpy(dtype=str)


def group_codes(labels: np.ndarray | None) -> Indices | None:
    """Labels as numbers from 0; None unless there are at least two groups."""
    if labels is None or len(set(labels)) < 2:
        return None
    return np.unique(labels, return_inverse=True)[1]
