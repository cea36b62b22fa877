"""re-nn, re-mtl and the SGD option as regressors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

from remorph_nb.errors import RemorphError
from remorph_nb.reconstruction.regressors.neural import (
    NetworkRegressor,
    ReptileRegressor,
    SGDLinearRegressor,
)

QUICK = [NetworkRegressor(epochs=20), ReptileRegressor(epochs=5), SGDLinearRegressor(epochs=20)]


def problem(n=40, d=4, m=9, seed=0):
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(n + 5, d)) * 0.7 ** np.arange(d)
    Y = 5 + Z @ rng.normal(size=(d, m)) + rng.normal(0, 0.05, (n + 5, m))
    return Z[:n], Y[:n], Z[n:]


@pytest.mark.parametrize(
    ("regressor", "tolerance"),
    [
        (SGDLinearRegressor(), 0.002),
        (NetworkRegressor(dropout=0, learning_rate=0.003, validation_fraction=0), 0.03),
        (ReptileRegressor(dropout=0, epochs=600), 0.03),
    ],
)
def test_without_dropout_training_reaches_least_squares(regressor, tolerance):
    Z, Y, new = problem()
    expected = LinearRegression().fit(Z, Y).predict(new)
    assert_allclose(regressor.fit(Z, Y).predict(new), expected, atol=tolerance * Y.std())


@pytest.mark.parametrize("regressor", QUICK)
def test_folds_in_a_batch_equal_folds_alone(regressor):
    shapes = [(40, 4), (39, 4), (40, 4), (40, 2), (7, 3), (40, 4)]
    problems = [problem(n, d, seed=seed) for seed, (n, d) in enumerate(shapes)]
    for (Z, Y, new), together in zip(problems, regressor.fit_predict_many(problems), strict=True):
        assert_allclose(together, clone(regressor).fit(Z, Y).predict(new), atol=1e-6)


@pytest.mark.parametrize("kind", [NetworkRegressor, ReptileRegressor, SGDLinearRegressor])
def test_a_whole_training_does_not_magnify_rounding_error(kind):
    Z, Y, new = problem(m=30)
    nudged = Y + np.random.default_rng(1).normal(0, 1e-7, Y.shape)  # enough for single precision
    first, second = kind().fit_predict_many([(Z, Y, new), (Z, nudged, new)])
    assert_allclose(first, second, atol=1e-4 * Y.std())


@pytest.mark.parametrize("regressor", QUICK)
def test_unit_and_origin_have_no_say(regressor):
    Z, Y, new = problem()
    moved = clone(regressor).fit(1e-6 * Z + 1e-5, 1000 * Y - 7).predict(1e-6 * new + 1e-5)
    assert_allclose((moved + 7) / 1000, clone(regressor).fit(Z, Y).predict(new), atol=1e-4)


@pytest.mark.parametrize("regressor", QUICK)
def test_constant_columns_and_a_single_target(regressor):
    Z, Y, new = problem()
    Z[:, 1] = 3
    fitted = clone(regressor).fit(Z, Y[:, 0])
    assert fitted.predict(new).shape == (5,)
    assert fitted.coef_[1] == 0
    assert_allclose(clone(regressor).fit(Z, np.full_like(Y, 2)).predict(new), 2)


def test_sgd_withstands_a_far_outlier():
    Z, Y, new = problem(n=200)
    Z[0] *= 30
    expected = LinearRegression().fit(Z, Y).predict(new)
    assert_allclose(SGDLinearRegressor().fit(Z, Y).predict(new), expected, atol=0.05 * Y.std())


@pytest.mark.parametrize(
    "setting",
    [
        {"dropout": 1},
        {"epochs": 0},
        {"batch_size": 2.5},
        {"learning_rate": -1},
        {"hidden_units": 0},
    ],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(RemorphError, match=next(iter(setting))):
        NetworkRegressor(**setting).fit(*problem()[:2])


def test_divergence_is_an_error():
    with pytest.raises(RemorphError, match="Lower learning_rate"):
        SGDLinearRegressor(learning_rate=1000).fit(*problem()[:2])
