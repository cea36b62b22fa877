"""Cells of xlsx workbooks, as text."""

import re
import warnings
from collections.abc import Iterator
from datetime import datetime
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from remorph_nb.errors import RemorphError, listed, unknown
from remorph_nb.tables import limits
from remorph_nb.tables.source import Source, uniform

MOST_ROWS, MOST_COLUMNS = 1_048_576, 16_384  # Excel's own limits


def sheet_rows(source: Source, sheet: str | None) -> Iterator[tuple[int, tuple[str, ...]]]:
    """The numbered rows of the named sheet, or of the only sheet that holds a table."""
    archive = source.archive()
    with source.parsed_as("an xlsx workbook"):
        values = _chosen(source, _sheets(source, data_only=True), sheet)
        # A formula whose value was never stored would pass for an empty cell.
        has_formulas = any(
            re.search(rb"<(\w+:)?f[ >]", archive.read(name))
            for name in archive.namelist()
            if "worksheets/" in name
        )
        formulas = iter(_sheets(source, data_only=False)[values.title]) if has_formulas else None
        n_cells = 0
        for line, row in enumerate(islice(values, MOST_ROWS), 1):
            cells = [_text(cell) for cell in row]
            if formulas is not None:
                for column, (cell, formula) in enumerate(zip(row, next(formulas), strict=True)):
                    if cell.value is None and cell.data_type == "n":
                        cells[column] = _text(formula)
            n_cells += len(cells)
            limits.check(source.name, n_cells, limits.CELLS, "cells")
            yield line, tuple(cells)


def _sheets(source: Source, data_only: bool) -> dict[str, Any]:
    from openpyxl import load_workbook  # slow to import, and seldom needed

    with warnings.catch_warnings(action="ignore"):  # about styles and extensions
        book = load_workbook(BytesIO(source.data), read_only=True, data_only=data_only)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs declare a wrong size
    return {sheet.title: sheet for sheet in book.worksheets}


def _chosen(source: Source, sheets: dict[str, Any], name: str | None) -> Any:
    if name:
        if name not in sheets:
            raise unknown(f"sheet of {source.name}", name, sheets)
        return sheets[name]
    tables = [
        title
        for title, sheet in sheets.items()
        if sheet.sheet_state == "visible"
        and any(len(row) - row.count(None) > 1 for row in islice(sheet.values, 50))
    ]
    if len(tables) > 1:
        raise RemorphError(
            f"{source.name} has tables on several sheets: {listed(tables)}. "
            f"Save one as a file of its own or, for landmarks, choose it with sheet={tables[0]!r}."
        )
    return sheets[(tables or list(sheets))[0]]


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))  # shown as 007, so read as 007
    return "" if value is None else uniform(str(value)).strip()


def write_workbook(frame: pd.DataFrame, path: Path) -> None:
    """Save a table on one sheet: numbers with every digit, and text never as a formula."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if len(frame) >= MOST_ROWS or frame.shape[1] > MOST_COLUMNS:
        raise RemorphError(f"A table of {frame.shape} is too large for a sheet. Write CSV instead.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("landmarks")

    def cell(value: object) -> Any:
        if pd.isna(value):
            return None
        written = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", str(value)))
        written.data_type = "n" if type(value) in (int, float) else "s"
        return written

    sheet.append([cell(heading) for heading in frame.columns])
    for row in frame.itertuples(index=False):
        sheet.append([cell(value) for value in row])
    book.save(path)
