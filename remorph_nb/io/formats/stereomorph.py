"""StereoMorph's shape files: one specimen, from a photograph or reconstructed in 3D."""

import re

from remorph_nb.io.options import ReadOptions
from remorph_nb.io.specimen import Contents, Specimen
from remorph_nb.landmarks import Floats
from remorph_nb.tables.numbers import point_rows
from remorph_nb.tables.source import NotLandmarks, Source

SIGNATURE = re.compile(r"\A\s*<shapes[ >]")
_MATRIX = re.compile(r"(?m)^[ \t]*<([^<>\n]+?) type=matrix ([^<>\n]*)>[ \t]*\n([^<]*)")


def read(source: Source, options: ReadOptions) -> Contents:
    """The scaled landmarks and curves where the file has them, else those in pixels."""
    text = source.text
    if "</shapes>" not in text:
        raise source.error(text.count("\n"), "the file is cut short. Save it again.")
    kinds = (".pixel", "", ".scaled") if options.scale == "ignore" else ("", ".scaled", ".pixel")
    matrices = {found[1]: found for found in _MATRIX.finditer(text)}
    kind = next((kind for kind in kinds if f"landmarks{kind}" in matrices), None)
    if kind is None:
        raise NotLandmarks(f"{source.name}, line 1: this StereoMorph file holds no landmarks.")
    labels, coords = _matrix(source, matrices[f"landmarks{kind}"])
    specimen = Specimen(coords, labels=labels)
    if kind != ".pixel":
        units = re.search(r"<scaling\.units [^<>]*>([^<]*)<", text)
        specimen.units = units[1].strip() if units and units[1].strip() != "NA" else None
        specimen.scale = 1.0  # so that it is never mixed unsaid with files in pixels
    if (start := text.find(f"<curves{kind} type=list")) >= 0:
        curves = _MATRIX.finditer(text, start, text.find(f"</curves{kind}>"))
        specimen.curves = [_matrix(source, found)[1] for found in curves]
    return Contents("stereomorph", [specimen])


def _matrix(source: Source, found: re.Match[str]) -> tuple[list[str], Floats]:
    """Row names, which may hold blanks, and points."""
    skipped = int("colnames=TRUE" in found[2])
    line = source.line_at(found.start(3)) + skipped
    rows = [row.strip() for row in found[3].rstrip().split("\n")[skipped:]]
    labels = []
    if "rownames=TRUE" in found[2]:
        labels = [row.partition("\t")[0].strip() for row in rows]
        rows = [row.partition("\t")[2] for row in rows]
    points = point_rows(source, line, "\n".join(rows))
    if f"nrow={len(points)} " not in found[2] or len(points) != len(rows):
        raise source.error(line - 1, f"{found[1]} has {len(points)} rows, not as many as declared.")
    return labels, points
