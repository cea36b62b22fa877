"""One runner for every long computation: parallel, with progress, resumable."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from hashlib import sha256
from io import BytesIO
from numbers import Integral
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from remorph_nb.errors import RemorphError

Piece = dict[str, np.ndarray]
Task = Mapping[str, Any]
Experiment = Callable[..., Mapping[str, Any]]

# Starting worker processes costs about this long, so shorter runs stay in this process.
WORKER_START_SECONDS = 2.0
MOST_RUNS = 100_000
# These parts of the package only show results, so stored pieces outlive a change to them.
PRESENTATION = ("plots", "widgets", "report", "cli.py", "workshop.py")


def cell_seed(seed: int, *coordinates: object) -> int:
    """A seed for one cell of a study, the same wherever and in whichever grid the cell runs."""
    return int(joblib.hash(" ".join(map(str, (seed, *coordinates))))[:15], 16)


def repeat(
    experiment: Experiment,
    settings: Mapping[str, Any],
    cells: Sequence[Mapping[str, Any]] = ({},),
    *,
    runs: int | Sequence[int],
    seed: int = 0,
    at_once: Callable[..., int] | None = None,
    **running: Any,
) -> pd.DataFrame:
    """Repeat a random experiment (a Monte Carlo simulation, a random split) for each cell.

    Parameters
    ----------
    experiment : callable
        A module-level function, called as ``experiment(**settings, **cell, seed=...)``. It returns
        a dict of numbers or arrays. A run has the same seed in every cell, so cells are paired.
    settings : dict
        The arguments that all cells share.
    cells : sequence of dict, optional
        The arguments that vary, such as names and sizes. They label the result.
    runs : int, or an int for each cell
    at_once : callable, optional
        For an experiment that solves a batch of ``at_once(**cell)`` runs in one call. It is also
        given ``runs``, and returns arrays with a row per run. Each cell then has its own seeds.
    **running
        ``n_jobs``, ``progress``, ``resume`` and ``scheduler`` of `run_tasks`.

    Returns
    -------
    DataFrame
        A row per cell and ``run``, indexed by both, and a column per result.
    """
    counts = runs if isinstance(runs, list | tuple) else [runs] * len(cells)
    tasks, labels = [], []
    for cell, count in zip(cells, counts, strict=True):
        if not (isinstance(count, Integral) and 1 <= int(count) <= MOST_RUNS):
            raise RemorphError(
                f"The number of repeats must be a whole number from 1 to {MOST_RUNS}: {count!r}."
            )
        labels += [{**cell, "run": run} for run in range(count)]
        tasks += [{**settings, **cell, **draw} for draw in _draws(cell, int(count), seed, at_once)]
    if not tasks:
        raise RemorphError("There is nothing to run. Choose at least one of each option.")
    pieces = run_tasks(experiment, tasks, **running)
    if at_once is None:
        pieces = [{name: value[None] for name, value in piece.items()} for piece in pieces]
    columns = {name: [row for piece in pieces for row in piece[name]] for name in pieces[0]}
    return pd.DataFrame(columns, index=pd.DataFrame(labels).set_index(list(labels[0])).index)


def _draws(
    cell: Mapping[str, Any], runs: int, seed: int, at_once: Callable[..., int] | None
) -> list[dict[str, int]]:
    if at_once is None:
        # scikit-learn takes seeds of 32 bits.
        return [{"seed": cell_seed(seed, run) % 2**32} for run in range(runs)]
    size = at_once(**cell)
    return [
        {"runs": min(size, runs - first), "seed": cell_seed(seed, *cell.values(), first)}
        for first in range(0, runs, size)
    ]


def run_tasks(
    function: Experiment,
    tasks: Sequence[Task],
    *,
    n_jobs: int = -1,
    progress: str | None = None,
    resume: str | Path | None = None,
    scheduler: str | None = None,
) -> list[Piece]:
    """Compute ``function(**task)`` for each task, and return the results in order.

    Each task gets one BLAS thread, so the numbers do not depend on where it runs.

    Parameters
    ----------
    function : callable
        A module-level function that returns a dict of arrays of numbers or text.
    tasks : sequence of dict
        Keyword arguments, seeds included.
    n_jobs : int
        Worker processes; -1 uses every core.
    progress : str, optional
        Label of a progress bar, which appears once the run has lasted half a second.
    resume : path, optional
        A folder for finished pieces, keyed by function, arguments and the source of the
        package's numerics. A damaged piece is computed again.
    scheduler : str, optional
        Address of a Dask scheduler to run on instead.
    """
    files = _piece_files(Path(resume), function, tasks) if resume else []
    pieces = {index: piece for index, file in enumerate(files) if (piece := _load(file))}
    waiting = {index: task for index, task in enumerate(tasks) if index not in pieces}
    finished = (
        _on_cluster(function, waiting, scheduler)
        if scheduler
        else _on_this_machine(function, waiting, n_jobs)
    )
    with _progress_bar(progress, len(tasks), len(pieces)) as bar:
        for index, piece in finished:
            pieces[index] = piece
            if files:
                _store(piece, files[index])
            bar.update()
    return [pieces[index] for index in range(len(tasks))]


def resume_folder() -> Path:
    """Where the notebooks keep finished pieces: ``REMORPH_CACHE`` or the user's cache folder."""
    import pooch

    return Path(os.environ.get("REMORPH_CACHE") or pooch.os_cache("remorph-nb")) / "pieces"


def one_thread() -> Any:
    """Context in which BLAS uses one thread, which is also faster for small matrices."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@cache
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    """Finding the pools takes milliseconds, so look again only after further imports."""
    return ThreadpoolController()


def _compute(function: Experiment, index: int, task: Task) -> tuple[int, Piece]:
    with one_thread():
        return index, {name: np.asarray(value) for name, value in function(**task).items()}


def _on_this_machine(
    function: Experiment, waiting: dict[int, Task], n_jobs: int
) -> Iterator[tuple[int, Piece]]:
    if n_jobs == 0:
        raise RemorphError("n_jobs cannot be 0. Give a number of workers, or -1 for every core.")
    queue = list(waiting.items())[::-1]
    alone = joblib.effective_n_jobs(n_jobs) == 1
    start = time.perf_counter()
    while queue:
        yield _compute(function, *queue.pop())
        remaining = (time.perf_counter() - start) / (len(waiting) - len(queue)) * len(queue)
        if not alone and len(queue) > 1 and remaining > 2 * WORKER_START_SECONDS:
            yield from joblib.Parallel(n_jobs, return_as="generator_unordered")(
                joblib.delayed(_compute)(function, index, task) for index, task in queue[::-1]
            )
            return


def _on_cluster(
    function: Experiment, waiting: dict[int, Task], scheduler: str
) -> Iterator[tuple[int, Piece]]:
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise RemorphError(
            'Running on a cluster needs Dask: in a clone, run pip install ".[dask]".'
        ) from error
    with ExitStack() as stack:
        try:
            client = stack.enter_context(Client(scheduler, set_as_default=False))
        except OSError as error:
            raise RemorphError(f"No Dask scheduler answers at {scheduler}: {error}") from error
        futures = [client.submit(_compute, function, *item, pure=False) for item in waiting.items()]
        for future in as_completed(futures, loop=client.loop):
            yield future.result()


def _progress_bar(label: str | None, total: int, done: int) -> Any:
    """A bar of text. A widget would leave an error in a notebook when it closed."""
    from tqdm import tqdm

    hidden = label is None or bool(os.environ.get("REMORPH_STATIC"))
    # In a notebook's cell, an erased bar on stderr would leave a red strip, as errors do.
    stream = sys.stdout if type(sys.stderr).__module__.startswith("ipykernel") else sys.stderr
    bar = {"desc": label, "total": total, "initial": done, "file": stream}
    return tqdm(**bar, disable=hidden, delay=0.5, leave=False)


@cache
def _source_version(package: Path = Path(__file__).parent) -> str:
    files = sorted(package.rglob("*.py"))
    numerics = [file for file in files if file.relative_to(package).parts[0] not in PRESENTATION]
    return joblib.hash([file.read_bytes() for file in numerics])


def _piece_files(folder: Path, function: Experiment, tasks: Sequence[Task]) -> list[Path]:
    # Tasks share their large arguments, which are hashed only once.
    arguments = {id(value): value for task in tasks for value in task.values()}
    hashes = {identity: joblib.hash(value) for identity, value in arguments.items()}
    code = (function.__module__, function.__qualname__, _source_version())
    keys = [sorted((name, hashes[id(value)]) for name, value in task.items()) for task in tasks]
    return [folder / f"{joblib.hash(repr((code, key)))}.piece" for key in keys]


def _load(file: Path) -> Piece | None:
    """The stored piece, unless it is absent or fails its checksum."""
    checksum, _, archive = (file.read_bytes() if file.exists() else b"").partition(b"\n")
    if checksum != sha256(archive).hexdigest().encode():
        return None
    return dict(np.load(BytesIO(archive), allow_pickle=False))


def _store(piece: Piece, file: Path) -> None:
    archive = BytesIO()
    np.savez(archive, allow_pickle=False, **piece)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(sha256(archive.getvalue()).hexdigest().encode() + b"\n" + archive.getvalue())
