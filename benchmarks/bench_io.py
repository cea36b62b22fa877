"""Reading, writing and checking landmarks.

--growth measures time and memory on large files; --swaps, how well swapped points are found.
"""

import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from timing import Result, best_time, print_table

from remorph_nb import LandmarkSet, load_dataset, read_landmarks, write_landmarks
from remorph_nb.checks import check_landmarks
from remorph_nb.io.formats.tabular import long_table
from remorph_nb.io.writing import SUFFIXES


def sample(specimens: int, landmarks: int, dims: int = 3) -> LandmarkSet:
    random = np.random.default_rng(0)
    mean = random.uniform(100, 900, (landmarks, dims))
    return LandmarkSet((mean + random.normal(size=(specimens, landmarks, dims))).round(4))


def plain_tps(path: Path, bones: LandmarkSet) -> Path:
    """TPS as tpsDig writes it, which ktch reads too."""
    with path.open("w") as file:
        for name, points in zip(bones.ids, bones.coords, strict=True):
            rows = (("%.4f " * points.shape[1])[:-1] + "\n") * len(points) % tuple(points.flat)
            file.write(f"LM={len(points)}\n{rows}IMAGE={name}.jpg\nID={name}\n")
    return path


def workbooks(path: Path) -> Iterator[Result]:
    """A long table as xlsx, beside pandas with its usual engine."""
    bones, peer = sample(200, 200), "pandas, openpyxl"
    theirs = best_time(partial(long_table(bones).to_excel, path, index=False, engine="openpyxl"), 1)
    ours = best_time(partial(write_landmarks, bones, path), 1)
    yield Result("Write xlsx, 200 x 200 x 3", ours, peer, theirs)
    theirs = best_time(partial(pd.read_excel, path, engine="openpyxl"), 1)
    yield Result("Read xlsx, 200 x 200 x 3", best_time(partial(read_landmarks, path)), peer, theirs)


def run() -> Iterator[Result]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        for shape in ((20, 14, 2), (500, 14, 2), (200, 200, 3), (2000, 200, 3), (2000, 2000, 3)):
            path = plain_tps(folder / "peer.tps", sample(*shape))
            job = "Read TPS, {:,} x {:,} x {}".format(*shape)
            repeats = 1 if shape[0] > 1000 else 5
            ours = best_time(partial(read_landmarks, path), repeats)
            if shape[1] > 1000 or not find_spec("ktch"):
                yield Result(job, ours)
                continue
            from ktch.io import read_tps

            yield Result(job, ours, "ktch", best_time(partial(read_tps, path), repeats))

        for format in ("tps", "nts", "morphologika", "csv", "wide_csv", "mrk.json", "rds"):
            bones, path = sample(200, 200), folder / f"usual_{format.replace('.', '_')}"
            writing = best_time(partial(write_landmarks, bones, path, format), 1)
            job = f"Read {format}, 200 x 200 x 3 (written in {writing:.2g} s)"
            yield Result(job, best_time(partial(read_landmarks, path), 1))

        yield from workbooks(folder / "usual.xlsx")

    femora = load_dataset("simulated_femur")
    yield Result("Check 200 x 200 x 3", best_time(partial(check_landmarks, femora)))
    yield Result("Check 2,000 x 200 x 3", best_time(partial(check_landmarks, sample(2000, 200)), 1))


def write_large(path: Path, specimens: int, format: str) -> None:
    write_landmarks(sample(specimens, 2000), path, format)


def read_large(path: Path) -> tuple[float, float]:
    """CPU seconds, and by how many MB reading raised the peak memory (Linux)."""
    from resource import RUSAGE_SELF, getrusage

    start, before = time.process_time(), getrusage(RUSAGE_SELF).ru_maxrss
    read_landmarks(path)
    return time.process_time() - start, (getrusage(RUSAGE_SELF).ru_maxrss - before) / 1e3


def growth() -> None:
    """Time and peak memory as a file grows tenfold, each in a process of its own."""
    print("| Format | Size | File (MB) | Read (s) | Peak (MB) |\n|---|---|---|---|---|")
    for format, specimens in product(
        ("tps", "nts", "morphologika", "csv", "wide_csv"), (200, 2000)
    ):
        with TemporaryDirectory() as folder, ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            path = Path(folder) / f"large{SUFFIXES[format]}"
            pool.submit(write_large, path, specimens, format).result()
            seconds, peak = pool.submit(read_large, path).result()
            size = f"{specimens:,} x 2,000 x 3 | {path.stat().st_size / 1e6:.0f}"
            print(f"| {format} | {size} | {seconds:.2f} | {peak:.0f} |", flush=True)


def swaps(trials: int = 100) -> None:
    """How often one swap, planted in the bat femora, heads the list of suspects."""
    bats, random = load_dataset("bat_femur"), np.random.default_rng(7)
    print("| Swapped with | Share missing | Ranked first |\n|---|---|---|")
    for nearest, share in product((False, True), (0, 0.25)):
        hits = 0
        for _ in range(trials):
            coords, row = bats.coords.copy(), random.integers(len(bats))
            pair = random.choice(bats.shape[1], 2, replace=False)
            if nearest:
                pair[1] = np.argsort(np.linalg.norm(coords[row] - coords[row, pair[0]], axis=1))[1]
            gaps = random.random(bats.shape[:2]) < share
            coords[row, pair], gaps[row, pair] = coords[row, pair[::-1]], False
            coords[gaps] = np.nan
            top = check_landmarks(coords).suspects.iloc[0]
            hits += top["specimen"] == str(row + 1) and top["landmark"] - 1 in pair
        partner = "its nearest neighbour" if nearest else "any landmark"
        print(f"| {partner} | {share:.0%} | {hits} of {trials} |")


if __name__ == "__main__":
    extras = {"--growth": growth, "--swaps": swaps}
    extras.get(sys.argv[-1], lambda: print_table(run()))()
