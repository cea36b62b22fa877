"""The reference sample, with all that is settled about it before any fossil is seen."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage

from remorph_nb.errors import RemorphError, listed, numbered, unknown
from remorph_nb.geometry.pca import leading_components
from remorph_nb.geometry.procrustes import consensus, standardize
from remorph_nb.geometry.symmetry import among, choose_partners
from remorph_nb.landmarks import Indices, Landmarks, LandmarkSet, Mask, as_landmarks
from remorph_nb.reconstruction.gaps import GapFiller
from remorph_nb.reconstruction.methods.base import Method
from remorph_nb.reconstruction.methods.mirror import with_pairs
from remorph_nb.reconstruction.screening import Screened, screen_references
from remorph_nb.reconstruction.semilandmarks import Semilandmarks, find_semilandmarks
from remorph_nb.reconstruction.training import TrainingSet
from remorph_nb.tables.vocabulary import TAXON_HEADINGS, known_labels, matching_headings

LEAST_REFERENCES, MOST_REFERENCES = 5, 5000
CLUSTERS, LARGEST_CLUSTER = 4, 0.6  # more clusters are made until none has a greater share


@dataclass(frozen=True)
class References:
    """Screened references, their taxa and their semilandmarks.

    Attributes
    ----------
    screened : Screened
    labels : str ndarray (specimens,) or None
        Each specimen's taxon; empty where it is unknown.
    group_column : str or None
        The metadata column that the labels came from.
    semilandmarks : Semilandmarks
    partners : int ndarray (landmarks,) or None
        Each landmark's counterpart on the other side, if the form is symmetric.
    """

    screened: Screened
    labels: np.ndarray | None
    group_column: str | None
    semilandmarks: Semilandmarks
    partners: Indices | None = None

    @property
    def bones(self) -> LandmarkSet:
        """The specimens, all of one side."""
        return self.screened.bones

    @property
    def testable(self) -> Mask:
        """The specimens (specimens,) that are whole enough to be broken on purpose."""
        count = self.bones.shape[1]
        return self.bones.missing.sum(axis=1) <= min(max(2, count // 10), count // 5)

    @property
    def individuals(self) -> Indices:
        """A code (specimens,) for each animal."""
        return self.screened.individuals

    @cached_property
    def taxa(self) -> Indices | None:
        """A code (specimens,) for each named group; None unless there are two to hold out."""
        if self.labels is None:
            return None
        codes = np.unique(self.labels, return_inverse=True)[1]
        codes = np.where(self.labels == "", len(codes) + self.individuals, codes)
        sizes = np.bincount(codes[self.testable])
        if len(set(self.labels) - {""}) < 2 or sizes.sum() - sizes.max() < LEAST_REFERENCES - 1:
            return None
        return self._by_individual(codes)

    @cached_property
    def clusters(self) -> Indices:
        """Ward clusters (specimens,) of the testable shapes, to stand in for unnamed taxa.

        Each other specimen is a cluster of its own.
        """
        testable = self.testable
        coords = self.bones.coords[testable]
        coords = GapFiller(coords).filled if np.isnan(coords).any() else coords
        shapes = consensus(standardize(coords, scale=True))[0].reshape(len(coords), -1)
        scores = leading_components(shapes, len(shapes), 30)
        codes = len(testable) + np.arange(len(testable))
        if scores.shape[1]:
            tree = linkage(scores, "ward")
            largest = min(LARGEST_CLUSTER * len(coords), len(coords) - LEAST_REFERENCES + 1)
            for count in range(CLUSTERS, len(coords) + 1):
                codes[testable] = fcluster(tree, count, "maxclust") - 1
                if np.bincount(codes[testable]).max() <= largest:
                    break
        return self._by_individual(codes)

    def _by_individual(self, codes: Indices) -> Indices:
        """Give all specimens of an animal one code."""
        return pd.Series(codes).groupby(self.individuals).transform("min").to_numpy()

    def tuning_units(self, by_taxon: bool) -> Indices:
        """Codes (ways, specimens) of what is held out together; see `Method.fit`."""
        taxa = self.taxa if by_taxon else None
        return np.array([self.individuals] if taxa is None else [self.individuals, taxa])

    def training_set(self, missing: Mask, by_taxon: bool) -> TrainingSet:
        """All the references, ready to teach one pattern of damage."""
        units = self.tuning_units(by_taxon)
        return TrainingSet(self.bones.coords, missing, units, self.semilandmarks)

    def paired(self, method: Method, missing: Mask) -> Method:
        """`method`, told of any symmetry, for one pattern of damage."""
        if self.partners is None:
            return method
        curves, surface = self.semilandmarks.adrift(missing)
        return with_pairs(method, self.partners, respaced=bool(curves or surface.any()))

    def subset(self, rows: Mask, used: Mask | None = None) -> "References":
        """Some of the specimens, with only the `used` landmarks."""
        if rows.all() and (used is None or used.all()):
            return self  # so that what is cached is shared
        screened, semilandmarks, partners = self.screened[rows], self.semilandmarks, self.partners
        if used is not None and not used.all():
            bones, template = screened.bones.select(used), screened.template[used]
            screened = replace(screened, bones=bones, template=template)
            semilandmarks = semilandmarks.select(used)
            partners = None if partners is None else among(partners, used)
        labels = None if self.labels is None else self.labels[rows]
        return References(screened, labels, self.group_column, semilandmarks, partners)

    def require_enough(self, context: str = "The reference") -> None:
        """Stop unless there are enough animals, complete or nearly so, to learn from."""
        ids = np.array(self.bones.ids)[self.testable]
        ids = ids[np.sort(np.unique(self.individuals[self.testable], return_index=True)[1])]
        if len(ids) < LEAST_REFERENCES:
            raise RemorphError(
                f"{context} has {len(ids)} complete or nearly complete specimens of different "
                f"animals ({listed(ids) or 'none'}), and at least {LEAST_REFERENCES} are needed. "
                "Add specimens, or leave out the landmarks that most lack."
            )


def prepare_references(
    data: Landmarks,
    groups: Any = None,
    semilandmarks: Any = "auto",
    confirm: bool = False,
    pairs: Any = "auto",
) -> References:
    """Screen a sample, and find its taxa, semilandmarks and pairs; see `reconstruct`."""
    bones = as_landmarks(data)
    if len(bones) > MOST_REFERENCES:
        raise RemorphError(
            f"There are {len(bones)} references, and the limit is {MOST_REFERENCES}. More hardly "
            "lower the error: give a sample of them."
        )
    labels, column = group_labels(bones, groups)
    screened = screen_references(bones, confirm)
    if (unseen := screened.bones.missing.all(axis=0)).any():
        raise RemorphError(
            f"No reference has landmark {numbered(np.flatnonzero(unseen))}. Add references that "
            "do, or leave it out."
        )
    found = find_semilandmarks(screened.bones, screened.template, semilandmarks)
    partners = choose_partners(screened.bones, screened.template, pairs)
    references = References(screened, labels, column, found, partners)
    references.require_enough()
    return references


def group_labels(bones: LandmarkSet, groups: Any) -> tuple[np.ndarray | None, str | None]:
    """A text label per specimen, empty where unknown, and the metadata column that holds them.

    Parameters
    ----------
    groups : labels (specimens,), a metadata column, "auto", "none" or None
        "auto" takes a column headed group, taxon, genus or species, if there is one.
    """
    column = None
    if isinstance(groups, str):
        columns, word = bones.metadata.columns, groups.strip().casefold()
        found = [groups] if groups in columns else matching_headings(columns, [groups])
        if word == "auto" and not found:
            named = matching_headings(columns, TAXON_HEADINGS)
            found = sorted(named, key=lambda name: known_labels(bones.metadata[name]).nunique() < 2)
        if not found and word not in ("auto", "none", ""):
            raise unknown("metadata column", groups, columns)
        column = str(found[0]) if found else None
        groups = bones.metadata[found[0]] if found else None
    if groups is None:
        return None, None
    labels = known_labels(pd.Series(list(groups), dtype=object))
    if len(labels) != len(bones):
        raise RemorphError(f"There are {len(labels)} group labels for {len(bones)} specimens.")
    return np.char.strip(labels.where(labels.notna(), "").to_numpy(dtype=str)), column
