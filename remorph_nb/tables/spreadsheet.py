"""Writing tables so that a spreadsheet shows text as text."""

import re

import pandas as pd

_FORMULA = re.compile(r"[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def defused(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def restored(cell: str) -> str:
    """Undo `defused`."""
    return cell[1:] if cell.startswith("'") and defused(cell[1:]) == cell else cell


def csv_text(frame: pd.DataFrame, delimiter: str = ",") -> str:
    """A table as CSV, without its index and with no cell that acts as a formula."""
    safe = frame.apply(
        lambda column: column if pd.api.types.is_numeric_dtype(column) else column.map(defused)
    )
    return safe.rename(columns=defused).to_csv(sep=delimiter, index=False, lineterminator="\n")
