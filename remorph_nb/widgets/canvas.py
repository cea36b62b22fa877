"""The part of a live panel that shows its status and its items."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from html import escape
from io import StringIO
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import plotly.graph_objects as go
from IPython.display import HTML, display

from remorph_nb.widgets.figure import ClickHandler, LiveFigure
from remorph_nb.widgets.files import DownloadButton
from remorph_nb.widgets.items import NO_MATHS, Caution, Download, Item, bundle
from remorph_nb.widgets.script import ScriptBox

_STALE = "remorph-stale"
_STYLE = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")


class _Text(widgets.HTML):
    def draw(self, item: Item) -> None:
        self.value = bundle(item)["text/html"]


class Canvas(widgets.VBox):
    """Items are redrawn in place, since new figures would use up the browser's WebGL contexts."""

    def __init__(self, on_click: ClickHandler | None, scroll_here: bool) -> None:
        self.status, self.body = widgets.HTML(), widgets.VBox()
        parts = [self.status, self.body]
        super().__init__([*parts, ScriptBox("arrival")] if scroll_here else parts)
        self._on_click = on_click
        self._made: dict[type, list[Any]] = defaultdict(list)

    def display_under(self, controls: list[widgets.Widget]) -> None:
        """Put the controls and this canvas into the notebook."""
        row = widgets.Box(controls, layout={"flex_flow": "row wrap"})
        # An output of its own, since it must outlive the kernel's widgets.
        display(HTML(f'<style class="remorph-style">{_STYLE}</style>'), widgets.VBox([row, self]))

    def say(self, status: str) -> None:
        """Show a status line."""
        self.status.value = f'<i class="{NO_MATHS}">{escape(status)}</i>'

    def name_data(self, names: list[str]) -> None:
        """Replace the status by the names of the data."""
        text = f"Data: {escape('; '.join(names))}" if names else "&nbsp;"
        self.status.value = f'<small class="{NO_MATHS}">{text}</small>'

    def hide(self, status: str) -> None:
        """Hide every item, and say why."""
        self.say(status)
        for child in self.body.children:
            child.add_class(_STALE)
        for button in self._made[DownloadButton]:
            button.draw(None)

    def fail(self, message: str) -> None:
        """Show a message in place of the items."""
        self.hide("")
        self.body.children = []
        self.status.value = bundle(Caution(message))["text/html"]

    @contextmanager
    def drawing(self, downloads: bool) -> Iterator[Callable[[Item], None]]:
        """Gives a function that shows one item after another, in place of the present ones."""
        drawn: list[widgets.Widget] = []

        def draw(item: Item) -> None:
            if isinstance(item, Download) and not downloads:
                return
            kinds = {go.Figure: LiveFigure, Download: DownloadButton}
            kind = kinds.get(type(item), _Text)
            made, position = self._made[kind], sum(type(widget) is kind for widget in drawn)
            if position == len(made):
                made.append(LiveFigure(self._on_click) if kind is LiveFigure else kind())
            made[position].draw(item)
            made[position].remove_class(_STALE)
            drawn.append(made[position])
            self.body.children = drawn + [old for old in self.body.children if old not in drawn]

        with redirect_stderr(_Progress(self.say)):
            yield draw
        self.body.children = drawn


class _Progress(StringIO):
    """Shows a text progress bar, which redraws itself after a carriage return, as the status."""

    def __init__(self, say: Callable[[str], None]) -> None:
        super().__init__()
        self._say, self._stderr = say, sys.stderr

    def write(self, text: str) -> int:
        if not text.startswith("\r"):
            return self._stderr.write(text)
        self._say(f"Working… {text.strip()}")
        return len(text)
