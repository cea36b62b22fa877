"""One input file: its bytes, its text, and errors that point into it."""

import re
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path

from bs4 import UnicodeDammit

from remorph_nb.errors import RemorphError
from remorph_nb.tables import limits


def uniform(text: str) -> str:
    """Text without differences that nobody can see: of blanks, and of how accents are stored."""
    if text.isascii():
        return text
    return re.sub("[\u200b\ufeff]", "", unicodedata.normalize("NFC", text)).replace("\xa0", " ")


class NotLandmarks(RemorphError):
    """A file that holds something else, and so may be passed over in a folder."""


@dataclass
class Source:
    """A file's content, under the name by which messages call it."""

    name: str
    data: bytes

    def __post_init__(self) -> None:
        if not self.data:
            raise NotLandmarks(f"{self.name} is empty.")

    @classmethod
    def open(cls, path: str | Path, name: str | None = None) -> "Source":
        """Read a file from disk."""
        path = Path(path).expanduser()
        if not path.is_file():
            raise RemorphError(f"There is no file {path}. Check the path.")
        limits.check(path.name, path.stat().st_size, limits.FILE_BYTES, "bytes")
        try:
            return cls(name or path.name, path.read_bytes())
        except OSError as error:
            raise RemorphError(f"Cannot open {path}: {error.strerror}.") from error

    @property
    def is_zip(self) -> bool:
        """Whether this is a zip archive, as xlsx workbooks are too."""
        return self.data.startswith((b"PK\x03\x04", b"PK\x05\x06"))

    @cached_property
    def text(self) -> str:
        """The content, with every line ended by a line feed."""
        text = UnicodeDammit(self.data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
        if "\0" in text:
            raise NotLandmarks(
                f"{self.name} is not a text file. Export it as text (UTF-8), CSV or xlsx."
            )
        # Slicer leaves lone carriage returns inside rows, where they end no line.
        text = text.replace("\r", "" if "\n" in text.rstrip() else "\n")
        text = uniform(text).removesuffix("\x1a")  # DOS programs end files with this
        return text if text.endswith("\n") else text + "\n"

    def lines(self) -> Iterator[str]:
        """The lines, with their ends, one at a time."""
        return map(re.Match.group, re.finditer(r".*\n", self.text))

    def line_at(self, offset: int) -> int:
        """The line, from 1, that holds a position in `text`."""
        return self.text.count("\n", 0, offset) + 1

    def error(self, line: int, message: str) -> RemorphError:
        """An error that names this file and a line."""
        return RemorphError(f"{self.name}, line {line}: {message}")

    @contextmanager
    def parsed_as(self, kind: str) -> Iterator[None]:
        """Turn whatever a library raises on a damaged file into the package's own error."""
        try:
            yield
        except RemorphError:
            raise
        except Exception as error:
            raise RemorphError(
                f"{self.name} cannot be read as {kind} ({str(error)[:200] or repr(error)}). "
                "Save or export it again."
            ) from error

    def archive(self) -> zipfile.ZipFile:
        """Open the content as a zip whose unpacked size is within the limit."""
        with self.parsed_as("a zip or xlsx file"):
            archive = zipfile.ZipFile(BytesIO(self.data))
        sizes = [member.file_size for member in archive.infolist()]
        limits.check(self.name, len(sizes), limits.SPECIMENS, "files")
        limits.check(self.name, sum(sizes), limits.UNPACKED_BYTES, "unpacked bytes")
        return archive
