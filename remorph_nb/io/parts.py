"""Specimens kept as several files: fixed points and curves, or a file for each landmark."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from remorph_nb.errors import RemorphError, listed
from remorph_nb.io.matching import are_meaningful, label_keys
from remorph_nb.io.names import file_stem, natural_key, numbered_repeats
from remorph_nb.io.specimen import Contents, Specimen, curve_sliders
from remorph_nb.landmarks import SEMI


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<![a-z])({pattern})(?![a-z])")


_CURVE = _words("curves?|outlines?")
_PATCH = _words("semi(landmarks?|lms?|s)?|patch(es)?|surfaces?")
_MAIN = _words("fixed|landmarks?|lms?|points?|^$")
_PART = re.compile("|".join(word.pattern[4:] for word in (_CURVE, _PATCH, _MAIN)), re.IGNORECASE)
_SEPARATORS = "/_-. "
Split = list[tuple[str, str]]  # for each record: its specimen, and its part


def join_parts(files: list[Contents], title: str, choice: str | None) -> None:
    """Give each record its specimen's id and its `part`, if the files are parts of specimens.

    Names alone do not show that: a_left and a_right are two bones. So the parts must also hold
    different landmarks. Where that is likely but not plain, the user is asked.
    """
    if choice == "apart" or len(files) < 2:
        return
    records = [specimen for file in files for specimen in file.specimens]
    doubt: dict[str, list[Specimen]] = {}
    for split in _splits(files):
        parts: dict[str, list[Specimen]] = {}
        for record, (_, part) in zip(records, split, strict=True):
            parts.setdefault(part, []).append(record)
        n_owners = len({owner for owner, _ in split})
        filled = len(records) / (n_owners * len(parts))  # a fossil may lack a part
        if len(parts) < 2 or filled < 0.75 or len(set(split)) < len(split):
            continue
        evidence = _evidence(parts, n_owners)
        if evidence == "plain" or (choice == "join" and evidence != "against"):
            _assign(records, split, title)
            files[0].notes.append(f"Each specimen was joined from its files: {listed(parts)}.")
            return
        if evidence == "some" and filled == 1:
            doubt = doubt or parts
    if choice == "join":
        raise RemorphError(
            f"The files in {title} cannot be joined. Name them like a_fixed and a_curve, and give "
            "each landmark its own label."
        )
    if doubt:
        message = (
            f"The files in {title} may be parts of specimens ({listed(doubt)}). If so, set the "
            "reading option files='join'; if each is a specimen, files='apart'."
        )
        if _differ_in_count(doubt):
            raise RemorphError(message)
        files[0].cautions.append(message)


def _evidence(parts: dict[str, list[Specimen]], n_owners: int) -> str:
    """How well the files show that they are parts: "plain", "some", "none" or "against"."""
    sizes = {part: max(len(one.coords) for one in members) for part, members in parts.items()}
    if max(sizes.values()) == 1:
        return "plain"
    labels: set[str] = set()
    unlabelled = []
    for part, members in parts.items():
        if not labels.isdisjoint(own := _own_labels(members)):
            return "against"
        labels |= own
        unlabelled += [] if own else [part]
    words = {part: found[0].lower() if (found := _PART.match(part)) else "" for part in parts}
    named = any(_is_sliding(word) or word == "fixed" for word in words.values())
    named = named and len(set(words.values())) > 1
    traced = {bool(members[0].sliders) for members in parts.values()} == {True, False}
    distinct = bool(labels) or _differ_in_count(parts)
    # A part that nothing marks out may be a copy of another, or all the others merged.
    alike, total = Counter(sizes[part] for part in unlabelled), sum(sizes.values())
    copied = any(
        alike[sizes[part]] > 1 or (len(parts) > 2 and 2 * sizes[part] == total)
        for part in unlabelled
        if part and not words[part] and not parts[part][0].sliders
    )
    if (traced or (named and distinct)) and not copied:
        return "plain"
    likely = (traced or named or distinct) if n_owners > 1 else (named and not copied)
    return "some" if likely else "none"


def _differ_in_count(parts: dict[str, list[Specimen]]) -> bool:
    return not set.intersection(*({len(one.coords) for one in part} for part in parts.values()))


def by_part(records: list[Specimen]) -> dict[str | None, list[Specimen]]:
    """The records of each part, fixed landmarks first. Whole specimens stand under None."""
    parts: dict[str | None, list[Specimen]] = {}
    for record in records:
        parts.setdefault(record.part, []).append(record)

    def rank(part: str | None) -> tuple[object, ...]:
        name = part or ""
        slides = _is_sliding(name) or bool(parts[part][0].sliders)
        return slides, not _MAIN.search(name), natural_key(name)

    return {part: parts[part] for part in sorted(parts, key=rank)}


def part_names(part: str, labels: list[str]) -> list[str]:
    """A part's landmark names: its labels if they mean something, else ``suture (1 of 9)``..."""
    if len(labels) > 1 and are_meaningful(labels):
        return labels
    return numbered_repeats([part or "fixed"] * len(labels))


def _is_sliding(part: str) -> bool:
    return bool(_CURVE.search(part) or _PATCH.search(part))


def _own_labels(records: list[Specimen]) -> set[str]:
    """The labels that name landmarks in the first and the last of a part's records."""
    ends = {tuple(records[0].labels), tuple(records[-1].labels)}
    return {key for labels in ends if are_meaningful(labels) for key in label_keys(labels)}


def _splits(files: list[Contents]) -> Iterator[Split]:
    """The ways in which names may divide into a specimen and a part, the likeliest first."""
    yield [(one.id, file_stem(one.file)) for file in files for one in file.specimens]
    if any(len(file.specimens) > 1 for file in files):
        return
    paths = [PurePosixPath(file.specimens[0].file) for file in files]
    pairs = [("/".join(path.parent.parts), file_stem(path.name)) for path in paths]
    for names in (
        [f"{folder}/{stem}" for folder, stem in pairs],
        [stem for _, stem in pairs],
        [f"{stem}/{folder}" for folder, stem in pairs],
    ):
        starts = (_PART.search(name, name.rfind("/") + 1) for name in names)
        owners = {found.string[: found.start()].rstrip(_SEPARATORS) for found in starts if found}
        yield [_cut(name, reversed(_breaks(name)), owners) for name in names]
        whole = set(names)  # a and a_rim
        yield [_cut(name, _breaks(name), whole) for name in names]
        yield [_cut(name, _breaks(name)[-2:]) for name in names]
        yield [_cut(name, [max(name.rfind("/"), 0)]) for name in names]


def _breaks(name: str) -> list[int]:
    return [0, *(at for at, letter in enumerate(name) if letter in _SEPARATORS), len(name)]


def _cut(name: str, places: Iterable[int], owners: set[str] | None = None) -> tuple[str, str]:
    """A name in two, cut at the first of `places` that leaves one of `owners` in front."""
    at = next((at for at in places if owners is None or name[:at] in owners), len(name))
    return name[:at], name[at:].lstrip(_SEPARATORS)


def _assign(records: list[Specimen], split: Split, title: str) -> None:
    # Avizo keeps a project's files in a folder that ends in -files.
    owners = {owner: owner.strip("/").removesuffix("-files") for owner, _ in split}
    endings = Counter(path.rpartition("/")[2] for path in owners.values())
    for record, (owner, part) in zip(records, split, strict=True):
        ending = owners[owner].rpartition("/")[2]
        record.id = (ending if endings[ending] == 1 else owners[owner]) or title
        record.part = part
        if _CURVE.search(part) and not record.sliders:
            record.sliders = curve_sliders(range(len(record.coords)))
        elif _PATCH.search(part):
            record.descriptions = dict.fromkeys(range(len(record.coords)), SEMI)
