"""A folder of results holds exactly one run, and never loses a file of the user's.

Each run leaves a manifest of its files' checksums. The next run removes those files, and no others.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from remorph_nb.errors import RemorphError, listed
from remorph_nb.provenance import checksum

MANIFEST = ".remorph-files.json"


@contextmanager
def replacing(
    out: str | Path, inputs: Iterable[Path] = (), expected: Iterable[str] = ()
) -> Iterator[Path]:
    """Give an empty folder to write into, whose files then replace the earlier run in `out`.

    If anything fails, `out` stays as it was.

    Parameters
    ----------
    inputs : paths
        Files and folders that the run reads, which must not change.
    expected : names
        Files that the run is known to write, so that a clash is found before the work.
    """
    out, inputs = Path(out).expanduser().absolute(), list(inputs)
    if out.exists() and not out.is_dir():
        raise RemorphError(f"{out} is a file. Give a folder for the results.")
    _replaceable(out, list(expected), inputs)
    created = [folder for folder in (out, *out.parents) if not folder.exists()]
    try:
        out.mkdir(parents=True, exist_ok=True)
        # On the same disk as the results, so that publishing needs no space: it only renames.
        with TemporaryDirectory(dir=out, prefix=".remorph-writing-") as scratch:
            staging = Path(scratch) / "new"
            staging.mkdir()
            yield staging
            _publish(staging, out, inputs)
    except OSError as error:
        place = Path(error.filename or out).absolute()
        if not (place.is_relative_to(out) or place in created):
            raise
        name = place if place.is_file() else out
        raise RemorphError(f"Cannot write to {name}: {error.strerror or error}.") from error
    finally:
        _remove_empty(created)


def _replaceable(out: Path, names: list[str], inputs: list[Path]) -> list[str]:
    """The earlier run's files. Raises if removing them, or writing `names`, would lose anything."""
    earlier = _earlier_run(out)
    targets = [(out / name).resolve() for name in [*names, *earlier]]
    for source in inputs:
        place = source.resolve()
        within = place.is_relative_to(out.resolve())
        if within and any(target.is_relative_to(place) for target in targets):
            raise RemorphError(
                f"Writing to {out} would change the input {source}. Choose another folder."
            )
    if edited := [name for name, digest in earlier.items() if checksum(out / name) != digest]:
        raise RemorphError(
            f"In {out}, {listed(edited)} changed since remorph wrote it, and a new run would lose "
            "those changes. Move or rename it, or choose another folder."
        )
    blocked = {name for name in names if name not in earlier and _occupied(out / name)}
    folders = {folder for name in names for folder in Path(name).parents[:-1]}
    blocked |= {str(name) for name in folders if (out / name).is_file()} - earlier.keys()
    if blocked:
        raise RemorphError(
            f"{out} holds {listed(sorted(blocked))}, which remorph has no record of writing and "
            "will not replace. Move or rename it, or choose another folder."
        )
    return list(earlier)


def _occupied(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def _earlier_run(out: Path) -> dict[str, str]:
    """The checksums on record, for those files that are still inside `out`."""
    if not (out / MANIFEST).is_file():
        return {}
    try:
        recorded = dict(json.loads((out / MANIFEST).read_bytes()))
    except (TypeError, ValueError) as error:
        raise RemorphError(f"{out / MANIFEST} is damaged. Choose another folder.") from error
    return {
        name: digest
        for name, digest in recorded.items()
        if (out / name).is_file() and (out / name).resolve().is_relative_to(out.resolve())
    }


def _publish(staging: Path, out: Path, inputs: list[Path]) -> None:
    files = sorted(file for file in staging.rglob("*") if file.is_file())
    digests = {file.relative_to(staging).as_posix(): checksum(file) for file in files}
    (staging / MANIFEST).write_text(json.dumps(digests, indent=1), encoding="utf-8")
    earlier = _replaceable(out, list(digests), inputs)
    leaving = [*earlier, MANIFEST] if (out / MANIFEST).exists() else earlier
    moves = [(out / name, staging.with_name("old") / name) for name in leaving]
    moves += [(staging / name, out / name) for name in [MANIFEST, *digests]]
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        raise
    finally:
        folders = {folder for name in [*earlier, *digests] for folder in Path(name).parents[:-1]}
        _remove_empty(out / folder for folder in sorted(folders, reverse=True))


def _remove_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
