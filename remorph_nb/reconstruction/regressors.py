"""The paper's regressors that fit each coordinate apart, here solved for all at once."""

from remorph_nb.reconstruction.robust import HuberRegression
from remorph_nb.reconstruction.svr import LinearSVR
from remorph_nb.reconstruction.trees import CoordinateTrees

__all__ = ["CoordinateTrees", "HuberRegression", "LinearSVR"]
