"""The paper's methods against R's packages, a fold of each, and mesh warps."""

import runpy
import shutil
import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
from timing import Result, best_time, print_table

from remorph_nb.meshes.warping import warp_mesh
from remorph_nb.reconstruction.methods import FOR_ANY_FORM, make_method
from remorph_nb.reconstruction.methods.bpca import BayesianPCA, impute
from remorph_nb.reconstruction.regressors import CoordinateSVR, CoordinateTrees, HuberRegression
from remorph_nb.reconstruction.scenarios import paper_scenarios
from remorph_nb.simulation.bones import simulate_bones, template

run_r = runpy.run_path(str(Path(__file__).parents[1] / "tests/comparison/r_peers.py"))["run_r"]
# Our method and regressor, R's function, its label, and the step between the outputs it fits.
REGRESSORS = [
    ("re-rlr", HuberRegression, "rlm", "a loop of MASS::rlm", 1),
    ("re-svm", CoordinateSVR, "svm", "a loop of e1071::svm", 10),
    ("re-dt", CoordinateTrees, "rpart", "a loop of rpart", 10),
]


def r_seconds(method, *options, **matrices):
    """R's time, or None where R or its package is not installed."""
    try:
        return run_r(method, *options, **matrices)[1] if shutil.which("Rscript") else None
    except subprocess.CalledProcessError:
        return None


def regression_problem(bones):
    problem = make_method("re-lr").fit(bones.coords, bones.regions["distal"]).problem_
    return problem.scores, problem.forms


def regressors(bones):
    scores, forms = regression_problem(bones)
    for name, kind, function, peer, every in REGRESSORS:
        job = f"{name} regression, {len(scores)} specimens, {scores.shape[1]} PCs, 600 outputs"
        ours = best_time(lambda kind=kind: kind().fit(scores, forms))
        matrices = {"inputs": scores, "outputs": forms[:, ::every], "new": scores[:2]}
        theirs = r_seconds(function, **matrices)
        if theirs is None:
            yield Result(job, ours)
            continue
        if every > 1:
            job += f" (peer timed on 1 in {every}, scaled)"
        yield Result(job, ours, peer, theirs * every)


def large_regressors(bones):
    scores, forms = regression_problem(bones)
    for name, kind, *_ in REGRESSORS:
        job = f"{name} regression, {len(scores)} specimens, {scores.shape[1]} PCs, 600 outputs"
        seconds = best_time(lambda kind=kind: kind().fit(scores, forms[:, ::5]), repeats=1)
        yield Result(f"{job} (timed on 1 in 5, scaled)", 5 * seconds)


def bayesian_pca(bones):
    model = BayesianPCA().fit(bones.coords, bones.regions["distal"])
    forms = model.forms_ / model.unit_
    forms[-1, model.missing_] = np.nan
    matrix = forms.reshape(len(forms), -1)
    for count in (2, model.n_components):
        job = f"bpca, {len(bones)} x 200 x 3, {count} components"
        ours = best_time(lambda count=count: impute(matrix, count))
        theirs = r_seconds("bpca", count, matrix=matrix)
        yield Result(job, ours, "pcaMethods" if theirs else "", theirs)


def one_fold_each(bones):
    scenarios = paper_scenarios(bones).values()
    for name in FOR_ANY_FORM:
        method = make_method(name)
        seconds = best_time(
            lambda method=method: [
                method.predict_many([(bones.coords[1:], None, bones.coords[:1, ~m])], m)
                for m in scenarios
            ],
            repeats=1,
        )
        yield Result(f"{name}: one fold, mean of the six scenarios", seconds / len(scenarios))


def mesh_warp(bones):
    mesh, landmarks = template("femur")
    for _ in range(3):
        mesh = mesh.subdivide()
    tracemalloc.start()
    warp_mesh(mesh, landmarks, bones.coords[0])
    peak = tracemalloc.get_traced_memory()[1] + mesh.vertices.nbytes + mesh.faces.nbytes
    tracemalloc.stop()
    job = f"warp {len(mesh.vertices):,} vertices; peak {peak / 1e6:.0f} MB of arrays, mesh included"
    yield Result(job, best_time(lambda: warp_mesh(mesh, landmarks, bones.coords[0])))


def run():
    bones = simulate_bones("femur")
    yield from regressors(bones[::10])
    yield from regressors(bones)
    yield from large_regressors(simulate_bones("femur", per_group=500))
    yield from bayesian_pca(bones)
    yield from one_fold_each(bones)
    yield from mesh_warp(bones)


if __name__ == "__main__":
    print_table(run())
