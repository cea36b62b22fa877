"""What the regressors that fit each output apart have in common."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from remorph_nb.errors import RemorphError
from remorph_nb.landmarks import Floats


class ColumnwiseRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator, ABC):
    """scikit-learn's interface over a solver for inputs (n, d) and outputs (n, m)."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit one model per column of `y`, (n, m) or (n,), to `X`, (n, d)."""
        inputs, outputs = validate_data(
            self, X, y, multi_output=True, y_numeric=True, dtype=float, ensure_min_samples=2
        )
        self.output_shape_ = outputs.shape[1:]
        self._fit(inputs, outputs.reshape(len(inputs), -1).astype(float))
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Estimate the outputs of `X`, (k, d)."""
        check_is_fitted(self)
        inputs = validate_data(self, X, reset=False, dtype=float)
        return self._predict(inputs).reshape(len(inputs), *self.output_shape_)

    def _require_positive(self, *settings: str) -> None:
        for name in settings:
            if not (value := getattr(self, name)) > 0:
                raise RemorphError(f"{type(self).__name__} needs {name} above 0, not {value!r}.")

    @abstractmethod
    def _fit(self, inputs: Floats, outputs: Floats) -> None: ...

    @abstractmethod
    def _predict(self, inputs: Floats) -> Floats: ...


def with_intercept(inputs: Floats) -> Floats:
    """Put a column of ones before the inputs, (n, 1 + d)."""
    return np.column_stack([np.ones(len(inputs)), inputs])
