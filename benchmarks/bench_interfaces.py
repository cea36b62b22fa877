"""The command line and the notebooks' controls, as users meet them."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from statistics import median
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


def commands(folder: Path) -> Iterator[Result]:
    yield Result("remorph --help", best_time(lambda: command("--help")), target="0.3 s")
    for name in report_notebooks():
        seconds = best_time(lambda name=name: command("report", name, "--out", folder / name), 1)
        yield Result(f"remorph report {name}", seconds, target="60 s")
    fossil, reference = folder / "fossil.tps", folder / "reference.tps"
    rm.write_landmarks(simulate_fossil("femur").without("distal"), fossil)
    for count in (20, 200, 2000):
        rm.write_landmarks(simulate_bones("femur", per_group=count // 4), reference)
        for arguments in (("report", "inspect", "-p", "data"), ("reconstruct",)):
            files = (reference, fossil) if len(arguments) == 1 else (reference,)
            seconds = best_time(lambda a=arguments + files: command(*a, "--out", folder / "out"), 1)
            yield Result(
                f"remorph {' '.join(arguments[:2])}, {count:,} x 200 x 3 from TPS", seconds
            )


def another_value(control: Any) -> Any:
    """A neighbouring setting; None for text, files, and the switch that starts a long run."""
    if isinstance(control, widgets.Dropdown):
        offline = [option for option in control.options if not str(option).startswith("bat_")]
        return offline[(offline.index(control.value) + 1) % len(offline)]
    if isinstance(control, widgets.Checkbox):
        return not control.value
    if isinstance(control, widgets.IntSlider | widgets.FloatSlider):
        return control.value + (control.step if control.value < control.max else -control.step)
    return None


async def control_times(notebook: Path) -> dict[str, float]:
    """Seconds from a change to its output's being sent. In a loop, followers wait their turn."""
    names: dict[str, Any] = {}
    for cell in nbformat.read(notebook, as_version=4).cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
    times = {}
    for panel in reversed([value for value in names.values() if isinstance(value, Panel)]):
        for control in panel.controls.values():
            if (value := another_value(control)) is not None:
                before, start = control.value, time.perf_counter()
                control.value = value
                name = f"{control.description} ({panel.view.__name__.strip('_')})"
                times[name] = time.perf_counter() - start
                control.value = before
    return times


def controls() -> Iterator[Result]:
    for name, notebook in report_notebooks().items():
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            times = asyncio.run(control_times(notebook))
        slowest = max(times, key=times.get)
        quick = sum(seconds <= 0.2 for seconds in times.values())
        job = f"{name}: median of {len(times)} controls, {quick} within 0.2 s"
        yield Result(job, median(times.values()), target="0.2 s")
        yield Result(f"{name}: slowest, {slowest}", times[slowest], target="shows progress")
        if "--each" in sys.argv:
            yield from (Result(f"{name}: {control}", took) for control, took in times.items())


def run() -> Iterator[Result]:
    with TemporaryDirectory() as folder:
        yield from commands(Path(folder))
    yield from controls()


if __name__ == "__main__":
    print_table(controls() if "--each" in sys.argv else run())
