"""All that a comparison of methods settles before it runs: its sample, scenarios and methods."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError
from remorph_nb.landmarks import LandmarkSet, Mask
from remorph_nb.reconstruction.comparison import Protocol, paired_ratios
from remorph_nb.reconstruction.methods import FOR_ANY_FORM, METHODS, Components
from remorph_nb.reconstruction.references import group_labels
from remorph_nb.reconstruction.scenarios import paper_scenarios
from remorph_nb.reconstruction.screening import require_spread
from remorph_nb.reconstruction.validation import Comparison

ROUGH_SAMPLE = 24  # specimens, of which a tenth can be tested in a single fold


class Plan:
    """A comparison of methods under a fragment's protocol and under the paper's.

    Parameters
    ----------
    reference : LandmarkSet
    scenarios : dict of name to a region, a mask or landmarks, optional
        What to remove. By default, those of the paper's six that are possible.
    methods : sequence of str
        By default, all that suit the sample.
    groups : a metadata column, "auto" or "none"
    leave_out_groups : bool
        Leave out each tested specimen's whole group.
    **options
        For `Protocol`.

    Attributes
    ----------
    fragment, paper : Protocol
        In the first, semilandmarks lie as on a fragment. In the second they stay where the whole
        bone put them. Without semilandmarks the two are one.
    bones : LandmarkSet
        The complete specimens, of one side.
    labels : str ndarray (specimens,) or None
        Their groups, from the metadata's `group_column`.
    scenarios : dict of str to bool ndarray (landmarks,)
    skipped : list of str
        Each default scenario that was not possible, with the reason.
    """

    def __init__(
        self,
        reference: LandmarkSet,
        scenarios: Mapping[str, Any] | None = None,
        methods: Sequence[str] = (),
        groups: str = "auto",
        leave_out_groups: bool = False,
        n_components: Components = "auto",
        **options: Any,
    ) -> None:
        self.group_column = group_labels(reference, groups)[1]
        if leave_out_groups and not self.group_column:
            raise RemorphError("To leave out groups, give metadata, and name its column of groups.")
        self._reference, self.n_components = reference, n_components
        held_out = self.group_column if leave_out_groups else None
        self.options: dict[str, Any] = {**options, "groups": held_out}
        self.fragment = Protocol(reference, **self.options)
        self.bones = self.fragment.bones
        self.labels = group_labels(self.bones, self.group_column)[0]
        is_symmetric = self.fragment.references.partners is not None
        self.methods = list(methods or (METHODS if is_symmetric else FOR_ANY_FORM))
        own = {name: self.bones.mask(lost) for name, lost in (scenarios or {}).items()}
        self.scenarios, self.skipped = (own, []) if own else possible_scenarios(self.bones)

    @cached_property
    def paper(self) -> Protocol:
        if not self.fragment.references.semilandmarks.mask.any():
            return self.fragment
        return Protocol(self._reference, **{**self.options, "semilandmarks": "none"})

    def compare_as_in_paper(self) -> Comparison:
        """Every method and scenario under the paper's protocol.

        Damage that sets no semilandmark adrift is the same under both protocols. It is run under
        the fragment's, whose finished pieces can then be reused.
        """
        parts: dict[str, Comparison] = {}
        for name, lost in self.scenarios.items():
            curves, surface = self.fragment.references.semilandmarks.adrift(lost)
            protocol = self.paper if curves or surface.any() else self.fragment
            parts[name] = protocol.compare({name: lost}, self.methods, self.n_components)
        estimates = {
            job: points for part in parts.values() for job, points in part.estimates.items()
        }
        return replace(parts[name], scenarios=self.scenarios, estimates=estimates)

    @cached_property
    def rough(self) -> "Plan":
        """The same with a few of the specimens and one fold, for a first look."""
        rows = np.linspace(0, len(self.bones) - 1, ROUGH_SAMPLE).round().astype(int)
        if len(set(self.fragment.references.individuals[rows])) < ROUGH_SAMPLE // 2:
            return self
        shared = {k: v for k, v in self.options.items() if k in ("semilandmarks", "pairs")}
        return Plan(
            self.bones[np.unique(rows)],
            self.scenarios,
            self.methods,
            self.group_column or "none",
            n_components=self.n_components,
            tested=2,
            confirm=True,
            n_jobs=1,
            **shared,
        )


def possible_scenarios(bones: LandmarkSet) -> tuple[dict[str, Mask], list[str]]:
    """Those of the paper's scenarios that `bones` allow, and why each of the others is skipped."""
    possible: dict[str, Mask] = {}
    skipped = []
    for name, lost in paper_scenarios(bones).items():
        same = [other for other, mask in possible.items() if np.array_equal(mask, lost)]
        if not lost.any():
            skipped.append(f"{name} removes no landmark")
        elif same:
            skipped.append(f"{name} is the same as {same[0]}")
        elif not _fixes_a_pose(bones, ~lost):
            skipped.append(f"{name} leaves too little to align")
        else:
            possible[name] = lost
    if not possible:
        raise RemorphError(
            f"None of the paper's scenarios suits these landmarks: {'; '.join(skipped)}. "
            "Give scenarios of your own, such as 1-2."
        )
    return possible, skipped


def _fixes_a_pose(bones: LandmarkSet, kept: Mask) -> bool:
    try:
        require_spread(bones.coords[:, kept], bones.ids)
    except RemorphError:
        return False
    return True


def protocol_ratios(fragment: pd.DataFrame, paper: pd.DataFrame) -> pd.DataFrame:
    """The error in place on a fragment, as a multiple of the same under the paper's protocol.

    Both arguments are scores of the same specimens. The rows are those of `paired_ratios`.
    """
    tables = []
    for method, rows in fragment.groupby("method", sort=False):
        baseline = paper[paper["method"] == method].assign(method="")
        ratios = paired_ratios(pd.concat([rows, baseline], ignore_index=True), baseline="")
        tables.append(ratios[ratios["method"] == method])
    return pd.concat(tables, ignore_index=True)
