"""Landmarks in tables: wide, long or one specimen, as CSV, TSV, xlsx or MorphoJ's text."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd

from remorph_nb.errors import listed
from remorph_nb.io.formats.layout import (
    Layout,
    are_numbered_alike,
    find_layout,
    in_numeric_order,
    with_axis_row,
)
from remorph_nb.io.matching import label_key
from remorph_nb.io.options import ReadOptions
from remorph_nb.io.specimen import Contents, Specimen
from remorph_nb.io.summaries import summary_rows
from remorph_nb.landmarks import Floats, Indices, LandmarkSet, Mask
from remorph_nb.tables import limits
from remorph_nb.tables.reading import (
    cell_error,
    find_column,
    number_grid,
    table_blocks,
)
from remorph_nb.tables.source import NotLandmarks, Source
from remorph_nb.tables.spreadsheet import restored
from remorph_nb.tables.vocabulary import LANDMARK_HEADINGS, SPECIMEN_HEADINGS, heading_key

_TRUTH = dict.fromkeys(("1", "true", "yes", "y"), True)
_TRUTH |= dict.fromkeys(("0", "false", "no", "n", ""), False)
_FLAGS = ("estimated", "absent")


def read(source: Source, options: ReadOptions) -> Contents:
    """Specimens from a table in any of the three layouts."""
    blocks = table_blocks(source, options.sheet, options.decimal, headings_optional=True)
    first, headings = with_axis_row(next(blocks))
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


def _describe(
    specimens: list[Specimen], table: pd.DataFrame, rows: Indices, columns: list[int]
) -> None:
    """Give each specimen the cells of its first row in the named `columns` as metadata."""
    named = [column for column in columns if table.columns[column]]
    headings = list(table.columns[named])
    for specimen, cells in zip(specimens, table.to_numpy()[rows][:, named], strict=True):
        specimen.metadata = dict(zip(headings, map(restored, cells), strict=True))


def _wide(table: pd.DataFrame, values: Floats, layout: Layout) -> Contents:
    limits.check(table.attrs["file"], len(table), limits.SPECIMENS, "specimens")
    cells = table.to_numpy()
    flags = {flag: at for flag in _FLAGS if (at := _position(table, flag)) is not None}
    # Without a telling heading, the ids are the first column that is not just the row numbers.
    row_numbers = [str(number + 1) for number in range(len(table))]
    leading = [n for n in range(min(layout.columns)) if list(cells[:, n]) != row_numbers]
    id_column = _position(table, *SPECIMEN_HEADINGS)
    id_column = next(iter(leading), None) if id_column is None else id_column
    specimens = []
    for row, coords in enumerate(values.reshape(len(table), -1, layout.dims)):
        name = "" if id_column is None else restored(cells[row, id_column])
        specimen = Specimen(coords, table.index[row], name, layout.labels)
        for flag, column in flags.items():
            given = cells[row, column].split()
            if not all(re.fullmatch(r"[1-9]\d{0,8}", n) and int(n) <= len(coords) for n in given):
                raise cell_error(table, row, column, "expected landmark numbers, such as 9 10.")
            setattr(specimen, flag, [int(number) - 1 for number in given])
        specimens.append(specimen)
    described = [n for n in range(table.shape[1]) if n != id_column and n not in flags.values()]
    _describe(specimens, table, np.arange(len(table)), described)
    return Contents("wide_{}", specimens)


def _long(table: pd.DataFrame, values: Floats, layout: Layout) -> Contents:
    flags = {flag: _flag(table, flag) for flag in (*_FLAGS, "defined")}
    id_column, label_column = _key_columns(table)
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

    firsts = np.array([rows[0] for rows in members])
    used = {id_column, label_column, *(_position(table, flag) for flag in flags)}
    contents, constant = Contents("{}" if keyed else "points", specimens), []
    if keyed:
        contents.cautions += _likely_typos(table, ids, labels, max(map(len, members)))
    for column, heading in enumerate(table.columns):
        frame = heading_key(heading) in ("units", "axes")
        # In one specimen's table, columns such as Slicer's "locked" describe no specimen.
        if column in used or not heading or (id_column is None and not frame):
            continue
        codes, words = pd.factorize(table.iloc[:, column].to_numpy())
        codes = pd.factorize(np.array([word.casefold() for word in words], dtype=object))[0][codes]
        # A value may be written once, on the specimen's first row.
        if (same := (codes == codes[firsts][owner]) | (table.iloc[:, column] == "")).all():
            constant.append(column)
        elif frame:
            raise cell_error(table, int(same.argmin()), column, "this varies within a specimen.")
        else:
            line = table.index[same.argmin()]
            note = f"Column {heading!r} varies within a specimen (line {line}), so it was left out."
            contents.notes.append(note)
    _describe(specimens, table, firsts, constant)
    return contents


def _key_columns(table: pd.DataFrame) -> tuple[int | None, int | None]:
    """The columns that name the specimen and the landmark, where the table has them."""
    specimen, landmark = _position(table, *SPECIMEN_HEADINGS), _position(table, *LANDMARK_HEADINGS)
    known = (*_FLAGS, "defined", "units", "axes", "selected", "visible", "locked", "description")
    spare = [
        column
        for column, heading in enumerate(table.columns)
        if column not in (specimen, landmark) and heading_key(heading) not in known
    ]

    def distinct(*columns: int) -> bool:
        return not table.iloc[:, list(columns)].duplicated().any()

    if specimen is not None and landmark is None and distinct(specimen):
        return None, specimen  # an "id" that numbers the points of one specimen
    if specimen is None and landmark is None and spare:
        if distinct(spare[0]) and (len(spare) == 1 or table.columns[spare[0]]):
            return None, spare[0]
        spare = [column for column in spare if not distinct(column)]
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
    table: pd.DataFrame, ids: list[str], labels: list[str], fullest: int
) -> Iterator[str]:
    """In a long table, a misspelt name makes gaps where nothing is missing."""
    file, counts = table.attrs["file"], Counter(map(label_key, ids))
    if alike := [name for name in ids if counts[label_key(name)] > 1]:
        yield (
            f"{file}: ids that differ only in case or spacing were read as different specimens: "
            f"{listed(alike)}. If they are one, spell them alike."
        )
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
        if word.lower() not in _TRUTH:
            row = int(np.argmax(codes == code))
            raise cell_error(table, row, column, f"expected true or false, not {word!r}.")
    return np.array([_TRUTH[word.lower()] for word in words])[codes]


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
