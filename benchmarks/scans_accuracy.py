"""The accuracy tables of docs/scans.md: ``python benchmarks/scans_accuracy.py TABLE [humerus]``.

TABLE is errors, faults, sizes, or for the regions a value of `taxon`: new or known. Every piece is
cut from a raw scan that the references lack, and is given a random pose. A third are mirrored.
The femora need REMORPH_DATA.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from trimesh import Trimesh

import remorph_nb as rm
from remorph_nb.meshes import read_mesh
from remorph_nb.meshes.clouds import Scan, scatter
from remorph_nb.meshes.distances import maximum_length
from remorph_nb.reconstruction.scan_stage import ScanStage, rehearse
from remorph_nb.simulation.bones import simulate_bones
from remorph_nb.simulation.scans import break_scan, simulate_scans

SCENARIOS = {
    "no distal fifth": {"keep": (0.2, 1)},
    "proximal half": {"keep": (0.5, 1)},
    "distal half": {"keep": (0, 0.5)},
    "shaft only": {"keep": (0.2, 0.8)},
}
HALF = {"keep": (0.5, 1)}
FAULTS = {
    "none": HALF,
    "ragged break with a fracture face": HALF | {"ragged": 8, "tilt": 30, "closed": True},
    "inner wall": HALF | {"wall": 4},
    "holes": HALF | {"holes": 6},
    "matrix": HALF | {"matrix": 3},
    "noise": HALF | {"noise": 0.4},
    "a fifth of the shaft": {"keep": (0.4, 0.6)},
}
SIZES = {f"scaled by {scale}": HALF | {"scale": scale} for scale in (0.6, 0.8, 1, 1.4)}
FOLDS = 5


def sample(bone: str) -> tuple[list[Trimesh], np.ndarray, rm.LandmarkSet]:
    """The scans, a point at the distal end of each, and their registration."""
    if bone == "humerus":
        bones = simulate_bones(bone, per_group=9)
        scans = simulate_scans(bones, bone)
        return list(scans.values()), bones.coords[:, 4], rm.register_scans(scans)
    folder = Path(os.environ["REMORPH_DATA"]) / "femur_scans"
    scans = [read_mesh(file) for file in sorted((folder / "meshes").iterdir())]
    return scans, rm.read_landmarks(folder / "landmarks.csv").coords[:, 4], rm.register_scans(scans)


def trial(scan: Trimesh, distal: np.ndarray, points: np.ndarray, damage: dict, seed: int) -> dict:
    """A piece of a scan in a new pose, with the truth about it in that pose."""
    mirrored = np.random.default_rng(seed).random() < 1 / 3
    pose, damage = np.eye(4), dict(damage)
    scale = damage.pop("scale", 1)
    pose[:3, :3] = Rotation.random(random_state=seed).as_matrix() * (-scale if mirrored else scale)
    pose[:3, 3] = np.random.default_rng(seed).uniform(-300, 300, 3)
    scan = scan.copy().apply_transform(pose)
    distal, points = (x @ pose[:3, :3].T + pose[:3, 3] for x in (distal, points))
    clean = break_scan(scan, damage["keep"], start=distal)
    gone = KDTree(clean.vertices).query(scan.vertices, distance_upper_bound=1e-6)[0] > 0
    lost = scatter(scan.vertices, scan.faces[gone[scan.faces].any(axis=1)], 500)[0].points
    piece = break_scan(scan, start=distal, seed=seed, **damage)
    length = maximum_length(np.asarray(scan.vertices))
    return {"piece": piece, "lost": lost, "points": points, "length": length, "mirrored": mirrored}


def judged(result, row: int, case: dict) -> dict:
    def surface_error(bone: np.ndarray) -> float:
        feet = Scan(Trimesh(bone, result.bones.faces, process=False)).project(case["lost"])
        return np.linalg.norm(feet - case["lost"], axis=1).mean()

    bone, mended = result.coords[row], result.fragments[row].mended
    misses = np.linalg.norm(mended.bones - case["points"], axis=2)[:, ~result.estimated[row]]
    right = (mended.mirrored == case["mirrored"]) & (misses.mean(axis=1) < 0.04 * case["length"])
    return {
        "surface error": surface_error(bone),
        "scaled mean bone": surface_error(mended.mean_form),
        "length error": abs(maximum_length(bone) - case["length"]),
        "placed rightly": right[0],
        "wrong and no rival named": not right[0] and mended.probabilities[0] >= 0.95,
    }


def errors(scans, distal, reference, damages: dict) -> Iterator[dict]:
    """Leave one out: each bone, or for faults and sizes each third one."""
    for row, scan in list(enumerate(scans))[:: 1 if damages is SCENARIOS else 3]:
        cases = [
            trial(scan, distal[row], reference.coords[row], damage, 100 * row + number)
            for number, damage in enumerate(damages.values())
        ]
        others = reference[np.arange(len(scans)) != row]
        result = rm.reconstruct(others, [case["piece"] for case in cases])
        for number, name in enumerate(damages):
            yield {"piece": name} | judged(result, number, cases[number])


def regions(scans, distal, reference, taxon: str) -> Iterator[dict]:
    """Five folds. To save time, the like pieces of a fold share the first one's searches."""
    folds = np.arange(len(scans)) % FOLDS
    for fold in range(FOLDS):
        rows = np.flatnonzero(folds == fold)
        cases = [
            trial(scans[row], distal[row], reference.coords[row], damage, 100 * row + number)
            for number, damage in enumerate(SCENARIOS.values())
            for row in rows
        ]
        result = rm.reconstruct(
            reference[folds != fold], [case["piece"] for case in cases], taxon=taxon
        )
        pairs = zip(result.damages, result.fragments, strict=True)
        result.stages = [ScanStage(damage, result.settings, piece.cut) for damage, piece in pairs]
        rehearse(result.stages[:: len(rows)])
        for number, stage in enumerate(result.stages):
            stage.trials = result.stages[number - number % len(rows)].trials
        radii, lengths = (
            result.radius(0.9),
            result.measurements(0.9).query("measurement == 'length'"),
        )
        for number, (case, length) in enumerate(zip(cases, lengths.itertuples(), strict=True)):
            misses = np.linalg.norm(result.coords[number] - case["points"], axis=1)
            yield {
                "piece": list(SCENARIOS)[number // len(rows)],
                "regions hold": (misses <= radii[number])[result.estimated[number]].mean(),
                "length intervals hold": length.low <= case["length"] <= length.high,
                "half width": (length.high - length.low) / 2,
                "cautioned": length.specimen in result.cautions,
            }


def table(name: str, data: tuple) -> pd.DataFrame:
    """Medians of lengths in mm, and means of shares."""
    damages = {"faults": FAULTS, "sizes": SIZES}.get(name, SCENARIOS)
    rows = pd.DataFrame(
        regions(*data, name) if name in ("new", "known") else errors(*data, damages)
    )
    lengths = {"surface error", "scaled mean bone", "length error", "half width"}
    how = {column: "median" if column in lengths else "mean" for column in rows.columns[1:]}
    return rows.groupby("piece", sort=False).agg(how).round(3)


if __name__ == "__main__":
    print(table(sys.argv[1], sample("".join(sys.argv[2:]))).to_string())
