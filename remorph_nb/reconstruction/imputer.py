"""`LandmarkImputer`: missing-landmark estimation as a scikit-learn transformer."""

from collections.abc import Mapping
from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from remorph_nb.landmarks import Floats, Landmarks
from remorph_nb.reconstruction.completion import complete
from remorph_nb.reconstruction.methods import Components, make_method
from remorph_nb.reconstruction.references import prepare_references


class LandmarkImputer(TransformerMixin, BaseEstimator):
    """Estimate missing landmarks from a reference sample. The parameters are `reconstruct`'s.

    Estimates come back in each fossil's own position, side and unit. Measured landmarks are
    returned unchanged, and anatomically absent ones stay NaN.

    Attributes
    ----------
    references_ : References
    """

    def __init__(
        self,
        method: str = "gp",
        n_components: Components = "auto",
        regressor: Any = None,
        side: str | Mapping[str, str] = "auto",
        *,
        semilandmarks: Any = "auto",
        pairs: Any = "auto",
        confirm: bool = False,
    ) -> None:
        self.method = method
        self.n_components = n_components
        self.regressor = regressor
        self.side = side
        self.semilandmarks = semilandmarks
        self.pairs = pairs
        self.confirm = confirm

    def fit(self, X: Landmarks, y: Any = None, groups: Any = "auto") -> Self:
        """Take the reference (specimens, landmarks, dims); five must be complete, or nearly.

        With `groups` (labels, or a metadata column), ``gp`` is tuned for a fossil of a new group.
        """
        self.method_ = make_method(self.method, self.n_components, self.regressor)
        self.references_ = prepare_references(
            X, groups, self.semilandmarks, self.confirm, self.pairs
        )
        return self

    def transform(self, X: Landmarks) -> Floats:
        """Return the fossils (specimens, landmarks, dims) with their NaN estimated."""
        check_is_fitted(self)
        return complete(self.references_, X, self.method_, self.side, self.confirm, True)[0].coords
