"""NTSYS matrices (.nts), and the .dta files of IDAV Landmark."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from remorph_nb.io.annotation import PREFIX, annotation, apply_annotations, one_line
from remorph_nb.io.options import ReadOptions
from remorph_nb.io.specimen import Contents, Specimen
from remorph_nb.landmarks import Floats, Indices, LandmarkSet
from remorph_nb.tables import limits
from remorph_nb.tables.numbers import number_at, rows_text
from remorph_nb.tables.source import NotLandmarks, Source

SIGNATURE = re.compile(
    r"""\A(?:[ \t]*(?:["'].*)?\n)*+[ \t]*1[ \t]+(?P<rows>[0-9]{1,18})(?P<row_labels>[LBE]?)
    [ \t]+(?P<columns>[0-9]{1,18})(?P<column_labels>L?)
    [ \t]+(?:0(?:[ \t]+[-+.\d]+)?|1[ \t]+(?P<code>[-+.\w]+))
    (?:[ \t]+DIM[ \t]*=[ \t]*(?P<dims>[0-9]{1,9}))?[ \t]*\n""",
    re.IGNORECASE | re.VERBOSE,
)
Line = tuple[int, str]


def read(source: Source, options: ReadOptions) -> Contents:
    """A row per specimen or, where there are as many columns as dimensions, one specimen."""
    header, line, numbered = _header(source)
    labels, matrix, lines = _matrix(source, line, header, numbered)
    rows, columns = matrix.shape
    dims = _dimension(source, line, header, matrix, options)
    if columns == dims:
        specimens = [Specimen(matrix, line, labels=labels)]
    else:
        limits.check(source.name, rows, limits.SPECIMENS, "specimens")
        specimens = [
            Specimen(values.reshape(-1, dims), lines[row], labels[row] if labels else "")
            for row, values in enumerate(matrix)
        ]
    ours = [(n, text[1:]) for n, text in numbered[:line] if text[1:].startswith(PREFIX)]
    if len(ours) == len(specimens):
        apply_annotations(source, [(*pair, one) for pair, one in zip(ours, specimens, strict=True)])
    code = number_at(source, line, header["code"]) if header["code"] else None
    return Contents("nts", specimens, missing_code=code)


def plain_matrix(source: Source) -> Floats:
    """The file's numbers, (rows, columns), whatever they mean."""
    header, line, numbered = _header(source)
    return _matrix(source, line, header, numbered)[1]


def _header(source: Source) -> tuple[re.Match[str], int, list[Line]]:
    """The header, its line, and all lines with their numbers."""
    header = SIGNATURE.match(source.text)
    assert header is not None
    line = source.line_at(header.end() - 1)
    size = int(header["rows"]) * int(header["columns"])
    limits.check(f"{source.name}, line {line}", size, limits.COORDINATES, "coordinates")
    return header, line, [(number, text.strip()) for number, text in enumerate(source.lines(), 1)]


def _matrix(
    source: Source, line: int, header: re.Match[str], numbered: list[Line]
) -> tuple[list[str], Floats, list[int]]:
    """Row labels, values, and the line on which each row starts. Line breaks mean nothing."""
    rows, columns, place = int(header["rows"]), int(header["columns"]), header["row_labels"].upper()
    body = [(n, text) for n, text in numbered[line:] if text and text[0] not in "\"'"]
    inline = place in ("B", "E")
    width = columns + inline
    counts = np.array([len(text.split()) for _, text in body], dtype=int)
    surplus = int(counts.sum()) - rows * width
    n_column_labels = columns * bool(header["column_labels"])
    n_labels = rows * (place == "L") + n_column_labels
    # Labels take a word each or, in IDAV's files, a whole line each.
    whole_lines = n_labels <= len(body) and counts[:n_labels].sum() == surplus
    if not rows * columns or not (surplus == n_labels or whole_lines):
        raise source.error(
            line,
            f"the header declares {rows} rows of {columns} values, but the file holds "
            f"{counts.sum() - n_labels - rows * inline} values. Is it cut short, or a label lost?",
        )
    words = (word for _, text in body for word in text.split())
    leading = [next(words) for _ in range(surplus)]
    labels = [text for _, text in body[:n_labels]] if whole_lines else leading
    labels = labels[: rows * (place == "L")]

    def line_of(word: Indices) -> Indices:
        return numbers[np.searchsorted(ends, word, side="right")]

    numbers, ends = np.array([number for number, _ in body]), counts.cumsum()
    matrix = np.full((rows, columns), np.inf)
    for row in range(rows):
        cells = [next(words) for _ in range(width)]
        if inline:
            labels.append(cells.pop(0 if place == "B" else -1))
        with suppress(ValueError):
            if "_" not in (joined := " ".join(cells)):
                matrix[row] = joined.replace(",", ".").replace("NA", "nan").split()
        if np.isinf(matrix[row]).any():  # find the value at fault
            at = line_of(surplus + row * width + (place == "B") + np.arange(columns))
            matrix[row] = [number_at(source, n, cell) for n, cell in zip(at, cells, strict=True)]
    return labels, matrix, line_of(surplus + width * np.arange(rows)).tolist()


def _dimension(
    source: Source, line: int, header: re.Match[str], matrix: Floats, options: ReadOptions
) -> int:
    columns = matrix.shape[1]
    stated = int(header["dims"]) if header["dims"] else options.dims
    indices = columns <= 3 and np.all((matrix % 1 == 0) & (matrix >= 0))
    if not stated and (indices or columns == 1):
        raise NotLandmarks(
            f"{source.name}, line {line}: this looks like a table of links, sliders or sizes, "
            "not coordinates. If it does hold landmarks, set the reading option dims=2 or dims=3."
        )
    fitting = [dims for dims in (2, 3) if columns % dims == 0 and stated in (None, dims)]
    if len(fitting) == 2:
        message = f"{columns} columns may be 2D or 3D, and no DIM says."
        raise source.error(line, f"{message} Set the reading option dims=2 or dims=3.")
    if not fitting:
        raise source.error(line, f"{columns} columns are not landmarks in {stated or '2 or 3'}D.")
    return fitting[0]


def text(bones: LandmarkSet) -> Iterator[str]:
    """The file in IDAV's layout, which geomorph and Morpho read too."""
    n_specimens, n_landmarks, dims = bones.shape
    code = "9999"
    # geomorph blanks every value whose whole part contains the code's digits.
    sizes = np.abs(bones.coords)
    whole_parts = " ".join(map(str, np.unique(np.trunc(sizes[sizes >= 9999])).tolist()))
    while code in whole_parts:
        code += "9"
    labels = [re.sub(r"""[\s"']""", "_", one_line(name)) for name in bones.ids]
    yield from (f"'{annotation(bones, row, label)}\n" for row, label in enumerate(labels))
    yield f"1 {n_specimens}L {n_landmarks * dims} 1 {code} Dim={dims}\n\n"
    yield from (f"{label}\n" for label in labels)
    yield from (f"\n{rows_text(points, code)}" for points in bones.coords)
