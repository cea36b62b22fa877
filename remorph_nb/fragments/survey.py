"""The list of measured breaks, which can be corrected, saved, reopened and classified."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from remorph_nb.errors import RemorphError, listed
from remorph_nb.fragments.assemblage import CURVE_MEASURES, MESH_MEASURES, Assemblage
from remorph_nb.fragments.measures import curve_measures, mesh_measures
from remorph_nb.fragments.reading import read_assemblage
from remorph_nb.fragments.scans import SIMULATED, Scans, open_tracer
from remorph_nb.fragments.sheets import (
    END_COORDINATES,
    KEYS,
    LENGTH_POWERS,
    require_filled,
    table_of,
)
from remorph_nb.fragments.tracing import Break, Tracer
from remorph_nb.io.atomic import write_atomically
from remorph_nb.landmarks import Floats
from remorph_nb.runner import Piece, run_tasks
from remorph_nb.tables.reading import numbers, require_column
from remorph_nb.tables.spreadsheet import csv_text, restored

_MEASURES = ["Angle", "Radius", *"xyz", *END_COORDINATES, *CURVE_MEASURES, *MESH_MEASURES]
_UNITS = {1: "mm", 2: "mm2", 3: "mm3"}
_SAVED_AS = {name: f"{name} ({_UNITS[power]})" for name, power in LENGTH_POWERS.items()}


@dataclass(frozen=True, eq=False)
class Survey:
    """Breaks traced on scans. Each change gives a new survey.

    Attributes
    ----------
    angles : DataFrame
        A row per angle, in order along its break, with the measures of its break and fragment
        in mm and degrees. Columns that were added to a saved list, such as Agent, are kept.
    failures : tuple of str
        Why the last `with_proposals` passed over some scans.
    """

    angles: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=KEYS + _MEASURES))
    failures: tuple[str, ...] = ()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Survey):
            return False
        return self.failures == other.failures and self.angles.equals(other.angles)

    @classmethod
    def read(cls, path: str | Path) -> "Survey":
        """Reopen a saved list."""
        table = table_of(path)
        found = {require_column(table, _SAVED_AS.get(name, name)): name for name in _MEASURES}
        found[require_column(table, "BreakNo")] = "BreakNo"
        angles = table.map(restored).assign(**{head: numbers(table, head) for head in found})
        angles = angles.rename(columns=found | {require_column(table, "Specimen"): "Specimen"})
        require_filled(table, angles[KEYS + _MEASURES].drop(columns="Volume").replace("", np.nan))
        return cls(angles.astype({"BreakNo": int}).reset_index(drop=True))

    def table(self) -> pd.DataFrame:
        """The list as it is saved, which `read` and `read_assemblage` both take."""
        return self.angles.rename(columns=_SAVED_AS)

    def save(self, path: str | Path) -> None:
        """Write the list as CSV."""
        write_atomically({Path(path): csv_text(self.table())})

    def assemblage(self) -> Assemblage:
        """The measured fragments, ready for `classify_assemblage`."""
        return self._assemblage

    @cached_property
    def _assemblage(self) -> Assemblage:
        measured = read_assemblage(self.table())
        caution = (
            "The number of breaks weighs on the result. Check that edges were divided as in the "
            "reference, above all where breaks were proposed automatically."
        )
        description = f"Measured on {len(measured)} scans."
        cautions = (*measured.cautions, caution)
        label = SIMULATED.lower() if SIMULATED in measured.fragments.index else "measured scans"
        return replace(measured, description=description, cautions=cautions, label=label)

    def breaks(self) -> pd.DataFrame:
        """A row per break."""
        columns = {name: (name, "first") for name in ("ArcLength", "ArcAngle")}
        angles = {name.title(): ("Angle", name) for name in ("count", "mean", "min", "max")}
        return self.angles.groupby(KEYS).agg(**columns, **angles).reset_index()

    def curves(self, fragment: str) -> dict[int, Floats]:
        """The points (n, 3) of each break of a fragment, by the break's number."""
        curves = {}
        for number, rows in self._rows(fragment).groupby("BreakNo"):
            start, end = rows[END_COORDINATES].to_numpy(float)[0].reshape(2, 3)
            curves[number] = np.vstack([start, rows[[*"xyz"]].to_numpy(float), end])
        return curves

    def require_same_mesh(self, fragment: str, tracer: Tracer) -> None:
        """Refuse a mesh that is not the one on which the fragment's listed breaks were traced."""
        areas = self._rows(fragment)["Surface Area"].to_numpy(float)
        if not np.allclose(areas, tracer.goniometer.mesh.area, rtol=1e-3):
            raise RemorphError(
                f"The listed breaks of {fragment} were traced on another mesh, or in another "
                "unit. Correct the unit, rename this mesh, or remove those breaks."
            )

    def with_break(self, fragment: str, tracer: Tracer, traced: Break) -> "Survey":
        """Add a break, under the lowest number that is free."""
        self.require_same_mesh(fragment, tracer)
        curves = self.curves(fragment)
        for number, curve in curves.items():
            if KDTree(curve).query(traced.curve)[0].max() < traced.angles[0].radius * 2 / 3:
                raise RemorphError(f"That is break {number}. Remove it to measure it again.")
        number = min(set(range(1, len(curves) + 2)) - set(curves))
        rows = _angle_rows(tracer, [traced]).assign(Specimen=fragment, BreakNo=number)
        return _joined(self.angles, rows)

    def without(self, fragment: str, number: int | None = None) -> "Survey":
        """Remove a break, or with no number, all the breaks of a fragment."""
        rows = self._rows(fragment)
        if number is not None:
            if number not in set(rows["BreakNo"]):
                known = listed(rows["BreakNo"].unique(), 30) or "none"
                raise RemorphError(f"{fragment} has no break {number}. Its breaks are: {known}.")
            rows = rows[rows["BreakNo"] == number]
        return replace(self, angles=self.angles.drop(rows.index)) if len(rows) else self

    def updated(self, other: "Survey") -> "Survey":
        """Add the fragments of another list, which replace those of the same name."""
        replaced = self.angles["Specimen"].isin(other.angles["Specimen"])
        return _joined(self.angles[~replaced], other.angles)

    def with_proposals(
        self, scans: Scans, fragments: Sequence[str] = (), radius: float = 3.0, **running: Any
    ) -> "Survey":
        """Propose breaks for `fragments`, in place of theirs; by default for those with none."""
        measured = set(self.angles["Specimen"])
        names = fragments or [name for name in scans.paths if name not in measured]
        settings = {"unit": scans.unit, "radius": radius}
        tasks = [settings | {"path": scans.paths[name]} for name in names]
        pieces = run_tasks(_propose, tasks, progress="Scans", **running)
        found, failures = [], []
        for name, piece in zip(names, pieces, strict=True):
            if "failure" in piece:
                failures.append(f"No breaks are proposed for {name}. {piece['failure']}")
            else:
                found.append(pd.DataFrame(piece).assign(Specimen=name))
        return replace(self.updated(_joined(*found)), failures=tuple(failures))

    def _rows(self, fragment: str) -> pd.DataFrame:
        return self.angles[self.angles["Specimen"] == fragment]


def _joined(*tables: pd.DataFrame) -> Survey:
    filled = [table for table in tables if len(table)]
    if not filled:
        return Survey()
    angles = pd.concat(filled).set_index(KEYS).sort_index(kind="stable")
    return Survey(angles.reset_index())


def _angle_rows(tracer: Tracer, breaks: Sequence[Break]) -> pd.DataFrame:
    sizes, long_axis = mesh_measures(tracer.goniometer.mesh)
    rows = []
    for number, traced in enumerate(breaks, start=1):
        shared = dict(zip(END_COORDINATES, traced.ends.ravel().tolist(), strict=True))
        shared |= curve_measures(traced.curve, long_axis) | sizes
        for angle in traced.angles:
            own = {"BreakNo": number, "Angle": angle.degrees, "Radius": angle.radius}
            rows.append(own | dict(zip("xyz", angle.centre, strict=True)) | shared)
    return pd.DataFrame(rows)


def _propose(path: Path | None, unit: str, radius: float) -> Piece:
    try:
        tracer = open_tracer(path, unit)
        rows = _angle_rows(tracer, tracer.propose(radius))
    except RemorphError as error:
        return {"failure": np.array(str(error))}
    return {name: rows[name].to_numpy() for name in rows}
