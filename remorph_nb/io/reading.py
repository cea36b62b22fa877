"""`read_landmarks`: a file, a folder or a zip, each file recognised by its content."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from remorph_nb.errors import RemorphError, listed
from remorph_nb.io.assembly import assemble
from remorph_nb.io.companions import TableLike, with_companions, with_one_spelling
from remorph_nb.io.formats import (
    amira,
    fcsv,
    idav,
    markups,
    meshlab,
    morphologika,
    nts,
    rarrays,
    tabular,
    tps,
)
from remorph_nb.io.formats.layout import natural_key
from remorph_nb.io.gaps import find_gaps
from remorph_nb.io.names import distinct_names, is_hidden
from remorph_nb.io.options import ReadOptions
from remorph_nb.io.specimen import Contents
from remorph_nb.landmarks import LandmarkSet
from remorph_nb.tables import limits
from remorph_nb.tables.source import NotLandmarks, Source

Reader = Callable[[Source, ReadOptions], Contents]
_TEXT_FORMATS = (markups, fcsv, amira, idav, nts, meshlab, morphologika, tps)
_FORMAT_NAMES = {
    "amira": "Amira",
    "fcsv": "Slicer fcsv",
    "morphologika": "Morphologika",
    "mrk.json": "Slicer markups",
    "nts": "NTS",
    "points": "a table of points",
    "pp": "MeshLab points",
    "pts": "IDAV points",
    "r": "an R array",
    "tps": "TPS",
}
# In a folder, a file with one of the first suffixes must hold landmarks; the others may.
_OWN_SUFFIXES = {".tps", ".fcsv", ".pp", ".landmarkascii"}
_SHARED_SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".xlsx", ".json", ".nts", ".dta", ".pts", ".am"}
_SHARED_SUFFIXES |= {".rdata", ".rda", ".rds", ".ckpt"}
_EXPORT = {
    ".ckpt": "is a Checkpoint project. In Checkpoint, export NTS or Morphologika.",
    ".xls": "is an old Excel workbook. Save it as xlsx or CSV.",
    ".ods": "is an OpenDocument spreadsheet. Save it as xlsx or CSV.",
}


def read_landmarks(
    path: str | Path,
    *,
    metadata: TableLike | None = None,
    regions: TableLike | None = None,
    absent: TableLike | None = None,
    units: str | None = None,
    **options: Any,
) -> LandmarkSet:
    """Read a landmark file, or a folder or zip of them. The result's `notes` say what was done.

    No option is needed unless an error asks for it, and "" leaves any of them unset.

    Parameters
    ----------
    metadata : path or DataFrame
        A row per specimen; one column holds the ids.
    regions : path or DataFrame
        Columns ``landmark`` and ``region``.
    absent : path or DataFrame
        Columns ``specimen`` and ``landmark``: anatomy that never existed.
    units : str
        The unit of files that state none. Files that state another are converted.
    dims : {2, 3}
        For files that do not say.
    missing : number, "negative" or "none"
        A further code for missing landmarks; any negative value; or none of the usual codes.
    scale : {"drop", "ignore"}
        Leave out TPS records that lack SCALE, or apply no SCALE at all.
    ragged : {"drop"}
        Leave out specimens whose count of landmarks is not the usual one.
    curves : {"append"}
        Make curve points landmarks.
    match : {"position"}
        Disregard labels.
    columns : {"interleaved", "blocked"}
        For wide tables without headings: x1 y1 x2 y2, or x1 x2 y1 y2.
    decimal : {".", ","}
    sheet, item : str
        The sheet of a workbook; the array of an R file or the point list of a Slicer file.
    """
    settings = ReadOptions.checked(options)
    if not str(path).strip():
        raise RemorphError("No path was given. Name a landmark file, a folder or a zip.")
    path = Path(path).expanduser()
    given = (metadata, regions, absent)
    tables = {Path(t).expanduser().resolve() for t in given if isinstance(t, str | Path)}

    if path.is_dir():
        paths = _folder_files(path, tables)
        files = _read_many(path.name, paths, lambda name: Source.open(paths[name], name), settings)
    else:
        paths, files = {path.name: path}, _read_file_or_zip(Source.open(path), settings)
    bones = assemble(files, settings, units or None)
    kinds = listed(dict.fromkeys(_format_name(file.file_format) for file in files))
    summary = f"Read {len(files)} file{'s' * (len(files) > 1)} as {kinds}."
    bones.notes.insert(0, summary)
    bones.title, bones.sources = path.resolve().name, [file.resolve() for file in paths.values()]
    return _with_distinct_ids(with_one_spelling(with_companions(bones, *given)))


def _format_name(key: str) -> str:
    return _FORMAT_NAMES.get(key, "a wide table" if key.startswith("wide") else "a long table")


def _folder_files(folder: Path, tables: set[Path]) -> dict[str, Path]:
    found = {}
    for count, path in enumerate(folder.rglob("*"), 1):
        limits.check(folder.name, count, limits.SPECIMENS, "files")
        if path.is_file() and path.resolve() not in tables:
            found[path.relative_to(folder).as_posix()] = path
    return found


def _read_file_or_zip(source: Source, options: ReadOptions) -> list[Contents]:
    if not source.is_zip or PurePosixPath(source.name).suffix.lower() in _EXPORT:
        return [_read_file(source, options)]
    archive = source.archive()
    if "[Content_Types].xml" in archive.namelist():
        return [_read_file(source, options)]
    members = {m.filename.replace("\\", "/"): m for m in archive.infolist() if not m.is_dir()}
    unpacked = sum(member.file_size for member in members.values())

    def member(name: str) -> Source:
        nonlocal unpacked
        with source.parsed_as("a zip file"), archive.open(members[name]) as stream:
            inner = Source(name, stream.read(members[name].file_size))
        if inner.is_zip:  # a workbook counts with all that it unpacks to
            unpacked += sum(part.file_size for part in inner.archive().infolist())
            limits.check(source.name, unpacked, limits.UNPACKED_BYTES, "unpacked bytes")
        return inner

    return _read_many(source.name, members, member, options)


def _read_many(
    title: str, names: Iterable[str], load: Callable[[str], Source], options: ReadOptions
) -> list[Contents]:
    files: list[Contents] = []
    other_kinds, unread, folders = Counter[str](), [], []
    n_values = n_specimens = 0
    for name in sorted(names, key=natural_key):
        path = PurePosixPath(name)
        if is_hidden(path):
            continue
        if path.suffix.lower() not in _OWN_SUFFIXES | _SHARED_SUFFIXES:
            other_kinds[path.suffix.lower() or "no suffix"] += 1
            continue
        try:
            files.append(_read_file(load(name), options))
        except NotLandmarks as error:
            if path.suffix.lower() in _OWN_SUFFIXES or name.lower().endswith(".mrk.json"):
                raise
            unread.append(str(error))
            continue
        folders.append(path.parent)
        n_specimens += len(files[-1].specimens)
        n_values += sum(specimen.coords.size for specimen in files[-1].specimens)
        limits.check(title, n_specimens, limits.SPECIMENS, "specimens")
        limits.check(title, n_values, limits.COORDINATES, "coordinates")
    if not files:
        raise RemorphError(f"{title} holds no landmark files. {' '.join(unread[:3])}".strip())
    if other_kinds:
        kinds = listed(f"{count} ({suffix})" for suffix, count in other_kinds.items())
        files[0].notes.append(f"Files of other kinds were passed over: {kinds}.")
    files[0].cautions += [f"Passed over: {reason}" for reason in unread]
    if len(set(folders)) > 1:
        for file, folder in zip(files, folders, strict=True):
            for specimen in file.specimens:
                specimen.metadata.setdefault("folder", folder.name)
    return files


def _reader(source: Source) -> Reader:
    if advice := _EXPORT.get(PurePosixPath(source.name).suffix.lower()):
        raise NotLandmarks(f"{source.name} {advice}")
    if amira.BINARY.match(source.data[:200]):
        raise NotLandmarks(f"{source.name} is binary. In Amira or Avizo, save it as ASCII.")
    if source.is_zip:
        return tabular.read
    if rarrays.is_r_data(source.data):
        return rarrays.read
    for module in _TEXT_FORMATS:
        # Only NTS may open with any number of comments.
        if module.SIGNATURE.search(source.text if module is nts else source.text[:5000]):
            return module.read
    return tabular.read


def _read_file(source: Source, options: ReadOptions) -> Contents:
    contents = _reader(source)(source, options)
    if not contents.specimens:
        raise NotLandmarks(f"{source.name} holds no specimens.")
    alone = len(contents.specimens) == 1
    for number, specimen in enumerate(contents.specimens, 1):
        specimen.file = source.name
        specimen.id = specimen.id or (source.stem if alone else f"{source.stem}_{number}")
    find_gaps(contents, options.missing)
    return contents


def _with_distinct_ids(bones: LandmarkSet) -> LandmarkSet:
    ids = distinct_names(bones.ids)
    if ids == bones.ids:
        return bones
    repeated = [name for name, count in Counter(bones.ids).items() if count > 1]
    caution = f"Ids that occur more than once had (2), (3)... added: {listed(repeated)}."
    return replace(bones, ids=ids, cautions=[*bones.cautions, caution])
