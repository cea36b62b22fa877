"""The reconstruction methods by name."""

from collections.abc import Callable
from typing import Any

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.reconstruction.methods.base import Method
from remorph_nb.reconstruction.methods.bpca import BayesianPCA
from remorph_nb.reconstruction.methods.gaussian_process import GaussianProcess
from remorph_nb.reconstruction.methods.geometric import MeanForm, SplineFromMean
from remorph_nb.reconstruction.methods.mirror import Mirror
from remorph_nb.reconstruction.methods.reverse_engineering import (
    Components,
    ReverseEngineering,
    checked_components,
)
from remorph_nb.reconstruction.regressors import CoordinateSVR, CoordinateTrees, HuberRegression
from remorph_nb.reconstruction.regressors.neural import NetworkRegressor, ReptileRegressor

__all__ = ["FOR_ANY_FORM", "METHODS", "Components", "Method", "checked_components", "make_method"]

METHODS = {
    "gp": "Gaussian-process regression",
    "re-lr": "Reverse Engineering with linear regression",
    "re-rlr": "Reverse Engineering with robust regression",
    "re-svm": "Reverse Engineering with support vector regression",
    "re-dt": "Reverse Engineering with decision trees",
    "re-nn": "Reverse Engineering with a neural network",
    "re-mtl": "Reverse Engineering with a Reptile-trained network",
    "tps": "a thin-plate spline from the mean form",
    "bpca": "Bayesian principal component analysis",
    "mean": "the mean form, fitted with scaling",
    "mirror": "reflected relabelling of the other side",
}
FOR_ANY_FORM = [name for name in METHODS if name != "mirror"]  # which needs a symmetric one
_REGRESSORS: dict[str, Callable[[], Any]] = {
    "re-lr": lambda: None,  # least squares, in closed form
    "re-rlr": HuberRegression,
    "re-svm": CoordinateSVR,
    "re-dt": CoordinateTrees,
    "re-nn": NetworkRegressor,
    "re-mtl": ReptileRegressor,
}
_OTHERS: dict[str, Callable[[], Method]] = {
    "gp": GaussianProcess,
    "tps": SplineFromMean,
    "bpca": BayesianPCA,
    "mean": MeanForm,
    "mirror": Mirror,
}


def make_method(name: str, n_components: Components = "auto", regressor: Any = None) -> Method:
    """An unfitted method. `regressor` replaces that of a Reverse Engineering method."""
    if not isinstance(name, str) or name not in METHODS:
        raise unknown("method", name, METHODS)
    n_components = checked_components(n_components)
    if name in _REGRESSORS:
        chosen = _REGRESSORS[name]() if regressor is None else regressor
        return ReverseEngineering(chosen, n_components)
    if regressor is not None:
        raise RemorphError(f'Method {name!r} takes no regressor. Use method="re-lr" with it.')
    return _OTHERS[name]()
