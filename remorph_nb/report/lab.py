"""Setting up a folder of notebooks and opening JupyterLab on it."""

import os
import subprocess
import sys
from pathlib import Path

import nbformat

from remorph_nb.errors import RemorphError, listed
from remorph_nb.report.parameters import notebook_folder

START_PAGE = "0_start.ipynb"
# An upload travels as one websocket message, and Tornado drops those above 10 MiB by default.
UPLOAD_LIMIT = 1024**3


def folder_and_options(words: list[str]) -> tuple[Path, list[str]]:
    """Tell the folder from JupyterLab's options, whose values may stand apart: ``--port 8890``."""
    from jupyterlab.labapp import LabApp

    switches = {f"-{name}" if len(name) == 1 else f"--{name}" for name in LabApp.flags}
    folders: list[str] = []
    options: list[str] = []
    previous = ""
    for word in words:
        is_value = previous.startswith("-") and "=" not in previous and previous not in switches
        (options if word.startswith("-") or is_value else folders).append(word)
        previous = word
    if len(folders) > 1:
        raise RemorphError(f"Give one folder for the notebooks, not {listed(folders)}.")
    return Path(folders[0] if folders else "remorph-notebooks").expanduser(), options


def copy_notebooks(folder: Path) -> list[Path]:
    """Copy the notebooks, without outputs, and return those left alone because they differ."""
    source, edited = notebook_folder(), []
    for original in sorted(source.rglob("*")):
        relative = original.relative_to(source)
        if original.suffix not in (".ipynb", ".md") or ".ipynb_checkpoints" in relative.parts:
            continue
        content = original.read_bytes()
        if original.suffix == ".ipynb":
            notebook = nbformat.reads(content.decode(), as_version=4)
            for cell in notebook.cells:
                if cell.cell_type == "code":
                    cell.outputs, cell.execution_count = [], None
            content = nbformat.writes(notebook).encode()
        target = folder / relative
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
        elif target.read_bytes() != content:
            edited.append(target)
    return edited


def open_lab(folder: Path, options: list[str]) -> int:
    """Run JupyterLab on the start page, with its token and loopback binding as they are."""
    command = [
        *(sys.executable, "-m", "jupyterlab", f"--ServerApp.root_dir={folder.resolve()}"),
        f"--LabApp.default_url=/lab/tree/{START_PAGE}",
        f"--ServerApp.tornado_settings={{'websocket_max_message_size': {UPLOAD_LIMIT}}}",
        *options,
    ]
    if os.name == "posix":
        os.execv(sys.executable, command)  # so that Ctrl-C reaches JupyterLab alone
    return subprocess.call(command)
