"""A report for each row of a table of parameters."""

import re
import shutil
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import pandas as pd
from tqdm import tqdm

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.provenance import named_paths
from remorph_nb.report.pages import TEMPLATES
from remorph_nb.report.parameters import (
    Parameter,
    declared_parameters,
    find_notebook,
    typed_parameters,
)
from remorph_nb.report.run import render
from remorph_nb.results_folder import replacing
from remorph_nb.tables.numbers import MISSING_WORDS
from remorph_nb.tables.reading import heading_key, numbers, read_table

LABEL = "label"
REMARKS = ("remarks", "remark", "notes", "note", "comments", "comment", "description")


class Outcome(NamedTuple):
    """What became of one row. `error` is empty if its report was written."""

    label: str
    folder: str
    parameters: dict[str, str]
    error: str


def read_parameter_table(
    path: Path, declared: Mapping[str, Parameter]
) -> tuple[pd.DataFrame, dict[int, str]]:
    """Text cells under the names of the notebook's parameters, and each ragged line's fault."""
    faults: dict[int, str] = {}
    table = read_table(path, faults=faults)
    spellings = {heading_key(name): name for name in [*REMARKS, *declared, LABEL]}
    for heading in table.columns:
        if heading_key(heading) not in spellings:
            raise unknown(f"column of {path.name}:", heading, spellings.values())
    table.columns = [spellings[heading_key(heading)] for heading in table.columns]
    if len(twice := table.columns[table.columns.duplicated()]):
        raise RemorphError(f"{path.name} has two columns headed {twice[0]!r}. Keep one.")
    if table.empty:
        raise RemorphError(f"{path.name} has no rows below its headings.")
    return table, faults


def _values(row: pd.DataFrame, declared: Mapping[str, Parameter]) -> dict[str, Any]:
    """The filled cells of a one-row table; numbers are read with the table's decimal mark."""
    values: dict[str, Any] = {}
    for name, cell in row.iloc[0].items():
        if name in declared and cell.lower() not in MISSING_WORDS:
            numeric = type(declared[name].default) in (int, float)
            values[name] = f"{numbers(row, name)[0]:.15g}" if numeric else cell
    return values


def run_batch(
    name: str, table: str | Path, common: Mapping[str, Any], out: str | Path, n_jobs: int = -1
) -> list[Outcome]:
    """Render each row into a folder of its own below `out`, and write ``index.html`` there.

    A row's cells override `common`; an empty cell or NA leaves a parameter alone. Paths in the
    table are relative to it. A column ``label`` names the rows, and one of `REMARKS` is shown in
    the index. A row that fails is recorded, and the others go on.
    """
    notebook, home = find_notebook(name), Path(table).expanduser().absolute().parent
    declared = declared_parameters(notebook)
    rows, faults = read_parameter_table(Path(table), declared)
    if n_jobs == 0:
        raise RemorphError("The number of jobs cannot be 0. Use -1 for every core.")
    workers = min(len(rows), joblib.cpu_count() if n_jobs < 0 else n_jobs)
    common = typed_parameters(notebook, common)
    inputs = [notebook, Path(table), *named_paths(common.values())]
    inputs += named_paths(rows.filter(declared).to_numpy().ravel(), home)
    if home != Path.cwd():  # the notebooks run beside the table, but `common` was typed here
        common |= {
            key: str(path.absolute())
            for key, value in common.items()
            for path in named_paths([value])
        }
    planned = [_planned(position, cells) for position, cells in enumerate(rows.to_dict("records"))]
    expected = ["index.html", *(f"{outcome.folder}/report.html" for outcome in planned)]

    def attempt(position: int) -> Outcome:
        outcome = planned[position]
        if fault := faults.get(rows.index[position]):
            return outcome._replace(error=fault)
        folder = staging / outcome.folder
        folder.mkdir()
        try:
            values = common | typed_parameters(notebook, _values(rows.iloc[[position]], declared))
            render(notebook, values, folder, max(1, joblib.cpu_count() // workers), home)
        except Exception as failure:  # even a kernel that dies must not lose the other rows
            shutil.rmtree(folder)
            return outcome._replace(error=str(failure) or type(failure).__name__)
        return outcome

    # Each thread waits on a kernel process.
    with replacing(out, inputs, expected) as staging, ThreadPoolExecutor(workers) as pool:
        attempts = pool.map(attempt, range(len(rows)))
        outcomes = list(tqdm(attempts, "Reports", total=len(rows), disable=None))
        page = TEMPLATES.get_template("index.html").render(
            title=f"Reports: {name}", outcomes=outcomes
        )
        (staging / "index.html").write_text(page, encoding="utf-8")
    return outcomes


def _planned(position: int, cells: dict[str, str]) -> Outcome:
    label = cells.pop(LABEL, "") or next(filter(None, cells.values()), "defaults")
    slug = re.sub(r"[^\w-]+", "_", label, flags=re.ASCII)[-50:].strip("_")
    return Outcome(label, f"{position + 1:03d}_{slug}", cells, "")
