"""Write the workshop's exercises from its solutions: ``python tools/make_exercises.py``.

Cells tagged ``solution`` are dropped. On a line that ends in ``# solution``, the value that is
assigned or returned becomes ``...``.
"""

import re
from pathlib import Path

import nbformat
from refresh_notebooks import refresh

WORKSHOP = Path(__file__).parents[1] / "notebooks" / "workshop"


def exercise(solution: Path) -> nbformat.NotebookNode:
    notebook = nbformat.read(solution, as_version=4)
    notebook.cells = [c for c in notebook.cells if "solution" not in c.metadata.get("tags", ())]
    for cell in notebook.cells:
        cell.source = re.sub(r"(?m)^( *(?:\w+ =|return)) .*# solution$", r"\1 ...", cell.source)
    return notebook


if __name__ == "__main__":
    for path in sorted(WORKSHOP.glob("solutions/*.ipynb")):
        nbformat.write(exercise(path), WORKSHOP / path.name)
        refresh(WORKSHOP / path.name)
