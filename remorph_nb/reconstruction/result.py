"""`Reconstruction`: completed fossils, with how far to trust them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError
from remorph_nb.geometry.rigid import centroid_size
from remorph_nb.landmarks import Floats, LandmarkSet, Mask
from remorph_nb.reconstruction import account
from remorph_nb.reconstruction.damage import Damage, Frame
from remorph_nb.reconstruction.held_out import score
from remorph_nb.reconstruction.measurements import (
    Measure,
    measured,
    numeric_column,
    predicted,
    standard_measures,
)
from remorph_nb.reconstruction.references import References
from remorph_nb.reconstruction.rehearsal import Rehearsal
from remorph_nb.reconstruction.semilandmarks import Semilandmarks
from remorph_nb.reconstruction.stage import Stage
from remorph_nb.runner import cell_seed

_MEASURED = ["measurement", "estimate", "low", "high", "definition"]


class Reconstruction:
    """Completed fossils. The rehearsal behind their uncertainty runs when it is first needed.

    Attributes
    ----------
    references : References
    bones : LandmarkSet
        The fossils, completed, ready for `write_landmarks`.
    frame : Frame
    damages : list of Damage
        The fossils, sorted by which landmarks they lack.
    settings : dict
        The keywords of `reconstruct`.
    """

    def __init__(
        self,
        references: References,
        bones: LandmarkSet,
        frame: Frame,
        damages: list[Damage],
        settings: dict[str, Any],
    ) -> None:
        self.references, self.bones, self.frame = references, bones, frame
        self.damages, self.settings = damages, settings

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
        """Which fossils are of the other side than the references, (specimens,)."""
        return self.frame.mirrored

    @property
    def reference(self) -> LandmarkSet:
        """The references as they were used: of one side, and without gross errors."""
        return self.references.bones

    @property
    def semilandmarks(self) -> Semilandmarks:
        """Which points counted as semilandmarks."""
        return self.references.semilandmarks

    @property
    def notes(self) -> list[str]:
        """What was done to sides, units, faults and repeats."""
        return list(account.notes(self))

    @cached_property
    def cautions(self) -> dict[str, list[str]]:
        """Reasons not to trust a result, by the id of each fossil that has any."""
        found: dict[str, list[str]] = {}
        for stage in self.stages:
            for row, reason in account.cautions(stage):
                found.setdefault(self.bones.ids[row], []).append(reason)
        return found

    def protocol(self) -> list[str]:
        """Sentences on how the rehearsal was run, and on what it cannot speak for."""
        return list(account.protocol(self))

    @cached_property
    def stages(self) -> list[Stage]:
        """Where each of `damages` is rehearsed."""
        return [Stage(damage, self.settings) for damage in self.damages]

    def _rehearsed(self) -> Iterator[tuple[Damage, Rehearsal]]:
        return ((stage.damage, stage.rehearsal) for stage in self.stages)

    def like_references(self, coords: Floats) -> Floats:
        """Bring `coords` or samples of them to the references' landmark order, side and unit."""
        return self.frame.like_references(coords)

    def radius(self, level: float = 0.9) -> Floats:
        """How near each estimate the true point lies, with probability `level`.

        Returns
        -------
        ndarray (specimens, landmarks)
            In the fossil's unit; 0 for landmarks that were not estimated.
        """
        radii = np.zeros(self.estimated.shape)
        for damage, rehearsal in self._rehearsed():
            radii[damage.lost(self.frame)] = rehearsal.radius(damage.coords, level)
        return radii * self.frame.to_own_unit

    def sample(self, n: int = 200, seed: int | None = None) -> Floats:
        """Plausible completions, (n, specimens, landmarks, dims). Measured points never move."""
        samples = np.repeat(self.coords[None], max(n, 0), axis=0)
        for row in np.flatnonzero(self.estimated.any(axis=1)).tolist():
            damage, moves = self.damage_of(row), self.displacements(row, n, seed)
            columns = damage.lost(self.frame)[1][0]
            samples[:, row, columns] += self.frame.restore(moves, damage.rows)[:, 0]
        return samples

    def _stage_of(self, row: int) -> Stage:
        for stage in self.stages:
            if row in stage.damage.rows:
                return stage
        raise RemorphError(
            f"No landmark of specimen {self.bones.ids[row]} was estimated. Choose a broken one."
        )

    def damage_of(self, row: int) -> Damage:
        """The damage of the fossil in `row`, for it alone."""
        damage = self._stage_of(row).damage
        own = damage.rows == row
        return replace(damage, rows=damage.rows[own], coords=damage.coords[own])

    def displacements(self, row: int, n: int, seed: int | None = None) -> Floats:
        """One fossil's sampled errors (n, 1, missing, dims), in the reference's side and unit."""
        if n < 1:
            raise RemorphError(f"Ask for at least one sample, not {n}.")
        # A stream per fossil, by name: independent errors, whatever else is in the call.
        stream = cell_seed(self.settings["seed"] if seed is None else seed, self.bones.ids[row])
        return self._stage_of(row).rehearsal.displacements(self.damage_of(row).coords, n, stream)

    def _by_fossil(self, tables: list[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
        """Join tables whose "specimen" holds rows, in the fossils' order and with their ids."""
        if not tables:
            return pd.DataFrame(columns=["specimen", *columns])
        table = pd.concat(map(pd.DataFrame, tables)).sort_values("specimen", kind="stable")
        table["specimen"] = np.array(self.bones.ids)[table["specimen"]]
        return table[["specimen", *columns]].reset_index(drop=True)

    def summary(self, level: float = 0.9) -> pd.DataFrame:
        """A row per completed fossil: its damage, side, expected error and cautions.

        ``worst_group_error`` is the median error of the held-out group that fared worst, at the
        fossil's size.
        """
        radii, ids, unit = self.radius(level), self.bones.ids, self.frame.to_own_unit
        tables = []
        for number, stage in enumerate(self.stages, start=1):
            damage = stage.damage
            worst, share = stage.worst_group()
            tables.append(
                {
                    "specimen": damage.rows,
                    "damage": number,
                    "estimated": damage.missing.sum(),
                    "mirrored": self.mirrored[damage.rows],
                    "expected_error": stage.rehearsal.expected_error(damage.coords) * unit,
                    "worst_group_error": share * centroid_size(damage.coords) * unit,
                    "worst_group": worst,
                    "largest_radius": radii[damage.rows].max(axis=1),
                    "cautions": [" ".join(self.cautions.get(ids[row], ())) for row in damage.rows],
                }
            )
        columns = ["damage", "estimated", "mirrored", "expected_error", "worst_group_error"]
        return self._by_fossil(tables, [*columns, "worst_group", "largest_radius", "cautions"])

    def measurements(
        self,
        level: float = 0.9,
        distances: Sequence[Any] = (),
        predict: Sequence[str] = (),
        measures: Mapping[str, Measure] | None = None,
    ) -> pd.DataFrame:
        """Length, centroid size and more of every fossil, with intervals, in the fossil's unit.

        Parameters
        ----------
        distances : sequence of landmark pairs
            Each by name or number from 1, such as ``(1, 17)`` or ``"1+17"``.
        predict : sequence of str
            Numeric metadata columns of the references, such as stature or body mass.
        measures : dict of name to function, optional
            Each maps bones (n, landmarks, dims), in the references' terms, to lengths (n,).

        Returns
        -------
        DataFrame
            ``specimen``, ``measurement``, ``estimate``, ``low``, ``high`` and ``definition``.
        """
        tables = []
        for damage, rehearsal in self._rehearsed():
            found = []
            for name, definition, measure in standard_measures(
                self.reference, damage.used, distances, measures or {}
            ):
                ends = measured(rehearsal, measure, damage.coords, level) * self.frame.to_own_unit
                found.append((name, *ends, definition))
            for name in [predict] if isinstance(predict, str) else predict:
                values = numeric_column(damage.references.bones, name)[rehearsal.rows]
                ends = predicted(rehearsal, values, damage.coords, level)
                found.append((name, *ends, "predicted from the completed bone's size and girth"))
            tables += [
                dict(zip(_MEASURED, row, strict=True), specimen=damage.rows) for row in found
            ]
        return self._by_fossil(tables, _MEASURED)

    def attribution(self) -> pd.DataFrame:
        """Which of the references' groups each fossil's preserved part belongs to, if any.

        Returns
        -------
        DataFrame
            A row per fossil and group. ``typicality`` is the share of the group's own members that
            lie further from its mean. ``probability`` assumes that the fossil is of one of the
            groups, and is NaN if it is atypical of all. Both are NaN for a group in which no
            reference has this part. ``accuracy`` is that on held-out references with this damage.
        """
        labels = self.references.labels
        if labels is None or not any(labels):
            raise RemorphError("Attribution needs the references' taxa. Name a column as groups.")
        tables = []
        for stage in self.stages:
            probability, typicality, accuracy = stage.affinity
            for group in sorted(set(labels) - {""}):
                tables.append(
                    {
                        "specimen": stage.damage.rows,
                        "group": group,
                        "probability": probability.get(group, np.nan),
                        "typicality": typicality.get(group, np.nan),
                        "accuracy": accuracy,
                    }
                )
        return self._by_fossil(tables, ["group", "probability", "typicality", "accuracy"])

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
        tables = []
        for number, stage in enumerate(self.stages, start=1):
            damage, rehearsal = stage.damage, stage.rehearsal
            if specimen is not None and specimen not in np.array(self.bones.ids)[damage.rows]:
                continue
            ids = np.array(damage.references.bones.ids)[rehearsal.rows]
            for name in dict.fromkeys([self.settings["method"], *other_methods, "mean"]):
                estimates = stage.completed_by(name)[:, damage.missing]
                errors = pd.DataFrame(score(rehearsal.truth, damage.missing, estimates))
                who = pd.DataFrame(
                    {"scenario": f"damage {number}", "method": name, "specimen": ids}
                )
                tables.append(who.join(errors * self.frame.to_own_unit))
        if not tables:
            raise RemorphError(f"No landmark was estimated on {specimen or 'any specimen'}.")
        return pd.concat(tables, ignore_index=True)

    def __repr__(self) -> str:
        counts = self.estimated.sum(axis=1)
        lines = [
            f"<Reconstruction by {self.settings['method']}: {counts.sum()} landmarks estimated "
            f"on {np.count_nonzero(counts)} of {len(self.bones)} specimens>"
        ]
        if self.semilandmarks.mask.any():
            lines.append(self.semilandmarks.describe())
        return "\n".join(lines + self.notes)
