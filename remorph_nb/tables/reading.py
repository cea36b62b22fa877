"""The one reader of CSV, TSV and xlsx tables, as people save them.

Cells stay text, so that 007 is not 7; `numbers` converts the columns that hold numbers.
"""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby, islice, pairwise, zip_longest
from pathlib import Path
from statistics import median_high, mode

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError, listed
from remorph_nb.landmarks import Floats
from remorph_nb.tables import limits
from remorph_nb.tables.numbers import is_number, mark_meanings, parse_number
from remorph_nb.tables.source import NotLandmarks, Source
from remorph_nb.tables.spreadsheet import restored
from remorph_nb.tables.vocabulary import (
    KNOWN_HEADINGS,
    MISSING_WORDS,
    heading_key,
    matching_headings,
)
from remorph_nb.tables.workbook import sheet_rows

Cells = tuple[str, ...]  # not lists, which the garbage collector would walk again and again
Row = tuple[int, Cells]
BLOCK_CELLS = 200_000
SAMPLE_ROWS = 60


class _NoCell(str):
    """Fills a row that ends early. It is empty as text, but no proof of a missing number."""


def read_table(
    path: str | Path, *, decimal: str | None = None, faults: dict[int, str] | None = None
) -> pd.DataFrame:
    """Read a table as stripped text cells, indexed by the file's line numbers.

    The delimiter, a title above the headings and blank rows are recognised. Empty cells are "".
    ``attrs["file"]`` holds the file's name.

    Parameters
    ----------
    decimal : {".", ","}, optional
        Needed when the table's own numbers do not show which mark is the decimal one.
    faults : dict, optional
        If given, a row with too many cells is cut to fit instead of stopping the reading, and its
        message is stored here under its line.
    """
    return pd.concat(list(table_blocks(Source.open(path), None, decimal, faults=faults)))


def text_table(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """A data frame as `read_table` would give its CSV file, which messages will call `name`."""
    table = frame.astype(object).where(frame.notna(), "").map(str).rename(columns=str)
    table.attrs = {"file": name}
    return table.set_axis(range(2, len(table) + 2))


def table_blocks(
    source: Source,
    sheet: str | None,
    decimal: str | None,
    headings_optional: bool = False,
    faults: dict[int, str] | None = None,
) -> Iterator[pd.DataFrame]:
    """`read_table` in blocks of rows, so that a large table is never all held as text cells."""
    if decimal not in (None, ".", ","):
        raise RemorphError(f"decimal must be '.' or ',', not {decimal!r}.")
    delimiter = "" if source.is_zip else _delimiter(source)
    found = _text_rows(source, delimiter) if delimiter else sheet_rows(source, sheet)
    rows = (row for row in found if any(row[1]))
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        raise NotLandmarks(f"{source.name} is empty.")
    top = _title_length([cells for _, cells in sample])
    title, sample = dict(sample[:top]), sample[top:]
    if len(sample) > 1 and _are_two_heading_rows(sample[0][1], sample[1][1]):
        (upper_line, upper), (line, lower) = sample[:2]
        title[upper_line] = upper
        merged = tuple(own or above for own, above in zip_longest(lower, upper, fillvalue=""))
        sample[:2] = [(line, merged)]
    first_line, first = sample[0]
    if headings_optional and not _are_headings(first):
        headings = ("",) * max(_extent(cells) for _, cells in sample)
    else:
        headings = _widened(sample.pop(0)[1], [cells for _, cells in sample], delimiter)
    repeated = first if any(headings) else None  # as where two files were joined
    body = (row for row in chain(sample, rows) if row[1] != repeated)

    width, n_cells, marks = len(headings), 0, None
    if decimal:
        marks = {".": "group", ",": "group"} | {decimal: "decimal"}
    while (block := list(islice(body, BLOCK_CELLS // width + 1))) or not n_cells:
        n_cells += max(len(block), 1) * width
        limits.check(source.name, n_cells, limits.CELLS, "cells")
        cells = [
            row[1] if len(row[1]) == width else _fitted(source, row, width, faults) for row in block
        ]
        grid = np.fromiter(chain.from_iterable(cells), object).reshape(-1, width)
        marks = marks or mark_meanings(set(grid.flat[:20_000]), delimiter)
        lines = pd.Index([line for line, _ in block], name="line", dtype=int)
        table = pd.DataFrame(grid, lines, pd.Index(list(headings), dtype=object), dtype=object)
        table.attrs = {
            "file": source.name,
            "marks": marks,
            "first line": first_line,
            "title": title,
        }
        yield table


def _delimiter(source: Source) -> str:
    """The delimiter that cuts the most lines into equally many cells."""
    lines = list(islice(filter(str.strip, source.lines()), SAMPLE_ROWS))

    def agreement(delimiter: str) -> int:
        try:
            widths = Counter(len(next(csv.reader([line], delimiter=delimiter))) for line in lines)
        except csv.Error:
            return 0
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max("\t;,|", key=agreement)
    return best if 3 * agreement(best) > len(lines) else " "


def _text_rows(source: Source, delimiter: str) -> Iterator[Row]:
    lines = map(str.strip, source.lines()) if delimiter == " " else source.lines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and any(cell.count(delimiter) > 1 for cell in cells):
                _refuse_swallowed_rows(source, line, reader.line_num)
            yield line, tuple(map(str.strip, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise source.error(line, f"{error}. Look for a quotation mark left open.") from error


def _refuse_swallowed_rows(source: Source, first: int, last: int) -> None:
    """A quotation mark that is never closed would hide every later row in one cell."""
    if last >= source.text.count("\n") and source.text.count('"') % 2:
        raise source.error(first, "a quotation mark is never closed. Close or remove it.")


def _extent(cells: Cells) -> int:
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell), 0)


def _title_length(rows: list[Cells]) -> int:
    """How many rows stand above the table: those too short or too empty to be its first."""
    width = median_high(_extent(cells) for cells in rows[len(rows) // 3 :])
    for position, cells in enumerate(rows):
        filled = sum(map(bool, cells))
        # Headings may be sparse (one for x, y and z), or lack one above R's row names.
        wide_enough = _extent(cells) >= (width if filled < 3 else width - 2)
        if _extent(cells) < width and _full_headings(rows[position + 1 :], width):
            wide_enough = False  # a title that holds the delimiter
        if (wide_enough and filled >= min(2, width)) or sum(map(is_number, cells)) > 1:
            return position
    return 0


def _are_two_heading_rows(upper: Cells, lower: Cells) -> bool:
    """Whether cells that span columns, as merged ones do, stand above headings such as taxon."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))[: max(_extent(upper), _extent(lower))]
    spanning = any(top in ("", before) for (before, _), (top, _) in pairwise(pairs))
    telling = any(heading_key(own) in KNOWN_HEADINGS and own != top for top, own in pairs)
    return spanning and telling and not any(map(is_number, lower))


def _full_headings(rows: list[Cells], width: int) -> bool:
    """Whether the first row has a different word for each column, and numbers stand below it."""
    if len(rows) < 2 or any(map(is_number, rows[0])):
        return False
    words = {cell for cell in rows[0] if cell.lower() not in MISSING_WORDS}
    return len(words) >= width and any(map(is_number, rows[1]))


def _are_headings(cells: Cells) -> bool:
    # Marks such as ? and - are no headings, but somebody's way of writing a gap.
    rest = [cell for cell in cells[1:] if cell.lower() not in MISSING_WORDS and heading_key(cell)]
    numeric = [cell for cell, _ in groupby(rest) if is_number(cell)]
    counting = len(numeric) > 2 and numeric == [str(n + 1) for n in range(len(numeric))]
    return (counting and len(cells) > 5) or 2 * sum(map(is_number, rest)) < len(rest)


def _widened(headings: Cells, rows: list[Cells], delimiter: str) -> Cells:
    """The headings, with an empty one for each column that has none."""
    named = _extent(headings)
    usual = mode(_extent(cells) for cells in rows) if rows else 0
    if delimiter in ("\t", " ") and usual == len(headings) + 1 and all(headings):
        return ("", *headings)  # R's write.table gives row names no heading
    if not delimiter or not all(headings[1:named]):
        return headings + ("",) * (max(map(_extent, rows), default=0) - len(headings))
    return headings[: max(named, min(usual, len(headings)))]


def _fitted(source: Source, row: Row, width: int, faults: dict[int, str] | None) -> Cells:
    line, cells = row
    if any(cells[width:]):
        error = source.error(
            line,
            f"{_extent(cells)} cells stand under {width} headings. "
            "Put text or decimal commas that hold the delimiter in quotation marks.",
        )
        if faults is None:
            raise error
        faults[line] = str(error)
    return cells[:width] + ("" if source.is_zip else _NoCell(),) * (width - len(cells))


def find_column(table: pd.DataFrame, *names: str) -> str | None:
    """The heading that matches the earliest of `names`, whatever its case and spacing."""
    for name in names:
        matches = matching_headings(table.columns, [name])
        if len(matches) > 1 and matches.count(name) != 1:
            raise RemorphError(
                f"{table.attrs['file']} has {len(matches)} columns headed {name!r}. "
                "Rename all but one."
            )
        if matches:
            return str(name if name in matches else matches[0])
    return None


def require_column(table: pd.DataFrame, *names: str) -> str:
    """`find_column`, with an error if there is none."""
    heading = find_column(table, *names)
    if heading is None:
        raise RemorphError(
            f"{table.attrs['file']} needs a column headed {names[0]!r}. "
            f"Its headings are: {listed(table.columns, 12)}."
        )
    return heading


def numbers(table: pd.DataFrame, column: str) -> Floats:
    """A column as numbers, (rows,). Empty cells and NA are NaN; other text is an error."""
    position = list(table.columns).index(require_column(table, column))
    return number_grid(table, [position])[:, 0]


def number_grid(table: pd.DataFrame, positions: Sequence[int]) -> Floats:
    """`numbers` for the columns at several positions, (rows, columns)."""
    cells = table.to_numpy(dtype=object)[:, list(positions)].ravel().tolist()
    marks = table.attrs.get("marks", {".": "decimal"})
    values = _plain_numbers(cells, marks)
    if values is None:
        values = np.empty(len(cells))
        for index, cell in enumerate(cells):
            try:
                if isinstance(cell, _NoCell):
                    raise ValueError("the line ends before this column. Write NA for a gap.")
                values[index] = parse_number(cell, marks)
            except ValueError as error:
                row, column = divmod(index, len(positions))
                raise cell_error(table, row, positions[column], str(error)) from None
    return values.reshape(len(table), len(positions))


def _plain_numbers(cells: list[str], marks: dict[str, str]) -> Floats | None:
    """All cells at once, if they hold nothing but plain numbers and gaps."""
    joined = "\n".join(cells)
    if "_" in joined or any(mark in joined and marks.get(mark) != "decimal" for mark in ".,"):
        return None
    if "" in cells and _NoCell in set(map(type, cells)):
        return None
    words = joined.replace(",", ".").replace("NA", "nan").split("\n")
    try:
        values = np.array([word or "nan" for word in words], dtype=np.float64)
    except ValueError:
        return None
    return values if len(values) == len(cells) and not np.isinf(values).any() else None


def plain_cell(table: pd.DataFrame, cell: str) -> str:
    """A cell that can leave its table: a number gets a decimal point and no thousands marks."""
    marks = table.attrs.get("marks", {})
    foreign = ("," in cell and "," in marks) or ("." in cell and marks.get(".") == "group")
    if foreign and is_number(cell):
        with suppress(ValueError):
            return repr(parse_number(cell, marks)).removesuffix(".0")
    return restored(cell)


def cell_error(table: pd.DataFrame, row: int, column: int, message: str) -> RemorphError:
    """An error that names the file, line and column of the cell at these positions."""
    line = table.index[row]
    heading = repr(table.columns[column]) if table.columns[column] else column + 1
    if "column lines" in table.attrs:
        line, heading = table.attrs["column lines"][column], repr(table.iat[row, 0])
    return RemorphError(f"{table.attrs['file']}, line {line}, column {heading}: {message}")


def transposed(table: pd.DataFrame) -> pd.DataFrame:
    """A table whose records stand in columns, turned so that they are rows."""
    cells, lines = table.to_numpy(), list(table.index)
    if any(table.columns):
        cells, lines = np.vstack([table.columns, cells]), [table.attrs["first line"], *lines]
    headed = not holds_numbers(cells[:, 0])
    if headed and any(table.columns):
        cells[0, 0] = "specimen"
    turned = pd.DataFrame(cells.T[int(headed) :], dtype=object)
    turned.columns = pd.Index(cells[:, 0] if headed else [""] * len(cells), dtype=object)
    turned.index = pd.Index([lines[0]] * len(turned))
    turned.attrs = table.attrs | {"column lines": np.array(lines), "title": {}}
    return turned


def holds_numbers(cells: Iterable[str]) -> bool:
    """Whether most of the cells that are not missing are numbers."""
    filled = [cell for cell in cells if cell.lower() not in MISSING_WORDS]
    return 2 * sum(map(is_number, filled)) >= len(filled)
