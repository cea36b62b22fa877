"""Sorting fossils by their damage, and bringing them to the references' order, side and unit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from remorph_nb.checks.repeats import repeats_of
from remorph_nb.errors import listed, unknown
from remorph_nb.geometry.sides import mirror
from remorph_nb.geometry.units import conversion_factor
from remorph_nb.io.matching import match_landmarks
from remorph_nb.landmarks import Floats, Indices, LandmarkSet, Mask
from remorph_nb.reconstruction.references import References
from remorph_nb.reconstruction.screening import screen_fossils
from remorph_nb.reconstruction.short_curves import with_whole_curves

SIDES = {"auto": 0, "same": 1, "opposite": -1}


@dataclass(frozen=True)
class Frame:
    """How fossils differ from the references in landmark order, side and unit.

    Attributes
    ----------
    columns : int ndarray (reference landmarks,)
        Each one's position among the fossils' landmarks.
    mirrored : bool ndarray (fossils,)
    to_own_unit : float
    """

    columns: Indices
    mirrored: Mask
    to_own_unit: float

    def like_references(self, coords: Floats, rows: Indices | slice = slice(None)) -> Floats:
        """Bring the fossils in `rows` (..., fossils, landmarks, dims) to the references' terms."""
        return self._sided(coords[..., self.columns, :], rows) / self.to_own_unit

    def restore(self, points: Floats, rows: Indices) -> Floats:
        """Take points (..., fossils, any, dims) back to the side and unit of those in `rows`."""
        return self._sided(points, rows) * self.to_own_unit

    def _sided(self, points: Floats, rows: Indices | slice) -> Floats:
        return np.where(self.mirrored[rows, None, None], mirror(points), points)


@dataclass(frozen=True)
class Damage:
    """Fossils that lack the same landmarks, in the references' order, side and unit.

    Attributes
    ----------
    rows : int ndarray (fossils,)
        Their positions among all fossils.
    used : bool ndarray (reference landmarks,)
        False where a landmark is anatomically absent.
    missing : bool ndarray (used,)
    coords : ndarray (fossils, used, dims)
        With the estimates, once they are made.
    references : References
        With the `used` landmarks, and without the animals that these fossils are of.
    left_out : list of str
        The ids of those.
    own_rows : int ndarray
        The fossils' own positions among `references`, where one file holds both.
    """

    rows: Indices
    used: Mask
    missing: Mask
    coords: Floats
    references: References
    left_out: list[str]
    own_rows: Indices = field(default_factory=lambda: np.zeros(0, dtype=np.intp))

    def lost(self, frame: Frame) -> tuple[Indices, ...]:
        """Index of the estimated landmarks in the completed set."""
        return np.ix_(self.rows, frame.columns[self.used][self.missing])


def sort_by_damage(
    references: References, fossils: LandmarkSet, side: str | Mapping[str, str], confirm: bool
) -> tuple[LandmarkSet, Frame, list[Damage]]:
    """Screen the fossils, and return a copy with room for every landmark, and their damages."""
    known = references.bones
    bones, columns = _matched(known, with_whole_curves(references, fossils))
    factor = conversion_factor(known.units, bones.units) if known.units and bones.units else 1.0
    coords = bones.coords[:, columns] / factor
    stated = stated_sides(side, bones.ids)
    mirrored = screen_fossils(
        references.screened, coords, bones.ids, stated, confirm, bones.metadata
    )
    frame = Frame(columns, mirrored, factor)
    return bones, frame, list(_damages(references, bones, frame))


def _damages(references: References, bones: LandmarkSet, frame: Frame) -> Iterator[Damage]:
    known, coords = references.bones, frame.like_references(bones.coords)
    gaps = bones.missing[:, frame.columns]
    lost = gaps & ~bones.absent[:, frame.columns]
    broken = np.flatnonzero(lost.any(axis=1))
    if not len(broken):
        return
    ids = np.array(bones.ids)[broken].tolist()
    themselves = repeats_of(known, coords[broken], ids, bones.metadata.iloc[broken])
    # A fossil's own row, in a file that holds the references too, lacks what is to be estimated.
    repeats = themselves & (lost[broken].astype(float) @ ~known.missing.T > 0)
    alike: dict[bytes, list[int]] = {}
    for position, state in enumerate(np.hstack([gaps[broken], lost[broken], repeats])):
        alike.setdefault(state.tobytes(), []).append(position)
    for positions in alike.values():
        rows, same = broken[positions], repeats[positions[0]]
        used = ~gaps[rows[0]] | lost[rows[0]]
        others = references.subset(~same, used)
        if same.any():
            others.require_enough(
                f"Without specimen {listed(np.array(ids)[positions])}, the reference"
            )
        left_out = np.array(known.ids)[same].tolist()
        own = np.flatnonzero(themselves[positions][:, ~same].any(axis=0))
        yield Damage(rows, used, lost[rows[0], used], coords[rows][:, used], others, left_out, own)


def _matched(reference: LandmarkSet, fossils: LandmarkSet) -> tuple[LandmarkSet, Indices]:
    """A copy of the fossils with room for every reference landmark, and where each lies."""
    columns = np.array(match_landmarks(reference, fossils))
    unlisted = np.flatnonzero(columns < 0)
    columns[unlisted] = fossils.shape[1] + np.arange(len(unlisted))
    padding = [(0, 0), (0, len(unlisted))]
    # What an earlier run estimated is estimated anew, never taken for bone.
    coords = np.where(fossils.estimated[..., None], np.nan, fossils.coords)
    return replace(
        fossils,
        coords=np.pad(coords, [*padding, (0, 0)], constant_values=np.nan),
        names=fossils.names + [reference.names[position] for position in unlisted],
        regions={name: np.pad(mask, padding[1]) for name, mask in fossils.regions.items()},
        absent=np.pad(fossils.absent, padding),
        estimated=np.zeros(0, dtype=bool),
    ), columns


def stated_sides(side: str | Mapping[str, str], ids: list[str]) -> Indices:
    sides = side if isinstance(side, Mapping) else dict.fromkeys(ids, side)
    for specimen, word in sides.items():
        if word not in SIDES:
            raise unknown("side", word, SIDES)
        if specimen not in ids:
            raise unknown("specimen", specimen, ids)
    return np.array([SIDES[sides.get(specimen, "auto")] for specimen in ids])
