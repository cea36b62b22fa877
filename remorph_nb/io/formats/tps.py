"""TPS, the format of tpsDig and tpsUtil."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

import numpy as np

from remorph_nb.io import limits
from remorph_nb.io.annotation import PREFIX, annotation, apply_annotations, one_line
from remorph_nb.io.numbers import count_at, number_at, point_rows, rows_text
from remorph_nb.io.options import ReadOptions
from remorph_nb.io.source import Source
from remorph_nb.io.specimen import Contents, Specimen
from remorph_nb.landmarks import Floats, LandmarkSet

# Other keys or a title may stand before the first record, but no row of a table.
SIGNATURE = re.compile(r"(?i)\A(?>\w+=.*\n|[^\t,;\n]*\n|\s*\n)*?[ \t]*LM3?[ \t]*=")


@dataclass
class _Record:
    specimen: Specimen
    image: str = ""
    declared_curves: int = 0
    comments: list[tuple[int, str, Specimen]] = field(default_factory=list)


def read(source: Source, options: ReadOptions) -> Contents:
    """Each record, unscaled, with its SCALE beside it."""
    records: list[_Record] = []
    for line, key, value, block in _entries(source):
        if key in ("LM", "LM3"):
            count, name = [*value.split(maxsplit=1), "", ""][:2]
            points = _points(source, line, key, count, block)
            records.append(_Record(Specimen(points, line, name)))
            limits.check(source.name, len(records), limits.SPECIMENS, "specimens")
        elif not records:
            raise source.error(line, f"{key[:40]}= stands before the first LM=. Move it below.")
        elif key == "POINTS":
            records[-1].specimen.curves.append(_points(source, line, key, value, block))
        elif block.strip():
            raise source.error(
                line + 1, f"after {key[:40]}= only another KEY= may follow. Is an LM= line lost?"
            )
        else:
            _take(source, records[-1], line, key, value)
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


def _points(source: Source, line: int, key: str, count: str, block: str) -> Floats:
    declared = count_at(source, line, count, key)
    limits.check(f"{source.name}, line {line}", 2 * declared, limits.COORDINATES, "coordinates")
    points = point_rows(source, line + 1, block)
    if len(points) != declared:
        raise source.error(
            line,
            f"{key}={declared}, but {len(points)} rows follow. Correct the count, or restore the "
            "lost rows (NA NA for a missing landmark).",
        )
    return points


def _take(source: Source, record: _Record, line: int, key: str, value: str) -> None:
    if key == "ID":
        record.specimen.id = value or record.specimen.id
    elif key == "IMAGE":
        record.image = re.sub(r"\.[A-Za-z]\w{1,3}$", "", PureWindowsPath(value).name)
    elif key == "SCALE" and value:
        record.specimen.scale = number_at(source, line, value)
        if not record.specimen.scale > 0:
            raise source.error(line, f"SCALE={value} is not above zero. Correct or delete it.")
    elif key in ("CURVES", "OUTLINES"):
        record.declared_curves += count_at(source, line, value, key)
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
