"""False alarms on clean samples, and detection of planted faults: the figures in docs/checks.md.

Run with REMORPH_DATA set. A fossil is a specimen of a group that is left out of the references,
whole or cut by a random plane. All trials are seeded.
"""

import os
import re
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

import remorph_nb as rm
from remorph_nb.checks.repeats import individuals, repeats_of
from remorph_nb.geometry.rigid import centred
from remorph_nb.geometry.sides import mirror
from remorph_nb.reconstruction.screening import MixedSidesWarning, screen_fossils, screen_references

DATA = Path(os.environ["REMORPH_DATA"])
FOSSILS, TRIALS = 150, 20
STOPS = {"point": "wrongly recorded", "unit": "another unit", "side": "left from right"}


def samples():
    """Each real set, with a group for each specimen."""
    for name in ("bat_femur", "bat_humerus"):
        bats = rm.load_dataset(name)
        yield name, bats, bats.metadata["group"].to_numpy()
    apes = rm.read_landmarks(DATA / "ape_crania/large_apes_manual_LMs.zip")
    yield "ape crania", apes, np.array([name[:3] for name in apes.ids])
    path = DATA / "primate_scapula/MorphoFileScapula_CLEAN.txt"
    yield "scapulae", rm.read_landmarks(path), np.array(re.findall(r"'#(\w{6})", path.read_text()))
    genera = pd.read_csv(DATA / "titanosaur_tibia/Tibia_specimens.csv", sep=";")["Genus"]
    yield "tibiae", rm.read_landmarks(DATA / "titanosaur_tibia/Tibia_landmarks.tps"), genera.values
    for path in ("human_femur/landmarks", "femur_scans/semilandmarks", "femur_scans/landmarks"):
        femora = rm.read_landmarks(DATA / f"{path}.csv")
        yield f"femora, {femora.shape[1]} points", femora, np.arange(len(femora)) % 5


def cut(points, random):
    """A specimen that has lost up to half of its landmarks beyond a plane, but keeps five."""
    present = np.flatnonzero(~np.isnan(points[:, 0]))
    moved = centred(points[present])
    long_axis = np.linalg.svd(moved, full_matrices=False)[2][0]
    order = np.argsort(moved @ (long_axis * random.choice([-1, 1]) + random.normal(0, 0.4, 3)))
    points = points.copy()
    points[present[order[max(5, round(len(order) * random.choice([0.5, 0.7, 1]))) :]]] = np.nan
    return points


def redigitised(coords, random):
    """In a new pose, with an error of 0.2% of the root mean square radius in each coordinate."""
    radii = np.sqrt(np.nanvar(coords, axis=1).sum(axis=1))[:, None, None]
    turns = Rotation.random(len(coords), random).as_matrix()
    return (coords + random.normal(0, 0.002, coords.shape) * radii) @ turns


def planted(points, fault, random):
    """One specimen with a fault at random landmarks."""
    points = points.copy()
    first, second = random.choice(np.flatnonzero(~np.isnan(points[:, 0])), 2, replace=False)
    if fault == "swap":
        points[[first, second]] = points[[second, first]]
    elif fault == "decimal":
        points[first, random.integers(3)] *= random.choice([10, 0.1])
    elif fault == "origin":
        points[first] = 0
    else:
        points *= random.choice([10, 0.1])
    return points


def outcome(reference, fossil):
    """Why a fossil is stopped, or else its side."""
    try:
        return "mirrored" if screen_fossils(reference, fossil[None], ["fossil"])[0] else "passed"
    except rm.RemorphError as error:
        return next(cause for cause, words in STOPS.items() if words in str(error))


def fossil_trials(screened, groups, random):
    counts = Counter()
    for row in random.choice(len(groups), FOSSILS):
        others = screened[groups != groups[row]]
        fossil = cut(screened.bones.coords[row], random)
        counts[f"clean: {outcome(others, fossil)}"] += 1
        counts["clean: repeat"] += repeats_of(others.bones, fossil[None], ["fossil"]).any()
        again = mirror(redigitised(fossil[None], random))
        counts["repeat"] += repeats_of(screened.bones, again, ["fossil"])[0, row]
        for fault in ("swap", "decimal", "origin", "unit"):
            stop = outcome(others, planted(fossil, fault, random))
            counts[fault] += stop == ("unit" if fault == "unit" else "point")
    return counts


def reference_trials(screened, random):
    counts, clean = Counter(), screened.bones
    for row in random.choice(len(clean), TRIALS):
        for fault in ("swap", "decimal", "origin", "unit"):
            coords = clean.coords.copy()
            coords[row] = planted(coords[row], fault, random)
            changed = np.abs(coords - clean.coords).sum(axis=2) > 0
            try:
                lost = screen_references(replace(clean, coords=coords)).bones.missing
                counts[fault] += np.array_equal(lost, clean.missing | changed)
            except rm.RemorphError as error:
                counts[fault] += fault == "unit" and f"rest: {clean.ids[row]} (" in str(error)
    codes = individuals(np.vstack([clean.coords, redigitised(clean.coords, random)]))
    counts["repeats, %"] = round(100 * np.mean(codes[: len(clean)] == codes[len(clean) :]))
    return counts


if __name__ == "__main__":
    warnings.simplefilter("ignore", MixedSidesWarning)
    fossils, references = {}, {}
    for name, bones, groups in samples():
        screened, random = screen_references(bones), np.random.default_rng(0)
        fossils[name] = fossil_trials(screened, groups, random)
        references[name] = reference_trials(screened, random)
        references[name]["clean: points lost"] = (screened.bones.missing & ~bones.missing).sum()
        references[name]["clean: repeats"] = len(bones) - len(set(screened.individuals))
    for title, table in ((f"{FOSSILS} fossils", fossils), (f"{TRIALS} references", references)):
        print(f"Of {title}:", pd.DataFrame(table).T.fillna(0).astype(int).to_string(), sep="\n")
