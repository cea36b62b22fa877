"""The command line and the notebooks' controls, as users meet them."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import ipywidgets as widgets
from timing import Result, best_time, print_table

import remorph_nb as rm
from remorph_nb.report.parameters import report_notebooks
from remorph_nb.report.sequels import with_sequel
from remorph_nb.runner import one_thread
from remorph_nb.simulation.bones import simulate_bones, simulate_fossil
from remorph_nb.widgets import Panel

# A first result comes from one thread, so its processor time is its time on an idle computer.
CLOCK = time.process_time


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
    """A neighbouring setting; None for text and files."""
    if isinstance(control, widgets.SelectMultiple):
        return control.value[:-1] or None
    if isinstance(control, widgets.Dropdown):
        offline = [option for option in control.options if not str(option).startswith("bat_")]
        return offline[(offline.index(control.value) + 1) % len(offline)] if offline[1:] else None
    if isinstance(control, widgets.Checkbox):
        return not control.value
    if isinstance(control, widgets.IntSlider | widgets.FloatSlider):
        return control.value + (control.step if control.value < control.max else -control.step)
    return None


def first_result_time(panel: Panel, control: Any, value: Any) -> float:
    """Seconds from a change until the first figure or table is sent, or else the first text."""
    sent, draw_all = [], panel.run

    def timed(stage: int, draw: Callable[[Any], None]) -> Any:
        def timed_draw(item: Any) -> None:
            draw(item)
            sent.append((isinstance(item, str), CLOCK()))

        return draw_all(stage, timed_draw)

    with patch.object(panel, "run", timed):
        start = CLOCK()
        control.value = value
    return min(sent, default=(True, CLOCK()))[1] - start


async def control_times(notebook: Path, parameters: dict[str, str]) -> dict[str, float | None]:
    """By control; None for one that waits for a button. In a loop, followers wait their turn."""
    names: dict[str, Any] = {}
    for cell in with_sequel(notebook)["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
            names |= parameters if "parameters" in cell["metadata"].get("tags", ()) else {}
    times = {}
    for name, panel in reversed(names.items()):
        for control in panel.controls.values() if isinstance(panel, Panel) else ():
            if (value := another_value(control)) is not None:
                before, seconds = control.value, first_result_time(panel, control, value)
                times[f"{control.description} ({name})"] = None if panel.has_button else seconds
                control.value = before
    return times


def controls(name: str, size: str = "", **parameters: str) -> Iterator[Result]:
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()), one_thread():
        times = asyncio.run(control_times(report_notebooks()[name], parameters))
    timed = {label: seconds for label, seconds in times.items() if seconds is not None}
    if timed:
        slowest = max(timed, key=timed.get)
        quick = sum(seconds <= 0.2 for seconds in timed.values())
        waiting = f", {len(times) - len(timed)} wait for a button" if times != timed else ""
        job = f"Slowest first result of {name}{size}: {slowest}"
        yield Result(f"{job}; {quick} of {len(timed)} within 0.2 s{waiting}", timed[slowest])


def run() -> Iterator[Result]:
    yield Result("remorph --help", best_time(partial(command, "--help")))
    with TemporaryDirectory() as folder:
        for name in report_notebooks():
            report = partial(command, "report", name, "--out", Path(folder) / name)
            yield Result(f"remorph report {name}", best_time(report, 1))
        for name in report_notebooks():
            yield from controls(name)
        yield from at_three_sizes(Path(folder))


if __name__ == "__main__":
    print_table(run())
