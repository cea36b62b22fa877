"""The trainer against a PyTorch loop, which is used if it is installed.

``python benchmarks/bench_networks.py accuracy`` asks instead whether the paper's settings
under-train. It needs the bat femora and takes a few minutes.
"""

import sys
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from timing import Result, best_time, print_table

import remorph_nb as rm
from remorph_nb.geometry.procrustes import flatten
from remorph_nb.landmarks import Floats
from remorph_nb.reconstruction.methods import make_method
from remorph_nb.reconstruction.regressors.neural import (
    NetworkRegressor,
    ReptileRegressor,
    SGDLinearRegressor,
)
from remorph_nb.studies.spatial import PAPER_MODELS, Experiment, compare_models

PEER = "PyTorch CPU loop"


def torch_step(network: Any, adam: Any, x: Any, y: Any) -> None:
    from torch.nn.functional import mse_loss

    adam.zero_grad()
    mse_loss(network(x), y).backward()
    adam.step()


def torch_start(Z: Floats, Y: Floats, rate: float) -> tuple[Any, Any, Any, Any]:
    import torch
    from torch import nn

    d = Z.shape[1]
    h = d + ceil(d / 2)
    layers = nn.Linear(d, h), nn.Dropout(0.2), nn.Linear(h, h), nn.Linear(h, Y.shape[1])
    network = nn.Sequential(*layers)
    x, y = Z / Z.std(axis=0), (Y - Y.mean(axis=0)) / np.sqrt(Y.var(axis=0).mean())
    adam = torch.optim.Adam(network.parameters(), rate, eps=1e-7)
    return network, adam, torch.tensor(x).float(), torch.tensor(y).float()


def torch_network(Z: Floats, Y: Floats, epochs: int) -> None:
    import torch

    network, adam, x, y = torch_start(Z, Y, 0.001)
    used = len(x) - ceil(len(x) / 10)
    for _ in range(epochs):
        network.train()
        for rows in torch.randperm(used).split(10):
            torch_step(network, adam, x[rows], y[rows])
        network.eval()
        with torch.no_grad():
            torch.nn.functional.mse_loss(network(x[used:]), y[used:])


def torch_reptile(Z: Floats, Y: Floats, epochs: int) -> None:
    import torch
    from torch.nn.utils import parameters_to_vector, vector_to_parameters

    network, adam, x, y = torch_start(Z, Y, 0.01)
    shared = parameters_to_vector(network.parameters()).detach()
    for _ in range(epochs):
        total = torch.zeros_like(shared)
        for _ in range(10):
            vector_to_parameters(shared.clone(), network.parameters())
            task = torch.randperm(len(x))[:30]
            for _ in range(10):
                rows = task[torch.randperm(len(task))[:10]]
                torch_step(network, adam, x[rows], y[rows])
            total += parameters_to_vector(network.parameters()).detach()
        shared += 0.1 * (total / 10 - shared)


def torch_spatial(model: str, runs: int) -> None:
    import torch
    from torch import nn

    aligned, size, n_train = Experiment().samples(runs, 0)
    inputs = flatten(aligned) if model == "linear" else aligned.mT
    for x, y in zip(
        torch.tensor(inputs).float(), torch.tensor(size[..., None]).float(), strict=True
    ):
        network = (
            nn.Linear(60, 1)
            if model == "linear"
            else nn.Sequential(nn.Conv1d(2, 32, 30), nn.Flatten(), nn.Linear(32, 1))
        )
        adam = torch.optim.Adam(network.parameters(), 0.001, eps=1e-7)
        for _ in range(100):
            for rows in torch.randperm(n_train).split(63):
                torch_step(network, adam, x[rows], y[rows])


def beside_torch(job: str, ours: float, part: Callable[[], None], parts: int) -> Result:
    """A row whose peer is timed on one of `parts` equal parts of the job."""
    if find_spec("torch") is None:
        return Result(job, ours)
    import torch

    torch.set_num_threads(1)
    return Result(f"{job} (peer timed on 1/{parts})", ours, PEER, parts * best_time(part))


def time_fold(name: str, Z: Floats, Y: Floats, folds: int) -> Result:
    regressor, peer = {
        "re-nn": (NetworkRegressor(), torch_network),
        "re-mtl": (ReptileRegressor(), torch_reptile),
    }[name]
    problems = [(np.delete(Z, row, 0), np.delete(Y, row, 0), Z[[row]]) for row in range(folds)]
    ours = best_time(lambda: regressor.fit_predict_many(problems), 1) / folds
    batch = f"per fold of {folds}" if folds > 1 else "one fit"
    job = f"{name}, {len(Y)} x {Y.shape[1] // 3} x 3, {Z.shape[1]} PCs, {batch}"
    return beside_torch(job, ours, lambda: peer(Z, Y, regressor.epochs // 50), 50)


def run() -> Iterator[Result]:
    bones = rm.load_dataset("simulated_femur")
    problem = make_method("re-lr").fit(bones.coords, bones.mask("distal")).problem_
    Z, Y = problem.scores, problem.forms
    yield time_fold("re-nn", Z, Y, 10)
    yield time_fold("re-nn", Z, Y, 1)
    yield time_fold("re-mtl", Z, Y, 2)
    for name in ("re-nn", "re-mtl"):
        yield time_fold(name, Z[::7, :5], Y[::7, :60], 10)
    yield time_fold("re-nn", Z, np.tile(Y, 10), 1)
    for model in PAPER_MODELS:
        ours = best_time(lambda m=model: compare_models(Experiment(), [m], 300, n_jobs=1), 2)
        job = f"300 trainings, {model}"
        yield beside_torch(job, ours, lambda m=model: torch_spatial(m, 3), 100)


def accuracy() -> pd.DataFrame:
    """In-place error relative to re-lr: geometric means over all bat femora, in five folds."""
    regressors = {"re-lr": None, "SGD": SGDLinearRegressor()}
    for name, kind in (("re-nn", NetworkRegressor), ("re-mtl", ReptileRegressor)):
        longer = 10 * kind().epochs
        regressors |= {
            name: kind(),
            f"{name}, no dropout": kind(dropout=0),
            f"{name}, 10x epochs": kind(epochs=longer),
            f"{name}, 10x epochs, no dropout": kind(epochs=longer, dropout=0),
        }
    bones = rm.load_dataset("bat_femur")
    methods = {name: make_method("re-lr", regressor=one) for name, one in regressors.items()}
    folds = np.arange(len(bones)) % 5
    scores = rm.cross_validate(bones, bones.regions, methods, folds, n_jobs=1)
    logs = np.log(scores.pivot(index=["scenario", "specimen"], columns="method")["error_in_place"])
    gaps = logs[list(methods)[1:]].sub(logs["re-lr"], axis=0)
    by_specimen = gaps.groupby("specimen").mean()
    middle, margin = by_specimen.mean(), 1.98 * by_specimen.sem()
    overall = {"all": middle, "2.5%": middle - margin, "97.5%": middle + margin}
    return np.exp(gaps.groupby("scenario").mean().T.assign(**overall)).round(2)


if __name__ == "__main__":
    if sys.argv[1:] == ["accuracy"]:
        print(accuracy().to_string())
    else:
        print_table(run())
