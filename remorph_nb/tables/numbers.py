"""Numbers as people and programs spell them. A failure to parse never becomes NaN."""

import math
import re
from collections.abc import Iterable

import numpy as np

from remorph_nb.landmarks import Floats
from remorph_nb.tables.source import Source
from remorph_nb.tables.vocabulary import MISSING_WORDS

_PLAIN = re.compile(r"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?")
_GROUPED = re.compile(
    r"[+-]?[1-9][0-9]{0,2}(?P<group>[.,'’\s])[0-9]{3}(?:(?P=group)[0-9]{3})*"
    r"(?:(?!(?P=group))[.,][0-9]*)?"
)
_EITHER_WAY = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")


def is_number(text: str) -> bool:
    """Whether `text` is a number under some decimal mark."""
    text = text.replace("−", "-")
    return bool(_PLAIN.fullmatch(text) or _GROUPED.fullmatch(text))


def mark_meanings(cells: Iterable[str], delimiter: str) -> dict[str, str]:
    """What a table's own numbers show "." and "," to mean: "decimal", "group" or neither."""
    decimal, group = set[str](), set[str]()
    unsure = set[str]()
    for cell in cells:
        if either := _EITHER_WAY.fullmatch(cell):
            unsure.add(either[1])
        elif grouped := _GROUPED.fullmatch(cell):
            group.add(grouped["group"])
            decimal.update({".", ","} & set(cell) - {grouped["group"]})
        elif _PLAIN.fullmatch(cell):
            decimal.update({".", ","} & set(cell))
    if not decimal:
        decimal = {"," if delimiter == ";" and "," in unsure else "."}
    return dict.fromkeys(group, "group") | dict.fromkeys(decimal, "decimal")


def parse_number(text: str, marks: dict[str, str]) -> float:
    """One cell as a finite number, or NaN if it says "missing". Raises ValueError with the cause.

    `marks` (see `mark_meanings`) settles only what can be read either way, such as ``1,234``.
    """
    if text.lower() in MISSING_WORDS:
        return math.nan
    plain = text.replace("−", "-")
    either = _EITHER_WAY.fullmatch(plain)
    if either and either[1] not in marks:
        raise ValueError(
            f"in {text!r}, {either[1]!r} may be a decimal mark or may separate thousands. "
            "Save the numbers without thousands separators, or set the reading option "
            "decimal='.' or decimal=','."
        )
    if (grouped := _GROUPED.fullmatch(plain)) and (not either or marks[either[1]] == "group"):
        plain = plain.replace(grouped["group"], "")
    if not _PLAIN.fullmatch(plain) or math.isinf(value := float(plain.replace(",", "."))):
        raise ValueError(
            f"{text[:40]!r} is not a finite number. Correct it, or write NA for a missing value."
        )
    return value


def number_at(source: Source, line: int, text: str) -> float:
    """A number in a format where commas never group digits."""
    try:
        return parse_number(text, {".": "decimal", ",": "decimal"})
    except ValueError as error:
        raise source.error(line, str(error)) from None


def count_at(source: Source, line: int, text: str, what: str) -> int:
    """A declared count."""
    text = text.strip()
    if not text.isdecimal() or len(text) > 18:
        raise source.error(line, f"{what} must be a whole number, not {text[:40]!r}.")
    return int(text)


def plain_rows(block: str) -> Floats | None:
    """Rows of 2 or 3 blank-separated numbers as (rows, dims), or None if any row is not that."""
    if not block or block.isspace():
        return np.empty((0, 0))
    rows = block.replace(",", ".").replace("NA", "nan").split("\n")
    try:
        points = np.loadtxt(rows, ndmin=2, comments=None)
    except ValueError:
        return None
    return points if points.shape[1] in (2, 3) and not np.isinf(points).any() else None


def point_rows(source: Source, line: int, block: str) -> Floats:
    """`plain_rows` for a block that starts on `line`, with an error for the row at fault."""
    if (points := plain_rows(block)) is not None:
        return points
    parsed: list[list[float]] = []
    for number, row in enumerate(block.split("\n"), line):
        values = [number_at(source, number, word) for word in row.split()]
        if not values:
            continue
        if len(values) not in ((len(parsed[0]),) if parsed else (2, 3)):
            expected = len(parsed[0]) if parsed else "2 or 3"
            raise source.error(number, f"expected {expected} coordinates, found {len(values)}.")
        parsed.append(values)
    return np.array(parsed)


def rows_text(points: Floats, missing: str = "NA") -> str:
    """Points (rows, dims) as lines of plain decimals that read back bit for bit."""
    values = points.ravel().tolist()
    layout = (" ".join(["%s"] * points.shape[1]) + "\n") * len(points)
    text = layout % tuple(values)
    if "e" in text:
        text = re.sub(r"\S+e\S+", lambda x: np.format_float_positional(float(x[0]), trim="0"), text)
    return text.replace("nan", missing)
