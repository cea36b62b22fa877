"""Rules that turn gradients into steps. They change parameters and gradients in place."""

from math import sqrt
from typing import Protocol

import numpy as np
from scipy.linalg import get_blas_funcs

from remorph_nb.networks.network import Array


class Optimizer(Protocol):
    """What the training loops need of a rule."""

    def step(self, parameters: Array, gradient: Array) -> None:
        """Move `parameters` downhill."""


class Adam:
    """Kingma and Ba (2015), with the constants that Keras uses."""

    BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7
    RESET = 50

    def __init__(self, rate: float) -> None:
        self.rate = rate
        self.steps = 0

    def step(self, parameters: Array, gradient: Array) -> None:
        """Move `parameters` downhill."""
        parameters, gradient = (np.reshape(part, -1, copy=False) for part in (parameters, gradient))
        if self.steps == 0:
            self._sum, self._squares = np.zeros_like(parameters), np.zeros_like(parameters)
            self._add = get_blas_funcs("axpy", [parameters])  # y += a x, in one pass
        # Passes over memory set the pace. So the sums are not decayed at each step: new terms
        # count for ever more instead, and the scale is reset now and then.
        age = self.steps % self.RESET + 1
        self.steps += 1
        weight, square_weight = self.BETA_1**-age, self.BETA_2**-age
        to_mean = (1 - self.BETA_1) / (1 - self.BETA_1**self.steps) / weight
        to_rms = sqrt((1 - self.BETA_2) / (1 - self.BETA_2**self.steps) / square_weight)
        self._add(gradient, self._sum, a=weight)
        self._add(np.square(gradient, out=gradient), self._squares, a=square_weight)
        change = np.sqrt(self._squares, out=gradient)
        change += self.EPSILON / to_rms
        np.divide(self._sum, change, out=change)
        self._add(change, parameters, a=-self.rate * to_mean / to_rms)
        if age == self.RESET:
            self._sum /= weight
            self._squares /= square_weight


class Descent:
    """Plain gradient descent, whose `rate` (..., 1) falls evenly to zero over `steps`."""

    def __init__(self, rate: Array, steps: int) -> None:
        self._rate_per_step = rate / steps
        self._steps_left = steps

    def step(self, parameters: Array, gradient: Array) -> None:
        """Move `parameters` downhill."""
        gradient *= self._rate_per_step * self._steps_left
        parameters -= gradient
        self._steps_left -= 1
