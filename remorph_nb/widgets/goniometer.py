"""Measuring scans: click a break's ends, approve the traced ridge, and keep a list of breaks."""

from collections.abc import Callable, Generator, Iterator
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd
import traitlets

from remorph_nb.errors import RemorphError, listed
from remorph_nb.fragments.goniometer import Angle
from remorph_nb.fragments.scans import SIMULATED, Scans
from remorph_nb.fragments.survey import Survey
from remorph_nb.landmarks import Floats
from remorph_nb.plots.goniometer import scan_figure
from remorph_nb.tables.spreadsheet import csv_text
from remorph_nb.widgets.controls import choice, slider, text_box
from remorph_nb.widgets.files import FilePicker, without_upload_folders
from remorph_nb.widgets.items import (
    Caution,
    Download,
    Item,
    Table,
    bundle,
    is_static,
    output_folder,
)
from remorph_nb.widgets.panel import Panel, explore

NEARLY_FLAT = 165.0  # degrees


class BreakList(widgets.Box):
    """The controls that change the list of breaks. Their value is a `Survey`."""

    value = traitlets.Instance(Survey)
    description = "Breaks"

    def __init__(self) -> None:
        self.number = text_box("Break to remove", "", "a number; empty for all")
        self.number.continuous_update = True
        self.saved = FilePicker("Reopen a list", "", "a saved breaks.csv")
        self.message = widgets.HTML(layout={"width": "100%"})
        self.buttons = widgets.Box(layout={"flex_flow": "row wrap", "width": "100%"})
        parts = [self.number, self.saved, self.buttons, self.message]
        super().__init__(parts, value=Survey(), layout={"flex_flow": "row wrap", "width": "100%"})
        self._earlier: list[Survey] = []
        self.saved.observe(self._reopen, "value")

    def offer(self, label: str, action: Callable[[], object]) -> None:
        """Add a button."""
        button = widgets.Button(description=label, layout={"width": "auto"})
        button.on_click(lambda _: action())
        self.buttons.children += (button,)

    def apply(self, change: Callable[[Survey], Survey]) -> None:
        """Change the list so that it can be undone. A refusal leaves the list as it was."""
        try:
            changed = change(self.value)
        except RemorphError as error:
            if is_static():
                raise
            self.message.value = bundle(Caution(without_upload_folders(str(error))))["text/html"]
            return
        self._earlier = [*self._earlier[-20:], self.value]
        self.message.value, self.value = "", changed

    def undo(self) -> None:
        """Go back to the list before the last change."""
        if self._earlier:
            self.message.value, self.value = "", self._earlier.pop()

    def _reopen(self, change: Any) -> None:
        if change.new:
            self.apply(lambda survey: survey.updated(Survey.read(change.new)))


def explore_goniometer(
    scans: Panel, point: str = "", radius: float = 3.0, saved: str = "", propose: bool = False
) -> Panel:
    """Measure the meshes of a panel whose result is a `Scans`. The result is a `Survey`.

    Parameters
    ----------
    point : str
        ``x, y, z`` in mm. One point gives an angle; several, between semicolons, give a break.
    saved : str
        A list of breaks to start from.
    propose : bool
        Start by proposing breaks for each scan that has none.
    """
    clicks, breaks = text_box("Points", point, "click the mesh, or type x, y, z"), BreakList()
    fragment = choice("Fragment", "", lambda opened: opened.paths)

    def clicked(trace: Any, index: int) -> None:
        if not panel.is_current:
            return
        shown = [trace[axis][index] for axis in "xyz"]
        place = ", ".join(f"{x:.2f}" for x in scans.result.tracer(fragment.value).frame @ shown)
        clicks.value = f"{clicks.value}; {place}" if clicks.value.strip() else place

    def change(action: Callable[[Survey, Scans, str, float], Survey]) -> Callable[[], None]:
        def on_click() -> None:
            if (opened := scans.result) is not None:
                name, size = panel.values["fragment"], panel.values["radius"]
                with panel.changing():
                    breaks.apply(lambda survey: action(survey, opened, name, size))

        return on_click

    def keep(survey: Survey, opened: Scans, name: str, radius: float) -> Survey:
        tracer = opened.tracer(name)
        survey = survey.with_break(name, tracer, tracer.trace(_points(clicks.value), radius))
        clicks.value = ""
        return survey

    def propose_here(survey: Survey, opened: Scans, name: str, radius: float) -> Survey:
        clicks.value = ""
        return survey.with_proposals(opened, [name], radius)

    def propose_rest(survey: Survey, opened: Scans, name: str, radius: float) -> Survey:
        return survey.with_proposals(opened, radius=radius)

    def remove(survey: Survey, opened: Scans, name: str, radius: float) -> Survey:
        number = breaks.number.value.strip()
        if number and not number.isdecimal():
            raise RemorphError(f"Give the number of a break to remove, not {number!r}.")
        return survey.without(name, int(number) if number else None)

    def take_back() -> None:
        clicks.value = clicks.value.rpartition(";")[0]

    breaks.offer("Keep this break", change(keep))
    breaks.offer("Take back a click", take_back)
    breaks.offer("Propose breaks", change(propose_here))
    breaks.offer("Propose for all unmeasured", change(propose_rest))
    breaks.offer("Remove", change(remove))
    breaks.offer("Undo", breaks.undo)
    breaks.offer("Start a new list", lambda: breaks.apply(lambda _: Survey()))
    if saved:
        breaks.apply(lambda _: Survey.read(saved))
    if propose and scans.result is not None:
        breaks.apply(lambda survey: survey.with_proposals(scans.result, radius=radius))
    panel = explore(
        measuring_view,
        scans,
        on_click=clicked,
        fragment=fragment,
        points=clicks,
        radius=slider("Radius (mm)", radius, 1, 6, 0.25),
        survey=breaks,
    )
    for control in (fragment, *scans.controls.values()):  # clicks belong to one mesh
        control.observe(lambda _: setattr(clicks, "value", ""), "value")
    return panel


def measuring_view(
    scans: Scans, fragment: str, points: str, radius: float, survey: Survey
) -> Generator[Item, None, Survey]:
    """One scan and the whole list. Whatever fails on the scan, the list can still be saved."""
    if SIMULATED not in scans.paths:
        survey = survey.without(SIMULATED)
    try:
        yield from _scan_view(scans, fragment, points, radius, survey)
    except RemorphError as error:
        yield Caution(without_upload_folders(str(error)))
    yield from map(Caution, survey.failures)
    if len(breaks := survey.breaks()):
        own = breaks[breaks["Specimen"] == fragment]
        if len(own):
            yield Table(own, "listed_breaks", f"The breaks of {fragment}, in mm and degrees")
        fragments = breaks["Specimen"].unique()
        yield f"In the list: fragments {len(fragments)}, breaks {len(breaks)}."
        if waiting := [name for name in scans.paths if name not in fragments]:
            yield f"Not measured yet: {listed(waiting)}."
        yield Download("Save the list", "breaks.csv", lambda: csv_text(survey.table()).encode())
        if folder := output_folder():
            survey.save(folder / "breaks.csv")
    return survey


def _scan_view(
    scans: Scans, fragment: str, points: str, radius: float, survey: Survey
) -> Iterator[Item]:
    """If a measurement fails, the mesh stays in view for another click."""
    tracer, kept = scans.tracer(fragment), survey.curves(fragment)
    survey.require_same_mesh(fragment, tracer)
    title, nothing = f"{fragment}, {tracer.goniometer.size}", np.zeros((0, 3))
    try:
        clicks = _points(points)
        if len(clicks) > 1:
            traced = tracer.trace(clicks, radius)
            degrees = [angle.degrees for angle in traced.angles]
            yield scan_figure(tracer, title, kept, traced.curve, traced.angles)
            yield (
                f"Traced, and not yet kept: {traced.length:.1f} mm, with a mean angle of "
                f"{np.mean(degrees):.1f}° ({min(degrees):.0f}° to {max(degrees):.0f}°)."
            )
            if np.mean(degrees) > NEARLY_FLAT:
                yield Caution("The surface is nearly flat along this line. Is it on a ridge?")
        elif clicks or not kept:
            angle = (
                tracer.goniometer.measure(clicks[0], radius) if clicks else tracer.example(radius)
            )
            marked = angle.centre[None] if clicks else nothing
            yield scan_figure(tracer, f"{title}: {angle.degrees:.1f}°", kept, marked, [angle])
            yield Table(_row(fragment, angle), "goniometer", digits=4)
            if not angle.convex:
                yield Caution("This is a groove: the angle is measured through the air.")
        else:
            yield scan_figure(tracer, title, kept, nothing)
    except RemorphError as error:
        yield scan_figure(tracer, title, kept, nothing)
        yield Caution(error)


def _points(text: str) -> list[Floats]:
    words = [part.strip("[]() ").replace(",", " ").split() for part in text.split(";")]
    try:
        return [np.array(point, dtype=float) for point in words if point]
    except ValueError:
        raise RemorphError(f"Write each point as x, y, z, not {text!r}.") from None


def _row(name: str, angle: Angle) -> pd.DataFrame:
    row = {"Mesh Name": name, "Break #": 1, "Angle": angle.degrees, "Radius": angle.radius}
    place = dict(zip("xyz", angle.centre, strict=True))
    return pd.DataFrame([row | place | {"Roughness": angle.roughness}])
