"""Fragment classification, the goniometer, tracing and the audit.

With --agreement: the angles beside amaazetools'. With --coverage: how often the share's interval
holds the truth.
The peer rows need amaazetools, and the sample scan from REMORPH_DATA or the network.
"""

import sys
import time
import warnings
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from itertools import product

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ShuffleSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from timing import Result, best_time, print_table

from remorph_nb import RemorphError
from remorph_nb import fragments as fr
from remorph_nb.downloads import fetch
from remorph_nb.fragments.classifiers import BATCH, CLASSIFIERS, EPOCHS, NEIGHBOURS, NETWORK
from remorph_nb.fragments.design import Design
from remorph_nb.fragments.share import Calls, corrected_share
from remorph_nb.fragments.splits import held_out
from remorph_nb.fragments.two_level import TwoLevelClassifier
from remorph_nb.meshes import read_mesh

POINTS, RADIUS = 100, 3.0


def plain_loop(assemblage: fr.Assemblage, repeats: int) -> None:
    features, agents = fr.fragment_features(assemblage, "published"), assemblage.agents()[1]
    models = [
        RandomForestClassifier(),
        SVC(kernel="linear"),
        SVC(),
        MLPClassifier(NETWORK, max_iter=EPOCHS, batch_size=BATCH),
        LinearDiscriminantAnalysis(),
        GaussianNB(),
        KNeighborsClassifier(NEIGHBOURS),
    ]
    splits = ShuffleSplit(repeats, test_size=0.25, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for model in models:
            cross_val_score(
                make_pipeline(StandardScaler(), model), features.to_numpy(), agents, cv=splits
            )


def repeated_splits(assemblage: fr.Assemblage) -> Iterator[Result]:
    def ours(repeats: int, n_jobs: int) -> None:
        runs = [
            fr.Run(name, "published", split="fragment", repeats=repeats) for name in CLASSIFIERS
        ]
        fr.evaluate(assemblage, runs, n_jobs=n_jobs)

    job, peer = f"Seven classifiers, {len(assemblage)} fragments", "scikit-learn loop"
    theirs = best_time(partial(plain_loop, assemblage, 10), 1)
    yield Result(f"{job}, 10 splits, one core", best_time(partial(ours, 10, 1), 1), peer, theirs)
    start = time.perf_counter()
    ours(150, -1)
    yield Result(
        f"{job}, 150 splits, all cores (peer scaled from 10)",
        time.perf_counter() - start,
        peer,
        15 * theirs,
    )


def sample_scan():
    """The scan and points on its ridges; a simulated splinter if the scan is out of reach."""
    try:
        name, mesh = "sample scan", read_mesh(fetch("amaaze/sample_mesh.ply"))
    except RemorphError:
        name, mesh = "simulated splinter", fr.simulate_splinter()
    bend = mesh.face_adjacency_angles
    sharp = mesh.face_adjacency_edges[bend >= np.quantile(bend, 0.98), 0]
    return name, mesh, mesh.vertices[np.random.default_rng(0).choice(sharp, POINTS)]


def our_angles(mesh, points) -> list[float]:
    goniometer = fr.Goniometer(mesh)
    return [goniometer.measure(point, RADIUS).degrees for point in points]


def peer_angles(mesh, points) -> list[float]:
    import amaazetools.trimesh

    peer = amaazetools.trimesh.mesh(np.array(mesh.vertices), np.array(mesh.faces))
    # Version 0.2.7 fails to fill these two under NumPy 2.
    peer.tri_vert_adj_I = peer.triangles.T.ravel()
    peer.tri_vert_adj_J = np.tile(np.arange(len(mesh.faces)), 3)
    return [peer.virtual_goniometer(np.array(point), RADIUS)[0] for point in points]


def goniometer() -> Iterator[Result]:
    name, mesh, points = sample_scan()
    for count in (1, POINTS):
        job = f"Goniometer, {count} of {POINTS} points on the {name}, set-up included"
        ours = best_time(partial(our_angles, mesh, points[:count]))
        if find_spec("amaazetools"):
            theirs = best_time(partial(peer_angles, mesh, points[:count]), 1 if count > 1 else 3)
            yield Result(job, ours, "amaazetools", theirs)
        else:
            yield Result(job, ours)
    fine = mesh.subdivide().subdivide()
    job = f"Goniometer, {POINTS} points on {len(fine.faces)} triangles"
    yield Result(job, best_time(partial(our_angles, fine, points), 1))


def tracing() -> Iterator[Result]:
    mesh = sample_scan()[1]
    for scan in (mesh, mesh.subdivide().subdivide()):
        size = f"{len(scan.faces)} triangles"
        yield Result(
            f"Find the ridges, {size}",
            best_time(lambda scan=scan: fr.Tracer(fr.Goniometer(scan)), 1),
        )
        tracer = fr.Tracer(fr.Goniometer(scan))
        yield Result(f"Propose and measure all breaks, {size}", best_time(tracer.propose, 1))
        ends = max(tracer.propose(), key=lambda traced: traced.length).ends
        yield Result(f"Trace the longest break, {size}", best_time(partial(tracer.trace, ends)))


def audits() -> Iterator[Result]:
    for bones in (56, 560):
        table = fr.labelled_table(fr.simulate_assemblage(bones).table())
        audit = partial(fr.audit_table, table, repeats=5, n_jobs=1)
        yield Result(
            f"Audit {len(table.labels)} rows of {table.columns.shape[1]} columns",
            best_time(audit, 1),
        )


def coverage(assemblage: fr.Assemblage, splits: int = 200) -> pd.DataFrame:
    """Train on three quarters of the bones, and estimate the share in parts of the rest."""
    design, agents, bones = (
        Design.of(assemblage, "extended"),
        assemblage.agents()[1],
        assemblage.groups(),
    )
    rows = []
    for seed in range(splits):
        out = held_out(bones, agents, seed)
        model = TwoLevelClassifier(seed).fit(design[~out], agents[~out], bones[~out])
        rehearsed, named = model.held_out_.argmax(axis=1) == 1, model.predict(design) == 1
        rates = [
            Calls(rehearsed[agents[~out] == a], bones[~out][agents[~out] == a]) for a in (1, 0)
        ]
        digs = {"mixed": out, "all hominin": out & (agents == 1), "no hominin": out & (agents == 0)}
        for (kind, dug), given in product(digs.items(), (True, False)):
            share = corrected_share(
                Calls(named[dug], bones[dug] if given else np.arange(dug.sum())), *rates
            )
            held = (
                np.nan if share.withheld else float(share.low <= agents[dug].mean() <= share.high)
            )
            rows.append((kind, given, not share.withheld, held, share.high - share.low))
    table = pd.DataFrame(rows, columns=["assemblage", "bones given", "stated", "held", "width"])
    return table.groupby(["assemblage", "bones given"]).agg(
        {"stated": "mean", "held": "mean", "width": ["min", "median"]}
    )


def run() -> Iterator[Result]:
    usual = fr.simulate_assemblage(103)
    yield from repeated_splits(usual)
    new = fr.simulate_assemblage(25, seed=1, prefix="NEW")
    for reference in (fr.simulate_assemblage(12), usual, fr.simulate_assemblage(1030)):
        job = f"Train on {len(reference)} fragments and classify {len(new)}"
        yield Result(job, best_time(partial(fr.classify_assemblage, reference, new), 1))
    yield from goniometer()
    yield from tracing()
    yield from audits()


if __name__ == "__main__":
    if "--agreement" in sys.argv:
        name, mesh, points = sample_scan()
        gaps = np.subtract(our_angles(mesh, points), peer_angles(mesh, points))
        print(f"{POINTS} points of the {name}. Largest difference: {abs(gaps).max():.1g} degrees")
    elif "--coverage" in sys.argv:
        print(coverage(fr.open_assemblage("amaaze")).round(3))
    else:
        print_table(run())
