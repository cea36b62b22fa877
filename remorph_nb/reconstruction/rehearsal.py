"""From the errors of a rehearsal to regions and samples for a fossil."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import chdtri

from remorph_nb.errors import RemorphError
from remorph_nb.geometry.procrustes import consensus, rotate_onto, standardize
from remorph_nb.geometry.rigid import centroid_size, norm, rms_distance, superimpose
from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.reconstruction.methods import make_method
from remorph_nb.reconstruction.methods.base import Fold, Method
from remorph_nb.reconstruction.methods.reverse_engineering import Components
from remorph_nb.reconstruction.validation import predict_held_out, score

MOST_SINGLE_FOLDS = 30
NEIGHBOURS = 3
SMOOTHING = 0.15  # the share of a sample's variance that is new, not one reference's error


def _novelty(distances: Floats) -> Floats:
    """Mean distance (n,) to the nearest few references, from distances (n, references)."""
    return np.sort(distances, axis=1)[:, :NEIGHBOURS].mean(axis=1) + 1e-9


def _folds(oddness: Floats, groups: Indices | None) -> list[Fold]:
    """Hold out groups, or else folds dealt by `oddness`, which no order of specimens changes."""
    count = len(oddness)
    if groups is None:
        # Fits to large samples are slow, and hardly miss the specimens that are held out.
        folds = count if count <= MOST_SINGLE_FOLDS else np.clip(4000 // count, 3, 10)
        units = np.argsort(np.argsort(oddness)) % folds
    else:
        units = groups % MOST_SINGLE_FOLDS
    return [(np.flatnonzero(units != u), np.flatnonzero(units == u)) for u in np.unique(units)]


class Rehearsal:
    """One pattern of damage, inflicted on complete references that the method did not see.

    Residuals are divided by each specimen's size, and by as much of its novelty (how far its
    preserved shape lies from the nearest references) as the rehearsal shows to predict error.

    Parameters
    ----------
    reference : ndarray (specimens, landmarks, dims)
    missing : bool ndarray (landmarks,)
    groups : int ndarray (specimens,), optional

    Attributes
    ----------
    folds : list of (train, test)
    errors : dict of str to ndarray (specimens,)
        Both errors of the method.
    """

    def __init__(
        self, method: Method, reference: Floats, missing: Mask, groups: Indices | None
    ) -> None:
        self._reference, self._missing, self._groups = reference, missing, groups
        parts = reference[:, ~missing]
        shapes, self._part = consensus(standardize(parts, scale=True))
        self._shapes = shapes.reshape(len(shapes), -1)
        self._part_sizes = centroid_size(parts)
        self.folds = _folds(rms_distance(shapes, self._part), groups)
        completed = reference.copy()
        completed[:, missing] = self._estimates(method)
        self.errors = score(reference, missing, completed[:, missing])
        self._others: dict[str, dict[str, Floats]] = {}

        between = cdist(self._shapes, self._shapes)
        self._usual_novelty = _novelty(between + np.diag(np.full(len(between), np.inf)))
        novelty = np.empty(len(between))
        for train, test in self.folds:
            novelty[test] = _novelty(between[np.ix_(test, train)])
        sizes = centroid_size(completed)
        x, y = np.log(novelty), np.log(self.errors["error_in_place"] / sizes + 1e-12)
        x -= x.mean()
        # Shrunk towards the middle of its range, since a small rehearsal says little about it.
        prior = 4 * y.var() + 1e-9
        self._exponent = np.clip((x @ y + 0.5 * prior) / (x @ x + prior), 0, 1)
        residuals = (reference - completed)[:, missing] @ superimpose(parts, self._part).rotation
        self._residuals = residuals / (sizes * novelty**self._exponent)[:, None, None]

    def errors_of(self, name: str, n_components: Components = "auto") -> dict[str, Floats]:
        """Both errors of another method on the same folds."""
        if name not in self._others:
            estimates = self._estimates(make_method(name, n_components))
            self._others[name] = score(self._reference, self._missing, estimates)
        return self._others[name]

    def _estimates(self, method: Method) -> Floats:
        jobs = [(method, self._missing)]
        _, (estimates,) = predict_held_out(
            self._reference, jobs, self.folds, self._groups, progress="Rehearsing"
        )
        return estimates

    def _novelty_of(self, fossils: Floats) -> Floats:
        shapes = rotate_onto(standardize(fossils[:, ~self._missing], scale=True), self._part)
        return _novelty(cdist(shapes.reshape(len(shapes), -1), self._shapes))

    def _scale(self, fossils: Floats) -> Floats:
        return centroid_size(fossils) * self._novelty_of(fossils) ** self._exponent

    def expected_error(self, fossils: Floats) -> Floats:
        """Median in-place error (fossils,), for completed `fossils` (fossils, landmarks, dims)."""
        return self._scale(fossils) * np.median(rms_distance(self._residuals, np.zeros(1)))

    def unfamiliar_shape(self, fossils: Floats) -> Mask:
        """Whether each preserved shape lies further from the references than 97.5% of them do."""
        return self._novelty_of(fossils) > np.quantile(self._usual_novelty, 0.975, method="higher")

    def size_beyond_range(self, fossils: Floats) -> Floats:
        """Each preserved part's size over the nearest size within the references' range."""
        sizes = centroid_size(fossils[:, ~self._missing])
        return sizes / np.clip(sizes, self._part_sizes.min(), self._part_sizes.max())

    def radius(self, fossils: Floats, level: float) -> Floats:
        """Radii (fossils, missing) that hold the true landmark with probability `level`."""
        if not 0 < level < 1:
            raise RemorphError(f"The level lies between 0 and 1, such as 0.9; not {level}.")
        distances = np.linalg.norm(self._residuals, axis=2) + 1e-15
        count, _, dims = self._residuals.shape
        total = distances.sum(axis=0)
        # No specimen sets its own yardstick.
        scores = distances / ((total - distances) / (count - 1))
        # The conformal correction (n + 1) / n, where n counts independent scores: between one per
        # specimen and one per landmark, as the landmarks of a specimen miss together or apart.
        inside = (scores <= np.quantile(scores, 0.8)).mean(axis=1)
        independent = np.clip(count * 0.16 / (inside.var() + 1e-12), count, scores.size)
        supported = independent / (independent + 1)
        bound = np.quantile(scores, min(level / supported, 1.0))
        if level > supported:  # beyond what the rehearsal can show: assume a normal tail
            bound *= np.sqrt(chdtri(dims, 1 - level) / chdtri(dims, 1 - supported))
        return self._scale(fossils)[:, None] * (bound * total / count)

    def displacements(self, fossils: Floats, count: int, seed: int) -> Floats:
        """Plausible errors (count, fossils, missing, dims), each in its fossil's frame.

        A draw is mostly one whole error field of the rehearsal, with either sign, and partly a
        normal mixture of all. That keeps the covariance between landmarks, and the heavy tail.
        """
        fields = self._residuals[np.argsort(norm(self._residuals))]
        generator = np.random.default_rng(seed)
        shares = generator.normal(0, np.sqrt(SMOOTHING / len(fields)), (count, len(fields)))
        chosen, signs = (
            generator.integers(len(fields), size=count),
            generator.choice([-1, 1], count),
        )
        shares[np.arange(count), chosen] += signs * np.sqrt(1 - SMOOTHING)
        draws = np.tensordot(shares, fields, 1)[:, None]
        rotations = superimpose(self._part, fossils[:, ~self._missing]).rotation
        return draws @ (rotations * self._scale(fossils)[:, None, None])
