"""What a reader needs to repeat a result: versions and checksums."""

import hashlib
import platform
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from os.path import exists, expanduser
from pathlib import Path
from typing import TYPE_CHECKING, Any

from remorph_nb import __version__

if TYPE_CHECKING:
    import pandas as pd

    from remorph_nb.landmarks import LandmarkSet

# The parameters of a reconstruction that may name a file.
FILE_PARAMETERS = (
    *("reference", "fossils", "metadata", "absent", "semilandmarks", "pairs"),
    *("template", "template_landmarks", "scan_landmarks"),
)


def versions() -> dict[str, str]:
    """Versions of everything that decides a number or a figure."""
    libraries = {name: version(name) for name in ("numpy", "scipy", "scikit-learn", "plotly")}
    return {"remorph-nb": __version__, "Python": platform.python_version()} | libraries


def checksum(file: Path) -> str:
    """The SHA-256 of a file."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def input_checksums(
    bones: "Mapping[str, LandmarkSet]", parameters: Mapping[str, Any]
) -> "pd.DataFrame":
    """The role, name and SHA-256 of each file that `bones` came from or that `parameters` name.

    Landmarks that came from no file get the checksum of their measured coordinates.
    """
    import pandas as pd

    roles: dict[Path, str] = {}
    for role in FILE_PARAMETERS:
        named = named_paths([parameters.get(role)])
        roles |= {path.resolve(): role for path in named if path.is_file()}
    for role, sample in bones.items():
        roles |= {path: role for path in sample.sources if path not in roles and path.is_file()}
    if parameters.get("reference") and parameters.get("fossils") == parameters["reference"]:
        roles |= {path: "reference" for path, role in roles.items() if role == "fossils"}
    rows = [(role, path.name, checksum(path)) for path, role in roles.items()]
    for role, sample in bones.items():
        if not sample.sources:
            measured = sample.coords[~sample.estimated].round(6).astype("<f8")
            rows.append((role, sample.label, hashlib.sha256(measured.tobytes()).hexdigest()))
    rows.sort(key=lambda row: FILE_PARAMETERS.index(row[0]))
    return pd.DataFrame(rows, columns=["input", "file", "sha256"])


def named_paths(values: Iterable[Any], folder: Path = Path()) -> list[Path]:
    """The files and folders that some of `values` name, seen from `folder`."""
    # Unlike Path's methods, these take any text, however long.
    texts = [expanduser(text) for text in values if isinstance(text, str | Path) and text]  # noqa: PTH111
    return [folder / text for text in texts if exists(folder / text)]  # noqa: PTH110


def shareable(value: Any) -> Any:
    """A path as others may see it: from the working folder if it lies there, or else its name."""
    for path in named_paths([value]):
        place, here = path.resolve(), Path.cwd().resolve()
        return place.relative_to(here).as_posix() if place.is_relative_to(here) else path.name
    return value
