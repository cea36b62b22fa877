"""Measurements of completed bones, with prediction intervals from the rehearsal."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError, listed, unknown
from remorph_nb.geometry.rigid import centred, centroid_size, norm, principal_frame
from remorph_nb.landmarks import Floats, LandmarkSet, Mask
from remorph_nb.reconstruction.rehearsal import Rehearsal, conformal_bound
from remorph_nb.tables.vocabulary import known_labels, matching_headings

Measure = Callable[[Floats], Floats]
LEAST_VALUES = 8
SIZE_PENALTY = 1.0  # ridge penalty on standardised log sizes, which are nearly collinear


def landmark_extent(bones: Floats) -> Floats:
    """The extent (n,) of bones (n, landmarks, dims) along their first principal axis."""
    return np.ptp((bones @ principal_frame(bones))[..., 0], axis=1)


def standard_measures(
    reference: LandmarkSet, used: Mask, distances: Sequence[Any], others: Mapping[str, Measure]
) -> Iterator[tuple[str, str, Measure]]:
    """The name, definition and function of each measurement of bones with the `used` landmarks."""
    if len(reference.faces):
        from remorph_nb.meshes.distances import maximum_length

        yield "length", "maximum length of the bone's surface", maximum_length
    else:
        extent = "extent of the landmarks along their long axis, not the bone's maximum length"
        yield "length", extent, landmark_extent
    yield "centroid size", "centroid size of the landmarks", centroid_size
    for pair in distances:
        chosen = reference.mask(pair)
        if chosen.sum() != 2 or not used[chosen].all():
            raise RemorphError(f"A distance needs two of the fossil's landmarks, not {pair!r}.")

        def distance(bones: Floats, ends: Mask = chosen[used]) -> Floats:
            return norm(np.diff(bones[:, ends], axis=1))

        name = "distance {} to {}".format(*np.flatnonzero(chosen) + 1)
        yield name, "distance between two landmarks", distance
    yield from ((name, name, function) for name, function in others.items())


def _whole(rehearsal: Rehearsal) -> Floats:
    return np.where(np.isnan(rehearsal.truth), rehearsal.completed, rehearsal.truth)


def measured(rehearsal: Rehearsal, measure: Measure, fossils: Floats, level: float) -> Floats:
    """The estimate and the two ends of its interval, (3, fossils)."""
    misses = np.abs(measure(_whole(rehearsal)) - measure(rehearsal.completed)) / rehearsal.scales
    bound = conformal_bound(misses[:, None], level, rehearsal.units, rehearsal.by_taxon)
    margin = bound * rehearsal.scale(fossils)
    estimate = measure(fossils)
    margin[margin < 1e-9 * estimate] = 0  # measured on the fossil, but for rounding
    return np.array([estimate, np.maximum(estimate - margin, 0), estimate + margin])


def numeric_column(reference: LandmarkSet, name: str) -> Floats:
    """A metadata column (specimens,) as numbers, with NaN where it is unknown."""
    found = matching_headings(reference.metadata.columns, [name])
    if not found:
        raise unknown("metadata column", name, reference.metadata.columns)
    cells = known_labels(reference.metadata[found[0]])
    values = pd.to_numeric(cells, errors="coerce")
    if (text := cells.notna() & ~np.isfinite(values)).any():
        raise RemorphError(
            f"Column {name!r} cannot be predicted: it holds {listed(cells[text], 3)}."
        )
    return values.to_numpy(dtype=float)


def predicted(rehearsal: Rehearsal, values: Floats, fossils: Floats, level: float) -> Floats:
    """A trait such as stature or body mass, by allometry, and its interval, (3, fossils).

    The trait (tested,), in logarithms if it is positive, is regressed on the logarithms of length,
    girth and centroid size. The interval comes from references that were held out of both the
    completion and that regression.
    """
    known, logarithmic = ~np.isnan(values), not (values <= 0).any()
    folds = rehearsal.folds[known]
    if known.sum() < LEAST_VALUES or not np.ptp(folds):
        raise RemorphError(
            f"Predicting a column needs its value for at least {LEAST_VALUES} complete references, "
            f"in more than one group; there are {known.sum()}."
        )
    trait = np.log(values[known]) if logarithmic else values[known]
    whole, completed = _log_sizes(_whole(rehearsal)[known]), _log_sizes(rehearsal.completed[known])

    def regress(train: Mask, new: Floats) -> Floats:
        mean, spread = whole[train].mean(axis=0), whole[train].std(axis=0) + 1e-9
        x = (whole[train] - mean) / spread
        slopes = np.linalg.solve(x.T @ x + SIZE_PENALTY * np.eye(x.shape[1]), x.T @ trait[train])
        return trait[train].mean() + (new - mean) / spread @ slopes

    misses = np.empty(len(trait))
    for test in (folds == fold for fold in np.unique(folds)):
        misses[test] = np.abs(trait[test] - regress(~test, completed[test]))
    margin = conformal_bound(misses[:, None], level, rehearsal.units[known], rehearsal.by_taxon)
    estimate = regress(np.ones(len(trait), dtype=bool), _log_sizes(fossils))
    ends = np.array([estimate, estimate - margin, estimate + margin])
    return np.exp(ends) if logarithmic else ends


def _log_sizes(bones: Floats) -> Floats:
    girth = norm((centred(bones) @ principal_frame(bones))[..., 1:])
    return np.log(np.c_[landmark_extent(bones), girth, centroid_size(bones)] + 1e-300)
