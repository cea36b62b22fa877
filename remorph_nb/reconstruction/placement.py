"""Semilandmarks on a fragment, where they can only be spaced up to the break.

On a whole bone, their spacing gives its length away. `Placement` takes that knowledge from the
references, and keeps a fossil's own spacing from being mistaken for it.
"""

import numpy as np

from remorph_nb.geometry.curves import foot_positions, resampled, tangents
from remorph_nb.geometry.patches import surface_normals
from remorph_nb.geometry.procrustes import consensus, standardize
from remorph_nb.geometry.rigid import (
    Similarity,
    centred,
    centroid_size,
    infinitesimal_motions,
    norm,
    principal_frame,
    superimpose,
)
from remorph_nb.landmarks import Floats, Mask
from remorph_nb.reconstruction.semilandmarks import Curve

# In fitting the template, how much a semilandmark's position along its curve or surface counts,
# against 1 across it. These settle only what the form leaves open, such as a tube's position.
ALONG_A_CURVE, SPACING_OF_A_CURVE, ALONG_A_SURFACE = 0.03, 0.001, 0.003
BREAK_PLAY = 0.15  # a rehearsed curve ends up to this share of its preserved length off
SURFACE_PLAY = 0.025  # a rehearsed template is stretched over a fragment up to this share off
# A template that is bent to a fragment follows some of its features, so its points lie this share
# of the way from the whole bone's to those of a template that is only scaled.
TEMPLATE_SHARE = 0.8
# Surface points may be stretched along the bone as far as whole bones' are, by so many standard
# deviations. Any more is the digitiser's doing, and is taken out.
CREDIBLE_DEVIATIONS = 2.0


def _chance(parts: Floats, stream: int) -> Floats:
    """A number from -1 to 1 per specimen, as good as random, whatever its pose, unit or order."""
    roughness = np.log(norm(np.diff(parts, axis=1)) / centroid_size(parts))
    return 4 * np.abs(roughness * 1000 * (1 + 0.618 * stream) % 1 - 0.5) - 1


class Placement:
    """Fits the references' mean shape to fragments, as a template, by form and not by spacing.

    Parameters
    ----------
    reference : ndarray (specimens, landmarks, dims)
        Complete.
    missing : bool ndarray (landmarks,)
    curves, surface
        From `Semilandmarks.adrift`.
    """

    def __init__(
        self, reference: Floats, missing: Mask, curves: list[Curve], surface: Mask
    ) -> None:
        _, self._bone = consensus(standardize(reference, scale=True))
        self._part, self._surface = self._bone[~missing], surface[~missing]
        count, dims = self._part.shape
        column = np.cumsum(~missing) - 1
        # Projectors onto the directions in which each point is free, and what those count for.
        self._free, counts = np.zeros((count, dims, dims)), np.ones(count)
        self._curves, spacings = [], []
        for curve in curves:
            line, kept = self._bone[curve.points], np.flatnonzero(~missing[curve.points])
            columns, along = column[curve.points[kept]], tangents(line)[kept]
            self._free[columns], counts[columns] = along[..., None] * along[:, None], ALONG_A_CURVE
            # An end that is laid out by the bone's length is a little uncertain even if preserved.
            laid_out = np.array([len(anchors) > 1 for anchors in curve.anchors])
            loose = curve.loose_ends(missing)
            self._curves.append(
                (line, kept, columns, np.where(loose, 1 / loose.sum(), laid_out / 3))
            )
            steps = np.linalg.norm(np.diff(line, axis=0, prepend=line[:1]), axis=1)
            spacings.append(np.zeros((count, dims)))
            spacings[-1][columns] = along * centred(np.cumsum(steps)[kept, None])
        if surface.any():
            normals = surface_normals(self._bone[surface], self._bone)
            self._free[self._surface] = np.eye(dims) - normals[..., None] * normals[:, None]
            counts[self._surface] = ALONG_A_SURFACE
            axis = principal_frame(self._part)[:, :1]
            self._stretch = self._along_surface(centred(self._part) @ axis @ axis.T)
            spacings.append(self._stretch)

        # Least squares for small changes of pose and size, with each curve's spacing left free.
        self._changes = np.concatenate(
            [infinitesimal_motions(self._part), centred(self._part)[None]]
        )
        modes = np.array([*self._changes, *spacings])
        weights = np.eye(dims) - (1 - counts[:, None, None]) * self._free
        weighted = (modes.transpose(1, 0, 2) @ weights).transpose(1, 0, 2).reshape(len(modes), -1)
        system = weighted @ modes.reshape(len(modes), -1).T
        ridge = np.full(len(modes), 1e-9)
        ridge[len(self._changes) :] = SPACING_OF_A_CURVE / ALONG_A_CURVE
        system += np.diag(ridge * np.diag(system) + 1e-18)
        self._solve = np.linalg.solve(system, weighted)[: len(self._changes)]
        if surface.any():
            usual = self._stretch_of(reference[:, ~missing])[2].std()
            self._credible = max(CREDIBLE_DEVIATIONS * usual, SURFACE_PLAY)

    def _fit(self, parts: Floats) -> Similarity:
        """The map from the template to each of `parts`, (n, preserved, dims)."""
        rough = superimpose(parts, self._part, scale=True)
        amounts = (rough.apply(parts) - self._part).reshape(len(parts), -1) @ self._solve.T
        amounts[:, -1] = np.maximum(amounts[:, -1], -0.6)  # a template must not shrink to nothing
        moved = self._part + np.tensordot(amounts, self._changes, 1)
        return superimpose(self._part, rough.undo(moved), scale=True)

    def taught(self, parts: Floats) -> Floats:
        """Whole bones' preserved points, as a method learns from them: surface points stay put."""
        return self._slid(self.respaced(parts))

    def standardised(self, parts: Floats) -> Floats:
        """Slide curve points to where the template has them, and undo an incredible stretch."""
        if not self._surface.any():
            return self._slid(parts)
        frame, local, stretch = self._stretch_of(self._slid(parts))
        excess = stretch * (1 - np.exp(-((stretch / self._credible) ** 8)))
        return frame.apply(local - excess[:, None, None] * self._stretch)

    def doubt(self, parts: Floats) -> Floats:
        """By what factor (n,) an error grows where surface points are stretched along the bone.

        Either the bone is that long, or the points were spread to a break. Not knowing which
        doubles the variance at the largest credible stretch, and beyond it.
        """
        if not self._surface.any():
            return np.ones(len(parts))
        stretch = self._stretch_of(self._slid(parts))[2]
        return np.hypot(1, np.minimum(np.abs(stretch) / self._credible, 1))

    def _slid(self, parts: Floats) -> Floats:
        slid = parts
        for _ in range(2 if self._curves else 0):
            frame = self._fit(slid)
            local = frame.undo(parts)
            for line, kept, columns, _ in self._curves:
                points = local.take(columns, axis=1)
                local[:, columns] = resampled(
                    line, points, foot_positions(line, points, kept), kept
                )
            slid = frame.apply(local)
        return slid

    def _stretch_of(self, parts: Floats) -> tuple[Similarity, Floats, Floats]:
        """The template's fit, the parts in its frame, and how much longer they are spaced (n,)."""
        frame = self._fit(parts)
        local = frame.undo(parts)
        overlap = np.tensordot(local - self._part, self._stretch, 2)
        return frame, local, overlap / (norm(self._stretch) ** 2 + 1e-24)

    def _along_surface(self, moves: Floats) -> Floats:
        """The part of `moves` (..., preserved, dims) that slides surface points."""
        return (moves[..., None, :] @ self._free)[..., 0, :] * self._surface[:, None]

    def projected(self, parts: Floats, stretch: Floats | float = 0.0, share: float = 1.0) -> Floats:
        """Place surface points anew, by projecting those of the fitted template.

        The template is first lengthened by `stretch` (n, 1, 1), and points go a `share` of the way.
        """
        if not self._surface.any():
            return parts
        frame = self._fit(parts)
        local = frame.undo(parts)
        slips = share * self._along_surface(self._part - local) + stretch * self._stretch
        return frame.apply(local + slips)

    def on_fragments(self, parts: Floats) -> Floats:
        """Whole bones' preserved points, as someone would place them who had only the fragment.

        Curves are respaced to a random break, and surfaces get a template's points. No hidden
        landmark takes part.
        """
        stretch = SURFACE_PLAY * _chance(parts, 2)[:, None, None]
        return self.projected(self.respaced(parts), stretch, TEMPLATE_SHARE)

    def respaced(self, parts: Floats) -> Floats:
        """Space the points of each curve evenly up to a random break."""
        if not self._curves:
            return parts
        frame = superimpose(self._part, parts, scale=True)
        local = frame.undo(parts)
        play = BREAK_PLAY * np.c_[_chance(parts, 0), _chance(parts, 1)]
        for line, kept, columns, looseness in self._curves:
            length = max(np.ptp(kept), 1)
            share = (kept - kept[0]) / length
            slips = length * (play * looseness) @ np.array([1 - share, share])
            local[:, columns] = resampled(line, local[:, columns], kept, kept + slips)
        return frame.apply(local)
