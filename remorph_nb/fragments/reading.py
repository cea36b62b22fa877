"""Joining a researcher's tables, meshes and end points into an assemblage."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError, listed
from remorph_nb.fragments.assemblage import (
    BREAK_COLUMNS,
    BREAK_MEASURES,
    CURVE_MEASURES,
    Assemblage,
)
from remorph_nb.fragments.measures import (
    angle_measures,
    curve_measures,
    mesh_measures,
    nearest_ends,
    ordered_curve,
)
from remorph_nb.fragments.sheets import (
    END_COORDINATES,
    END_NAMES,
    GROUPINGS,
    KEYS,
    Sheet,
    read_sheet,
)
from remorph_nb.geometry.units import conversion_factor
from remorph_nb.io.formats.meshlab import read_picked_points
from remorph_nb.io.names import is_hidden
from remorph_nb.io.specimen import Specimen
from remorph_nb.landmarks import Floats
from remorph_nb.meshes.files import FORMATS, read_mesh
from remorph_nb.runner import Piece, run_tasks
from remorph_nb.tables.source import Source

TABLES = (".csv", ".tsv", ".xlsx")
MOST_POINTS_PER_BREAK = 500


def read_assemblage(
    path: str | Path | pd.DataFrame,
    *,
    group: str | None = None,
    decimal: str | None = None,
    unit: str = "mm",
    n_jobs: int = -1,
) -> Assemblage:
    """Read a table with a row per break, or a folder or zip of tables, meshes and ``.pp`` files.

    Values in tables come first; what they lack is measured from the other files.

    Parameters
    ----------
    group : str, optional
        The heading of the column that says which fragments belong together. By default the
        highest of Group, Individual, Carcass, Feeding and Bone.
    decimal : {".", ","}, optional
        Needed when a table's own numbers do not show its decimal mark.
    unit : str
        Of the meshes, the points, and the lengths whose heading names no unit.
    """
    if isinstance(path, pd.DataFrame):
        return _assembled("a table", [read_sheet(path, group, decimal, unit)], [], group, unit, 1)
    path = Path(path).expanduser()
    with files_in(path) as files:
        tables = [file for file in files if _is_table(file, named=file == path)]
        sheets = [read_sheet(file, group, decimal, unit) for file in tables]
        return _assembled(path.name, _under_one_name(sheets), files, group, unit, n_jobs)


@contextmanager
def files_in(path: Path) -> Iterator[list[Path]]:
    """A file by itself, or the visible files of a folder. Zips are unpacked for the time being."""
    with TemporaryDirectory(prefix="remorph-zip-") as unpacked:
        if not path.exists():
            raise RemorphError(f"There is no file or folder {path}. Check the path.")
        files = _visible_files(path) if path.is_dir() else [path]
        for number, file in enumerate(file for file in files if file.suffix.lower() == ".zip"):
            source = Source.open(file)
            with source.parsed_as("a zip file"):
                source.archive().extractall(Path(unpacked, str(number)))
        loose = [file for file in files if file.suffix.lower() != ".zip"]
        yield loose + _visible_files(Path(unpacked))


def _assembled(
    label: str, sheets: list[Sheet], files: list[Path], group: str | None, unit: str, n_jobs: int
) -> Assemblage:
    if all(sheet.breaks is None for sheet in sheets):
        raise RemorphError(
            f"{label} holds no table of breaks or goniometer angles. Give a CSV or xlsx table "
            "with the headings Specimen and BreakNo, or measure the meshes first."
        )
    breaks = _joined(
        {sheet.file: sheet.breaks for sheet in sheets if sheet.breaks is not None}, KEYS
    )
    angles = _angles(sheets)
    if angles is not None:
        breaks = breaks.combine_first(angle_measures(angles["Angle"]))
    fragments, grouping = _fragments(sheets, group)
    cautions = [] if grouping else [caution for sheet in sheets for caution in sheet.cautions][:1]
    specimens = breaks.index.unique("Specimen")
    if len(idle := fragments.index.difference(specimens)):
        cautions.append(f"Left out, because no break of theirs is recorded: {listed(idle)}.")

    meshes = _by_specimen(
        [file for file in files if file.suffix.lower() in FORMATS], specimens, cautions
    )
    scale = conversion_factor(unit, "mm")
    tasks = [{"path": file, "scale": scale} for file in meshes.values()]
    measured = dict(
        zip(meshes, run_tasks(_measure, tasks, n_jobs=n_jobs, progress="Meshes"), strict=True)
    )
    axes = {name: piece.pop("axis") for name, piece in measured.items()}
    sizes = pd.DataFrame.from_dict(measured, orient="index").astype(float)
    fragments = fragments.combine_first(sizes).reindex(specimens)

    picked = _by_specimen(
        [file for file in files if file.suffix.lower() == ".pp"], specimens, cautions
    )
    has_ends = picked or END_COORDINATES[0] in breaks
    lacks_curves = breaks.reindex(columns=CURVE_MEASURES).isna().any(axis=None)
    if angles is not None and {*"xyz"} <= {*angles} and has_ends and lacks_curves:
        points = {name: read_picked_points(file) for name, file in picked.items()}
        points = {name: replace(ends, coords=scale * ends.coords) for name, ends in points.items()}
        breaks = breaks.combine_first(_curves(angles, breaks, points, axes, cautions))
    breaks = breaks.filter(BREAK_COLUMNS).dropna(axis=1, how="all")
    cautions += _check_complete(fragments, breaks)
    grouped = f"grouped by the column {grouping}" if grouping else "with no grouping given"
    description = f"Read from {label}, {grouped}."
    return Assemblage(fragments, breaks, description, tuple(cautions), label=label)


def _is_table(file: Path, named: bool) -> bool:
    """A file that the user named may have any suffix but a mesh's."""
    return file.suffix.lower() in TABLES or (named and file.suffix.lower() not in FORMATS)


def _visible_files(folder: Path) -> list[Path]:
    files = (file for file in folder.rglob("*") if file.is_file())
    return sorted(file for file in files if not is_hidden(file.relative_to(folder)))


def _specimen_of(name: str, specimens: Collection[str]) -> str | None:
    """The longest specimen name that is `name`, or begins it before an underscore or a blank."""
    cuts = [len(name), *(at for at in range(len(name) - 1, 0, -1) if name[at] in "_ ")]
    return next((name[:cut] for cut in cuts if name[:cut] in specimens), None)


def _under_one_name(sheets: list[Sheet]) -> list[Sheet]:
    """Give the goniometer's mesh names the specimen names of the other tables."""
    known = {name for sheet in sheets if sheet.angles is None for name in sheet.fragments.index}
    exports = [sheet for sheet in sheets if sheet.angles is not None]
    names = pd.Series(
        {
            name: _specimen_of(name, known) or name
            for sheet in exports
            for name in sheet.fragments.index
        }
    )
    if (twice := names.duplicated(keep=False)).any():
        raise RemorphError(
            f"The meshes {listed(names.index[twice])} match the same specimen. "
            "Give each a row in your table, or one name if they are one fragment."
        )

    def renamed(table: pd.DataFrame) -> pd.DataFrame:
        return table.rename(index=names.to_dict(), level="Specimen")

    parts = ("fragments", "breaks", "angles")
    return [
        sheet
        if sheet.angles is None
        else replace(sheet, **{part: renamed(getattr(sheet, part)) for part in parts})
        for sheet in sheets
    ]


def _angles(sheets: list[Sheet]) -> pd.DataFrame | None:
    exports = {sheet.file: sheet.angles for sheet in sheets if sheet.angles is not None}
    if not exports:
        return None
    angles = pd.concat(exports, names=["file"]).reset_index("file")
    if (twice := angles.groupby(KEYS)["file"].transform("nunique") > 1).any():
        raise RemorphError(
            f"{listed(angles['file'][twice].unique())} hold angles of the same breaks "
            f"({_named(angles.index[twice].unique())}). Keep each break in one file."
        )
    return angles.dropna(axis=1)


def _joined(tables: dict[str, pd.DataFrame], keys: list[str]) -> pd.DataFrame:
    """Several files' rows and columns as one table, unless they contradict each other."""
    stacked = pd.concat(tables, names=["file"])
    grouped = stacked.groupby(keys)
    for column in stacked:
        if (torn := grouped[column].transform("nunique") > 1).any():
            rows = stacked.index[torn]
            raise RemorphError(
                f"{listed(rows.unique('file'))} disagree on {column} for "
                f"{_named(rows.droplevel('file').unique())}. Keep one value."
            )
    return grouped.first()


def _fragments(sheets: list[Sheet], group: str | None) -> tuple[pd.DataFrame, str | None]:
    given = {sheet.grouping for sheet in sheets}
    highest = next((name for name in (group, *GROUPINGS) if name and name in given), None)
    if group and not highest:
        raise RemorphError(f"No table has a column headed {group!r} to group by. Check its name.")
    tables = {
        sheet.file: sheet.fragments
        if sheet.grouping in (highest, None)
        else sheet.fragments.drop(columns="bone")
        for sheet in sheets
    }
    return _joined(tables, ["Specimen"]), highest


def _by_specimen(files: list[Path], specimens: pd.Index, cautions: list[str]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    strays = []
    for file in files:
        specimen = _specimen_of(file.stem, specimens)
        if specimen is None:
            strays.append(file.name)
        elif found.setdefault(specimen, file) != file:
            raise RemorphError(
                f"{found[specimen].name} and {file.name} both fit {specimen}. Keep one."
            )
    if strays:
        cautions.append(
            f"Not used, because their names fit no measured fragment: {listed(strays)}."
        )
    return found


def _measure(path: Path, scale: float) -> Piece:
    sizes, axis = mesh_measures(read_mesh(path).apply_scale(scale))
    return {name: np.asarray(size) for name, size in sizes.items()} | {"axis": axis}


def _curves(
    angles: pd.DataFrame,
    breaks: pd.DataFrame,
    picked: dict[str, Specimen],
    axes: dict[str, Floats],
    cautions: list[str],
) -> pd.DataFrame:
    rows, guessed = {}, []
    recorded = breaks.reindex(columns=[*END_NAMES, *END_COORDINATES]).to_dict("index")
    coordinates = angles[[*"xyz"]].to_numpy()
    for key, positions in angles.groupby(KEYS).indices.items():
        specimen, points, row = key[0], coordinates[positions], recorded[key]
        if len(points) > MOST_POINTS_PER_BREAK:
            raise RemorphError(
                f"{_named([key])} has {len(points)} angles, and the limit is "
                f"{MOST_POINTS_PER_BREAK}. Check the break numbers."
            )
        ends = np.array([row[name] for name in END_COORDINATES], dtype=float).reshape(2, 3)
        if np.isnan(ends).any():
            if specimen not in picked:
                raise RemorphError(f"{specimen} has no end points. Add its .pp file to the folder.")
            names = [row[name] for name in END_NAMES if isinstance(row[name], str)]
            ends = _picked_ends(picked[specimen], names, points, key)
            guessed += [key] * (len(names) < 2)
        axis = axes.get(specimen, np.full(3, np.nan))
        rows[key] = curve_measures(ordered_curve(points, *ends), axis)
    if guessed:
        cautions.append(
            f"{len(guessed)} breaks were given the nearest end points, which is sometimes wrong "
            "for short breaks. To be sure, name them in columns ep1 and ep2 of a break table."
        )
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(KEYS)


def _picked_ends(
    picked: Specimen, names: list[str], points: Floats, key: tuple[str, int]
) -> Floats:
    active = ~np.isnan(picked.coords).any(axis=1)
    labels, candidates = list(np.array(picked.labels)[active]), picked.coords[active]
    if len(names) < 2 <= len(candidates):
        return nearest_ends(points, candidates)
    if len(names) < 2 or any(labels.count(name) != 1 for name in names):
        raise RemorphError(
            f"{_named([key])} needs two end points ({listed(names) or 'any'}), but the active "
            f"points of its .pp file are: {listed(labels, 20) or 'none'}. Correct one or the other."
        )
    return candidates[[labels.index(name) for name in names]]


def _check_complete(fragments: pd.DataFrame, breaks: pd.DataFrame) -> list[str]:
    """Refuse measures that only some rows have, and say which ones are missing altogether."""
    for table in (fragments.drop(columns=["agent", "species", "Volume"], errors="ignore"), breaks):
        for column in table.columns[table.isna().any()]:
            raise RemorphError(
                f"{column} is missing for {_named(table.index[table[column].isna()])}. "
                "Add their rows or files, or check that names and break numbers agree."
            )
    if breaks.filter(BREAK_MEASURES).empty:
        raise RemorphError(
            f"No break is measured. Add columns such as {listed(BREAK_MEASURES, 9)}."
        )
    cautions = []
    if "Volume" in fragments and (unknown := fragments["Volume"].isna()).any():
        cautions.append(
            f"No volume for {listed(fragments.index[unknown])} (an empty cell, or a mesh with "
            "holes), so no fragment's volume is used. Close the holes, or fill in Volume."
        )
    if lacking := [name for name in CURVE_MEASURES if name not in breaks]:
        cautions.append(f"Without end points or meshes there is no {listed(lacking)}.")
    return cautions


def _named(keys: Iterable[object]) -> str:
    return listed(f"{key[0]} break {key[1]}" if isinstance(key, tuple) else key for key in keys)
