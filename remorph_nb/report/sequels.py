"""A notebook in two parts, such as ``3_compare`` and ``3b_paper``, which make one report."""

import json
from pathlib import Path
from typing import Any


def with_sequel(path: Path) -> dict[str, Any]:
    """A notebook's JSON, followed by the cells of its second part, if one lies beside it.

    That part's cells tagged ``standalone`` repeat what the first has done, and are left out. Its
    parameters join the first's, which win where both have one.
    """
    notebook: dict[str, Any] = json.loads(path.read_bytes())
    number = path.name.partition("_")[0]
    for sequel in sorted(path.parent.glob(f"{number}b_*.ipynb")) if number.isdigit() else ():
        parameters = next(cell for cell in notebook["cells"] if _tagged(cell, "parameters"))
        for cell in json.loads(sequel.read_bytes())["cells"]:
            if _tagged(cell, "parameters"):
                first = "".join(parameters["source"])
                known = {_name(line) for line in first.splitlines()}
                lines = "".join(cell["source"]).splitlines()
                parameters["source"] = "\n".join(
                    [first, *(x for x in lines if _name(x) not in known)]
                )
            elif not _tagged(cell, "standalone"):
                notebook["cells"].append(cell | {"id": f"sequel-{len(notebook['cells'])}"})
    return notebook


def _tagged(cell: dict[str, Any], tag: str) -> bool:
    return tag in cell["metadata"].get("tags", ())


def _name(assignment: str) -> str:
    return assignment.partition("=")[0].strip()
