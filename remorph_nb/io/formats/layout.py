"""Finding the coordinates among a table's columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError, listed
from remorph_nb.io.names import are_numbered_alike, in_numeric_order, natural_key
from remorph_nb.io.options import ReadOptions
from remorph_nb.tables.numbers import is_number
from remorph_nb.tables.reading import holds_numbers
from remorph_nb.tables.source import NotLandmarks
from remorph_nb.tables.spreadsheet import restored
from remorph_nb.tables.vocabulary import (
    KNOWN_HEADINGS,
    LANDMARK_HEADINGS,
    SPECIMEN_HEADINGS,
    heading_key,
)

_AXIS_LAST = re.compile(r"(?is)(.+?)[ _.:-]?([xyz])")
_AXIS_FIRST = re.compile(r"(?is)([xyz])[ _.:-]?(.+)")
_UNIT = re.compile(r"(?i)\s*[(\[]\s*([a-zµμ]+)\s*[)\]]$|(?<=[xyz\d])[ _]([mcuµμ]m)$")
_UNIT_CELL = re.compile(r"[(\[]?([mcuµμ]m|px|pixels?)[)\]]?")
_LIKE_Z = re.compile(r"(?i)(?<![a-z])z(?![a-z])")
_ENDINGS = ("_x", "_y", "_z")
IMAGEJ_MEASURES = ["area", "mean", "min", "max", "stddev", "intden", "xm", "bx", "ch", "counter"]
_ONE_POINT = {"xyz": None, "lps": "LPS", "ras": "RAS", "xy": None}


@dataclass
class Layout:
    """Column positions of the coordinates, landmark by landmark.

    A table has a row per specimen (`wide`) or else a row per point.
    """

    columns: list[int]
    dims: int
    wide: bool
    labels: list[str] = field(default_factory=list)
    axes: str | None = None
    units: str | None = None
    notes: list[str] = field(default_factory=list)


def with_headings(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The data and their headings, joining two rows of headings into one."""
    upper = [restored(heading) for heading in table.columns]
    lower = [restored(cell) for cell in table.iloc[0]] if len(table) else []
    if _names_axes(lower) and not any(map(is_number, lower)):
        return table.iloc[1:], _joined(upper, lower)
    units = [f" ({found[1]})" if (found := _UNIT_CELL.fullmatch(cell)) else "" for cell in lower]
    if sum(map(bool, units)) > 1 and not any(map(is_number, lower)):
        return table.iloc[1:], [heading + unit for heading, unit in zip(upper, units, strict=True)]
    # Names with gaps between them, above a full row of headings, may have passed for a title.
    title = next(reversed(table.attrs["title"].values()), ())
    starts = [position for position, heading in enumerate(upper) if heading.lower() == "x"]
    above = [*title, *[""] * len(upper)][: len(upper)]
    if starts and all(above[n] for n in starts) and sum(map(bool, above)) > 1:
        return table, _joined(above, upper)
    return table, upper


def _names_axes(cells: Sequence[str]) -> bool:
    """Whether these cells are headings of coordinates: x, y, z or x1, y1, x2, y2."""
    letters = [cell.lower() for cell in cells]
    paired = sum(len(axes) > 1 for axes in _axis_groups(cells).values())
    return ("x" in letters and "y" in letters) or paired > 1


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """One heading for each column. A merged cell above stands in its first column only."""
    letters = [cell.lower() for cell in lower]
    coordinates = {position for axes in _axis_groups(lower).values() for _, position in axes}
    upper_is_enough, wide = _names_axes(upper), letters.count("x") > 1
    headings, name = [], ""
    for position, (top, own) in enumerate(zip(upper, lower, strict=True)):
        name = top or name
        if position in coordinates:
            headings.append(top if upper_is_enough else own)
        elif letters[position] in ("x", "y", "z"):
            headings.append(top if upper_is_enough else f"{name}_{own}" if wide else own)
        else:
            telling = heading_key(top) in KNOWN_HEADINGS and heading_key(own) not in KNOWN_HEADINGS
            headings.append(top if telling or not own else own)
    return headings


def has_specimens_in_columns(table: pd.DataFrame) -> bool:
    """Whether the rows, not the columns, are named X apex, Y apex..., as Viewbox exports them."""
    rows = table.head(60).to_numpy()
    if not len(rows) or _names_axes([*table.columns]) or _names_axes([*rows[0]]):
        return False
    return any(_names_axes([*column]) for column in rows.T[:2])


def find_layout(table: pd.DataFrame, headings: list[str], options: ReadOptions) -> Layout:
    """Pair columns by their headings or, failing that, by their places."""
    units = [
        found[1] or found[2] if (found := _UNIT.search(heading)) else None for heading in headings
    ]
    bare = [_UNIT.sub("", heading) for heading in headings]
    layout = _by_heading(table, bare) or _by_place(table, headings, options)
    stated = {units[column] for column in layout.columns}
    if len(stated) > 1:
        raise RemorphError(f"{_top(table)}: its headings give different units. Use one.")
    layout.units = stated.pop()
    return layout


def _top(table: pd.DataFrame) -> str:
    return f"{table.attrs['file']}, line {table.attrs['first line']}"


def _by_heading(table: pd.DataFrame, headings: list[str]) -> Layout | None:
    single = _one_point(headings)
    depths = [heading for heading in headings if _LIKE_Z.search(heading)]
    if single and single.dims == 2 and depths:
        raise RemorphError(
            f"{_top(table)}: beside x and y, {listed(map(repr, depths))} may be a third "
            "coordinate. Head exactly one column z or, if the data are 2D, choose another name."
        )
    # A long table, or ImageJ's results, whose other columns (BX, BY, XM, YM) only look like pairs.
    if single and {*map(heading_key, headings)} & {*LANDMARK_HEADINGS, *IMAGEJ_MEASURES}:
        return single
    # x, y, z, x, y, z..., which R and pandas rename to x, y, z, x.1, y.1, z.1...
    letters = [re.sub(r"\.[0-9]+$", "", heading).lower() for heading in headings]
    spelled = "".join(letter if letter in ("x", "y", "z") else "-" for letter in letters)
    run = re.fullmatch(r"-*((xyz){2,}|(xy){2,})-*", spelled)
    if run and len(headings[run.start(1)]) == 1:
        return Layout(list(range(*run.span(1))), 3 if run[2] else 2, wide=True)
    paired = _paired(table, headings)
    if paired and single:
        raise RemorphError(
            f"{_top(table)}: there are plain x and y columns as well as a pair for each landmark. "
            "Rename those that hold no landmarks."
        )
    return paired or single


def _one_point(headings: list[str]) -> Layout | None:
    keys = [re.sub("coord(inate)?|pos(ition)?", "", heading_key(text)) for text in headings]
    keys = [key if text[:1].isalpha() else "" for key, text in zip(keys, headings, strict=True)]
    for letters, axes in _ONE_POINT.items():
        if all(keys.count(letter) == 1 for letter in letters):
            columns = [keys.index(letter) for letter in letters]
            return Layout(columns, len(letters), wide=False, axes=axes)
    return None


def _axis_groups(headings: Sequence[str]) -> dict[str, list[tuple[str, int]]]:
    """For each landmark in headings such as x1, LM1x or Xnasion: its axes and their columns."""

    def grouped(pattern: re.Pattern[str], name: int, axis: int) -> dict[str, list[tuple[str, int]]]:
        groups: dict[str, list[tuple[str, int]]] = {}
        for position, heading in enumerate(headings):
            if found := pattern.fullmatch(heading):
                groups.setdefault(found[name], []).append((found[axis].lower(), position))
        # "Sex" and "Year" have an axis too, but no partner.
        partnered = (name for name, axes in groups.items() if len(dict(axes)) > 1)
        stems = {re.sub("[0-9]+", "", name) for name in partnered}
        return {
            name: sorted(axes)
            for name, axes in groups.items()
            if re.sub("[0-9]+", "", name) in stems
        }

    return max(grouped(_AXIS_LAST, 1, 2), grouped(_AXIS_FIRST, 2, 1), key=len)


def _paired(table: pd.DataFrame, headings: list[str]) -> Layout | None:
    """A column for each axis of each landmark, in any order."""
    groups = _axis_groups(headings)
    letters = {name: "".join(axis for axis, _ in axes) for name, axes in groups.items()}
    if len(groups) < 2 or not any(found.startswith("xy") for found in letters.values()):
        return None
    wanted = "xyz" if any("z" in found for found in letters.values()) else "xy"
    paired = {position for axes in groups.values() for _, position in axes}
    strays = [h[:-2] for n, h in enumerate(headings) if n not in paired and h[-2:] in _ENDINGS]
    if odd := [name for name, found in letters.items() if found != wanted] + strays:
        raise RemorphError(
            f"{_top(table)}: landmark {listed(odd)} needs exactly one column for each of "
            f"{', '.join(wanted)}. Correct the headings."
        )
    labels = in_numeric_order(list(groups))
    columns = [position for label in labels for _, position in groups[label]]
    return Layout(columns, len(wanted), wide=True, labels=labels)


def _by_place(table: pd.DataFrame, headings: list[str], options: ReadOptions) -> Layout:
    file = _top(table)
    sample = table.head(200).to_numpy()
    numeric = [holds_numbers(column) for column in sample.T]
    for position, heading in enumerate(headings):
        numeric[position] &= heading_key(heading) not in SPECIMEN_HEADINGS + LANDMARK_HEADINGS
    if layout := _sparse(headings, numeric):
        return layout
    columns = [position for position, is_numeric in enumerate(numeric) if is_numeric]
    if (
        len(table)
        and len(columns) > 2
        and columns[0] == 0
        and _identify(sample[:, 0], sample[:, 1:])
    ):
        columns = columns[1:]
    columns = _coordinate_run(headings, columns, options.dims)
    count = len(columns)
    if count < 2 or not len(table):
        raise NotLandmarks(
            f"{file}: this is no landmark format that is known here. If it is a table of "
            "landmarks, head the coordinates' columns x, y, z or x1, y1, z1..."
        )
    if count <= 3 and options.dims in (None, count):
        return Layout(columns, count, wide=False)
    if _rows_are_level(sample[:, columns]):
        raise RemorphError(
            f"{file}: the numbers in each row are nearly equal, so each column seems to be a "
            "specimen. If so, set the reading options columns='specimens' and dims=2 or dims=3."
        )
    if not options.dims:
        raise RemorphError(
            f"{file}: the headings do not say which of {count} numeric columns is x, y or z. If "
            "each row is a specimen, set the reading option dims=2 or dims=3, and add "
            "columns='blocked' if all x stand before all y. If each column is a specimen, add "
            "columns='specimens'."
        )
    if count % options.dims or columns != list(range(columns[0], columns[0] + count)):
        raise RemorphError(
            f"{file}: its {count} numeric columns are not one run of {options.dims}D landmarks. "
            "Head the coordinates x1, y1..., or remove the other numeric columns."
        )
    if are_numbered_alike([headings[column] for column in columns]):
        columns.sort(key=lambda column: natural_key(headings[column]))
    if options.columns == "blocked":
        step = count // options.dims
        columns = [column for start in range(step) for column in columns[start::step]]
    order = "blocked" if options.columns == "blocked" else "interleaved"
    note = f"{count} columns were taken by place, {order}."
    return Layout(columns, options.dims, wide=True, notes=[note])


def _coordinate_run(headings: list[str], numeric: list[int], dims: int | None) -> list[int]:
    """The numeric columns that are coordinates. One with a word to itself is a measurement."""
    stems = {column: re.sub(r"(?i)[\d\W_xyz]+", "", headings[column]) for column in numeric}
    if len(set(stems.values())) < 2 or len(numeric) == dims:
        return numeric
    runs = [run for _, members in groupby(numeric, stems.get) if len(run := list(members)) > 1]
    if len(runs) == 1:  # as ProcCoord1, ProcCoord2... after Centroid Size
        return runs[0] if len(runs[0]) > 3 else []
    return [column for run in runs for column in run] if {*map(len, runs)} == {dims} else []


def _rows_are_level(cells: np.ndarray) -> bool:
    """Whether the values differ between rows, but hardly within them. No specimen does that."""
    texts = pd.Series(cells[:, :200].ravel()).str.replace(",", ".")
    values = pd.DataFrame(pd.to_numeric(texts, errors="coerce").to_numpy().reshape(len(cells), -1))
    return len(cells) > 5 and values.std(axis=1).median() < 0.2 * values.mean(axis=1).std()


def _identify(first: list[str], rest: list[list[str]]) -> bool:
    """Whether a first column of numbers names the rows instead of holding a coordinate."""
    if not all(cell.isdecimal() for cell in first):
        return False
    counting = list(first) in ([str(n + start) for n in range(len(first))] for start in (0, 1))
    fractions = not all(re.fullmatch(r"-?\d*|NA", cell) for cell in rest[0])
    return counting or len(rest[0]) > 3 or (fractions and len(rest[0]) == 3)


def _sparse(headings: list[str], numeric: list[bool]) -> Layout | None:
    """One heading above each landmark's 2 or 3 columns, as merged cells give."""
    marks = "".join(
        "-" if not n else "H" if h else "." for h, n in zip(headings, numeric, strict=True)
    )
    found = re.search(r"(H\.\.){2,}(?!\.)|(H\.){2,}(?!\.)", marks)
    if not found or "H." in marks[: found.start()] + "-" + marks[found.end() :]:
        return None
    dims = 3 if found[1] else 2
    labels = headings[found.start() : found.end() : dims]
    return Layout(list(range(*found.span())), dims, wide=True, labels=labels)
