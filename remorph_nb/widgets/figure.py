"""A plotly figure that is redrawn in place.

plotly's own FigureWidget sends 5 MB of JavaScript with every figure and checks every property again
on each change. Here all figures share one copy of plotly.js, and a change is one message.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import anywidget
import plotly.graph_objects as go
import traitlets
from plotly.offline import get_plotlyjs

from remorph_nb.plots.style import CONFIG

ClickHandler = Callable[[Any, int], None]


class _Library(anywidget.AnyWidget):
    _esm = "export default {};"
    source = traitlets.Unicode().tag(sync=True)


@cache
def _library_id() -> str:
    return _Library(source=get_plotlyjs()).model_id


class LiveFigure(anywidget.AnyWidget):
    """Shows the figure last given to `draw`. A click calls ``on_click(trace, point_index)``."""

    _esm = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    library = traitlets.Unicode().tag(sync=True)
    spec = traitlets.Unicode().tag(sync=True)
    config = traitlets.Dict(CONFIG).tag(sync=True)

    def __init__(self, figure: go.Figure, on_click: ClickHandler | None = None) -> None:
        super().__init__(library=_library_id(), spec=figure.to_json())
        self.figure, self._on_click = figure, on_click
        self.on_msg(self._clicked)

    def draw(self, figure: go.Figure) -> None:
        """Show another figure, from where the user left the camera."""
        self.figure, self.spec = figure, figure.to_json()

    def _clicked(self, _: Any, point: dict[str, int], buffers: Any) -> None:
        if self._on_click:
            self._on_click(self.figure.data[point["trace"]], point["index"])
