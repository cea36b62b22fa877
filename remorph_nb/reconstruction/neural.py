"""The public names of the regressors that learn by gradient descent."""

from remorph_nb.reconstruction.regressors.neural import (
    NetworkRegressor,
    ReptileRegressor,
    SGDLinearRegressor,
)

__all__ = ["NetworkRegressor", "ReptileRegressor", "SGDLinearRegressor"]
