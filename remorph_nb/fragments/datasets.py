"""The named fragment data sets: one simulated, two downloaded."""

from pathlib import Path
from typing import Any

import pandas as pd

from remorph_nb.downloads import fetch
from remorph_nb.errors import RemorphError, unknown
from remorph_nb.fragments.assemblage import Assemblage
from remorph_nb.fragments.reading import read_assemblage
from remorph_nb.fragments.sheets import read_sheet
from remorph_nb.fragments.simulation import simulate_assemblage

ASSEMBLAGES = ("simulated_assemblage", "amaaze")


def load(name: str) -> Any:
    """An `Assemblage`, or for ``moclan`` a table of breaks, since it names no fragments."""
    if name == "simulated_assemblage":
        return simulate_assemblage()
    if name == "amaaze":
        return _amaaze()
    if name == "moclan":
        return pd.read_csv(fetch("amaaze/moclan.csv"))
    raise unknown("data set", name, [*ASSEMBLAGES, "moclan"])


def open_assemblage(source: str | Path, **read_options: Any) -> Assemblage:
    """A named assemblage, or else a path for `read_assemblage` with its options."""
    if source == "moclan":
        raise RemorphError(
            "The moclan table does not say which fragment a break is from, so its fragments "
            "cannot be classified. Choose amaaze, or study moclan in the leakage notebook."
        )
    if source in ASSEMBLAGES:
        return load(str(source))
    if not source or (str(source).isidentifier() and not Path(source).exists()):
        raise unknown("data set, file or folder", str(source), ASSEMBLAGES)
    return read_assemblage(source, **read_options)


def published_breaks() -> pd.DataFrame:
    """The breaks of the AMAAZE data as the authors gave them to their classifiers."""
    return read_sheet(fetch("amaaze/break_level_ml.csv")).breaks


def _amaaze() -> Assemblage:
    fragments = read_sheet(fetch("amaaze/frag_data.csv")).fragments
    breaks = published_breaks()
    recorded = read_sheet(fetch("amaaze/manual_break_level.csv")).breaks
    breaks.update(recorded)
    return Assemblage(
        fragments.assign(bone=fragments.index.str[:8]),
        breaks,
        "Elk and deer bones broken by hammerstone or by spotted hyenas, measured and labelled by "
        "Yezzi-Woodley et al. (arXiv 2205.10430; MIT licence).",
        (
            "The authors do not list parent bones. The first eight characters of a specimen's "
            "name appear to name its bone or feeding, and are used as such: this is an inference.",
        ),
        label="amaaze (Yezzi-Woodley et al., arXiv 2205.10430)",
    )
