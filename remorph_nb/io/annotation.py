"""A comment per specimen that carries what TPS, NTS and Morphologika have no field for.

It is ``remorph`` and a JSON object. Other programs skip it like any comment.
"""

import json
import re
from typing import Any

import numpy as np

from remorph_nb.io.specimen import Specimen
from remorph_nb.landmarks import LandmarkSet
from remorph_nb.tables.source import Source

PREFIX = "remorph {"
# geomorph finds a section by its word on any line. This matches the first letter of such a word.
SECTION_WORD = (
    "(?=individuals|landmarks|dimensions|names|rawpoints|label|groups|polygon|wireframe)."
)
_KEYWORDS = re.compile(f"(?i)[=']|{SECTION_WORD}")


def annotation(bones: LandmarkSet, row: int, written_id: str) -> str:
    """The comment for one specimen. Landmark names go with the first specimen only."""
    numbered = bones.names == [str(n + 1) for n in range(bones.shape[1])] if row == 0 else True
    facts = {
        "id": bones.ids[row] if bones.ids[row] != written_id else None,
        "called": None if numbered else bones.names,
        "units": bones.units,
        "axes": bones.axes,
        "estimated": (np.flatnonzero(bones.estimated[row]) + 1).tolist(),
        "absent": (np.flatnonzero(bones.absent[row]) + 1).tolist(),
        "closed": [curve + 1 for curve in bones.closed_curves.get(bones.ids[row], ())],
    }
    text = json.dumps({key: value for key, value in facts.items() if value})
    return "remorph " + _KEYWORDS.sub(_escaped, text)


def _escaped(found: re.Match[str]) -> str:
    in_an_escape = "\\" in found.string[max(found.start() - 5, 0) : found.start()]
    return found[0] if in_an_escape and found[0].isalpha() else f"\\u{ord(found[0]):04x}"


def apply_annotations(source: Source, comments: list[tuple[int, str, Specimen]]) -> None:
    """Give specimens what their comments say; each comes with its line."""
    labels: list[str] = []
    for line, comment, specimen in comments:
        try:
            facts = json.loads(comment[len(PREFIX) - 1 :])
            labels = [str(label) for label in facts["called"]] if "called" in facts else labels
            _apply(facts, specimen)
        except (ValueError, TypeError, RecursionError) as error:
            message = f"the remorph comment is damaged ({error}). Delete the line."
            raise source.error(line, message) from error
        if len(labels) == len(specimen.coords):
            specimen.labels = labels


def _apply(facts: dict[str, Any], specimen: Specimen) -> None:
    specimen.id = str(facts.get("id", specimen.id))
    specimen.units = str(facts.get("units", "")) or None
    specimen.axes = facts.get("axes")
    specimen.estimated = [int(number) - 1 for number in facts.get("estimated", ())]
    specimen.absent = [int(number) - 1 for number in facts.get("absent", ())]
    specimen.closed = [int(number) - 1 for number in facts.get("closed", ())]
    if specimen.axes not in (None, "LPS", "RAS"):
        raise ValueError("axes must be LPS or RAS")
    if not all(0 <= index < len(specimen.coords) for index in specimen.estimated + specimen.absent):
        raise ValueError("it counts a landmark that the specimen lacks")


def one_line(text: str) -> str:
    """A name that cannot break out of its line."""
    return " ".join(text.replace("\0", " ").split()) or "unnamed"
