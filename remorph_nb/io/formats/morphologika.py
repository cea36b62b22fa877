"""Morphologika, which Checkpoint and GraphGMM also write."""

import re
from collections.abc import Iterable, Iterator

from remorph_nb.io.annotation import PREFIX, SECTION_WORD, annotation, apply_annotations, one_line
from remorph_nb.io.options import ReadOptions
from remorph_nb.io.specimen import Contents, Specimen
from remorph_nb.landmarks import LandmarkSet
from remorph_nb.tables import limits
from remorph_nb.tables.numbers import count_at, point_rows, rows_text
from remorph_nb.tables.source import Source

SIGNATURE = re.compile(r"(?im)^[ \t]*\[(individuals|rawpoints)\]")
_HEADING = re.compile(r"\[([A-Za-z ]+)\][ \t]*\n")
_COMMENT = re.compile(r"'.*")


class _Sections:
    """The text under each bracketed heading, and the line on which it starts."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.found: dict[str, tuple[int, str]] = {}
        text = source.text
        headings = [
            heading
            for heading in _HEADING.finditer(text)
            if not text[text.rfind("\n", 0, heading.start()) + 1 : heading.start()].strip()
        ]
        line, position = 1, 0
        for heading, end in zip(headings, [*(h.start() for h in headings[1:]), None], strict=False):
            line, position = line + text.count("\n", position, heading.end()), heading.end()
            name = heading[1].strip().lower().removesuffix("s")
            if name in self.found:
                raise source.error(line - 1, f"a second {heading[0].strip()}. Split the file.")
            self.found[name] = (line, text[position:end])

    def required(self, name: str) -> tuple[int, str]:
        if name not in self.found:
            raise self.source.error(1, f"a Morphologika file needs a section [{name}s].")
        return self.found[name]

    def rows(self, name: str) -> list[tuple[int, str]]:
        line, text = self.found.get(name, (0, ""))
        rows = enumerate(map(str.strip, text.split("\n")), line)
        return [(number, row) for number, row in rows if row and row[0] != "'"]

    def count(self, name: str) -> int:
        line, text = self.required(name)
        return count_at(self.source, line, _COMMENT.sub("", text), f"[{name}s]")


def read(source: Source, options: ReadOptions) -> Contents:
    """Specimens with their names, labels and groups, and the wireframe."""
    sections = _Sections(source)
    count, landmarks, dims = map(sections.count, ("individual", "landmark", "dimension"))
    where = f"{source.name}, line {sections.required('individual')[0]}"
    limits.check(where, count * landmarks * dims, limits.COORDINATES, "coordinates")
    limits.check(where, count, limits.SPECIMENS, "specimens")
    line, block = sections.required("rawpoint")
    points = point_rows(source, line, _COMMENT.sub("", block))
    if points.shape != (count * landmarks, dims) or not points.size:
        raise source.error(
            line,
            f"{count} individuals with {landmarks} landmarks need {count * landmarks} rows of "
            f"{dims} values, but there are {len(points)} of {points.shape[1]}. Correct the counts.",
        )
    specimens = [Specimen(coords, line) for coords in points.reshape(count, landmarks, dims)]
    contents = Contents("morphologika", specimens)
    if names := sections.rows("name"):
        if len(names) != count:
            raise source.error(names[0][0], f"there are {len(names)} names for {count} specimens.")
        for specimen, (_, name) in zip(specimens, names, strict=True):
            specimen.id = name
    elif names_above := _names_in_comments(block, count, landmarks):
        for specimen, name in zip(specimens, names_above, strict=True):
            specimen.id = name
        contents.notes.append("There is no [names] section; the comments gave the ids.")
    _classify(sections, contents)
    for number, row in sections.rows("wireframe"):
        ends = [count_at(source, number, word, "a landmark") - 1 for word in row.split()]
        if len(ends) == 2 and min(ends) >= 0 and max(ends) < landmarks:
            contents.wireframe.append((ends[0], ends[1]))
    ours = [found[0][1:] for found in _COMMENT.finditer(block) if found[0][1:].startswith(PREFIX)]
    if len(ours) == count:
        lines = range(line, line + count * (landmarks + 1), landmarks + 1)
        apply_annotations(source, list(zip(lines, ours, specimens, strict=True)))
    return contents


def _names_in_comments(block: str, count: int, landmarks: int) -> list[str]:
    """The comment right above each specimen's points, unless the comments only count them."""
    names, comment, n_rows = [], "", 0
    for row in filter(None, map(str.strip, block.split("\n"))):
        if row[0] == "'":
            comment = row.lstrip("'# \t")
            continue
        if n_rows % landmarks == 0:
            names.append(comment)
        comment, n_rows = "", n_rows + 1
    counting = all(name.isdecimal() and int(name[:9]) <= count for name in names)
    return names if all(names) and not counting and not names[0].startswith(PREFIX) else []


def _classify(sections: _Sections, contents: Contents) -> None:
    """Turn [labels] with [labelvalues], and [groups], into metadata."""
    specimens = contents.specimens
    labels, values, groups = (
        [word for _, row in sections.rows(name) for word in row.split()]
        for name in ("label", "labelvalue", "group")
    )
    if len(values) == len(labels) * len(specimens):
        for row, specimen in enumerate(specimens):
            own = values[row * len(labels) : (row + 1) * len(labels)]
            specimen.metadata = {
                label: "" if value == "NA" else value
                for label, value in zip(labels, own, strict=True)
            }
    else:
        contents.cautions.append("[labelvalues] does not fit [labels], so both were left out.")
    sizes = [int(size) for size in groups[1::2] if re.fullmatch("[0-9]{1,9}", size)]
    if 2 * len(sizes) == len(groups) and sum(sizes) == len(specimens):
        members = (name for name, size in zip(groups[::2], sizes, strict=True) for _ in range(size))
        for specimen, group in zip(specimens, members, strict=True):
            specimen.metadata["group"] = group
    elif groups:
        contents.cautions.append("[groups] does not add up to the specimens, so it was left out.")


def text(bones: LandmarkSet) -> Iterator[str]:
    """The file, with metadata as labels and one comment before each specimen."""

    def row_text(name: object) -> str:
        plain = re.sub(r"""^'|["\[\]]""", "_", one_line(str(name)))
        return re.sub(f"(?i){SECTION_WORD}", r"\g<0>_", plain)  # l_andmarks opens no section

    def words(cells: Iterable[object]) -> str:
        return " ".join(row_text(cell).replace(" ", "_") for cell in cells) + "\n"

    yield "[individuals]\n{}\n[landmarks]\n{}\n[dimensions]\n{}\n[names]\n".format(*bones.shape)
    names = [row_text(name) for name in bones.ids]
    yield from (f"{name}\n" for name in names)
    if len(bones.metadata.columns):
        yield f"[labels]\n{words(bones.metadata.columns)}[labelvalues]\n"
        yield from map(words, bones.metadata.astype(object).fillna("").replace("", "NA").to_numpy())
    yield "[rawpoints]\n"
    for row, name in enumerate(names):
        yield f"'{annotation(bones, row, name)}\n{rows_text(bones.coords[row])}"
    number = {name: position for position, name in enumerate(bones.names, 1)}
    links = [f"{number[a]} {number[b]}\n" for a, b in bones.wireframe if {a, b} <= number.keys()]
    if links:  # geomorph does not read a file's last line as a link
        yield from ["[wireframe]\n", *links, "'end\n"]
