"""Checks on the settings of a study."""

from numbers import Integral, Real

from remorph_nb.errors import RemorphError
from remorph_nb.runner import MOST_RUNS

MOST_SPECIMENS, MOST_LANDMARKS = 10_000, 2_000


def check_count(name: str, value: object, least: int, most: int) -> None:
    """Refuse anything but a whole number from `least` to `most`."""
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise RemorphError(f"{name} must be a whole number from {least} to {most}, not {value!r}.")


def check_number(name: str, value: float, least: float, most: float) -> None:
    """Refuse anything but a number from `least` to `most`."""
    if not (isinstance(value, Real) and least <= value <= most):
        raise RemorphError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}.")


def check_sample(n: int, p: int) -> None:
    """Refuse a simulated sample that is too small to split or too large to hold."""
    check_count("The number of specimens", n, 5, MOST_SPECIMENS)
    check_count("The number of landmarks", p, 3, MOST_LANDMARKS)


def check_runs(runs: int) -> None:
    """Refuse a number of repeats that gives no standard error, or would never finish."""
    check_count("The number of runs", runs, 2, MOST_RUNS)
