"""Tables that go with landmarks: metadata, regions, absent anatomy and sliders."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias, TypeGuard

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError, listed
from remorph_nb.io.indices import read_sliders
from remorph_nb.io.matching import label_key, label_keys
from remorph_nb.io.names import usual_spellings
from remorph_nb.landmarks import LandmarkSet, Mask
from remorph_nb.tables.reading import (
    plain_cell,
    read_table,
    require_column,
    table_blocks,
    text_table,
)
from remorph_nb.tables.source import Source
from remorph_nb.tables.spreadsheet import restored
from remorph_nb.tables.vocabulary import LANDMARK_HEADINGS, SPECIMEN_HEADINGS, heading_key

TableLike: TypeAlias = str | Path | pd.DataFrame
_SUFFIX = re.compile(r"\.(mrk\.json|json|fcsv|tps|nts|pts|pp|csv|txt|ply|stl|obj|jpe?g|tiff?|png)$")


def with_companions(
    bones: LandmarkSet,
    metadata: TableLike | None = None,
    regions: TableLike | None = None,
    absent: TableLike | None = None,
    sliders: TableLike | None = None,
) -> LandmarkSet:
    """Join whichever tables are given. What did not match is listed in `notes` and `cautions`."""
    for what, given, join in (
        ("metadata", metadata, _with_metadata),
        ("regions", regions, _with_regions),
        ("absent", absent, _with_absent),
    ):
        if is_given(given):
            bones = join(bones, _table(given, what))
    if is_given(sliders):
        bones = replace(bones, sliders=read_sliders(sliders, bones.shape[1]))
    return bones


def is_given(table: TableLike | None) -> TypeGuard[TableLike]:
    """Whether a table was given; an empty box or parameter gives empty text."""
    return table is not None and not (isinstance(table, str) and not table)


def with_found_metadata(bones: LandmarkSet, source: Source) -> LandmarkSet | None:
    """Join a file that lay beside the landmarks, if it is a table with a row for each specimen."""
    if all(map(str.isdecimal, bones.ids)):  # any column of counts would match
        return None
    try:
        joined = _with_metadata(bones, pd.concat(list(table_blocks(source, None, None))))
    except RemorphError:
        return None
    return joined if joined.cautions == bones.cautions else None


def with_one_spelling(bones: LandmarkSet) -> LandmarkSet:
    """Spell metadata that differ only in case alike, so that Homo and HOMO are one group."""
    metadata, changed = bones.metadata.copy(), dict[str, str]()
    for heading, column in bones.metadata.items():
        if changes := usual_spellings(column):
            metadata[heading] = column.replace(changes)
            changed |= changes
    if not changed:
        return bones
    note = f"In the metadata, {listed(f'{old} became {new}' for old, new in changed.items())}."
    return replace(bones, metadata=metadata, notes=[*bones.notes, note])


def _table(given: TableLike, what: str) -> pd.DataFrame:
    if not isinstance(given, pd.DataFrame):
        return read_table(given)
    frame = given if isinstance(given.index, pd.RangeIndex) else given.reset_index()
    return text_table(frame, f"The {what} table")


def _loose(name: str) -> str:
    """An id without its case, file suffix and choice of blank or underscore. 007 is still not 7."""
    return re.sub(r"[\s_]+", "_", _SUFFIX.sub("", unicodedata.normalize("NFC", name).casefold()))


def _finder(ids: Sequence[str]) -> Callable[[str], list[int]]:
    """A function from a name in a table to the rows of the specimens that it means."""
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for row, name in enumerate(ids):
        exact.setdefault(name, []).append(row)
        loose.setdefault(_loose(name), []).append(row)

    def find(name: str) -> list[int]:
        rows = exact.get(name := restored(name)) or loose.get(_loose(name), [])
        return rows if len({ids[row] for row in rows}) == 1 else []

    return find


def _with_metadata(bones: LandmarkSet, table: pd.DataFrame) -> LandmarkSet:
    """Join a table with a row per specimen, by whichever of its columns holds the ids."""
    file, cells, find = table.attrs["file"], table.to_numpy(), _finder(bones.ids)
    hits = [len({row for name in set(column) for row in find(name)}) for column in cells.T]
    headed = [heading_key(heading) in SPECIMEN_HEADINGS for heading in table.columns]
    # Row numbers or counts would match specimens that are merely numbered, so a heading wins.
    key = max(range(len(hits)), key=lambda n: (headed[n] and hits[n] > 0, hits[n]))
    numeric = all(name.isdecimal() for name in bones.ids)
    if not hits[key] or (numeric and any(headed) and not headed[key]):
        raise RemorphError(
            f"{file}: no column holds the specimens' ids ({listed(bones.ids, 3)}). "
            "Ids are compared as text, so 007 is not 7."
        )
    source_row: dict[int, int] = {}
    for position, name in enumerate(cells[:, key]):
        for row in find(name):
            if list(cells[source_row.setdefault(row, position)]) != list(cells[position]):
                raise RemorphError(
                    f"{file}, line {table.index[position]}: specimen {name} has a different row "
                    f"on line {table.index[source_row[row]]}. Keep one."
                )
    metadata = bones.metadata.reset_index(drop=True)
    headings = pd.Series(table.columns)
    repeats = headings.groupby(headings).cumcount()
    for column, (heading, repeat) in enumerate(zip(headings, repeats, strict=True)):
        if column != key and heading:
            name = f"{heading} ({repeat + 1})" if repeat else heading
            own = metadata[name].tolist() if name in metadata else [""] * len(bones)
            metadata[name] = [
                plain_cell(table, cells[source_row[row], column]) if row in source_row else own[row]
                for row in range(len(bones))
            ]
    notes = [f"{file} was joined by its column {table.columns[key]!r}."]
    if spare := [name for name in cells[:, key] if not find(name)]:
        notes.append(f"{len(spare)} of its rows match no specimen: {listed(spare, 20)}.")
    lacking = [name for row, name in enumerate(bones.ids) if row not in source_row]
    cautions = [f"{file} has no row for specimen {listed(lacking, 20)}."] if lacking else []
    return replace(
        bones, metadata=metadata, notes=bones.notes + notes, cautions=bones.cautions + cautions
    )


def _landmark_finder(bones: LandmarkSet) -> Callable[[str], Mask | None]:
    """A function from a cell (names, numbers from 1, ranges) to its landmarks, if it has any."""
    spelled = dict(zip(label_keys(bones.names), bones.names, strict=True))

    def find(cell: str) -> Mask | None:
        cell = restored(cell)
        as_list = re.sub(r"[;\s]+", ",", re.sub(r"\s*[-–:]\s*", "-", cell))
        for text in (cell, spelled.get(label_key(cell), ""), as_list):
            try:
                if (mask := bones.mask(text)).any():
                    return mask
            except RemorphError:
                continue
        return None

    return find


def _with_regions(bones: LandmarkSet, table: pd.DataFrame) -> LandmarkSet:
    """Join a table with the columns landmark and region."""
    find = _landmark_finder(bones)
    landmark = require_column(table, *LANDMARK_HEADINGS, "name", "number")
    region = require_column(table, "region", "regions", "module", "part")
    regions: dict[str, Mask] = {}
    spelled = usual_spellings(table[region])
    unmatched = []
    for line, cell, name in zip(table.index, table[landmark], table[region], strict=True):
        if (mask := find(cell)) is None:
            unmatched.append(f"{cell!r} (line {line})")
        elif name:
            name = spelled.get(name, name)
            regions[name] = regions.get(name, False) | mask
    file = table.attrs["file"]
    if not regions:
        raise RemorphError(
            f"{file} matches no landmark. Give names ({listed(bones.names, 3)}) or numbers from 1."
        )
    outside = np.array(bones.names)[~np.any(list(regions.values()), axis=0)]
    notes = [f"In no region: landmark {listed(outside, 20)}."] if len(outside) else []
    cautions = [f"{file} names unknown landmarks: {listed(unmatched, 20)}."] if unmatched else []
    return replace(
        bones, regions=regions, notes=bones.notes + notes, cautions=bones.cautions + cautions
    )


def _with_absent(bones: LandmarkSet, table: pd.DataFrame) -> LandmarkSet:
    """Mark the pairs in a table with the columns specimen and landmark as never having existed."""
    find_rows, find_landmarks = _finder(bones.ids), _landmark_finder(bones)
    specimen = require_column(table, *SPECIMEN_HEADINGS)
    landmark = require_column(table, *LANDMARK_HEADINGS)
    absent, unmatched = bones.absent.copy(), []
    for line, name, cell in zip(table.index, table[specimen], table[landmark], strict=True):
        rows, mask = find_rows(name), find_landmarks(cell)
        if rows and mask is not None:
            absent[rows] |= mask
        elif cell:
            unmatched.append(f"{name}, {cell} (line {line})")
    note = f"Anatomically absent, and never to be estimated: {absent.sum()}."
    if placed := int((absent & ~bones.missing).sum()):
        note += f" {placed} of them had coordinates, which were set aside."
    file = table.attrs["file"]
    cautions = (
        [f"{file} has rows that match nothing: {listed(unmatched, 20)}."] if unmatched else []
    )
    return replace(
        bones,
        coords=np.where(absent[..., None], np.nan, bones.coords),
        absent=absent,
        notes=[*bones.notes, note],
        cautions=bones.cautions + cautions,
    )
