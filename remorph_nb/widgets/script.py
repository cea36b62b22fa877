"""JavaScript in a notebook, which goes on working on a busy computer."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as widgets
import traitlets


class _Script(anywidget.AnyWidget):
    settings = traitlets.Dict().tag(sync=True)

    def __init__(self, source: str, settings: dict[str, Any]) -> None:
        self._esm = source
        super().__init__(settings=settings)


class ScriptBox(widgets.Box):
    """Runs the module `name`.js of this folder, and passes what it sends to `on_message`.

    An anywidget that takes over two seconds to start drops every later message from the kernel.
    So nothing is ever sent to it. The script listens to `relay` instead, an ordinary widget that
    is not displayed, and whose id it finds among its fixed `settings`.
    """

    def __init__(
        self, name: str, on_message: Callable[[Any], None] | None = None, **settings: Any
    ) -> None:
        self.relay = widgets.Label()
        source = Path(__file__).with_name(f"{name}.js").read_text(encoding="utf-8")
        script = _Script(source, settings | {"relay": self.relay.model_id})
        if on_message:
            script.on_msg(lambda _, message, buffers: on_message(message))
        super().__init__([script], layout={"display": "block", "overflow": "visible"})
