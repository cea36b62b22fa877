"""An assemblage's features as arrays, ready to be split."""

from dataclasses import dataclass

import numpy as np

from remorph_nb.fragments.assemblage import Assemblage
from remorph_nb.fragments.features import break_features, fragment_features
from remorph_nb.landmarks import Floats, Indices


@dataclass(frozen=True)
class Design:
    """Features of fragments (n, p) and of breaks (m, q), and each break's fragment (m,)."""

    fragments: Floats
    breaks: Floats
    owners: Indices
    fragment_names: list[str]
    break_names: list[str]

    @classmethod
    def of(cls, assemblage: Assemblage, features: str) -> "Design":
        """Compute a feature set."""
        tables = fragment_features(assemblage, features), break_features(assemblage, features)
        fragments, breaks = (np.ascontiguousarray(table, dtype=float) for table in tables)
        return cls(fragments, breaks, assemblage.owners, *(list(table) for table in tables))

    def shared_with(self, other: "Design") -> "Design":
        """Only the features that `other` has too."""
        whole = [name for name in self.fragment_names if name in other.fragment_names]
        by_break = [name for name in self.break_names if name in other.break_names]
        fragments = self.fragments[:, np.isin(self.fragment_names, whole)]
        breaks = self.breaks[:, np.isin(self.break_names, by_break)]
        return Design(fragments, breaks, self.owners, whole, by_break)

    def __getitem__(self, keep: np.ndarray) -> "Design":
        """The fragments under a mask (n,), with all their breaks."""
        theirs = keep[self.owners]
        owners = (np.cumsum(keep) - 1)[self.owners[theirs]]
        names = self.fragment_names, self.break_names
        return Design(self.fragments[keep], self.breaks[theirs], owners, *names)
