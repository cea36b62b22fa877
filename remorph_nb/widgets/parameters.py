"""Catching mistyped parameters, which papermill only warns about."""

from IPython import get_ipython

from remorph_nb.errors import unknown
from remorph_nb.report.parameters import assignments


def check_parameters() -> None:
    """Fail if papermill injected an unknown parameter. Call it in the cell after the parameters."""
    shell = get_ipython()
    cells = shell.user_ns["In"] if shell else []
    if len(cells) >= 3 and cells[-2].startswith("# Parameters\n"):
        known = assignments(cells[-3])
        for name in assignments(cells[-2]):
            if name not in known:
                raise unknown("parameter", name, known)
