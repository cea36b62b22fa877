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
    def of(cls, assemblage: Assemblage, features: str, like: Assemblage | None = None) -> "Design":
        """Compute a feature set, keeping only what the assemblage `like` also has."""
        tables = []
        for compute in (fragment_features, break_features):
            table = compute(assemblage, features)
            if like is not None:
                table = table.loc[:, table.columns.isin(compute(like, features).columns)]
            tables.append(table)
        fragments, breaks = (np.ascontiguousarray(table, dtype=float) for table in tables)
        return cls(fragments, breaks, assemblage.owners, *(list(table) for table in tables))

    def __getitem__(self, keep: np.ndarray) -> "Design":
        """The fragments under a mask (n,), with all their breaks."""
        theirs = keep[self.owners]
        owners = (np.cumsum(keep) - 1)[self.owners[theirs]]
        names = self.fragment_names, self.break_names
        return Design(self.fragments[keep], self.breaks[theirs], owners, *names)
