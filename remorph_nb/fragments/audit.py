"""Checking any labelled table for what inflates a classifier's score (data leakage)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from sklearn.tree import DecisionTreeClassifier

from remorph_nb.errors import RemorphError, listed
from remorph_nb.fragments.classifiers import checks_skipped
from remorph_nb.fragments.labelled import GROUPS, LabelledTable
from remorph_nb.fragments.protocols import MOST_CELLS, accuracy_on, mean_accuracy
from remorph_nb.fragments.splits import held_out
from remorph_nb.landmarks import Floats, Indices
from remorph_nb.runner import Piece, repeat
from remorph_nb.tables.numbers import is_number
from remorph_nb.tables.vocabulary import matching_headings

SPLITS = {"wrong_split_by_row": "Split by row", "split_by_group": "Split by group"}
MOST_LEVELS = 50
AGREEMENT = 0.98  # a column is redundant if another predicts this share of it
# A column is suspect if it alone removes this share of the errors that guessing makes.
SUSPECT_SKILL = 0.7
# Values tie groups together if equal ones share a label this many standard errors too often.
TIE_EVIDENCE = 3.0
SPLITS_PER_COLUMN = 4


@dataclass(frozen=True)
class Audit:
    """What `audit_table` found.

    Attributes
    ----------
    columns : DataFrame
        `audit_columns`, with each column's accuracy in percent ``alone_by_row`` and, if the rows
        can be split by group, ``alone_by_group``.
    splits : DataFrame
        `compare_splits`. Without a split by group, it has only the split by row.
    leaks : tuple of str
        Reasons why no score from this table can be reported yet.
    notes : tuple of str
        Other faults, and the columns that were left out.
    guessing : float
        The percentage that naming the commonest class gets right.
    """

    columns: pd.DataFrame
    splits: pd.DataFrame
    leaks: tuple[str, ...]
    notes: tuple[str, ...]
    guessing: float

    def verdict(self) -> str:
        """Which score may be reported, if any."""
        if self.leaks:
            return "Do not report these scores. " + " ".join(self.leaks)
        best = self.splits.groupby("split")["accuracy"].max()
        return (
            f"The best score is {best['split_by_group']:.0f}% split by group and "
            f"{best['wrong_split_by_row']:.0f}% split by row, where guessing gets "
            f"{self.guessing:.0f}%. Report the first. No feature was found to name the class or to "
            "tie groups together, but the audit cannot see a grouping that the table does not "
            "record, nor steps taken before it was saved."
        )


def audit_table(table: LabelledTable, **options: Any) -> Audit:
    """Check the columns and the grouping, and score both splits with `compare_splits`' options."""
    columns = audit_columns(table).set_index("column")
    features = columns.index[columns["left_out"] == ""]
    splits = compare_splits(table, **options)
    for split, units in _units(table).items():
        scores = [_score_alone(table.columns[name], table.labels, units) for name in columns.index]
        columns["alone_by_" + split.rpartition("_")[2]] = scores
    guessing = 100 * table.labels.value_counts(normalize=True).max()
    leaks = _grouping_leaks(table)
    alone = columns.loc[features].iloc[:, -1]
    if "alone_by_group" in columns:
        for name, score in alone[alone > guessing + SUSPECT_SKILL * (100 - guessing)].items():
            leaks.append(
                f"{name} alone scores {score:.0f}%. Unless it was measured without knowing the "
                "class, it is a leak: ignore it and audit again."
            )
    ties = [name for name in columns.index if _ties_groups(table.columns[name], table)]
    if ties:
        leaks.append(
            f"Rows with the same {listed(ties)} share their class across groups. They may be parts "
            "of one specimen, bone or session: group the rows by that instead."
        )
    return Audit(columns.reset_index(), splits, tuple(leaks), _notes(table, columns), guessing)


def audit_columns(table: LabelledTable) -> pd.DataFrame:
    """A row per column: gaps, numbers among words, redundancy, and constancy within groups."""
    rows = []
    for name, column in table.columns.items():
        words = pd.Series(dtype=object) if is_numeric_dtype(column) else column.dropna()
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
    **running: Any,
) -> pd.DataFrame:
    """Accuracy per row in percent when a quarter of the rows, or of the groups, is held out.

    There is no split by group unless some group has several rows.
    """
    usable = [
        name for name in table.columns if not _why_left_out(table.columns[name], table.labels)
    ]
    if not usable:
        raise RemorphError("No column can serve as a feature. Add measurements to the table.")
    features, labels = table.encoded(usable), pd.factorize(table.labels, sort=True)[0]
    if features.size > MOST_CELLS:
        raise RemorphError(f"The features make over {MOST_CELLS} values. Ignore some columns.")
    units = _units(table)
    data = {"features": features, "labels": labels, "units": units}
    cells = [{"split": split, "classifier": name} for split, name in product(units, classifiers)]
    return mean_accuracy(
        repeat(_one_split, data, cells, runs=repeats, seed=seed, progress="Splits", **running)
    )


def _units(table: LabelledTable) -> dict[str, Indices]:
    """The number of each row's unit, (rows,), for each split that is possible."""
    units = {"wrong_split_by_row": np.arange(len(table.labels))}
    if table.groups is not None and not table.groups.is_unique:
        units["split_by_group"] = pd.factorize(table.groups, sort=True)[0]
    return units


def _one_split(
    features: Floats,
    labels: Indices,
    units: dict[str, Indices],
    split: str,
    classifier: str,
    seed: int,
) -> Piece:
    test = held_out(units[split], labels, seed)
    return {"accuracy": np.array(accuracy_on(test, features, labels, classifier, seed))}


def _score_alone(column: pd.Series, labels: pd.Series, units: Indices) -> float:
    """The held-out accuracy, in percent, of a decision tree that sees only this column."""
    ranks = pd.factorize(column, sort=True)[0][:, None]
    classes, right = pd.factorize(labels)[0], []
    for seed in range(SPLITS_PER_COLUMN):
        test = held_out(units, classes, seed)
        with checks_skipped():
            tree = DecisionTreeClassifier(random_state=seed).fit(ranks[~test], classes[~test])
            right.extend(tree.predict(ranks[test]) == classes[test])
    return 100 * float(np.mean(right))


def _grouping_leaks(table: LabelledTable) -> list[str]:
    if table.groups is None:
        return ["No column says which rows belong together, so they can only be split by row."]
    if table.groups.is_unique:
        return [
            f"{table.groups.name} differs on every row, so splitting by it is a split by row. "
            "That is sound only if no two rows come from one specimen, bone or individual."
        ]
    return []


def _ties_groups(column: pd.Series, table: LabelledTable) -> bool:
    """Whether groups with equal values share a label far more often than those with near ones.

    A real effect makes neighbouring values alike too. Only a fingerprint needs them to be equal.
    """
    groups = table.labels.index if table.groups is None else table.groups
    rows = pd.DataFrame({"value": column, "group": groups, "label": table.labels}).dropna()
    rows = rows.drop_duplicates(["value", "group"]).sample(frac=1, random_state=0)
    rows = rows.sort_values("value", kind="stable")
    pairs = (rows == rows.shift()).iloc[1:].query("not group")
    equal, near = (pairs.loc[pairs["value"] == same, "label"] for same in (True, False))
    if equal.empty or near.empty or not (is_numeric_dtype(column) or equal.all()):
        return False
    if not is_numeric_dtype(column):  # words have no neighbours, so compare them with chance
        chance = (rows["label"].value_counts(normalize=True) ** 2).sum()
        return bool(column.nunique() > 2 * table.labels.nunique() and chance ** len(equal) < 1e-3)
    pooled = pairs["label"].mean()
    error = np.sqrt(pooled * (1 - pooled) * (1 / len(equal) + 1 / len(near)))
    return bool(equal.mean() - near.mean() > TIE_EVIDENCE * error)


def _notes(table: LabelledTable, columns: pd.DataFrame) -> tuple[str, ...]:
    notes = []
    if left_out := [f"{name} ({why})" for name, why in columns["left_out"].items() if why]:
        notes.append(f"These columns are not used as features: {listed(left_out, 12)}.")
    if copies := duplicate_rows(table):
        lines = listed((" = ".join(map(str, lines[:4])) for lines in copies), 4)
        notes.append(f"{sum(map(len, copies)) - len(copies)} rows repeat another (lines {lines}).")
    if mixed := mixed_groups(table):
        named = listed((f"{name} (lines {listed(lines, 4)})" for name, lines in mixed.items()), 3)
        notes.append(f"These groups have more than one label: {named}.")
    return tuple(notes)


def _names_rows(column: pd.Series) -> bool:
    """Whether a column is a running number, or text that differs on every row."""
    if is_numeric_dtype(column):
        return bool((column.diff().iloc[1:] == 1).all())
    return bool(column.is_unique)


def _counts_through_classes(column: pd.Series, labels: pd.Series) -> bool:
    """Whether a column holds whole numbers that run in the order of the rows or of the classes."""
    values = column.dropna()
    if not is_numeric_dtype(column) or (values % 1).any() or values.nunique() <= 12:
        return False
    by_value = labels[values.sort_values(kind="stable").index]
    blocks = (by_value != by_value.shift()).sum()
    in_file_order = values.is_monotonic_increasing and blocks <= values.nunique() / 4
    return bool(in_file_order or blocks == labels.nunique())


def _why_left_out(column: pd.Series, labels: pd.Series) -> str:
    if column.nunique() < 2:
        return "never varies"
    if _names_rows(column) or matching_headings([column.name], GROUPS):
        return "names the rows"
    if _counts_through_classes(column, labels):
        return "runs in order of class, like a catalogue number"
    if not is_numeric_dtype(column) and column.nunique() > MOST_LEVELS:
        return f"text with over {MOST_LEVELS} values"
    few = column.nunique() <= min(2 * labels.nunique(), len(column) / 4)
    if few and (labels.groupby(column, dropna=False).nunique() == 1).all():
        return "gives away the label"
    return ""


def _follows(column: pd.Series, source: pd.Series) -> bool:
    """Whether a text column only puts a numeric one in bins, or renames another text column."""
    levels = column.nunique()
    if is_numeric_dtype(column) or not 2 <= levels <= min(MOST_LEVELS, len(column) / 4):
        return False
    codes = pd.factorize(column)[0]
    if not is_numeric_dtype(source):
        return bool(np.array_equal(codes, pd.factorize(source)[0]))
    values = source.to_numpy()[:, None]
    wrong = 1 - DecisionTreeClassifier(max_leaf_nodes=levels).fit(values, codes).score(
        values, codes
    )
    return bool(wrong <= (1 - AGREEMENT) * np.mean(codes != np.bincount(codes + 1).argmax() - 1))
