"""Linear epsilon-insensitive support vector regression."""

import numpy as np

from remorph_nb.errors import RemorphError
from remorph_nb.landmarks import Floats
from remorph_nb.reconstruction.regressors.columnwise import ColumnwiseRegressor, with_intercept

MAX_ITERATIONS = 80
DUALITY_GAP = 1e-9
OUTPUTS_PER_BATCH = 48  # keeps the solver's arrays in the processor's cache
SIDES = np.array([1.0, -1.0])[:, None, None]  # above and below the tube


class CoordinateSVR(ColumnwiseRegressor):
    """A linear SVR per output, with the defaults of R's ``e1071::svm``.

    Parameters
    ----------
    cost : float
        The weight of errors beyond the tube, against the slopes' squared length.
    epsilon : float
        Half the tube's width.
    scale : bool
        Standardise every input and output first.
    """

    def __init__(self, cost: float = 1.0, epsilon: float = 0.1, scale: bool = True) -> None:
        self.cost = cost
        self.epsilon = epsilon
        self.scale = scale

    def _fit(self, inputs: Floats, outputs: Floats) -> None:
        self._require_positive("cost")
        if not self.epsilon >= 0:
            raise RemorphError(f"CoordinateSVR needs epsilon of 0 or more, not {self.epsilon!r}.")
        self.input_mean_, self.input_spread_ = self._moments(inputs)
        mean, spread = self._moments(outputs)
        design, targets = self._design(inputs), ((outputs - mean) / spread).T
        batches = np.array_split(targets, -(-len(targets) // OUTPUTS_PER_BATCH))
        solved = [_interior_point(design, batch, self.cost, self.epsilon) for batch in batches]
        self.weights_ = np.vstack(solved).T * spread
        self.weights_[0] += mean

    def _predict(self, inputs: Floats) -> Floats:
        return self._design(inputs) @ self.weights_

    def _design(self, inputs: Floats) -> Floats:
        return with_intercept((inputs - self.input_mean_) / self.input_spread_)

    def _moments(self, values: Floats) -> tuple[Floats, Floats]:
        spread = values.std(axis=0, ddof=1)
        varies = spread > 1e-12 * np.abs(values).max()
        return values.mean(axis=0), np.where(varies & self.scale, spread, 1.0)


def _interior_point(design: Floats, targets: Floats, cost: float, epsilon: float) -> Floats:
    """Solve the SVR of each row of `targets` (m, n) on `design` (n, d); returns (m, d).

    Mehrotra's predictor-corrector method. Unlike libsvm's pairwise descent it takes about a dozen
    steps for any input, and ends so near the optimum that the rows' order leaves no trace.
    """
    count, width = design.shape
    products = (design[:, :, None] * design[:, None]).reshape(count, -1)
    penalty = np.diag(np.arange(width) > 0).astype(float)
    solution = np.zeros((len(targets), width))
    active = np.arange(len(targets))
    # Axis 0: the dual variable and its distance to `cost`; in `slack`, the room left inside the
    # tube and the excess beyond it. Then (side, output, specimen).
    dual = np.full((2, 2, *targets.shape), cost / 2)
    slack = np.ones_like(dual)
    for _ in range(MAX_ITERATIONS):
        weights = solution[active]
        outside = SIDES * (targets[active] - weights @ design.T) - epsilon
        ratio = slack / dual
        ease = 1 / (ratio[0] + ratio[1])
        normal = ((ease[0] + ease[1]) @ products).reshape(-1, width, width) + penalty
        gap = _mean_product(dual, slack)

        aim = np.zeros_like(dual)  # of each product dual * slack, divided by dual
        for correcting in (False, True):
            push = ease * (outside + aim[0] - aim[1])
            pull = dual[0] + push
            imbalance = (pull[0] - pull[1]) @ design - weights @ penalty
            step = np.linalg.solve(normal, imbalance[..., None])[..., 0]
            dual_step = SIDES[..., None] * (push - ease * SIDES * (step @ design.T))
            slack_step = aim - slack - ratio * dual_step
            shrinkage = -np.minimum(dual_step / dual, slack_step / slack).min(axis=(0, 1, 3))
            length = 0.99 / np.maximum(shrinkage, 0.99)[:, None]
            moved = dual + length * dual_step, slack + length * slack_step
            new_gap = _mean_product(*moved)
            if not correcting:
                aim = ((new_gap**3 / gap**2)[:, None] - dual_step * slack_step) / dual

        solution[active] += length * step
        unsolved = new_gap > DUALITY_GAP * cost
        if not unsolved.any():
            break
        active, dual, slack = active[unsolved], *(part[:, :, unsolved] for part in moved)
    return solution


def _mean_product(dual: Floats, slack: Floats) -> Floats:
    return np.vecdot(dual, slack).mean(axis=(0, 1)) / dual.shape[-1]
