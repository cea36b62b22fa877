"""The reconstruction methods by name."""

from importlib import import_module
from typing import Any

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.reconstruction.base import Method
from remorph_nb.reconstruction.reverse_engineering import (
    Components,
    ReverseEngineering,
    checked_components,
)

# Name: description, then the module and class of the method or of its regressor.
_TABLE = {
    "gp": ("Gaussian-process regression", "gaussian_process.GaussianProcess"),
    "re-lr": ("Reverse Engineering with linear regression", ""),
    "re-rlr": ("Reverse Engineering with robust regression", "regressors.HuberRegression"),
    "re-svm": ("Reverse Engineering with support vector regression", "regressors.LinearSVR"),
    "re-dt": ("Reverse Engineering with decision trees", "regressors.CoordinateTrees"),
    "re-nn": ("Reverse Engineering with a neural network", "neural.NetworkRegressor"),
    "re-mtl": ("Reverse Engineering with a Reptile-trained network", "neural.ReptileRegressor"),
    "tps": ("a thin-plate spline from the mean form", "geometric.SplineFromMean"),
    "bpca": ("Bayesian principal component analysis", "bpca.BayesianPCA"),
    "mean": ("the mean form, fitted with scaling", "geometric.MeanForm"),
}
METHODS = {name: description for name, (description, _) in _TABLE.items()}


def make_method(name: str, n_components: Components = "auto", regressor: Any = None) -> Method:
    """An unfitted method. `regressor` replaces that of a Reverse Engineering method."""
    if not isinstance(name, str) or name not in _TABLE:
        raise unknown("method", name, _TABLE)
    n_components = checked_components(n_components)
    module, _, kind = _TABLE[name][1].partition(".")
    default = getattr(import_module(f"{__package__}.{module}"), kind)() if kind else None
    if name.startswith("re-"):
        return ReverseEngineering(default if regressor is None else regressor, n_components)
    if regressor is not None:
        raise RemorphError(f'Method {name!r} takes no regressor. Use method="re-lr" with it.')
    assert default is not None
    return default
