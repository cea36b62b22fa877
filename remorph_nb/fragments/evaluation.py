"""Accuracy over repeated 75/25 splits by fragment or by bone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.fragments.assemblage import Assemblage
from remorph_nb.fragments.classifiers import CLASSIFIERS, NETWORK, checks_skipped, fit_and_predict
from remorph_nb.fragments.design import Design
from remorph_nb.fragments.features import FEATURE_SETS, LEVELS
from remorph_nb.fragments.splits import held_out, repeat_seeds, vote
from remorph_nb.fragments.two_level import TwoLevelClassifier
from remorph_nb.landmarks import Floats, Indices
from remorph_nb.runner import Piece, run_tasks

DEFAULT = "default"
NAMES = {DEFAULT: "Default (two-level)"} | CLASSIFIERS
PAPER_REPEATS = 300
REPEATS_PER_TASK = 5


@dataclass(frozen=True)
class Run:
    """One way to classify, and how often to test it. `split` None is the highest grouping."""

    classifier: str = DEFAULT
    features: str = "extended"
    level: str = "fragment"
    split: str | None = None
    repeats: int = 30

    def __post_init__(self) -> None:
        if self.classifier not in NAMES:
            raise unknown("classifier", self.classifier, NAMES)
        if self.level not in LEVELS:
            raise unknown("level", self.level, LEVELS)
        if (self.classifier, self.level) == (DEFAULT, "break"):
            raise RemorphError("The default classifier labels whole fragments: use that level.")


@dataclass(frozen=True)
class Evaluation:
    """Counts of test fragments, (repeats, true agent, predicted agent), for each run."""

    agents: list[str]
    confusions: dict[Run, np.ndarray]
    baseline: float  # the percentage that naming the commonest agent gets right

    def table(self) -> pd.DataFrame:
        """A row per run, in percent. ``sd`` is the accuracy's spread from split to split."""
        rows = []
        for run, counts in self.confusions.items():
            right = np.diagonal(counts, axis1=1, axis2=2)
            accuracy = 100 * right.sum(axis=1) / counts.sum(axis=(1, 2))
            rows.append(
                {name: getattr(run, name) for name in ("level", "split", "features", "classifier")}
                | {
                    "accuracy": accuracy.mean(),
                    "balanced_accuracy": 100 * (right / counts.sum(axis=2)).mean(),
                    "sd": accuracy.std() if run.repeats > 1 else np.nan,
                    "repeats": run.repeats,
                }
            )
        return pd.DataFrame(rows)

    def accuracy(self, **choice: str) -> float:
        """The mean accuracy in percent of the one run that `choice` names."""
        return float(self.table()["accuracy"].iloc[list(self.confusions).index(self._run(choice))])

    def confusion(self, **choice: str) -> pd.DataFrame:
        """The percentage of each true agent's fragments (rows) given to each agent (columns)."""
        counts = self.confusions[self._run(choice)]
        shares: Floats = 100 * (counts / counts.sum(axis=2, keepdims=True)).mean(axis=0)
        return pd.DataFrame(shares, self.agents, self.agents)

    def _run(self, choice: dict[str, str]) -> Run:
        runs = [run for run in self.confusions if replace(run, **choice) == run]  # type: ignore[arg-type]
        if len(runs) != 1:
            raise RemorphError(f"{len(runs)} runs match {choice}. Name one row of the table.")
        return runs[0]


def evaluate(
    assemblage: Assemblage,
    runs: Iterable[Run] = (Run(),),
    *,
    seed: int = 0,
    network: Sequence[int] = NETWORK,
    n_jobs: int = -1,
    resume: str | Path | None = None,
) -> Evaluation:
    """Test each run on the same seeded splits. At break level, a fragment's breaks vote."""
    names, agents = assemblage.agents()
    runs = list(
        dict.fromkeys(replace(run, split=run.split or assemblage.splits[-1]) for run in runs)
    )
    designs = {name: Design.of(assemblage, name) for name in {run.features for run in runs}}
    seeds = repeat_seeds(seed, max(run.repeats for run in runs))
    repeat_seeds(seed, min(run.repeats for run in runs))
    blocks = [(run, start) for run in runs for start in range(0, run.repeats, REPEATS_PER_TASK)]
    groups = {split: assemblage.groups(split) for split in {run.split for run in runs}}
    tasks = [
        {
            "design": designs[run.features],
            "agents": agents,
            "groups": groups[run.split],
            "classifier": run.classifier,
            "level": run.level,
            "network": tuple(network),
            "seeds": seeds[start : min(start + REPEATS_PER_TASK, run.repeats)],
        }
        for run, start in blocks
    ]
    pieces = run_tasks(_test_splits, tasks, n_jobs=n_jobs, progress="Splits", resume=resume)
    counts: dict[Run, list[np.ndarray]] = {run: [] for run in runs}
    for (run, _), piece in zip(blocks, pieces, strict=True):
        counts[run].extend(piece["confusions"])
    baseline = 100 * np.bincount(agents).max() / len(agents)
    return Evaluation(names, {run: np.array(counts[run]) for run in runs}, baseline)


def protocol(assemblage: Assemblage, repeats: int = 30, full: bool = False) -> list[Run]:
    """The paper's seven classifiers at both levels, then each feature set under each split.

    In full, every run has 300 repeats. Otherwise only the RBF SVM and the default try all feature
    sets, and fits that take long get a tenth of `repeats`.
    """
    runs = [Run(name, "published", level, "fragment") for level in LEVELS for name in CLASSIFIERS]
    for split, features in product(assemblage.splits, FEATURE_SETS):
        by_fragment = NAMES if full else ("rbf_svm", DEFAULT)
        runs += [Run(name, features, "fragment", split) for name in by_fragment]
        runs.append(Run("rbf_svm" if full else "lda", features, "break", split))

    def count(run: Run) -> int:
        slow = run.classifier in ("random_forest", "neural_network") or (
            run.level == "break" and run.classifier.endswith("svm")
        )
        return PAPER_REPEATS if full else min(repeats, max(2, repeats // 10)) if slow else repeats

    return [replace(run, repeats=count(run)) for run in dict.fromkeys(runs)]


def _test_splits(
    design: Design,
    agents: Indices,
    groups: Indices,
    classifier: str,
    level: str,
    network: Sequence[int],
    seeds: list[int],
) -> Piece:
    confusions = np.zeros((len(seeds), agents.max() + 1, agents.max() + 1), dtype=int)
    for counts, seed in zip(confusions, seeds, strict=True):
        out = held_out(groups, agents, seed)
        train, known, test = design[~out], agents[~out], design[out]
        if classifier == DEFAULT:
            with checks_skipped():
                predicted = TwoLevelClassifier(seed).fit(train, known, groups[~out]).predict(test)
        elif level == "fragment":
            predicted = fit_and_predict(
                classifier, train.fragments, known, test.fragments, seed=seed, network=network
            )
        else:
            by_break = fit_and_predict(
                classifier,
                train.breaks,
                known[train.owners],
                test.breaks,
                seed=seed,
                network=network,
            )
            predicted = vote(by_break, test.owners, seed)
        np.add.at(counts, (agents[out], predicted), 1)
    return {"confusions": confusions}
