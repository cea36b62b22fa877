"""What every reconstruction method provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

from remorph_nb.landmarks import Floats, Indices, Mask

# A reference sample, its tuning units, and preserved parts to complete from it.
Problem = tuple[Floats, Indices | None, Floats]


class Method(ABC):
    """A way to estimate one pattern of missing landmarks. Its input has been checked."""

    @abstractmethod
    def fit(self, reference: Floats, missing: Mask, units: Indices | None = None) -> Self:
        """Learn from complete specimens.

        Parameters
        ----------
        reference : ndarray (specimens, landmarks, dims)
            In any pose.
        missing : bool ndarray (landmarks,)
        units : int ndarray (ways, specimens), optional
            Codes of what tuning holds out together: individuals and, in a second row, taxa.
        """

    @abstractmethod
    def predict(self, preserved: Floats) -> Floats:
        """Map (fossils, preserved, dims) to (fossils, missing, dims), each in its own frame."""

    def predict_many(self, problems: Sequence[Problem], missing: Mask) -> list[Floats]:
        """Fit and predict each problem apart, as for the folds of a cross-validation."""
        return [self.fit(known, missing, units).predict(new) for known, units, new in problems]
