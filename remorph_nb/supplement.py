"""Everything that a paper about a reconstruction needs to carry with it."""

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from trimesh import Trimesh

from remorph_nb import __version__
from remorph_nb.checks import check_landmarks
from remorph_nb.errors import RemorphError
from remorph_nb.io import write_completed
from remorph_nb.io.names import file_stems
from remorph_nb.landmarks import Floats
from remorph_nb.meshes import write_mesh
from remorph_nb.meshes.warping import warp_mesh
from remorph_nb.provenance import checksums, versions
from remorph_nb.reconstruction.methods import METHODS
from remorph_nb.reconstruction.result import Reconstruction
from remorph_nb.reconstruction.validation import summarize_errors
from remorph_nb.results_folder import replacing
from remorph_nb.tables.spreadsheet import csv_text

CITATIONS = {
    "": [
        f"remorph-nb {__version__} (software).",
        "Missing Landmark Estimation Using Reverse Engineering: Challenges and Potential Solutions "
        "for the Study of Hominin Long Bones. Its data: doi 10.5281/zenodo.20677163.",
        "Courtenay (2026). On Procrustes Contamination in Machine Learning Applications of "
        "Geometric Morphometrics.",
    ],
    "tps": ["Gunz et al. (2009), for estimation by thin-plate spline."],
    "bpca": ["Oba et al. (2003), for Bayesian PCA."],
    "re-mtl": ["Nichol et al. (2018), for Reptile."],
    "bat_": [
        "Orkney, Boerma and Hedrick (2024), for the bat landmarks: doi 10.5281/zenodo.13742208."
    ],
}


@dataclass
class Supplement:
    """The tables, files and methods paragraph for a reconstruction.

    Attributes
    ----------
    inputs : dict of role to path or data set name
        Files get a checksum; empty entries are skipped.
    compare : sequence of str
        Other methods to rehearse on the same folds.
    template : (Trimesh, ndarray (landmarks, 3)), optional
        A surface, and its landmarks in the reference's order, to warp onto each fossil.
    removed_on_purpose : int
        How many landmarks were hidden as a test, which the paragraph must not pass off as damage.
    """

    result: Reconstruction
    inputs: Mapping[str, str] = field(default_factory=dict)
    level: float = 0.9
    compare: Sequence[str] = ("tps", "re-lr")
    template: tuple[Trimesh, Floats] | None = None
    removed_on_purpose: int = 0

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The rehearsal of every damage by every method."""
        return self.result.scores(self.compare)

    def mesh(self, row: int) -> Trimesh:
        """The template, warped onto the completed fossil in `row`."""
        if self.template is None:
            raise RemorphError("There is no template to warp. Give a mesh and its landmarks.")
        mesh, landmarks = self.template
        damage = self.result.damage_of(row)
        return warp_mesh(mesh, landmarks[damage.used], self.result.coords[row, damage.columns])

    def checksums(self) -> pd.DataFrame:
        """SHA-256 of each input file; for a named data set, of its coordinates."""
        rows = []
        for role, source in self.inputs.items():
            if source and (path := Path(source).expanduser()).exists():
                rows += [(role, *entry) for entry in checksums(path.resolve()).items()]
            elif source:
                bones = self.result.imputer.reference_ if role == "reference" else self.result.bones
                measured = np.round(bones.coords[~bones.estimated], 6).astype("<f8")
                rows.append((role, source, hashlib.sha256(measured.tobytes()).hexdigest()))
        return pd.DataFrame(rows, columns=["input", "file", "sha256"])

    def methods_paragraph(self) -> str:
        """A description of what was done, filled from the settings and the results."""
        result, imputer = self.result, self.result.imputer
        reference, unit = imputer.reference_, result.bones.unit_label
        complete = int((~reference.missing.any(axis=1)).sum())
        counts = result.estimated.sum(axis=1)
        partial = len(reference) - complete
        components = ""
        if imputer.method.startswith("re-"):
            count = imputer.n_components
            components = (
                ", with the number of principal components chosen by leave-one-out"
                if count == "auto"
                else f", keeping {count:.0%} of the variance"
                if isinstance(count, float)
                else f", on at most {count} principal components"
            )
        if imputer.regressor is not None:
            components += f", with {imputer.regressor!r} in place of that regressor"
        folds = len(result.rehearsals[0].folds)
        grouped = imputer.groups_ is not None and len(set(imputer.groups_)) > 1
        errors = summarize_errors(self.scores)
        medians = errors.groupby("method", sort=False)["in_place_median"].agg(["min", "max"])
        spans = {
            name: f"{low:.3g} {unit}" if low == high else f"{low:.3g} to {high:.3g} {unit}"
            for name, (low, high) in medians.iterrows()
        }
        own = spans.pop(imputer.method)
        others = "; ".join(f"{METHODS[name]}: {span}" for name, span in spans.items())
        sentences = [
            "These data are simulated." * (reference.simulated or result.bones.simulated),
            f"We estimated {counts.sum()} missing landmarks on {np.count_nonzero(counts)} "
            f"specimen{'s' * bool(np.count_nonzero(counts) > 1)} by {METHODS[imputer.method]}"
            f"{components}, using remorph-nb {__version__}.",
            f"The reference held {complete} complete specimens of {reference.shape[1]} landmarks"
            + f", and {partial} incomplete ones that served for the landmarks they have"
            * bool(partial)
            + ".",
            f"As a test, {self.removed_on_purpose} landmarks had been removed on purpose."
            * bool(self.removed_on_purpose),
            "Measured landmarks were left unchanged.",
            *result.notes,
            f"Each specimen's damage was rehearsed on the complete references in {folds} folds"
            f"{' that each held out whole groups' * grouped}, with superimposition, fitting and "
            "tuning repeated inside every fold.",
            "The median root mean square distance between estimated and true landmarks, with no "
            f"further superimposition, was {own}" + f" ({others})" * bool(others) + ".",
            f"Each estimate's {100 * self.level:g}% radius was calibrated on these out-of-fold "
            "errors, and scaled to the specimen's size and to its distance from the references.",
            *(f"On {who}: {' '.join(reasons)}" for who, reasons in result.cautions.items()),
            f"Plausible completions were drawn with seed {result.seed}.",
        ]
        return " ".join(filter(None, sentences))

    def citations(self) -> list[str]:
        """What to cite for the methods and data that were used."""
        used = {"", self.result.imputer.method, *self.compare, self.inputs.get("reference", "")[:4]}
        return [entry for key, entries in CITATIONS.items() if key in used for entry in entries]

    def cautions(self) -> list[str]:
        """All that a person should look at: in the files, the references and the estimates."""
        result = self.result
        findings = check_landmarks(result.imputer.reference_).findings
        files = [*(text for text, serious in findings if serious), *result.bones.cautions]
        doubts = [f"{who}: {' '.join(reasons)}" for who, reasons in result.cautions.items()]
        return [*dict.fromkeys(files), *result.notes, *doubts]

    def settings(self) -> dict[str, Any]:
        """Everything needed to run this again."""
        imputer = self.result.imputer
        return imputer.get_params(deep=False) | {
            "level": self.level,
            "seed": self.result.seed,
            "compare": list(self.compare),
            "unit": self.result.bones.units,
            "versions": versions(),
            "inputs": self.checksums().to_dict("records"),
        }

    def write(self, folder: str | Path) -> Path:
        """Write every file into `folder`, in place of an earlier run and of no other file."""
        sources = [*self.result.imputer.reference_.sources, *self.result.bones.sources]
        with replacing(folder, sources) as staging:
            self.write_into(staging)
        return Path(folder)

    def write_into(self, folder: Path) -> None:
        """Write every file into a staging folder that holds nothing of the user's."""
        result, reference = self.result, self.result.imputer.reference_
        if not result.damages:
            raise RemorphError("No landmark was estimated, so there is nothing to write up.")
        write_completed(result.bones, folder / "completed")
        references = {"specimen": reference.ids, "missing": reference.missing.sum(axis=1)}
        if result.imputer.groups_ is not None:
            references["group"] = result.imputer.groups_
        tables = {
            "summary": result.summary(self.level),
            "points": result.points(self.level),
            "rehearsal": self.scores,
            "comparison": summarize_errors(self.scores),
            "references": pd.DataFrame(references),
        }
        texts = {f"{name}.csv": csv_text(table) for name, table in tables.items()} | {
            "methods.txt": "\n\n".join([self.methods_paragraph(), *self.citations()]) + "\n",
            "cautions.txt": "".join(f"{line}\n" for line in self.cautions()),
            "settings.json": json.dumps(self.settings(), indent=2, default=repr),
        }
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8")
        stems = file_stems(result.bones.ids)
        for row in np.flatnonzero(result.estimated.any(axis=1)).tolist() if self.template else ():
            write_mesh(self.mesh(row), folder / "meshes" / f"{stems[row]}.ply")

    def zipped(self) -> bytes:
        """The same files as one zip archive."""
        with TemporaryDirectory() as staging:
            folder = self.write(Path(staging) / "supplement")
            return Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes()
