"""`write_landmarks`, and writing a completed set in the format that it came from."""

from collections.abc import Callable
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.io.atomic import Content, write_atomically
from remorph_nb.io.formats import markups, morphologika, nts, rarrays, tabular, tps
from remorph_nb.io.indices import companion_files
from remorph_nb.io.names import distinct_names, file_stems, numbered_repeats
from remorph_nb.landmarks import Landmarks, LandmarkSet, as_landmarks
from remorph_nb.tables.spreadsheet import csv_text
from remorph_nb.tables.workbook import workbook_bytes

SUFFIXES = {
    "csv": ".csv",
    "tsv": ".tsv",
    "xlsx": ".xlsx",
    "wide_csv": ".csv",
    "wide_tsv": ".tsv",
    "wide_xlsx": ".xlsx",
    "tps": ".tps",
    "nts": ".nts",
    "morphologika": ".txt",
    "mrk.json": ".mrk.json",
    "rds": ".rds",
}
_BY_SUFFIX = {suffix: name for name, suffix in reversed(SUFFIXES.items())}
_BY_SUFFIX |= {".json": "mrk.json", ".dta": "nts", "": "mrk.json"}
_WRITERS: dict[str, Callable[[LandmarkSet], Content]] = {
    "tps": tps.text,
    "nts": nts.text,
    "morphologika": morphologika.text,
    "rds": rarrays.rds_bytes,
}
_NEAREST = {"fcsv": "mrk.json", "pts": "nts"}


def write_landmarks(bones: Landmarks, path: str | Path, format: str | None = None) -> list[Path]:
    """Write landmarks, and return the files written. If that fails, no file is changed.

    A set's `sliders` and `faces` are written beside it, as tables that are read back with it.

    Parameters
    ----------
    path : str or Path
        For Slicer markups, a folder that gets a file per specimen, or one specimen's own file.
    format : str, optional
        A key of `SUFFIXES`. By default the suffix decides: tables are long, .txt is Morphologika,
        and a path without a suffix is a folder of Slicer markups.
    """
    bones, path = as_landmarks(bones), Path(path).expanduser()
    suffix = "" if path.is_dir() else path.suffix.lower()
    if not format and suffix not in _BY_SUFFIX:
        raise unknown("suffix", suffix, SUFFIXES.values())
    format = format or _BY_SUFFIX[suffix]
    if format not in SUFFIXES:
        raise unknown("format", format, SUFFIXES)
    return _write(_files(bones, path, format, is_folder=format == "mrk.json" and suffix != ".json"))


def write_completed(bones: LandmarkSet, folder: str | Path) -> list[Path]:
    """Write a set into `folder` in the format it was read from, or the nearest that is written.

    Estimated landmarks are flagged. The files that the set was read from are never replaced.
    """
    format = _NEAREST.get(bones.file_format or "", bones.file_format or "")
    return write_copy(bones, folder, format if format in SUFFIXES else "csv", "completed")


def write_copy(
    bones: LandmarkSet, folder: str | Path, format: str, stem: str = "landmarks"
) -> list[Path]:
    """Write into `folder`, as one file or one per specimen, but never over the set's sources."""
    folder, is_folder = Path(folder).expanduser(), format == "mrk.json"
    path = folder if is_folder else folder / (stem + SUFFIXES[format])
    files = _files(bones, path, format, is_folder)
    if clash := {target.resolve() for target in files} & set(bones.sources):
        raise RemorphError(f"This would replace the input {min(clash)}. Choose another folder.")
    return _write(files)


def zipped_copy(bones: LandmarkSet, format: str) -> bytes:
    """The files of `write_copy` as a zip, for a download."""
    packed = BytesIO()
    with TemporaryDirectory() as folder, ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        for path in write_copy(bones, folder, format):
            archive.write(path, path.name)
    return packed.getvalue()


def _write(files: dict[Path, Content]) -> list[Path]:
    write_atomically(files)
    return list(files)


def _files(bones: LandmarkSet, path: Path, format: str, is_folder: bool) -> dict[Path, Content]:
    if not len(bones) or not (bones.shape[1] or (bones.curves and format == "tps")):
        raise RemorphError("There are no landmarks to write.")
    if format == "mrk.json":
        files = _markups(bones, path, is_folder)
    else:
        files = {path: _WRITERS[format](bones) if format in _WRITERS else _table(bones, format)}
    return files | companion_files(bones, path / "landmarks" if is_folder else path)


def _table(bones: LandmarkSet, format: str) -> Content:
    bones = replace(bones, ids=distinct_names(bones.ids), names=numbered_repeats(bones.names))
    table = (tabular.wide_table if format.startswith("wide") else tabular.long_table)(bones)
    if format.endswith("xlsx"):
        return workbook_bytes(table)
    text = csv_text(table, "\t" if format.endswith("tsv") else ",")
    # Without the mark, Excel takes UTF-8 for the local code page.
    return text if text.isascii() else ["\ufeff", text]


def _markups(bones: LandmarkSet, path: Path, is_folder: bool) -> dict[Path, Content]:
    if bones.shape[2] != 3:
        raise RemorphError("Slicer markups are 3D. Write 2D landmarks as TPS or CSV.")
    if not is_folder and len(bones) > 1:
        raise RemorphError(
            f"A .mrk.json file holds one specimen, not {len(bones)}. Name a folder instead."
        )
    paths = [path / f"{stem}.mrk.json" for stem in file_stems(bones.ids)] if is_folder else [path]
    return {target: markups.text(bones, row) for row, target in enumerate(paths)}
