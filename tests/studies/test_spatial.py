"""The spatial-convolution experiment and the models that use neighbours."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from remorph_nb.errors import RemorphError
from remorph_nb.studies import neighbours
from remorph_nb.studies.problem import Splits
from remorph_nb.studies.shapes import ShapeModel, base_shape
from remorph_nb.studies.spatial import Experiment, compare_models, learning_curves
from remorph_nb.studies.splits import model_table


@pytest.fixture(scope="module")
def errors():
    return compare_models(Experiment(), runs=25, n_jobs=1)


def test_converged_networks_are_least_squares(errors):
    for model in ("linear, converged", "convolution, converged"):
        assert_allclose(errors[model], errors["least squares"], atol=0.002)


def test_the_gap_appears_and_survives_shuffling(errors):
    table = model_table(errors, "convolution")
    score = table["difference"] / table["difference_se"]
    assert score["linear"] > 3
    assert abs(score["convolution, shuffled landmarks"]) < 3


def test_a_model_does_not_depend_on_which_others_run(errors):
    alone = compare_models(Experiment(), ["convolution"], runs=25, n_jobs=1)
    assert alone["convolution"].equals(errors["convolution"])


def test_learning_curves_pass_through_the_papers_experiment(errors):
    last = learning_curves(Experiment(), epochs=100, runs=25, n_jobs=1).loc[100]
    assert_allclose(last, errors[last.index].mean())


def test_neighbours_on_a_circle_are_the_adjacent_landmarks():
    ring = sum(np.roll(np.eye(12), shift, axis=1) for shift in (-1, 0, 1)) / 3
    assert_allclose(neighbours.neighbour_average(base_shape(12, 2)), ring)


@pytest.mark.parametrize(("length", "expected"), [(0, 0), (1, 0.9 * np.exp(-0.5))])
def test_fields_have_the_stated_correlation(length, expected):
    fields = neighbours.random_fields(6, length, (20_000,), np.random.default_rng(0))
    assert_allclose(np.cov(fields[:, :2, 0].T), [[1, expected], [expected, 1]], atol=0.03)


def test_the_true_graph_helps_a_smooth_signal_in_white_noise():
    means = neighbours.simulated_errors(0.5, 0, runs=60, n_jobs=1).mean()
    assert means["smoothing + ridge"] < means[["ridge", "shuffled smoothing + ridge"]].min()


def test_no_model_sees_the_test_targets():
    """Errors against targets moved by +1 and -1 are tied to the first if predictions stay put."""
    coords, size = ShapeModel().simulate(30, 8, 2, np.random.default_rng(0))
    tested = np.arange(30) >= 21
    moved = [Splits(coords, (size + by * tested)[..., None], 21) for by in (-1, 0, 1)]
    low, middle, high = (neighbours._errors(splits, 0) for splits in moved)
    for model in middle:
        assert_allclose(low[model] ** 2 + high[model] ** 2, 2 * middle[model] ** 2 + 2)


def test_bad_settings_are_refused():
    with pytest.raises(RemorphError, match="Unknown model"):
        compare_models(Experiment(), ["transformer"])
    with pytest.raises(RemorphError, match="number of runs"):
        compare_models(Experiment(), runs=1)
    with pytest.raises(RemorphError, match="epochs"):
        Experiment(epochs=0)
