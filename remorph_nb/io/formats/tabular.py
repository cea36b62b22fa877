"""Landmarks in tables: wide, long or one specimen, as CSV, TSV, xlsx or MorphoJ's text."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from statistics import multimode

import numpy as np
import pandas as pd

from remorph_nb.errors import listed
from remorph_nb.io.formats.layout import (
    IMAGEJ_MEASURES,
    Layout,
    find_layout,
    has_specimens_in_columns,
    with_headings,
)
from remorph_nb.io.matching import label_key
from remorph_nb.io.names import are_numbered_alike, in_numeric_order
from remorph_nb.io.options import ReadOptions
from remorph_nb.io.specimen import Contents, Specimen
from remorph_nb.io.summaries import summary_rows
from remorph_nb.landmarks import Floats, Indices, LandmarkSet, Mask
from remorph_nb.tables import limits
from remorph_nb.tables.numbers import is_number
from remorph_nb.tables.reading import (
    cell_error,
    find_column,
    number_grid,
    plain_cell,
    table_blocks,
    transposed,
)
from remorph_nb.tables.source import NotLandmarks, Source
from remorph_nb.tables.spreadsheet import restored
from remorph_nb.tables.vocabulary import (
    KNOWN_HEADINGS,
    LANDMARK_HEADINGS,
    SPECIMEN_HEADINGS,
    heading_key,
    is_missing,
    yes_or_no,
)

_FLAGS = ("estimated", "absent")
_ROW_IS_POINT = set(LANDMARK_HEADINGS) - {"label"}
_SLICER_COLUMNS = ("selected", "visible", "locked", "description")
_PICTURE = re.compile(r"(?i)\.(jpe?g|tiff?|png|bmp)\b")


def read(source: Source, options: ReadOptions) -> Contents:
    """Specimens from a table in any of the three layouts."""
    blocks = table_blocks(source, options.sheet, options.decimal, headings_optional=True)
    first = next(blocks)
    turned = options.columns == "specimens" or has_specimens_in_columns(first)
    if turned:
        first = transposed(pd.concat([first, *blocks]))
    first, headings = with_headings(first)
    layout = find_layout(first, headings, options)
    others = sorted(set(range(len(headings))) - set(layout.columns))
    values, texts, lines = [], [], []
    for block in chain([first], blocks):
        values.append(_coordinates(block, layout))
        limits.check(source.name, sum(v.size for v in values), limits.COORDINATES, "coordinates")
        # Repeated names share one string, which is what keeps a long table small.
        codes, words = pd.factorize(block.to_numpy()[:, others].ravel())
        texts.append(words[codes].reshape(len(block), len(others)))
        lines.append(block.index)
    columns = [headings[n] for n in others]
    table = pd.DataFrame(np.concatenate(texts), np.concatenate(lines), columns, dtype=object)
    table.attrs = first.attrs
    if not len(table):
        raise NotLandmarks(f"{source.name}, line 1: there are headings, but no rows.")

    container = "xlsx" if source.is_zip else "tsv" if "\t" in source.text[:1000] else "csv"
    grid = np.concatenate(values)
    if count := summary_rows(table, grid):
        layout.notes.append(f"Left out as totals or means: line {listed(table.index[-count:])}.")
        table, grid = table.iloc[:-count], grid[:-count]
    contents = (_wide if layout.wide else _long)(table, grid, layout)
    contents.file_format = contents.file_format.format(container)
    contents.notes += layout.notes
    if turned:
        contents.notes.append("Each column of the table was read as a specimen.")
    if not any(headings) and (title := table.attrs["title"]):
        contents.cautions.append(
            f"{source.name} has no headings, and line {listed(title)} was taken for a title. "
            "If it holds a missing landmark, write NA for each coordinate."
        )
    if contents.file_format == "points" and not contents.specimens[0].labels:
        contents.cautions += _skipped_lines(table)
    dates = [one.id for one in contents.specimens if re.fullmatch(r"\d{4}-\d\d-\d\d", one.id)]
    if dates and source.is_zip:
        contents.cautions.append(f"Excel may have turned these ids into dates: {listed(dates)}.")
    for specimen in contents.specimens:
        stated = {heading_key(key): key for key in specimen.metadata}
        units, axes = (specimen.metadata.pop(stated.get(key, ""), "") for key in ("units", "axes"))
        if axes.upper() not in ("", "LPS", "RAS"):
            raise source.error(specimen.line, f"axes must be LPS or RAS, not {axes!r}.")
        specimen.units, specimen.axes = units or layout.units, axes.upper() or layout.axes
    return contents


def _coordinates(block: pd.DataFrame, layout: Layout) -> Floats:
    grid = number_grid(block, layout.columns)
    blank = np.isnan(grid).reshape(-1, layout.dims)
    if blank.any() and (partly := blank & ~blank.all(axis=1, keepdims=True)).any():
        row, column = divmod(int(partly.argmax()), grid.shape[1])
        message = "a landmark has only some of its coordinates. Fill this in, or empty them all."
        raise cell_error(block, row, layout.columns[column], message)
    return grid


def _skipped_lines(table: pd.DataFrame) -> list[str]:
    """Where only its place says which landmark a row is, an empty row may be a missing one."""
    lines = np.arange(table.attrs["first line"] + 1, table.index[-1])
    if not len(skipped := np.setdiff1d(lines, table.index)):
        return []
    return [
        f"{table.attrs['file']}, line {listed(skipped)}: no point was found, so the rows around "
        "were joined. If a landmark is missing there, write NA for each coordinate; if another "
        "specimen begins, add a column headed 'specimen'."
    ]


def _position(table: pd.DataFrame, *names: str) -> int | None:
    heading = find_column(table, *names)
    return None if heading is None else list(table.columns).index(heading)


def _wide(table: pd.DataFrame, values: Floats, layout: Layout) -> Contents:
    limits.check(table.attrs["file"], len(table), limits.SPECIMENS, "specimens")
    cells = table.to_numpy()
    flags = {flag: at for flag in _FLAGS if (at := _position(table, flag)) is not None}
    # Without a telling heading, the ids are the first column that is not just the row numbers.
    row_numbers = [str(number + 1) for number in range(len(table))]
    leading = [n for n in range(min(layout.columns)) if list(cells[:, n]) != row_numbers]
    id_column = _position(table, *SPECIMEN_HEADINGS)
    id_column = next(iter(leading), None) if id_column is None else id_column
    stack = values.reshape(len(table), -1, layout.dims)
    by_row = [n for n, heading in enumerate(table.columns) if heading_key(heading) in _ROW_IS_POINT]
    if by_row and _position(table, *SPECIMEN_HEADINGS) is None:
        # The specimens stand side by side, each with its own x, y and z.
        labels, ids = list(cells[:, by_row[0]]), layout.labels or [""] * stack.shape[1]
        line = table.attrs["first line"]
        side_by_side = [Specimen(stack[:, n], line, name, labels) for n, name in enumerate(ids)]
        return Contents("wide_{}", side_by_side)
    used = {id_column, *flags.values()}
    described = [
        (n, heading) for n, heading in enumerate(table.columns) if heading and n not in used
    ]
    specimens = []
    for row, coords in enumerate(stack):
        name = "" if id_column is None else restored(cells[row, id_column])
        specimen = Specimen(coords, table.index[row], name, layout.labels)
        specimen.metadata = {heading: plain_cell(table, cells[row, n]) for n, heading in described}
        for flag, column in flags.items():
            given = cells[row, column].removesuffix(".0").split()
            if not all(re.fullmatch(r"[1-9]\d{0,8}", n) and int(n) <= len(coords) for n in given):
                raise cell_error(table, row, column, "expected landmark numbers, such as 9 10.")
            setattr(specimen, flag, [int(number) - 1 for number in given])
        specimens.append(specimen)
    return Contents("wide_{}", specimens)


def _long(table: pd.DataFrame, values: Floats, layout: Layout) -> Contents:
    flags = {flag: _flag(table, flag) for flag in (*_FLAGS, "defined")}
    id_column, label_column = _key_columns(table)
    used = {id_column, label_column, *(_position(table, flag) for flag in flags)}
    if (status := _status(table)) is not None:  # the points.csv of a reconstruction
        flags |= {flag: status == flag for flag in _FLAGS}
        label_column = _name_column(table, label_column)
        used |= {n for n, name in enumerate(table.columns) if re.match("status|name|radius", name)}
    owner, ids = _codes(table, id_column, np.zeros(len(table), dtype=np.intp))
    limits.check(table.attrs["file"], len(ids), limits.SPECIMENS, "specimens")
    rank = pd.Series(owner).groupby(owner).cumcount().to_numpy()
    keyed = id_column is not None and label_column is not None
    place, labels = _codes(table, label_column if keyed else None, rank)
    if keyed:
        place, labels = _one_spelling(labels, owner, place)
        order = {label: n for n, label in enumerate(_label_order(labels, owner, place))}
        place, labels = np.array([order[label] for label in labels])[place], list(order)
        limits.check(
            table.attrs["file"], len(ids) * len(labels) * layout.dims, limits.COORDINATES, "values"
        )
        if (again := pd.Index(owner * len(labels) + place).duplicated()).any():
            row = int(again.argmax())
            message = f"specimen {ids[owner[row]]} has landmark {labels[place[row]]} twice."
            raise cell_error(table, row, label_column or 0, f"{message} Remove or rename one.")
    else:
        labels = [] if label_column is None else list(map(restored, table.iloc[:, label_column]))
        if 2 < (cycle := len(set(labels))) < len(labels) and labels[cycle:] == labels[:-cycle]:
            message = "the landmarks start again here. Add a column headed 'specimen'."
            raise cell_error(table, cycle, label_column or 0, message)

    members = np.split(np.argsort(owner, kind="stable"), np.bincount(owner).cumsum()[:-1])
    specimens = []
    for name, rows in zip(ids, members, strict=True):
        count = len(labels) if keyed else len(rows)
        specimen = Specimen(
            np.full((count, layout.dims), np.nan), table.index[rows[0]], name, labels
        )
        specimen.coords[place[rows]] = values[rows]
        specimen.count_gaps("having no row in a long table", count - len(rows))
        for flag, marked in flags.items():
            if marked is not None and flag == "defined":
                specimen.mark_missing("Slicer's column 'defined'", place[rows[~marked[rows]]])
            elif marked is not None:
                setattr(specimen, flag, place[rows[marked[rows]]].tolist())
        specimens.append(specimen)

    contents = Contents("{}" if keyed else "points", specimens)
    if keyed:
        contents.cautions += _likely_typos(table, ids, labels, list(map(len, members)))
    firsts = np.array([rows[0] for rows in members])
    for column, heading in enumerate(table.columns):
        # In one specimen's table, columns such as Slicer's "locked" describe no specimen.
        describes = id_column is not None or heading_key(heading) in ("units", "axes")
        if column not in used and heading and describes:
            _describe_by_rows(contents, table, column, owner, firsts)
    return contents


def _describe_by_rows(
    contents: Contents, table: pd.DataFrame, column: int, owner: Indices, firsts: Indices
) -> None:
    """Make metadata of a column that has one value for each specimen, but for a slip or two."""
    heading, cells = table.columns[column], table.iloc[:, column].to_numpy()
    codes, words = pd.factorize(cells)
    codes = pd.factorize(np.array([word.casefold() for word in words], dtype=object))[0][codes]
    # A value may be written once, on the specimen's first row.
    differing = (codes != codes[firsts][owner]) & (cells != "")
    values, uneven = cells[firsts], np.unique(owner[differing])
    if len(uneven) and heading_key(heading) in ("units", "axes"):
        raise cell_error(table, int(differing.argmax()), column, "this varies within a specimen.")
    if 2 * len(uneven) >= len(firsts) and heading_key(heading) not in KNOWN_HEADINGS:
        line = table.index[differing.argmax()]
        note = f"Column {heading!r} varies within a specimen (line {line}), so it was left out."
        contents.notes.append(note)
        return
    conflicts = []
    filled = np.isin(owner, uneven) & (cells != "")
    for row, own in pd.Series(cells[filled], table.index[filled]).groupby(owner[filled]):
        commonest = multimode(own)
        values[row] = commonest[0] if len(commonest) == 1 else ""
        name, rest = contents.specimens[row].id, own[own != values[row]]
        if len(rest):
            conflicts.append(f"{name} has {rest.iloc[0]!r} on line {rest.index[0]}")
    if conflicts:
        contents.cautions.append(
            f"{table.attrs['file']}, column {heading!r}: specimen {listed(conflicts)}. The value "
            "on most of a specimen's rows was taken, or none if there is a tie."
        )
    for specimen, value in zip(contents.specimens, values, strict=True):
        specimen.metadata[heading] = plain_cell(table, value)


def _status(table: pd.DataFrame) -> np.ndarray | None:
    """A column that calls each point measured, estimated or absent."""
    if (column := _position(table, "status")) is None:
        return None
    words = table.iloc[:, column].str.lower()
    return words.to_numpy() if words.isin(["measured", *_FLAGS]).any() else None


def _name_column(table: pd.DataFrame, number_column: int | None) -> int | None:
    """The column of landmark names, if there is one with a name for each landmark's number."""
    column = _position(table, "name")
    if column is None or number_column is None:
        return number_column
    pairs = table.iloc[:, [column, number_column]].drop_duplicates()
    return column if (pairs.nunique() == len(pairs)).all() else number_column


def _key_columns(table: pd.DataFrame) -> tuple[int | None, int | None]:
    """The columns that name the specimen and the landmark, where the table has them."""
    specimen, landmark = _position(table, *SPECIMEN_HEADINGS), _position(table, *LANDMARK_HEADINGS)
    known = {*_FLAGS, "defined", "status", "units", "axes", *_SLICER_COLUMNS, *IMAGEJ_MEASURES}
    spare = [
        column
        for column, heading in enumerate(table.columns)
        if column not in (specimen, landmark) and heading_key(heading) not in known
    ]

    def distinct(*columns: int) -> bool:
        return not table.iloc[:, list(columns)].duplicated().any()

    def may_name_specimens(column: int) -> bool:
        counts = table.iloc[:, column].value_counts()
        if not all(map(is_number, counts.index)):
            return not distinct(column) and (len(counts) > 1 or bool(table.columns[0]))
        return len(counts) > 1 and counts.min() > 1 and all(map(str.isdecimal, counts.index))

    if specimen is None and landmark is not None and _PICTURE.search(table.iat[0, landmark]):
        specimen, landmark = landmark, None  # ImageJ's Label names the picture
    if specimen is not None and landmark is None and distinct(specimen):
        return None, specimen  # an "id" that numbers the points of one specimen
    if specimen is None and landmark is None and spare:
        if distinct(spare[0]) and (len(spare) == 1 or table.columns[spare[0]]):
            return None, spare[0]
        spare = [column for column in spare if may_name_specimens(column)]
        specimen = spare.pop(0) if spare else None
    if specimen is None and landmark is not None and not distinct(landmark):
        specimen = next((n for n in spare if not distinct(n) and distinct(n, landmark)), None)
    if landmark is None and specimen is not None:
        count = table.iloc[:, specimen].value_counts().max()
        fits = (n for n in spare if table.iloc[:, n].nunique() == count and distinct(specimen, n))
        landmark = next(fits, None)
    return specimen, landmark


def _codes(table: pd.DataFrame, column: int | None, default: Indices) -> tuple[Indices, list[str]]:
    """Each row's code and the distinct names, in order of first appearance."""
    if column is None:
        return default, [""]
    codes, names = pd.factorize(table.iloc[:, column].to_numpy())
    if "" in (names := list(names)):
        row = int(np.argmax(codes == names.index("")))
        raise cell_error(table, row, column, "the name is empty. Fill it in on every row.")
    return codes, [restored(name) for name in names]


def _one_spelling(labels: list[str], owner: Indices, place: Indices) -> tuple[Indices, list[str]]:
    """Join labels that differ only in case or spacing, unless some specimen has both."""
    codes, keys = pd.factorize(np.array([label_key(label) for label in labels], dtype=object))
    if len(keys) == len(labels):
        return place, labels
    rows = pd.DataFrame({"owner": owner, "key": codes[place]})
    distinct = set(rows["key"][rows.duplicated()])
    first: dict[int, str] = {}
    spelled = [
        label if code in distinct else first.setdefault(code, label)
        for code, label in zip(codes, labels, strict=True)
    ]
    codes, names = pd.factorize(np.array(spelled, dtype=object))
    return codes[place], list(names)


def _likely_typos(
    table: pd.DataFrame, ids: list[str], labels: list[str], n_rows: list[int]
) -> Iterator[str]:
    """In a long table, a misspelt name makes gaps where nothing is missing."""
    file, counts = table.attrs["file"], Counter(map(label_key, ids))
    if alike := [name for name in ids if counts[label_key(name)] > 1]:
        yield (
            f"{file}: ids that differ only in case or spacing were read as different specimens: "
            f"{listed(alike)}. If they are one, spell them alike."
        )
    fullest = max(n_rows)
    if fullest > 3 and (lone := [name for name, n in zip(ids, n_rows, strict=True) if n == 1]):
        yield f"{file}: specimen {listed(lone)} has one row only. Is its id misspelt?"
    if fullest < len(labels) and not are_numbered_alike(labels):
        yield (
            f"{file}: no specimen has all {len(labels)} labels; the fullest lacks "
            f"{listed(labels[fullest:])}. If some are misspelt, correct them."
        )


def _label_order(labels: list[str], owner: Indices, place: Indices) -> list[str]:
    """The order of the specimen with the most rows, then the rest; numbered labels by number."""
    fullest = place[owner == np.bincount(owner).argmax()]
    ordered = list(dict.fromkeys([*(labels[code] for code in fullest), *labels]))
    return in_numeric_order(ordered)


def _flag(table: pd.DataFrame, name: str) -> Mask | None:
    if (column := _position(table, name)) is None:
        return None
    codes, words = pd.factorize(table.iloc[:, column].to_numpy())
    for code, word in enumerate(words):
        if yes_or_no(word) is None and not is_missing(word):
            row = int(np.argmax(codes == code))
            raise cell_error(table, row, column, f"expected true or false, not {word!r}.")
    return np.array([bool(yes_or_no(word)) for word in words])[codes]


def _specimen_columns(bones: LandmarkSet) -> pd.DataFrame:
    """Metadata, unit and axes: a row per specimen, under headings that nothing else uses."""
    taken = {"specimen", "landmark", "x", "y", "z", "units", "axes", "defined", *_FLAGS}
    table = bones.metadata.reset_index(drop=True).rename(
        columns=lambda heading: f"{heading} metadata" if heading_key(heading) in taken else heading
    )
    stated = {"units": bones.units, "axes": bones.axes}
    return table.assign(**{key: value for key, value in stated.items() if value})


def long_table(bones: LandmarkSet) -> pd.DataFrame:
    """A row per specimen and landmark."""
    n_specimens, n_landmarks, dims = bones.shape
    owner = np.arange(n_specimens).repeat(n_landmarks)
    columns = {
        "specimen": pd.Categorical.from_codes(owner, bones.ids),
        "landmark": pd.Categorical.from_codes(
            np.tile(np.arange(n_landmarks), n_specimens), bones.names
        ),
        **dict(zip("xyz", bones.coords.reshape(-1, dims).T, strict=False)),
        **{flag: getattr(bones, flag).ravel() for flag in _FLAGS if getattr(bones, flag).any()},
    }
    return pd.DataFrame(columns).join(_specimen_columns(bones).iloc[owner].reset_index(drop=True))


def wide_table(bones: LandmarkSet) -> pd.DataFrame:
    """A row per specimen. Estimated and absent landmarks are listed by number."""
    headings = [f"{name}_{axis}" for name in bones.names for axis in "xyz"[: bones.shape[2]]]
    about = _specimen_columns(bones)
    about.insert(0, "specimen", bones.ids)
    for flag in _FLAGS:
        if (marks := getattr(bones, flag)).any():
            about[flag] = [" ".join(map(str, np.flatnonzero(row) + 1)) for row in marks]
    coords = pd.DataFrame(bones.coords.reshape(len(bones), -1), columns=headings)
    return pd.concat([about, coords], axis=1)
