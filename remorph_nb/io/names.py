"""Names of specimens, landmarks, groups and files: which must differ, and which are the same."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePath, PurePosixPath

from remorph_nb.tables.source import uniform

_SHORT_CODE = re.compile(r"\b[A-Za-z]{1,2}\d+\b")
_RESERVED_ON_WINDOWS = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)")


def _safe(name: str) -> str:
    stem = re.sub(r"[^\w .+()-]", "_", unicodedata.normalize("NFC", name))[:60].strip(". ")
    return f"_{stem}" if not stem or stem[0] == "-" or _RESERVED_ON_WINDOWS.match(stem) else stem


def natural_key(text: str) -> list[object]:
    """A key that sorts LM2 before LM10."""
    parts = re.split(r"([0-9]{1,18})", text.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def are_numbered_alike(labels: list[str]) -> bool:
    """Whether labels differ only in the number that ends them."""
    return len({re.sub(r"[0-9]+$", "#", label) for label in labels}) == 1


def in_numeric_order(labels: list[str]) -> list[str]:
    """Sort labels that differ only in a number; leave any others in the file's order."""
    return sorted(labels, key=natural_key) if are_numbered_alike(labels) else labels


def file_stem(path: str) -> str:
    """A file's name without folders and suffix."""
    return re.sub(r"(?i)\.mrk$", "", uniform(PurePosixPath(path).stem))


def file_stems(names: Iterable[str]) -> list[str]:
    """A name for each file. Those that would collide, even by case alone, end in ~2, ~3..."""
    seen = Counter[str]()
    stems = []
    for stem in map(_safe, names):
        seen[stem.casefold()] += 1
        stems.append(stem if seen[stem.casefold()] == 1 else f"{stem}~{seen[stem.casefold()]}")
    return stems


def is_stem_for(stem: str, name: str) -> bool:
    """Whether `file_stems` could have made `stem` from `name`."""
    return stem.partition("~")[0] == _safe(name)


def is_hidden(path: PurePath) -> bool:
    """Whether a relative path is hidden, one of macOS's extras in a zip, or Excel's lock file."""
    return any(part.startswith((".", "__MACOSX", "~$")) and part != ".." for part in path.parts)


def distinct_names(names: list[str]) -> list[str]:
    """The names, with " (2)", " (3)"... after those that came before."""
    taken, seen = set(names), Counter[str]()
    distinct = []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name} ({seen[name]})" in taken:
            seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return distinct


def usual_spellings(words: Iterable[object]) -> dict[str, str]:
    """The usual spelling for each word that differs from it only in case, as HOMO from Homo.

    Short codes are left alone, also within a name: M1 and m1 are different teeth.
    """
    counts = Counter(word for word in words if isinstance(word, str) and len(word) > 2)
    usual: dict[tuple[str, ...], str] = {}
    changes = {}
    for word in sorted(counts, key=lambda word: (-counts[word], word.isupper(), word)):
        key = (word.casefold(), *_SHORT_CODE.findall(word))
        if usual.setdefault(key, word) != word:
            changes[word] = usual[key]
    return changes


def numbered_repeats(labels: Sequence[str]) -> list[str]:
    """Tell apart landmarks that share a label, as a curve's points may: ``ridge (2 of 7)``.

    With the total in it, a label from a curve that has lost points matches no label of a whole one.
    """
    total, seen = Counter(labels), Counter[str]()
    numbered = []
    for label in labels:
        seen[label] += 1
        numbered.append(f"{label} ({seen[label]} of {total[label]})" if total[label] > 1 else label)
    return numbered
