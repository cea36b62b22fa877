"""Executing a notebook into a folder of results."""

import logging
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from remorph_nb.errors import RemorphError
from remorph_nb.report.parameters import find_notebook, typed_parameters


def run_report(name: str, parameters: Mapping[str, Any], out: str | Path) -> Path:
    """Run a notebook and write ``report.html``, the executed notebook and its tables to `out`.

    Nothing in `out` changes unless the whole run succeeds, and no input is ever overwritten.

    Returns
    -------
    Path
        The HTML report.
    """
    notebook = find_notebook(name)
    values = typed_parameters(notebook, parameters)
    inputs = [notebook, *(Path(value) for value in values.values() if _is_path(value))]
    with staged(Path(out), inputs) as folder:
        executed = execute(notebook, values, folder / notebook.name, folder)
        from remorph_nb.report.html import report_html

        (folder / "report.html").write_text(report_html(executed, values), encoding="utf-8")
    return Path(out) / "report.html"


def execute(notebook: Path, values: Mapping[str, Any], target: Path, out: Path | None) -> Any:
    """Run a notebook in static mode, in this Python, and return it with its outputs."""
    import papermill

    logging.getLogger("papermill").setLevel(logging.ERROR)
    try:
        return papermill.execute_notebook(
            notebook,
            target,
            dict(values),
            kernel_name="python3",
            progress_bar=False,
            request_save_on_cell_execute=False,
            kernel_manager_class=_kernel_manager(out),
        )
    except papermill.PapermillExecutionError as error:
        where = f"{notebook.name} failed in cell {error.exec_count}: {error.ename}: "
        raise RemorphError(where * (error.ename != "RemorphError") + error.evalue) from error


def _kernel_manager(out: Path | None) -> type:
    import os

    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager

    environment = os.environ | {"REMORPH_STATIC": "1", "REMORPH_OUT": str(out or "")}

    class ReportKernel(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            # With no folders to search, "python3" can only be the Python that runs this code.
            super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options | {"env": environment})

    return ReportKernel


def _is_path(value: Any) -> bool:
    import os

    return isinstance(value, str) and os.path.exists(value)  # noqa: PTH110 - takes any text


@contextmanager
def staged(out: Path, inputs: list[Path]) -> Iterator[Path]:
    """Yield an empty folder whose files move into `out` if the block succeeds."""
    if out.exists() and not out.is_dir():
        raise RemorphError(f"{out} is a file. Give a folder for the results.")
    with TemporaryDirectory(prefix="remorph-") as temporary:
        folder = Path(temporary)
        yield folder
        written = sorted(folder.iterdir())
        for entry in written:
            target = (out / entry.name).resolve()
            for source in (path.resolve() for path in inputs):
                if source.is_relative_to(target) or source == out.resolve():
                    raise RemorphError(
                        f"Writing to {out} would change the input {source}. Choose another folder."
                    )
        shutil.copytree(folder, out, dirs_exist_ok=True, copy_function=shutil.copyfile)
