"""Reverse Engineering: regress whole bones on the principal components of their preserved part."""

from collections.abc import Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils import get_tags

from remorph_nb.errors import RemorphError
from remorph_nb.geometry.pca import leave_one_out_errors, principal_scores
from remorph_nb.geometry.procrustes import consensus, rotate_onto
from remorph_nb.geometry.rigid import centred, norm, principal_frame, superimpose
from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.reconstruction.methods.base import Method, Problem

Components = int | float | str
LEAST_SHARE = 0.95


def checked_components(value: Any) -> Components:
    """`value` if it is ``"auto"``, a count, or a share of variance. Numbers may be typed text."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = int(value) if value.strip().isdecimal() else float(value)
    if not isinstance(value, bool):
        if isinstance(value, Integral) and int(value) >= 1:
            return int(value)
        if isinstance(value, Real) and 0 < float(value) <= 1:
            return float(value)
        if value == "auto":
            return "auto"
    raise RemorphError(
        f'n_components must be "auto", a count from 1, or a share such as 0.95, not {value!r}.'
    )


class _Problem:
    """One reference sample as a regression of forms on scores, free of pose, unit and order."""

    def __init__(self, reference: Floats, missing: Mask, n_components: Components) -> None:
        self.missing = missing
        count = len(reference)
        whole = centred(reference)
        self.unit = norm(whole).mean()
        whole, mean = consensus(whole / self.unit)
        whole = whole.reshape(-1, whole.shape[2]) @ principal_frame(mean)
        whole = whole.reshape(reference.shape)
        parts, self.part_mean = consensus(centred(whole.compress(~missing, axis=1)))
        deviations = (parts - self.part_mean).reshape(count, -1)
        unit_scores, squares = principal_scores(deviations)
        if isinstance(n_components, int):
            kept = n_components
        else:
            share = LEAST_SHARE if isinstance(n_components, str) else n_components
            kept = int(np.sum(np.cumsum(squares) < (share - 1e-12) * squares.sum())) + 1
        if n_components == "auto" and kept < len(squares):
            lost = superimpose(whole[:, ~missing], self.part_mean).apply(whole[:, missing])
            errors = leave_one_out_errors(unit_scores, (lost - lost.mean(0)).reshape(count, -1))
            kept += int(np.argmin(errors[kept - 1 :]))
        self.squares = squares[:kept]
        self.axes = deviations.T @ unit_scores[:, :kept] / np.sqrt(self.squares)
        scores = unit_scores[:, :kept] * np.sqrt(self.squares)
        order = np.argsort(scores[:, :1].sum(axis=1))  # so that seeded regressors see one order
        self.scores, self.forms = scores[order], whole.reshape(count, -1)[order]

    def project(self, preserved: Floats) -> Floats:
        aligned = rotate_onto(centred(preserved) / self.unit, self.part_mean)
        return (aligned - self.part_mean).reshape(len(aligned), -1) @ self.axes

    def least_squares(self, scores: Floats) -> Floats:
        return (scores / self.squares @ self.scores.T + 1 / len(self.forms)) @ self.forms

    def place(self, forms: Floats, preserved: Floats) -> Floats:
        forms = forms.reshape(len(preserved), len(self.missing), -1) * self.unit
        return superimpose(forms[:, ~self.missing], preserved).apply(forms[:, self.missing])


class ReverseEngineering(Method):
    """Predict the whole form from the preserved part's PC scores, and fit it rigidly to the fossil.

    Parameters
    ----------
    regressor : scikit-learn regressor, optional
        The default is ordinary least squares. One that predicts a single output is fitted to each
        coordinate, and one whose ``random_state`` is unset is seeded.
    n_components : "auto", int or float
        A count (at most what the sample holds), a share of variance, or the count with the least
        leave-one-out error of least squares among those that reach 95%.
    """

    def __init__(self, regressor: Any = None, n_components: Components = "auto") -> None:
        self.regressor = regressor
        self.n_components = checked_components(n_components)

    def _fresh_regressor(self) -> Any:
        regressor = clone(self.regressor)
        unseeded = [
            name
            for name, value in regressor.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        regressor.set_params(**dict.fromkeys(unseeded, 0))
        ours = type(regressor).__module__.startswith("remorph_nb.")
        multi_output = ours or get_tags(regressor).target_tags.multi_output
        return regressor if multi_output else MultiOutputRegressor(regressor)

    def _problem(self, reference: Floats, missing: Mask, units: Indices | None) -> _Problem:
        n_components = self.n_components
        if n_components == "auto" and units is not None:
            # Leave-one-out would learn each repeat from its twin, so tune on one of each animal.
            distinct = np.unique(units[0], return_index=True)[1]
            if len(distinct) < len(reference):
                n_components = len(_Problem(reference[distinct], missing, "auto").squares) or 1
        return _Problem(reference, missing, n_components)

    def fit(self, reference: Floats, missing: Mask, units: Indices | None = None) -> Self:
        self.problem_ = problem = self._problem(reference, missing, units)
        self.n_components_ = len(problem.squares)
        self._predict_forms = problem.least_squares
        if self.regressor is not None and self.n_components_:
            self._predict_forms = self._fresh_regressor().fit(problem.scores, problem.forms).predict
        return self

    def predict(self, preserved: Floats) -> Floats:
        return self.problem_.place(self._predict_forms(self.problem_.project(preserved)), preserved)

    def predict_many(self, problems: Sequence[Problem], missing: Mask) -> list[Floats]:
        if not hasattr(self.regressor, "fit_predict_many"):
            return super().predict_many(problems, missing)
        pairs = [(self._problem(known, missing, units), new) for known, units, new in problems]
        forms = self._fresh_regressor().fit_predict_many(
            [(problem.scores, problem.forms, problem.project(part)) for problem, part in pairs]
        )
        return [
            problem.place(form, part) for (problem, part), form in zip(pairs, forms, strict=True)
        ]
