"""What the contamination paper reports, to be shown beside our results."""

from typing import NamedTuple


class Estimate(NamedTuple):
    """A mean with its 95% interval."""

    mean: float
    low: float
    high: float


DELTA_RMSE = Estimate(-0.0117, -0.053, 0.057)  # section 5.2
NETWORK_RMSE = {  # section 5.4
    "linear": Estimate(0.2076, 0.177, 0.316),
    "convolution": Estimate(0.1778, 0.1715, 0.2497),
}
DIAGONAL_SLOPE = {2: 1 / 3, 3: 1 / 4}  # section 5.3, by number of dimensions
DIAGONAL_INTERCEPT = 3
FITTED_SLOPE_3D = 0.22
