"""Cells of xlsx workbooks, as text."""

import re
from collections.abc import Iterator
from datetime import date
from html import unescape
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import pandas as pd
from defusedxml.ElementTree import fromstring
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from remorph_nb.errors import RemorphError, listed, unknown
from remorph_nb.tables import limits
from remorph_nb.tables.source import Source, uniform

MOST_ROWS, MOST_COLUMNS = 1_048_576, 16_384  # Excel's own limits

Rows = list[list[str]]
_FILLED_CELL = re.compile(r' r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_UNSTORED_FORMULA = re.compile(
    r' r="([A-Z]+)(\d+)"((?:(?! t="str")[^>])*)>'
    r"<f\b[^>]*?(?:/>|>([^<]*)</f>)(?:<v ?/>|<v></v>)?</c>"
)


def sheet_rows(source: Source, sheet: str | None) -> Iterator[tuple[int, tuple[str, ...]]]:
    """The numbered rows of the named sheet, or of the only sheet that holds a table."""
    archive = source.archive()
    with source.parsed_as("an xlsx workbook"):
        book = CalamineWorkbook.from_filelike(BytesIO(source.data))
        if sheet and sheet not in book.sheet_names:
            raise unknown(f"sheet of {source.name}", sheet, book.sheet_names)
        visible = [
            one.name
            for one in book.sheets_metadata
            if one.visible == SheetVisibleEnum.Visible and one.typ == SheetTypeEnum.WorkSheet
        ]
        names = [sheet] if sheet else visible
        sheets = {name: _cells(source, archive, book, name) for name in names}
    tables = [
        name for name, rows in sheets.items() if any(sum(map(bool, row)) > 1 for row in rows[:50])
    ]
    if len(tables) > 1:
        raise RemorphError(
            f"{source.name} has tables on several sheets: {listed(tables)}. Save one as a file of "
            f"its own or, for landmarks, set the reading option sheet={tables[0]!r}."
        )
    rows = sheets[tables[0]] if tables else next(iter(sheets.values()), [])
    return enumerate(map(tuple, rows), 1)


def _cells(source: Source, archive: ZipFile, book: CalamineWorkbook, name: str) -> Rows:
    """One sheet from A1. What calamine does not report is looked up in the sheet's XML."""
    xml = _sheet_xml(archive, name)
    # Calamine reserves memory for the whole rectangle, even if one stray cell spans it.
    places = _FILLED_CELL.findall(xml)
    height = max((int(row) for _, row in places), default=0)
    width = max(map(_column_number, {letters for letters, _ in places}), default=0)
    limits.check(f"{source.name}, sheet {name}", height * width, limits.SHEET_CELLS, "cells")
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[*map(_text, row), *[""] * (width - len(row))] for row in values]
    rows += [[""] * width for _ in range(height - len(rows))]
    # A formula whose value was never stored would pass for an empty cell.
    for letters, row, _, formula in _UNSTORED_FORMULA.findall(xml) if "<f" in xml else ():
        rows[int(row) - 1][_column_number(letters) - 1] = f"={unescape(formula)}"
    for style, digits in _padded_styles(archive).items():  # shown as 007, so read as 007
        for letters, row in re.findall(rf' r="([A-Z]+)(\d+)" s="{style}"(?: t="n")?>', xml):
            cells, column = rows[int(row) - 1], _column_number(letters) - 1
            if cells[column].isdecimal():
                cells[column] = cells[column].zfill(digits)
    return rows


def _sheet_xml(archive: ZipFile, name: str) -> str:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(one.get("Target") for one in links if one.get("Id") == link)
    xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}").decode()
    prefix = re.search(r"<(\w+:)worksheet\b", xml[:1000])  # some programs write <x:c> for <c>
    return re.sub(f"(</?){prefix[1]}", r"\1", xml) if prefix else xml


def _padded_styles(archive: ZipFile) -> dict[int, int]:
    """The number of digits for each cell style with a format such as 000."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = fromstring(archive.read("xl/styles.xml"))
    formats = {
        one.get("numFmtId"): one.get("formatCode") for one in styles.iterfind("{*}numFmts/*")
    }
    used = [formats.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/*")]
    return {style: len(code) for style, code in enumerate(used) if re.fullmatch("00+", code)}


def _column_number(letters: str) -> int:
    return sum(26**place * (ord(letter) - 64) for place, letter in enumerate(reversed(letters)))


def _text(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, date):
        return str(value).removesuffix(" 00:00:00")
    return uniform(value.value if isinstance(value, CellError) else str(value)).strip()


class _EveryDigit(float):
    """XlsxWriter formats numbers to 16 digits, and a float may need 17 to read back the same."""

    def __format__(self, specification: str) -> str:
        return repr(self)


def workbook_bytes(frame: pd.DataFrame) -> bytes:
    """A table on one sheet: numbers with every digit, and text never as a formula."""
    from xlsxwriter import Workbook  # slow to import, and seldom needed

    if len(frame) >= MOST_ROWS or frame.shape[1] > MOST_COLUMNS:
        raise RemorphError(f"A table of {frame.shape} is too large for a sheet. Write CSV instead.")
    packed = BytesIO()
    with Workbook(packed, {"in_memory": True}) as book:
        sheet = book.add_worksheet("landmarks")
        for column, (heading, cells) in enumerate(frame.items()):
            sheet.write_string(0, column, str(heading))
            for row, value in cells.set_axis(range(1, len(frame) + 1)).dropna().items():
                if type(value) in (int, float) and abs(value) < float("inf"):
                    sheet.write_number(row, column, _EveryDigit(value))
                else:
                    sheet.write_string(row, column, str(value))
    return packed.getvalue()
