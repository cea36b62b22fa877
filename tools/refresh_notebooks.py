"""Run notebooks in static mode and store the outputs that nbval compares.

Usage: ``python tools/refresh_notebooks.py NOTEBOOK...``
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

from remorph_nb.report.kernel import execute

METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def refresh(path: Path) -> None:
    """Keep each output's text alone, and nothing that differs from run to run."""
    with TemporaryDirectory() as folder:
        notebook = execute(path, {}, Path(folder) / path.name, {})
    notebook.metadata = METADATA
    for number, cell in enumerate(notebook.cells, start=1):
        cell.id = f"cell-{number}"
        cell.metadata = {"tags": cell.metadata["tags"]} if cell.metadata.get("tags") else {}
        if "hide-input" in cell.metadata.get("tags", ()):
            cell.metadata["jupyter"] = {"source_hidden": True}
        for output in cell.get("outputs", ()):
            if output.get("name") == "stderr":
                sys.exit(f"{path}, cell {number} wrote to stderr:\n{output.text}")
            if "data" in output:
                output.data = {"text/plain": output.data["text/plain"]}
    nbformat.write(nbformat.from_dict(notebook), path)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        refresh(Path(name))
