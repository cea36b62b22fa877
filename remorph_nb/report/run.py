"""Rendering one report into a folder of results."""

import shutil
from collections.abc import Mapping
from os.path import exists, expanduser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from remorph_nb.errors import RemorphError
from remorph_nb.report.html import report_html
from remorph_nb.report.kernel import execute
from remorph_nb.report.parameters import find_notebook, typed_parameters


def run_report(
    name: str, parameters: Mapping[str, Any], out: str | Path, cores: int | None = None
) -> Path:
    """Run a notebook and write ``report.html``, the executed notebook and its tables to `out`.

    Nothing in `out` changes unless the whole run succeeds, and no input is ever overwritten.

    Parameters
    ----------
    name : str
        A report name, or the path of a notebook.
    cores : int, optional
        How many cores the notebook may use; by default all.

    Returns
    -------
    Path
        The HTML report.
    """
    notebook, out = find_notebook(name), Path(out).expanduser()
    values = typed_parameters(notebook, parameters)
    if out.exists() and not out.is_dir():
        raise RemorphError(f"{out} is a file. Give a folder for the results.")
    # Unlike Path's methods, these take any text, however long.
    texts = [expanduser(text) for text in values.values() if isinstance(text, str)]  # noqa: PTH111
    inputs = [notebook, *map(Path, filter(exists, texts))]
    _protect(inputs, out, [notebook.name])
    limits = dict.fromkeys(("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS"), str(cores)) if cores else {}
    with TemporaryDirectory(prefix="remorph-") as staging:
        folder = Path(staging)
        executed = execute(
            notebook, values, folder / notebook.name, {"REMORPH_OUT": staging} | limits
        )
        (folder / "report.html").write_text(report_html(executed, values), encoding="utf-8")
        _protect(inputs, out, [entry.name for entry in folder.iterdir()])
        _publish(folder, out)
    return out / "report.html"


def _protect(inputs: list[Path], out: Path, names: list[str]) -> None:
    targets = [(out / name).resolve() for name in names]
    for source in inputs:
        place = source.resolve()
        if place == out.resolve() or any(place.is_relative_to(target) for target in targets):
            raise RemorphError(
                f"Writing to {out} would change the input {source}. Choose another folder."
            )


def _publish(folder: Path, out: Path) -> None:
    """Copy beside the targets first, so that a full disk leaves earlier results whole."""
    out.mkdir(parents=True, exist_ok=True)
    files = [file.relative_to(folder) for file in sorted(folder.rglob("*")) if file.is_file()]
    with TemporaryDirectory(dir=out, prefix=".writing-") as nearby:
        shutil.copytree(folder, nearby, dirs_exist_ok=True)
        for file in files:
            (out / file).parent.mkdir(parents=True, exist_ok=True)
        for file in files:
            (nearby / file).replace(out / file)
