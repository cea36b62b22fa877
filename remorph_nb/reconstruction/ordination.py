"""Where specimens lie in shape or form space, and how reconstruction moves them."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.geometry.pca import principal_scores
from remorph_nb.geometry.procrustes import Procrustes
from remorph_nb.geometry.rigid import superimpose
from remorph_nb.landmarks import Floats, Indices, Landmarks, as_landmarks

SPACES = ("shape", "form")


class Ordination:
    """Procrustes superimposition and PCA of complete specimens of one side.

    Parameters
    ----------
    space : {"shape", "form"}
        Form keeps size, and its scores are in the landmarks' unit.

    Attributes
    ----------
    scores : ndarray (specimens, components)
    shares : ndarray (components,)
        Each component's share of the variance.
    axes : ndarray (landmarks * dims, components)
    unit : str
        Of the scores.
    """

    def __init__(self, space: str = "shape") -> None:
        if space not in SPACES:
            raise unknown("space", space, SPACES)
        self.space = space

    def fit(self, reference: Landmarks) -> Self:
        """Learn the mean and the principal axes of `reference`."""
        bones = as_landmarks(reference)
        self.unit = bones.unit_label if self.space == "form" else "Procrustes units"
        self._procrustes = Procrustes(scale=self.space == "shape", flatten=True).fit(bones)
        aligned = self._procrustes.transform(bones)
        self._mean = aligned.mean(axis=0)
        size = np.linalg.norm(self._mean)
        unit_scores, squares = principal_scores((aligned - self._mean) / size)
        if len(squares) < 2:
            raise RemorphError("A PCA plot needs at least three specimens that differ. Add more.")
        self.shares = squares / squares.sum()
        self.scores = unit_scores * np.sqrt(squares) * size
        self.axes = (aligned - self._mean).T @ unit_scores / (np.sqrt(squares) * size)
        return self

    def project(self, specimens: Landmarks) -> Floats:
        """Scores of other complete specimens, (specimens, components); the axes stay put."""
        return (self._procrustes.transform(specimens) - self._mean) @ self.axes

    def refitted_scores(self, completed: Landmarks) -> Floats:
        """Scores of `completed` in a PCA of their own, on the components that both PCAs have.

        A component's sign is arbitrary, so each is turned to point the way that ours does.
        """
        other = Ordination(self.space).fit(completed)
        count = min(len(self.shares), len(other.shares))
        mean = self._procrustes.mean_
        rotation = superimpose(other._procrustes.mean_, mean).rotation
        their_axes = (other.axes.T[:count].reshape(count, *mean.shape) @ rotation).reshape(
            count, -1
        )
        agreement = np.vecdot(their_axes, self.axes.T[:count])
        return other.scores[:, :count] * np.where(agreement < 0, -1.0, 1.0)

    def nearest_groups(
        self, scores: Floats, groups: ArrayLike, leaving_out: Indices | None = None
    ) -> np.ndarray:
        """For each row of `scores`, the group of references whose mean is nearest.

        `leaving_out` names for each row a reference that must not count: the specimen itself.
        """
        names, codes = np.unique(np.asarray(groups), return_inverse=True)
        members = (codes == np.arange(len(names))[:, None]).astype(float)
        sums, counts = (members @ self.scores)[None], members.sum(axis=1)[None]
        if leaving_out is not None:
            own = members.T[leaving_out]
            sums, counts = sums - own[..., None] * self.scores[leaving_out, None], counts - own
        means = sums / np.maximum(counts, 1)[..., None]
        distances = np.linalg.norm(scores[:, None] - means, axis=2)
        return names[np.where(counts > 0, distances, np.inf).argmin(axis=1)]
