"""Classifying a new assemblage, and estimating the share that one agent broke."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from remorph_nb.errors import RemorphError, listed, unknown
from remorph_nb.fragments.assemblage import BREAK_COLUMNS, FRAGMENT_COLUMNS, Assemblage
from remorph_nb.fragments.design import Design
from remorph_nb.fragments.share import Calls, Share, corrected_share
from remorph_nb.fragments.splits import held_out
from remorph_nb.fragments.two_level import TwoLevelClassifier
from remorph_nb.landmarks import Floats, Mask

# A fragment is unfamiliar when it lies this many times farther from the reference than 99% of
# reference fragments lie from each other.
UNFAMILIAR = 1.25


@dataclass(frozen=True)
class Classification:
    """What `classify_assemblage` found.

    Attributes
    ----------
    fragments : DataFrame
        Per new fragment: ``p_<agent>`` for each agent, ``predicted`` and ``unfamiliar``.
    reliability : DataFrame
        Held-out reference fragments in bins: ``stated`` probability and ``observed`` share.
    reference, assemblage : str
        The names of the fragments of known origin, and of the new ones.
    """

    fragments: pd.DataFrame
    agent: str
    share: Share
    reliability: pd.DataFrame
    cautions: tuple[str, ...]
    reference: str
    assemblage: str

    def share_table(self) -> pd.DataFrame:
        """The share as one row, with all that a reader needs to judge it."""
        share = self.share
        row = {
            "assemblage": self.assemblage,
            "fragments": len(self.fragments),
            "agent": self.agent,
            "share": share.estimate,
            "low_95": np.nan if share.withheld else share.low,
            "high_95": np.nan if share.withheld else share.high,
            "sensitivity": share.sensitivity,
            "specificity": share.specificity,
            "reference": self.reference,
            "cautions": " ".join([share.withheld, *self.cautions]).strip(),
        }
        return pd.DataFrame([row])


def classify_assemblage(
    reference: Assemblage,
    new: Assemblage,
    *,
    agent: str = "hominin",
    features: str = "extended",
    seed: int = 0,
) -> Classification:
    """Train the default classifier on `reference`, and apply it to `new`.

    Only the measures that both have are used. Probabilities assume the reference's mix of agents;
    the corrected share does not.
    """
    names, agents = reference.agents()
    if agent not in names:
        raise unknown("agent", agent, names)
    if len(both := new.fragments.index.intersection(reference.fragments.index)):
        raise RemorphError(
            f"{listed(both)} are in the reference too, so the classifier has seen their answers. "
            "Remove them from one side, or rename them if they are other fragments."
        )
    target, groups = names.index(agent), reference.groups()
    held_out(groups, agents, seed)  # error rates need each agent in more than one group
    known, fresh = Design.of(reference, features), Design.of(new, features)
    known, fresh = known.shared_with(fresh), fresh.shared_with(known)
    model = TwoLevelClassifier(seed).fit(known, agents, groups)
    probabilities = model.predict_proba(fresh)
    predicted = probabilities.argmax(axis=1)
    table = pd.DataFrame(probabilities, new.fragments.index, [f"p_{name}" for name in names])
    table = table.assign(predicted=np.array(names)[predicted], unfamiliar=_unfamiliar(model, fresh))
    truth, called = agents == target, model.held_out_.argmax(axis=1) == target
    share = corrected_share(
        Calls(predicted == target, new.groups()),
        Calls(called[truth], groups[truth]),
        Calls(called[~truth], groups[~truth]),
        table["unfamiliar"].mean(),
    )
    reliability = _reliability(model.held_out_[:, target], truth)
    cautions = _cautions(reference, new, table)
    return Classification(table, agent, share, reliability, cautions, reference.label, new.label)


def _unfamiliar(model: TwoLevelClassifier, new: Design) -> Mask:
    search = NearestNeighbors(n_neighbors=1).fit(model.fragments_)
    usual = np.quantile(search.kneighbors()[0], 0.99)
    distances = search.kneighbors(model.fragment_scaler_.transform(new.fragments))[0][:, 0]
    return distances > UNFAMILIAR * usual


def _reliability(stated: Floats, truth: Mask) -> pd.DataFrame:
    bins = pd.DataFrame({"stated": stated, "observed": truth}).groupby(np.minimum(stated // 0.2, 4))
    return bins.mean().assign(fragments=bins.size()).reset_index(drop=True)


def _cautions(reference: Assemblage, new: Assemblage, table: pd.DataFrame) -> tuple[str, ...]:
    def recorded(assemblage: Assemblage) -> set[str]:
        whole = assemblage.fragments.filter(FRAGMENT_COLUMNS).dropna(axis=1)
        return {*whole, *assemblage.breaks.filter(BREAK_COLUMNS).dropna(axis=1)}

    cautions = list(dict.fromkeys([*new.cautions, *reference.cautions]))
    if reference.simulated:
        cautions.append("The reference is simulated: this result says nothing about real bones.")
    if "bone" not in reference.fragments:
        cautions.append(
            "The reference does not say which fragments come from one bone, so its error rates "
            "may be too low and the interval too narrow."
        )
    if lacking := sorted(recorded(reference) - recorded(new)):
        cautions.append(f"The new fragments lack {listed(lacking, 20)}: trained without them.")
    if len(odd := table.index[table["unfamiliar"]]):
        cautions.append(
            f"{len(odd)} of {len(table)} fragments resemble nothing in the reference "
            f"({listed(odd)}). Do not trust their probabilities, and check the unit of length."
        )
    return tuple(cautions)
