"""The public names for giving a completed bone a surface."""

from remorph_nb.meshes.warping import signed_distances, warp_mesh

__all__ = ["signed_distances", "warp_mesh"]
