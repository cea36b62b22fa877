"""The paper's regressors that fit each coordinate apart, here solved for all at once."""

from remorph_nb.reconstruction.regressors.robust import HuberRegression
from remorph_nb.reconstruction.regressors.svr import CoordinateSVR
from remorph_nb.reconstruction.regressors.trees import CoordinateTrees

__all__ = ["CoordinateSVR", "CoordinateTrees", "HuberRegression"]
