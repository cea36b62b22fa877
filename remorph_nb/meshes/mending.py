"""From a piece's surface to whole bones: place it, set aside what adheres to it, complete it."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from remorph_nb.geometry.rigid import centroid_size
from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.meshes.clouds import Cloud, outward, vertex_normals
from remorph_nb.meshes.completion import Completer
from remorph_nb.meshes.placement import Search
from remorph_nb.meshes.shape_model import COST_INSIDE, PATCHES, Fits, ShapeModel, misfit

FITTED_POINTS = 4000
# Neighbouring points err together, so a difference in cost overstates the odds of two placements.
TEMPERATURE = 4.0
LEAST_PROBABILITY = 0.02
PROUD = 3.0  # how far matrix stands out of the fitted bone, in units of the model's `leftover`
SKIRT = 0.04  # the margin that goes with it, as a share of the bone's radius
LEAST_TRUST = 0.3
# Log ratios of size: how far beyond the references' range their allometry has faded out, and the
# least change that is worth another search.
ALLOMETRY_REACH, LEAST_RESIZING = 0.25, 0.04
MOST_RESIZINGS = 3
POOR_FIT = COST_INSIDE / 2  # the mean cost of a point when half of a piece fits nowhere


@dataclass(frozen=True)
class Mended:
    """The whole bones that a piece may have come from, the most probable first.

    Attributes
    ----------
    bones : ndarray (placements, points, 3)
        In the piece's frame.
    probabilities : ndarray (placements,)
    mirrored : bool ndarray (placements,)
    mean_form : ndarray (points, 3)
        The mean form, scaled and fitted in the first placement.
    matrix : ndarray (n, 3)
        The points that stood out of the bone.
    strangeness : float
        The squared Mahalanobis distance of the piece, per point that was fitted.
    """

    bones: Floats
    probabilities: Floats
    mirrored: Mask
    mean_form: Floats
    matrix: Floats
    strangeness: float


class Mender:
    """All that is learned from registered bones (specimens, points, 3) of one side."""

    def __init__(self, reference: Floats, faces: Indices) -> None:
        self.model = ShapeModel(reference, faces)
        self._search, self._completer = Search(self.model), Completer(self.model)

    def mend(self, cloud: Cloud, side: int = 0) -> Mended:
        """Complete a piece of the references' side (+1), the other (-1), or either (0)."""
        side = 1 if self.model.is_symmetric else side
        whole = clean = cloud[:FITTED_POINTS]
        scale, fits = self._place(clean, side)
        matrix = np.zeros((0, 3))
        for _ in range(2):
            gaps = self.compare(scale * self.model.bones(fits[:1])[0], whole)[1]
            proud = gaps > PROUD * scale * self.model.leftover
            if not 0.01 < proud.mean() < 0.5:
                break
            matrix = whole.points[proud]
            if (kept := ~self._near(matrix, whole)).mean() < 0.2:
                break
            clean = Cloud(whole.points[kept], whole.normals[kept], whole.area * kept.mean())
            scale, fits = self._place(clean, side)
        clean = clean.scaled(1 / scale)
        probabilities = softmax(-fits.cost / (2 * TEMPERATURE))
        likely = np.flatnonzero(probabilities >= LEAST_PROBABILITY)
        bones, strangeness = zip(
            *(self._completer.complete(fits[[at]], clean) for at in likely.tolist()), strict=True
        )
        sized = Fits(fits.turn, fits.shift, np.zeros((len(fits.cost), 1)), fits.cost)[:1]
        mean_form = self.model.bones(self.model.refine(sized, clean[:300], 1, [8, 6, 4, 4]))[0]
        return Mended(
            scale * np.array(bones),
            probabilities[likely] / probabilities[likely].sum(),
            fits.mirrored[likely],
            scale * mean_form,
            matrix,
            strangeness[0],
        )

    def _place(self, piece: Cloud, side: int) -> tuple[float, Fits]:
        """What the piece is divided by, and its fits at that size.

        The references' allometry says ever less about a bone beyond their range of sizes. Such a
        bone is brought back to that range or, from further out, to their mean size.
        """
        model, scale = self.model, 1.0
        as_found = fits = self._search.place(piece, side)
        for _ in range(MOST_RESIZINGS):
            fitted = centroid_size(model.shapes(fits[:1])[0]) / centroid_size(model.mean)
            size = scale * float(fitted)
            edge = float(np.clip(size, model.sizes.min(), model.sizes.max()))
            wanted = size / edge ** max(0, 1 - abs(np.log(size / edge)) / ALLOMETRY_REACH)
            if abs(np.log(wanted / scale)) < LEAST_RESIZING:
                break
            scale, fits = wanted, self._search.place(piece.scaled(1 / wanted), side)
        patches = PATCHES * piece.area / scale**2 / model.area
        return (scale, fits) if fits.cost[0] < POOR_FIT * patches else (1.0, as_found)

    def outer_bone(self, mended: Mended, cloud: Cloud) -> tuple[Mask, Floats]:
        """Which points of the piece are the bone's outer surface, and each one's gap from it."""
        trust, gaps = self.compare(mended.bones[0], cloud)
        return (trust > LEAST_TRUST) & ~self._near(mended.matrix, cloud), gaps

    def compare(self, bone: Floats, cloud: Cloud) -> tuple[Floats, Floats]:
        """Each point's weight, from 0 to 1, as part of `bone`, and how far it lies outside it."""
        surface = self.model.surface
        normals = vertex_normals(bone, outward(bone, self.model.faces))
        nearest = surface[KDTree(bone[surface], balanced_tree=False).query(cloud.points)[1]]
        offsets = cloud.points - bone[nearest]
        return misfit(offsets, normals[nearest], cloud.normals, self.model.leftover)[1::2]

    def _near(self, matrix: Floats, cloud: Cloud) -> Mask:
        reach = SKIRT * self.model.radius
        return KDTree(matrix).query(cloud.points, distance_upper_bound=reach)[0] < reach
