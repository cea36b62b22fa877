"""Accuracy and coverage of the default method on real and simulated bones.

Usage: ``python benchmarks/accuracy.py [published|groups|aside|coverage]...``. It needs
``REMORPH_DATA``, with ``expected/accuracy.json`` beside it; ``aside`` also needs R's ``shapes``.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd

import remorph_nb as rm
from remorph_nb.geometry.rigid import rms_distance
from remorph_nb.landmarks import LandmarkSet, Mask
from remorph_nb.reconstruction.inference import PlausibleBones
from remorph_nb.reconstruction.methods import make_method
from remorph_nb.reconstruction.scenarios import cut, paper_scenarios

DATA = Path(os.environ["REMORPH_DATA"])
EXPECTED = json.loads((DATA.parent / "expected" / "accuracy.json").read_text())
Case = tuple[str, LandmarkSet, dict[str, Mask]]


def real_sets() -> Iterator[Case]:
    """The three real samples with their fixed scenarios."""
    for name, entry in EXPECTED.items():
        path = DATA / name / "landmarks.csv"
        bones = rm.read_landmarks(path) if path.exists() else rm.load_dataset(name)
        lost = {key: np.array(value["missing"]) + 1 for key, value in entry["scenarios"].items()}
        yield name, bones, {key: bones.mask(numbers) for key, numbers in lost.items()}


def grouped_sets() -> Iterator[Case]:
    """The samples whose specimens fall into groups."""
    yield from (case for case in real_sets() if "group" in case[1].metadata)
    for name in ("simulated_femur", "simulated_humerus"):
        bones = rm.load_dataset(name)
        yield name, bones, paper_scenarios(bones)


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
        ours = medians(rm.cross_validate(bones, scenarios, ["gp"], held_out=entry["held_out"]))
        tables[name] = ours.join(stored[["tps", "re_lr_95", "re_lr_tuned"]])
        yield ratios(name, tables[name])
    yield ratios("all", pd.concat(tables))


def groups() -> Iterator[dict[str, object]]:
    """Against tuned linear Reverse Engineering, when the specimen's group was never seen."""
    methods = ["gp", "re-lr"]
    for name, bones, scenarios in grouped_sets():
        yield ratios(name, medians(rm.cross_validate(bones, scenarios, methods, "group")))
        if bones.simulated:
            fossil, errors = rm.load_dataset(f"{name}_fossil"), {}
            for method in methods:
                imputer = rm.LandmarkImputer(method).fit(bones, groups="group")
                errors[method] = [
                    rms_distance(
                        imputer.transform(fossil.without(lost))[0, lost], fossil.coords[0, lost]
                    )
                    for lost in scenarios.values()
                ]
            yield ratios(f"{name}_fossil", pd.DataFrame(errors))


def aside() -> Iterator[dict[str, object]]:
    """Leave-one-out on the samples that were kept aside."""
    methods = {name: make_method(name) for name in ("gp", "tps", "re-lr")}
    methods["re-lr, 95%"] = make_method("re-lr", 0.95)
    for name, bones, scenarios in aside_sets():
        yield ratios(name, medians(rm.cross_validate(bones, scenarios, methods)))


def _covered(case: Case, units: np.ndarray, column: str | None) -> dict[str, float]:
    _, bones, scenarios = case
    landmarks, lengths = [], []
    for lost in scenarios.values():
        inside = []
        for unit in np.unique(units):
            truth = bones[units == unit]
            result = rm.reconstruct(
                bones[units != unit], truth.without(lost), groups=column, side="same"
            )
            misses = np.linalg.norm(result.coords - truth.coords, axis=2)
            inside.append((misses <= result.radius(0.9))[:, lost])
            for row, whole in enumerate(truth.coords):
                length = PlausibleBones(result, row).measurements(truth=whole).iloc[0]
                lengths.append(length["low"] <= length["true"] <= length["high"])
        landmarks.append(100 * np.vstack(inside).mean())
    spread = {"lowest scenario": min(landmarks), "highest scenario": max(landmarks)}
    return {"landmarks": np.mean(landmarks), **spread, "length": 100 * np.mean(lengths)}


def coverage() -> Iterator[dict[str, object]]:
    """How often, in %, the 90% regions hold the truth of specimens outside the whole procedure."""
    for case in [*real_sets(), *aside_sets()]:
        fifths = np.arange(len(case[1])) % 5
        yield {"set": case[0], "held out": "a fifth", **_covered(case, fifths, None)}
    for case in grouped_sets():
        codes = case[1].metadata["group"].factorize(sort=True)[0] % 4
        for column in ("group", None):
            held = "groups, calibrated on " + ("groups" if column else "specimens")
            yield {"set": case[0], "held out": held, **_covered(case, codes, column)}


if __name__ == "__main__":
    studies = {study.__name__: study for study in (published, groups, aside, coverage)}
    for key in sys.argv[1:] or studies:
        print(f"\n{studies[key].__doc__}", flush=True)
        print(pd.DataFrame(studies[key]()).round(3).to_string(index=False), flush=True)
