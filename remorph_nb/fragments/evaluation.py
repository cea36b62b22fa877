"""Accuracy over repeated 75/25 splits by fragment or by bone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.fragments.assemblage import Assemblage
from remorph_nb.fragments.classifiers import CLASSIFIERS, NETWORK, checks_skipped, fit_and_predict
from remorph_nb.fragments.design import Design
from remorph_nb.fragments.features import FEATURE_SETS, LEVELS
from remorph_nb.fragments.splits import held_out, vote
from remorph_nb.fragments.two_level import TwoLevelClassifier
from remorph_nb.landmarks import Floats, Indices
from remorph_nb.runner import Piece, repeat

DEFAULT = "default"
NAMES = {DEFAULT: "Default (two-level)"} | CLASSIFIERS
PAPER_REPEATS = 300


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
        """A row per run, in percent.

        ``sd`` is the accuracy's spread from split to split, and ``standard_error`` is how far
        its mean may move with other splits of the same fragments.
        """
        rows = []
        for run, counts in self.confusions.items():
            right = np.diagonal(counts, axis1=1, axis2=2)
            accuracy = 100 * right.sum(axis=1) / counts.sum(axis=(1, 2))
            spread = accuracy.std() if run.repeats > 1 else np.nan
            rows.append(
                {name: getattr(run, name) for name in ("level", "split", "features", "classifier")}
                | {
                    "accuracy": accuracy.mean(),
                    "balanced_accuracy": 100 * (right / counts.sum(axis=2)).mean(),
                    "sd": spread,
                    "repeats": run.repeats,
                    "standard_error": spread / np.sqrt(max(run.repeats - 1, 1)),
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
    **running: Any,
) -> Evaluation:
    """Test each run on the same seeded splits. At break level, a fragment's breaks vote.

    `running` takes ``n_jobs``, ``resume`` and ``scheduler``, as `runner.run_tasks` does.
    """
    names, agents = assemblage.agents()
    runs = list(
        dict.fromkeys(replace(run, split=run.split or assemblage.splits[-1]) for run in runs)
    )
    features = sorted({run.features for run in runs})
    settings = {
        "designs": {name: Design.of(assemblage, name) for name in features},
        "units": {run.split: assemblage.groups(run.split) for run in runs},
        "agents": agents,
        "network": tuple(network),
    }
    cells, counts = [{"choice": run} for run in runs], [run.repeats for run in runs]
    table = repeat(
        _one_split, settings, cells, runs=counts, seed=seed, progress="Splits", **running
    )
    confusions = np.split(np.stack(table["confusion"]), np.cumsum(counts)[:-1])
    baseline = 100 * np.bincount(agents).max() / len(agents)
    return Evaluation(names, dict(zip(runs, confusions, strict=True)), baseline)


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


def _one_split(
    designs: dict[str, Design],
    units: dict[str | None, Indices],
    agents: Indices,
    network: Sequence[int],
    choice: Run,
    seed: int,
) -> Piece:
    design, groups = designs[choice.features], units[choice.split]
    out = held_out(groups, agents, seed)
    train, known, test = design[~out], agents[~out], design[out]
    classify = partial(fit_and_predict, choice.classifier, seed=seed, network=network)
    if choice.classifier == DEFAULT:
        with checks_skipped():
            predicted = TwoLevelClassifier(seed).fit(train, known, groups[~out]).predict(test)
    elif choice.level == "fragment":
        predicted = classify(train.fragments, known, test.fragments)
    else:
        by_break = classify(train.breaks, known[train.owners], test.breaks)
        predicted = vote(by_break, test.owners, seed)
    confusion = np.zeros((agents.max() + 1, agents.max() + 1), dtype=int)
    np.add.at(confusion, (agents[out], predicted), 1)
    return {"confusion": confusion}
