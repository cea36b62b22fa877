"""The four runs in which Yezzi-Woodley et al. re-analysed the table of Moclán et al. (2019)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from remorph_nb.errors import unknown
from remorph_nb.fragments.assemblage import EXTENTS, Assemblage
from remorph_nb.fragments.audit import LabelledTable, labelled_table
from remorph_nb.fragments.classifiers import CLASSIFIERS
from remorph_nb.fragments.datasets import ASSEMBLAGES, load
from remorph_nb.fragments.protocols import summarised, wrong_row_folds
from remorph_nb.fragments.splits import repeat_seeds
from remorph_nb.runner import run_tasks

RUNS = {
    "wrong_bootstrapped": "Wrong: bootstrapped",
    "wrong_all_columns": "Wrong: all columns",
    "cleaned": "Plane and angle",
    "cleaned_pooled": "Plane and angle, carnivores pooled",
}
MOCLAN_CLASSIFIERS = [name for name in CLASSIFIERS if name != "rbf_svm"]
BOOTSTRAP_ROWS = 1000
CLEAN_COLUMNS = ["Fracture_plane", "Angle"]
PER_BREAK = [*CLEAN_COLUMNS, "Type_of_angle"]
_HOMININ = ("Percussion", "hammerstone", "hominin")


@dataclass(frozen=True)
class RecordingSheet:
    """A row per break in the manner of Moclán et al., and where it comes from."""

    table: LabelledTable
    description: str


def recording_sheet(dataset: str) -> RecordingSheet:
    """Moclán et al.'s table, or a named assemblage written down in the same way."""
    if dataset == "moclan":
        return RecordingSheet(
            labelled_table(load(dataset)),
            "The table of Moclán et al. (2019), as redistributed by Yezzi-Woodley et al. It does "
            "not say which fragment a break is from.",
        )
    if dataset not in ASSEMBLAGES:
        raise unknown("data set", dataset, [*ASSEMBLAGES, "moclan"])
    assemblage = load(dataset)
    sheet = _as_sheet(assemblage)
    description = f"{assemblage.description} Its breaks are listed as Moclán et al. list theirs."
    if assemblage.simulated:
        sheet.loc[sheet["Fragment"].str.endswith("0-1"), "Notch"] = "2"
        description += " A recording error was put into Notch on purpose."
    return RecordingSheet(labelled_table(sheet), description)


def rerun_with_wrong_protocols(
    table: LabelledTable,
    classifiers: Sequence[str] = MOCLAN_CLASSIFIERS,
    *,
    repeats: int = 300,
    seed: int = 0,
    n_jobs: int = -1,
    resume: str | Path | None = None,
) -> pd.DataFrame:
    """Ten folds of rows for each of `RUNS`: ``accuracy``, ``sd`` over folds and ``baseline`` in %.

    Folds of rows put one fragment's breaks on both sides. That is the point of the first two
    runs; the cleaned runs limit the harm by dropping what the breaks of a fragment share.
    """
    agents = pd.factorize(table.labels, sort=True)[0]
    pooled = table.labels.isin(_HOMININ).to_numpy(int)
    everything, clean = table.encoded(), table.encoded(CLEAN_COLUMNS)
    inputs = {
        "wrong_bootstrapped": {"features": everything, "labels": agents, "extra": BOOTSTRAP_ROWS},
        "wrong_all_columns": {"features": everything, "labels": agents, "extra": 0},
        "cleaned": {"features": clean, "labels": agents, "extra": 0},
        "cleaned_pooled": {"features": clean, "labels": pooled, "extra": 0},
    }
    cells = list(product(RUNS, classifiers, repeat_seeds(seed, repeats)))
    tasks = [inputs[run] | {"classifier": name, "seed": each} for run, name, each in cells]
    pieces = run_tasks(wrong_row_folds, tasks, n_jobs=n_jobs, progress="Repeats", resume=resume)
    commonest = {run: np.bincount(inputs[run]["labels"]).max() for run in RUNS}
    scores = summarised(cells, pieces, "run")
    return scores.assign(baseline=100 * scores["run"].map(commonest) / len(agents))


def _as_sheet(assemblage: Assemblage) -> pd.DataFrame:
    breaks = assemblage.breaks.join(assemblage.fragments)
    length, angle = breaks[EXTENTS[0]].round(), breaks["Mean"].round()
    by_fragment = breaks.groupby("Specimen")
    presence = {0.0: "Absent", 1.0: "Present"}
    sheet = {
        "Agent": breaks.get("actor", breaks["agent"]),
        "Fragment": breaks.index.get_level_values("Specimen"),
        "Trabecular": breaks["trab"].map(presence),
        "Length(mm)": length,
        "Interval(length)": pd.cut(
            length, [0, 49, 99, np.inf], labels=["<50mm", "50-99mm", ">99mm"]
        ),
        "Width(mm)": breaks[EXTENTS[1]].round(),
        "Number_of_planes": by_fragment["Mean"].transform("size"),
        "Notch": by_fragment["ridge_notch"].transform("max").map(presence),
        "Fracture_plane": np.where(breaks["ArcAngle"] < 20, "Longitudinal", "Oblique"),
        "Angle": angle,
        "Type_of_angle": pd.cut(angle, [0, 84, 95, 180], labels=["Acute", "Right", "Obtuse"]),
    }
    return pd.DataFrame(sheet, breaks.index).reset_index(drop=True)
