"""Training loops.

Networks that train together share the draws that order their rows and drop their units, so each
ends where it would have ended alone, but for rounding.
"""

import numpy as np

from remorph_nb.networks.network import Array, Networks
from remorph_nb.networks.optimizers import Optimizer


def train(
    networks: Networks,
    x: Array,
    y: Array,
    optimizer: Optimizer,
    rng: np.random.Generator,
    *,
    epochs: int,
    batch_size: int,
    dropout: float = 0.0,
    validation: tuple[Array, Array] | None = None,
) -> None:
    """Minimise the mean squared error on shuffled batches.

    Parameters
    ----------
    x, y : ndarray (networks, specimens, features) and (networks, specimens, outputs)
    dropout : float
        The chance that a unit of the first layer is dropped.
    validation : (x, y), optional
        Held-out specimens. Each network ends with the weights of its best epoch on them.
    """
    x, y = (np.asarray(part, networks.parameters.dtype) for part in (x, y))
    count = x.shape[1]
    best, lowest = networks.parameters.copy(), np.full(networks.stack, np.inf)
    for _ in range(epochs):
        order = rng.permutation(count)
        keep = _dropout_factors(networks, (count,), dropout, rng)
        for start in range(0, count, batch_size):
            rows = order[start : start + batch_size]
            kept = None if keep is None else keep[start : start + batch_size]
            gradient = networks.gradient(x.take(rows, axis=1), y.take(rows, axis=1), kept)
            optimizer.step(networks.parameters, gradient)
        if validation is not None:
            loss = networks.loss(*validation)
            better = loss < lowest
            best[better], lowest[better] = networks.parameters[better], loss[better]
    if validation is not None:
        networks.parameters[:] = best


def train_reptile(
    networks: Networks,
    x: Array,
    y: Array,
    optimizer: Optimizer,
    rng: np.random.Generator,
    *,
    epochs: int,
    meta_rate: float,
    n_tasks: int,
    task_size: int,
    inner_steps: int,
    batch_size: int,
    dropout: float = 0.0,
) -> None:
    """Reptile (Nichol et al. 2018): train copies on random subsets, and move towards their mean.

    `x` and `y` are as for `train`. The copies train side by side. Each keeps its optimiser's
    state from epoch to epoch: a fresh Adam steps by the gradient's sign, which lets rounding
    error steer the result.
    """
    x, y = (np.asarray(part, networks.parameters.dtype) for part in (x, y))
    shared = networks.parameters
    copies = Networks(networks.layers, np.repeat(shared[:, None], n_tasks, axis=1))
    everyone = np.tile(np.arange(x.shape[1]), (n_tasks, 1))
    for _ in range(epochs):
        tasks = rng.permuted(everyone, axis=1)[:, :task_size]
        batches = rng.permuted(np.tile(tasks, (inner_steps, 1, 1)), axis=2)[..., :batch_size]
        keep = _dropout_factors(networks, batches.shape, dropout, rng)
        copies.parameters[:] = shared[:, None]
        for step, rows in enumerate(batches):
            kept = None if keep is None else keep[step]
            gradient = copies.gradient(x.take(rows, axis=1), y.take(rows, axis=1), kept)
            optimizer.step(copies.parameters, gradient)
        shared += meta_rate * (copies.parameters.mean(axis=1) - shared)


def _dropout_factors(
    networks: Networks, rows: tuple[int, ...], dropout: float, rng: np.random.Generator
) -> Array | None:
    """0 for a dropped unit; for the others, the factor that preserves the expected output."""
    if not dropout:
        return None
    kept = rng.random((*rows, networks.layers[0].outputs), dtype=np.float32) >= dropout
    return kept * networks.parameters.dtype.type(1 / (1 - dropout))
