"""3D Slicer's older point lists (.fcsv), from Slicer 3 to Slicer 5."""

import csv
import re

import numpy as np

from remorph_nb.io.options import ReadOptions
from remorph_nb.io.specimen import Contents, Specimen
from remorph_nb.tables.numbers import number_at
from remorph_nb.tables.source import Source
from remorph_nb.tables.vocabulary import yes_or_no

SIGNATURE = re.compile(r'(?i)\A\s*"?#\s*(Markups fiducial file|Fiducial List file)')
_BEFORE_LPS = re.compile(r"version\s*=\s*4\.(\d|10)\b")
_AXES = {"0": "RAS", "RAS": "RAS", "1": "LPS", "LPS": "LPS"}
_STATUS = {"0": "undefined", "1": "preview", "2": "defined", "3": "missing"}
_LABEL, _DESCRIPTION, _STATUS_FIELD = 11, 12, 14


def read(source: Source, options: ReadOptions) -> Contents:
    """One specimen. The status, in a field that the header does not name, outranks the numbers."""
    slicer3 = "fiducial list file" in source.text[:100].lower()
    axes, declared = "", None
    rows: list[tuple[int, list[str]]] = []
    for line, text in enumerate(map(str.strip, source.lines()), 1):
        if text.startswith(("#", '"#')):
            key, _, value = (part.strip('#", \t').upper() for part in text.partition("="))
            declared = (line, value) if key == "NUMPOINTS" else declared
            if key == "COORDINATESYSTEM" and not (axes := _AXES.get(value, "")):
                raise source.error(line, f"the axes are {value!r}. Export as LPS or RAS.")
        elif text.strip(","):
            with source.parsed_as(f"fcsv at line {line}"):
                rows.append((line, [cell.strip() for cell in next(csv.reader([text]))]))
    if declared and declared[1] != str(len(rows)):
        raise source.error(declared[0], f"numPoints is {declared[1]}, but {len(rows)} rows follow.")

    specimen = Specimen(np.zeros((len(rows), 3)), units="mm", axes=axes)
    contents = Contents("fcsv", [specimen])
    if not axes:
        specimen.axes = "RAS" if slicer3 or _BEFORE_LPS.search(source.text[:100]) else "LPS"
        contents.notes.append(f"No axes are stated; this version of Slicer wrote {specimen.axes}.")
    # If one row has a status, a row without has lost it.
    needed = max([4, *(min(len(cells), _STATUS_FIELD + 1) for _, cells in rows)])
    for index, (line, cells) in enumerate(rows):
        if len(cells) < needed:
            raise source.error(line, f"expected {needed} fields, found {len(cells)}.")
        switches = cells[4:6] if slicer3 or len(cells) < 8 else cells[8:11] or cells[7:]
        if any(cell and yes_or_no(cell) is None for cell in switches):
            raise source.error(
                line,
                "this is not one of Slicer's points: its switches (vis, sel, lock) are not 0 or "
                "1. If the rows are a table, delete the lines that begin with #.",
            )
        cells += [""] * (_STATUS_FIELD + 1 - len(cells))
        specimen.labels.append(cells[0 if slicer3 else _LABEL])
        if cells[_DESCRIPTION]:
            specimen.descriptions[index] = cells[_DESCRIPTION]
        status = _STATUS.get(cells[_STATUS_FIELD] if needed > _STATUS_FIELD else "2")
        if status is None:
            raise source.error(line, f"the status {cells[_STATUS_FIELD]!r} is not 0, 1, 2 or 3.")
        if status == "defined":
            specimen.coords[index] = [number_at(source, line, cell) for cell in cells[1:4]]
        else:
            specimen.mark_missing(f"Slicer's status '{status}'", index)
    return contents
