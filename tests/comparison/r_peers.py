"""Run R's packages on our input. As a script, store their answers for the tests."""

import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

HERE = Path(__file__).parent
STORED = HERE / "r_answers.json"
BPCA_COMPONENTS = 6


def run_r(method, *options, **matrices):
    """The result of r_peers.R, and the seconds that it took without start-up and files."""
    with TemporaryDirectory() as folder:
        for name, matrix in matrices.items():
            np.savetxt(Path(folder) / f"{name}.csv", matrix, delimiter=",")
        command = ["Rscript", HERE / "r_peers.R", method, folder, *map(str, options)]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        return np.loadtxt(Path(folder) / "result.csv", delimiter=","), float(printed.split()[-1])


def regression_problem():
    """Inputs of unequal spread, and outputs with heavy-tailed noise."""
    random = np.random.default_rng(1)
    inputs = random.normal(size=(98, 5)) * [9, 4, 2, 1, 0.3]
    outputs = inputs[:90] @ random.normal(size=(5, 12)) + 2 * random.standard_t(2, (90, 12)) + 30
    return {"inputs": inputs[:90], "outputs": outputs, "new": inputs[90:]}


def matrix_with_gaps():
    """Rank four plus noise; three rows lack a block, and others a few scattered values."""
    random = np.random.default_rng(2)
    matrix = random.normal(size=(40, 4)) * [5, 3, 2, 1] @ random.normal(size=(4, 60))
    matrix += random.normal(size=matrix.shape) + np.arange(60)
    matrix[:3, 35:] = matrix[random.random(matrix.shape) < 0.01] = np.nan
    return matrix


if __name__ == "__main__":
    answers = {name: run_r(name, **regression_problem())[0] for name in ("rlm", "svm", "rpart")}
    gappy = matrix_with_gaps()
    answers["bpca"] = run_r("bpca", BPCA_COMPONENTS, matrix=gappy)[0][np.isnan(gappy)]
    STORED.write_text(json.dumps({name: a.round(6).tolist() for name, a in answers.items()}) + "\n")
