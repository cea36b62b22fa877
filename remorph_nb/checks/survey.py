"""One pass over a sample, which finds every fault that an analysis must act on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from remorph_nb.checks.points import Fault, gross_points, unplaced_points, without_faults
from remorph_nb.checks.repeats import individuals
from remorph_nb.checks.sizes import unit_factors
from remorph_nb.geometry.resistant import resistant_alignment
from remorph_nb.geometry.rigid import Similarity
from remorph_nb.geometry.sides import sort_sides
from remorph_nb.landmarks import Floats, Indices, LandmarkSet, Mask
from remorph_nb.tables.vocabulary import SIDE_HEADINGS, left_or_right, matching_headings


@dataclass(frozen=True)
class Survey:
    """What `survey` found. Arrays have one entry for each specimen.

    Attributes
    ----------
    template : ndarray (landmarks, dims)
        The median shape, of either side; NaN where no specimen has the landmark.
    fit : Similarity
        Of each specimen to `template`, with a reflection where that fits better.
    faults : list of Fault
    coords : ndarray (specimens, landmarks, dims)
        As given, without the `faults`.
    sides : int ndarray
        +1 for the commoner side, -1 for the other, and 0 where it is unclear in a mixed sample.
    unit_factors : ndarray
        How many times too large a specimen seems.
    individuals : int ndarray
    """

    template: Floats
    fit: Similarity
    faults: list[Fault]
    coords: Floats
    sides: Indices
    unit_factors: Floats
    individuals: Indices


def point_codes(coords: Floats) -> Floats:
    """A number (n, landmarks) that is equal only for equal points; NaN for missing ones."""
    return (coords * np.e ** np.arange(coords.shape[2])).sum(axis=2)


def usable_specimens(coords: Floats) -> Mask:
    """The specimens (n,) that have at least three distinct landmarks."""
    return np.sum(np.diff(np.sort(point_codes(coords), axis=1), axis=1) > 0, axis=1) >= 2


def survey(bones: LandmarkSet) -> Survey:
    """Find gross points, sides, units and repeats. All specimens must be usable."""
    faults = unplaced_points(bones.coords)
    coords = without_faults(bones.coords, faults)
    fit, template = resistant_alignment(coords)
    faults += gross_points(coords, fit, template)
    coords = without_faults(coords, faults)
    sides = sort_sides(coords, template, side_labels(bones.metadata, len(bones)))
    codes = individuals(LandmarkSet(coords, bones.ids, metadata=bones.metadata))
    return Survey(template, fit, faults, coords, sides, unit_factors(coords), codes)


def side_labels(metadata: pd.DataFrame | None, count: int) -> Indices:
    """A ``side`` column as +1 for right, -1 for left and 0 for unknown, (count,)."""
    if metadata is None or not (found := matching_headings(metadata.columns, SIDE_HEADINGS)):
        return np.zeros(count, dtype=np.intp)
    words = metadata[found[0]].map(left_or_right)
    return (words == "right").to_numpy(np.intp) - (words == "left").to_numpy(np.intp)


def wrong_units(ids: list[str], factors: Floats) -> list[str]:
    """Such as ``KNM 7 (10 times too small)``, for each specimen whose factor is not 1."""
    return [
        f"{name} ({max(factor, 1 / factor):,.4g} times too {'large' if factor > 1 else 'small'})"
        for name, factor in zip(ids, factors.tolist(), strict=True)
        if factor != 1
    ]


def animals(ids: list[str], codes: Indices) -> list[str]:
    """Such as ``A = B``, for each animal that has several specimens."""
    repeated = np.flatnonzero(np.bincount(codes)[codes] > 1)
    return pd.Series(ids)[repeated].groupby(codes[repeated]).agg(" = ".join).tolist()
