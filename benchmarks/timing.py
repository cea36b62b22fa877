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
    target: str = ""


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
    print("| Job | Ours (s) | Peer | Peer (s) | Ratio | Target |\n|---|---|---|---|---|---|")
    for job, ours, peer, theirs, target in results:
        versus = f"{theirs:.3g} | {theirs / ours:.1f}x" if theirs else " | "
        print(
            f"| {job} | {ours:.{3 + (ours >= 1000)}g} | {peer} | {versus} | {target} |", flush=True
        )
