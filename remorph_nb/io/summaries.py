"""Recognising the totals and means that people put under a spreadsheet's data."""

import re

import numpy as np
import pandas as pd

from remorph_nb.landmarks import Floats
from remorph_nb.tables.numbers import is_number
from remorph_nb.tables.reading import number_grid
from remorph_nb.tables.vocabulary import MISSING_WORDS

_NAME = re.compile(
    r"(?i)((grand )?totals?|sums?|means?|averages?)\b.*|(median|sd|std|stdev|min|max|n|count):?"
)


def summary_rows(table: pd.DataFrame, values: Floats) -> int:
    """How many of the last rows summarise the rest, by their names and by their numbers.

    Parameters
    ----------
    table : DataFrame
        Text cells.
    values : ndarray (rows, columns)
        The table's numbers. One of the rows must hold the sums or the means of the others.
    """
    count = _named_rows(table)
    if not count or len(table) - count < 2:
        return 0
    data, last = values[:-count], values[-count:]
    total = np.nansum(data, axis=0)
    for summary in (total, total / np.maximum(np.sum(~np.isnan(data), axis=0), 1)):
        agreeing = np.isclose(last, summary, rtol=1e-3, atol=1e-2).sum(axis=1)
        if (agreeing > 0.9 * np.sum(~np.isnan(last), axis=1)).any():
            return count
    return 0


def without_summary(table: pd.DataFrame) -> pd.DataFrame:
    """A table of text cells without its `summary_rows`."""
    if not _named_rows(table):
        return table
    numeric = [
        position
        for position, column in enumerate(table.to_numpy().T)
        if all(is_number(cell) or cell.lower() in MISSING_WORDS for cell in column)
    ]
    cells = table.map(lambda cell: cell or "NA")  # a row of totals may end early
    cells.attrs = table.attrs
    return table.iloc[: len(table) - summary_rows(table, number_grid(cells, numeric))]


def _named_rows(table: pd.DataFrame) -> int:
    """How many of the last rows begin with a word such as Total."""
    count = 0
    for cells in table.tail(10).to_numpy()[::-1]:
        if not _NAME.fullmatch(next((cell for cell in cells if cell and not is_number(cell)), "")):
            break
        count += 1
    return count
