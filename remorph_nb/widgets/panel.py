"""Controls over a pure view function."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import ipywidgets as widgets
import plotly.graph_objects as go
from IPython.display import display

from remorph_nb.errors import RemorphError
from remorph_nb.widgets.figure import ClickHandler, LiveFigure
from remorph_nb.widgets.items import Caution, Item, bundle, is_static, show

View = Callable[..., Item | Iterable[Item]]
FOLLOW_DELAY_SECONDS = 0.5


class Panel:
    """Controls above the items that ``view(**values)`` returns or yields.

    A view that yields has each item drawn as it comes, so quick figures need not wait for slow
    tables. Figures are updated in place: a new one per change would use up the browser's WebGL
    contexts. The first drawing happens outside any callback, so its errors stop the notebook.

    Parameters
    ----------
    view : callable
    controls : dict of str to widget
        Each has a ``value``, passed to `view` under its key.
    on_click : callable, optional
        Called as ``on_click(trace, point_index)`` when a point of a figure is clicked.
    after : Panel, optional
        A panel on whose view this one's depends. This one is redrawn once that one's controls
        have come to rest, so that a slow follower does not hold up a quick leader.
    """

    def __init__(
        self,
        view: View,
        controls: dict[str, widgets.Widget],
        on_click: ClickHandler | None = None,
        after: "Panel | None" = None,
    ) -> None:
        self.view, self.controls, self.on_click = view, controls, on_click
        self.figures: list[LiveFigure] = []
        self._held = False
        self._leader = after
        self._followers: dict[str, Panel] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._current = True
        if after:
            after._followers[view.__name__] = self  # rerunning a cell replaces its panel
        if is_static():
            show(*self._items())
            return
        self.status, self._progress, self.body = widgets.HTML(), widgets.Output(), widgets.VBox()
        self._texts: list[widgets.HTML] = []
        self._draw()
        for control in controls.values():
            control.observe(lambda _: self.refresh(), "value")
        row = widgets.Box(list(controls.values()), layout={"flex_flow": "row wrap"})
        display(widgets.VBox([row, self.status, self._progress, self.body]))

    @property
    def values(self) -> dict[str, Any]:
        """What the controls stand at now."""
        return {name: control.value for name, control in self.controls.items()}

    def refresh(self) -> None:
        """Draw again. A failure replaces the output, which would no longer match the controls."""
        if self._held or is_static() or (self._leader and not self._leader._current):
            return
        self._outdate()
        self.status.value = "<i>Working…</i>"
        failure: Exception | None = None
        with self._progress:  # an Output widget would swallow the error, so catch it inside
            try:
                self._draw()
            except Exception as error:
                failure = error
        self._progress.outputs = ()
        self.body.layout.display = "none" if failure else None
        self.body.layout.visibility = None
        self._current = not failure
        for follower in self._followers.values() if self._current else ():
            follower._refresh_soon()
        self.status.value = bundle(Caution(failure))["text/html"] if failure else ""
        if failure and not isinstance(failure, RemorphError):
            raise failure

    def _outdate(self) -> None:
        """Hide what depends on this panel, until it has been drawn for the new settings."""
        self._current = False
        if self._timer:
            self._timer.cancel()
        for follower in self._followers.values():
            follower._outdate()
            follower.status.value = "<i>Waiting for the step above…</i>"
            follower.body.layout.visibility = "hidden"

    def _refresh_soon(self) -> None:
        try:
            self._timer = asyncio.get_running_loop().call_later(FOLLOW_DELAY_SECONDS, self.refresh)
        except RuntimeError:  # outside a kernel there is no loop to wait in
            self.refresh()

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

    def _items(self) -> Iterable[Item]:
        result = self.view(**self.values)
        return [result] if isinstance(result, Item) else result

    def _draw(self) -> None:
        for text in self._texts:
            text.value = ""
        children: list[widgets.Widget] = []
        n_figures = n_texts = 0
        for item in self._items():
            if isinstance(item, go.Figure):
                children.append(self._figure(n_figures, item))
                n_figures += 1
            else:
                if n_texts == len(self._texts):
                    self._texts.append(widgets.HTML())
                self._texts[n_texts].value = bundle(item)["text/html"]
                children.append(self._texts[n_texts])
                n_texts += 1
        self.body.children = children

    def _figure(self, position: int, figure: go.Figure) -> LiveFigure:
        if position == len(self.figures):
            self.figures.append(LiveFigure(figure, self.on_click))
        else:
            self.figures[position].draw(figure)
        return self.figures[position]


def explore(
    view: View,
    on_click: ClickHandler | None = None,
    after: Panel | None = None,
    **controls: widgets.Widget,
) -> Panel:
    """Show ``view(**values)`` under its controls. Assign the result, or it is printed too."""
    return Panel(view, controls, on_click, after)
