"""Reading any table of observations with a class for each, for the leakage audit."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from remorph_nb.errors import RemorphError
from remorph_nb.fragments.sheets import (
    FRAGMENT_HEADINGS,
    GROUPINGS,
    names_elements,
    one_spelling,
    require_filled,
    rows_error,
    table_of,
)
from remorph_nb.landmarks import Floats
from remorph_nb.tables.numbers import is_number
from remorph_nb.tables.reading import numbers, require_column
from remorph_nb.tables.vocabulary import (
    INDIVIDUAL_HEADINGS,
    is_missing,
    known_labels,
    matching_headings,
)

LABELS = ("Agent", "Effector", "Label", "Class")
GROUPS = (*GROUPINGS, *INDIVIDUAL_HEADINGS, *FRAGMENT_HEADINGS)
MOST_ROWS = 20_000


@dataclass(frozen=True)
class LabelledTable:
    """Candidate features, with each row's label and, if known, group. The index holds lines."""

    columns: pd.DataFrame
    labels: pd.Series
    groups: pd.Series | None

    def encoded(self, names: Sequence[str] | None = None) -> Floats:
        """Columns as numbers (rows, features): text becomes one 0/1 column per value."""
        chosen = self.columns if names is None else self.columns[list(names)]
        return pd.get_dummies(chosen, dtype=float).to_numpy(float)


def labelled_table(
    source: str | Path | pd.DataFrame,
    label: str | None = None,
    group: str | None = None,
    ignore: Sequence[str] = (),
    decimal: str | None = None,
) -> LabelledTable:
    """Take a file or a data frame apart. Unnamed, `label` and `group` are found by heading."""
    table = table_of(source, decimal)
    if not 8 <= len(table) <= MOST_ROWS:
        raise RemorphError(f"The audit takes 8 to {MOST_ROWS} rows, not {len(table)}.")
    table = table.loc[:, table.columns != ""]  # R's row names
    label = require_column(table, *([label] if label else LABELS))
    group = require_column(table, group) if group else _highest_grouping(table, label)
    if group == label:
        raise RemorphError(f"{label} cannot be both the label and the group. Name another group.")
    keys = pd.DataFrame({name: _typed(table, name, False) for name in (label, group) if name})
    keys[label] = known_labels(keys[label])
    require_filled(table, keys)
    counts = keys[label].map(keys[label].value_counts())
    if keys[label].nunique() < 2:
        message = f"{label} is always {keys[label].iloc[0]!r}. A classifier needs two classes."
        raise rows_error(table, counts > 0, message)
    if (counts < 2).any():
        raise rows_error(table, counts < 2, f"no other row has this {label}. Check the spelling.")
    left_out = {*keys, *(require_column(table, name) for name in ignore)}
    names = [require_column(table, name) for name in table.columns if name not in left_out]
    columns = pd.DataFrame({name: _typed(table, name, True) for name in names}, table.index)
    return LabelledTable(columns, keys[label], keys[group] if group else None)


def _highest_grouping(table: pd.DataFrame, label: str) -> str | None:
    """The first heading of a group or specimen, if possible one whose values repeat."""
    headings = [
        heading
        for heading in matching_headings(table.columns, GROUPS)
        if heading != label and not names_elements(table, require_column(table, heading))
    ]
    return min(headings, key=lambda heading: table[heading].is_unique, default=None)


def _typed(table: pd.DataFrame, name: str, allow_numbers: bool) -> pd.Series:
    cells = table[name].mask(table[name].map(is_missing))
    if allow_numbers and all(map(is_number, cells.dropna().unique())):
        return pd.Series(numbers(table, name), table.index)
    return one_spelling(cells).astype(object)
