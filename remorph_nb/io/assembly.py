"""Joining the records of one or more files into a `LandmarkSet`."""

from collections import Counter
from statistics import mode, multimode

import numpy as np
import pandas as pd

from remorph_nb.errors import listed
from remorph_nb.geometry.units import conversion_factor
from remorph_nb.io.matching import (
    KEYED_FORMATS,
    are_meaningful,
    label_keys,
    label_numbers,
    made_up_apart,
    order_by_shape,
)
from remorph_nb.io.names import numbered_repeats
from remorph_nb.io.options import ReadOptions
from remorph_nb.io.parts import by_part, part_names
from remorph_nb.io.specimen import Contents, Specimen, curve_sliders
from remorph_nb.landmarks import Indices, LandmarkSet
from remorph_nb.tables import limits

Places = dict[Specimen, Indices]  # where each record's rows go among the set's landmarks


def assemble(files: list[Contents], options: ReadOptions, units: str | None) -> LandmarkSet:
    """Bring specimens to one scale, unit, axis convention and landmark order."""
    return _Assembly(files, options).run(units)


class _Assembly:
    def __init__(self, files: list[Contents], options: ReadOptions) -> None:
        self.files, self.options = files, options
        self.specimens = [specimen for file in files for specimen in file.specimens]
        self.notes = [note for file in files for note in file.notes]
        self.cautions = [text for file in files for text in file.cautions]

    def run(self, units: str | None) -> LandmarkSet:
        dims = self._dimension()
        self._scale()
        units, axes = self._units(units), self._axes()
        names: list[str] = []
        places: Places = {}
        for part, records in by_part(self.specimens).items():
            own_names, own_places = self._correspondence(self._curves(records))
            if names:
                own_places = {one: place + len(names) for one, place in own_places.items()}
            places |= own_places
            names += own_names if part is None else part_names(part, own_names)
        bones = self._filled(names, places, dims)
        bones.units, bones.axes = units, axes
        return bones

    def _filled(self, names: list[str], places: Places, dims: int) -> LandmarkSet:
        by_owner: dict[object, list[Specimen]] = {}
        for record in places:
            by_owner.setdefault(record if record.part is None else record.id, []).append(record)
        firsts = [records[0] for records in by_owner.values()]
        shape = (len(firsts), len(names))
        limits.check(firsts[0].file, shape[0] * shape[1] * dims, limits.COORDINATES, "values")
        coords = np.full((*shape, dims), np.nan)
        estimated, absent = np.zeros(shape, dtype=bool), np.zeros(shape, dtype=bool)
        gaps = Counter[str]()
        descriptions: dict[str, str] = {}
        sliders: dict[str | None, Indices] = {}  # of each part's record that declares the most
        for row, records in enumerate(by_owner.values()):
            lacking = len(names)
            for record in records:
                place = places[record]
                coords[row, place] = record.coords
                lacking -= len(place)
                if record.estimated or record.absent or record.gaps:
                    estimated[row, place[record.estimated]] = True
                    absent[row, place[record.absent]] = True
                    gaps.update(record.gaps)
                for index, text in record.descriptions.items():
                    descriptions.setdefault(names[place[index]], text)
                if len(record.sliders) > len(sliders.get(record.part, ())):
                    sliders[record.part] = place[np.array(record.sliders)]
            gaps["a label or file that the specimen lacks"] += lacking
        if (overflow := np.isinf(coords).any(axis=(1, 2))).any():
            raise firsts[overflow.argmax()].error("scaling made its values infinite.")
        found = [f"Missing by {rule}: {count}." for rule, count in gaps.items() if count]
        links, described = self.files[0].wireframe, [one.metadata for one in firsts]
        return LandmarkSet(
            coords,
            ids=[specimen.id for specimen in firsts],
            names=names,
            metadata=pd.DataFrame(described).fillna("") if any(described) else pd.DataFrame(),
            absent=absent,
            estimated=estimated,
            file_format=mode(file.file_format for file in self.files),
            notes=(found or ["No landmark is marked as missing."]) + [*dict.fromkeys(self.notes)],
            cautions=list(dict.fromkeys(self.cautions)),
            curves={one.id: one.curves for one in places if one.curves},
            closed_curves={one.id: one.closed for one in places if one.curves and one.closed},
            descriptions=descriptions,
            sliders=np.concatenate([np.zeros((0, 3), dtype=np.intp), *sliders.values()]),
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
                "their sizes cannot be compared. Set the reading option scale='drop' to leave out "
                "those without, or scale='ignore' to read all in pixels."
            )
        if unscaled:
            self.notes.append(f"Left out for lack of SCALE: {listed(one.id for one in unscaled)}.")
        self.specimens = scaled
        for specimen in scaled:
            _multiply(specimen, specimen.scale or 1.0)
        self.notes.append(f"Records to which their SCALE was applied: {len(scaled)}.")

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

    def _curves(self, records: list[Specimen]) -> list[Specimen]:
        """The records, with their curves' points as landmarks if that was asked for."""
        traced = any(record.curves for record in records)
        if traced and not self.options.curves:
            self.notes.append(
                "Curves were kept apart from the landmarks. If they were resampled to correspond, "
                "the reading option curves='append' makes their points landmarks."
            )
        if not (traced and self.options.curves):
            return records
        lengths = {one: f"curves of {list(map(len, one.curves))} points" for one in records}
        records = self._alike(lengths, mode(lengths.values()), "Resample the curves")
        sizes = list(map(len, records[0].curves))
        added = numbered_repeats(
            [f"curve{c}" for c, size in enumerate(sizes, 1) for _ in range(size)]
        )
        for record in records:
            record.labels = record.labels + added if are_meaningful(record.labels) else []
            for position, curve in enumerate(record.curves):
                members = range(len(record.coords), len(record.coords) + len(curve))
                record.sliders += curve_sliders(members, position in record.closed)
                record.coords = np.concatenate([record.coords, curve])
            record.curves = []
        self.notes.append(f"{len(added)} curve points follow the fixed landmarks.")
        return records

    def _alike(self, having: dict[Specimen, str], usual: str, remedy: str) -> list[Specimen]:
        """Refuse records that do not have what is `usual` or, if so asked, leave them out."""
        odd = [record for record, own in having.items() if own != usual]
        if odd and self.options.ragged != "drop":
            raise odd[0].error(
                f"it has {having[odd[0]]} where {len(having) - len(odd)} of {len(having)} have "
                f"{usual} (odd specimens: {listed(one.id for one in odd)}). {remedy}, or set the "
                "reading option ragged='drop' to leave the odd ones out."
            )
        if odd:
            self.cautions.append(
                f"Left out for not having {usual}: {listed(one.id for one in odd)}."
            )
        return [record for record, own in having.items() if own == usual]

    def _with_count(self, counts: dict[Specimen, int], count: int) -> list[Specimen]:
        remedy = "No labels say which landmark is which: add a row of NA for each that is missing"
        if next(iter(counts)).sliders:
            remedy = "Resample the curves"
        having = {record: f"{own} landmarks" for record, own in counts.items()}
        return self._alike(having, f"{count} landmarks", remedy)

    def _correspondence(self, records: list[Specimen]) -> tuple[list[str], Places]:
        """The landmarks' names, and where each record's rows go among them."""
        # Specimens of one file share one list of labels, so each list is examined once.
        lists = {id(one.labels): one.labels for one in records}
        distinct = [] if self.options.match else list(dict.fromkeys(map(tuple, lists.values())))
        keyed = all(file.file_format in KEYED_FORMATS for file in self.files)
        named = [labels for labels in distinct if keyed or are_meaningful(labels)]
        counts = {record: len(record.coords) for record in records}
        count = max(multimode(counts.values()))
        if len(distinct) > 1 and named and not any(made_up_apart(named[0], o) for o in named[1:]):
            names, places = _by_label(named, lists)
            unlabelled = [one for one in records if id(one.labels) not in places]
            # A stray labelled file must not make all the others the odd ones.
            if count == len(names) or 2 * len(unlabelled) <= len(records):
                return names, self._placed(records, names, places)
        records = self._with_count(counts, count)
        distinct = [] if self.options.match else list({tuple(one.labels) for one in records})
        agreed = len(distinct) == 1 and all(distinct[0]) and len(distinct[0]) == count
        if len(self.files) > 1 and not (agreed and named):
            self.notes.append("Landmarks were matched between files by position.")
        names = list(distinct[0]) if agreed else [str(n + 1) for n in range(count)]
        in_order = dict.fromkeys(records, np.arange(count))
        return names, in_order | (self._renumbered(records) if len(distinct) > 1 else {})

    def _renumbered(self, records: list[Specimen]) -> Places:
        """Places for the records whose made-up labels say more than their rows' order."""
        numbers = {one: own for one in records if (own := label_numbers(one.labels))}
        ascending = [one for one, own in numbers.items() if own == sorted(own)]
        template = next(iter(ascending or numbers), records[0])
        places = {}
        for record, own in numbers.items():
            order = order_by_shape(template.coords, numbers[template], record.coords, own)
            if (np.diff(order) < 0).any():
                places[record] = np.argsort(order)
        if places:
            self.notes.append(
                "Put in the order of their labels' numbers, which their shapes bear out: "
                f"{listed(one.id for one in places)}."
            )
        return places

    def _placed(
        self, records: list[Specimen], names: list[str], places: dict[int, Indices]
    ) -> Places:
        """Labelled records by their labels, and the others by position where that is safe."""
        fullest = max(map(len, places.values()))
        if len(names) > fullest:
            self.cautions.append(
                f"No specimen has all {len(names)} labels; the fullest lacks "
                f"{listed(names[fullest:])}. If some are misspelt, correct them."
            )
        counts = {one: len(names if id(one.labels) in places else one.coords) for one in records}
        records = self._with_count(counts, len(names))
        if unlabelled := [one for one in records if id(one.labels) not in places]:
            if any((np.diff(place) < 0).any() for place in places.values()):
                raise unlabelled[0].error(
                    "its labels say nothing, and the other files list their landmarks in "
                    "different orders. Label it as they are."
                )
            self.notes.append(f"Matched by position: {listed(one.id for one in unlabelled)}.")
        self.notes.append("Landmarks were matched between files by label.")
        in_order = np.arange(len(names))
        return {one: places.get(id(one.labels), in_order) for one in records}


def _by_label(
    named: list[tuple[str, ...]], lists: dict[int, list[str]]
) -> tuple[list[str], dict[int, Indices]]:
    """Every label, and the places among them of each list that can be trusted."""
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
    trusted = set(templates)
    places = {
        identity: np.array([order[key] for key in keys[identity]], dtype=np.intp)
        for identity, labels in lists.items()
        if tuple(labels) in trusted or sorted(keys[identity]) == sorted(order)
    }
    return names, places


def _multiply(specimen: Specimen, factor: float | np.ndarray) -> None:
    with np.errstate(over="ignore"):
        specimen.coords = specimen.coords * factor
        specimen.curves = [curve * factor for curve in specimen.curves]
