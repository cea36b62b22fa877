"""Classifying a new assemblage, and estimating the share that one agent broke."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from remorph_nb.errors import RemorphError, listed, unknown
from remorph_nb.fragments.assemblage import BREAK_COLUMNS, FRAGMENT_COLUMNS, Assemblage
from remorph_nb.fragments.design import Design
from remorph_nb.fragments.splits import held_out
from remorph_nb.fragments.two_level import TwoLevelClassifier
from remorph_nb.landmarks import Floats, Indices, Mask

DRAWS = 20_000
# A fragment is unfamiliar when it lies this many times farther from the reference than 99% of
# reference fragments lie from each other.
UNFAMILIAR = 1.25


@dataclass(frozen=True)
class Share:
    """The share of fragments that one agent broke. All values are from 0 to 1.

    Attributes
    ----------
    counted : float
        The share that the classifier gives to the agent.
    estimate, low, high : float
        The share corrected for the classifier's errors, and its 95% interval. If the classifier
        is not clearly better than chance, the estimate is NaN and the interval is 0 to 1.
    sensitivity, specificity : float
        Shares of the agent's and of the other reference fragments labelled right when held out.
    """

    counted: float
    estimate: float
    low: float
    high: float
    sensitivity: float
    specificity: float

    def sentence(self, agent: str) -> str:
        """The result in words."""
        counted = f"The classifier calls {self.counted:.0%} of the fragments {agent}."
        if np.isnan(self.estimate):
            return f"{counted} It is not clearly better than chance, so the true share is unknown."
        return (
            f"{counted} Corrected for its sensitivity ({self.sensitivity:.0%}) and specificity "
            f"({self.specificity:.0%}), the share is {self.estimate:.0%} "
            f"(95% interval {self.low:.0%} to {self.high:.0%})."
        )


@dataclass(frozen=True)
class Classification:
    """What `classify_assemblage` found.

    Attributes
    ----------
    fragments : DataFrame
        Per new fragment: ``p_<agent>`` for each agent, ``predicted`` and ``unfamiliar``.
    reliability : DataFrame
        Held-out reference fragments in bins: ``stated`` probability and ``observed`` share.
    """

    fragments: pd.DataFrame
    agent: str
    share: Share
    reliability: pd.DataFrame
    cautions: tuple[str, ...]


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
    known, fresh = (
        Design.of(reference, features, like=new),
        Design.of(new, features, like=reference),
    )
    model = TwoLevelClassifier(seed).fit(known, agents, groups)
    probabilities = model.predict_proba(fresh)
    predicted = probabilities.argmax(axis=1)
    table = pd.DataFrame(probabilities, new.fragments.index, [f"p_{name}" for name in names])
    table = table.assign(predicted=np.array(names)[predicted], unfamiliar=_unfamiliar(model, fresh))
    truth, called = agents == target, model.held_out_.argmax(axis=1) == target
    share = corrected_share(predicted == target, new.groups(), called, truth, groups, seed)
    reliability = _reliability(model.held_out_[:, target], truth)
    return Classification(table, agent, share, reliability, _cautions(reference, new, table))


def corrected_share(
    new_calls: Mask, new_groups: Indices, calls: Mask, truth: Mask, groups: Indices, seed: int = 0
) -> Share:
    """Rogan and Gladen's correction of the share of `new_calls`, by held-out `calls` and `truth`.

    The interval carries the sampling error of the counted share and of both error rates.
    """
    random = np.random.default_rng(seed)
    samples = (
        (new_calls, new_groups),
        (calls[truth], groups[truth]),
        (calls[~truth], groups[~truth]),
    )
    counted, hits, false_alarms = (float(called.mean()) for called, _ in samples)
    shares, hit_draws, alarm_draws = (_plausible_rates(*sample, random) for sample in samples)
    if np.mean(hit_draws > alarm_draws) < 0.975:
        return Share(counted, np.nan, 0.0, 1.0, hits, 1 - false_alarms)
    estimate = np.clip((counted - false_alarms) / (hits - false_alarms), 0, 1)
    draws = np.clip((shares - alarm_draws) / (hit_draws - alarm_draws), 0, 1)
    low, high = np.quantile(draws, [0.025, 0.975])
    low, high = min(low, estimate), max(high, estimate)
    return Share(counted, float(estimate), float(low), float(high), hits, 1 - false_alarms)


def _plausible_rates(events: Mask, groups: Indices, random: np.random.Generator) -> Floats:
    """Jeffreys draws of a rate, with the sample shrunk for the likeness within groups."""
    rate, count, n_groups = events.mean(), len(events), len(np.unique(groups))
    if 0 < rate < 1 and n_groups > 1:
        between = (np.bincount(groups, events - rate) ** 2).sum() * n_groups / (n_groups - 1)
        size = count / max(1, between / (count * rate * (1 - rate)))
    else:
        size = n_groups  # the likeness cannot be estimated, so each group counts once
    return random.beta(size * rate + 0.5, size * (1 - rate) + 0.5, DRAWS)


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

    cautions = [caution for caution in new.cautions if caution not in reference.cautions]
    if lacking := sorted(recorded(reference) - recorded(new)):
        cautions.append(f"The new fragments lack {listed(lacking, 20)}: trained without them.")
    if len(odd := table.index[table["unfamiliar"]]):
        cautions.append(
            f"{len(odd)} of {len(table)} fragments resemble nothing in the reference "
            f"({listed(odd)}). Do not trust their probabilities, and check that lengths are in mm."
        )
    return tuple(cautions)
