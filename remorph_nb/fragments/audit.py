"""Checking any labelled table for what inflates a classifier's score."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from remorph_nb.errors import RemorphError, listed
from remorph_nb.fragments.protocols import MOST_CELLS, accuracy_on, summarised
from remorph_nb.fragments.sheets import GROUPINGS, one_spelling, require_filled, rows_error
from remorph_nb.fragments.splits import held_out, repeat_seeds
from remorph_nb.io.summaries import without_summary
from remorph_nb.landmarks import Floats, Indices
from remorph_nb.runner import Piece, run_tasks
from remorph_nb.tables.numbers import MISSING_WORDS, is_number
from remorph_nb.tables.reading import find_column, numbers, read_table, require_column, text_table

LABELS = ("Agent", "Effector", "Label", "Class")
GROUPS = (*GROUPINGS, "Specimen", "Fragment", "Mesh Name")
SPLITS = {"wrong_split_by_row": "Wrong: split by row", "split_by_group": "Right: split by group"}
MOST_LEVELS = 50
MOST_ROWS = 20_000
AGREEMENT = 0.98  # a column is redundant if another predicts this share of it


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
    if isinstance(source, pd.DataFrame):
        table = text_table(source, "The table")
    else:
        table = without_summary(read_table(source, decimal=decimal))
    if not 8 <= len(table) <= MOST_ROWS:
        raise RemorphError(f"The audit takes 8 to {MOST_ROWS} rows, not {len(table)}.")
    table = table.loc[:, table.columns != ""]  # R's row names
    label = require_column(table, *([label] if label else LABELS))
    group = require_column(table, group) if group else find_column(table, *GROUPS)
    if group == label:
        raise RemorphError(f"{label} cannot be both the label and the group. Name another group.")
    keys = pd.DataFrame({name: _typed(table, name, False) for name in (label, group) if name})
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


def audit_columns(table: LabelledTable) -> pd.DataFrame:
    """A row per column: gaps, numbers among words, redundancy, and constancy within groups."""
    rows = []
    for name, column in table.columns.items():
        words = pd.Series(dtype=object) if _numeric(column) else column.dropna()
        numerals = words[words.map(is_number).astype(bool)]
        odd = numerals if 2 * len(numerals) <= len(words) else words.drop(numerals.index)
        others = table.columns.drop(columns=name)
        row = {
            "column": name,
            "values": column.nunique(),
            "empty": int(column.isna().sum()),
            "corrupted": f"{len(odd)} cells: {listed(sorted(set(odd)), 3)}" if len(odd) else "",
            "follows_from": listed(other for other in others if _follows(column, others[other])),
            "left_out": _why_left_out(column, table.labels),
        }
        if table.groups is not None:
            varies = column.groupby(table.groups).nunique(dropna=False) > 1
            row["constant_in_group"] = not varies.any() and not table.groups.is_unique
        rows.append(row)
    if not rows:
        raise RemorphError("The table has no column besides its label and group.")
    return pd.DataFrame(rows)


def duplicate_rows(table: LabelledTable) -> list[list[int]]:
    """Sets of lines that agree in the label and in every column, names of rows apart."""
    values = table.columns.loc[:, [not _names_rows(column) for _, column in table.columns.items()]]
    copies = pd.util.hash_pandas_object(values.join(table.labels), index=False)
    copies = copies[copies.duplicated(keep=False)]
    return sorted(lines.index.tolist() for _, lines in copies.groupby(copies))


def mixed_groups(table: LabelledTable) -> dict[str, list[int]]:
    """The lines of each group that has more than one label."""
    if table.groups is None:
        return {}
    by_group = table.labels.groupby(table.groups)
    return {str(name): rows.index.tolist() for name, rows in by_group if rows.nunique() > 1}


def compare_splits(
    table: LabelledTable,
    classifiers: Sequence[str] = ("random_forest", "lda"),
    *,
    repeats: int = 10,
    seed: int = 0,
    n_jobs: int = -1,
) -> pd.DataFrame:
    """Accuracy per row in percent when a quarter of the rows, or of the groups, is held out."""
    if table.groups is None:
        raise RemorphError("Name the column that says which rows belong together, as `group`.")
    usable = [
        name for name in table.columns if not _why_left_out(table.columns[name], table.labels)
    ]
    if not usable:
        raise RemorphError("No column can serve as a feature. Add measurements to the table.")
    features, labels = table.encoded(usable), pd.factorize(table.labels, sort=True)[0]
    if features.size > MOST_CELLS:
        raise RemorphError(f"The features make over {MOST_CELLS} values. Ignore some columns.")
    groups = np.arange(len(labels)), pd.factorize(table.groups, sort=True)[0]
    units = dict(zip(SPLITS, groups, strict=True))
    cells = list(product(SPLITS, classifiers, repeat_seeds(seed, repeats)))
    tasks = [
        {"features": features, "labels": labels, "groups": units[split], "name": name, "seed": each}
        for split, name, each in cells
    ]
    return summarised(
        cells, run_tasks(_one_split, tasks, n_jobs=n_jobs, progress="Splits"), "split"
    )


def _one_split(features: Floats, labels: Indices, groups: Indices, name: str, seed: int) -> Piece:
    test = held_out(groups, labels, seed)
    return {"accuracy": np.array(accuracy_on(test, features, labels, name, seed))}


def _typed(table: pd.DataFrame, name: str, allow_numbers: bool) -> pd.Series:
    cells = table[name].mask(table[name].str.lower().isin(MISSING_WORDS))
    if allow_numbers and all(map(is_number, cells.dropna().unique())):
        return pd.Series(numbers(table, name), table.index)
    return one_spelling(cells).astype(object)


def _numeric(column: pd.Series) -> bool:
    return bool(pd.api.types.is_numeric_dtype(column))


def _names_rows(column: pd.Series) -> bool:
    """Whether a column is a running number, or text that differs on every row."""
    return bool((column.diff().iloc[1:] == 1).all() if _numeric(column) else column.is_unique)


def _why_left_out(column: pd.Series, labels: pd.Series) -> str:
    if column.nunique() < 2:
        return "never varies"
    if _names_rows(column):
        return "names the rows"
    if not _numeric(column) and column.nunique() > MOST_LEVELS:
        return f"text with over {MOST_LEVELS} values"
    few = column.nunique() <= min(2 * labels.nunique(), len(column) / 4)
    if few and (labels.groupby(column, dropna=False).nunique() == 1).all():
        return "gives away the label"
    return ""


def _follows(column: pd.Series, source: pd.Series) -> bool:
    """Whether a text column only puts a numeric one in bins, or renames another text column."""
    levels = column.nunique()
    if _numeric(column) or not 2 <= levels <= min(MOST_LEVELS, len(column) / 4):
        return False
    codes = pd.factorize(column)[0]
    if not _numeric(source):
        return bool(np.array_equal(codes, pd.factorize(source)[0]))
    values = source.to_numpy()[:, None]
    wrong = 1 - DecisionTreeClassifier(max_leaf_nodes=levels).fit(values, codes).score(
        values, codes
    )
    return bool(wrong <= (1 - AGREEMENT) * np.mean(codes != np.bincount(codes + 1).argmax() - 1))
