"""Carrying a reconstruction's uncertainty into what is concluded from it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.errors import unknown
from remorph_nb.landmarks import Floats
from remorph_nb.reconstruction.measurements import standard_measures
from remorph_nb.reconstruction.result import Reconstruction


class PlausibleBones:
    """Sampled completions of one fossil, in the landmark order, side and unit of the references.

    Attributes
    ----------
    reference : LandmarkSet
        The complete references, without landmarks that the fossil never had.
    estimate : ndarray (1, landmarks, dims)
    samples : ndarray (n, landmarks, dims)
    missing : bool ndarray (landmarks,)
    """

    def __init__(self, result: Reconstruction, specimen: str | int = 0, n: int = 200) -> None:
        if isinstance(specimen, str) and specimen not in result.bones.ids:
            raise unknown("specimen", specimen, result.bones.ids)
        self._row = result.bones.ids.index(specimen) if isinstance(specimen, str) else specimen
        self._result, self._damage = result, result.damage_of(self._row)
        bones = self._damage.references.bones
        self.reference = bones[~bones.missing.any(axis=1)]
        self.estimate, self.missing = self._damage.coords, self._damage.missing
        self.samples = np.repeat(self.estimate, n, axis=0)
        self.samples[:, self.missing] += result.displacements(self._row, n)[:, 0]

    def like_reference(self, own: Floats) -> Floats:
        """Bring a version (landmarks, dims) of the fossil, as its file has it, to these terms."""
        return self._result.frame.like_references(own[None], self._damage.rows)[
            :, self._damage.used
        ]

    def measurements(
        self, distances: Sequence[Any] = (), level: float = 0.9, truth: Floats | None = None
    ) -> pd.DataFrame:
        """This fossil's rows of `Reconstruction.measurements`.

        With `truth` (landmarks, dims), the whole bone, there is a column of the true values.
        """
        result = self._result
        table = result.measurements(level, distances)
        own = table["specimen"] == result.bones.ids[self._row]
        table = table.loc[own, ["measurement", "estimate", "low", "high"]]
        if truth is not None:
            whole = self.like_reference(truth) * result.frame.to_own_unit
            measures = standard_measures(result.reference, self._damage.used, distances, {})
            table["true"] = [measure(whole).item() for *_, measure in measures]
        return table.reset_index(drop=True)
