"""What every reconstruction method provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

from remorph_nb.landmarks import Floats, Indices, Mask

Fold = tuple[Indices, Indices]


class Method(ABC):
    """A way to estimate one pattern of missing landmarks. Its input has been checked."""

    @abstractmethod
    def fit(self, reference: Floats, missing: Mask, groups: Indices | None = None) -> Self:
        """Learn from complete specimens.

        Parameters
        ----------
        reference : ndarray (specimens, landmarks, dims)
            In any pose.
        missing : bool ndarray (landmarks,)
        groups : int ndarray (specimens,), optional
        """

    @abstractmethod
    def predict(self, preserved: Floats) -> Floats:
        """Map (fossils, preserved, dims) to (fossils, missing, dims), each in its own frame."""

    def predict_folds(
        self, reference: Floats, missing: Mask, folds: Sequence[Fold], groups: Indices | None = None
    ) -> list[Floats]:
        """Estimates for the test rows of each (train, test) fold, from its training rows alone."""
        return [
            self.fit(reference[train], missing, None if groups is None else groups[train]).predict(
                reference[test][:, ~missing]
            )
            for train, test in folds
        ]
