"""IDAV Landmark's points (.pts)."""

import re
from itertools import groupby

import numpy as np

from remorph_nb.io.options import ReadOptions
from remorph_nb.io.specimen import Contents, Specimen, curve_sliders
from remorph_nb.landmarks import SEMI
from remorph_nb.tables.numbers import count_at, number_at
from remorph_nb.tables.source import Source

SIGNATURE = re.compile(r"(?i)\A\s*Version[ \t]+1[.,]0[ \t]*\n")


def read(source: Source, options: ReadOptions) -> Contents:
    """One specimen: single points and curve points alike, in the file's order."""
    rows = [(line, text) for line, text in enumerate(source.lines(), 1) if text.strip()][1:]
    line, declared = rows.pop(0) if rows else (2, "")
    if (count := count_at(source, line, declared, "the count of points")) != len(rows):
        raise source.error(line, f"{count} points are declared, but {len(rows)} rows follow.")
    specimen = Specimen(np.zeros((count, 3)))
    for index, (line, text) in enumerate(rows):
        label, *values = text.split()
        if len(values) != 3:
            raise source.error(line, "expected a label and 3 coordinates.")
        specimen.labels.append(label)
        specimen.coords[index] = [number_at(source, line, value) for value in values]
    contents = Contents("pts", [specimen])
    for name, members in groupby(range(count), lambda n: specimen.labels[n].partition("-")[0]):
        if re.fullmatch(r"C\d+", name):
            specimen.sliders += curve_sliders(members)
        elif re.fullmatch(r"P\d+", name):
            specimen.descriptions |= dict.fromkeys(members, SEMI)
    if specimen.sliders:
        contents.notes.append(
            "Curve points (labels with C) were read as landmarks. They correspond between "
            "specimens only if the curves were resampled."
        )
    return contents
