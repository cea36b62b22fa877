"""One scanned piece: what of it is outer bone, what of the bone it preserves, and the rest."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from trimesh import Trimesh

from remorph_nb.errors import RemorphError
from remorph_nb.geometry.sides import mirror
from remorph_nb.landmarks import Floats, Mask
from remorph_nb.meshes.clouds import SAMPLES, Scan
from remorph_nb.meshes.distances import maximum_length
from remorph_nb.meshes.files import coarsened
from remorph_nb.meshes.mending import FITTED_POINTS, Mended, Mender

LONGEST = 1.6  # times the length of the largest reference
SMALLEST = 0.02  # times the area of the smallest; a whole bone in cm has 0.01 of that in mm
LEAST_BONE = 0.2  # the share of a piece's surface that must fit
LEAST_TRIANGLES = 10


class Cut(NamedTuple):
    """What a fragment's owner knows of it, and so all that a rehearsal may imitate."""

    preserved: Mask  # (points,)
    roughness: float  # the scatter of its surface about the completed one
    side_is_known: bool


@dataclass(frozen=True)
class Fragment:
    """A scanned piece, and what was made of it. Everything is in the piece's frame.

    Attributes
    ----------
    mesh : Trimesh
        The piece, light enough to draw.
    bone : ndarray (points, 3)
        The completed bone. Its preserved points lie on the piece.
    mended : Mended
        Every placement that fits.
    cut : Cut
    ignored : ndarray (n, 3)
        Points spread over what was not taken for outer bone.
    """

    mesh: Trimesh
    bone: Floats
    mended: Mended
    cut: Cut
    ignored: Floats

    @property
    def ignored_share(self) -> float:
        """The share of the piece's area that was ignored."""
        return len(self.ignored) / SAMPLES

    @property
    def matrix_share(self) -> float:
        """The share of the piece's visible area that stands out of the bone."""
        return len(self.mended.matrix) / FITTED_POINTS

    @property
    def on_references_side(self) -> Floats:
        """The completed bone (points, 3), mirrored if it is of the other side."""
        return mirror(self.bone) if self.mended.mirrored[0] else self.bone


def complete_piece(mender: Mender, mesh: Trimesh, side: int) -> Fragment:
    """Place and complete one piece, or say why it cannot be one of this bone; see `Mender.mend`."""
    scan, model, name = Scan(mesh), mender.model, mesh.metadata["name"]
    length = maximum_length(scan.cloud.points[:1000])
    longest = maximum_length(model.mean) * model.sizes.max()
    least_area = SMALLEST * model.area * model.sizes.min() ** 2
    if length > LONGEST * longest or scan.cloud.area < least_area:
        raise RemorphError(
            f"{name} is {length:.3g} units long, and the references up to {longest:.3g}. Save it "
            "in their unit. If it is in that unit, it is of another bone or too small to be placed."
        )
    mended = mender.mend(scan.cloud, side)
    outer, gaps = mender.outer_bone(mended, scan.cloud)
    bone, spacing = mended.bones[0].copy(), np.sqrt(scan.cloud.area / len(outer))
    distances = KDTree(scan.cloud.points[outer]).query(bone[model.surface])[0]
    preserved = np.zeros(len(bone), dtype=bool)
    preserved[model.surface] = distances < 1.5 * spacing + model.leftover
    if outer.mean() < LEAST_BONE or preserved[model.faces].all(axis=1).sum() < LEAST_TRIANGLES:
        raise RemorphError(
            f"{name} fits nowhere on the references: at best, {outer.mean():.0%} of its surface "
            "does. It seems to be of another bone, or in another unit."
        )
    if (~preserved[model.surface]).sum() < 3:
        raise RemorphError(f"{name} is a whole bone, with nothing to estimate. Leave it out.")
    bone[preserved] = scan.project(bone[preserved])
    roughness = 1.48 * np.median(np.abs(gaps[outer]))  # a robust standard deviation
    ignored = np.vstack([scan.cloud.points[~outer], scan.hidden])
    return Fragment(coarsened(mesh), bone, mended, Cut(preserved, roughness, side != 0), ignored)
