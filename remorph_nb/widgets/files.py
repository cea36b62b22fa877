"""Getting files into and out of a live notebook."""

from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import anywidget
import ipywidgets as widgets
import traitlets
from IPython.display import display

from remorph_nb.widgets.controls import text_box
from remorph_nb.widgets.items import is_static


class FilePicker(widgets.HBox):
    """A path, typed or filled in by an upload. Several uploaded files become one folder."""

    value = traitlets.Unicode()

    def __init__(self, label: str, value: str, hint: str = "a file or a folder") -> None:
        self.text = text_box(label, value, hint)
        self.upload = widgets.FileUpload(multiple=True, layout={"width": "120px"})
        super().__init__([self.text, self.upload])
        self._uploads = TemporaryDirectory(prefix="remorph-upload-")
        traitlets.link((self.text, "value"), (self, "value"))
        self.upload.observe(self._receive, "value")

    def _receive(self, change: Any) -> None:
        if not change.new:
            return
        folder = Path(mkdtemp(dir=self._uploads.name)) / "upload"
        folder.mkdir()
        paths = [folder / PureWindowsPath(file["name"]).name for file in change.new]
        for path, file in zip(paths, change.new, strict=True):
            path.write_bytes(file["content"])
        self.value = str(paths[0] if len(paths) == 1 else folder)


class DownloadButton(anywidget.AnyWidget):
    """A button that asks the kernel for a file, and has the browser save it."""

    _esm = """
    export default { render({ model, el }) {
      const button = el.appendChild(document.createElement("button"));
      button.className = "jupyter-button widget-button mod-primary";
      button.style.width = "auto";
      button.textContent = model.get("label");
      const status = el.appendChild(document.createElement("span"));
      let waiting = false;
      button.onclick = () => { waiting = true; status.textContent = " Working…"; model.send({}); };
      model.on("msg:custom", (message, buffers) => {
        if (!waiting) return;
        waiting = false;
        status.textContent = message.error ? " " + message.error : "";
        if (message.error) return;
        const link = document.createElement("a");
        link.href = URL.createObjectURL(new Blob(buffers));
        link.download = message.name;
        link.click();
        setTimeout(() => URL.revokeObjectURL(link.href), 60000);
      });
    } };
    """
    label = traitlets.Unicode().tag(sync=True)

    def __init__(self, label: str, name: str, content: Callable[[], bytes]) -> None:
        super().__init__(label=label)
        self._name, self._content = name, content
        self.on_msg(self._answer)

    def _answer(self, *_: Any) -> None:
        try:
            self.send({"name": self._name}, [self._content()])
        except Exception as error:
            self.send({"error": str(error)})


def download_button(label: str, name: str, content: Callable[[], bytes]) -> None:
    """Show a button that saves ``content()`` under the file name `name`; nothing in a report."""
    if not is_static():
        display(DownloadButton(label, name, content))
