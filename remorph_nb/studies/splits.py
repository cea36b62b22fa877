"""Train-test splits of many samples at once, and what their errors allow one to conclude.

Specimens lie along the axis after the batch axes, the training specimens first. A step is given
the number of leading specimens that it may learn from: all of them, if it is to be contaminated.
"""

from math import floor
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError
from remorph_nb.landmarks import Floats, Indices
from remorph_nb.studies.limits import check_number

PIPELINES = ("contaminated", "clean")
TRAIN_FRACTION = 0.7  # the paper's
# Runs are solved in batches of about this many coordinates, which stay in the processor's cache.
COORDINATES_AT_ONCE = 100_000


def batch_size(n: int, p: int, dims: int) -> int:
    """How many samples of this size to solve together."""
    return max(1, COORDINATES_AT_ONCE // (n * p * dims))


def training_size(n: int, train_fraction: float, individuals: Indices | None = None) -> int:
    """The number of training specimens, rounded half up.

    Given `individuals` (n,), whose repeats lie side by side, it is the nearest that parts none.
    """
    check_number("train_fraction", train_fraction, 0, 1)
    count = floor(n * train_fraction + 0.5 + 1e-9)
    if not 3 <= count < n:
        raise RemorphError(
            f"A training share of {train_fraction:g} leaves {count} of {n} specimens to train on. "
            "Choose a share that leaves at least 3 to train on and 1 to test."
        )
    if individuals is None:
        return count
    starts = np.flatnonzero(np.diff(individuals)) + 1
    cuts = starts[min(2, len(starts) - 1) :]  # three individuals train, where there are more
    return int(cuts[np.abs(cuts - count).argmin()])


def learning_counts(n: int, n_train: int) -> dict[str, int]:
    """How many specimens each pipeline's preprocessing learns from."""
    return dict(zip(PIPELINES, (n, n_train), strict=True))


def rmse(predicted: Floats, target: Floats) -> Floats:
    """Error of predictions (..., n_test, 1) for the last specimens of `target` (..., n)."""
    errors = predicted[..., 0] - target[..., -predicted.shape[-2] :]
    return np.sqrt(np.square(errors).mean(axis=-1))


def standard_error(values: Any, overlap: float = 0.0) -> Any:
    """The standard error of the mean of a Series, or of each column of a DataFrame.

    Splits of one sample are not independent. For those, give the ratio of test to training
    specimens as `overlap`, which applies the correction of Nadeau and Bengio (2003).
    """
    return values.std() * np.sqrt(1 / len(values) + overlap)


def model_table(errors: pd.DataFrame, baseline: str, overlap: float = 0.0) -> pd.DataFrame:
    """Each model's mean error, and its paired difference from `baseline`, with standard errors."""
    gaps = errors.sub(errors[baseline], axis=0)
    return pd.DataFrame(
        {
            "rmse": errors.mean(),
            "se": standard_error(errors, overlap),
            "difference": gaps.mean(),
            "difference_se": standard_error(gaps, overlap),
        }
    ).rename_axis("model")
