"""The contamination paper's appendix: variance in the first m components of isotropic shapes."""

import numpy as np
import pandas as pd

from remorph_nb.geometry.pca import centre_rows, principal_scores
from remorph_nb.geometry.procrustes import align, flatten
from remorph_nb.landmarks import Floats
from remorph_nb.studies.limits import check_runs, check_sample
from remorph_nb.studies.shapes import ShapeModel


def tangent_dimension(p: int, dims: int) -> int:
    """q, the dimension of shape space (the paper's Equation 6)."""
    return dims * p - dims - dims * (dims - 1) // 2 - 1


def marchenko_pastur_curve(shares: Floats, ratio: float) -> Floats:
    """The share of variance in the largest `shares` of the eigenvalues, for q / n = `ratio`."""
    # Writing an eigenvalue as a function of an angle removes the density's singular edges.
    edges = np.linspace(0, np.pi, 2001)
    angles = (edges[1:] + edges[:-1]) / 2
    eigenvalues = 1 + ratio + 2 * np.sqrt(ratio) * np.cos(angles)
    variance = 2 / np.pi * np.sin(angles) ** 2 * np.diff(edges)
    counts = variance / eigenvalues
    return np.interp(shares, np.cumsum([0, *counts]), np.cumsum([0, *variance]))


def variance_curves(n: int, p: int, dims: int = 2, runs: int = 10, seed: int = 0) -> pd.DataFrame:
    """V(m) for m = 0 to q: simulated, by Marchenko and Pastur's law, and by the appendix.

    The shapes have small isotropic noise and no shear, as the appendix assumes.
    """
    check_sample(n, p)
    check_runs(runs)
    model = ShapeModel(dims, noise=0.01, shear=0.0, shear_noise=0.0)
    rng = np.random.default_rng(seed)
    q = tangent_dimension(p, dims)
    variances = np.zeros((runs, q + 1))
    for row in variances:
        aligned = align(model.simulate(n, p, 1, rng).coords[0], n)
        found = principal_scores(centre_rows(flatten(aligned), n))[1][:q]
        row[1 : len(found) + 1] = found
    curves = pd.DataFrame(variances.cumsum(axis=1) / variances.sum(axis=1, keepdims=True))
    m = np.arange(q + 1)
    return pd.DataFrame(
        {
            "simulated": curves.mean(),
            "se": curves.sem(),
            "Marchenko-Pastur": marchenko_pastur_curve(m / q, q / (n - 1)),
            "Equation 9: m / q": m / q,
            "Equation 10: α / (k + 1)": np.where(m <= p, m / p / (dims + 1), np.nan),
        }
    ).rename_axis("m")
