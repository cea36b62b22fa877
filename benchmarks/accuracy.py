"""Accuracy of the default method on real and simulated bones, with every point counted as placed.

Usage: ``python benchmarks/accuracy.py [published|groups|aside|titanosaurs]...``. It needs
``REMORPH_DATA``, with ``expected/accuracy.json`` beside it; ``aside`` also needs R's ``shapes``.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from io import StringIO

import numpy as np
import pandas as pd
from real_sets import DATA, with_taxa

import remorph_nb as rm
from remorph_nb.landmarks import LandmarkSet, Mask
from remorph_nb.reconstruction.methods import make_method
from remorph_nb.reconstruction.scenarios import cut

cross_validate = partial(rm.cross_validate, semilandmarks="none", pairs="none", n_jobs=1)
EXPECTED = json.loads((DATA.parent / "expected" / "accuracy.json").read_text())
Case = tuple[str, LandmarkSet, dict[str, Mask]]


def real_sets() -> Iterator[Case]:
    """The three real samples with their fixed scenarios."""
    for name, entry in EXPECTED.items():
        path = DATA / name / "landmarks.csv"
        bones = rm.read_landmarks(path) if path.exists() else rm.load_dataset(name)
        lost = {key: np.array(value["missing"]) + 1 for key, value in entry["scenarios"].items()}
        yield name, bones, {key: bones.mask(numbers) for key, numbers in lost.items()}


def aside_sets() -> Iterator[Case]:
    """Samples that played no part in designing the method, each losing either end."""
    for array in ("apes$x", "brains$x", "mice$outlines", "schizophrenia$x"):
        script = f"data({array.split('$')[0]}, package='shapes'); cat(dim({array}), {array})"
        text = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, check=True)
        values = np.loadtxt(StringIO(text.stdout))
        bones = LandmarkSet(
            values[3:].reshape(values[:3].astype(int), order="F").transpose(2, 0, 1)
        )
        ends = {end: cut(bones, 0.3, end) for end in ("proximal", "distal")}
        yield f"{array.split('$')[0]} {bones.shape}", bones, ends


def medians(scores: pd.DataFrame) -> pd.DataFrame:
    """Median in-place error, scenarios by methods."""
    return scores.pivot_table("error_in_place", "scenario", "method", "median")


def ratios(name: str, table: pd.DataFrame) -> dict[str, object]:
    """Geometric mean of gp's error over each other column's, and its worst against the best."""
    others = table.drop(columns="gp")
    means = np.exp(np.log(others.rdiv(table["gp"], axis=0)).mean())
    return {"set": name, **means, "worst scenario": (table["gp"] / others.min(axis=1)).max()}


def published() -> Iterator[dict[str, object]]:
    """Against the stored errors of independent implementations."""
    tables = {}
    for name, bones, scenarios in real_sets():
        entry = EXPECTED[name]
        stored = pd.DataFrame({k: v["median_error"] for k, v in entry["scenarios"].items()}).T
        ours = medians(cross_validate(bones, scenarios, ["gp"], held_out=entry["held_out"]))
        tables[name] = ours.join(stored[["tps", "re_lr_95", "re_lr_tuned"]])
        yield ratios(name, tables[name])
    yield ratios("all", pd.concat(tables))


def groups() -> Iterator[dict[str, object]]:
    """Against tuned linear Reverse Engineering, when the specimen's group was never seen."""
    methods = ["gp", "re-lr"]
    for name, (bones, scenarios) in with_taxa().items():
        yield ratios(name, medians(cross_validate(bones, scenarios, methods, "group")))


def aside() -> Iterator[dict[str, object]]:
    """Leave-one-out on the samples that were kept aside."""
    methods = {name: make_method(name) for name in ("gp", "tps", "re-lr")}
    methods["re-lr, 95%"] = make_method("re-lr", 0.95)
    for name, bones, scenarios in aside_sets():
        yield ratios(name, medians(cross_validate(bones, scenarios, methods)))


def titanosaurs() -> Iterator[dict[str, object]]:
    """Each pattern of real damage among the titanosaur tibiae, on the complete ones."""
    tibiae = rm.read_landmarks(DATA / "titanosaur_tibia")
    broken = tibiae.missing.any(axis=1)
    patterns = {str(n): lost for n, lost in enumerate(np.unique(tibiae.missing[broken], axis=0))}
    for name, bones in (("complete tibiae teach", tibiae[~broken]), ("all teach", tibiae)):
        complete = ~bones.missing.any(axis=1)
        yield ratios(
            name, medians(cross_validate(bones, patterns, ["gp", "tps"], held_out=complete))
        )


if __name__ == "__main__":
    studies = {study.__name__: study for study in (published, groups, aside, titanosaurs)}
    for key in sys.argv[1:] or studies:
        print(f"\n{studies[key].__doc__}", flush=True)
        print(pd.DataFrame(studies[key]()).round(3).to_string(index=False), flush=True)
