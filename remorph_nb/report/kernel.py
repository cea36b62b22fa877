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


def execute(
    notebook: Path, values: Mapping[str, Any], target: Path, environment: Mapping[str, str]
) -> Any:
    """Run `notebook` with parameters `values`, save it as `target`, and return it."""
    variables = {**os.environ, "REMORPH_STATIC": "1", **environment}

    class ReportKernel(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            # With no folders to search, "python3" can only be the Python that runs this code.
            super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
            if zmq.has("curve"):
                self.transport_encryption = "auto"

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options | {"env": variables})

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
            # Shutting a kernel down interrupts it first, which it would log as an error.
            extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
        )
    except papermill.PapermillExecutionError as error:
        where = f"{notebook.name} failed in cell {error.exec_count}: {error.ename}: "
        ours = error.ename == RemorphError.__name__
        raise RemorphError(error.evalue if ours else where + error.evalue) from error
