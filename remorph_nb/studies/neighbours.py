"""Models that do use which landmarks are neighbours, on simulated fields and measured bones."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from remorph_nb.errors import RemorphError
from remorph_nb.geometry.pca import LinearFits, centre_rows
from remorph_nb.geometry.procrustes import align, flatten
from remorph_nb.landmarks import Floats
from remorph_nb.networks.network import Layer, glorot_uniform
from remorph_nb.networks.optimizers import Adam
from remorph_nb.networks.training import train
from remorph_nb.runner import Piece, cell_seed, repeat
from remorph_nb.studies.limits import check_number, check_runs, check_sample
from remorph_nb.studies.problem import Problem, Splits
from remorph_nb.studies.real_sample import repeat_splits
from remorph_nb.studies.shapes import ShapeModel, base_shape
from remorph_nb.studies.spatial import start_networks
from remorph_nb.studies.splits import TRAIN_FRACTION, batch_size, rmse, training_size

FILTERS, EPOCHS, RATE, HELD_OUT = 4, 150, 0.01, 0.2
WHITE_SHARE = 0.1
SIGNAL = 0.25  # the displacement of a coordinate for each unit of the trend


def neighbour_average(mean_shape: Floats) -> Floats:
    """The matrix (p, p) that averages each landmark with its nearest: 2 in 2D and 4 in 3D."""
    p, dims = mean_shape.shape
    nearest = np.argsort(cdist(mean_shape, mean_shape), axis=1)[:, : 2 * dims - 1]
    joined = np.zeros((p, p), dtype=bool)
    np.put_along_axis(joined, nearest, True, axis=1)
    joined |= joined.T
    return joined / joined.sum(axis=1, keepdims=True)


def _network(x: Floats, first: Layer, y: Floats, used: int, seed: int) -> Floats:
    """Train `first` and a dense output on `used` rows of (runs, n, p, channels).

    The other training rows decide at which epoch to stop.
    """
    x, n_train = flatten(x), y.shape[1]
    mean, spread = y.mean(axis=1, keepdims=True), y.std(axis=1, keepdims=True)
    y = (y - mean) / np.where(spread > 0, spread, 1)
    rng = np.random.default_rng(seed)
    output = glorot_uniform(x.shape[2] // first.inputs * first.outputs, 1)
    networks = start_networks([first, output], len(x), rng)
    train(
        networks,
        x[:, :used],
        y[:, :used],
        Adam(RATE),
        rng,
        epochs=EPOCHS,
        batch_size=63,
        validation=(x[:, used:n_train], y[:, used:]),
    )
    return networks.predict(x[:, n_train:]) * spread + mean


def _errors(splits: Splits, seed: int, networks: bool = True) -> Piece:
    """Test RMSE of each model. Alignment, scale and graph come from the training specimens."""
    coords, targets, n_train, individuals = splits
    p, dims = coords.shape[2:]
    aligned, y = align(coords, n_train), targets[:, :n_train]
    used = training_size(n_train, 1 - HELD_OUT, individuals)
    graph = np.array([neighbour_average(shapes[:n_train].mean(axis=0)) for shapes in aligned])
    order = np.random.default_rng(cell_seed(seed, "shuffle")).permutation(p)
    graph, shuffled = graph[:, None], graph[:, None, order][..., order]
    x = centre_rows(flatten(aligned), n_train)
    x /= np.sqrt(x[:, :n_train].var(axis=1).sum(axis=1))[:, None, None]
    x = x.reshape(coords.shape)

    def convolution(*taps: Floats) -> Floats:
        kernel = glorot_uniform(len(taps) * dims, FILTERS, len(taps))
        return _network(np.concatenate(taps, axis=-1), kernel, y, used, seed)

    def ridge(filtered: Floats) -> Floats:
        return LinearFits(flatten(filtered), y, individuals).predict("ridge")

    predictions = {"ridge": ridge(x)}
    if networks:
        predictions |= {
            "dense network": _network(x, glorot_uniform(p * dims, FILTERS), y, used, seed),
            "local convolution": convolution(*(np.roll(x, shift, axis=2) for shift in (1, 0, -1))),
            "graph convolution": convolution(x, graph @ x, graph @ (graph @ x)),
        }
    predictions |= {
        "smoothing + ridge": ridge(graph @ x),
        "shuffled smoothing + ridge": ridge(shuffled @ x),
        "sharpening + ridge": ridge(x - graph @ x / 2),
    }
    return {model: rmse(predicted, targets[..., 0]) for model, predicted in predictions.items()}


def random_fields(
    p: int, length: float, shape: tuple[int, ...], rng: np.random.Generator
) -> Floats:
    """Displacements (*shape, p, 2) of the unit circle's landmarks, with unit variance.

    They are correlated over the distance `length`, but for a tenth that is always independent.
    """
    circle = base_shape(p, 2)
    smooth = np.exp(-cdist(circle, circle, "sqeuclidean") / (2 * max(length, 1e-6) ** 2))
    covariance = (1 - WHITE_SHARE) * smooth + WHITE_SHARE * np.eye(p)
    return np.linalg.cholesky(covariance) @ rng.standard_normal((*shape, p, 2))


def _field_errors(
    n: int, p: int, signal_length: float, noise_length: float, runs: int, seed: int
) -> Piece:
    rng, model = np.random.default_rng(seed), ShapeModel(noise=0.25)
    strength, size = model.trend(n, runs, rng)
    signal = SIGNAL * strength[..., None, None] * random_fields(p, signal_length, (runs, 1), rng)
    noise = model.noise * random_fields(p, noise_length, (runs, n), rng)
    coords = base_shape(p, 2) + signal + noise
    return _errors(Splits(coords, size[..., None], training_size(n, TRAIN_FRACTION)), seed)


def simulated_errors(
    signal_length: float,
    noise_length: float,
    n: int = 90,
    p: int = 30,
    runs: int = 50,
    seed: int = 0,
    **running: Any,
) -> pd.DataFrame:
    """Test RMSE, a row per run and a column per model, when signal and noise are `random_fields`.

    The paper's generator, with a random pattern of displacement in place of its shear.
    """
    check_sample(n, p)
    check_number("The signal's smoothness", signal_length, 0, 10)
    check_number("The noise's smoothness", noise_length, 0, 10)
    check_runs(runs)
    return repeat(
        _field_errors,
        {"n": n, "p": p, "signal_length": signal_length, "noise_length": noise_length},
        runs=runs,
        at_once=lambda: batch_size(n, p, 2),
        seed=seed,
        **running,
    )


def bone_errors(
    problem: Problem, runs: int = 50, seed: int = 0, networks: bool = True, **running: Any
) -> pd.DataFrame:
    """Test RMSE on measured landmarks, a row per random 70:30 split and a column per model.

    The `networks` take nine tenths of the time, and can be left out for a first look.
    """
    if problem.classifies:
        raise RemorphError(f"{problem.target} is not a number. Choose a numeric target.")
    score = partial(_errors, networks=networks)
    return repeat_splits(score, problem, TRAIN_FRACTION, runs, seed=seed, **running)
