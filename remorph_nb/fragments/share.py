"""The share of an assemblage that one agent broke: prevalence from an imperfect classifier."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from remorph_nb.landmarks import Indices, Mask

# Of the new fragments, at most this share may resemble nothing in the reference.
MOST_UNFAMILIAR = 0.1
# Sensitivity + specificity - 1 (Youden's index) must be above this with 95% confidence.
LEAST_SKILL = 0.1
# A count this many standard errors from what any share would give contradicts the error rates.
MOST_MISFIT = 3.0


@dataclass(frozen=True)
class Share:
    """The share of fragments that one agent broke. All numbers are from 0 to 1.

    Attributes
    ----------
    counted : float
        The share that the classifier gives to the agent, which is biased by its errors.
    estimate, low, high : float
        The share corrected for those errors, and its 95% interval. Where no share can be stated,
        the estimate is NaN and the interval is 0 to 1.
    sensitivity, specificity : float
        Shares of the agent's and of the other reference fragments labelled right when held out.
    withheld : str
        Why no share can be stated; empty if one can.
    """

    counted: float
    estimate: float
    low: float
    high: float
    sensitivity: float
    specificity: float
    withheld: str = ""

    def sentence(self, agent: str) -> str:
        """The result in words."""
        if self.withheld:
            return f"No share of {agent} can be stated. {self.withheld}"
        return (
            f"The share of {agent} is {self.estimate:.0%} (95% interval {self.low:.0%} to "
            f"{self.high:.0%}). That is the {self.counted:.0%} that the classifier calls {agent}, "
            f"corrected for its sensitivity ({self.sensitivity:.0%}) and specificity "
            f"({self.specificity:.0%})."
        )


@dataclass(frozen=True)
class Calls:
    """Whether the classifier names the agent for each fragment, and the fragment's bone, (n,)."""

    named: Mask
    groups: Indices

    @property
    def rate(self) -> float:
        """The share of fragments for which the agent is named."""
        return float(self.named.mean())

    @property
    def n_groups(self) -> int:
        """The number of bones."""
        return len(np.unique(self.groups))

    @property
    def design_effect(self) -> float:
        """How many times the likeness of one bone's fragments multiplies the rate's variance."""
        if self.n_groups == 1 or self.rate in (0, 1):  # it cannot be estimated: a bone counts once
            return len(self.named) / self.n_groups
        between = (np.bincount(self.groups, self.named - self.rate) ** 2).sum()
        between *= self.n_groups / (self.n_groups - 1)
        return max(1.0, between / (len(self.named) * self.named.var()))

    @property
    def cautious_rate(self) -> float:
        """The rate with Agresti and Coull's four added cases, which is never 0 or 1."""
        size = len(self.named) / self.design_effect
        return (size * self.rate + 2) / (size + 4)

    def variance(self, least_design_effect: float = 1.0) -> float:
        """The rate's sampling variance."""
        size = len(self.named) / max(self.design_effect, least_design_effect)
        return self.cautious_rate * (1 - self.cautious_rate) / size


def corrected_share(new: Calls, theirs: Calls, others: Calls, unfamiliar: float = 0.0) -> Share:
    """Rogan and Gladen's estimate, with an interval of the shares that the count does not reject.

    Each share from 0 to 1 is tested against the best fitting one in that range, as in a
    likelihood-ratio interval. So the interval keeps a width when the estimate is 0 or 1.

    Parameters
    ----------
    new : Calls
    theirs, others : Calls
        For held-out reference fragments of the agent, and of all other agents.
    unfamiliar : float
        The share of the new fragments that resemble nothing in the reference.
    """
    hits, false_alarms = theirs.rate, others.rate
    skill, rates = hits - false_alarms, (hits, 1 - false_alarms)

    def withheld(reason: str) -> Share:
        return Share(new.rate, np.nan, 0.0, 1.0, *rates, reason)

    if unfamiliar > MOST_UNFAMILIAR:
        return withheld(
            f"{unfamiliar:.0%} of the fragments resemble nothing in the reference, so its error "
            "rates do not hold for them. Check the unit of length."
        )
    doubt = ndtri(0.95) * np.sqrt(theirs.variance() + others.variance())
    if theirs.cautious_rate - others.cautious_rate - doubt < LEAST_SKILL:
        return withheld(
            f"With a sensitivity of {rates[0]:.0%} and a specificity of {rates[1]:.0%} on "
            f"{len(theirs.named) + len(others.named)} reference fragments, the classifier is not "
            "clearly better than chance. It needs more reference bones or more measures."
        )
    # A dig seldom says which fragments are from one bone, but they are as alike as the reference's.
    likeness = (theirs.design_effect + others.design_effect) / 2
    shares = np.linspace(0, 1, 1001)
    variance = shares**2 * theirs.variance() + (1 - shares) ** 2 * others.variance()
    variance += new.variance(likeness)
    misfit = (new.rate - false_alarms - shares * skill) ** 2 / variance
    if misfit.min() > MOST_MISFIT**2:
        return withheld(
            f"The classifier names that agent for {new.rate:.0%} of the fragments, but any mix of "
            f"the reference's agents would give {false_alarms:.0%} to {hits:.0%}. These fragments "
            "were broken or measured in another way."
        )
    critical = stdtrit(theirs.n_groups + others.n_groups - 2, 0.975)
    low, high = shares[misfit - misfit.min() <= critical**2][[0, -1]].tolist()
    estimate = float(np.clip((new.rate - false_alarms) / skill, low, high))
    return Share(new.rate, estimate, low, high, *rates)
