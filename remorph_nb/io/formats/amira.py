"""Amira and Avizo landmark sets (.landmarkAscii, .am)."""

import re

from remorph_nb.io.options import ReadOptions
from remorph_nb.io.specimen import Contents, Specimen
from remorph_nb.tables.numbers import count_at, point_rows
from remorph_nb.tables.source import NotLandmarks, Source

SIGNATURE = re.compile(r"(?i)\A\s*#\s*(AmiraMesh|Avizo|HyperMesh)")
BINARY = re.compile(rb"(?i)#\s*(AmiraMesh|Avizo|HyperMesh).*BINARY")
_SET = re.compile(r"Markers\s*\{\s*float\s*\[3\]\s*Coordinates\d*\s*\}\s*=?\s*@(\d+)")


def read(source: Source, options: ReadOptions) -> Contents:
    """Each set of markers as a specimen of its own."""
    header, *rest = re.split(r"(?m)^[ \t]*@(\d+)[ \t]*\n", source.text)
    declared, sets = re.search(r"(?:define\s+|n)Markers[ \t]+(.*)", header), _SET.findall(header)
    if not declared or not sets:
        raise NotLandmarks(f"{source.name}, line 1: this Amira file defines no markers.")
    count = count_at(source, source.line_at(declared.start()), declared[1], "Markers")
    units = re.search(r'Units\s*\{\s*Coordinates\s+"([^"]+)"', header)
    contents = Contents("amira", [])
    line = header.count("\n") + 1
    for number, block in zip(rest[::2], rest[1::2], strict=True):
        if number in sets:
            sets.remove(number)
            points = point_rows(source, line + 1, block)
            if points.shape != (count, 3):
                raise source.error(line, f"expected {count} rows of x y z, found {len(points)}.")
            if points.any() or not contents.specimens:
                contents.specimens.append(Specimen(points, line, units=units[1] if units else None))
            else:
                contents.notes.append("A second set of markers held only zeros, and was left out.")
        line += 1 + block.count("\n")
    if sets:
        raise source.error(line - 1, f"the file ends before the data of @{sets[0]}.")
    return contents
