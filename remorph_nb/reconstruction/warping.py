"""The public names for giving a completed bone a surface."""

from remorph_nb.meshes.distances import signed_distances
from remorph_nb.meshes.warping import warp_mesh

__all__ = ["signed_distances", "warp_mesh"]
