"""Controls over a view function. Panels hold all of a notebook's state."""

import asyncio
from collections.abc import Callable, Generator, Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import ipywidgets as widgets
from traitlets import TraitError

from remorph_nb.errors import RemorphError
from remorph_nb.widgets.canvas import Canvas
from remorph_nb.widgets.controls import Menu, Refining
from remorph_nb.widgets.figure import ClickHandler
from remorph_nb.widgets.files import file_names, without_upload_folders
from remorph_nb.widgets.items import Item, is_static, show

# Slow work starts only once the controls have been left alone for this long.
PAUSE_SECONDS = 0.4


class Panel:
    """One step of a notebook, whose output is either current or hidden. See `explore`.

    Attributes
    ----------
    result : object
        What the view returned; None while the output is not current.
    controls : dict of str to widget
    """

    def __init__(
        self,
        view: Callable[..., Any],
        leaders: tuple["Panel", ...],
        inputs: dict[str, Any],
        on_click: ClickHandler | None = None,
        button: str = "",
    ) -> None:
        self._view, self._leaders = view, leaders
        self._refining = {k: v for k, v in inputs.items() if isinstance(v, Refining)}
        self.controls = {k: v for k, v in inputs.items() if k not in self._refining}
        self._menus = [control for control in inputs.values() if isinstance(control, Menu)]
        self.result: Any = None
        self.has_button = bool(button)
        self.is_current = self._held = False
        self._followers: list[Panel] = []
        self._timer: asyncio.TimerHandle | None = None
        if is_static():
            self._fill_menus()
            self.result, self.is_current = self.run(-1, show), True
            return

        labels = ((name, control.description) for name, control in self.controls.items())
        self._key: Hashable = (view.__name__, *labels, *(leader._key for leader in self._leaders))
        self._parameters = self.values
        self._take_over()
        self._button = widgets.Button(description=button, button_style="primary")
        self._button.on_click(lambda _: self._draw(0))
        self.canvas = Canvas(on_click, scroll_here=self._key == next(iter(_panels)))
        self.canvas.display_under([*self.controls.values(), *([self._button] if button else [])])
        for leader in self._leaders:
            leader._followers.append(self)
        for control in self.controls.values():
            control.observe(lambda _: self.refresh(), "value")
        self._draw(-1)

    @property
    def values(self) -> dict[str, Any]:
        """What the controls stand at now."""
        return {name: control.value for name, control in self.controls.items()}

    @property
    def data(self) -> list[str]:
        """The names of the data behind the output: a result's ``label``, or else its files."""
        label = getattr(self.result, "label", None)
        own = [label] if isinstance(label, str) else file_names(self.controls.values())
        return list(dict.fromkeys([name for step in self._leaders for name in step.data] + own))

    @contextmanager
    def changing(self, redraw: bool = True) -> Iterator[None]:
        """Set several controls, and draw once at the end."""
        held, self._held = self._held, True
        try:
            yield
        finally:
            self._held = held
        if redraw:
            self.refresh()

    def refresh(self) -> None:
        """Draw again, or with a button, hide the output until it is pressed."""
        if self._held or is_static():
            return
        if not self.has_button:
            self._draw(0)
        elif self._is_ready():
            self._outdate(f"The inputs have changed. Press {self._button.description}.")
            self._fill_menus()

    def _take_over(self) -> None:
        """When a cell is run again, keep its uploads and choices, unless the parameter changed."""
        if earlier := _panels.get(self._key):
            earlier._held = True
            earlier._outdate("This output is from an earlier run. Run the cell again.", alike=True)
            for name, control in self.controls.items():
                if isinstance(control, Menu):
                    control.inherit(earlier.controls[name])
                elif earlier._parameters[name] == control.value:
                    with suppress(TraitError):  # the cell was edited, and offers it no longer
                        control.value = earlier.values[name]
        _panels[self._key] = self

    def _is_ready(self) -> bool:
        return all(leader.is_current for leader in self._leaders)

    def _fill_menus(self) -> None:
        with self.changing(redraw=False):
            for menu in self._menus:
                menu.fill(*(leader.result for leader in self._leaders))

    def run(self, stage: int, draw: Callable[[Item], None]) -> Any:
        """Pass each of the view's items to `draw`, and return the view's result."""
        effort = {name: levels.at(stage) for name, levels in self._refining.items()}
        output = self._view(*(leader.result for leader in self._leaders), **self.values, **effort)
        if not isinstance(output, Generator):
            return draw(output)
        while True:
            try:
                item = next(output)
            except StopIteration as end:
                return end.value
            draw(item)

    def _draw(self, stage: int) -> None:
        """Draw at a stage of refinement, where -1 is the last."""
        if not self._is_ready():
            self.canvas.hide(_WAITING)
            return
        is_last = stage < 0 or all(stage >= len(e.levels) - 1 for e in self._refining.values())
        if stage <= 0:
            self._outdate("Working…")
        try:
            self._fill_menus()
            with self.canvas.drawing(downloads=is_last) as draw:
                result = self.run(stage, draw)
        except Exception as error:
            self.canvas.fail(without_upload_folders(str(error) or type(error).__name__))
            if not isinstance(error, RemorphError):
                raise
            return
        if not is_last:
            self.canvas.say("A first, rough result. Refining…")
            self._after_pause(lambda: self._draw(stage + 1))
            return
        self.result, self.is_current = result, True
        self.canvas.name_data(self.data)
        for follower in self._followers:
            follower._after_pause(follower.refresh)

    def _outdate(self, status: str, alike: bool = False) -> None:
        """Forget this result and all that follow from it, and hide them.

        With `alike`, the followers show the same status.
        """
        self.result, self.is_current = None, False
        if self._timer:
            self._timer.cancel()
        self.canvas.hide(status)
        for follower in self._followers:
            follower._outdate(status if alike else _WAITING, alike)
            for menu in follower._menus:
                menu.lock()

    def _after_pause(self, action: Callable[[], None]) -> None:
        if self._timer:
            self._timer.cancel()
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:  # outside a kernel there is no loop to wait in
            loop = None
        if loop:
            self._timer = loop.call_later(PAUSE_SECONDS, action)
        else:
            action()


_WAITING = "This needs a result from a step above."
# The newest panel of each cell, in the order in which the cells first ran.
_panels: dict[Hashable, Panel] = {}


def explore(
    view: Callable[..., Any],
    *leaders: Panel,
    on_click: ClickHandler | None = None,
    button: str = "",
    **controls: Any,
) -> Panel:
    """Show a view under its controls. Assign the panel to a name, or it is printed too.

    Parameters
    ----------
    view : function
        Called with each leader's result, then each control's value by keyword. It returns one
        item, or yields several: sentences, tables, figures and downloads. What a view that
        yields then returns is the panel's result. A `RemorphError` replaces the output in a live
        notebook, and stops a report.
    *leaders : Panel
        Earlier panels. When one changes, this panel is hidden at once and then drawn again.
    on_click : callable, optional
        Called as ``on_click(trace, point_index)`` when a point of a figure is clicked.
    button : str, optional
        The label of a button. After a change, a slow view stays hidden until that is pressed.
    **controls : widget or Refining
    """
    return Panel(view, leaders, controls, on_click, button)
