"""Figure 1 of the contamination paper: too little, enough and too much flexibility."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.polynomial.chebyshev import chebvander

from remorph_nb.geometry.pca import leave_one_out_errors
from remorph_nb.landmarks import Floats
from remorph_nb.runner import cell_seed
from remorph_nb.studies.limits import check_count

Curve = Callable[[Floats], Floats]

# Each relation's curve, and the standard deviation of its noise.
RELATIONS: dict[str, tuple[Curve, Curve]] = {
    "line": (lambda x: 2 * x - 1, lambda x: np.full_like(x, 0.4)),
    "one wave": (lambda x: np.sin(2 * np.pi * x) + 0.2 * x, lambda x: np.full_like(x, 0.4)),
    "two waves": (
        lambda x: np.sin(6 * np.pi * x) + np.sin(14 * np.pi * x) / 2,
        lambda x: 0.25 * (1 + x),
    ),
}


class Fit(NamedTuple):
    """A polynomial, the points that it was fitted to, and its error there and on new points."""

    relation: str
    kind: str
    polynomial: Chebyshev
    x: Floats
    y: Floats
    train_rmse: float
    test_rmse: float


def polynomial_fits(points: int = 80, seed: int = 0) -> list[Fit]:
    """Three fits to each relation. The middle degree has the least leave-one-out error."""
    check_count("points", points, 20, 400)
    # Points crowd towards the ends, where a polynomial would otherwise swing wildly.
    x = (1 - np.cos(np.linspace(0, np.pi, points))) / 2
    new_x = np.linspace(0, 1, 2000)
    fits = []
    for relation, (curve, noise) in RELATIONS.items():
        rng = np.random.default_rng(cell_seed(seed, relation))
        y, new_y = rng.normal(curve(x), noise(x)), rng.normal(curve(new_x), noise(new_x))
        best = _best_degree(x, y)
        degrees = {"stiff": best // 3, "chosen": best, "flexible": points * 9 // 10}
        for kind, degree in degrees.items():
            fit = Chebyshev.fit(x, y, degree)
            errors = [np.sqrt(np.mean((fit(a) - b) ** 2)) for a, b in ((x, y), (new_x, new_y))]
            fits.append(Fit(relation, kind, fit, x, y, *errors))
    return fits


def _best_degree(x: Floats, y: Floats) -> int:
    basis = np.linalg.qr(chebvander(2 * x - 1, len(x) // 2))[0][:, 1:]  # without the constant
    return 1 + int(leave_one_out_errors(basis, (y - y.mean())[:, None]).argmin())
