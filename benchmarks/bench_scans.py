"""Registration against ALPACA's recipe in pycpd, and scans at the usual and ten times the size.

Times are CPU seconds on one thread. The comparison with pycpd needs REMORPH_DATA.
"""

import os
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import numpy as np
from pycpd import DeformableRegistration
from timing import Result, print_table
from trimesh import Trimesh
from trimesh.proximity import closest_point
from trimesh.registration import icp

import remorph_nb as rm
from remorph_nb.cli import main
from remorph_nb.geometry.rigid import superimpose
from remorph_nb.meshes import read_mesh, write_mesh
from remorph_nb.meshes.clouds import scatter, spread_out
from remorph_nb.runner import one_thread
from remorph_nb.simulation.bones import simulate_bones
from remorph_nb.simulation.scans import break_scan, simulate_scans

PEER_POINTS, PEER_BONES = 2000, 4  # ALPACA itself asks for 4,000 to 6,000 points


def timed(job: Callable[[], Any]) -> tuple[Any, float]:
    with one_thread(), joblib.parallel_config("sequential"):
        start = time.process_time()
        return job(), time.process_time() - start


def alpaca(source: Trimesh, marks: np.ndarray, target: Trimesh, truth: np.ndarray) -> np.ndarray:
    """A rigid fit, coherent point drift with ALPACA's defaults, and projection.

    The rigid fit starts from the true landmarks, which spares the peer its search for the pose.
    """
    moving, fixed = (
        scatter(m.vertices, m.faces, 8 * PEER_POINTS)[0].points for m in (source, target)
    )
    moving, fixed = (points[spread_out(points, PEER_POINTS)] for points in (moving, fixed))
    moving = superimpose(marks, truth, scale=True).apply(np.vstack([marks, moving]))
    moving, scale = icp(moving, fixed, reflection=False, scale=False)[1], 25 / target.scale
    drift = DeformableRegistration(
        X=scale * np.array(fixed), Y=scale * np.array(moving), alpha=2, beta=2
    )
    return closest_point(target, drift.register()[0][: len(marks)] / scale)[0]


def against_pycpd() -> Iterator[Result]:
    folder = Path(os.environ["REMORPH_DATA"]) / "femur_scans"
    truth, files = rm.read_landmarks(folder / "landmarks.csv"), sorted(folder.glob("meshes/*"))
    bones, ours = timed(lambda: rm.register_scans(files, truth[0]))
    misses = np.linalg.norm(bones.coords[:, :6] - truth.coords, axis=2)[1:]
    source, *targets = map(read_mesh, files[: 1 + PEER_BONES])
    pairs = list(zip(targets, truth.coords[1:], strict=False))
    carried, theirs = timed(lambda: [alpaca(source, truth.coords[0], *pair) for pair in pairs])
    their_miss = np.linalg.norm(carried - truth.coords[1 : 1 + PEER_BONES], axis=2).mean()
    job = (
        f"Register one femur: landmarks miss by {misses[:PEER_BONES].mean():.2f} mm on the peer's "
        f"{PEER_BONES} bones and {misses.mean():.2f} on all {len(misses)}; "
        f"{bones.metadata['fit_distance'].mean():.2f} mm from scan to surface"
    )
    peer = f"pycpd: misses by {their_miss:.2f} mm"
    yield Result(job, ours / len(files), peer, theirs / PEER_BONES)


def at_two_sizes() -> Iterator[Result]:
    fossil = simulate_scans(simulate_bones("femur", seed=1, per_group=1)[0], "femur").popitem()[1]
    piece = break_scan(fossil, (0, 0.6))
    for count in (200, 20):
        scans = simulate_scans(simulate_bones("femur", per_group=count // 4), "femur")
        bones, seconds = timed(lambda scans=scans: rm.register_scans(scans))
        yield Result(f"Register {count} scans", seconds)
        result, seconds = timed(lambda bones=bones: rm.reconstruct(bones, [piece]))
        yield Result(f"Complete a fragment from {count}", seconds)
        yield Result(f"Rehearse it on {count}", timed(result.radius)[1])
    pieces = [break_scan(fossil, (0, end)) for end in np.linspace(0.3, 0.8, 10)]
    yield Result(
        "Ten fragments from 20, with radii", timed(lambda: rm.reconstruct(bones, pieces).meshes)[1]
    )

    with TemporaryDirectory() as folder:
        for name, scan in scans.items():
            write_mesh(scan, f"{folder}/scans/{name}.ply")
        file = write_mesh(piece, f"{folder}/piece.ply")
        command = ["reconstruct", f"{folder}/scans", str(file), "--out", f"{folder}/out"]
        yield Result("`remorph reconstruct` from 20 scans", timed(lambda: main(command))[1])
        large = break_scan(fossil, (0, 0.95)).subdivide().subdivide().subdivide()
        file = write_mesh(large, f"{folder}/large.stl")
        tracemalloc.start()
        seconds = timed(lambda: rm.reconstruct(bones, file))[1]
    peak = tracemalloc.get_traced_memory()[1] / 1e9
    tracemalloc.stop()
    job = f"Complete an STL of {len(large.faces):,} triangles, allocating {peak:.1f} GB"
    yield Result(job, seconds)


def run() -> Iterator[Result]:
    yield from at_two_sizes()
    yield from against_pycpd()


if __name__ == "__main__":
    print_table(run())
