"""Which measurements the default classifier relies on."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.fragments.assemblage import Assemblage
from remorph_nb.fragments.design import Design
from remorph_nb.fragments.features import family
from remorph_nb.fragments.splits import held_out
from remorph_nb.fragments.two_level import TwoLevelClassifier
from remorph_nb.landmarks import Floats, Indices
from remorph_nb.runner import Piece, repeat


def permutation_importance(
    assemblage: Assemblage,
    features: str = "extended",
    *,
    repeats: int = 20,
    seed: int = 0,
    **running: Any,
) -> pd.DataFrame:
    """Points of accuracy lost when a family of features is shuffled among the test fragments.

    Splits are by the highest grouping. Returns ``family``, the mean ``loss`` and its ``sd``.
    """
    design = Design.of(assemblage, features)
    families = sorted({family(name) for name in design.fragment_names})
    shared = {"design": design, "agents": assemblage.agents()[1], "groups": assemblage.groups()}
    shared["families"] = families
    splits = repeat(_losses, shared, runs=repeats, seed=seed, progress="Importance", **running)
    losses = np.stack(splits["losses"])
    table = pd.DataFrame(
        {"family": families, "loss": losses.mean(axis=0), "sd": losses.std(axis=0)}
    )
    return table.sort_values("loss", ascending=False, kind="stable", ignore_index=True)


def _losses(
    design: Design, agents: Indices, groups: Indices, families: list[str], seed: int
) -> Piece:
    out = held_out(groups, agents, seed)
    model = TwoLevelClassifier(seed).fit(design[~out], agents[~out], groups[~out])
    test, random = design[out], np.random.default_rng(seed)

    def accuracy(shown: Design) -> float:
        return 100 * float(np.mean(model.predict(shown) == agents[out]))

    def shuffled(values: Floats, names: list[str], chosen: str) -> Floats:
        return np.where(
            [family(name) == chosen for name in names], random.permutation(values), values
        )

    damaged = [
        replace(
            test,
            fragments=shuffled(test.fragments, test.fragment_names, chosen),
            breaks=shuffled(test.breaks, test.break_names, chosen),
        )
        for chosen in families
    ]
    return {"losses": accuracy(test) - np.array([accuracy(shown) for shown in damaged])}
