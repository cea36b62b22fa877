"""`LandmarkSet`: coordinates together with what is known about them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from remorph_nb.errors import RemorphError, listed, unknown

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

SEMI = "Semi"  # the description by which SlicerMorph knows a semilandmark


def _no_flags() -> Mask:
    return np.zeros(0, dtype=bool)


@dataclass(eq=False, repr=False)
class LandmarkSet:
    """Landmarks of one or more specimens.

    Attributes
    ----------
    coords : ndarray (specimens, landmarks, 2 or 3)
        NaN marks a missing landmark.
    ids, names : list of str
        Specimens and landmarks. Both default to numbers from 1.
    units : str or None
        None when the source states no unit.
    regions : dict of str to bool ndarray (landmarks,)
        Named parts of the bone.
    metadata : DataFrame
        A row per specimen, in the order of `ids`.
    axes : {"LPS", "RAS"} or None
        The axis convention, when the source states one.
    absent, estimated : bool ndarray (specimens, landmarks)
        Landmarks that never existed, and landmarks that were estimated instead of measured.
    title : str
        What to call the sample in figures.
    simulated : bool
        True for generated data.
    file_format : str or None
        The format that the set was read from, as `write_landmarks` names it.
    notes : list of str
        What the reader did: rules that found missing points, scaling, changes of axes.
    cautions : list of str
        What the reader could not settle, and a person should look at.
    curves : dict of str to list of ndarray (points, dims)
        Each specimen's curves, by id. Their points are not landmarks.
    descriptions : dict of str to str
        By landmark name. SlicerMorph knows a semilandmark by the description "Semi".
    wireframe : list of (str, str)
        Pairs of landmark names to join by a line.
    sources : list of Path
        The files that the set was read from.
    sliders : int ndarray (sliders, 3)
        The semilandmarks on curves that the files declare, as rows of geomorph's sliders table:
        the positions, from 0, of the point before, the sliding point and the point after.
    closed_curves : dict of str to list of int
        Which of each specimen's `curves` are rings.
    credit : list of str
        Full references for a published data set, to be cited with any result.
    faces : int ndarray (triangles, 3)
        The surface of registered scans: each triangle's corners, as positions from 0.
        Its corners are semilandmarks, and any other points are ordinary landmarks.
    """

    coords: Floats
    ids: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    units: str | None = None
    regions: dict[str, Mask] = field(default_factory=dict)
    metadata: pd.DataFrame = field(default_factory=pd.DataFrame)
    axes: str | None = None
    absent: Mask = field(default_factory=_no_flags)
    estimated: Mask = field(default_factory=_no_flags)
    title: str = "landmarks"
    simulated: bool = False
    file_format: str | None = None
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    curves: dict[str, list[Floats]] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)
    wireframe: list[tuple[str, str]] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)
    sliders: Indices = field(default_factory=lambda: np.zeros((0, 3), dtype=np.intp))
    closed_curves: dict[str, list[int]] = field(default_factory=dict)
    credit: list[str] = field(default_factory=list)
    faces: Indices = field(default_factory=lambda: np.zeros((0, 3), dtype=np.intp))

    def __post_init__(self) -> None:
        self.coords = _stacked(self.coords, self.ids)
        n_specimens, n_landmarks, _ = self.coords.shape
        self.ids = _labels(self.ids, n_specimens, "specimen ids")
        self.names = _labels(self.names, n_landmarks, "landmark names")
        self.absent = self._flags(self.absent, "absent")
        self.estimated = self._flags(self.estimated, "estimated")
        self.sliders = _checked_sliders(self.sliders, n_landmarks)
        if len(self.metadata.columns) and len(self.metadata) != n_specimens:
            raise RemorphError(
                f"The metadata have {len(self.metadata)} rows for {n_specimens} specimens."
            )
        index = pd.Index(self.ids, name="specimen")
        has_columns = len(self.metadata.columns) > 0
        self.metadata = self.metadata.set_axis(index) if has_columns else pd.DataFrame(index=index)
        self.regions = {name: self.mask(members) for name, members in self.regions.items()}
        if not np.isfinite(self.coords).all():
            self._refuse(np.isinf(self.coords).any(axis=2), "an infinite coordinate")
            gaps = np.isnan(self.coords)
            self._refuse(gaps.any(axis=2) & ~gaps.all(axis=2), "only some of its coordinates")

    def _flags(self, flags: Mask, name: str) -> Mask:
        flags = np.asarray(flags, dtype=bool)
        if flags.size == 0:
            return np.zeros(self.shape[:2], dtype=bool)
        if flags.shape != self.shape[:2]:
            raise RemorphError(f"`{name}` has shape {flags.shape}; give {self.shape[:2]}.")
        return flags

    def _refuse(self, faulty: Any, fault: str) -> None:
        if faulty.any():
            specimen, landmark = np.argwhere(faulty)[0]
            raise RemorphError(
                f"Specimen {self.ids[specimen]}, landmark {landmark + 1} has {fault}. "
                "Correct it, or mark the whole landmark as missing (NaN)."
            )

    @property
    def shape(self) -> tuple[int, ...]:
        """(specimens, landmarks, dimensions)."""
        return self.coords.shape

    @property
    def missing(self) -> Mask:
        """Landmarks without coordinates, (specimens, landmarks)."""
        return np.isnan(self.coords[..., 0])

    @property
    def declared_semilandmarks(self) -> Mask:
        """Points among the `sliders`, in `faces` or described as "Semi", (landmarks,)."""
        declared = np.array([self.descriptions.get(name) == SEMI for name in self.names], bool)
        declared[self.sliders[:, 1]] = declared[self.faces] = True
        return declared

    @property
    def label(self) -> str:
        """The title, which always says so when the data are simulated."""
        unsaid = self.simulated and "simulated" not in self.title.lower()
        return f"{self.title} (simulated)" if unsaid else self.title

    @property
    def unit_label(self) -> str:
        """The unit for an axis or a column heading."""
        return self.units or "file units"

    def mask(self, landmarks: Any) -> Mask:
        """Turn a choice of landmarks into a boolean mask, (landmarks,).

        Parameters
        ----------
        landmarks : bool array, str, int, or a sequence of str and int
            Region names, landmark names, numbers from 1 and ranges such as ``"9-16"``.
            One string may join several with commas or ``+``.
        """
        count = self.shape[1]
        items = [landmarks] if isinstance(landmarks, str | int | np.integer) else list(landmarks)
        if items and all(isinstance(item, bool | np.bool_) for item in items):
            if len(items) != count:
                raise RemorphError(f"The mask has {len(items)} entries for {count} landmarks.")
            return np.array(items, dtype=bool)
        chosen = np.zeros(count, dtype=bool)
        for item in items:
            chosen[self._locate(item)] = True
        return chosen

    def _locate(self, item: Any) -> Any:
        if isinstance(item, str):
            if item in self.regions:
                return self.regions[item]
            if item in self.names:
                return np.array(self.names) == item
            parts = [part.strip() for part in item.replace("+", ",").split(",") if part.strip()]
            if parts != [item]:
                return self.mask(parts)
        first, _, last = (part.strip() for part in str(item).partition("-"))
        if not (first.isdecimal() and (last or first).isdecimal()):
            raise unknown("region or landmark", item, [*self.regions, *self.names])
        if not 1 <= int(first) <= int(last or first) <= self.shape[1]:
            raise RemorphError(
                f"There is no landmark {item}: landmarks are numbered 1 to {self.shape[1]}."
            )
        return slice(int(first) - 1, int(last or first))

    def without(self, landmarks: Any) -> "LandmarkSet":
        """Return a copy in which `landmarks` (see `mask`) are missing from every specimen."""
        coords = self.coords.copy()
        coords[:, self.mask(landmarks)] = np.nan
        return replace(self, coords=coords)

    def select(self, landmarks: Any) -> "LandmarkSet":
        """Return only `landmarks` (see `mask`), under their original names.

        A slider that loses a neighbour leaves `sliders`, and is described as "Semi" instead.
        """
        keep = self.mask(landmarks)
        whole = keep[self.sliders].all(axis=1)
        loose = {self.names[point]: SEMI for point in self.sliders[~whole, 1] if keep[point]}
        return replace(
            self,
            coords=self.coords[:, keep],
            names=[name for name, kept in zip(self.names, keep, strict=True) if kept],
            regions={name: members[keep] for name, members in self.regions.items()},
            absent=self.absent[:, keep],
            estimated=self.estimated[:, keep],
            sliders=(np.cumsum(keep) - 1)[self.sliders[whole]],
            faces=(np.cumsum(keep) - 1)[self.faces[keep[self.faces].all(axis=1)]],
            descriptions=self.descriptions | loose,
        )

    def __getitem__(self, specimens: Any) -> "LandmarkSet":
        """Return some specimens, chosen by id, position, slice or mask."""
        if isinstance(specimens, str):
            if specimens not in self.ids:
                raise unknown("specimen", specimens, self.ids)
            specimens = self.ids.index(specimens)
        rows = np.atleast_1d(np.arange(len(self))[specimens])
        return replace(
            self,
            coords=self.coords[rows],
            ids=[self.ids[row] for row in rows],
            metadata=self.metadata.iloc[rows],
            absent=self.absent[rows],
            estimated=self.estimated[rows],
        )

    def __len__(self) -> int:
        return len(self.coords)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.coords, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        specimens, landmarks, dims = self.shape
        noun = "specimen" if specimens == 1 else "specimens"
        return (
            f"<{self.label}: {specimens} {noun}, {landmarks} landmarks "
            f"in {dims}D, {self.missing.sum()} missing, {self.units or 'unit not stated'}>"
        )


Landmarks = LandmarkSet | ArrayLike


def as_landmarks(data: Landmarks) -> LandmarkSet:
    """Wrap an array (specimens, landmarks, dims) or (landmarks, dims); pass a set through."""
    if isinstance(data, str | PathLike):
        raise RemorphError(
            f"Landmarks are needed here, not a name. Open {str(data)!r} first, with "
            "read_landmarks, register_scans or load_dataset."
        )
    return data if isinstance(data, LandmarkSet) else LandmarkSet(_stacked(data, []))


def _stacked(coords: Any, ids: Sequence[str]) -> Floats:
    if isinstance(coords, list | tuple) and coords and np.ndim(coords[0]) == 2:
        counts = [len(specimen) for specimen in coords]
        usual = max(set(counts), key=counts.count)
        odd = [
            f"{ids[row] if len(ids) else row + 1} has {count}"
            for row, count in enumerate(counts)
            if count != usual
        ]
        if odd:
            raise RemorphError(
                f"Most specimens have {usual} landmarks, but specimen {listed(odd)}. "
                "Keep a row of NaN for each missing landmark."
            )
    try:
        array = np.asarray(coords, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise RemorphError(f"The coordinates are not an array of numbers: {error}") from error
    array = array[None] if array.ndim == 2 else array
    if array.ndim != 3 or array.shape[2] not in (2, 3):
        raise RemorphError(
            f"Coordinates need the shape (specimens, landmarks, 2 or 3), not {np.shape(coords)}. "
            "An array from R (landmarks, dims, specimens) needs .transpose(2, 0, 1)."
        )
    return array


def _checked_sliders(sliders: ArrayLike, n_landmarks: int) -> Indices:
    table = np.asarray(sliders) if np.size(sliders) else np.zeros((0, 3))
    if table.ndim != 2 or table.shape[1] != 3 or not np.isin(table, range(n_landmarks)).all():
        raise RemorphError(
            "`sliders` needs rows of three positions (before, slider, after), "
            f"each from 0 to {n_landmarks - 1}."
        )
    return table.astype(np.intp)


def _labels(labels: Sequence[object], count: int, what: str) -> list[str]:
    if len(labels) == 0:
        return [str(number) for number in range(1, count + 1)]
    if len(labels) != count:
        raise RemorphError(f"There are {len(labels)} {what}, but the coordinates hold {count}.")
    return [str(label) for label in labels]
