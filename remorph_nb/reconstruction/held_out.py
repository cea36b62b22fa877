"""Breaking references on purpose and completing them from the others: folds, estimates, errors.

`cross_validate`, the comparison of methods and each fossil's rehearsal all come through here.
"""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError
from remorph_nb.geometry.rigid import norm, superimpose
from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.reconstruction.methods.base import Method
from remorph_nb.reconstruction.references import References
from remorph_nb.reconstruction.semilandmarks import Semilandmarks
from remorph_nb.reconstruction.training import TrainingSet
from remorph_nb.runner import Piece, run_tasks

FOLDS_PER_TASK = 10
ERRORS = ["error_in_place", "error_superimposed"]


def make_folds(
    references: References, units: Indices, tested: Mask, most: int | None = None
) -> Indices:
    """The fold (specimens,) in which each specimen is left out; -1 for those that always teach.

    Parameters
    ----------
    units : int ndarray (specimens,)
        Specimens with one code are left out together.
    tested : bool ndarray (specimens,)
        Only units with such a specimen are left out.
    most : int, optional
        With more units than this, they are dealt into this many folds in order of size, which no
        order of the specimens changes.
    """
    if not tested.any():
        raise RemorphError("No complete specimen is held out, so there is nothing to rehearse on.")
    left_out = np.unique(units[tested])
    sizes = pd.Series(references.screened.sizes[tested]).groupby(units[tested]).mean().to_numpy()
    folds = np.full(units.max() + 1, -1)
    folds[left_out[np.argsort(sizes)]] = np.arange(len(left_out)) % (most or len(left_out))
    return folds[units]


def _complete_folds(
    method: Method,
    coords: Floats,
    missing: Mask,
    units: Indices,
    semilandmarks: Semilandmarks,
    folds: Indices,
    tests: list[Indices],
) -> Piece:
    problems, completed = [], []
    for test in tests:
        train = folds != folds[test[0]]
        training = TrainingSet(coords[train], missing, units[:, train], semilandmarks)
        parts = training.as_fossils(coords[test][:, ~missing])
        problems.append((training.coords, training.units, training.standardised(parts)))
        completed.append(parts)
    bones = np.empty((sum(map(len, tests)), *coords.shape[1:]))
    bones[:, ~missing] = np.concatenate(completed)
    bones[:, missing] = np.concatenate(copy(method).predict_many(problems, missing))
    return {"completed": bones}


def complete_held_out(
    references: References,
    jobs: Sequence[tuple[Method, Mask]],
    folds: Indices,
    tested: Mask,
    by_taxon: bool = False,
    **run_options: Any,
) -> list[Floats]:
    """The tested specimens, broken and completed out of fold, for each (method, missing).

    Returns
    -------
    list of ndarray (tested, landmarks, dims)
        In file order. Semilandmarks of the preserved part lie as they would on a fragment.
    """
    tests = [np.flatnonzero(tested & (folds == fold)) for fold in np.unique(folds[tested])]
    chunks = [tests[at : at + FOLDS_PER_TASK] for at in range(0, len(tests), FOLDS_PER_TASK)]
    common = {
        "coords": references.bones.coords,
        "units": references.tuning_units(by_taxon),
        "semilandmarks": references.semilandmarks,
        "folds": folds,
    }
    tasks = [
        common | {"method": references.paired(method, missing), "missing": missing, "tests": chunk}
        for method, missing in jobs
        for chunk in chunks
    ]
    pieces = iter(run_tasks(_complete_folds, tasks, **run_options))
    order = np.argsort(np.concatenate(tests))
    return [np.concatenate([next(pieces)["completed"] for _ in chunks])[order] for _ in jobs]


def score(truth: Floats, missing: Mask, estimates: Floats) -> dict[str, Floats]:
    """Both errors of each specimen (specimens, landmarks, dims), given its estimates.

    Landmarks that a specimen really lacks do not count; its errors are NaN if it lacks them all.
    """
    completed = np.nan_to_num(truth)
    completed[:, missing] = estimates
    known = ~np.isnan(truth[..., :1])
    counts = np.where(
        known[:, missing].any(axis=(1, 2)), known[:, missing].sum(axis=(1, 2)), np.nan
    )
    in_place = norm(np.nan_to_num(completed - truth)) / np.sqrt(counts)
    # At the centroid, a point that is lacking has no say in the fit.
    completed, truth = (
        np.where(known, bones, np.nanmean(np.where(known, bones, np.nan), axis=1, keepdims=True))
        for bones in (completed, truth)
    )
    refitted = norm(superimpose(completed, truth).apply(completed) - truth)
    superimposed = np.where(np.isnan(counts), np.nan, refitted / np.sqrt(known.sum(axis=(1, 2))))
    return dict(zip(ERRORS, (in_place, superimposed), strict=True))
