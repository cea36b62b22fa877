"""Finding the coordinates among a table's columns."""

import re
from dataclasses import dataclass, field

import pandas as pd

from remorph_nb.errors import RemorphError, listed
from remorph_nb.io.options import ReadOptions
from remorph_nb.tables.reading import holds_numbers
from remorph_nb.tables.source import NotLandmarks
from remorph_nb.tables.spreadsheet import restored
from remorph_nb.tables.vocabulary import LANDMARK_HEADINGS, SPECIMEN_HEADINGS, heading_key

_AXIS_LAST = re.compile(r"(?is)(.+?)[ _.:-]?([xyz])")
_AXIS_FIRST = re.compile(r"(?is)([xyz])(?:[ _.:-]|(?=\d))(.+)")
_UNIT = re.compile(r"(?i)\s*[(\[]\s*([a-zµμ]+)\s*[)\]]$|(?<=[xyz\d])[ _]([mcuµμ]m)$")
_LIKE_Z = re.compile(r"(?i)(?<![a-z])z(?![a-z])")
_ENDINGS = ("_x", "_y", "_z")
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


def natural_key(text: str) -> list[object]:
    """A key that sorts LM2 before LM10."""
    parts = re.split(r"([0-9]{1,18})", text.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def are_numbered_alike(labels: list[str]) -> bool:
    """Whether labels differ only in the number that ends them."""
    return len({re.sub(r"[0-9]+$", "#", label) for label in labels}) == 1


def in_numeric_order(labels: list[str]) -> list[str]:
    """Sort labels that differ only in a number; leave any others in the file's order."""
    return sorted(labels, key=natural_key) if are_numbered_alike(labels) else labels


def with_axis_row(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The data and their headings, joining a second row of x, y, z to the names above it."""
    headings = [restored(heading) for heading in table.columns]
    below = [cell.lower() for cell in table.iloc[0]] if len(table) else []
    if below.count("x") < 2 or below.count("x") != below.count("y"):
        return table, headings
    name = ""
    for position, axis in enumerate(below):
        name = headings[position] or name
        is_axis = axis in ("x", "y", "z")
        own = headings[position] or table.iat[0, position]
        headings[position] = f"{name}_{axis}" if is_axis else own
    return table.iloc[1:], headings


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
    if single and any(heading_key(heading) in LANDMARK_HEADINGS for heading in headings):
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
    keys = [key * text[:1].isalpha() for key, text in zip(keys, headings, strict=True)]
    for letters, axes in _ONE_POINT.items():
        if all(keys.count(letter) == 1 for letter in letters):
            columns = [keys.index(letter) for letter in letters]
            return Layout(columns, len(letters), wide=False, axes=axes)
    return None


def _paired(table: pd.DataFrame, headings: list[str]) -> Layout | None:
    """Headings such as x1, LM1x or nasion_x, in any order."""

    def grouped(pattern: re.Pattern[str], name: int, axis: int) -> dict[str, list[tuple[str, int]]]:
        groups: dict[str, list[tuple[str, int]]] = {}
        for position, heading in enumerate(headings):
            if found := pattern.fullmatch(heading):
                groups.setdefault(found[name], []).append((found[axis].lower(), position))
        # "Sex" and "Family" end in x and y too, but have no partner.
        stems = {re.sub("[0-9]+", "", name) for name, axes in groups.items() if len(axes) > 1}
        return {
            name: sorted(axes)
            for name, axes in groups.items()
            if re.sub("[0-9]+", "", name) in stems
        }

    groups = max(grouped(_AXIS_LAST, 1, 2), grouped(_AXIS_FIRST, 2, 1), key=len)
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
    count = len(columns)
    # Numbers under headings that are different words are measurements, not coordinates.
    stems = {re.sub(r"[\d\W_]+", "", headings[column]) for column in columns}
    if count < 2 or not len(table) or (len(stems) > 1 and not options.dims):
        raise NotLandmarks(
            f"{file}: this is no landmark format "
            "that is known here. If it is a table, head the coordinates' "
            "columns x, y, z or x1, y1, z1..., or give dims=2 or dims=3."
        )
    if count <= 3 and options.dims in (None, count):
        return Layout(columns, count, wide=False)
    if not options.dims:
        raise RemorphError(
            f"{file}: the headings do not say which of {count} numeric columns is x, y or z. Give "
            "dims=2 or dims=3 (and columns='blocked' if all x stand before all y)."
        )
    if count % options.dims or columns != list(range(columns[0], columns[0] + count)):
        raise RemorphError(
            f"{file}: its {count} numeric columns are not one run of {options.dims}D landmarks. "
            "Head the coordinates x1, y1..., or remove the other numeric columns."
        )
    if options.columns == "blocked":
        step = count // options.dims
        columns = [column for start in range(step) for column in columns[start::step]]
    note = f"{count} columns were taken by place, {options.columns or 'interleaved'}."
    return Layout(columns, options.dims, wide=True, notes=[note])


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
