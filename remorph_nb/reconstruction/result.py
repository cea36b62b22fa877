"""`reconstruct`: completed fossils, with how far to trust them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError, listed
from remorph_nb.landmarks import Floats, Landmarks, Mask
from remorph_nb.reconstruction.imputer import Damage, LandmarkImputer
from remorph_nb.reconstruction.methods.reverse_engineering import Components
from remorph_nb.reconstruction.preparation import (
    group_codes,
    mixed_sides_message,
    require_other_groups,
)
from remorph_nb.reconstruction.rehearsal import Rehearsal
from remorph_nb.runner import cell_seed, one_thread

SIZE_TOLERANCE = 1.1


class Reconstruction:
    """Completed fossils. The rehearsal behind their uncertainty runs when it is first needed.

    Attributes
    ----------
    bones : LandmarkSet
        The fossils, completed, ready for `write_landmarks`.
    imputer : LandmarkImputer
    damages : list of Damage
        The fossils, sorted by which landmarks they lack.
    seed : int
    """

    def __init__(self, imputer: LandmarkImputer, fossils: Landmarks, seed: int = 0) -> None:
        self.imputer, self.seed = imputer, seed
        self.bones, self.damages = imputer.complete(fossils)
        self._complete = ~imputer.reference_.missing.any(axis=1)

    @property
    def coords(self) -> Floats:
        """(specimens, landmarks, dims), in each fossil's own position, side and unit."""
        return self.bones.coords

    @property
    def estimated(self) -> Mask:
        """Which landmarks were estimated, (specimens, landmarks)."""
        return self.bones.estimated

    @property
    def mirrored(self) -> Mask:
        """Which fossils were completed as mirror images, (specimens,)."""
        mirrored = np.zeros(len(self.bones), dtype=bool)
        for damage in self.damages:
            mirrored[damage.rows] = damage.mirrored
        return mirrored

    @property
    def notes(self) -> list[str]:
        """What was done to sides and units."""
        notes, reference = [], self.imputer.reference_
        if self.imputer.mirrored_references_:
            notes.append(mixed_sides_message(self.imputer.mirrored_references_))
        if self.mirrored.any():
            notes.append(
                "Of the other side than the references, so completed as a mirror image and "
                f"returned on its own side: {listed(np.array(self.bones.ids)[self.mirrored], 20)}."
            )
        if any(damage.to_own_unit != 1 for damage in self.damages):
            notes.append(
                f"The references were converted from {reference.units} to {self.bones.units}."
            )
        return notes

    @cached_property
    def rehearsals(self) -> list[Rehearsal]:
        """A rehearsal on the complete references for each of `damages`."""
        labels = self.imputer.groups_
        groups = group_codes(None if labels is None else labels[self._complete])
        if labels is not None and groups is not None:
            require_other_groups(labels[self._complete])
        reference = self.imputer.reference_.coords[self._complete]
        with one_thread():
            return [
                Rehearsal(self.imputer.method_, reference[:, damage.used], damage.missing, groups)
                for damage in self.damages
            ]

    def _rehearsed(self) -> Iterator[tuple[Damage, Rehearsal]]:
        return zip(self.damages, self.rehearsals, strict=True)

    def radius(self, level: float = 0.9) -> Floats:
        """How near each estimate the true point lies, with probability `level`.

        Returns
        -------
        ndarray (specimens, landmarks)
            In the fossil's unit; 0 for landmarks that were not estimated.
        """
        radii = np.zeros(self.estimated.shape)
        for damage, rehearsal in self._rehearsed():
            radii[damage.lost] = rehearsal.radius(damage.coords, level) * damage.to_own_unit
        return radii

    def sample(self, n: int = 200, seed: int | None = None) -> Floats:
        """Plausible completions, (n, specimens, landmarks, dims). Measured points never move."""
        samples = np.repeat(self.coords[None], max(n, 0), axis=0)
        for row in np.flatnonzero(self.estimated.any(axis=1)).tolist():
            damage, moves = self.damage_of(row), self.displacements(row, n, seed)
            samples[:, row, damage.columns[damage.missing]] += damage.restore(moves)[:, 0]
        return samples

    def _pattern_of(self, row: int) -> int:
        for pattern, damage in enumerate(self.damages):
            if row in damage.rows:
                return pattern
        raise RemorphError(
            f"No landmark of specimen {self.bones.ids[row]} was estimated. Choose a broken one."
        )

    def damage_of(self, row: int) -> Damage:
        """The damage of the fossil in `row`, for it alone."""
        damage = self.damages[self._pattern_of(row)]
        return damage.only(list(damage.rows).index(row))

    def displacements(self, row: int, n: int, seed: int | None = None) -> Floats:
        """One fossil's sampled errors (n, 1, missing, dims), in the reference's side and unit."""
        if n < 1:
            raise RemorphError(f"Ask for at least one sample, not {n}.")
        # A stream per fossil, by name: independent errors, whatever else is in the call.
        stream = cell_seed(self.seed if seed is None else seed, self.bones.ids[row])
        rehearsal = self.rehearsals[self._pattern_of(row)]
        return rehearsal.displacements(self.damage_of(row).coords, n, stream)

    @property
    def cautions(self) -> dict[str, list[str]]:
        """Reasons not to trust a result, by the id of each fossil that has any."""
        found: dict[str, list[str]] = {}
        for damage, rehearsal in self._rehearsed():
            ours, plain = (
                np.median(errors["error_in_place"])
                for errors in (rehearsal.errors, rehearsal.errors_of("mean"))
            )
            unfamiliar = rehearsal.unfamiliar_shape(damage.coords)
            sizes = rehearsal.size_beyond_range(damage.coords)
            for row, odd, size in zip(damage.rows, unfamiliar, sizes, strict=True):
                reasons = {
                    "The shape of its preserved part lies outside the variation of the references, "
                    "so the error may exceed the one shown.": odd,
                    f"Its preserved part is {size:.2f} times the size of the "
                    f"{'largest' if size > 1 else 'smallest'} reference's, so the estimate "
                    "extrapolates.": not 1 / SIZE_TOLERANCE <= size <= SIZE_TOLERANCE,
                    "In rehearsal this method did not beat the mean form, so the estimate says "
                    "nothing about this individual.": ours >= plain,
                }
                if applying := [reason for reason, applies in reasons.items() if applies]:
                    found.setdefault(self.bones.ids[row], []).extend(applying)
        return found

    def summary(self, level: float = 0.9) -> pd.DataFrame:
        """A row per completed fossil: its damage, side, expected error and cautions."""
        radii, cautions = self.radius(level), self.cautions
        rows = {}
        for number, (damage, rehearsal) in enumerate(self._rehearsed(), start=1):
            expected = rehearsal.expected_error(damage.coords) * damage.to_own_unit
            for row, error, mirrored in zip(damage.rows, expected, damage.mirrored, strict=True):
                rows[row] = (
                    *(self.bones.ids[row], number, damage.missing.sum(), mirrored, error),
                    *(radii[row].max(), " ".join(cautions.get(self.bones.ids[row], ()))),
                )
        columns = ["specimen", "damage", "estimated", "mirrored", "expected_error"]
        return pd.DataFrame(
            [rows[row] for row in sorted(rows)], columns=[*columns, "largest_radius", "cautions"]
        )

    def points(self, level: float = 0.9) -> pd.DataFrame:
        """A row per specimen and landmark: coordinates, status, and radius at `level`."""
        n_specimens, n_landmarks, dims = self.coords.shape
        status = np.select(
            [self.estimated, self.bones.missing], ["estimated", "absent"], "measured"
        )
        return pd.DataFrame(
            {
                "specimen": np.repeat(self.bones.ids, n_landmarks),
                "landmark": np.tile(np.arange(1, n_landmarks + 1), n_specimens),
                "name": np.tile(self.bones.names, n_specimens),
                **dict(zip("xyz", self.coords.reshape(-1, dims).T, strict=False)),
                "status": status.ravel(),
                f"radius_{100 * level:g}": self.radius(level).ravel(),
            }
        )

    def scores(
        self, other_methods: Sequence[str] = (), specimen: str | None = None
    ) -> pd.DataFrame:
        """The rehearsal as `cross_validate` reports it, with other methods on the same folds.

        Each damage is a scenario; with `specimen`, only that fossil's is reported.
        """
        ids = np.array(self.imputer.reference_.ids)[self._complete]
        tables = []
        for number, (damage, rehearsal) in enumerate(self._rehearsed(), start=1):
            if specimen is not None and specimen not in np.array(self.bones.ids)[damage.rows]:
                continue
            for name in dict.fromkeys([self.imputer.method, *other_methods, "mean"]):
                errors = rehearsal.errors
                if name != self.imputer.method:
                    errors = rehearsal.errors_of(name, self.imputer.n_components)
                who = {"scenario": f"damage {number}", "method": name, "specimen": ids}
                scaled = {key: value * damage.to_own_unit for key, value in errors.items()}
                tables.append(pd.DataFrame(who | scaled))
        if not tables:
            raise RemorphError(f"No landmark was estimated on {specimen or 'any specimen'}.")
        return pd.concat(tables, ignore_index=True)

    def __repr__(self) -> str:
        return (
            f"<Reconstruction by {self.imputer.method}: {self.estimated.sum()} landmarks estimated "
            f"on {self.estimated.any(axis=1).sum()} of {len(self.bones)} specimens>"
            + "".join(f"\n{note}" for note in self.notes)
        )


def reconstruct(
    reference: Landmarks,
    fossils: Landmarks | None = None,
    method: str = "gp",
    *,
    groups: Any = None,
    n_components: Components = "auto",
    regressor: Any = None,
    side: str | Mapping[str, str] = "auto",
    seed: int = 0,
) -> Reconstruction:
    """Complete `fossils`, or without them the incomplete specimens of `reference` itself.

    Parameters
    ----------
    reference, fossils : LandmarkSet or ndarray (specimens, landmarks, dims)
    method, n_components, regressor, side
        As for `LandmarkImputer`.
    groups : labels (references,) or a metadata column, optional
        Tune and calibrate by holding out whole groups, since a fossil belongs to none of them.
    seed : int
        For `Reconstruction.sample`.
    """
    imputer = LandmarkImputer(method, n_components, regressor, side)
    imputer.fit(reference, groups=groups)
    return Reconstruction(imputer, reference if fossils is None else fossils, seed)
