"""Getting files into and out of a live notebook."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import ipywidgets as widgets
import traitlets

from remorph_nb.datasets import open_landmarks
from remorph_nb.errors import listed
from remorph_nb.landmarks import LandmarkSet
from remorph_nb.widgets.controls import text_box
from remorph_nb.widgets.items import Download
from remorph_nb.widgets.script import ScriptBox


@cache
def _uploads() -> TemporaryDirectory[str]:
    """Uploads last as long as the kernel. Each has a folder of its own in this one."""
    return TemporaryDirectory(prefix="remorph-uploads-")


def without_upload_folders(text: str) -> str:
    """Call uploaded files by their own names in a path or a message."""
    return re.sub(re.escape(_uploads().name + os.sep) + r"\w+" + re.escape(os.sep), "", text)


class FilePicker(widgets.HBox):
    """A path, typed or filled in by an upload. Several uploaded files become one folder."""

    value = traitlets.Unicode()

    def __init__(self, label: str, value: str, hint: str = "a file or a folder") -> None:
        self.description, self.text = label, text_box(label, value, hint)
        self.upload = widgets.FileUpload(multiple=True, layout={"width": "120px"})
        super().__init__([self.text, self.upload], value=value)
        self.observe(self._show_name, "value")
        self.text.observe(self._typed, "value")
        self.upload.observe(self._receive, "value")

    def _show_name(self, change: Any) -> None:
        self.text.value = without_upload_folders(change.new)

    def _typed(self, change: Any) -> None:
        if change.new != without_upload_folders(self.value):
            self.value = change.new

    def _receive(self, change: Any) -> None:
        if not change.new:
            return
        names = [PureWindowsPath(file["name"]).name for file in change.new]
        folder = Path(mkdtemp(dir=_uploads().name))
        if len(names) > 1:
            folder /= listed(sorted(names), 1)
            folder.mkdir()
        for name, file in zip(names, change.new, strict=True):
            (folder / name).write_bytes(file["content"])
        self.value = str(folder if len(names) > 1 else folder / names[0])


@dataclass(frozen=True)
class LandmarkFiles:
    """What a `LandmarkPicker` stands at. It is false while it names no landmarks."""

    path: str = ""
    metadata: str = ""
    regions: str = ""
    absent: str = ""
    units: str = ""
    options: str = ""

    def __bool__(self) -> bool:
        return bool(self.path)

    def open(self, default: str = "") -> LandmarkSet:
        """Read the landmarks, or with no path, the data set named `default`."""
        given = {name: getattr(self, name) for name in ("metadata", "regions", "absent", "units")}
        return open_landmarks(self.path or default, self.options, **given)


class LandmarkPicker(widgets.Box):
    """The controls that open landmarks. Its value is a `LandmarkFiles`.

    Parameters
    ----------
    units, options : str
        The unit, and the options of `read_landmarks` as text, such as ``dims=2 missing=-9999``.
    **tables : str
        Any of `metadata`, `regions` and `absent`. Only those that are given get a control.
    """

    value = traitlets.Instance(LandmarkFiles)

    def __init__(
        self,
        label: str,
        path: str,
        hint: str = "a file, a folder, a zip or a data set",
        units: str = "",
        options: str = "",
        **tables: str,
    ) -> None:
        self.description = label
        self.parts = {"path": FilePicker(label, path, hint)}
        for name, table in tables.items():
            self.parts[name] = FilePicker(name.capitalize(), table, "a table (optional)")
        self.parts["units"] = text_box("Unit", units, "as the files state")
        self.parts["options"] = text_box("Reading options", options, "if a message asks for one")
        super().__init__(
            list(self.parts.values()),
            value=LandmarkFiles(path, units=units, options=options, **tables),
            layout={"flex_flow": "row wrap", "width": "100%", "margin": "0 0 12px 0"},
        )
        self.observe(self._spread, "value")
        for name, part in self.parts.items():
            part.observe(lambda change, name=name: self._gather(name, change.new), "value")

    def _gather(self, name: str, text: str) -> None:
        self.value = replace(self.value, **{name: text})

    def _spread(self, change: Any) -> None:
        for name, part in self.parts.items():
            part.value = getattr(change.new, name)


def file_names(controls: Iterable[widgets.Widget]) -> list[str]:
    """The names of the files that are chosen in `controls`."""
    pickers = (c.parts["path"] if isinstance(c, LandmarkPicker) else c for c in controls)
    return [Path(p.value).name for p in pickers if isinstance(p, FilePicker) and p.value]


class DownloadButton(ScriptBox):
    """A button that asks the kernel for a file, and has the browser save it."""

    def __init__(self) -> None:
        super().__init__("download", self._answer)
        self._download: Download | None = None

    def draw(self, download: Download | None) -> None:
        """Offer a file, or with None, no longer offer any."""
        self._download = download
        if download:
            self.relay.value = download.label

    def _answer(self, *_: Any) -> None:
        if self._download is None:
            self.relay.send({"error": "This result is no longer current."})
            return
        try:
            self.relay.send({"name": self._download.name}, [self._download.content()])
        except Exception as error:
            self.relay.send({"error": without_upload_folders(str(error))})
