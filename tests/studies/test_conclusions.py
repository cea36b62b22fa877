"""Sentences agree with the results that they describe, at both ends of every control."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest

from remorph_nb.geometry.rigid import centred
from remorph_nb.studies import conclusions, neighbours
from remorph_nb.studies.boundary import diagonal_cells
from remorph_nb.studies.grid import error_grid
from remorph_nb.studies.overfitting import polynomial_fits
from remorph_nb.studies.shapes import ShapeModel, base_shape
from remorph_nb.studies.steps import leaky_steps
from remorph_nb.studies.variance import variance_curves


@pytest.mark.parametrize(
    ("gap", "scatter", "runs", "words"),
    [
        (0.00002, 1e-6, 300, "cannot be told from"),
        (0.01, 0.5, 30, "cannot be told from"),
        (0.01, 0.001, 3, "cannot be told from"),
        (0.01, 0.001, 30, "loses to"),
        (-0.01, 0.001, 30, "beats"),
    ],
)
def test_a_difference_must_be_both_certain_and_large_enough(gap, scatter, runs, words):
    errors = pd.DataFrame({"a": 0.19 + gap + np.linspace(-scatter, scatter, runs), "b": 0.19})
    assert f"“a” {words} “b”" in conclusions.comparison(errors, "a", "b")


def test_each_leak_gets_its_own_sentence():
    clean = pd.Series(np.linspace(90, 110, 50))
    errors = pd.DataFrame(
        {"clean": clean, "contaminated": clean + 0.002, "contaminated PCA": clean - 3.8}
    )
    alignment, pca = conclusions.leaks(errors).split(". ")
    assert alignment.startswith("Aligning before the split has no clear effect: +0.002")
    assert pca.startswith("Running the PCA before the split lowers the error: -3.8")


def test_mirror_images_are_claimed_only_where_there_are_some():
    for n, dims, power, noise, mirror in product((10, 200), (2, 3), (1, 6), (0, 0.5), (0, 1)):
        model = ShapeModel(dims, 0.01, power=power, size_noise=noise, mirror=bool(mirror))
        samples = model.simulate(n, 20, 1, np.random.default_rng(0))
        mirrored = (np.linalg.det(centred(samples.coords).mT @ base_shape(20, dims)) < 0).sum()
        sentence = conclusions.negative_sizes(model, samples)
        assert ("a mirror image" in sentence) == (mirrored > 0)
        assert f"in {mirrored} of {n}" in sentence or not mirrored


@pytest.mark.parametrize("points", [40, 50, 200])
def test_the_best_fit_is_named_and_a_clearly_worse_one_is_not(points):
    fits = pd.DataFrame(polynomial_fits(points))
    clauses = conclusions.overfitting(polynomial_fits(points)).split(";")
    for clause, (relation, row) in zip(clauses, fits.groupby("relation", sort=False), strict=True):
        errors = row.set_index("kind")["test_rmse"]
        assert relation in clause
        assert errors.idxmin() in clause
        assert not any(kind in clause for kind in errors.index[errors > 1.06 * errors.min()])


@pytest.mark.parametrize(("dims", "fraction"), list(product((2, 3), (0.4, 0.9))))
def test_the_diagonal_favours_the_threshold_at_extreme_shares(dims, fraction):
    options = {"train_fraction": fraction, "pipelines": ["clean"], "runs": 3, "n_jobs": 1}
    sentence = conclusions.diagonal(error_grid(ShapeModel(dims), diagonal_cells(dims), **options))
    assert "favours the threshold" in sentence
    assert float(re.findall(r"\d\.\d+", sentence)[0]) == pytest.approx(fraction / dims, abs=0.03)


@pytest.mark.parametrize(("n", "p", "dims"), list(product((20, 2000), (4, 64), (2, 3))))
def test_the_stated_gaps_put_marchenko_pastur_nearest(n, p, dims):
    sentence = conclusions.variance_gaps(variance_curves(n, p, dims, runs=3))
    law, *equations = map(float, re.findall(r"(\d\.\d+) for", sentence))
    assert law < min(equations)


@pytest.mark.parametrize(("n", "p", "groups"), list(product((30, 200), (4, 100), (2, 6))))
def test_only_steps_that_see_labels_are_said_to_leak(n, p, groups):
    steps = leaky_steps(n, p, 2, groups, runs=20, n_jobs=1)
    named = set(conclusions.leaky(steps).removesuffix(".").split(": ")[1].split(", ")) - {"none"}
    assert named <= {"per-group alignment", "feature selection", "between-group PCA"}
    assert (steps.loc[list(named), "leak"] > 0).all()
    assert p == 4 or "between-group PCA" in named


@pytest.mark.parametrize(("signal", "noise"), [*product((0, 1.5), repeat=2), (0.5, 0.3)])
def test_models_are_sorted_as_their_error_bars_lie(signal, noise):
    errors = neighbours.simulated_errors(signal, noise, runs=15, n_jobs=1)
    gaps = errors.drop(columns="ridge").sub(errors["ridge"], axis=0)
    low, high = gaps.mean() - 2 * gaps.sem(), gaps.mean() + 2 * gaps.sem()
    better, level, worse = re.findall(r": (.*?)\.", conclusions.against_ridge(errors))
    for named, due in ((better, high < 0), (level, low * high < 0), (worse, low > 0)):
        assert named == (", ".join(gaps.columns[due]) or "none")


def test_a_curve_that_still_falls_has_no_best_epoch():
    curves = pd.DataFrame({"a": [0.3, 0.2, 0.25], "b": [0.3, 0.2, 0.20001]}, index=[10, 20, 30])
    first, second = conclusions.best_epochs(curves, ["a", "b"]).split(". ")
    assert "best near epoch 20" in first
    assert "never better than at the last epoch" in second
