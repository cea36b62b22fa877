"""Rules that turn gradients into steps. They change parameters and gradients in place."""

from math import sqrt
from typing import Protocol

import numpy as np

from remorph_nb.networks.network import Array


class Optimizer(Protocol):
    """What the training loops need of a rule."""

    def step(self, parameters: Array, gradient: Array) -> None:
        """Move `parameters` downhill."""


class Adam:
    """Kingma and Ba (2015), with the constants that Keras uses."""

    BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7

    def __init__(self, rate: float) -> None:
        self.rate = rate
        self.steps = 0

    def step(self, parameters: Array, gradient: Array) -> None:
        """Move `parameters` downhill."""
        if self.steps == 0:
            self._sum, self._squares = np.zeros_like(parameters), np.zeros_like(parameters)
        self.steps += 1
        # Decaying sums stand in for the moving averages; two scalars make up the difference.
        to_mean = (1 - self.BETA_1) / (1 - self.BETA_1**self.steps)
        to_rms = sqrt((1 - self.BETA_2) / (1 - self.BETA_2**self.steps))
        self._sum *= self.BETA_1
        self._sum += gradient
        self._squares *= self.BETA_2
        self._squares += np.square(gradient, out=gradient)
        change = np.sqrt(self._squares, out=gradient)
        change += self.EPSILON / to_rms
        np.divide(self._sum, change, out=change)
        change *= self.rate * to_mean / to_rms
        parameters -= change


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
