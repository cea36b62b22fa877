"""A collection of measured bone fragments. Measures keep the column names of the AMAAZE tables."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from remorph_nb.errors import RemorphError, listed
from remorph_nb.fragments.splits import held_out
from remorph_nb.landmarks import Indices

ANGLE_MEASURES = ["Mean", "Median", "STD", "Max", "Min", "Range"]
CURVE_MEASURES = ["ArcLength", "EuclideanLength", "ArcAngle"]
BREAK_MEASURES = ANGLE_MEASURES + CURVE_MEASURES
EXTENTS = ["Bounding Box Dim1", "Bounding Box Dim2", "Bounding Box Dim3"]
MESH_MEASURES = ["Surface Area", "Volume", *EXTENTS]
# Each category of a break is stored as 0 or 1; these are the names of the two values.
CATEGORIES = {
    "interior_edge": ("endosteal", "break"),
    "Interrupted": ("False", "True"),
    "ridge_notch": ("False", "True"),
    "interior_notch": ("False", "True"),
}
YES_NO_COLUMNS = CATEGORIES | {"trab": ("False", "True")}
BREAK_COLUMNS = ["Count", *BREAK_MEASURES, *CATEGORIES]
FRAGMENT_COLUMNS = ["trab", *MESH_MEASURES]
FEWEST_PER_AGENT = 4


@dataclass(frozen=True, repr=False)
class Assemblage:
    """Fragments and their breaks, kept sorted so that the order of rows never matters.

    Attributes
    ----------
    fragments : DataFrame
        Indexed by ``Specimen``: `FRAGMENT_COLUMNS` and, where known, ``agent``, ``bone`` (the
        highest grouping) and ``species``. No other column is ever a feature.
    breaks : DataFrame
        Indexed by ``Specimen`` and ``BreakNo``: `BREAK_COLUMNS`, with categories as 0 or 1.
    description : str
        Where the data come from.
    cautions : tuple of str
        What a reader of the results must know about the data.
    label : str
        A short name for titles and tables.
    """

    fragments: pd.DataFrame
    breaks: pd.DataFrame
    description: str = ""
    cautions: tuple[str, ...] = ()
    simulated: bool = False
    label: str = "unnamed fragments"

    def __post_init__(self) -> None:
        object.__setattr__(self, "fragments", self.fragments.sort_index())
        object.__setattr__(self, "breaks", self.breaks.sort_index())
        alone = self.fragments.index.symmetric_difference(self.breaks.index.unique("Specimen"))
        if len(alone):
            raise RemorphError(
                f"Each fragment needs breaks and each break a fragment: check {listed(alone)}."
            )

    def __len__(self) -> int:
        return len(self.fragments)

    def __repr__(self) -> str:
        return f"Assemblage of {len(self)} fragments with {len(self.breaks)} breaks"

    @property
    def owners(self) -> Indices:
        """The position in `fragments` of each break's fragment, (breaks,)."""
        return self.fragments.index.get_indexer(self.breaks.index.get_level_values("Specimen"))

    @property
    def splits(self) -> list[str]:
        """The units by which it can be split, the highest last."""
        return ["fragment", "bone"] if "bone" in self.fragments else ["fragment"]

    def groups(self, split: str | None = None) -> Indices:
        """Number each fragment's unit, (fragments,). By default the unit is the highest given."""
        split = split or self.splits[-1]
        if split not in self.splits:
            raise RemorphError(
                f"Cannot split by {split!r}. Choose 'fragment', or 'bone' if a column headed "
                "Bone, Feeding, Individual or Group says which fragments belong together."
            )
        units = self.fragments["bone"] if split == "bone" else self.fragments.index
        return pd.factorize(units, sort=True)[0]

    def agents(self) -> tuple[list[str], Indices]:
        """The agents' names and each fragment's number among them, if they can be learnt from."""
        if "agent" not in self.fragments:
            raise RemorphError(
                "Training needs fragments of known origin. Add a column headed Agent, or "
                "classify these fragments as a new assemblage."
            )
        agent = self.fragments["agent"]
        if agent.isna().any():
            raise RemorphError(
                f"No agent is given for {listed(agent.index[agent.isna()])}. "
                "Fill it in, or move these fragments to a new assemblage."
            )
        codes, names = pd.factorize(agent, sort=True)
        if len(names) < 2:
            raise RemorphError(
                f"Every fragment ({listed(agent.index, 3)}) has the agent {names[0]!r}. "
                "Training needs fragments of at least two agents."
            )
        for rare in names[np.bincount(codes) < FEWEST_PER_AGENT]:
            raise RemorphError(
                f"Only {listed(agent.index[agent == rare])} have the agent {rare!r}, and training "
                f"needs {FEWEST_PER_AGENT} fragments of each. Check the spelling, or remove them."
            )
        return list(names), codes

    def subset(self, keep: pd.Series | np.ndarray) -> "Assemblage":
        """The fragments where the mask `keep` (fragments,) is true, with their breaks."""
        keep = np.asarray(keep, dtype=bool)
        return replace(self, fragments=self.fragments[keep], breaks=self.breaks[keep[self.owners]])

    def set_aside(self, seed: int = 0) -> "tuple[Assemblage, Assemblage] | None":
        """The rest and a quarter of the groups; None if the rest could not be learnt from."""
        agents, groups = self.agents()[1], self.groups()
        aside = held_out(groups, agents, seed)
        rest = pd.Series(groups[~aside]).groupby(agents[~aside])
        if rest.size().min() < FEWEST_PER_AGENT or rest.nunique().min() < 2:
            return None
        return self.subset(~aside), replace(self.subset(aside), label=f"a part of {self.label}")

    def table(self) -> pd.DataFrame:
        """A row per break with its fragment's columns, in the layout that can be read back."""
        table = self.breaks.join(self.fragments).reset_index()
        for name, words in YES_NO_COLUMNS.items():
            if name in table:
                table[name] = table[name].map(dict(enumerate(words)))
        return table

    def summary(self) -> pd.DataFrame:
        """Numbers of fragments, breaks and bones, by agent and species as far as they are known."""
        table = self.fragments.assign(breaks=np.bincount(self.owners))
        table["agent"] = table.get("agent", "unknown")
        counts = {"fragments": ("breaks", "size"), "breaks": ("breaks", "sum")}
        if "bone" in table:
            counts["bones"] = ("bone", "nunique")
        keys = [key for key in ("agent", "species") if key in table]
        return table.groupby(keys, dropna=False).agg(**counts).reset_index()
