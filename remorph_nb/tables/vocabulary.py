"""The words that people use in tables: headings, yes and no, sides, and marks for a gap."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import pandas as pd


def heading_key(text: object) -> str:
    """A heading without case, blanks and punctuation: ``Break No.`` equals ``break_no``."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(text)).casefold())


def _spellings(*words: str) -> list[str]:
    return [word + end for word in words for end in ("", "id", "s", "name", "no", "number")]


# Headings are spelled as `heading_key` gives them, and each list begins with the most telling.
SPECIMEN_HEADINGS = [
    *_spellings("specimen"),
    "id",
    *_spellings("catalog", "catalogue", "sample", "individual", "ind", "spec", "file", "subject"),
]
LANDMARK_HEADINGS = [*_spellings("landmark", "lm", "point", "coord"), "label"]
TAXON_HEADINGS = ["group", "taxon", "taxa", "genus", "species", "speciesname", "scientificname"]
INDIVIDUAL_HEADINGS = _spellings("individual", "indiv", "ind", "animal", "skeleton", "subject")
SIDE_HEADINGS = ["side", "bodyside", "boneside", "laterality", "leftright", "lr"]
KNOWN_HEADINGS = {
    *SPECIMEN_HEADINGS,
    *LANDMARK_HEADINGS,
    *TAXON_HEADINGS,
    *INDIVIDUAL_HEADINGS,
    *SIDE_HEADINGS,
    "sex",
}

# A number that is not there. A question mark among coordinates is an error, not a gap.
MISSING_WORDS = frozenset({"", "na", "n/a", "nan", "-nan", "#n/a", "<na>"})
# A label that names no class.
_UNKNOWN_WORDS = MISSING_WORDS | {"-", "--", "–", "—", ".", "null", "unknown", "unk"}
_UNKNOWN_WORDS |= {"indet", "indet.", "indeterminate", "undetermined", "unidentified"}

_YES_NO = dict.fromkeys(("yes", "y", "true", "t", "present", "1", "1.0"), True)
_YES_NO |= dict.fromkeys(("no", "n", "false", "f", "absent", "0", "0.0"), False)
_SIDES = dict.fromkeys(("left", "l", "lt", "sin", "sinister", "sinistral", "sx"), "left")
_SIDES |= dict.fromkeys(("right", "r", "rt", "dex", "dext", "dexter", "dextral", "dx"), "right")


def _word(cell: Any) -> str:
    return "" if pd.isna(cell) else str(cell).strip().casefold()


def is_missing(cell: object) -> bool:
    """Whether a cell is empty or says NA."""
    return _word(cell) in MISSING_WORDS


def is_unknown(label: object) -> bool:
    """Whether a label is missing, says "unknown" or "indet.", or is in doubt: ``?`` and ``M?``."""
    word = _word(label)
    return word in _UNKNOWN_WORDS or "?" in word


def known_labels(labels: pd.Series) -> pd.Series:
    """A column with NaN in place of each label that `is_unknown`."""
    return labels.mask(labels.map(is_unknown).astype(bool))


def yes_or_no(cell: object) -> bool | None:
    """True for yes, TRUE or 1; False for no, FALSE or 0; None for anything else."""
    return _YES_NO.get(_word(cell))


def left_or_right(cell: object) -> str | None:
    """The side, as "left" or "right", that L, R, sin., dex. and the like name; else None."""
    return _SIDES.get(_word(cell).rstrip("."))


def matching_headings(headings: Iterable[Any], names: Iterable[str]) -> list[Any]:
    """The `headings` that are among `names`, whatever their case and spacing, in that order."""
    keyed = [(heading_key(heading), heading) for heading in headings]
    wanted = dict.fromkeys(map(heading_key, names))
    return [heading for name in wanted for key, heading in keyed if key == name]
