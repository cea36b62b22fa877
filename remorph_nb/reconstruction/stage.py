"""Setting up one damage's rehearsal: who is held out with whom, and what the fossils resemble."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError
from remorph_nb.geometry.rigid import centroid_size
from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.reconstruction.attribution import Attribution
from remorph_nb.reconstruction.damage import Damage
from remorph_nb.reconstruction.held_out import complete_held_out, make_folds
from remorph_nb.reconstruction.methods import make_method
from remorph_nb.reconstruction.references import LEAST_REFERENCES
from remorph_nb.reconstruction.rehearsal import Rehearsal
from remorph_nb.reconstruction.training import LEAST_PRESERVED, TrainingSet, teachers
from remorph_nb.runner import one_thread

FOLDS, LEAST_FOLDS = 10, 3
MOST_SINGLE_FOLDS = 15


class Affinity(NamedTuple):
    """`Attribution.judge` for a damage's fossils, with a column for each group."""

    probability: pd.DataFrame
    typicality: pd.DataFrame
    accuracy: float


class Stage:
    """The rehearsal of one damage, and all else that is computed once for its fossils.

    Parameters
    ----------
    damage : Damage
    settings : dict
        The keywords of `reconstruct`.
    """

    def __init__(self, damage: Damage, settings: dict[str, Any]) -> None:
        self.damage, self.settings = damage, settings
        self._completed: dict[str, Floats] = {}

    @cached_property
    def held_out(self) -> tuple[str, Indices]:
        """What is held out at a time ("individuals", "taxa" or "clusters"), and its codes."""
        references = self.damage.references
        if self.settings["taxon"] == "known":
            return "individuals", references.individuals
        taxa = references.taxa
        return ("clusters", references.clusters) if taxa is None else ("taxa", taxa)

    @cached_property
    def tested(self) -> Mask:
        """The references (specimens,) on which the damage is rehearsed."""
        references, missing = self.damage.references, self.damage.missing
        tested = references.testable & teachers(references.bones.missing, missing)
        if len(set(references.individuals[tested])) < LEAST_REFERENCES - 1:
            raise RemorphError(
                f"Only {tested.sum()} nearly complete references have the landmarks that the "
                "fossil lacks, which is too few to tell the error. Add references."
            )
        return tested

    def _folds(self, units: Indices, tested: Mask) -> Indices:
        # Fits to large samples are slow, and hardly miss the specimens that are held out.
        most = int(np.clip(4000 // len(units), LEAST_FOLDS, FOLDS))
        few = tested.sum() <= MOST_SINGLE_FOLDS
        return make_folds(self.damage.references, units, tested, None if few else most)

    @cached_property
    def folds(self) -> Indices:
        """The fold of each reference; see `make_folds`."""
        return self._folds(self.held_out[1], self.tested)

    @cached_property
    def _training(self) -> TrainingSet:
        return self.damage.references.training_set(self.damage.missing, by_taxon=False)

    def completed_by(self, name: str) -> Floats:
        """The tested references (tested, landmarks, dims) as a method completes them."""
        if name not in self._completed:
            settings = self.settings
            regressor = settings["regressor"] if name == settings["method"] else None
            job = (make_method(name, settings["n_components"], regressor), self.damage.missing)
            (self._completed[name],) = complete_held_out(
                self.damage.references,
                [job],
                self.folds,
                self.tested,
                by_taxon=settings["taxon"] == "new",
            )
        return self._completed[name]

    @cached_property
    def rehearsal(self) -> Rehearsal:
        """The chosen method's errors on the tested references."""
        rows, completed = np.flatnonzero(self.tested), self.completed_by(self.settings["method"])
        with one_thread():
            return Rehearsal(
                self.damage.references.bones.coords[rows],
                completed,
                self.damage.missing,
                rows,
                self.folds[rows],
                self.held_out[1][rows],
                self._training.comparable,
                by_taxon=self.settings["taxon"] == "new",
                doubt=self._training.doubt,
            )

    def worst_group(self) -> tuple[str, float]:
        """The group with the greatest median error, and that error as a share of centroid size."""
        labels, rehearsal = self.damage.references.labels, self.rehearsal
        kind = self.held_out[0]
        if kind == "clusters":
            sizes = pd.Series(rehearsal.units).groupby(rehearsal.units).transform("size")
            names = np.array([f"a cluster of {size}" for size in sizes])
            groups: Any = rehearsal.units
        elif labels is not None and any(labels):
            names = groups = np.where(labels == "", "unnamed", labels)[rehearsal.rows]
        else:
            return "", np.nan
        shares = rehearsal.errors["error_in_place"] / centroid_size(rehearsal.completed)
        medians = pd.Series(shares).groupby(groups).transform("median")
        return str(names[medians.argmax()]), float(medians.max())

    @cached_property
    def parts(self) -> tuple[Mask, Floats, Floats]:
        """The references that have the preserved part, their parts, and the fossils' own.

        Semilandmarks are placed alike on all of them.
        """
        bones, preserved = self.damage.references.bones, ~self.damage.missing
        rows = 1 - bones.missing[:, preserved].mean(axis=1) >= LEAST_PRESERVED
        rows[self.damage.own_rows] = False
        training = self._training
        # The fossils are respaced as the references are, since that smooths their noise a little.
        known, fossils = (
            training.comparable(training.as_fossils(coords[:, preserved]))
            for coords in (bones.coords[rows], self.damage.coords)
        )
        return rows, known, fossils

    @cached_property
    def affinity(self) -> Affinity:
        """How the fossils compare with each named group or, without names, with each cluster."""
        references = self.damage.references
        with one_thread():
            rows, known, fossils = self.parts
            labels = references.labels
            if labels is not None and (rows & (labels != "")).sum() >= LEAST_REFERENCES:
                compared = rows & (labels != "")
            else:
                labels, compared = references.clusters, rows & references.testable
            names, groups = np.unique(labels[compared], return_inverse=True)
            folds = self._folds(references.individuals, compared)[compared]
            model = Attribution(known[compared[rows]], groups, folds)
            tables = (pd.DataFrame(table, columns=names) for table in model.judge(fossils))
        return Affinity(next(tables), next(tables), model.accuracy)
