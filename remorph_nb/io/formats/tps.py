"""TPS, the format of tpsDig and tpsUtil."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from remorph_nb.io.annotation import PREFIX, annotation, apply_annotations, one_line
from remorph_nb.io.options import ReadOptions
from remorph_nb.io.specimen import Contents, Specimen
from remorph_nb.landmarks import Floats, LandmarkSet
from remorph_nb.tables import limits
from remorph_nb.tables.numbers import (
    count_at,
    is_number,
    number_at,
    plain_rows,
    point_rows,
    rows_text,
)
from remorph_nb.tables.source import Source

# Other keys or a title may stand before the first record, but no row of a table.
SIGNATURE = re.compile(r"(?i)\A(?>\w+=.*\n|[^\t,;\n]*\n|\s*\n)*?[ \t]*LM3?[ \t]*=")


_UNREAD = np.empty((0, 0))
_BATCH_ROWS = 5000
_PICTURE_SUFFIX = re.compile(r"\.[A-Za-z]\w{1,3}$")


class _Block(NamedTuple):
    """An LM= or POINTS= line, and the rows below it."""

    line: int
    key: str
    declared: int
    text: str


@dataclass
class _Record:
    specimen: Specimen
    image: str = ""
    declared_curves: int = 0
    in_outlines: bool = False
    comments: list[tuple[int, str, Specimen]] = field(default_factory=list)


def read(source: Source, options: ReadOptions) -> Contents:
    """Each record, unscaled, with its SCALE beside it."""
    records: list[_Record] = []
    blocks: list[_Block] = []
    for line, key, value, block in _entries(source):
        if key in ("LM", "LM3"):
            count, name = [*value.split(maxsplit=1), "", ""][:2]
            records.append(_Record(Specimen(_UNREAD, line, name)))
            blocks.append(_Block(line, key, count_at(source, line, count, key), block))
            limits.check(source.name, len(records), limits.SPECIMENS, "specimens")
        elif not records:
            raise source.error(line, f"{key[:40]}= stands before the first LM=. Move it below.")
        elif key == "POINTS":
            key = "OUTLINE POINTS" if records[-1].in_outlines else key
            blocks.append(_Block(line, key, count_at(source, line, value, key), block))
        elif block.strip():
            raise source.error(
                line + 1, f"after {key[:40]}= only another KEY= may follow. Is an LM= line lost?"
            )
        else:
            _take(source, records[-1], line, key, value, options)
    owners = iter(records)
    for entry, points in zip(blocks, _all_points(source, blocks), strict=True):
        if entry.key.startswith("LM"):
            specimen = next(owners).specimen
            specimen.coords = points
        else:
            if entry.key != "POINTS":
                specimen.closed.append(len(specimen.curves))
            specimen.curves.append(points)
    for record in records:
        if (found := len(record.specimen.curves)) < record.declared_curves:
            message = f"this record declares {record.declared_curves} curves but holds {found}."
            raise source.error(record.specimen.line, message)
    _name(records)
    apply_annotations(source, [comment for record in records for comment in record.comments])
    return Contents("tps", [record.specimen for record in records])


def _entries(source: Source) -> Iterator[tuple[int, str, str, str]]:
    """Each KEY=value line: its number, key and value, and the text up to the next such line."""
    text = source.text
    equals = text.find("=")
    start = text.rfind("\n", 0, equals) + 1
    if re.search(r"(?m)^\s*[-+.\d]", text[:start]):
        raise source.error(1, "numbers stand before the first LM=. Is an LM= line lost?")
    line = source.line_at(start)
    while equals >= 0:
        end = text.index("\n", equals)
        key, value = text[start:equals].strip().upper(), text[equals + 1 : end].strip()
        equals = text.find("=", end)
        start = text.rfind("\n", 0, equals) + 1 if equals >= 0 else len(text)
        block = text[end + 1 : start]
        yield line, key, value, block
        line += 1 + block.count("\n")


def _all_points(source: Source, blocks: list[_Block]) -> Iterator[Floats]:
    """Each block's points. Tidy blocks are parsed many at a time, which is far faster."""
    batch, total = [], 0
    for block in blocks:
        total += block.declared
        limits.check(f"{source.name}, line {block.line}", 2 * total, limits.COORDINATES, "values")
    total = 0
    for block in blocks:
        batch.append(block)
        total += block.declared
        if total < _BATCH_ROWS and block is not blocks[-1]:
            continue
        tidy = all(one.text.count("\n") == one.declared for one in batch)
        points = plain_rows("".join(one.text for one in batch)) if tidy else None
        if points is not None and len(points) == total:
            ends = accumulate(one.declared for one in batch)
            yield from (
                points[end - one.declared : end] for one, end in zip(batch, ends, strict=True)
            )
        else:
            yield from (_points(source, *one) for one in batch)
        batch, total = [], 0


def _points(source: Source, line: int, key: str, declared: int, text: str) -> Floats:
    points = point_rows(source, line + 1, text)
    if len(points) != declared:
        raise source.error(
            line,
            f"{key}={declared}, but {len(points)} rows follow. Correct the count, or restore the "
            "lost rows (NA NA for a missing landmark).",
        )
    return points


def _take(
    source: Source, record: _Record, line: int, key: str, value: str, options: ReadOptions
) -> None:
    if key == "ID":
        record.specimen.id = value or record.specimen.id
    elif key == "IMAGE":
        record.image = _PICTURE_SUFFIX.sub("", value.replace("\\", "/").rpartition("/")[2])
    elif key == "SCALE" and value:
        if is_number(value) and (scale := number_at(source, line, value)) > 0:
            record.specimen.scale = scale
        elif not options.scale:
            raise source.error(
                line,
                f"SCALE={value[:40]} is not a number above zero. Correct it, or set the reading "
                "option scale='drop' to leave such records out, or scale='ignore' for pixels.",
            )
    elif key in ("CURVES", "OUTLINES"):
        record.declared_curves += count_at(source, line, value, key)
        record.in_outlines = key == "OUTLINES"
    elif key == "COMMENT" and value.startswith(PREFIX):
        record.comments.append((line, value, record.specimen))


def _name(records: list[_Record]) -> None:
    """Prefer the picture's name to an ID that merely counts the records."""
    counters = {str(number) for number in range(len(records) + 1)} | {""}
    counting = all(record.specimen.id in counters for record in records)
    for record in records:
        alone = len(records) == 1 and not record.comments
        if not record.specimen.id or (counting and (record.image or alone)):
            record.specimen.id = record.image


def text(bones: LandmarkSet) -> Iterator[str]:
    """The file, a record at a time. Missing landmarks are NA, which geomorph reads."""
    _, count, dims = bones.shape
    for row, name in enumerate(bones.ids):
        yield f"{'LM3' if dims == 3 else 'LM'}={count}\n{rows_text(bones.coords[row])}"
        if curves := bones.curves.get(name):
            yield f"CURVES={len(curves)}\n"
            yield from (f"POINTS={len(curve)}\n{rows_text(np.asarray(curve))}" for curve in curves)
        label = one_line(name).replace("=", "_")
        yield f"ID={label}\nCOMMENT={annotation(bones, row, label)}\n"
