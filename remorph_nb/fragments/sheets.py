"""Reading one table of fragments, of breaks or of goniometer angles, with its values checked."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError, listed
from remorph_nb.fragments.assemblage import (
    ANGLE_MEASURES,
    BREAK_COLUMNS,
    EXTENTS,
    FRAGMENT_COLUMNS,
    MESH_MEASURES,
    YES_NO_COLUMNS,
)
from remorph_nb.geometry.units import conversion_factor
from remorph_nb.io.names import usual_spellings
from remorph_nb.io.summaries import without_summary
from remorph_nb.tables.reading import find_column, numbers, read_table, require_column, text_table
from remorph_nb.tables.spreadsheet import restored
from remorph_nb.tables.vocabulary import (
    SPECIMEN_HEADINGS,
    heading_key,
    is_missing,
    known_labels,
    yes_or_no,
)

KEYS = ["Specimen", "BreakNo"]
END_NAMES = ["ep1", "ep2"]
END_COORDINATES = [f"{end}_{axis}" for end in END_NAMES for axis in "xyz"]
# From the highest to the lowest.
GROUPINGS = ("Group", "Individual", "Carcass", "Feeding", "Parent bone", "Bone ID", "Bone")
FRAGMENT_HEADINGS = (
    *("Specimen", "Specimen ID", "Mesh Name", "Fragment", "Fragment ID"),
    *SPECIMEN_HEADINGS,
)
# The power of length in each measure that has a unit of length.
LENGTH_POWERS = {"Surface Area": 2, "Volume": 3} | dict.fromkeys(
    ["ArcLength", "EuclideanLength", *EXTENTS, *END_COORDINATES, *"xyz", "Radius"], 1
)

_HEADINGS = {
    "Specimen": FRAGMENT_HEADINGS,
    "BreakNo": ("BreakNo", "Break #", "Break Number"),
    "Angle": ("Angle", "Fracture Angle", "Break Angle"),
    "STD": ("STD", "SD"),
    "EuclideanLength": ("EuclideanLength", "Chord Length"),
    "trab": ("trab", "Trabecular", "Trabecular Bone"),
    "agent": ("Agent", "Effector", "ActorTaxon"),
    "species": ("Common", "Species"),
}
_WITH_UNIT = re.compile(r"(?i)(.+?)(\s*[(\[].*[)\]]|[ _](?:[mc]m\^?[23²³]?|deg(?:rees)?|rad))")
# A skeletal element, in full or as zooarchaeologists shorten it, with no number of its own.
_ELEMENT = re.compile(
    r"(?i)(?:\D*\b)?(?:f[eé]m|h[uú]m|tib|rad|uln|fib|meta|m[tc]|long|rib|indet|unid|unk|shaft"
    r"|(?:fm|hm|ta|ti|rd|ru|ul|mp|lb|lbsf?)\b)\D*|(?:meta(?:carp|tars)\w*|m[tc]) ?[1-5]"
)
_AGENTS = {
    **dict.fromkeys(("hsanv", "homo sapiens", "human", "percussion", "hammerstone"), "hominin"),
    "teeth": "carnivore",
}
_INTERIOR_EDGES = {"endosteal": False, "break": True}
_POSITIVE = ["Count", "ArcLength", *MESH_MEASURES]
_HIGHEST = dict.fromkeys([*ANGLE_MEASURES, "Angle"], 180) | {
    "ArcAngle": 90,
    "EuclideanLength": np.inf,
}


@dataclass(frozen=True)
class Sheet:
    """What one file says about fragments, about breaks, and about single angles."""

    file: str
    fragments: pd.DataFrame
    breaks: pd.DataFrame | None = None
    angles: pd.DataFrame | None = None
    grouping: str | None = None
    cautions: tuple[str, ...] = ()


def read_sheet(
    source: Path | pd.DataFrame,
    group: str | None = None,
    decimal: str | None = None,
    unit: str = "mm",
) -> Sheet:
    """Read a table with a row per fragment, per break or per angle, as its rows show.

    Lengths come back in mm. They are in `unit`, unless their heading names another.
    """
    table = _units_from_headings(table_of(source, decimal), unit)
    file = table.attrs["file"]
    if table.empty:
        raise RemorphError(f"{file} has headings but no rows.")
    rows = pd.DataFrame({"Specimen": _text(table, require_column(table, *FRAGMENT_HEADINGS))})
    rows["Specimen"] = rows["Specimen"].map(_mesh_stem, na_action="ignore")
    require_filled(table, rows)
    grouping, cautions = _grouping(table, group)
    whole = _columns(table, [*FRAGMENT_COLUMNS, "agent", "species"])
    if grouping:
        whole["bone"] = one_spelling(_text(table, require_column(table, grouping)))
    fragments = _one_value_each(table, rows, whole)
    sheet = Sheet(file, fragments, None, None, grouping if "bone" in fragments else None)
    if not find_column(table, *_HEADINGS["BreakNo"]):
        return replace(sheet, cautions=cautions)

    rows["BreakNo"] = _break_numbers(table)
    measures = _columns(table, [*BREAK_COLUMNS, *END_NAMES, *END_COORDINATES])
    angles = _columns(table, ["Angle", *"xyz", "Radius"]).dropna(axis=1, how="all")
    repeated = rows.duplicated(keep=False)
    if "Angle" in angles and ("x" in angles or repeated.any()):
        angles = rows.join(angles)
        require_filled(table, angles)
        if (twice := angles.duplicated(keep=False)).any() and "x" in angles:
            raise rows_error(table, twice, "the same measurement stands twice. Remove the copies.")
        sheet = replace(sheet, angles=angles.set_index(KEYS))
    elif repeated.any():
        raise rows_error(table, repeated, "a break has several rows. Give each its own number.")
    elif "Angle" in angles and "Mean" not in measures:
        require_filled(table, angles[["Angle"]])
        measures["Mean"] = angles["Angle"]
    return replace(sheet, breaks=_one_value_each(table, rows, measures), cautions=cautions)


def table_of(source: str | Path | pd.DataFrame, decimal: str | None = None) -> pd.DataFrame:
    """The text cells of a data frame, or of a file without its rows of totals."""
    if isinstance(source, pd.DataFrame):
        return text_table(source, "The table")
    return without_summary(read_table(source, decimal=decimal))


def names_elements(table: pd.DataFrame, heading: str) -> bool:
    """Whether a column headed Bone says "femur" or "tibia", and so not which bone it was."""
    words = _text(table, heading).dropna()
    return heading_key(heading) == "bone" and bool(words.str.fullmatch(_ELEMENT).mean() > 0.5)


def _grouping(table: pd.DataFrame, group: str | None) -> tuple[str | None, tuple[str, ...]]:
    """The highest grouping that the table has, and a caution if its only one is none."""
    for name in (group,) if group else GROUPINGS:
        if heading := find_column(table, name):
            if group or not names_elements(table, heading):
                return name, ()
            return None, (
                f"The column {heading} names skeletal elements, so it does not group the "
                "fragments. If you know which come from one bone, add a column headed Bone ID.",
            )
    return None, ()


def _units_from_headings(table: pd.DataFrame, unit: str) -> pd.DataFrame:
    """Head ``Volume (cm3)`` as ``Volume``, and note in ``attrs`` how many mm each unit is."""
    names = [*LENGTH_POWERS, *ANGLE_MEASURES, "ArcAngle", "Angle"]
    measures = {heading_key(head): name for name in names for head in _HEADINGS.get(name, (name,))}
    bare, units = {}, dict.fromkeys(LENGTH_POWERS, unit)
    for heading in table.columns:
        if (found := _WITH_UNIT.fullmatch(heading)) and heading_key(found[1]) in measures:
            name, stated = measures[heading_key(found[1])], heading_key(found[2]).rstrip("23")
            if not re.fullmatch("[mc]?m" if name in units else "(deg(rees?)?)?", stated):
                raise RemorphError(
                    f"{table.attrs['file']}, column {heading!r}: measures must be in mm, cm, m or "
                    "degrees. Convert the values, or rename the column to leave it out."
                )
            bare[heading] = found[1]
            units |= {name: stated} if name in units else {}
    table = table.rename(columns=bare)
    table.attrs["millimetres"] = {name: conversion_factor(units[name], "mm") for name in units}
    return table


def _mesh_stem(name: str) -> str:
    """A mesh's name without the suffix of its file."""
    return re.sub(r"(?i)\.(ply|stl|obj)$", "", name)


def rows_error(table: pd.DataFrame, rows: pd.Series, message: str) -> RemorphError:
    """An error that names the file and the lines where the mask `rows` is true."""
    lines = rows.index[rows]
    where = f"{'lines' if len(lines) > 1 else 'line'} {listed(lines)}"
    return RemorphError(f"{table.attrs['file']}, {where}: {message}")


def require_filled(table: pd.DataFrame, values: pd.DataFrame) -> None:
    """Refuse gaps in `values`, which are indexed by the lines of `table`."""
    for name in values.columns[values.isna().any()]:
        raise rows_error(
            table, values[name].isna(), f"{name} is empty. Fill it in, or remove the row."
        )


def one_spelling(words: pd.Series) -> pd.Series:
    """Spell alike the names of a class or group that differ only in case."""
    changes = usual_spellings(words)
    return words.map(lambda word: changes.get(word, word))


def _text(table: pd.DataFrame, heading: str) -> pd.Series:
    cells = table[heading].map(lambda cell: restored(" ".join(cell.split())))
    return cells.mask(cells.map(is_missing))


def _columns(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Those of the named columns that the table has, converted."""
    found = {name: find_column(table, *_HEADINGS.get(name, (name,))) for name in names}
    converted = {name: _values(table, name, head) for name, head in found.items() if head}
    return pd.DataFrame(converted, table.index)


def _values(table: pd.DataFrame, name: str, heading: str) -> pd.Series:
    if name in END_NAMES:
        return _text(table, heading)
    if name == "species":
        return one_spelling(_text(table, heading))
    if name == "agent":
        return known_labels(_text(table, heading).str.lower().replace(_AGENTS))
    if name in YES_NO_COLUMNS:
        words = _text(table, heading)
        meaning = _INTERIOR_EDGES.get if name == "interior_edge" else yes_or_no
        values = words.str.lower().map(meaning).astype(float)
        if (strange := values.isna() & words.notna()).any():
            allowed = " or ".join(YES_NO_COLUMNS[name])
            message = f"{heading} cannot be {words[strange].iloc[0]!r}. Write {allowed}."
            raise rows_error(table, strange, message)
        return values
    values = pd.Series(numbers(table, heading), table.index)
    if name in _POSITIVE and (values <= 0).any():
        raise rows_error(table, values <= 0, f"{heading} must be above 0. Correct it.")
    if name in _HIGHEST and (outside := (values < 0) | (values > _HIGHEST[name])).any():
        raise rows_error(table, outside, f"{heading} must lie from 0 to {_HIGHEST[name]}.")
    return values * table.attrs["millimetres"].get(name, 1) ** LENGTH_POWERS.get(name, 0)


def _break_numbers(table: pd.DataFrame) -> pd.Series:
    values = _columns(table, ["BreakNo"])["BreakNo"]
    if (wrong := (values % 1 != 0) | (values.abs() > 1e9)).any():
        raise rows_error(table, wrong, "the break's number must be a whole number.")
    return values.astype(int)


def _one_value_each(table: pd.DataFrame, keys: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """One value per fragment or break, which may be written on any or all of its rows."""
    values = values.dropna(axis=1, how="all")
    grouped = values.groupby([keys[key] for key in keys])
    for name in values:
        if (several := grouped[name].transform("nunique") > 1).any():
            first = keys[several].iloc[0]
            theirs = (keys == first).all(axis=1)
            owner = " break ".join(map(str, first))
            found = listed(values.loc[theirs, name].dropna().unique())
            raise rows_error(table, theirs, f"{owner} has more than one {name}: {found}. Keep one.")
    may_be_empty = ["agent", "species", "Volume"]
    if needed := [name for name in values if name not in may_be_empty]:
        require_filled(table, grouped[needed].transform("first"))
    return grouped.first()
