"""Carrying a reconstruction's uncertainty into what is concluded from it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.geometry.rigid import centroid_size, principal_frame
from remorph_nb.geometry.sides import mirror
from remorph_nb.landmarks import Floats, Mask
from remorph_nb.reconstruction.ordination import Ordination
from remorph_nb.reconstruction.preparation import group_labels
from remorph_nb.reconstruction.result import Reconstruction

LEAST_GROUP_SIZE = 3
MOST_DISCRIMINANT_PCS = 20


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
        row = result.bones.ids.index(specimen) if isinstance(specimen, str) else specimen
        self._damage, moves = result.damage_of(row), result.displacements(row, n)
        self._everything = result.imputer.reference_
        self._complete = ~self._everything.missing.any(axis=1)
        self.reference = self._everything[self._complete].select(self._damage.used)
        self.estimate, self.missing = self._damage.coords, self._damage.missing
        self.samples = np.repeat(self.estimate, n, axis=0)
        self.samples[:, self.missing] += moves[:, 0]

    def like_reference(self, own: Floats) -> Floats:
        """Bring a version (landmarks, dims) of the fossil, as its file has it, to these terms."""
        coords = own[None, self._damage.columns] / self._damage.to_own_unit
        return mirror(coords) if self._damage.mirrored[0] else coords

    def measurements(
        self, distances: Sequence[Any] = (), level: float = 0.9, truth: Floats | None = None
    ) -> pd.DataFrame:
        """Length, centroid size and distances in the fossil's unit, with central intervals.

        Length is the extent of the landmarks along their first principal axis.

        Parameters
        ----------
        distances : sequence of landmark pairs
            Each by name or number from 1, such as ``(1, 17)`` or ``"1+17"``.
        truth : ndarray (landmarks, dims), optional
            The whole bone, where it is known.
        """
        known = [] if truth is None else [self.like_reference(truth)]
        bones = np.concatenate([self.estimate, self.samples, *known]) * self._damage.to_own_unit
        values = {
            "length": np.ptp((bones @ principal_frame(bones))[..., 0], axis=1),
            "centroid size": centroid_size(bones),
        }
        for pair in distances:
            chosen = self._everything.mask(pair)
            if chosen.sum() != 2 or not self._damage.used[chosen].all():
                raise RemorphError(f"A distance needs two of the fossil's landmarks, not {pair!r}.")
            first, second = bones[:, chosen[self._damage.used]].transpose(1, 0, 2)
            name = "distance {} to {}".format(*np.flatnonzero(chosen) + 1)
            values[name] = np.linalg.norm(first - second, axis=1)
        table = np.array(list(values.values()))
        sampled = table[:, 1 : 1 + len(self.samples)]
        low, high = np.quantile(sampled, [(1 - level) / 2, (1 + level) / 2], axis=1)
        columns = {"measurement": list(values), "estimate": table[:, 0], "low": low, "high": high}
        return pd.DataFrame(columns | ({"true": table[:, -1]} if known else {}))

    def _labels(self, groups: Any) -> np.ndarray:
        return np.asarray(group_labels(self._everything, groups))[self._complete]

    def usable_groups(self, groups: Any) -> np.ndarray:
        """The groups with enough complete references to get a probability."""
        names, counts = np.unique(self._labels(groups), return_counts=True)
        return names[counts >= LEAST_GROUP_SIZE]

    def group_probabilities(self, groups: Any) -> pd.DataFrame:
        """Probability of each reference group, with and without the estimated landmarks.

        Linear discriminant analysis in form space, with equal priors, among the groups of at
        least three complete references. The probabilities assume that the fossil is of one of them.

        Parameters
        ----------
        groups : labels (references,) or a metadata column
        """
        labels, names = self._labels(groups), self.usable_groups(groups)
        if len(names) < 2:
            raise RemorphError(
                f"Group probabilities need two groups of at least {LEAST_GROUP_SIZE} complete "
                "references each."
            )
        rows = np.isin(labels, names)

        def probabilities(fossils: Floats, landmarks: Mask) -> Floats:
            space = Ordination("form").fit(self.reference.coords[rows][:, landmarks])
            kept = min(MOST_DISCRIMINANT_PCS, max(1, (rows.sum() - len(names)) // 3))
            model = LinearDiscriminantAnalysis(priors=np.full(len(names), 1 / len(names)))
            unit = space.scores[:, 0].std()
            model.fit(space.scores[:, :kept] / unit, labels[rows])
            return model.predict_proba(space.project(fossils[:, landmarks])[:, :kept] / unit).mean(
                0
            )

        whole = np.ones_like(self.missing)
        return pd.DataFrame(
            {
                "group": names,
                "preserved landmarks alone": probabilities(self.estimate, ~self.missing),
                "best estimate": probabilities(self.estimate, whole),
                "all plausible completions": probabilities(self.samples, whole),
            }
        )
