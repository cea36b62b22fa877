"""Sentences, tables and figures as notebook output.

Each also gets a rounded plain-text form, which is what nbval compares.
"""

import json
import os
from base64 import b64encode
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from IPython.display import display

from remorph_nb.plots.style import CONFIG
from remorph_nb.tables.spreadsheet import csv_text

PLOTLY = "application/vnd.plotly.v1+json"
MOST_ROWS_SHOWN = 60
# JupyterLab would typeset a name that holds two dollar signs.
_NO_MATHS = "mathjax_ignore tex2jax_ignore"


class Caution(str):
    """A sentence that the reader must not miss."""


@dataclass
class Table:
    """A table to show. A report also writes it, whole and unrounded, to ``<name>.csv``."""

    frame: pd.DataFrame
    name: str | None = None
    caption: str = ""
    digits: int = 3


Item: TypeAlias = str | Table | pd.DataFrame | go.Figure


def is_static() -> bool:
    """Whether the notebook runs for a report or a test, with nobody at the controls."""
    return bool(os.environ.get("REMORPH_STATIC"))


def output_folder() -> Path | None:
    """The folder that a report's files go to; None outside a report."""
    folder = os.environ.get("REMORPH_OUT")
    return Path(folder) if folder else None


def show(*items: Item) -> None:
    """Display sentences (as plain text), tables and figures."""
    for item in items:
        display(bundle(item), raw=True)


def bundle(item: Item) -> dict[str, Any]:
    """An item's output by MIME type."""
    if isinstance(item, go.Figure):
        spec = json.loads(item.to_json()) | {"config": CONFIG}
        return {PLOTLY: spec, "text/plain": _figure_summary(item)}
    if isinstance(item, str):
        style = "border-left:4px solid #D55E00;padding:4px 10px;" * isinstance(item, Caution)
        html = f'<p class="{_NO_MATHS}" style="{style}line-height:1.5">{escape(item)}</p>'
        return {"text/html": html, "text/plain": str(item)}
    return _table_bundle(item if isinstance(item, Table) else Table(item))


def _table_bundle(table: Table) -> dict[str, Any]:
    frame = table.frame.reset_index() if any(table.frame.index.names) else table.frame
    csv = csv_text(frame).encode()
    if table.name and (folder := output_folder()):
        (folder / f"{table.name}.csv").write_bytes(csv)

    def rounded(value: float) -> str:
        return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.{table.digits}g}"

    head, hidden = frame.head(MOST_ROWS_SHOWN), frame.iloc[MOST_ROWS_SHOWN:]
    more = f"First {len(head)} of {len(frame)} rows. " if len(hidden) else ""
    with pd.option_context("display.max_colwidth", None):
        spaced = head.rename(columns=lambda name: str(name).replace("_", " "))  # so that they wrap
        rows = spaced.to_html(index=False, float_format=rounded, na_rep="", border=0)
        text = head.to_string(index=False, float_format=rounded, na_rep="")
    if len(hidden):
        text += f"\n{more}The rest: {_fingerprint(hidden.select_dtypes('number').to_numpy(float))}"
    html = (
        f'<div class="jp-RenderedHTMLCommon remorph-table {_NO_MATHS}">'
        f"<p><b>{escape(table.caption)}</b></p>"
        f'<div style="overflow:auto;max-height:33em">{rows}</div><p><small>{more}'
        f'<a download="{escape(table.name or "table")}.csv" '
        f'href="data:text/csv;base64,{b64encode(csv).decode()}">Save as CSV</a></small></p></div>'
    )
    return {"text/html": html, "text/plain": f"{table.caption}\n{text}".lstrip("\n")}


def _fingerprint(values: np.ndarray) -> str:
    finite = values[np.isfinite(values)]
    spread = np.sqrt(np.mean(finite**2)) if finite.size else 0.0
    return f"{finite.size} values, RMS {round(spread, 9):.3g}"


def _figure_summary(figure: go.Figure) -> str:
    parts = [f"Figure: {figure.layout.title.text or 'untitled'} ({len(figure.data)} traces)"]
    for axis in "xyz":
        columns = [np.zeros(0)]
        for trace in figure.data:
            if axis in trace and trace[axis] is not None:
                values = pd.Series(np.ravel(trace[axis]))
                columns.append(pd.to_numeric(values, errors="coerce").to_numpy(float))
        if np.isfinite(values := np.concatenate(columns)).any():
            parts.append(f"{axis}: {_fingerprint(values)}")
    return "; ".join(parts)
