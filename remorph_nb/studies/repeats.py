"""Repeating an experiment on fresh random draws, and the standard error of the outcome."""

from typing import Any

import numpy as np

# Runs are solved in batches of about this many coordinates, which stay in the processor's cache.
COORDINATES_AT_ONCE = 100_000


def batch_size(n: int, p: int, dims: int) -> int:
    """How many samples of this size to solve together."""
    return max(1, COORDINATES_AT_ONCE // (n * p * dims))


def standard_error(values: Any, overlap: float = 0.0) -> Any:
    """The standard error of the mean of a Series, or of each column of a DataFrame.

    Splits of one sample are not independent. For those, give the ratio of test to training
    specimens as `overlap`, which applies the correction of Nadeau and Bengio (2003).
    """
    return values.std() * np.sqrt(1 / len(values) + overlap)


def verdict(difference: float, error: float, lower: str, higher: str, neither: str) -> str:
    """Choose words by whether a difference lies more than two standard errors from zero."""
    if abs(difference) <= 2 * error:
        return neither
    return lower if difference < 0 else higher
