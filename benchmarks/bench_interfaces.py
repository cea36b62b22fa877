"""The command line and the notebooks' controls, as users meet them."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ipywidgets as widgets
import nbformat
from timing import Result, best_time, print_table

import remorph_nb as rm
from remorph_nb.report.parameters import report_notebooks
from remorph_nb.simulation.bones import simulate_bones, simulate_fossil
from remorph_nb.widgets import Panel


def command(*arguments: object) -> None:
    with TemporaryDirectory() as cache:  # nothing to resume from
        subprocess.run(
            [sys.executable, "-m", "remorph_nb", *map(str, arguments)],
            env=os.environ | {"REMORPH_CACHE": cache},
            check=True,
            capture_output=True,
        )


def at_three_sizes(folder: Path) -> Iterator[Result]:
    fossil, reference, out = folder / "fossil.tps", folder / "reference.tps", folder / "out"
    rm.write_landmarks(simulate_fossil("femur").without("distal"), fossil)
    for count in (20, 200, 2000):
        rm.write_landmarks(simulate_bones("femur", per_group=count // 4), reference)
        size = f"{count:,} x 200 x 3"
        inspect = partial(command, "report", "inspect", "-p", "data", reference, "--out", out)
        yield Result(f"remorph report inspect, {size} from TPS", best_time(inspect, 1))
        reconstruct = partial(command, "reconstruct", reference, fossil, "--out", out)
        yield Result(f"remorph reconstruct, {size} from TPS", best_time(reconstruct, 1))
        yield from controls("reconstruct", f", {size}", reference=str(reference))


def another_value(control: Any) -> Any:
    """A neighbouring setting; None for text, files and lists."""
    if isinstance(control, widgets.Dropdown):
        offline = [option for option in control.options if not str(option).startswith("bat_")]
        return offline[(offline.index(control.value) + 1) % len(offline)] if offline[1:] else None
    if isinstance(control, widgets.Checkbox):
        return not control.value
    if isinstance(control, widgets.IntSlider | widgets.FloatSlider):
        return control.value + (control.step if control.value < control.max else -control.step)
    return None


async def control_times(notebook: Path, parameters: dict[str, str]) -> list[tuple[float, str]]:
    """Seconds from a change to its output's being sent. In a loop, followers wait their turn."""
    names: dict[str, Any] = {}
    for cell in nbformat.read(notebook, as_version=4).cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
            names |= parameters if "parameters" in cell.metadata.get("tags", ()) else {}
    times = []
    for panel in reversed([value for value in names.values() if isinstance(value, Panel)]):
        for control in panel.controls.values():
            if (value := another_value(control)) is not None:
                before, start = control.value, time.perf_counter()
                control.value = value
                times.append((time.perf_counter() - start, control.description))
                control.value = before
    return times


def controls(name: str, size: str = "", **parameters: str) -> Iterator[Result]:
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        times = asyncio.run(control_times(report_notebooks()[name], parameters))
    longest, slowest = max(times)
    quick = sum(seconds <= 0.2 for seconds, _ in times)
    job = f"Slowest control of {name}{size}: {slowest}; {quick} of {len(times)} within 0.2 s"
    yield Result(job, longest)


def run() -> Iterator[Result]:
    yield Result("remorph --help", best_time(partial(command, "--help")), target="0.3 s")
    with TemporaryDirectory() as folder:
        for name in report_notebooks():
            report = partial(command, "report", name, "--out", Path(folder) / name)
            yield Result(f"remorph report {name}", best_time(report, 1), target="60 s")
        for name in report_notebooks():
            yield from controls(name)
        yield from at_three_sizes(Path(folder))


if __name__ == "__main__":
    print_table(run())
