"""`read_landmarks`: a file, a folder or a zip, each file recognised by its content."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import ZipFile

from remorph_nb.errors import RemorphError, listed
from remorph_nb.io.assembly import assemble
from remorph_nb.io.companions import (
    TableLike,
    is_given,
    with_companions,
    with_found_metadata,
    with_one_spelling,
)
from remorph_nb.io.formats import (
    amira,
    fcsv,
    idav,
    markups,
    meshlab,
    morphologika,
    nts,
    rarrays,
    stereomorph,
    tabular,
    tps,
)
from remorph_nb.io.gaps import find_gaps
from remorph_nb.io.indices import companion_paths, index_kind, with_index_table
from remorph_nb.io.names import distinct_names, file_stem, is_hidden, natural_key
from remorph_nb.io.options import ReadOptions
from remorph_nb.io.parts import join_parts
from remorph_nb.io.specimen import Contents
from remorph_nb.landmarks import LandmarkSet
from remorph_nb.tables import limits
from remorph_nb.tables.source import NotLandmarks, Source

Reader = Callable[[Source, ReadOptions], Contents]
_TEXT_FORMATS = (markups, stereomorph, fcsv, amira, idav, nts, meshlab, morphologika, tps)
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
    "scalismo": "Scalismo landmarks",
    "stereomorph": "StereoMorph shapes",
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
    sliders: TableLike | None = None,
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
    sliders : path, DataFrame or array
        geomorph's table of semilandmarks: before, slide and after, numbered from 1.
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
    columns : {"interleaved", "blocked", "specimens"}
        For wide tables without headings: x1 y1 x2 y2, x1 x2 y1 y2, or a column per specimen.
    files : {"join", "apart"}
        Whether files named like a_fixed and a_curve are parts of one specimen.
    decimal : {".", ","}
    sheet, item : str
        The sheet of a workbook; the array of an R file or the point list of a Slicer file.
    """
    settings = ReadOptions.checked(options)
    if not str(path).strip():
        raise RemorphError("No path was given. Name a landmark file, a folder or a zip.")
    path = Path(path).expanduser()
    given = (metadata, regions, absent, sliders)
    tables = {Path(t).expanduser().resolve() for t in given if isinstance(t, str | Path)}
    found = _Found(path.resolve().name, settings)
    if path.is_dir():
        paths = _folder_files(path, tables)
        found.add_all(paths, lambda name: Source.open(paths[name], name))
    else:
        beside = (file for file in companion_paths(path).values() if file.is_file())
        paths = {file.name: file for file in (path, *beside)}
        found.add_file_or_zip(Source.open(path))
        found.add_all(list(paths)[1:], lambda name: Source.open(paths[name]))
    bones = found.assembled(units or None, find_metadata=not is_given(metadata))
    bones.title, bones.sources = found.title, [file.resolve() for file in paths.values()]
    return _with_distinct_ids(with_one_spelling(with_companions(bones, *given)))


@dataclass
class _Found:
    """What a file, a folder or a zip turns out to hold."""

    title: str
    options: ReadOptions
    files: list[Contents] = field(default_factory=list)
    index_tables: list[tuple[Source, str]] = field(default_factory=list)
    unread: list[tuple[Source | None, str]] = field(default_factory=list)
    other_kinds: Counter[str] = field(default_factory=Counter)
    n_specimens: int = 0
    n_values: int = 0
    n_unpacked: int = 0

    def add_file_or_zip(self, source: Source) -> None:
        packed = source.is_zip and PurePosixPath(source.name).suffix.lower() not in _EXPORT
        archive = source.archive() if packed else None
        if archive is None or "[Content_Types].xml" in archive.namelist():
            self._add(source)
            return
        members = {m.filename.replace("\\", "/"): m for m in archive.infolist() if not m.is_dir()}

        def member(name: str) -> Source:
            with source.parsed_as("a zip file"), archive.open(members[name]) as stream:
                inner = Source(name, stream.read(members[name].file_size))
            if inner.is_zip:  # a workbook counts with all that it unpacks to
                self._unpack(inner.archive())
            return inner

        self._unpack(archive)
        self.add_all(members, member, open_zips=False)

    def _unpack(self, archive: ZipFile) -> None:
        self.n_unpacked += sum(member.file_size for member in archive.infolist())
        limits.check(self.title, self.n_unpacked, limits.UNPACKED_BYTES, "unpacked bytes")

    def add_all(
        self, names: Iterable[str], load: Callable[[str], Source], open_zips: bool = True
    ) -> None:
        visible = sorted((n for n in names if not is_hidden(PurePosixPath(n))), key=natural_key)
        for name in visible:
            self._add_among_others(name, load)
        # Beside other landmark files, a zip is most likely a copy of them.
        if open_zips and not self.files:
            for name in (name for name in visible if name.lower().endswith(".zip")):
                self.other_kinds[".zip"] -= 1
                self.add_file_or_zip(load(name))

    def _add_among_others(self, name: str, load: Callable[[str], Source]) -> None:
        suffix, source = PurePosixPath(name).suffix.lower(), None
        if suffix in _OWN_SUFFIXES or name.lower().endswith(".mrk.json"):
            self._add(load(name))
            return
        try:
            if suffix in _SHARED_SUFFIXES:
                source = load(name)
                if kind := index_kind(source):
                    self.index_tables.append((source, kind))
                else:
                    self._add(source)
            elif not suffix and _has_signature(bare := load(name)):
                self._add(bare)
            else:
                self.other_kinds[suffix or "no suffix"] += 1
        except NotLandmarks as error:
            self.unread.append((source, str(error)))

    def _add(self, source: Source) -> None:
        contents = _reader(source)(source, self.options)
        if not contents.specimens:
            raise NotLandmarks(f"{source.name} holds no specimens.")
        stem, alone = file_stem(source.name), len(contents.specimens) == 1
        for number, specimen in enumerate(contents.specimens, 1):
            specimen.file = source.name
            specimen.id = specimen.id or (stem if alone else f"{stem}_{number}")
        find_gaps(contents, self.options.missing)
        self.files.append(contents)
        self.n_specimens += len(contents.specimens)
        self.n_values += sum(specimen.coords.size for specimen in contents.specimens)
        limits.check(self.title, self.n_specimens, limits.SPECIMENS, "specimens")
        limits.check(self.title, self.n_values, limits.COORDINATES, "coordinates")

    def assembled(self, units: str | None, find_metadata: bool) -> LandmarkSet:
        kinds = listed(f"{count} ({suffix})" for suffix, count in (+self.other_kinds).items())
        passed_over = [f"Files of other kinds were passed over: {kinds}."] if kinds else []
        if not self.files:
            reasons = [reason for _, reason in self.unread[:3]] + passed_over
            reasons += [f"{source.name} holds {kind}." for source, kind in self.index_tables[:3]]
            raise NotLandmarks(" ".join([f"{self.title} holds no landmark files.", *reasons]))
        records = [specimen for file in self.files for specimen in file.specimens]
        folders = {name: PurePosixPath(name).parent for name in {one.file for one in records}}
        if len(set(folders.values())) > 1:
            for record in records:
                record.metadata.setdefault("folder", folders[record.file].name)
        join_parts(self.files, self.title, self.options.files)
        bones = assemble(self.files, self.options, units)
        formats = listed(dict.fromkeys(_format_name(file.file_format) for file in self.files))
        count = "1 file" if len(self.files) == 1 else f"{len(self.files)} files"
        bones.notes = [f"Read {count} as {formats}.", *bones.notes, *passed_over]
        for source, kind in self.index_tables:
            bones = with_index_table(bones, source, kind)
        for table, reason in self.unread:
            if find_metadata and table and (joined := with_found_metadata(bones, table)):
                bones = joined
            else:
                bones.cautions.append(f"Passed over: {reason}")
        return bones


def _format_name(key: str) -> str:
    return _FORMAT_NAMES.get(key, "a wide table" if key.startswith("wide") else "a long table")


def _folder_files(folder: Path, tables: set[Path]) -> dict[str, Path]:
    found = {}
    for count, path in enumerate(folder.rglob("*"), 1):
        limits.check(folder.name, count, limits.SPECIMENS, "files")
        if path.is_file() and path.resolve() not in tables:
            found[path.relative_to(folder).as_posix()] = path
    return found


def _has_signature(source: Source) -> bool:
    """Whether a file begins as one of the text formats does. Avizo's may have no suffix."""
    start = source.data[:5000].decode("latin-1").replace("\r", "")
    return any(module.SIGNATURE.search(start) for module in _TEXT_FORMATS)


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


def _with_distinct_ids(bones: LandmarkSet) -> LandmarkSet:
    ids = distinct_names(bones.ids)
    if ids == bones.ids:
        return bones
    repeated = [name for name, count in Counter(bones.ids).items() if count > 1]
    caution = f"Ids that occur more than once had (2), (3)... added: {listed(repeated)}."
    return replace(bones, ids=ids, cautions=[*bones.cautions, caution])
