"""The bones that a run's parameters name, opened, and on request broken on purpose."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from remorph_nb.datasets import LANDMARK_DATASETS, load_dataset, open_landmarks
from remorph_nb.errors import RemorphError, listed, unknown
from remorph_nb.io.matching import match_landmarks
from remorph_nb.landmarks import Floats, Indices, LandmarkSet, Mask
from remorph_nb.reconstruction.scenarios import cut, paper_scenarios
from remorph_nb.tables.source import NotLandmarks

AS_FOUND = "none"
PRACTICE_REGION = "distal"
_MESH_SUFFIXES = (".ply", ".stl", ".obj")  # asking meshes.files would load the slow trimesh


class Scans(tuple[Path, ...]):
    """Mesh files, which `reconstruct` takes in place of landmarks."""

    @property
    def ids(self) -> list[str]:
        """Their names."""
        return [path.stem for path in self]

    @property
    def label(self) -> str:
        """What to call them."""
        return listed((path.name for path in self), 3)


@dataclass(frozen=True)
class Case:
    """References and fossils, ready for `reconstruct`.

    Attributes
    ----------
    reference : LandmarkSet
    fossils : LandmarkSet or Scans
        The same set as `reference` if a single file holds both.
    parameters : dict
        The choices that led here, under the names of the notebook's parameters.
    is_practice : bool
        True if no fossil was given, so that a whole bone stands in for one.
    specimen : str
        The fossil to show, and the only one that is ever broken on purpose.
    removed : int ndarray
        The landmarks that it lost so, by their positions among the references'.
    truth : ndarray (removed, dims) or None
        Where they lay.
    """

    reference: LandmarkSet
    fossils: LandmarkSet | Scans
    parameters: Mapping[str, Any] = field(default_factory=dict)
    is_practice: bool = False
    specimen: str = ""
    removed: Indices = field(default_factory=lambda: np.zeros(0, dtype=np.intp))
    truth: Floats | None = None

    @property
    def label(self) -> str:
        """What to call these data."""
        if self.fossils is self.reference:
            return self.reference.label
        return f"{self.fossils.label}, completed from {self.reference.label}"

    @property
    def regions(self) -> dict[str, Mask]:
        """The parts that can be removed by name."""
        whole = self.reference.mask([])
        return {AS_FOUND: whole} | paper_scenarios(self.reference) | self.reference.regions

    @property
    def cautions(self) -> list[str]:
        """What the reader could not settle."""
        of_fossils = [] if isinstance(self.fossils, Scans) else self.fossils.cautions
        return list(dict.fromkeys([*self.reference.cautions, *of_fossils]))

    def describe(self) -> Iterator[str]:
        """What was read, and what the reader did."""
        yield " ".join([f"Reference: {repr(self.reference)[1:-1]}.", *self.reference.notes])
        if isinstance(self.fossils, Scans):
            yield f"To complete: {self.fossils.label}."
        elif self.fossils is not self.reference:
            yield " ".join([f"To complete: {repr(self.fossils)[1:-1]}.", *self.fossils.notes])

    def first_specimen(self) -> str:
        """The first fossil that has a gap, or else the first of all."""
        if isinstance(self.fossils, Scans):
            return self.fossils.ids[0]
        return self.fossils.ids[int(np.argmax(_gaps(self.fossils).any(axis=1)))]

    def first_region(self, cut_share: float = 0.0, landmarks: str = "") -> str:
        """The region to remove unless one is named: only a practice bone loses any."""
        return PRACTICE_REGION if self.is_practice and not (cut_share or landmarks) else AS_FOUND

    def broken(
        self,
        specimen: str = "",
        region: str = "",
        cut_share: float = 0.0,
        cut_end: str = "distal",
        landmarks: str = "",
    ) -> "Case":
        """Choose a fossil, and remove a region, a share of its length or some landmarks from it."""
        damage = {"specimen": specimen, "cut_share": cut_share, "cut_end": cut_end}
        specimen = specimen or self.first_specimen()
        if specimen not in self.fossils.ids:
            raise unknown("specimen", specimen, self.fossils.ids)
        region = region or self.first_region(cut_share, landmarks)
        chosen = self.reference.mask(landmarks or [])
        if region != AS_FOUND:
            if region not in (regions := self.regions):
                raise unknown("region", region, regions)
            chosen |= regions[region]
        if cut_share:
            chosen |= cut(self.reference, cut_share, cut_end)
        parameters = {**self.parameters, **damage, "region": region, "landmarks": landmarks}

        case = replace(self, parameters=parameters, specimen=specimen)
        return case._without(chosen) if chosen.any() else case

    def _without(self, chosen: Mask) -> "Case":
        reference, fossils = self.reference, self.fossils
        if isinstance(fossils, Scans):
            raise RemorphError("A scan has no landmarks to remove. The scans notebook cuts one.")
        if self.is_practice and fossils is reference:
            others = np.array(reference.ids) != self.specimen
            reference, fossils = reference[others], fossils[self.specimen]
        row, columns = fossils.ids.index(self.specimen), match_landmarks(reference, fossils)
        measured = (columns >= 0) & ~(fossils.missing | fossils.estimated)[row, columns]
        if not len(removed := np.flatnonzero(chosen & measured)):
            return self
        truth = fossils.coords[row, columns[removed]]
        damaged = replace(fossils, coords=fossils.coords.copy())
        damaged.coords[row, columns[removed]] = np.nan
        reference = damaged if fossils is reference else reference
        return replace(self, reference=reference, fossils=damaged, removed=removed, truth=truth)


def open_case(
    reference: str,
    fossils: str = "",
    metadata: str = "",
    absent: str = "",
    reference_units: str = "",
    fossil_units: str = "",
    options: str = "",
    fossil_options: str = "",
    scan_landmarks: str = "",
) -> Case:
    """Read the files. Without `fossils`, they are the incomplete references, or a practice bone.

    Parameters
    ----------
    reference, fossils : str
        A path to landmarks or to scans, or the name of a data set.
    metadata, absent : str
        Tables about the references, and of the fossils' landmarks that never existed.
    options, fossil_options : str
        Reading options, such as ``dims=2``. The first also serve the fossils if those have none.
    scan_landmarks : str
        Landmarks on some of the references' scans, to carry over to all.
    """
    parameters = dict(locals())
    if fossils not in ("", reference):
        found = _opened(fossils, fossil_options or options, absent=absent, units=fossil_units)
        known = _opened(reference, options, metadata=metadata, units=reference_units)
        if isinstance(known, Scans):
            from remorph_nb.meshes.references import register_scans

            known = register_scans(
                known,
                scan_landmarks or None,
                units=reference_units or None,
                metadata=metadata or None,
            )
        if isinstance(found, Scans) and fossil_units not in ("", known.units):
            raise RemorphError("A fragment's scan must be in the unit that the references state.")
        return Case(known, found, parameters)
    known = open_landmarks(
        reference, options, metadata=metadata, absent=absent, units=reference_units
    )
    if fossils or _gaps(known).any():
        return Case(known, known, parameters)
    stand_in = f"{reference}_fossil"
    found = load_dataset(stand_in) if stand_in in LANDMARK_DATASETS else known
    return Case(known, found, parameters, is_practice=True)


def _opened(source: str, options: str, **keywords: str) -> LandmarkSet | Scans:
    """The landmarks at `source`, or only if it has none, its meshes."""
    if (path := Path(source).expanduser()).suffix.lower() in _MESH_SUFFIXES and path.is_file():
        return Scans([path])
    try:
        return open_landmarks(source, options, **keywords)
    except NotLandmarks:
        from remorph_nb.meshes.files import is_meshes, named_meshes

        if not is_meshes(source):
            raise
        return Scans(Path(file).expanduser() for file in named_meshes(source, "scan").values())


def _gaps(bones: LandmarkSet) -> Mask:
    """The landmarks (specimens, landmarks) that a run would estimate."""
    return (bones.missing & ~bones.absent) | bones.estimated
