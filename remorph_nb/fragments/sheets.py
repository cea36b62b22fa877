"""Reading one table of fragments, of breaks or of goniometer angles, with its values checked."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError, listed
from remorph_nb.fragments.assemblage import (
    ANGLE_MEASURES,
    BREAK_COLUMNS,
    BREAK_MEASURES,
    FRAGMENT_COLUMNS,
    MESH_MEASURES,
    YES_NO_COLUMNS,
)
from remorph_nb.io.names import usual_spellings
from remorph_nb.io.summaries import without_summary
from remorph_nb.tables.numbers import MISSING_WORDS
from remorph_nb.tables.reading import find_column, heading_key, numbers, read_table, require_column

KEYS = ["Specimen", "BreakNo"]
END_NAMES = ["ep1", "ep2"]
END_COORDINATES = [f"{end}_{axis}" for end in END_NAMES for axis in "xyz"]
# From the highest to the lowest.
GROUPINGS = ("Group", "Individual", "Carcass", "Feeding", "Parent bone", "Bone ID", "Bone")

_HEADINGS = {
    "Specimen": ("Specimen", "Specimen ID", "Mesh Name", "Fragment", "Fragment ID", "ID"),
    "BreakNo": ("BreakNo", "Break #", "Break Number"),
    "STD": ("STD", "SD"),
    "EuclideanLength": ("EuclideanLength", "Chord Length"),
    "trab": ("trab", "Trabecular", "Trabecular Bone"),
    "agent": ("Agent", "Effector", "ActorTaxon"),
    "species": ("Common", "Species"),
}
_WITH_UNIT = re.compile(r"(?i)(.+?)(\s*[(\[].*[)\]]|[ _](?:[mc]m\^?[23²³]?|deg(?:rees)?|rad))")
_AGENTS = {
    **dict.fromkeys(("hsanv", "homo sapiens", "human", "percussion", "hammerstone"), "hominin"),
    "teeth": "carnivore",
}
_YES_NO = {
    **dict.fromkeys(("false", "no", "n", "f", "absent", "0", "0.0"), 0.0),
    **dict.fromkeys(("true", "yes", "y", "t", "present", "1", "1.0"), 1.0),
}
_WORDS = dict.fromkeys(YES_NO_COLUMNS, _YES_NO) | {
    "interior_edge": {"endosteal": 0.0, "break": 1.0}
}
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


def read_sheet(path: Path, group: str | None = None, decimal: str | None = None) -> Sheet:
    """Read a table with a row per fragment, per break or per angle, as its headings show."""
    table = _without_units(without_summary(read_table(path, decimal=decimal)))
    if table.empty:
        raise RemorphError(f"{path.name} has headings but no rows.")
    rows = pd.DataFrame({"Specimen": _text(table, require_column(table, *_HEADINGS["Specimen"]))})
    rows["Specimen"] = rows["Specimen"].map(_mesh_stem, na_action="ignore")
    require_filled(table, rows)
    groupings = (group,) if group else GROUPINGS
    grouping = next((name for name in groupings if find_column(table, name)), None)
    about_fragments = _columns(table, [*FRAGMENT_COLUMNS, "agent", "species"])
    if grouping:
        about_fragments["bone"] = one_spelling(_text(table, require_column(table, grouping)))
    fragments = _per_fragment(table, rows["Specimen"], about_fragments.dropna(axis=1, how="all"))
    grouping = grouping if "bone" in fragments else None
    if not find_column(table, *_HEADINGS["BreakNo"]):
        return Sheet(path.name, fragments, grouping=grouping)

    rows["BreakNo"] = _break_numbers(table)
    if find_column(table, "Angle"):
        rows = rows.join(_columns(table, ["Angle", *"xyz"]))
        require_filled(table, rows)
        if (twice := rows.duplicated(keep=False)).any() and "x" in rows:
            raise rows_error(table, twice, "the same measurement stands twice. Remove the copies.")
        return Sheet(path.name, fragments, angles=rows.set_index(KEYS), grouping=grouping)
    if (twice := rows.duplicated(keep=False)).any():
        raise rows_error(table, twice, "a break has several rows. Give each its own number.")
    measures = _columns(table, [*BREAK_COLUMNS, *END_NAMES, *END_COORDINATES])
    rows = rows.join(measures.dropna(axis=1, how="all"))
    require_filled(table, rows)
    return Sheet(path.name, fragments, rows.set_index(KEYS), grouping=grouping)


def _without_units(table: pd.DataFrame) -> pd.DataFrame:
    """Head ``Volume (mm3)`` as ``Volume``, and refuse a measure in any other unit."""
    measures = [*BREAK_MEASURES, *MESH_MEASURES, *END_COORDINATES, "Angle", *"xyz"]
    keys = {heading_key(head) for name in measures for head in _HEADINGS.get(name, (name,))}
    bare = {}
    for heading in table.columns:
        if (found := _WITH_UNIT.fullmatch(heading)) and heading_key(found[1]) in keys:
            if not re.fullmatch(r"(mm[23]?|deg(rees?)?)?", heading_key(found[2])):
                raise RemorphError(
                    f"{table.attrs['file']}, column {heading!r}: measures must be in millimetres "
                    "and degrees. Convert the values, or rename the column to leave it out."
                )
            bare[heading] = found[1]
    return table.rename(columns=bare)


def _mesh_stem(name: str) -> str:
    """A mesh's name without the suffix of its file."""
    return re.sub(r"(?i)\.(ply|stl|obj)$", "", name)


def rows_error(table: pd.DataFrame, rows: pd.Series, message: str) -> RemorphError:
    """An error that names the file and the lines where the mask `rows` is true."""
    lines = rows.index[rows]
    where = f"line{'s' * (len(lines) > 1)} {listed(lines)}"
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
    cells = table[heading].map(lambda cell: " ".join(cell.split()))
    return cells.mask(cells.str.lower().isin(MISSING_WORDS))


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
        return _text(table, heading).str.lower().replace(_AGENTS)
    if name in _WORDS:
        words = _text(table, heading)
        values = words.str.lower().map(_WORDS[name]).astype(float)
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
    return values


def _break_numbers(table: pd.DataFrame) -> pd.Series:
    values = _columns(table, ["BreakNo"])["BreakNo"]
    if (wrong := (values % 1 != 0) | (values.abs() > 1e9)).any():
        raise rows_error(table, wrong, "the break's number must be a whole number.")
    return values.astype(int)


def _per_fragment(table: pd.DataFrame, specimens: pd.Series, values: pd.DataFrame) -> pd.DataFrame:
    """One value per fragment, which may be written on any or all of its rows."""
    grouped = values.groupby(specimens)
    for name in values:
        if (several := grouped[name].transform("nunique") > 1).any():
            specimen = specimens[several].iloc[0]
            theirs = specimens == specimen
            found = listed(values.loc[theirs, name].dropna().unique())
            raise rows_error(
                table, theirs, f"{specimen} has more than one {name}: {found}. Keep one."
            )
    may_be_empty = ["agent", "species", "Volume"]
    if needed := [name for name in values if name not in may_be_empty]:
        require_filled(table, grouped[needed].transform("first"))
    return grouped.first()
