"""The four runs in which Yezzi-Woodley et al. re-analysed the table of Moclán et al. (2019)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from remorph_nb.errors import unknown
from remorph_nb.fragments.assemblage import EXTENTS, Assemblage
from remorph_nb.fragments.classifiers import CLASSIFIERS, NEIGHBOURS
from remorph_nb.fragments.datasets import ASSEMBLAGES, load
from remorph_nb.fragments.labelled import LabelledTable, labelled_table
from remorph_nb.fragments.protocols import accuracy_on, mean_accuracy
from remorph_nb.landmarks import Floats, Indices
from remorph_nb.runner import Piece, repeat

RUNS = {
    "wrong_bootstrapped": "Wrong: bootstrapped",
    "wrong_all_columns": "Wrong: all columns",
    "cleaned": "Plane and angle",
    "cleaned_pooled": "Plane and angle, carnivores pooled",
}
MOCLAN_CLASSIFIERS = [name for name in CLASSIFIERS if name != "rbf_svm"]
FOLDS, BOOTSTRAP_ROWS = 10, 1000
CLEAN_COLUMNS = ["Fracture_plane", "Angle"]
PER_BREAK = [*CLEAN_COLUMNS, "Type_of_angle"]
_HOMININ = ("Percussion", "hammerstone", "hominin")


@dataclass(frozen=True)
class RecordingSheet:
    """A row per break in the manner of Moclán et al., and where it comes from."""

    table: LabelledTable
    description: str
    label: str


def recording_sheet(dataset: str) -> RecordingSheet:
    """Moclán et al.'s table, or a named assemblage written down in the same way."""
    if dataset == "moclan":
        return RecordingSheet(
            labelled_table(load(dataset)),
            "The table of Moclán et al. (2019), as redistributed by Yezzi-Woodley et al. It does "
            "not say which fragment a break is from.",
            dataset,
        )
    if dataset not in ASSEMBLAGES:
        raise unknown("data set", dataset, [*ASSEMBLAGES, "moclan"])
    assemblage = load(dataset)
    sheet = _as_sheet(assemblage)
    description = f"{assemblage.description} Its breaks are listed as Moclán et al. list theirs."
    if assemblage.simulated:
        sheet.loc[sheet["Fragment"].str.endswith("0-1"), "Notch"] = "2"
        description += " A recording error was put into Notch on purpose."
    return RecordingSheet(labelled_table(sheet), description, dataset)


def rerun_with_wrong_protocols(
    table: LabelledTable,
    classifiers: Sequence[str] = MOCLAN_CLASSIFIERS,
    *,
    repeats: int = 300,
    seed: int = 0,
    **running: Any,
) -> pd.DataFrame:
    """Ten folds of rows for each of `RUNS`: ``accuracy``, ``sd`` over folds and ``baseline`` in %.

    Folds of rows put one fragment's breaks on both sides. That is the point of the first two
    runs; the cleaned runs limit the harm by dropping what the breaks of a fragment share.
    """
    agents = pd.factorize(table.labels, sort=True)[0]
    pooled = table.labels.isin(_HOMININ).to_numpy(int)
    everything, clean = table.encoded(), table.encoded(CLEAN_COLUMNS)
    inputs = {
        "wrong_bootstrapped": (everything, agents, BOOTSTRAP_ROWS),
        "wrong_all_columns": (everything, agents, 0),
        "cleaned": (clean, agents, 0),
        "cleaned_pooled": (clean, pooled, 0),
    }
    cells = [{"analysis": run, "classifier": name} for run, name in product(RUNS, classifiers)]
    running.setdefault("progress", "Repeats")
    folds = repeat(_wrong_row_folds, {"inputs": inputs}, cells, runs=repeats, seed=seed, **running)
    scores = mean_accuracy(folds).rename(columns={"analysis": "run"})
    commonest = {run: np.bincount(labels).max() for run, (_, labels, _) in inputs.items()}
    return scores.assign(baseline=100 * scores["run"].map(commonest) / len(agents))


def _wrong_row_folds(
    inputs: dict[str, tuple[Floats, Indices, int]], analysis: str, classifier: str, seed: int
) -> Piece:
    """Ten folds of rows, blind to fragments, after appending any resampled rows."""
    features, labels, extra = inputs[analysis]
    resampled = np.random.default_rng(seed).integers(len(labels), size=extra)
    rows = np.concatenate([np.arange(len(labels)), resampled])
    folds = KFold(FOLDS, shuffle=True, random_state=seed).split(rows)
    tests = [np.isin(np.arange(len(rows)), test) for _, test in folds]
    k = 1 if extra else NEIGHBOURS
    scores = [
        accuracy_on(test, features[rows], labels[rows], classifier, seed, k) for test in tests
    ]
    return {"accuracy": np.array(scores)}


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
