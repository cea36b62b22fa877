"""`LandmarkImputer`: any method, on fossils that each lack different landmarks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from remorph_nb.errors import RemorphError, listed, unknown
from remorph_nb.geometry.sides import mirror, side_against
from remorph_nb.geometry.units import conversion_factor
from remorph_nb.io.matching import match_landmarks
from remorph_nb.landmarks import Floats, Indices, Landmarks, LandmarkSet, Mask, as_landmarks
from remorph_nb.reconstruction.methods import make_method
from remorph_nb.reconstruction.methods.partial import PartialReferences, patterns
from remorph_nb.reconstruction.methods.reverse_engineering import Components
from remorph_nb.reconstruction.preparation import (
    group_codes,
    group_labels,
    one_sided,
    require_like_size,
    require_spread,
)
from remorph_nb.runner import one_thread

SIDES = {"auto": 0, "same": 1, "opposite": -1}


@dataclass(frozen=True)
class Damage:
    """Fossils that lack the same landmarks, completed in the reference's order, side and unit.

    Attributes
    ----------
    rows : int ndarray (fossils,)
        Their positions among all fossils.
    used : bool ndarray (reference landmarks,)
        False where a landmark is anatomically absent.
    missing : bool ndarray (used,)
    columns : int ndarray (used,)
        Each landmark's position in the completed set.
    coords : ndarray (fossils, used, dims)
    mirrored : bool ndarray (fossils,)
    to_own_unit : float
    """

    rows: Indices
    used: Mask
    missing: Mask
    columns: Indices
    coords: Floats
    mirrored: Mask
    to_own_unit: float

    @property
    def lost(self) -> tuple[Indices, ...]:
        """Index of the estimated landmarks in the completed set."""
        return np.ix_(self.rows, self.columns[self.missing])

    def only(self, position: int) -> "Damage":
        """The same for one of these fossils."""
        one = [position]
        return replace(
            self, rows=self.rows[one], coords=self.coords[one], mirrored=self.mirrored[one]
        )

    def restore(self, points: Floats) -> Floats:
        """Take points (..., fossils, landmarks, dims) back to each fossil's side and unit."""
        return np.where(self.mirrored[:, None, None], mirror(points), points) * self.to_own_unit


class LandmarkImputer(TransformerMixin, BaseEstimator):
    """Estimate missing landmarks from a reference sample.

    Estimates come back in each fossil's own position, side and unit. Measured landmarks are
    returned unchanged, and anatomically absent ones stay NaN.

    Parameters
    ----------
    method : str
        A key of `remorph_nb.reconstruction.methods.METHODS`.
    n_components : "auto", int or float
        For the Reverse Engineering methods: a count, a share of variance, or chosen by
        leave-one-out inside the reference.
    regressor : scikit-learn regressor, optional
        Replaces the regressor of a Reverse Engineering method.
    side : {"auto", "same", "opposite"}, or a dict of these by specimen id
        The fossils' side, relative to (most of) the reference.

    Attributes
    ----------
    reference_ : LandmarkSet
        All of one side.
    mirrored_references_ : list of str
    groups_ : str ndarray (specimens,) or None
    """

    def __init__(
        self,
        method: str = "gp",
        n_components: Components = "auto",
        regressor: Any = None,
        side: str | Mapping[str, str] = "auto",
    ) -> None:
        self.method = method
        self.n_components = n_components
        self.regressor = regressor
        self.side = side

    def fit(self, X: Landmarks, y: Any = None, groups: Any = None) -> Self:
        """Take the reference (specimens, landmarks, dims); at least five must be complete.

        With `groups` (labels, or a metadata column), ``gp`` is tuned for a fossil of a new group.
        """
        self.method_ = make_method(self.method, self.n_components, self.regressor)
        reference, self.mirrored_references_ = one_sided(X)
        self.reference_ = reference[:]
        self.groups_ = group_labels(reference, groups)
        return self

    def transform(self, X: Landmarks) -> Floats:
        """Return the fossils (specimens, landmarks, dims) with their NaN estimated."""
        return self.complete(X)[0].coords

    def complete(self, X: Landmarks) -> tuple[LandmarkSet, list[Damage]]:
        """The completed set with its estimates flagged, and its fossils sorted by damage."""
        check_is_fitted(self)
        bones, columns = self._matched(as_landmarks(X))
        stated = self._stated_sides(bones)
        state = np.hstack([bones.missing[:, columns], bones.absent[:, columns]])
        shared_model = PartialReferences(self.method_)
        damages = []
        with one_thread():
            for pattern, rows in patterns(state):
                gaps, absent = np.split(pattern, 2)
                used = ~(gaps & absent)
                if gaps[used].any():
                    damage = self._place(bones, rows, used, gaps[used], columns[used], stated[rows])
                    self._estimate(damage, shared_model)
                    bones.coords[damage.lost] = damage.restore(damage.coords[:, damage.missing])
                    bones.estimated[damage.lost] = True
                    damages.append(damage)
        return bones, damages

    def _matched(self, fossils: LandmarkSet) -> tuple[LandmarkSet, Indices]:
        """A copy of the fossils with room for every reference landmark, and where each lies."""
        if fossils.shape[2] != self.reference_.shape[2]:
            raise RemorphError(
                f"Specimen {listed(fossils.ids)} is in {fossils.shape[2]}D, but the reference is "
                f"in {self.reference_.shape[2]}D. Use a reference digitised in the same way."
            )
        columns = np.array(match_landmarks(self.reference_, fossils))
        unlisted = np.flatnonzero(columns < 0)
        columns[unlisted] = fossils.shape[1] + np.arange(len(unlisted))
        padding = [(0, 0), (0, len(unlisted))]
        # What an earlier run estimated is estimated anew, never taken for bone.
        coords = np.where(fossils.estimated[..., None], np.nan, fossils.coords)
        return replace(
            fossils,
            coords=np.pad(coords, [*padding, (0, 0)], constant_values=np.nan),
            names=fossils.names + [self.reference_.names[position] for position in unlisted],
            regions={name: np.pad(mask, padding[1]) for name, mask in fossils.regions.items()},
            absent=np.pad(fossils.absent, padding),
            estimated=np.zeros(0, dtype=bool),
        ), columns

    def _stated_sides(self, bones: LandmarkSet) -> Indices:
        sides = self.side if isinstance(self.side, Mapping) else dict.fromkeys(bones.ids, self.side)
        for specimen, side in sides.items():
            if side not in SIDES:
                raise unknown("side", side, SIDES)
            if specimen not in bones.ids:
                raise unknown("specimen", specimen, bones.ids)
        return np.array([SIDES[sides.get(specimen, "auto")] for specimen in bones.ids])

    def _place(
        self,
        bones: LandmarkSet,
        rows: Indices,
        used: Mask,
        missing: Mask,
        columns: Indices,
        stated: Indices,
    ) -> Damage:
        """Check fossils of one pattern, and bring them to the reference's side and unit."""
        ids = np.array(bones.ids)[rows]
        units = (self.reference_.units, bones.units)
        factor = conversion_factor(units[0], units[1]) if units[0] and units[1] else 1.0
        coords = bones.coords[np.ix_(rows, columns)] / factor
        parts = coords[:, ~missing]
        require_spread(parts, ids)
        known = self.reference_.coords[:, np.flatnonzero(used)[~missing]]
        known = known[~np.isnan(known[..., 0]).any(axis=1)]
        require_like_size(known, parts, ids, units_stated=all(units))
        sides = stated if stated.all() else np.where(stated, stated, side_against(known, parts))
        if not sides.all():
            raise RemorphError(
                f"The preserved part of specimen {listed(ids[sides == 0])} is too flat (in 2D, "
                "collinear) or too unlike the references to tell left from right. Check its "
                'landmarks, then set side to "same" or "opposite", relative to the references.'
            )
        coords[sides < 0] = mirror(coords[sides < 0])
        return Damage(rows, used, missing, columns, coords, sides < 0, factor)

    def _estimate(self, damage: Damage, shared_model: PartialReferences) -> None:
        reference, model = self.reference_.coords, shared_model
        if not damage.used.all():
            reference, model = reference[:, damage.used], PartialReferences(self.method_)
        model.fit(reference, damage.missing, group_codes(self.groups_))
        damage.coords[:, damage.missing] = model.predict(damage.coords[:, ~damage.missing])
