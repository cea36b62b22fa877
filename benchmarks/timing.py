"""Timing that the benchmarks share. Each module has ``run()``, which yields `Result`s."""

import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from remorph_nb.runner import one_thread


class Result(NamedTuple):
    """One job, timed in seconds, beside a peer's time for it when there is a peer."""

    job: str
    ours: float
    peer: str = ""
    theirs: float | None = None


def best_time(job: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of several runs on one thread, in seconds."""
    times = []
    with one_thread():
        for _ in range(repeats):
            start = time.perf_counter()
            job()
            times.append(time.perf_counter() - start)
    return min(times)


def print_table(results: Iterable[Result]) -> None:
    """Print results as a Markdown table, a row as soon as it is measured."""
    print("| Job | Ours (s) | Beside | Its time (s) | Ratio |\n|---|---|---|---|---|")
    for job, ours, peer, theirs in results:
        versus = f"{theirs:.3g} | {_ratio(ours, theirs)}" if theirs else " | "
        print(f"| {job} | {ours:.{3 + (ours >= 1000)}g} | {peer} | {versus} |", flush=True)


def _ratio(ours: float, theirs: float) -> str:
    return f"{theirs / ours:.1f}x as fast" if ours <= theirs else f"{ours / theirs:.1f}x as long"
