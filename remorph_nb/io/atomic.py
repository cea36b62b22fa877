"""Writing files whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from remorph_nb.errors import RemorphError

Content = bytes | str | Iterable[str]


def write_atomically(files: Mapping[Path, Content]) -> None:
    """Write each path's bytes, text or pieces of text, making its folder if need be.

    Every file is drafted beside its target, and none is replaced until all drafts are written. So
    a full disk or an interruption leaves the earlier files as they were, and no partial ones.
    """
    drafts: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            target = Path(os.path.realpath(path))  # a link keeps pointing at its file
            target.parent.mkdir(parents=True, exist_ok=True)
            drafts[target] = target.with_name(f".{uuid4().hex}.part")
            _write(drafts[target], content)
            if target.exists():
                target.open("ab").close()  # renaming alone would override a write protection
                with suppress(OSError):  # memory sticks keep no permissions
                    shutil.copymode(target, drafts[target])
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise RemorphError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _write(path: Path, content: Content) -> None:
    if isinstance(content, bytes):
        path.write_bytes(content)
        return
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
        file.writelines([content] if isinstance(content, str) else content)
