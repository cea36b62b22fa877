"""Learning from references that have gaps of their own."""

from collections.abc import Iterator
from copy import copy
from typing import Self

import numpy as np

from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.reconstruction.methods.base import Method


def patterns(flags: Mask) -> Iterator[tuple[Mask, Indices]]:
    """Each distinct row of `flags`, with the positions at which it occurs."""
    found: dict[bytes, list[int]] = {}
    for position, row in enumerate(flags):
        found.setdefault(row.tobytes(), []).append(position)
    for positions in found.values():
        yield flags[positions[0]], np.array(positions)


def _subset(groups: Indices | None, rows: Mask) -> Indices | None:
    return None if groups is None else groups[rows]


class PartialReferences(Method):
    """Let any method use each incomplete reference for the landmarks that it has.

    A reference teaches a missing landmark only if that landmark was measured on it. It must also
    have most of the fossil's preserved part; the rest of that part is estimated first, from the
    complete references.
    """

    LEAST_OVERLAP = 0.75

    def __init__(self, method: Method) -> None:
        self.method = method
        self._source: Floats | None = None
        self._filled: dict[int, Floats] = {}

    def _fill(self, reference: Floats, wanted: Mask, groups: Indices | None) -> Floats:
        if reference is not self._source:  # fossils of one call share these estimates
            self._source, self._filled = reference, {}
        gaps = np.isnan(reference[..., 0])
        complete = np.asarray(~gaps.any(axis=1))
        filled = reference.copy()
        for row in map(int, np.flatnonzero(wanted)):
            if row not in self._filled:
                model = copy(self.method)
                model.fit(reference[complete], gaps[row], _subset(groups, complete))
                self._filled[row] = model.predict(reference[row, ~gaps[row]][None])[0]
            filled[row, gaps[row]] = self._filled[row]
        return filled

    def fit(self, reference: Floats, missing: Mask, groups: Indices | None = None) -> Self:
        measured = ~np.isnan(reference[..., 0])
        overlap = measured[:, ~missing].sum(axis=1)
        usable = overlap >= max(reference.shape[2], self.LEAST_OVERLAP * (~missing).sum())
        teaches = measured[:, missing] & usable[:, None]
        filled = self._fill(reference, teaches.any(axis=1) & (overlap < (~missing).sum()), groups)
        self.models_ = []
        for rows, targets in patterns(teaches.T):
            columns = ~missing
            columns[np.flatnonzero(missing)[targets]] = True
            coords = filled if rows.all() and columns.all() else filled[rows][:, columns]
            model = copy(self.method).fit(coords, missing[columns], _subset(groups, rows))
            self.models_.append((targets, model))
        return self

    def predict(self, preserved: Floats) -> Floats:
        order = np.argsort(np.concatenate([targets for targets, _ in self.models_]))
        return np.hstack([model.predict(preserved) for _, model in self.models_])[:, order]
