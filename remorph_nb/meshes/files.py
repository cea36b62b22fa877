"""Read and write triangle meshes."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from remorph_nb.errors import RemorphError, listed
from remorph_nb.io.atomic import write_atomically

FORMATS = (".ply", ".stl", ".obj")
MAX_MEGABYTES = 500
HEADER_BYTES = 2000
STL_HEADER_BYTES = 80
HALF_TURN = np.array([-1.0, -1.0, 1.0])  # between LPS and RAS

Meshes = str | Path | trimesh.Trimesh | Sequence[Any] | Mapping[str, Any]


def is_meshes(source: object) -> bool:
    """Whether `source` is a mesh, a mesh file, a folder with such files, or several of these."""
    if isinstance(source, Mapping | list | tuple):
        items = list(source.values() if isinstance(source, Mapping) else source)
        return bool(items) and is_meshes(items[0])
    if isinstance(source, str | Path):
        return Path(source).suffix.lower() in FORMATS or bool(_mesh_files(Path(source)))
    return isinstance(source, trimesh.parent.Geometry)


def named_meshes(source: Meshes, kind: str) -> dict[str, Any]:
    """Each mesh or mesh file of `source` by its name: its key, its file's, or `kind` numbered."""
    if isinstance(source, Mapping):
        return {str(name): item for name, item in source.items()}
    items: list[Any] = []
    for item in source if isinstance(source, list | tuple) else [source]:
        is_folder = isinstance(item, str | Path) and Path(item).expanduser().is_dir()
        items += _mesh_files(Path(item)) if is_folder else [item]  # type: ignore[arg-type]
    if not is_meshes(items):
        raise RemorphError(f"Found no {kind}s. Give a folder of {', '.join(FORMATS)} files.")
    names = [
        Path(item).stem if isinstance(item, str | Path) else f"{kind}_{number}"
        for number, item in enumerate(items, start=1)
    ]
    own = [getattr(item, "metadata", {}).get("name") for item in items]
    if all(own) and len(set(own)) == len(own):  # meshes that were read from files
        names = [re.sub(r"(?i)\.(ply|stl|obj)$", "", str(name)) for name in own]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise RemorphError(f"Several {kind}s are called {listed(twice)}. Keep one, or rename them.")
    return dict(zip(names, items, strict=True))


def as_mesh(source: Any, name: str) -> trimesh.Trimesh:
    """A mesh or its file, or a list of pieces that lie in one frame, as one mesh called `name`."""
    pieces = [
        read_mesh(piece) if isinstance(piece, str | Path) else piece
        for piece in (source if isinstance(source, list | tuple) else [source])
    ]
    if not all(isinstance(piece, trimesh.Trimesh) and len(piece.faces) for piece in pieces):
        raise RemorphError(f"{name} holds no triangles. Give a triangle mesh.")
    axes = [piece.metadata.get("axes") for piece in pieces]
    vertices, faces = trimesh.util.append_faces(
        [
            piece.vertices * (HALF_TURN if {own, axes[0]} == {"LPS", "RAS"} else 1)
            for piece, own in zip(pieces, axes, strict=True)
        ],
        [piece.faces for piece in pieces],
    )
    if not np.isfinite(vertices).all():
        raise RemorphError(f"{name} has vertices that are not finite numbers. Remove them.")
    metadata = {"name": name, "axes": axes[0]}
    return trimesh.Trimesh(vertices, faces, process=False, metadata=metadata)


def read_mesh(path: str | Path) -> trimesh.Trimesh:
    """Read a PLY, STL or OBJ surface of at most 500 MB, in the file's own frame and unit.

    Vertices keep their order, except in STL, whose repeated corners are merged. Textures and
    materials are left out. ``metadata["axes"]`` is "LPS" or "RAS" if the header says so, as
    3D Slicer's do, and otherwise None.
    """
    path = _mesh_path(path)
    if not path.is_file():
        raise RemorphError(f"There is no mesh file {path}. Check the path.")
    if (megabytes := path.stat().st_size / 1e6) > MAX_MEGABYTES:
        raise RemorphError(
            f"{path.name} has {megabytes:.0f} MB, and the limit is {MAX_MEGABYTES} MB. "
            "Decimate it first, for example in MeshLab or 3D Slicer."
        )
    remedy = "Export it again as a triangle mesh."
    content, kind = path.read_bytes(), path.suffix.lower()[1:]
    stated = re.search(rb"SPACE=(LPS|RAS)", content[:HEADER_BYTES])
    if kind == "obj":
        # trimesh would repeat the vertices for each material, group and texture coordinate.
        content = re.sub(rb"/\S*|\n[ \t]*(usemtl|mtllib|vt|vn|o|g)\b[^\n]*", b"", content)
    options = {"skip_materials": True, "maintain_order": True, "fix_texture": False}
    try:
        mesh = trimesh.load_mesh(BytesIO(content), kind, process=False, **options)
    except Exception as error:  # trimesh's parsers raise many kinds
        raise RemorphError(f"{path.name} cannot be read as a mesh ({error}). {remedy}") from error
    if len(mesh.faces) == 0:
        raise RemorphError(f"{path.name} holds no triangles. {remedy}")
    if not np.isfinite(mesh.vertices).all():
        raise RemorphError(f"{path.name} has vertices that are not finite numbers. {remedy}")
    if mesh.faces.min() < 0 or mesh.faces.max() >= len(mesh.vertices):
        raise RemorphError(f"{path.name} has triangles whose corners do not exist. {remedy}")
    if kind == "stl":
        mesh.merge_vertices()
    mesh.metadata = {"name": path.stem, "axes": stated[1].decode() if stated else None}
    return mesh


def write_mesh(mesh: trimesh.Trimesh, path: str | Path) -> Path:
    """Write a mesh in the format that the suffix names: PLY, STL or OBJ.

    The header states ``metadata["axes"]`` for 3D Slicer, which otherwise assumes LPS.
    Only PLY keeps `vertex_attributes`.
    """
    path = _mesh_path(path)
    write_atomically({path: mesh_bytes(mesh, path.suffix.lower()[1:])})
    return path


def mesh_bytes(mesh: trimesh.Trimesh, kind: str = "ply") -> bytes:
    """The content of a file of `kind` "ply", "stl" or "obj"."""
    exported: Any = mesh.export(file_type=kind)
    content = exported.encode() if isinstance(exported, str) else exported
    if axes := mesh.metadata.get("axes"):
        space = f"SPACE={axes}".encode()
        if kind == "ply":
            content = content.replace(b"\nelement ", b"\ncomment " + space + b"\nelement ", 1)
        elif kind == "stl":
            content = space.ljust(STL_HEADER_BYTES) + content[STL_HEADER_BYTES:]
        else:
            content = b"# " + space + b"\n" + content
    return content


def coarsened(mesh: trimesh.Trimesh, most_vertices: int = 20_000) -> trimesh.Trimesh:
    """A mesh light enough to draw: neighbouring vertices merge into one of their number."""
    if len(mesh.vertices) <= most_vertices:
        return mesh
    vertices = np.asarray(mesh.vertices)
    spacing = np.sqrt(mesh.area / most_vertices) or mesh.scale
    kept, merged = np.arange(len(vertices)), np.arange(len(vertices))
    while len(kept) > most_vertices:
        spacing *= 1.25
        cells = ((vertices - vertices.min(axis=0)) // spacing).astype(np.int64)
        kept, merged = trimesh.grouping.unique_rows(cells)
    faces = merged[mesh.faces]
    distinct = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    return trimesh.Trimesh(vertices[kept], faces[distinct], process=False, metadata=mesh.metadata)


def _mesh_files(folder: Path) -> list[Path]:
    """Without hidden files, and without the surface that accompanies saved landmarks."""
    return [
        file
        for file in sorted(folder.expanduser().glob("[!.]*"))
        if file.suffix.lower() in FORMATS and not file.name.endswith("surface.ply")
    ]


def _mesh_path(path: str | Path) -> Path:
    path = Path(path).expanduser()
    if path.suffix.lower() not in FORMATS:
        raise RemorphError(f"{path.name} is not a mesh file name. Use {', '.join(FORMATS)}.")
    return path
