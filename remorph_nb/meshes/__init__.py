"""Triangle meshes: files, warping, distances and registration."""

from remorph_nb.meshes.files import read_mesh, write_mesh

__all__ = ["read_mesh", "write_mesh"]
