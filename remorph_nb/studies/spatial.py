"""Section 4.4 of the contamination paper, a linear network against a convolution, and controls."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.errors import unknown
from remorph_nb.geometry.pca import REGRESSORS, LinearFits, centre_rows
from remorph_nb.geometry.procrustes import align, flatten
from remorph_nb.landmarks import Floats
from remorph_nb.networks.network import Layer, Networks, glorot_uniform, initial_parameters
from remorph_nb.networks.optimizers import Adam
from remorph_nb.networks.training import train
from remorph_nb.runner import Piece, cell_seed, repeat
from remorph_nb.studies import published
from remorph_nb.studies.limits import check_count, check_number, check_runs, check_sample
from remorph_nb.studies.shapes import ShapeModel
from remorph_nb.studies.splits import TRAIN_FRACTION, rmse, training_size

PAPER_MODELS = ("linear", "convolution")
NETWORKS = (*PAPER_MODELS, "convolution, shuffled landmarks", "dense, equal width")
# Full-batch steps on centred coordinates that bring each to the least of the same loss.
CONVERGED = {"linear, converged": 1500, "convolution, converged": 300}
CONVERGING_RATE = 0.01
MODELS = (*NETWORKS, *CONVERGED, *REGRESSORS)
RUNS_AT_ONCE = 25


@dataclass(frozen=True)
class Experiment:
    """The data and the training. The paper states only Adam, `epochs` and `batch_size`.

    The defaults of `shapes`, `n` and `p` were picked because they give errors close to the
    paper's. The learning rate and the initial weights are the defaults of Keras.
    """

    shapes: ShapeModel = ShapeModel(noise=0.25)  # noqa: RUF009 (it is frozen)
    n: int = 200
    p: int = 30
    filters: int = 32
    epochs: int = 100
    batch_size: int = 63
    learning_rate: float = 0.001

    def __post_init__(self) -> None:
        check_sample(self.n, self.p)
        check_count("filters", self.filters, 1, 1024)
        check_count("epochs", self.epochs, 1, 100_000)
        check_count("batch_size", self.batch_size, 1, 100_000)
        check_number("learning_rate", self.learning_rate, 1e-6, 1)

    def layers(self, model: str) -> list[Layer]:
        """A kernel that spans every landmark has one position, so it is a dense layer.

        The two differ only in the scale of their initial weights.
        """
        features = self.p * self.shapes.dims
        if model.startswith("linear"):
            return [glorot_uniform(features, 1)]
        taps = self.p if model.startswith("convolution") else 1
        return [glorot_uniform(features, self.filters, taps), glorot_uniform(self.filters, 1)]

    def samples(self, runs: int, seed: int) -> tuple[Floats, Floats, int]:
        """Cleanly aligned shapes (runs, n, p, dims), their targets, and the training size."""
        coords, size = self.shapes.simulate(self.n, self.p, runs, np.random.default_rng(seed))
        n_train = training_size(self.n, TRAIN_FRACTION)
        return align(coords, n_train), size, n_train


def start_networks(layers: Sequence[Layer], runs: int, rng: np.random.Generator) -> Networks:
    """`runs` networks, each with its own initial weights."""
    return Networks(layers, np.array([initial_parameters(layers, rng) for _ in range(runs)]))


def _predict(experiment: Experiment, model: str, aligned: Floats, y: Floats, seed: int) -> Floats:
    """Train one model on each sample's leading specimens, and predict the others."""
    n_train = y.shape[1]
    if model in REGRESSORS:
        return LinearFits(flatten(aligned), y).predict(model)
    rng = np.random.default_rng(cell_seed(seed, model))
    if "shuffled" in model:
        aligned = np.array([sample[:, rng.permutation(experiment.p)] for sample in aligned])
    x = flatten(aligned)
    if model in CONVERGED:
        x = centre_rows(x, n_train)
        experiment = replace(
            experiment, epochs=CONVERGED[model], batch_size=n_train, learning_rate=CONVERGING_RATE
        )
    networks = start_networks(experiment.layers(model), len(x), rng)
    schedule: dict[str, Any] = {"epochs": experiment.epochs, "batch_size": experiment.batch_size}
    train(networks, x[:, :n_train], y, Adam(experiment.learning_rate), rng, **schedule)
    return networks.predict(x[:, n_train:]).astype(float)


def _model_errors(experiment: Experiment, models: Sequence[str], runs: int, seed: int) -> Piece:
    aligned, size, n_train = experiment.samples(runs, seed)
    y = size[:, :n_train, None]
    return {model: rmse(_predict(experiment, model, aligned, y, seed), size) for model in models}


def compare_models(
    experiment: Experiment,
    models: Sequence[str] = MODELS,
    runs: int = 300,
    seed: int = 0,
    **running: Any,
) -> pd.DataFrame:
    """Test RMSE with a row per run and a column per model. A row's models share its sample."""
    for model in models:
        if model not in MODELS:
            raise unknown("model", model, MODELS)
    check_runs(runs)
    return repeat(
        _model_errors,
        {"experiment": experiment, "models": list(models)},
        runs=runs,
        at_once=lambda: RUNS_AT_ONCE,
        seed=seed,
        **running,
    )


def beside_paper(errors: pd.DataFrame) -> pd.DataFrame:
    """The mean and central 95% of the paper's two models, as published and as measured."""
    rows: list[tuple[Any, ...]] = []
    for model in PAPER_MODELS:
        rows.append((model, "the paper", *published.NETWORK_RMSE[model]))
        rows.append((model, "here", errors[model].mean(), *errors[model].quantile([0.025, 0.975])))
    return pd.DataFrame(rows, columns=["model", "source", "rmse", "2.5%", "97.5%"])


def other_settings(experiment: Experiment, runs: int = 25, **options: Any) -> pd.DataFrame:
    """The gap between the paper's two models under other readings of what it leaves unsaid."""
    rows = []
    for (n, p), noise in product([(90, 10), (90, 30), (200, 30)], (0.05, 0.25, 0.5)):
        other = replace(experiment, n=n, p=p, shapes=replace(experiment.shapes, noise=noise))
        errors = compare_models(other, PAPER_MODELS, runs, **options)
        gap = errors["linear"] - errors["convolution"]
        means = errors.mean().to_dict()
        rows.append({"n": n, "p": p, "σ": noise, **means, "gap": gap.mean(), "se": gap.sem()})
    return pd.DataFrame(rows)


def _learning_curves(experiment: Experiment, stops: Sequence[int], runs: int, seed: int) -> Piece:
    aligned, size, n_train = experiment.samples(runs, seed)
    x, y = flatten(aligned), size[:, :n_train, None]
    fits = LinearFits(x, y)
    errors = {}
    for model in PAPER_MODELS:
        rng = np.random.default_rng(cell_seed(seed, model))
        networks = start_networks(experiment.layers(model), runs, rng)
        adam = Adam(experiment.learning_rate)
        for done, stop in pairwise([0, *stops]):
            more: dict[str, Any] = {"epochs": stop - done, "batch_size": experiment.batch_size}
            train(networks, x[:, :n_train], y, adam, rng, **more)
            errors[f"{model}/{stop}"] = rmse(networks.predict(x[:, n_train:]).astype(float), size)
    for model in REGRESSORS:
        errors |= dict.fromkeys(
            (f"{model}/{stop}" for stop in stops), rmse(fits.predict(model), size)
        )
    return errors


def learning_curves(
    experiment: Experiment, epochs: int = 2000, runs: int = 25, seed: int = 0, **running: Any
) -> pd.DataFrame:
    """Mean test RMSE as the paper's training goes on: a row per epoch, a column per model."""
    check_count("epochs", epochs, 10, 100_000)
    stops = np.unique(np.geomspace(10, epochs, 20).round().astype(int)).tolist()
    check_runs(runs)
    means = repeat(
        _learning_curves,
        {"experiment": experiment, "stops": stops},
        runs=runs,
        at_once=lambda: RUNS_AT_ONCE,
        seed=seed,
        **running,
    ).mean()
    models = (*PAPER_MODELS, *REGRESSORS)
    curves = {model: [means[f"{model}/{stop}"] for stop in stops] for model in models}
    return pd.DataFrame(curves, index=pd.Index(stops, name="epoch"))
