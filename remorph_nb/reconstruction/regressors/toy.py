"""Three one-variable problems that show each regressor's character (the paper's Figure 2)."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.landmarks import Floats
from remorph_nb.reconstruction.methods import METHODS, make_method

REGRESSORS = [name for name in METHODS if name.startswith("re-")]
X = np.linspace(0, 10, 100)


class Toy(NamedTuple):
    """The true curve and noisy observations of it, both at `X`."""

    truth: Floats
    observed: Floats


def toy_problems(noise: float = 1.0, outliers: int = 12) -> dict[str, Toy]:
    """A line, the same with `outliers` among the upper 30 values of x, and a parabola."""
    if noise < 0 or not 0 <= outliers <= 30:
        raise RemorphError("The toy problems take noise from 0 up, and 0 to 30 outliers.")
    random = np.random.default_rng(0)
    scatter, jumps = noise * random.normal(size=len(X)), np.zeros(len(X))
    jumps[-1 - random.permutation(30)[:outliers]] = random.uniform(10, 25, outliers)
    line, parabola = 2 * X, X**2 / 2 - 3 * X + 5
    return {
        "line": Toy(line, line + scatter),
        "line with outliers": Toy(line, line + scatter + jumps),
        "parabola": Toy(parabola, parabola + scatter),
    }


@lru_cache(maxsize=64)
def toy_fits(method: str, noise: float = 1.0, outliers: int = 12) -> dict[str, Floats]:
    """The curve at `X` that the regressor of an RE `method` fits to each problem."""
    if method not in REGRESSORS:
        raise unknown("Reverse Engineering method", method, REGRESSORS)
    regressor = getattr(make_method(method), "regressor", None) or LinearRegression()
    return {
        name: regressor.fit(X[:, None], toy.observed).predict(X[:, None])
        for name, toy in toy_problems(noise, outliers).items()
    }


def toy_errors(problems: dict[str, Toy], fits: dict[str, dict[str, Floats]]) -> pd.DataFrame:
    """Root mean square distance from the true curve, a row per method and a column per problem."""
    errors = {
        name: [np.sqrt(np.mean((curves[name] - toy.truth) ** 2)) for curves in fits.values()]
        for name, toy in problems.items()
    }
    return pd.DataFrame(errors, index=pd.Index(list(fits), name="method"))
