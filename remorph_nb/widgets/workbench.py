"""The state behind the reconstruction notebook: the open files, the damage and the result."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from trimesh import Trimesh

from remorph_nb.checks import check_landmarks
from remorph_nb.datasets import LANDMARK_DATASETS, load_dataset, open_landmarks
from remorph_nb.errors import RemorphError, listed, unknown
from remorph_nb.geometry.rigid import rms_distance
from remorph_nb.geometry.sides import mirrored_specimens
from remorph_nb.io import read_landmarks
from remorph_nb.io.matching import match_landmarks
from remorph_nb.landmarks import Floats, LandmarkSet, Mask
from remorph_nb.meshes import read_mesh
from remorph_nb.plots.bones import bone_figure
from remorph_nb.reconstruction.damage import SIDES
from remorph_nb.reconstruction.imputer import LandmarkImputer
from remorph_nb.reconstruction.methods import METHODS
from remorph_nb.reconstruction.methods.reverse_engineering import checked_components
from remorph_nb.reconstruction.result import Reconstruction
from remorph_nb.reconstruction.scenarios import ENDS, cut, paper_scenarios
from remorph_nb.reconstruction.screening import MixedSidesWarning
from remorph_nb.reconstruction.trial import in_order_of
from remorph_nb.simulation.bones import template
from remorph_nb.widgets.controls import choice, slider, text_box
from remorph_nb.widgets.files import FilePicker
from remorph_nb.widgets.items import Caution, Item
from remorph_nb.widgets.panel import Panel

AS_FOUND = "none"


class Workbench:
    """Two panels: one opens the bones, the other breaks and completes one of them.

    Attributes
    ----------
    reference, fossils : LandmarkSet
    group_column : str or None
    inputs : dict of role to path or data set name
    result : Reconstruction
    row : int
        The shown fossil's position in `result`.
    truth : ndarray (landmarks, dims) or None
        That fossil before it was broken, if it was whole.
    """

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed
        self._breaking: Panel | None = None

    def open(self, groups: str, reference_units: str, fossil_units: str, **files: str) -> Panel:
        """Show the controls for the files `reference`, `fossils`, `metadata` and `absent`."""
        hints = {"reference": "a file, a folder, or " + ", ".join(LANDMARK_DATASETS)}
        controls: dict[str, Any] = {
            role: FilePicker(role.capitalize(), path, hints.get(role, "optional"))
            for role, path in files.items()
        }
        controls |= {
            "reference_units": text_box("Reference's unit", reference_units, "as its file states"),
            "fossil_units": text_box("Fossils' unit", fossil_units, "as their file states"),
            "groups": text_box("Groups", groups, "a metadata column, auto or none"),
        }
        self._opening = Panel(self._open, (), controls)
        return self._opening

    def _open(
        self,
        reference: str,
        fossils: str,
        metadata: str,
        absent: str,
        reference_units: str,
        fossil_units: str,
        groups: str,
    ) -> Iterator[Item]:
        def given(**options: str) -> dict[str, str]:
            return {name: value for name, value in options.items() if value}

        one_file = fossils in ("", reference)
        self.inputs = given(reference=reference, fossils=fossils, metadata=metadata, absent=absent)
        self.reference = open_landmarks(
            reference, **given(metadata=metadata, units=reference_units, absent=absent * one_file)
        )
        self.fossils = self.reference
        if not one_file:
            self.fossils = open_landmarks(fossils, **given(units=fossil_units, absent=absent))
        self._practice = not fossils and not (self.reference.missing & ~self.reference.absent).any()
        if self._practice and f"{reference}_fossil" in LANDMARK_DATASETS:
            self.fossils = load_dataset(f"{reference}_fossil")
        self.group_column = self._group_column(groups)
        self._damages = paper_scenarios(self.reference) | self.reference.regions
        self._settings: Any = None
        self._update_choices()

        yield f"Reference: {repr(self.reference)[1:-1]}. {' '.join(self.reference.notes)}"
        if self.fossils is not self.reference:
            yield f"To complete: {repr(self.fossils)[1:-1]}. {' '.join(self.fossils.notes)}"
            yield from map(Caution, self.fossils.cautions)
        yield (
            f"Whole groups (column {self.group_column!r}) are held out for tuning and calibration."
            if self.group_column
            else "No groups are used, so the errors below hold for bones like the references."
        )
        for finding in check_landmarks(self.reference).findings:
            yield Caution(finding.text) if finding.serious else finding.text

    def _group_column(self, groups: str) -> str | None:
        columns = {str(column).casefold(): column for column in self.reference.metadata.columns}
        if groups == "auto":
            usual = ("group", "taxon", "genus", "species")
            found = (columns[name] for name in usual if name in columns)
            return next(
                (name for name in found if self.reference.metadata[name].nunique() > 1), None
            )
        if groups in ("", "none"):
            return None
        if groups.casefold() not in columns:
            raise unknown("metadata column", groups, columns.values())
        return str(columns[groups.casefold()])

    def _first_choices(self) -> tuple[str, str]:
        """The fossil with the first gap, and the damage to start with."""
        broken = (self.fossils.missing & ~self.fossils.absent).any(axis=1)
        return self.fossils.ids[int(np.argmax(broken))], "distal" if self._practice else AS_FOUND

    def _update_choices(self) -> None:
        if self._breaking:
            controls = self._breaking.controls
            with self._breaking.changing():
                controls["specimen"].options = self.fossils.ids
                controls["region"].options = [AS_FOUND, *self._damages]
                controls["specimen"].value, controls["region"].value = self._first_choices()
                controls["cut_share"].value, controls["landmarks"].value = 0.0, ""

    def break_and_complete(
        self,
        specimen: str,
        region: str,
        cut_share: float,
        cut_end: str,
        landmarks: str,
        method: str,
        n_components: Any,
        side: str,
    ) -> Panel:
        """Show the controls for the damage and the method. Clicking a landmark toggles it."""
        first_specimen, first_region = self._first_choices()
        region = region or (AS_FOUND if cut_share or landmarks else first_region)
        controls = {
            "specimen": choice("Specimen", specimen or first_specimen, self.fossils.ids),
            "region": choice("Remove a region", region, [AS_FOUND, *self._damages]),
            "cut_share": slider("Cut off a share", cut_share, 0.0, 0.9, 0.01),
            "cut_end": choice("Cut end", cut_end, ENDS),
            "landmarks": text_box("Remove landmarks", landmarks, "such as 1-5, 12; or click them"),
            "method": choice("Method", method, METHODS),
            "n_components": text_box("PCs (re- methods)", str(n_components), "auto, 10 or 0.95"),
            "side": choice("Side", side, SIDES),
        }
        for name in ("region", "cut_share", "landmarks"):  # registered first, so they run first
            controls[name].observe(lambda change, name=name: self._only(name, change.new), "value")
        self._breaking = Panel(self._complete, (), controls, self._toggle, after=self._opening)
        return self._breaking

    def _only(self, kept: str, value: Any) -> None:
        """Using one way to break the bone resets the other two."""
        blank = {"region": AS_FOUND, "cut_share": 0.0, "landmarks": ""}
        if self._breaking and value != blank.pop(kept):
            with self._breaking.changing(redraw=False):
                for name, nothing in blank.items():
                    self._breaking.controls[name].value = nothing

    def _toggle(self, trace: Any, point: int) -> None:
        if self._breaking and trace.customdata is not None:
            removed = self._removed ^ (self._columns == trace.customdata[point])
            with self._breaking.changing():
                self._only("landmarks", None)
                numbers = ", ".join(str(number) for number in np.flatnonzero(removed) + 1)
                self._breaking.controls["landmarks"].value = numbers

    def _complete(
        self,
        specimen: str,
        region: str,
        cut_share: float,
        cut_end: str,
        landmarks: str,
        **method: Any,
    ) -> Iterator[Item]:
        self._removed = self.reference.mask(landmarks or [])
        if region != AS_FOUND:
            self._removed |= self._damages[region]
        if cut_share:
            self._removed |= cut(self.reference, cut_share, cut_end)
        reference, fossils = self.reference, self.fossils
        if self._practice and fossils is reference:  # a bone must not help to complete itself
            reference, fossils = reference[np.array(reference.ids) != specimen], fossils[specimen]
        self.row = fossils.ids.index(specimen)
        self._columns = np.asarray(match_landmarks(reference, fossils))
        settings = (self._removed.tobytes(), method, fossils.ids)
        if settings != self._settings:
            self.result = self._solve(reference, fossils, self._removed, **method)
            self._settings = settings
        bones, estimated = self.result.bones, self.result.estimated[self.row]
        whole = fossils.shape[1] == bones.shape[1] and not fossils.missing[self.row].any()
        self.truth = fossils.coords[self.row] if whole and estimated.any() else None

        yield self.figure()
        if self.truth is not None:
            error = rms_distance(bones.coords[self.row, estimated], self.truth[estimated])
            yield f"This bone was whole, so its error in place is {error:.3g} {bones.unit_label}."
        yield from map(Caution, self.result.notes)

    def _solve(
        self, reference: LandmarkSet, fossils: LandmarkSet, removed: Mask, **method: Any
    ) -> Reconstruction:
        columns = self._columns[removed]
        if self._practice and method["side"] == "auto":  # known from the bone before it is broken
            other = mirrored_specimens(np.vstack([reference.coords, fossils.coords]))[-1]
            method["side"] = "opposite" if other else "same"
        if removed.any() and fossils is reference:  # keep the references whole: break the others
            incomplete = fossils.missing.any(axis=1)
            coords = fossils.coords.copy()
            coords[np.ix_(incomplete, columns)] = np.nan
            fossils = reference = replace(fossils, coords=coords)
        else:
            fossils = fossils.without(np.isin(np.arange(fossils.shape[1]), columns))
        method["n_components"] = checked_components(method["n_components"])
        with warnings.catch_warnings(action="ignore", category=MixedSidesWarning):  # in the notes
            imputer = LandmarkImputer(**method).fit(reference, groups=self.group_column)
        result = Reconstruction(imputer, fossils, self.seed)
        if not result.damages and not self._practice:
            raise RemorphError(
                f"No landmark is missing from {listed(fossils.ids)}. Mark the missing ones in the "
                "file (as NA, or as skipped in 3D Slicer), or choose a region to remove."
            )
        return result

    @property
    def specimen(self) -> str:
        """The id of the fossil that is shown."""
        return self.result.bones.ids[self.row]

    @property
    def removed_on_purpose(self) -> int:
        """How many landmarks the controls remove."""
        return int(self._removed.sum())

    @property
    def name(self) -> str:
        """What to call it in a title."""
        return self.specimen + " (simulated)" * self.result.bones.simulated

    def figure(self, level: float | None = None) -> Any:
        """The shown fossil; with `level`, its regions too."""
        bones, estimated = self.result.bones, self.result.estimated[self.row]
        title = f"{self.name}: {estimated.sum()} estimated"
        return bone_figure(
            bones.coords[self.row],
            estimated,
            f"{title} of {bones.shape[1]} landmarks, by {self.result.imputer.method}",
            bones.unit_label,
            names=bones.names,
            truth=self.truth,
            radii=self.result.radius(level)[self.row] if level else None,
            radii_name=f"{100 * (level or 0):g}% regions",
        )

    def template(self, mesh: str, landmarks: str) -> tuple[Trimesh, Floats] | None:
        """A surface with its landmarks in the reference's order; simulated bones bring theirs."""
        if bool(mesh) != bool(landmarks):
            raise RemorphError("A template needs both its mesh and the landmarks on it.")
        if mesh:
            return read_mesh(mesh), in_order_of(self.reference, read_landmarks(landmarks))
        source = self.inputs["reference"]
        return template(source.split("_")[1]) if self.reference.simulated else None
