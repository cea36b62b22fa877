"""Tables of landmark numbers: geomorph's sliders, a surface's faces, a wireframe's links."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError
from remorph_nb.io.formats import nts
from remorph_nb.landmarks import Floats, Indices, LandmarkSet
from remorph_nb.tables.reading import holds_numbers, number_grid, table_blocks, text_table
from remorph_nb.tables.source import Source
from remorph_nb.tables.spreadsheet import csv_text
from remorph_nb.tables.vocabulary import heading_key

HEADINGS = {"sliders": ["before", "slide", "after"], "faces": ["corner1", "corner2", "corner3"]}
_NAMED = re.compile(r"(?i)(?<![a-z])(?:(?P<faces>faces)|(?P<links>links?|wire(?:frame)?)(?![a-z]))")
_LARGEST_UNNAMED = 200_000  # bytes; larger files are not parsed twice on suspicion


def read_sliders(given: Any, n_landmarks: int) -> Indices:
    """A sliders table as geomorph's, which counts from 1, as positions from 0, (sliders, 3).

    Parameters
    ----------
    given : path, DataFrame or array (sliders, 3)
        The columns before, slide and after, in a table or an NTS file.
    """
    if isinstance(given, str | Path):
        source = Source.open(given)
        return _positions(_numbers(source), source.name, n_landmarks)
    table = text_table(pd.DataFrame(given), "The sliders table")
    return _positions(_numeric_columns(table), "The sliders table", n_landmarks)


def index_kind(source: Source) -> str | None:
    """Which of "sliders", "faces" and "links" a file holds; None if it may hold coordinates."""
    name = source.name.rpartition("/")[2]
    named = _NAMED.search(name)
    if not named and (
        len(source.data) > _LARGEST_UNNAMED or re.search(rb"\d\.\d*[1-9]", source.data)
    ):
        return None
    try:
        values = _numbers(source)
    except RemorphError:
        return None
    if not values.size:
        return next((kind for kind in HEADINGS if name.endswith(f".{kind}.csv")), None)
    if not _are_numbers_from_one(values) or values.shape[1] not in (2, 3):
        return None
    if values.shape[1] == 2:
        return "links" if named else None
    if named and named["faces"]:
        return "faces"
    # Along a curve, one row's slider and after are the next row's before and slider.
    steps = {*map(tuple, values[:, :2])} & {*map(tuple, values[:, 1:])}
    chained = len(steps) > max(1, len(values) / 3)
    headed = b"slid" in source.data[:100].lower()
    return "sliders" if chained or headed or "slid" in name.lower() else None


def with_index_table(bones: LandmarkSet, source: Source, kind: str) -> LandmarkSet:
    """Take a table that lay beside the landmarks as their sliders or faces, if it fits them."""
    if kind == "links":
        return replace(bones, notes=[*bones.notes, f"{source.name} holds links, not a specimen."])
    try:
        table = _positions(_numbers(source), source.name, bones.shape[1])
    except RemorphError as error:
        return replace(bones, cautions=[*bones.cautions, f"Passed over: {error}"])
    rows = pd.DataFrame(np.concatenate([getattr(bones, kind), table])).drop_duplicates()
    note = f"{source.name} was taken as the table of {kind}: {len(table)} rows."
    changes: dict[str, Any] = {kind: rows.to_numpy(), "notes": [*bones.notes, note]}
    return replace(bones, **changes) if len(table) else bones


def companion_paths(path: Path) -> dict[str, Path]:
    """Where the sliders and faces of a landmark file, or of a folder's files, are kept."""
    return {kind: path.with_name(f"{path.name}.{kind}.csv") for kind in HEADINGS}


def companion_files(bones: LandmarkSet, path: Path) -> dict[Path, str]:
    """The tables to write beside `path`. One left by another set is emptied, or it would count."""
    return {
        target: csv_text(pd.DataFrame(getattr(bones, kind) + 1, columns=HEADINGS[kind]))
        for kind, target in companion_paths(path).items()
        if len(getattr(bones, kind)) or target.exists()
    }


def _numbers(source: Source) -> Floats:
    if not source.is_zip and nts.SIGNATURE.search(source.text):
        return nts.plain_matrix(source)
    return _numeric_columns(
        pd.concat(list(table_blocks(source, None, None, headings_optional=True)))
    )


def _numeric_columns(table: pd.DataFrame) -> Floats:
    """The columns headed before, slide and after, or else all numbers but R's row names."""
    keys = [re.sub("^slider$", "slide", heading_key(heading)) for heading in table.columns]
    if set(HEADINGS["sliders"]) <= set(keys):
        return number_grid(table, [keys.index(key) for key in HEADINGS["sliders"]])
    numeric = [n for n, cells in enumerate(table.head(200).to_numpy().T) if holds_numbers(cells)]
    has_row_names = not keys[0] and (any(keys) or len(numeric) == 4)
    return number_grid(table, [column for column in numeric if column or not has_row_names])


def _are_numbers_from_one(values: Floats) -> bool:
    return bool(np.all((values >= 1) & (values % 1 == 0)))


def _positions(values: Floats, name: str, n_landmarks: int) -> Indices:
    if values.shape[1] != 3 or not _are_numbers_from_one(values) or (values > n_landmarks).any():
        raise RemorphError(
            f"{name} needs three columns of landmark numbers from 1 to {n_landmarks}. If it counts "
            "the points of curves too, set the reading option curves='append'."
        )
    return values.astype(np.intp) - 1
