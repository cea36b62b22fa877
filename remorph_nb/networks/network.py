"""Networks of linear layers, with their gradients. Leading axes hold separate networks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]


class Layer(NamedTuple):
    """An affine map, whose weights start uniform within ``±limit`` and whose biases start at 0.

    A layer takes its input `inputs` numbers at a time. Given several patches per specimen, it
    maps each with the same weights, which makes it a convolution; the next layer flattens them.
    """

    inputs: int
    outputs: int
    limit: float = 0.0

    @property
    def size(self) -> int:
        """The number of weights and biases."""
        return (self.inputs + 1) * self.outputs


def he_uniform(inputs: int, outputs: int) -> Layer:
    """A layer initialised as in He et al. (2015)."""
    return Layer(inputs, outputs, (6 / inputs) ** 0.5)


def glorot_uniform(inputs: int, outputs: int, taps: int = 1) -> Layer:
    """A layer initialised as in Glorot and Bengio (2010); a kernel's `taps` count as fan-out."""
    return Layer(inputs, outputs, (6 / (inputs + taps * outputs)) ** 0.5)


def initial_parameters(layers: Sequence[Layer], rng: np.random.Generator) -> Array:
    """One network's starting point, (parameters,). Single precision trains twice as fast."""
    parts = []
    for inputs, outputs, limit in layers:
        parts += [rng.uniform(-limit, limit, inputs * outputs), np.zeros(outputs)]
    return np.concatenate(parts).astype(np.float32)


class Networks:
    """Networks of one architecture, each with its own parameters and its own data.

    Parameters
    ----------
    layers : sequence of Layer
    parameters : ndarray (..., parameters)
        Copied. Its type sets the precision of training.

    Attributes
    ----------
    weights : list of ndarray (..., inputs + 1, outputs)
        Views of `parameters`, a layer each. The last row is the bias.
    """

    def __init__(self, layers: Sequence[Layer], parameters: Array) -> None:
        self.layers = layers
        self.parameters = np.array(parameters, order="C")
        self.stack = self.parameters.shape[:-1]
        self._gradient = np.empty_like(self.parameters)
        self.weights = self._by_layer(self.parameters)
        self._weight_gradients = self._by_layer(self._gradient)
        self._buffers: dict[tuple[int, ...], list[Array]] = {}

    def _by_layer(self, flat: Array) -> list[Array]:
        parts = np.split(flat, np.cumsum([layer.size for layer in self.layers])[:-1], axis=-1)
        return [
            part.reshape(*self.stack, layer.inputs + 1, layer.outputs)
            for part, layer in zip(parts, self.layers, strict=True)
        ]

    def predict(self, x: Array) -> Array:
        """Map (..., specimens, features) to (..., specimens, outputs), without dropout."""
        return self._forward(x, None)[0]

    def loss(self, x: Array, y: Array, keep: Array | None = None) -> Array:
        """Each network's mean squared error, (...). Arguments as for `gradient`."""
        errors = self._forward(x, keep)[0] - y
        return np.square(errors, out=errors).reshape(*self.stack, -1).mean(axis=-1)

    def gradient(self, x: Array, y: Array, keep: Array | None = None) -> Array:
        """The gradient of `loss`, (..., parameters). The next call overwrites it.

        Parameters
        ----------
        x, y : ndarray (..., specimens, features) and (..., specimens, outputs)
        keep : ndarray (..., specimens, units), optional
            Dropout: factors for the output of the first layer.
        """
        errors, inputs = self._forward(x, keep)
        errors -= y
        errors *= 2 / (y.shape[-2] * y.shape[-1])
        for index in range(len(inputs) - 1, 0, -1):
            np.matmul(inputs[index].mT, errors, out=self._weight_gradients[index])
            errors = (self.weights[index][..., :-1, :] @ errors.mT).mT  # BLAS prefers this order
            errors = errors.reshape(*self.stack, -1, self.layers[index - 1].outputs)
        if keep is not None:
            errors *= keep
        np.matmul(inputs[0].mT, errors, out=self._weight_gradients[0])
        return self._gradient

    def _forward(self, x: Array, keep: Array | None) -> tuple[Array, list[Array]]:
        """The output, and each layer's input with a last column of ones for the bias."""
        inputs = self._buffers.setdefault(x.shape, [])
        for index, weights in enumerate(self.weights):
            x = x.reshape(*self.stack, -1, weights.shape[-2] - 1)
            if index == len(inputs):
                inputs.append(np.ones((*x.shape[:-1], weights.shape[-2]), weights.dtype))
            inputs[index][..., :-1] = x
            x = inputs[index] @ weights
            if index == 0 and keep is not None:
                x *= keep
        return x, inputs
