"""The trainer against finite differences, scikit-learn's network and closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import correlate
from sklearn.neural_network import MLPRegressor

from remorph_nb.networks.network import Layer, Networks, he_uniform, initial_parameters
from remorph_nb.networks.optimizers import Adam, Descent
from remorph_nb.networks.training import train, train_reptile

DEEP = [he_uniform(3, 5), he_uniform(5, 5), he_uniform(5, 4)]
CONVOLUTION = [he_uniform(3, 2), he_uniform(8, 4)]  # four patches of three numbers


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def random_networks(layers, stack, rng):
    return Networks(layers, rng.normal(0, 0.5, (*stack, sum(layer.size for layer in layers))))


@pytest.mark.parametrize("stack", [(2,), (2, 3)])
@pytest.mark.parametrize(
    ("layers", "features", "dropout"),
    [(DEEP, 3, False), (DEEP, 3, True), (CONVOLUTION, 12, False), ([Layer(3, 4)], 3, False)],
)
def test_gradient_matches_finite_differences(layers, features, dropout, stack, rng):
    networks = random_networks(layers, stack, rng)
    x, y = rng.normal(size=(*stack, 6, features)), rng.normal(size=(*stack, 6, 4))
    keep = 2.0 * rng.integers(2, size=(6, 5)) if dropout else None
    gradient = networks.gradient(x, y, keep)
    for index, step in enumerate(1e-6 * np.eye(gradient.shape[-1])):
        up, down = (
            Networks(layers, networks.parameters + sign * step).loss(x, y, keep) for sign in (1, -1)
        )
        assert_allclose(gradient[..., index], (up - down) / 2e-6, atol=1e-7)


def test_a_layer_over_patches_is_a_convolution(rng):
    networks = random_networks(CONVOLUTION, (), rng)
    signal = rng.normal(size=6)
    kernel, dense = networks.weights
    maps = (
        np.column_stack([correlate(signal, taps, "valid") for taps in kernel[:-1].T]) + kernel[-1]
    )
    patches = np.lib.stride_tricks.sliding_window_view(signal, 3).reshape(1, 12)
    assert_allclose(networks.predict(patches)[0], maps.ravel() @ dense[:-1] + dense[-1])


def test_training_follows_scikit_learns_adam(rng):
    x, y = rng.normal(size=(20, 3)), rng.normal(size=(20, 4))
    peer = MLPRegressor(
        hidden_layer_sizes=(5, 5),
        activation="identity",
        alpha=0,
        learning_rate_init=0.01,
        random_state=0,
    ).partial_fit(x, y)
    del peer._optimizer  # that step was only to create the weights
    start = [np.vstack(pair).ravel() for pair in zip(peer.coefs_, peer.intercepts_, strict=True)]
    networks = Networks(DEEP, np.concatenate(start)[None])
    for _ in range(40):
        peer.partial_fit(x, y)
    train(networks, x[None], y[None], Adam(0.01), rng, epochs=40, batch_size=20)
    assert_allclose(networks.predict(x[None])[0], peer.predict(x), atol=1e-4)


def test_dropout_shrinks_a_slope_by_the_closed_form(rng):
    """With h units dropped at rate r, the best slope for y = x is 1 / (1 + r / (1 - r) / h)."""
    x = rng.normal(size=(1, 1000, 1))
    networks = Networks([Layer(1, 2), Layer(2, 1)], np.array([[0.5, 0.5, 0, 0, 0.5, 0.5, 0]]))
    train(networks, x, x, Adam(0.003), rng, epochs=400, batch_size=1000, dropout=0.5)
    assert np.ptp(networks.predict(np.array([[[0.0], [1.0]]]))) == pytest.approx(2 / 3, abs=0.02)


def test_validation_keeps_the_best_epoch(rng):
    x = np.tile(np.linspace(-1, 1, 30)[:, None], (2, 1, 1))
    networks = Networks([Layer(1, 1)], np.zeros((2, 2)))
    held_out = (x, x * np.array([0.3, 0.6])[:, None, None])
    train(networks, x, x, Adam(0.01), rng, epochs=200, batch_size=30, validation=held_out)
    assert_allclose(networks.parameters[:, 0], [0.3, 0.6], atol=0.03)


def test_reptile_with_one_full_step_is_gradient_descent(rng):
    """Every task then makes the same step, and Equation 2 takes `meta_rate` of it."""
    networks = random_networks(DEEP, (1,), rng)
    x, y = rng.normal(size=(1, 8, 3)), rng.normal(size=(1, 8, 4))
    expected = networks.parameters - 0.25 * 0.1 * networks.gradient(x, y)
    tasks = {"n_tasks": 3, "task_size": 30, "inner_steps": 1, "batch_size": 10}
    train_reptile(networks, x, y, Descent(np.array(0.1), 1), rng, epochs=1, meta_rate=0.25, **tasks)
    assert_allclose(networks.parameters, expected)


def test_he_weights_have_variance_two_over_fan_in(rng):
    layers = [he_uniform(50, 400)]
    (weights,) = Networks(layers, initial_parameters(layers, rng)).weights
    assert weights[:-1].var() == pytest.approx(2 / 50, rel=0.03)
    assert not weights[-1].any()
