"""Rendering one report into a folder of results."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from remorph_nb.provenance import named_paths
from remorph_nb.report.html import report_html
from remorph_nb.report.kernel import execute
from remorph_nb.report.parameters import find_notebook, typed_parameters
from remorph_nb.report.sequels import with_sequel
from remorph_nb.results_folder import replacing


def run_report(name: str, parameters: Mapping[str, Any], out: str | Path) -> Path:
    """Run a notebook and write ``report.html``, the executed notebook and its tables to `out`.

    They replace an earlier run whole. Nothing in `out` changes unless the run succeeds.

    Parameters
    ----------
    name : str
        A report name, or the path of a notebook.

    Returns
    -------
    Path
        The HTML report.
    """
    notebook = find_notebook(name)
    values = typed_parameters(notebook, parameters)
    inputs = [notebook, *named_paths(values.values())]
    with replacing(out, inputs, [notebook.name, "report.html"]) as staging:
        render(notebook, values, staging)
    return Path(out).expanduser() / "report.html"


def render(
    notebook: Path,
    values: Mapping[str, Any],
    staging: Path,
    cores: int | None = None,
    working_folder: Path | None = None,
) -> None:
    """Run a notebook on at most `cores` cores, and write its files into the empty `staging`."""
    limits = dict.fromkeys(("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS"), str(cores)) if cores else {}
    environment = {"REMORPH_OUT": str(staging)} | limits
    copy = staging / notebook.name
    copy.write_text(json.dumps(with_sequel(notebook)), encoding="utf-8")
    executed = execute(copy, values, copy, environment, working_folder)
    # A notebook may write a document of its own, which is then the report.
    page = "notebook.html" if (staging / "report.html").exists() else "report.html"
    (staging / page).write_text(report_html(executed, values), encoding="utf-8")
