"""The regressors of Reverse Engineering that learn by gradient descent."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from math import ceil, inf
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data

from remorph_nb.errors import RemorphError
from remorph_nb.landmarks import Floats
from remorph_nb.networks.network import Array, Layer, Networks, he_uniform, initial_parameters
from remorph_nb.networks.optimizers import Adam, Descent
from remorph_nb.networks.training import train, train_reptile

# Folds train together until their parameters would outgrow the processor's cache.
PARAMETERS_AT_ONCE = 300_000
_NUMBERS: dict[str, Any] = {"dtype": np.float64, "multi_output": True, "y_numeric": True}


def _check_setting(name: str, value: Any) -> None:
    number = isinstance(value, Real)
    if name in ("dropout", "validation_fraction"):
        valid, wanted = number and 0 <= value < 1, "at least 0 and below 1"
    elif name.endswith("_rate"):
        valid, wanted = number and 0 < value < inf, "a number above 0"
    else:
        least = 0 if name == "random_state" else 1
        valid = isinstance(value, Integral) and int(value) >= least
        wanted = f"a whole number, at least {least}"
    if not valid and (name, value) != ("hidden_units", None):
        raise RemorphError(f"{name} must be {wanted}, not {value!r}.")


class _Line(NamedTuple):
    """A trained network multiplied out: without activations, it is one affine map."""

    slopes: Floats
    intercept: Floats


class _Standardized:
    """A fold with unit-variance inputs, and outputs that share one scale as distances must."""

    def __init__(self, Z: Floats, Y: Floats) -> None:
        self.z_mean, self.y_mean = Z.mean(axis=0), Y.mean(axis=0)
        spread = Z.std(axis=0)
        varies = spread > 1e-10 * np.abs(Z).max()
        self.z_factor = np.divide(1, spread, out=np.zeros_like(spread), where=varies)
        self.y_scale = np.sqrt(Y.var(axis=0).mean())
        self.x = (Z - self.z_mean) * self.z_factor
        self.y = (Y - self.y_mean) / (self.y_scale or 1)

    def line(self, weights: Sequence[Array]) -> _Line:
        """The map of a network's layers, in the units of the data."""
        whole = weights[0].astype(float)
        for layer in weights[1:]:
            whole = whole @ layer[:-1]
            whole[-1] += layer[-1]
        slopes = self.z_factor[:, None] * whole[:-1] * self.y_scale
        return _Line(slopes, self.y_mean + whole[-1] * self.y_scale - self.z_mean @ slopes)


class _GradientRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator, ABC):
    """Scaling, batching and prediction. Subclasses say how to train."""

    random_state: int

    @abstractmethod
    def _train(self, networks: Networks, x: Array, y: Array, rng: np.random.Generator) -> None:
        """Train on standardised folds, (folds, specimens, columns)."""

    def _layers(self, inputs: int, outputs: int) -> list[Layer]:
        width = getattr(self, "hidden_units", None) or inputs + ceil(inputs / 2)
        return [he_uniform(inputs, width), he_uniform(width, width), he_uniform(width, outputs)]

    def _check_settings(self) -> None:
        for name, value in self.get_params().items():
            _check_setting(name, value)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn to map scores (specimens, d) to coordinates (specimens, m)."""
        self._check_settings()
        scores, targets = validate_data(self, X, y, **_NUMBERS)
        (line,) = self._fit_alike([(scores, targets.reshape(len(scores), -1))])
        self.coef_ = line.slopes.T.reshape(*targets.shape[1:], -1)
        self.intercept_ = line.intercept.reshape(targets.shape[1:])
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Map scores (specimens, d) to coordinates (specimens, m)."""
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.coef_.T + self.intercept_

    def fit_predict_many(self, problems: Sequence[tuple[Floats, Floats, Floats]]) -> list[Floats]:
        """``fit(Z, Y).predict(Z_test)`` for each ``(Z, Y, Z_test)``, trained in batches."""
        self._check_settings()
        alike = defaultdict(list)
        for index, (Z, Y, _) in enumerate(problems):
            alike[Z.shape[1], Y.shape[1], len(Z)].append(index)
        predictions = {}
        for (inputs, outputs, _), indices in alike.items():
            size = sum(layer.size for layer in self._layers(inputs, outputs))
            at_once = max(1, PARAMETERS_AT_ONCE // (size * getattr(self, "n_tasks", 1)))
            for start in range(0, len(indices), at_once):
                batch = indices[start : start + at_once]
                folds = [check_X_y(*problems[index][:2], **_NUMBERS) for index in batch]
                for index, line in zip(batch, self._fit_alike(folds), strict=True):
                    predictions[index] = problems[index][2] @ line.slopes + line.intercept
        return [predictions[index] for index in range(len(problems))]

    def _fit_alike(self, problems: Sequence[tuple[Floats, Floats]]) -> list[_Line]:
        folds = [_Standardized(Z, Y) for Z, Y in problems]
        x = np.array([fold.x for fold in folds], dtype=np.float32)
        y = np.array([fold.y for fold in folds], dtype=np.float32)
        rng = np.random.default_rng(self.random_state)
        layers = self._layers(x.shape[2], y.shape[2])
        networks = Networks(layers, np.tile(initial_parameters(layers, rng), (len(folds), 1)))
        with np.errstate(over="ignore", invalid="ignore"):
            self._train(networks, x, y, rng)
        if not np.isfinite(networks.parameters).all():
            raise RemorphError("Training diverged. Lower learning_rate.")
        return [
            fold.line([layer[index] for layer in networks.weights])
            for index, fold in enumerate(folds)
        ]


class NetworkRegressor(_GradientRegressor):
    """``re-nn``: two linear hidden layers with dropout between them, trained by Adam.

    The defaults are those of the Reverse Engineering paper, section 3.3.

    Parameters
    ----------
    hidden_units : int, optional
        Width of both hidden layers; by default ``d + ceil(d / 2)`` for d inputs.
    dropout : float
    epochs, batch_size : int
    learning_rate : float
    validation_fraction : float
        The share of specimens held out to choose the best epoch; with 0, the last is kept.
    random_state : int

    Attributes
    ----------
    coef_, intercept_ : ndarray (m, d) and (m,)
        The trained layers, multiplied out.
    """

    def __init__(
        self,
        hidden_units: int | None = None,
        dropout: float = 0.2,
        epochs: int = 500,
        batch_size: int = 10,
        learning_rate: float = 0.001,
        validation_fraction: float = 0.1,
        random_state: int = 0,
    ) -> None:
        self.hidden_units = hidden_units
        self.dropout = dropout
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def _train(self, networks: Networks, x: Array, y: Array, rng: np.random.Generator) -> None:
        count = x.shape[1]
        n_held = min(ceil(round(self.validation_fraction * count, 9)), count - 1)
        held, used = np.split(rng.permutation(count), [n_held])
        train(
            networks,
            x.take(used, axis=1),
            y.take(used, axis=1),
            Adam(self.learning_rate),
            rng,
            epochs=self.epochs,
            batch_size=self.batch_size,
            dropout=self.dropout,
            validation=(x.take(held, axis=1), y.take(held, axis=1)) if n_held else None,
        )


class ReptileRegressor(_GradientRegressor):
    """``re-mtl``: the network of `NetworkRegressor`, trained by Reptile (the paper's Equation 2).

    Parameters
    ----------
    hidden_units, dropout, batch_size, learning_rate, random_state
        As for `NetworkRegressor`.
    epochs : int
        The number of meta-updates.
    meta_rate : float
        How far each meta-update goes towards the mean of the tasks' weights.
    n_tasks, task_size : int
        Each epoch draws this many tasks of this many specimens (all, if there are fewer).
    inner_steps : int
        Adam steps on each task.
    """

    def __init__(
        self,
        hidden_units: int | None = None,
        dropout: float = 0.2,
        epochs: int = 200,
        batch_size: int = 10,
        learning_rate: float = 0.01,
        meta_rate: float = 0.1,
        n_tasks: int = 10,
        task_size: int = 30,
        inner_steps: int = 10,
        random_state: int = 0,
    ) -> None:
        self.hidden_units = hidden_units
        self.dropout = dropout
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.meta_rate = meta_rate
        self.n_tasks = n_tasks
        self.task_size = task_size
        self.inner_steps = inner_steps
        self.random_state = random_state

    def _train(self, networks: Networks, x: Array, y: Array, rng: np.random.Generator) -> None:
        train_reptile(
            networks,
            x,
            y,
            Adam(self.learning_rate),
            rng,
            epochs=self.epochs,
            meta_rate=self.meta_rate,
            n_tasks=self.n_tasks,
            task_size=self.task_size,
            inner_steps=self.inner_steps,
            batch_size=self.batch_size,
            dropout=self.dropout,
        )


class SGDLinearRegressor(_GradientRegressor):
    """The linear model, fitted by stochastic gradient descent; it approaches least squares.

    Parameters
    ----------
    epochs, batch_size, random_state : int
    learning_rate : float
        The first step, as a share of the largest that no batch can overshoot with. It falls
        evenly to zero.
    """

    def __init__(
        self,
        epochs: int = 500,
        batch_size: int = 10,
        learning_rate: float = 1.0,
        random_state: int = 0,
    ) -> None:
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.random_state = random_state

    def _layers(self, inputs: int, outputs: int) -> list[Layer]:
        return [Layer(inputs, outputs)]

    def _train(self, networks: Networks, x: Array, y: Array, rng: np.random.Generator) -> None:
        steepest = 2 / y.shape[2] * (1 + np.square(x).sum(axis=2).max(axis=1, keepdims=True))
        steps = self.epochs * ceil(x.shape[1] / self.batch_size)
        descent = Descent(self.learning_rate / steepest, steps)
        train(networks, x, y, descent, rng, epochs=self.epochs, batch_size=self.batch_size)
