"""What passes between a format's reader and the code that joins specimens into a set."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from remorph_nb.errors import RemorphError
from remorph_nb.landmarks import Floats, Indices, Mask


@dataclass(eq=False)
class Specimen:
    """One record of a file. `id` is empty, and `labels` too, where the file gives none.

    Flags, descriptions and sliders refer to rows of `coords`, and `closed` to `curves`. A record
    that is only a `part` of its specimen shares its id with the other parts.
    """

    coords: Floats
    line: int = 1
    id: str = ""
    labels: list[str] = field(default_factory=list)
    file: str = ""
    units: str | None = None
    axes: str | None = None
    scale: float | None = None
    estimated: list[int] = field(default_factory=list)
    absent: list[int] = field(default_factory=list)
    curves: list[Floats] = field(default_factory=list)
    closed: list[int] = field(default_factory=list)
    descriptions: dict[int, str] = field(default_factory=dict)
    sliders: list[tuple[int, int, int]] = field(default_factory=list)
    part: str | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    gaps: dict[str, int] = field(default_factory=dict)

    def mark_missing(self, rule: str, landmarks: int | Indices | Mask) -> None:
        """Blank some landmarks (an index or a mask), and count them under the rule's name."""
        chosen = np.zeros(len(self.coords), dtype=bool)
        chosen[landmarks] = True
        if chosen.any():
            self.coords[chosen] = np.nan
            self.count_gaps(rule, int(chosen.sum()))

    def count_gaps(self, rule: str, count: int) -> None:
        """Record that a rule found `count` more missing landmarks."""
        if count:
            self.gaps[rule] = self.gaps.get(rule, 0) + count

    def error(self, message: str) -> RemorphError:
        """An error that names this specimen and its place."""
        line = f", line {self.line}" if self.line else ""
        return RemorphError(f"{self.file}{line}, specimen {self.id}: {message}")


def curve_sliders(points: Iterable[int], closed: bool = False) -> list[tuple[int, int, int]]:
    """Before, slider and after for each point of a curve but its two ends, if it has ends."""
    chain = list(points)
    if closed and len(chain) > 2:
        chain = [chain[-1], *chain, chain[0]]
    return list(zip(chain, chain[1:], chain[2:], strict=False))


@dataclass
class Contents:
    """One file's specimens, and what holds for all of them."""

    file_format: str
    specimens: list[Specimen]
    missing_code: float | None = None
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    wireframe: list[tuple[int, int]] = field(default_factory=list)
