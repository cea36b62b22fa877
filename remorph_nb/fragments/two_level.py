"""The default classifier, which looks at a fragment both as a whole and break by break."""

from itertools import product

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler

from remorph_nb.errors import RemorphError
from remorph_nb.fragments.design import Design
from remorph_nb.geometry.kernel_ridge import held_out_residuals, ridge_precision
from remorph_nb.landmarks import Floats, Indices

BREAK_WEIGHTS = (0.0, 0.5)
PENALTIES = (1.0, 3.0)
PROTOTYPE_BREAKS = 200
MOST_FRAGMENTS = 5000


class TwoLevelClassifier:
    """Kernel ridge on the sum of two kernels, with calibrated probabilities.

    One kernel compares the features of two fragments, jointly and one by one. The other compares
    every break of one with every break of the other (a set kernel), so it sees what summaries
    lose, such as whether the obtuse breaks are the short ones. Leaving out each training group in
    turn, in closed form, chooses the second kernel's weight and the penalty, and calibrates the
    scores.

    Attributes
    ----------
    held_out_ : ndarray (fragments, agents)
        Probabilities of each training fragment from scores made without its group.
    """

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, design: Design, agents: Indices, groups: Indices) -> "TwoLevelClassifier":
        """Learn from fragments with their agents and groups, both numbered, (fragments,)."""
        if len(agents) > MOST_FRAGMENTS:
            raise RemorphError(
                f"The default classifier learns from at most {MOST_FRAGMENTS} fragments, not "
                f"{len(agents)}. Train on a sample of the bones."
            )
        self.fragment_scaler_ = StandardScaler().fit(design.fragments)
        self.break_scaler_ = StandardScaler().fit(design.breaks)
        prototypes = min(PROTOTYPE_BREAKS, len(design.breaks))
        self.break_map_ = Nystroem(
            gamma=0.5 / design.breaks.shape[1], n_components=prototypes, random_state=self.seed
        )
        self.break_map_.fit(self.break_scaler_.transform(design.breaks))
        self.fragments_ = self.fragment_scaler_.transform(design.fragments)
        sets = self._pooled_breaks(design)
        self.centre_ = sets.mean(axis=0)
        self.sets_ = sets - self.centre_
        self.spread_ = (self.sets_**2).sum(axis=1).mean() or 1.0

        whole, by_break = self._kernels(self.fragments_, self.sets_)
        targets = 2 * np.eye(agents.max() + 1)[agents] - 1
        candidates = [
            (weight, *_ridge(whole + weight * by_break, penalty, targets, groups))
            for weight, penalty in product(BREAK_WEIGHTS, PENALTIES)
        ]
        self.weight_, self.coefficients_, scores = min(
            candidates, key=lambda candidate: ((candidate[2] - targets) ** 2).sum()
        )
        self.sharpness_ = _sharpness(scores, agents)
        self.held_out_ = softmax(self.sharpness_ * scores, axis=1)
        return self

    def predict_proba(self, design: Design) -> Floats:
        """Each agent's probability, (fragments, agents)."""
        whole, by_break = self._kernels(
            self.fragment_scaler_.transform(design.fragments),
            self._pooled_breaks(design) - self.centre_,
        )
        scores = (whole + self.weight_ * by_break) @ self.coefficients_
        return softmax(self.sharpness_ * scores, axis=1)

    def predict(self, design: Design) -> Indices:
        """The likeliest agent, (fragments,)."""
        return self.predict_proba(design).argmax(axis=1)

    def _kernels(self, fragments: Floats, sets: Floats) -> tuple[Floats, Floats]:
        one_by_one = _bumps(fragments) @ _bumps(self.fragments_).T
        whole = rbf_kernel(fragments, self.fragments_) + one_by_one + 1  # 1 gives an intercept
        return whole, sets @ self.sets_.T / self.spread_

    def _pooled_breaks(self, design: Design) -> Floats:
        """Each fragment's breaks in the kernel's space, summed over the root of their number."""
        owners = design.owners
        pool = sparse.csr_array((np.bincount(owners)[owners] ** -0.5, (owners, range(len(owners)))))
        breaks = self.break_scaler_.transform(design.breaks)
        near = rbf_kernel(breaks, self.break_map_.components_, gamma=self.break_map_.gamma)
        return pool @ near @ self.break_map_.normalization_.T


def _sharpness(scores: Floats, agents: Indices) -> float:
    """Temperature scaling: the factor that makes held-out scores the best probabilities."""

    def surprise(factor: float) -> float:
        return -log_softmax(factor * scores, axis=1)[np.arange(len(agents)), agents].sum()

    return minimize_scalar(surprise, bounds=(0.01, 5), method="bounded").x


def _bumps(scaled: Floats) -> Floats:
    """Features whose products give the mean of one Gaussian kernel per column."""
    bumps = np.exp(-((scaled[..., None] - np.arange(-3, 4)) ** 2)).reshape(len(scaled), -1)
    return bumps * (2 / np.pi) ** 0.25 / np.sqrt(scaled.shape[1])


def _ridge(
    kernel: Floats, penalty: float, targets: Floats, groups: Indices
) -> tuple[Floats, Floats]:
    """Kernel ridge coefficients, and the scores that each group gets when it is left out."""
    precision = ridge_precision(kernel, penalty)
    coefficients = precision @ targets
    return coefficients, targets - held_out_residuals(precision, coefficients, groups)
