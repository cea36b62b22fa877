"""`write_landmarks`, and writing a completed set in the format that it came from."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.io.formats import markups, morphologika, nts, tabular, tps
from remorph_nb.io.names import distinct_names, file_stems, numbered_repeats
from remorph_nb.landmarks import Landmarks, LandmarkSet, as_landmarks
from remorph_nb.tables.spreadsheet import csv_text
from remorph_nb.tables.workbook import write_workbook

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
}
_BY_SUFFIX = {suffix: name for name, suffix in reversed(SUFFIXES.items())}
_BY_SUFFIX |= {".json": "mrk.json", ".dta": "nts", "": "mrk.json"}
_TEXTS: dict[str, Callable[[LandmarkSet], Iterable[str]]] = {
    "tps": tps.text,
    "nts": nts.text,
    "morphologika": morphologika.text,
}
_NEAREST = {"fcsv": "mrk.json", "pts": "nts"}


def write_landmarks(bones: Landmarks, path: str | Path, format: str | None = None) -> list[Path]:
    """Write landmarks, and return the files written.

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
    if not len(bones) or not (bones.shape[1] or (bones.curves and format == "tps")):
        raise RemorphError("There are no landmarks to write.")
    try:
        if format == "mrk.json":
            return _write_markups(bones, path, one_file=suffix == ".json")
        path.parent.mkdir(parents=True, exist_ok=True)
        if format in _TEXTS:
            _write_text(path, _TEXTS[format](bones))
        else:
            _write_table(bones, path, format)
    except OSError as error:
        raise RemorphError(f"Cannot write {error.filename or path}: {error.strerror}.") from error
    return [path]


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
    folder = Path(folder).expanduser()
    per_specimen = format == "mrk.json"
    targets = _markup_paths(bones, folder) if per_specimen else [folder / (stem + SUFFIXES[format])]
    if clash := {target.resolve() for target in targets} & set(bones.sources):
        raise RemorphError(f"This would replace the input {min(clash)}. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    return write_landmarks(bones, folder if per_specimen else targets[0], format)


def zipped_copy(bones: LandmarkSet, format: str) -> bytes:
    """The files of `write_copy` as a zip, for a download."""
    packed = BytesIO()
    with TemporaryDirectory() as folder, ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        for path in write_copy(bones, folder, format):
            archive.write(path, path.name)
    return packed.getvalue()


def _write_text(path: Path, pieces: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
        file.writelines(pieces)


def _write_table(bones: LandmarkSet, path: Path, format: str) -> None:
    bones = replace(bones, ids=distinct_names(bones.ids), names=numbered_repeats(bones.names))
    table = (tabular.wide_table if format.startswith("wide") else tabular.long_table)(bones)
    if format.endswith("xlsx"):
        write_workbook(table, path)
        return
    text = csv_text(table, "\t" if format.endswith("tsv") else ",")
    # Without the mark, Excel takes UTF-8 for the local code page.
    _write_text(path, [text] if text.isascii() else ["\ufeff", text])


def _markup_paths(bones: LandmarkSet, folder: Path) -> list[Path]:
    return [folder / f"{stem}.mrk.json" for stem in file_stems(bones.ids)]


def _write_markups(bones: LandmarkSet, path: Path, one_file: bool) -> list[Path]:
    if bones.shape[2] != 3:
        raise RemorphError("Slicer markups are 3D. Write 2D landmarks as TPS or CSV.")
    if one_file and len(bones) > 1:
        raise RemorphError(
            f"A .mrk.json file holds one specimen, not {len(bones)}. Name a folder instead."
        )
    paths = [path] if one_file else _markup_paths(bones, path)
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    for row, target in enumerate(paths):
        _write_text(target, [markups.text(bones, row)])
    return paths
