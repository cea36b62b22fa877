"""A plotly figure that is redrawn in place.

plotly's own FigureWidget sends 5 MB of JavaScript with every figure and checks every property again
on each change. Here all figures share one copy of plotly.js, and a change is one message.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import ipywidgets as widgets
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from remorph_nb.plots.style import CONFIG
from remorph_nb.widgets.script import ScriptBox

ClickHandler = Callable[[Any, int], None]


@cache
def _library_id() -> str:
    return str(widgets.Label(get_plotlyjs()).model_id)


class LiveFigure(ScriptBox):
    """Shows the figure last given to `draw`. A click calls ``on_click(trace, point_index)``."""

    def __init__(self, on_click: ClickHandler | None = None) -> None:
        super().__init__("figure", self._clicked, library=_library_id(), config=CONFIG)
        self.on_click = on_click

    def draw(self, figure: go.Figure) -> None:
        """Show another figure, from where the user left the camera."""
        self.figure, self.relay.value = figure, figure.to_json()

    def _clicked(self, point: dict[str, int]) -> None:
        if self.on_click:
            self.on_click(self.figure.data[point["trace"]], point["index"])
