"""Sentences, tables and figures as notebook output.

Each also gets a rounded plain-text form, which is what nbval compares.
"""

import json
import os
from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import plotly.graph_objects as go
from IPython.display import display

from remorph_nb.plots.style import CONFIG, VERMILION
from remorph_nb.tables.spreadsheet import csv_text
from remorph_nb.widgets.fingerprint import figure_summary, fingerprint

PLOTLY = "application/vnd.plotly.v1+json"
MOST_ROWS_SHOWN = 60
_CAUTION_STYLE = f"border-left:4px solid {VERMILION};padding:4px 10px;"
# JupyterLab would typeset a name that holds two dollar signs.
NO_MATHS = "mathjax_ignore tex2jax_ignore"


class Caution(str):
    """A sentence that the reader must not miss."""


@dataclass
class Table:
    """A table to show. A report also writes it, whole and unrounded, to ``<name>.csv``."""

    frame: pd.DataFrame
    name: str | None = None
    caption: str = ""
    digits: int = 3


@dataclass
class Download:
    """A button that saves ``content()`` as the file `name`. A report leaves it out."""

    label: str
    name: str
    content: Callable[[], bytes]


@dataclass
class Folded:
    """A long list of sentences or names, which opens when its `summary` is clicked."""

    summary: str
    lines: Sequence[str]


Item: TypeAlias = str | Folded | Table | pd.DataFrame | go.Figure | Download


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
        if not isinstance(item, Download):
            display(bundle(item), raw=True)


def bundle(item: Item) -> dict[str, Any]:
    """An item's output by MIME type."""
    if isinstance(item, go.Figure):
        spec = json.loads(item.to_json()) | {"config": CONFIG}
        return {PLOTLY: spec, "text/plain": figure_summary(item)}
    if isinstance(item, str):
        style = _CAUTION_STYLE if isinstance(item, Caution) else ""
        html = f'<p class="{NO_MATHS}" style="{style}line-height:1.5">{escape(item)}</p>'
        return {"text/html": html, "text/plain": str(item)}
    if isinstance(item, Folded):
        lines = "".join(f"<li>{escape(line)}</li>" for line in item.lines)
        summary = f'<summary style="cursor:pointer">{escape(item.summary)}</summary>'
        html = f'<details class="{NO_MATHS}">{summary}<ul>{lines}</ul></details>'
        return {"text/html": html, "text/plain": "\n  ".join([item.summary, *item.lines])}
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
        text += f"\n{more}The rest: {fingerprint([hidden])}"
    html = (
        f'<div class="jp-RenderedHTMLCommon remorph-table {NO_MATHS}">'
        f"<p><b>{escape(table.caption)}</b></p>"
        f'<div style="overflow:auto;max-height:42em">{rows}</div><p><small>{more}'
        f'<a download="{escape(table.name or "table")}.csv" '
        f'href="data:text/csv;base64,{b64encode(csv).decode()}">Save as CSV</a></small></p></div>'
    )
    return {"text/html": html, "text/plain": f"{table.caption}\n{text}".lstrip("\n")}
