"""The notebooks on offer and the parameters that each takes."""

import ast
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.report.sequels import with_sequel


class Parameter(NamedTuple):
    """A line of a parameters cell."""

    default: Any
    help: str


def notebook_folder() -> Path:
    """The shipped notebooks: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).parents[1]
    installed = package / "notebooks"
    return installed if installed.is_dir() else package.parent / "notebooks"


def report_notebooks() -> dict[str, Path]:
    """Report names and their notebooks, in teaching order."""
    paths = sorted(notebook_folder().glob("[1-9]_*.ipynb"))
    return {path.stem.partition("_")[2]: path for path in paths}


def find_notebook(name: str) -> Path:
    """The notebook of a report name, or the user's own ``.ipynb`` file."""
    notebooks = report_notebooks()
    if name.endswith(".ipynb") and Path(name).is_file():
        return Path(name)
    if name not in notebooks:
        raise unknown("report", name, notebooks)
    return notebooks[name]


def assignments(source: str) -> dict[str, Parameter]:
    """The ``name = literal  # help`` lines of a cell."""
    lines = source.splitlines()
    found = {}
    for node in ast.parse(source).body:
        if isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
            rest = lines[(node.end_lineno or 1) - 1].encode()[node.end_col_offset :].decode()
            try:
                default = ast.literal_eval(node.value)
            except ValueError:  # an expression, in a notebook that a user has edited
                default = None
            found[target.id] = Parameter(default, rest.strip(" #"))
    return found


def declared_parameters(notebook: Path) -> dict[str, Parameter]:
    """What a notebook's cell tagged ``parameters`` assigns."""
    for cell in with_sequel(notebook)["cells"]:
        if "parameters" in cell["metadata"].get("tags", ()):
            return assignments("".join(cell["source"]))
    return {}


def typed_parameters(notebook: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    """Check names, and give typed-in values the type of their default: text stays text."""
    declared = declared_parameters(notebook)
    for name in given:
        if name not in declared:
            raise unknown("parameter", name, declared)
    return {name: _typed(name, value, declared[name].default) for name, value in given.items()}


def _typed(name: str, value: Any, default: Any) -> Any:
    if isinstance(value, Path) or isinstance(default, str):
        return str(value)
    if not isinstance(value, str):
        return list(value) if isinstance(value, tuple) else value
    try:
        if isinstance(default, bool):
            from remorph_nb.tables.vocabulary import yes_or_no  # which loads pandas

            if (answer := yes_or_no(value)) is None:
                raise ValueError(value)
            return answer
        if isinstance(default, list):
            parts = [part.strip(" '\"") for part in value.strip("[] ").split(",")]
            return [_typed(name, part, default[0] if default else "") for part in parts if part]
        return value if default is None else type(default)(value)
    except (TypeError, ValueError) as error:
        kinds = {bool: "true or false", int: "a whole number", float: "a number"}
        expected = kinds.get(type(default), f"like {default!r}")
        raise RemorphError(f"Parameter {name} must be {expected}, not {value!r}.") from error
