"""Scanned fragments by name, from a mesh file, a folder or a zip."""

from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path

from remorph_nb.downloads import fetch
from remorph_nb.errors import RemorphError, unknown
from remorph_nb.fragments.goniometer import Goniometer
from remorph_nb.fragments.reading import files_in
from remorph_nb.fragments.simulation import simulate_splinter
from remorph_nb.fragments.tracing import Tracer
from remorph_nb.geometry.units import conversion_factor
from remorph_nb.meshes.files import FORMATS, read_mesh

SIMULATED = "Simulated splinter"


class Scans:
    """Meshes of fragments, each named after its file and read when it is first needed.

    Parameters
    ----------
    source : str or Path
        A PLY, STL or OBJ file, or a folder or zip of them. ``amaaze`` is that project's sample
        scan, and an empty text is a simulated splinter.
    unit : str
        Of the meshes' coordinates. All results are in mm.
    """

    def __init__(self, source: str | Path = "", unit: str = "mm") -> None:
        conversion_factor(unit, "mm")
        self.unit, self.label = unit, SIMULATED.lower()
        self.paths: dict[str, Path | None] = {} if source else {SIMULATED: None}
        self.tracer = lru_cache(maxsize=2)(self._tracer)
        if not source:
            return
        path = fetch("amaaze/sample_mesh.ply") if source == "amaaze" else Path(source).expanduser()
        self.label, self._unpacked = path.name, ExitStack()
        for file in self._unpacked.enter_context(files_in(path)):
            is_mesh = file.suffix.lower() in FORMATS
            if is_mesh and self.paths.setdefault(file.stem, file) != file:
                raise RemorphError(f"Two meshes are named {file.stem}. Rename or remove one.")
        if not self.paths:
            raise RemorphError(f"{path.name} holds no mesh. Give {', '.join(FORMATS)} files.")

    def _tracer(self, name: str) -> Tracer:
        if name not in self.paths:
            raise unknown("fragment", name, self.paths)
        return open_tracer(self.paths[name], self.unit)


def open_tracer(path: Path | None, unit: str) -> Tracer:
    """The tracer of a mesh file, or with None, of the simulated splinter."""
    return Tracer(Goniometer(read_mesh(path) if path else simulate_splinter(), unit))
