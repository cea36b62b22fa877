"""From the errors of a rehearsal to conformal prediction regions and samples for a fossil."""

from collections.abc import Callable

import numpy as np
from scipy.special import chdtri
from sklearn.metrics.pairwise import euclidean_distances

from remorph_nb.errors import RemorphError
from remorph_nb.geometry.procrustes import consensus, rotate_onto, standardize
from remorph_nb.geometry.rigid import centroid_size, norm, superimpose
from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.reconstruction.held_out import score

NEIGHBOURS = 3
SMOOTHING = 0.15  # the share of a sample's variance that is new, not one reference's error
SIZE_NOVELTY = 0.2  # a log ratio of sizes counts for this much of a Procrustes distance
# Taxa are related, and a new one may differ more than any that was held out. So their scores count
# as at most this many independent ones, for each taxon and in all, which widens the regions.
MOST_PER_TAXON, MOST_OF_TAXA = 4, 20


def conformal_bound(
    scores: Floats, level: float, units: Indices, by_taxon: bool, dims: int = 1
) -> float:
    """The value that a new score stays below with probability `level`.

    Parameters
    ----------
    scores : ndarray (specimens, scores)
        Held out, and NaN where unknown.
    units : int ndarray (specimens,)
        Specimens of one animal or, `by_taxon`, of one taxon, which may miss together.
    dims : int
        Of the normal tail that is assumed past the level that the sample can support.
    """
    if not 0 < level < 1:
        raise RemorphError(f"The level lies between 0 and 1, such as 0.9; not {level}.")
    known = ~np.isnan(scores)
    codes = np.unique(units, return_inverse=True)[1]
    counts = np.bincount(codes, known.sum(axis=1))
    inside = np.bincount(codes, (scores <= np.nanquantile(scores, 0.8)).sum(axis=1))
    # The correction (n + 1) / n, where n counts independent scores: between one per unit and all
    # of them, as those of a unit miss together or apart.
    spread = ((inside - 0.8 * counts) ** 2).sum() / counts.sum() ** 2
    independent = np.clip(0.16 / (spread + 1e-12), len(counts), counts.sum())
    if by_taxon:
        independent = min(independent, MOST_PER_TAXON * len(counts), MOST_OF_TAXA)
    supported = independent / (independent + 1)
    bound = np.nanquantile(scores, min(level / supported, 1.0))
    if level > supported:
        bound *= np.sqrt(chdtri(dims, 1 - level) / chdtri(dims, 1 - supported))
    return float(bound)


class Rehearsal:
    """One pattern of damage, inflicted on references that the method did not see.

    Residuals are divided by each specimen's size, and by as much of its novelty (how far its
    preserved part lies from the nearest references) as the rehearsal shows to predict error.

    Parameters
    ----------
    truth, completed : ndarray (tested, landmarks, dims)
        Each reference as it is, with NaN for its own gaps, and as it was completed out of fold.
    missing : bool ndarray (landmarks,)
    rows : int ndarray (tested,)
        Their positions among the references.
    folds, units : int ndarray (tested,)
        The fold in which each was left out, and the animal or taxon that it was left out with.
    comparable : callable, optional
        Maps preserved parts (n, preserved, dims) to the form in which they can be compared.
    by_taxon : bool
        Whether `units` are taxa, or clusters that stand in for them.
    doubt : callable, optional
        Maps preserved parts to further factors (n,) on their errors.

    Attributes
    ----------
    errors : dict of str to ndarray (tested,)
        Both errors of the method.
    scales : ndarray (tested,)
        What each specimen's residuals are divided by.
    """

    def __init__(
        self,
        truth: Floats,
        completed: Floats,
        missing: Mask,
        rows: Indices,
        folds: Indices,
        units: Indices,
        comparable: Callable[[Floats], Floats] = np.asarray,
        by_taxon: bool = False,
        doubt: Callable[[Floats], Floats | float] = lambda parts: 1.0,
    ) -> None:
        self.truth, self.completed, self.missing = truth, completed, missing
        self.rows, self.folds, self.units, self.comparable = rows, folds, units, comparable
        self.by_taxon, self._doubt = by_taxon, doubt
        self._known_scales: dict[bytes, Floats] = {}
        self.errors = score(truth, missing, completed[:, missing])
        parts = comparable(completed[:, ~missing])
        _, self._part = consensus(standardize(parts, scale=True))
        self._forms = self._describe(parts)

        between = euclidean_distances(self._forms, self._forms)
        between[folds[:, None] == folds] = np.inf
        novelty, sizes = self._novelty(between), self._sizes(completed)
        x, y = np.log(novelty), np.log(self.errors["error_in_place"] / sizes + 1e-12)
        x -= x.mean()
        # Shrunk towards the middle of its range, since a small rehearsal says little about it.
        prior = 4 * y.var() + 1e-9
        self._exponent = np.clip((x @ y + 0.5 * prior) / (x @ x + prior), 0, 1)
        self._usual = np.median(novelty)
        self.scales = sizes * self._growth(novelty)
        rotations = superimpose(completed[:, ~missing], self._part).rotation
        self._residuals = (truth - completed)[:, missing] @ rotations / self.scales[:, None, None]

    def _sizes(self, bones: Floats) -> Floats:
        return centroid_size(bones) * self._doubt(bones[:, ~self.missing])

    def _growth(self, novelty: Floats) -> Floats:
        """Past the usual novelty of the rehearsal, the error is taken to grow in proportion."""
        ratio = novelty / self._usual
        return np.maximum(ratio, ratio**self._exponent)

    def _describe(self, parts: Floats) -> Floats:
        shapes = rotate_onto(standardize(parts, scale=True), self._part).reshape(len(parts), -1)
        return np.c_[shapes, SIZE_NOVELTY * np.log(centroid_size(parts))]

    @staticmethod
    def _novelty(distances: Floats) -> Floats:
        """Mean distance (n,) to the nearest few references, from distances (n, references)."""
        nearest = np.partition(distances, NEIGHBOURS - 1, axis=1)[:, :NEIGHBOURS]
        return np.mean(nearest, axis=1, where=np.isfinite(nearest)) + 1e-9

    def scale(self, fossils: Floats) -> Floats:
        """What residuals are multiplied by, (n,), for completed fossils (n, landmarks, dims)."""
        if (key := fossils.tobytes()) not in self._known_scales:
            forms = self._describe(self.comparable(fossils[:, ~self.missing]))
            growth = self._growth(self._novelty(euclidean_distances(forms, self._forms)))
            self._known_scales[key] = self._sizes(fossils) * growth
        return self._known_scales[key]

    def expected_error(self, fossils: Floats) -> Floats:
        """Median in-place error (fossils,)."""
        return self.scale(fossils) * np.median(self.errors["error_in_place"] / self.scales)

    def radius(self, fossils: Floats, level: float) -> Floats:
        """Radii (fossils, missing) that hold the true landmark with probability `level`."""
        distances = np.linalg.norm(self._residuals, axis=2) + 1e-15
        total, count = np.nansum(distances, axis=0), (~np.isnan(distances)).sum(axis=0)
        # A landmark that hardly any tested reference has takes the widest yardstick of all.
        usual = np.where(count > 1, total / np.maximum(count, 1), np.nanmax(distances))
        # No specimen sets its own yardstick.
        others = np.where(count > 1, (total - distances) / np.maximum(count - 1, 1), usual)
        dims = self._part.shape[1]
        bound = conformal_bound(distances / others, level, self.units, self.by_taxon, dims)
        return self.scale(fossils)[:, None] * (bound * usual)

    def displacements(self, fossils: Floats, count: int, seed: int) -> Floats:
        """Plausible errors (count, fossils, missing, dims), each in its fossil's frame.

        A draw is mostly one whole error field of the rehearsal, with either sign, and partly a
        normal mixture of all. That keeps the covariance between landmarks, and the heavy tail.
        """
        fields = np.nan_to_num(self._residuals)
        fields = fields[np.argsort(norm(fields))]
        generator = np.random.default_rng(seed)
        shares = generator.normal(0, np.sqrt(SMOOTHING / len(fields)), (count, len(fields)))
        chosen = generator.integers(len(fields), size=count)
        signs = generator.choice([-1, 1], count)
        shares[np.arange(count), chosen] += signs * np.sqrt(1 - SMOOTHING)
        draws = np.tensordot(shares, fields, 1)[:, None]
        rotations = superimpose(self._part, fossils[:, ~self.missing]).rotation
        return draws @ (rotations * self.scale(fossils)[:, None, None])
