"""Everything that a paper about a reconstruction needs to carry with it."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from remorph_nb.case import Case
from remorph_nb.checks import check_landmarks
from remorph_nb.errors import RemorphError, listed
from remorph_nb.geometry.rigid import rms_distance
from remorph_nb.io import read_landmarks, write_completed, write_landmarks
from remorph_nb.io.names import file_stems
from remorph_nb.landmarks import Floats, LandmarkSet
from remorph_nb.provenance import FILE_PARAMETERS, input_checksums, shareable, versions
from remorph_nb.reconstruction.result import Reconstruction
from remorph_nb.reconstruction.trial import in_order_of
from remorph_nb.reconstruction.validation import summarize_errors
from remorph_nb.results_folder import replacing
from remorph_nb.tables.spreadsheet import csv_text

if TYPE_CHECKING:
    from trimesh import Trimesh

    from remorph_nb.reconstruction.scans import ScanReconstruction

_TABLES = ("summary", "points", "measurements", "rehearsal", "comparison", "references")
# What every supplement holds, so that a clash with a file of the user's is found before the work.
FILES = ["report.html", "methods.txt", "cautions.txt", "settings.json"]
FILES += [f"{name}.csv" for name in _TABLES]


@dataclass(frozen=True)
class Supplement:
    """The report, tables, files and methods text for a reconstruction.

    Attributes
    ----------
    case : Case, optional
        How the bones were opened, and whether any landmarks were removed on purpose.
    level : float
        The probability that a region or an interval holds the truth.
    compare : sequence of str
        Other methods to rehearse on the same folds.
    distances, predict : sequences, or text with commas
        As for `Reconstruction.measurements`.
    space : {"shape", "form"}
        Of the report's PCA.
    template, template_landmarks : str
        The files of a surface to warp onto each fossil, and of the landmarks on it.
    completions : int
        How many plausible completions of each fossil to export.
    """

    result: Reconstruction
    case: Case | None = None
    level: float = 0.9
    compare: Sequence[str] = ("tps", "re-lr")
    distances: str | Sequence[Any] = ()
    predict: str | Sequence[str] = ()
    space: str = "shape"
    template: str = ""
    template_landmarks: str = ""
    completions: int = 50

    def __post_init__(self) -> None:
        if not self.result.estimated.any():
            raise RemorphError(
                f"No landmark is missing from {listed(self.result.bones.ids)}. Mark the missing "
                "ones in the file (as NA, or as skipped in 3D Slicer), or choose some to remove."
            )
        if self.shown_row not in self.rows:
            name = self.result.bones.ids[self.shown_row]
            raise RemorphError(f"Specimen {name} is whole. Choose another, or remove a part of it.")
        if self.template and self.scans:
            raise RemorphError("Scans bring their own surface. Leave out the template.")
        if bool(self.template) != bool(self.template_landmarks):
            raise RemorphError("A template needs both its mesh and the landmarks on it.")

    @property
    def scans(self) -> "ScanReconstruction | None":
        """The result, if the fossils were meshes."""
        return (
            cast("ScanReconstruction", self.result) if hasattr(self.result, "fragments") else None
        )

    @property
    def rows(self) -> list[int]:
        """The positions of the specimens that have an estimate."""
        return np.flatnonzero(self.result.estimated.any(axis=1)).tolist()

    @property
    def shown_row(self) -> int:
        """The position of the specimen that a page shows: the chosen one, or else the first."""
        chosen = self.case.specimen if self.case else ""
        return self.result.bones.ids.index(chosen) if chosen else self.rows[0]

    def truth(self, row: int) -> Floats | None:
        """Where the landmarks (landmarks, dims) lay that this specimen lost on purpose, if any."""
        if self.case is None or self.case.truth is None or row != self.shown_row:
            return None
        truth = np.full(self.result.coords.shape[1:], np.nan)
        truth[self.result.frame.columns[self.case.removed]] = self.case.truth
        return truth

    def real_error(self) -> float:
        """The error in place on the landmarks that were removed on purpose; NaN if none was."""
        if self.case is None or self.case.truth is None:
            return np.nan
        columns = self.result.frame.columns[self.case.removed]
        return float(rms_distance(self.result.coords[self.shown_row, columns], self.case.truth))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each completed specimen."""
        return self.result.summary(self.level)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The rehearsal of every damage by every method."""
        return self.result.scores(self.compare)

    @cached_property
    def measurements(self) -> pd.DataFrame:
        """Every specimen's measurements; with a template, also its surface's maximum length."""
        measures = {}
        used = np.unique([damage.used for damage in self.result.damages], axis=0)
        if self.surface and len(used) == 1:
            from remorph_nb.meshes.warping import warped_lengths

            mesh, landmarks = self.surface
            measures["maximum length"] = partial(warped_lengths, mesh, landmarks[used[0]])
        distances, predict = entries(self.distances), entries(self.predict)
        return self.result.measurements(self.level, distances, predict, measures)

    @cached_property
    def attribution(self) -> pd.DataFrame | None:
        """Every specimen's likeness to each group; None unless the references have two."""
        labels = self.result.references.labels
        return None if labels is None or len(set(labels) - {""}) < 2 else self.result.attribution()

    @cached_property
    def samples(self) -> Floats:
        """Plausible completions (completions, rows, landmarks, dims) in the references' terms."""
        return self.result.like_references(self.result.sample(self.completions))[:, self.rows]

    @cached_property
    def surface(self) -> "tuple[Trimesh, Floats] | None":
        """The template, and its landmarks in the references' order. Simulated bones have one."""
        from remorph_nb.plots.outlines import simulated_bone

        if self.template:
            from remorph_nb.meshes.files import read_mesh
            from remorph_nb.meshes.warping import in_axes_of

            mesh, placed = read_mesh(self.template), read_landmarks(self.template_landmarks)
            coords = in_order_of(self.result.reference, placed)
            return mesh, in_axes_of(mesh, LandmarkSet(coords, axes=placed.axes))
        if not self.scans and (bone := simulated_bone(self.result.reference)):
            from remorph_nb.simulation.bones import template

            return template(bone)
        return None

    def mesh(self, row: int, most_vertices: int | None = None) -> "Trimesh | None":
        """The completed surface of the specimen in `row`: its scan's, or a warped template."""
        if self.scans:
            return self.scans.meshes[row]
        if self.surface is None:
            return None
        from remorph_nb.meshes.files import coarsened
        from remorph_nb.meshes.warping import warp_mesh

        (mesh, landmarks), result = self.surface, self.result
        coords = result.coords[row, result.frame.columns]
        present = ~np.isnan(coords[:, 0])
        target = LandmarkSet(coords[present], axes=result.bones.axes)
        mesh = coarsened(mesh, most_vertices) if most_vertices else mesh
        return warp_mesh(mesh, landmarks[present], target)

    def references(self) -> pd.DataFrame:
        """A row for each reference."""
        reference, labels = self.result.reference, self.result.references.labels
        table = pd.DataFrame({"specimen": reference.ids, "missing": reference.missing.sum(axis=1)})
        return table if labels is None else table.assign(group=labels)

    @cached_property
    def file_cautions(self) -> list[str]:
        """What a person should look at in the files and in the references."""
        findings = check_landmarks(self.result.reference).findings
        serious = [finding.text for finding in findings if finding.serious]
        return list(dict.fromkeys([*serious, *self.result.bones.cautions]))

    def cautions(self) -> list[str]:
        """All that a person should look at: in the files, the references and the estimates."""
        doubts = [f"{who}: {' '.join(reasons)}" for who, reasons in self.result.cautions.items()]
        return [*self.file_cautions, *self.result.notes, *doubts]

    def methods_paragraph(self) -> str:
        """A description of what was done, filled from the settings and the results."""
        from remorph_nb.report.methods_text import MethodsText

        return " ".join(MethodsText(self).paragraphs)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """Every choice of this run, under the names of the notebook's parameters."""
        own = {name: getattr(self, name) for name in PRESENTATION}
        return {**(self.case.parameters if self.case else {}), **self.result.settings, **own}

    @cached_property
    def checksums(self) -> pd.DataFrame:
        """SHA-256 of each input file; for landmarks that came from none, of the coordinates."""
        bones = {"reference": self.result.reference, "fossils": self.result.bones}
        return input_checksums(bones, self.parameters)

    def settings(self) -> dict[str, Any]:
        """Everything needed to run this again, as ``remorph reconstruct --settings`` does."""
        chosen = {
            name: shareable(value) if name in FILE_PARAMETERS else value
            for name, value in self.parameters.items()
        }
        inputs = self.checksums.to_dict("records")
        return chosen | {"unit": self.result.bones.units, "versions": versions(), "inputs": inputs}

    def write(self, folder: str | Path) -> Path:
        """Write every file into `folder`, in place of an earlier run and of no other file."""
        inputs = [*self.result.reference.sources, *self.result.bones.sources]
        with replacing(folder, inputs, FILES) as staging:
            self.write_into(staging)
        return Path(folder)

    def write_into(self, folder: Path) -> None:
        """Write every file into a staging folder that holds nothing of the user's."""
        from remorph_nb.report.document import Document

        result, document = self.result, Document(self)
        tables = {
            "summary": self.summary,
            "points": result.points(self.level),
            "measurements": self.measurements,
            "group_probabilities": self.attribution,
            "rehearsal": self.scores,
            "comparison": summarize_errors(self.scores),
            "references": self.references(),
        }
        texts = {
            f"{name}.csv": csv_text(table) for name, table in tables.items() if table is not None
        }
        texts |= {
            "report.html": document.html(),
            "methods.txt": document.methods.text(),
            "cautions.txt": "".join(f"{line}\n" for line in self.cautions()),
            "settings.json": json.dumps(self.settings(), indent=2, default=_as_json),
        }
        stems = file_stems(result.bones.ids)
        texts |= {f"figures/{stems[row]}.svg": plate for row, plate in document.plates.items()}
        (folder / "figures").mkdir()
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8")
        write_completed(result.bones, folder / "completed")
        self._write_arrays(folder / "arrays")
        if self.scans:  # a later run can start from these, instead of registering again
            registered = self.case.reference if self.case else result.reference
            write_landmarks(registered, folder / "registered" / "registered.csv")
        for row in self.rows:
            if (mesh := self.mesh(row)) is not None:
                from remorph_nb.meshes.files import write_mesh

                write_mesh(mesh, folder / "meshes" / f"{stems[row]}.ply")

    def _write_arrays(self, folder: Path) -> None:
        """R arrays for geomorph, all in the references' landmark order, side and unit."""
        result, names = self.result, self.result.reference.names
        ids = [result.bones.ids[row] for row in self.rows]
        numbered = [f"{name}#{draw + 1}" for draw in range(self.completions) for name in ids]
        arrays = {
            "references": (result.reference.coords, result.reference.ids),
            "completed": (result.like_references(result.coords)[self.rows], ids),
            "completions": (np.vstack(list(self.samples)), numbered),
        }
        for stem, (coords, specimens) in arrays.items():
            write_landmarks(LandmarkSet(coords, specimens, names), folder / f"{stem}.rds")

    def zipped(self) -> bytes:
        """The same files as one zip archive."""
        with TemporaryDirectory() as staging:
            folder = self.write(Path(staging) / "supplement")
            return Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes()


PRESENTATION = [name for name in Supplement.__annotations__ if name not in ("result", "case")]


def entries(choice: str | Sequence[Any]) -> list[Any]:
    """A list, which may have been typed as text with commas."""
    if isinstance(choice, str):
        return [entry.strip() for entry in choice.split(",") if entry.strip()]
    return list(choice)


def _as_json(value: Any) -> Any:
    """Arrays and tables become lists. Of anything else, such as a regressor, the name is kept."""
    return np.asarray(value).tolist() if hasattr(value, "__array__") else repr(value)
