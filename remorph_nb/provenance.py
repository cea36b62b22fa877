"""What a reader needs to repeat a result: versions and checksums."""

import hashlib
import platform
from importlib.metadata import version
from pathlib import Path

from remorph_nb import __version__


def versions() -> dict[str, str]:
    """Versions of everything that decides a number or a figure."""
    libraries = {name: version(name) for name in ("numpy", "scipy", "scikit-learn", "plotly")}
    return {"remorph-nb": __version__, "Python": platform.python_version()} | libraries


def checksum(file: Path) -> str:
    """The SHA-256 of a file."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def checksums(path: Path) -> dict[str, str]:
    """SHA-256 of a file, or of each file below a folder, by name relative to its parent."""
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    return {file.relative_to(path.parent).as_posix(): checksum(file) for file in files}
