"""One runner for every long computation: parallel, with progress, resumable."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from remorph_nb.errors import RemorphError

Piece = dict[str, np.ndarray]
Task = Mapping[str, Any]

# Starting worker processes costs about this long, so shorter runs stay in this process.
WORKER_START_SECONDS = 2.0


def cell_seed(seed: int, *coordinates: object) -> int:
    """A seed for one cell of a study, the same wherever and in whichever grid the cell runs."""
    return int(joblib.hash(" ".join(map(str, (seed, *coordinates))))[:15], 16)


def run_tasks(
    function: Callable[..., Piece],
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
        A folder for finished pieces, keyed by function, arguments and the package's source.
    scheduler : str, optional
        Address of a Dask scheduler to run on instead.
    """
    files = [_piece_file(resume, function, task) if resume else None for task in tasks]
    pieces = {index: _load(file) for index, file in enumerate(files) if file and file.exists()}
    waiting = {index: task for index, task in enumerate(tasks) if index not in pieces}
    finished = (
        _on_cluster(function, waiting, scheduler)
        if scheduler
        else _on_this_machine(function, waiting, n_jobs)
    )
    with _progress_bar(progress, len(tasks), len(pieces)) as bar:
        for index, piece in finished:
            pieces[index] = piece
            if file := files[index]:
                _store(piece, file)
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


def _compute(function: Callable[..., Piece], index: int, task: Task) -> tuple[int, Piece]:
    with one_thread():
        return index, {name: np.asarray(value) for name, value in function(**task).items()}


def _on_this_machine(
    function: Callable[..., Piece], waiting: dict[int, Task], n_jobs: int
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
    function: Callable[..., Piece], waiting: dict[int, Task], scheduler: str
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
    from tqdm.auto import tqdm

    hidden = label is None or bool(os.environ.get("REMORPH_STATIC"))
    return tqdm(desc=label, total=total, initial=done, disable=hidden, delay=0.5, leave=False)


@cache
def _source_version() -> str:
    return joblib.hash([file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py"))])


def _piece_file(folder: str | Path, function: Callable[..., Piece], task: Task) -> Path:
    key = joblib.hash((function.__module__, function.__qualname__, dict(task), _source_version()))
    return Path(folder) / f"{key}.npz"


def _load(file: Path) -> Piece:
    with np.load(file, allow_pickle=False) as stored:
        return dict(stored)


def _store(piece: Piece, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    # Rename into place, so that an interruption never leaves half a piece.
    with NamedTemporaryFile(dir=file.parent, suffix=".part", delete=False) as partial:
        np.savez(partial, allow_pickle=False, **piece)
    Path(partial.name).replace(file)
