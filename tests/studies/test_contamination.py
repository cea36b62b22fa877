"""The contamination experiments, against theory and a plain scikit-learn pipeline."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error

from remorph_nb.geometry.procrustes import Procrustes
from remorph_nb.runner import cell_seed
from remorph_nb.studies.boundary import boundary_table, locate_diagonal, peaks
from remorph_nb.studies.displacement import decay_exponents, displacements
from remorph_nb.studies.grid import delta_table, error_grid, threshold_landmarks
from remorph_nb.studies.overfitting import polynomial_fits
from remorph_nb.studies.shapes import ShapeModel
from remorph_nb.studies.splits import standard_error
from remorph_nb.studies.steps import leaky_steps
from remorph_nb.studies.variance import marchenko_pastur_curve, variance_curves

CELLS = [(20, 4), (20, 8), (30, 4), (30, 8)]


@pytest.mark.parametrize("dims", [2, 3])
def test_a_cell_equals_the_two_pipelines_written_out(dims):
    model = ShapeModel(dims)
    errors = error_grid(model, [(30, 5)], runs=2, n_jobs=1).errors["least squares"]
    samples = model.simulate(30, 5, 2, np.random.default_rng(cell_seed(0, 30, 5, 0)))
    for run, (coords, size) in enumerate(zip(*samples, strict=True)):
        for pipeline, seen in (("contaminated", coords), ("clean", coords[:21])):
            x = Procrustes(flatten=True).fit(seen).transform(coords)
            predicted = LinearRegression().fit(x[:21], size[:21]).predict(x[21:])
            expected = root_mean_squared_error(size[21:], predicted)
            assert errors.loc[(30, 5, run), pipeline] == pytest.approx(expected, rel=1e-6)


def test_a_cell_does_not_depend_on_the_rest_of_the_grid():
    whole = error_grid(ShapeModel(), CELLS, n_jobs=1)
    alone = error_grid(ShapeModel(), CELLS[-1:], n_jobs=1)
    assert_frame_equal(whole.errors.tail(5), alone.errors, check_exact=True)
    ours = delta_table(whole).loc["least squares, all cells", "mean"]
    assert ours == pytest.approx(whole.cells("least squares")["delta"].mean())


def test_a_grid_resumes_from_its_pieces(tmp_path):
    first = error_grid(ShapeModel(), CELLS, n_jobs=1, resume=tmp_path)
    lost, *kept = sorted(tmp_path.iterdir())
    lost.unlink()
    written = [file.stat().st_mtime_ns for file in kept]
    again = error_grid(ShapeModel(), CELLS, n_jobs=1, resume=tmp_path)
    assert_frame_equal(again.errors, first.errors, check_exact=True)
    assert [file.stat().st_mtime_ns for file in kept] == written


def test_a_dask_cluster_gives_identical_numbers():
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        there = error_grid(ShapeModel(3), CELLS, scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks == len(CELLS)
    here = error_grid(ShapeModel(3), CELLS, n_jobs=1)
    assert_frame_equal(there.errors, here.errors, check_exact=True)


@pytest.mark.parametrize(("dims", "fraction"), [(2, 0.5), (2, 0.9), (3, 0.7)])
def test_error_peaks_at_the_interpolation_threshold(dims, fraction):
    found = peaks(locate_diagonal(ShapeModel(dims), [30, 60], fraction, 12, n_jobs=1))
    assert_allclose(found, threshold_landmarks(fraction * found.index, dims), atol=1)


def test_boundary_table_has_a_slope_for_each_case():
    table = boundary_table(ShapeModel(), sizes=[20, 40, 60], fractions=[0.5], n_jobs=1)
    assert list(table.columns[:3]) == ["dims", "train_fraction", "slope"]
    assert_allclose(table["slope"], [0.5 / 2, 0.5 / 3], atol=0.03)


def test_displacement_falls_as_one_over_n():
    distances = displacements(ShapeModel(), (10, 30, 90), runs=200, n_jobs=1)
    assert decay_exponents(distances)["common rotation removed"] == pytest.approx(-1, abs=0.06)
    as_aligned, unrotated = distances.mean()
    assert 0 < unrotated < as_aligned


@pytest.mark.parametrize(("n", "p", "dims"), [(40, 30, 2), (200, 30, 2), (100, 20, 3)])
def test_variance_follows_marchenko_pastur(n, p, dims):
    curves = variance_curves(n, p, dims)
    assert_allclose(curves["simulated"], curves["Marchenko-Pastur"], atol=0.012)


def test_marchenko_pastur_tends_to_the_appendix_line_in_large_samples():
    shares = np.linspace(0, 1, 11)
    assert_allclose(marchenko_pastur_curve(shares, 1e-8), shares, atol=1e-3)


def test_only_steps_that_see_labels_beat_chance():
    table = leaky_steps(runs=100, n_jobs=1)
    assert_allclose(table["clean"], 1 / 3, atol=0.04)
    assert_allclose(table.loc[["alignment", "PCA"], "contaminated"], 1 / 3, atol=0.04)
    assert list(table.index[-3:]) == [
        "per-group alignment",
        "feature selection",
        "between-group PCA",
    ]
    assert (table["leak"] > 5 * table["leak_se"]).iloc[-3:].all()


def test_flexibility_lowers_training_error_but_not_test_error():
    fits = polynomial_fits()
    for under, best, over in zip(fits[::3], fits[1::3], fits[2::3], strict=True):
        assert under.train_rmse > best.train_rmse > over.train_rmse
        assert best.test_rmse < min(under.test_rmse, over.test_rmse)


def test_overlapping_splits_widen_the_standard_error():
    values = pd.Series([1.0, 2, 4, 8])
    assert standard_error(values) == pytest.approx(values.sem())
    assert standard_error(values, overlap=0.75) == pytest.approx(values.std())
