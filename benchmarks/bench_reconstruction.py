"""Procrustes and leave-one-out against ktch and scikit-learn; reconstruction at other sizes."""

from collections.abc import Iterator
from functools import partial
from resource import RUSAGE_SELF, getrusage

import numpy as np
from ktch.landmark import GeneralizedProcrustesAnalysis
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from timing import Result, best_time, print_table

import remorph_nb as rm
from remorph_nb.geometry.rigid import superimpose
from remorph_nb.landmarks import Floats, Mask
from remorph_nb.simulation.bones import simulate_bones

PEER_FOLDS = 5


def peer_procrustes(coords: Floats, scale: bool = True) -> tuple[object, Floats]:
    procrustes = GeneralizedProcrustesAnalysis(n_dim=3, scaling=scale)
    return procrustes, procrustes.fit_transform(coords.reshape(len(coords), -1))


def peer_fold(coords: Floats, lost: Mask, row: int) -> Floats:
    """Linear Reverse Engineering of one specimen, as it is built from the peers."""
    train, part = np.delete(coords, row, axis=0), coords[row, ~lost]
    _, whole = peer_procrustes(train, scale=False)
    procrustes, parts = peer_procrustes(train[:, ~lost], scale=False)
    pca = PCA(0.95).fit(parts)
    regression = LinearRegression().fit(pca.transform(parts), whole)
    form = regression.predict(pca.transform(procrustes.transform(part.reshape(1, -1))))
    form = form.reshape(1, -1, 3)
    return superimpose(form[:, ~lost], part[None]).apply(form[:, lost])


def against_ktch(bones: rm.LandmarkSet) -> Iterator[Result]:
    name, lost = f"{bones.label}, {size(bones.coords)}", bones.mask("distal")
    ours = best_time(lambda: rm.Procrustes().fit_transform(bones.coords), 20)
    theirs = best_time(partial(peer_procrustes, bones.coords), 5)
    yield Result(f"Procrustes, {name}", ours, "ktch", theirs, "15x")
    theirs = best_time(lambda: [peer_fold(bones.coords, lost, row) for row in range(PEER_FOLDS)])
    theirs *= len(bones) / PEER_FOLDS
    for label, method, components, target in (
        ("re-lr at 95%", "re-lr", 0.95, "20x"),
        ("re-lr, tuned", "re-lr", "auto", ""),
        ("gp, tuned", "gp", "auto", "4x"),
    ):
        job = partial(rm.cross_validate, bones, lost, [method], n_jobs=1, n_components=components)
        label = f"Leave-one-out {label}, {name} (peer timed on {PEER_FOLDS} folds)"
        yield Result(label, best_time(job, 2), "ktch + scikit-learn", theirs, target)


def size(coords: Floats) -> str:
    return " x ".join(f"{length:,}" for length in coords.shape)


def with_radii(coords: Floats, lost: Mask) -> Iterator[Result]:
    fossil = rm.LandmarkSet(coords[:1]).without(lost)
    job = partial(rm.reconstruct, coords[1:], fossil)
    yield Result(f"Complete a fossil, {size(coords)}", best_time(job, 1))
    yield Result(f"The same with radii, {size(coords)}", best_time(lambda: job().radius(), 1))


def run() -> Iterator[Result]:
    femora = simulate_bones("femur")
    yield from against_ktch(femora)
    yield from against_ktch(rm.load_dataset("bat_femur"))
    seconds = best_time(lambda: rm.cross_validate(femora, "distal", ["gp", "re-lr"], n_jobs=1), 1)
    peak = getrusage(RUSAGE_SELF).ru_maxrss / 1e3  # kB on Linux
    job = f"Leave-one-out gp and re-lr; the process's peak so far is {peak:.0f} MB"
    yield Result(job, seconds, target="500 MB")

    lost, random = femora.mask("distal"), np.random.default_rng(0)
    yield from with_radii(femora.coords[::10, :40], lost[:40])
    yield from with_radii(femora.coords, lost)
    dense = np.repeat(femora.coords, 10, axis=1) + random.normal(0, 1, (200, 2000, 3))
    yield from with_radii(dense, np.repeat(lost, 10))
    yield from with_radii(simulate_bones("femur", per_group=500).coords, lost)


if __name__ == "__main__":
    print_table(run())
