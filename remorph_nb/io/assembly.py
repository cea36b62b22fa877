"""Joining the specimens of one or more files into a `LandmarkSet`."""

from collections import Counter
from statistics import mode, multimode

import numpy as np
import pandas as pd

from remorph_nb.errors import listed
from remorph_nb.geometry.units import conversion_factor
from remorph_nb.io.matching import LONG_FORMATS, are_meaningful, label_keys, made_up_apart
from remorph_nb.io.options import ReadOptions
from remorph_nb.io.specimen import Contents, Specimen
from remorph_nb.landmarks import Indices, LandmarkSet
from remorph_nb.tables import limits


def assemble(files: list[Contents], options: ReadOptions, units: str | None) -> LandmarkSet:
    """Bring specimens to one scale, unit, axis convention and landmark order."""
    return _Assembly(files, options).run(units)


class _Assembly:
    def __init__(self, files: list[Contents], options: ReadOptions) -> None:
        self.files, self.options = files, options
        self.specimens = [specimen for file in files for specimen in file.specimens]
        self.notes = list(dict.fromkeys(note for file in files for note in file.notes))
        self.cautions = list(dict.fromkeys(text for file in files for text in file.cautions))
        self.file_format = mode(file.file_format for file in files)

    def run(self, units: str | None) -> LandmarkSet:
        dims = self._dimension()
        self._curves()
        self._scale()
        units, axes = self._units(units), self._axes()
        names, places = self._correspondence()
        shape = (len(self.specimens), len(names))
        limits.check(
            self.specimens[0].file, shape[0] * shape[1] * dims, limits.COORDINATES, "values"
        )
        coords = np.full((*shape, dims), np.nan)
        estimated, absent = np.zeros(shape, dtype=bool), np.zeros(shape, dtype=bool)
        gaps = Counter[str]()
        for row, (specimen, place) in enumerate(zip(self.specimens, places, strict=True)):
            coords[row, place] = specimen.coords
            if specimen.estimated or specimen.absent or specimen.gaps:
                estimated[row, place[specimen.estimated]] = True
                absent[row, place[specimen.absent]] = True
                gaps.update(specimen.gaps)
            gaps["a label that the specimen lacks"] += len(names) - len(place)
        if (overflow := np.isinf(coords).any(axis=(1, 2))).any():
            raise self.specimens[overflow.argmax()].error("scaling made its values infinite.")
        found = [f"Missing by {rule}: {count}." for rule, count in gaps.items() if count]
        links, described = self.files[0].wireframe, [one.metadata for one in self.specimens]
        return LandmarkSet(
            coords,
            ids=[specimen.id for specimen in self.specimens],
            names=names,
            units=units,
            metadata=pd.DataFrame(described).fillna("") if any(described) else pd.DataFrame(),
            axes=axes,
            absent=absent,
            estimated=estimated,
            file_format=self.file_format,
            notes=(found or ["No landmark is marked as missing."]) + self.notes,
            cautions=self.cautions,
            curves={one.id: one.curves for one in self.specimens if one.curves},
            descriptions={k: v for file in self.files for k, v in file.descriptions.items()},
            wireframe=[(names[a], names[b]) for a, b in links if max(a, b) < len(names)],
        )

    def _dimension(self) -> int:
        found = [
            (points.shape[1], specimen)
            for specimen in self.specimens
            for points in (specimen.coords, *specimen.curves)
            if len(points)
        ]
        if not found:
            raise self.specimens[0].error("there are no points. Digitise it, then save it again.")
        dims = self.options.dims or mode(width for width, _ in found)
        for width, specimen in found:
            if width != dims:
                raise specimen.error(f"it is {width}D, not {dims}D. Read 2D and 3D data apart.")
        for specimen in self.specimens:
            specimen.coords = specimen.coords.reshape(-1, dims)
            specimen.curves = [curve.reshape(-1, dims) for curve in specimen.curves]
        return dims

    def _curves(self) -> None:
        traced = [specimen for specimen in self.specimens if specimen.curves]
        if traced and not self.options.curves:
            self.notes.append(
                f"Curves of {len(traced)} specimens were kept apart from the landmarks. If they "
                "were resampled to correspond, curves='append' makes their points landmarks."
            )
        elif traced:
            lengths = {one: tuple(map(len, one.curves)) for one in self.specimens}
            usual = mode(lengths.values())
            self._keep(
                {
                    one: f"curves of {list(own)} points"
                    for one, own in lengths.items()
                    if own != usual
                },
                f"curves of {list(usual)} points",
                "Resample the curves",
            )
            added = [f"curve{c}.{n + 1}" for c, size in enumerate(usual, 1) for n in range(size)]
            for specimen in self.specimens:
                if are_meaningful(specimen.labels):
                    specimen.labels = specimen.labels + added
                else:
                    specimen.labels = []
                specimen.coords = np.concatenate([specimen.coords, *specimen.curves])
                specimen.curves = []
            self.notes.append(f"{sum(usual)} curve points follow the fixed landmarks.")

    def _scale(self) -> None:
        scaled = [specimen for specimen in self.specimens if specimen.scale]
        unscaled = [specimen for specimen in self.specimens if not specimen.scale]
        if not scaled:
            return
        if self.options.scale == "ignore":
            self.cautions.append("SCALE was ignored: sizes are in pixels, and may not compare.")
            return
        if unscaled and self.options.scale != "drop":
            raise unscaled[0].error(
                f"it has no SCALE. {len(scaled)} records have one and {len(unscaled)} do not, so "
                "their sizes cannot be compared. Give scale='drop' to leave out those without, "
                "or scale='ignore' to read all in pixels."
            )
        if unscaled:
            self.notes.append(f"Left out for lack of SCALE: {listed(one.id for one in unscaled)}.")
        self.specimens = scaled
        for specimen in scaled:
            _multiply(specimen, specimen.scale or 1.0)
        self.notes.append(f"SCALE was applied to all {len(scaled)} records.")

    def _units(self, given: str | None) -> str | None:
        stated = [specimen.units for specimen in self.specimens if specimen.units]
        units = given or (mode(stated) if stated else None)
        for other in sorted(set(stated)):
            if units and (factor := conversion_factor(other, units)) != 1:
                for specimen in self.specimens:
                    _multiply(specimen, factor if specimen.units == other else 1.0)
                self.notes.append(f"{stated.count(other)} converted from {other} to {units}.")
        if not given and 0 < len(stated) < len(self.specimens):
            silent = listed(one.id for one in self.specimens if not one.units)
            self.notes.append(
                f"No unit is stated for {silent}; {units}, as for the rest, is assumed."
            )
        return units

    def _axes(self) -> str | None:
        stated = [specimen.axes for specimen in self.specimens if specimen.axes]
        if len(set(stated)) < 2:
            return stated[0] if stated else None
        for specimen in self.specimens:
            if specimen.axes == "RAS":
                _multiply(specimen, np.array([-1.0, -1.0, 1.0])[: specimen.coords.shape[1]])
        self.notes.append(
            f"The files mix axes: {stated.count('RAS')} in RAS were converted to LPS, which is a "
            "half turn and no reflection."
        )
        return "LPS"

    def _keep(self, odd: dict[Specimen, str], usual: str, remedy: str) -> None:
        """Refuse specimens that do not fit the rest or, if so asked, leave them out."""
        if odd and self.options.ragged != "drop":
            first = next(iter(odd))
            raise first.error(
                f"it has {odd[first]} where most have {usual} (odd specimens: "
                f"{listed(one.id for one in odd)}). {remedy}, or give ragged='drop' to leave "
                "them out."
            )
        if odd:
            self.notes.append(f"Left out for not having {usual}: {listed(one.id for one in odd)}.")
            self.specimens = [specimen for specimen in self.specimens if specimen not in odd]

    def _correspondence(self) -> tuple[list[str], list[Indices]]:
        """The set's landmark names, and where each specimen's rows go among them."""
        # Specimens of one file share one list of labels, so each list is examined once.
        lists = {id(one.labels): one.labels for one in self.specimens}
        distinct = list(dict.fromkeys(map(tuple, lists.values())))
        keyed = all(file.file_format in LONG_FORMATS for file in self.files)
        named = [labels for labels in distinct if keyed or are_meaningful(labels)]
        if self.options.match:
            distinct, named = [], []
        if len(distinct) > 1 and named and not any(made_up_apart(named[0], o) for o in named[1:]):
            return self._by_label(named, lists)
        count = self._equal_counts(max(multimode(len(one.coords) for one in self.specimens)))
        agreed = len(distinct) == 1 and all(distinct[0]) and len(distinct[0]) == count
        if len(self.files) > 1 and not (agreed and named):
            self.notes.append("Landmarks were matched between files by position.")
        names = list(distinct[0]) if agreed else [str(n + 1) for n in range(count)]
        return names, [np.arange(count)] * len(self.specimens)

    def _equal_counts(self, count: int, labelled: frozenset[Specimen] = frozenset()) -> int:
        self._keep(
            {
                one: f"{len(one.coords)} landmarks"
                for one in self.specimens
                if len(one.coords) != count and one not in labelled
            },
            f"{count} landmarks",
            "No labels say which landmark is which: add a row of NA for each that is missing",
        )
        return count

    def _by_label(
        self, named: list[tuple[str, ...]], lists: dict[int, list[str]]
    ) -> tuple[list[str], list[Indices]]:
        keys = {identity: label_keys(labels) for identity, labels in lists.items()}
        # A full set, LM1 to LM9, looks automatic, yet is the template for LM1, LM2, LM7.
        longest = max(lists.values(), key=len)
        templates = sorted(named, key=len, reverse=True)
        if len(longest) > len(templates[0]) and {*label_keys(named[0])} <= {*label_keys(longest)}:
            templates.insert(0, tuple(longest))
        spelled: dict[str, str] = {}
        for labels in templates:
            for key, label in zip(label_keys(labels), labels, strict=True):
                spelled.setdefault(key, label)
        names, order = list(spelled.values()), {key: n for n, key in enumerate(spelled)}
        if len(names) > len(templates[0]):
            self.cautions.append(
                f"No specimen has all {len(names)} labels; the fullest lacks "
                f"{listed(names[len(templates[0]) :])}. If some are misspelt, correct them or "
                "give match='position'."
            )
        trusted = set(templates)
        places = {
            identity: np.array([order[key] for key in keys[identity]], dtype=np.intp)
            for identity, labels in lists.items()
            if tuple(labels) in trusted or sorted(keys[identity]) == sorted(order)
        }
        labelled = frozenset(one for one in self.specimens if id(one.labels) in places)
        self._equal_counts(len(names), labelled)
        if unlabelled := [one for one in self.specimens if one not in labelled]:
            if any((np.diff(place) < 0).any() for place in places.values()):
                raise unlabelled[0].error(
                    "its labels say nothing, and the other files list their landmarks in "
                    "different orders. Label it as they are, or give match='position'."
                )
            self.notes.append(f"Matched by position: {listed(one.id for one in unlabelled)}.")
        self.notes.append("Landmarks were matched between files by label.")
        in_order = np.arange(len(names))
        return names, [places.get(id(one.labels), in_order) for one in self.specimens]


def _multiply(specimen: Specimen, factor: float | np.ndarray) -> None:
    with np.errstate(over="ignore"):
        specimen.coords = specimen.coords * factor
        specimen.curves = [curve * factor for curve in specimen.curves]
