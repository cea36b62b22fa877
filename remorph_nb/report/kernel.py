"""Executing a notebook in static mode, in this Python."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import papermill
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from remorph_nb.errors import RemorphError

_KERNEL_OPTIONS = [
    # Shutting a kernel down interrupts it first, which it would log as an error.
    "--IPKernelApp.log_level=CRITICAL",
    "--HistoryManager.enabled=False",
    # Rare garbage collection makes the libraries load, and the kernel end, sooner.
    "--IPKernelApp.exec_lines="
    "import atexit, gc; gc.set_threshold(100_000); atexit.register(gc.freeze)",
]


def execute(
    notebook: Path,
    values: Mapping[str, Any],
    target: Path,
    environment: Mapping[str, str],
    folder: Path | None = None,
) -> Any:
    """Run `notebook` with parameters `values` in `folder`, save it as `target`, and return it."""
    ours = {name: os.environ.get(name) for name in ("REMORPH_DATA", "REMORPH_CACHE")}
    places = {name: str(Path(path).expanduser().absolute()) for name, path in ours.items() if path}
    variables = {**os.environ, **places, "REMORPH_STATIC": "1", **environment}

    class ReportKernel(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            # With no folders to search, "python3" can only be the Python that runs this code.
            super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
            if zmq.has("curve"):
                self.transport_encryption = "auto"

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options | {"env": variables, "cwd": folder})

    logging.getLogger("papermill").setLevel(logging.ERROR)
    try:
        return papermill.execute_notebook(
            notebook,
            target,
            dict(values),
            kernel_name="python3",
            language="python",
            progress_bar=False,
            request_save_on_cell_execute=False,
            kernel_manager_class=ReportKernel,
            extra_arguments=list(_KERNEL_OPTIONS),
        )
    except papermill.PapermillExecutionError as error:
        where = f"{notebook.name} failed in cell {error.exec_count}: {error.ename}: "
        expected = error.ename == RemorphError.__name__
        raise RemorphError(error.evalue if expected else where + error.evalue) from error
