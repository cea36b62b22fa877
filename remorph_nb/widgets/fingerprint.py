"""A figure or a table's hidden rows as a line of text, for nbval to compare."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

_DRAWN = ("x", "y", "z", "intensity", "marker.color", "error_x.array", "error_y.array")


def fingerprint(columns: Sequence[Any]) -> str:
    """Summarise arrays of numbers or labels, so that their size, signs and order all count.

    The *mean* and the *pattern* are in units of the root mean square. The pattern is the values'
    projection on a fixed, irregular sequence, which a change of order alters.
    """
    values = pd.Series(np.concatenate([np.asarray(c, dtype=object).ravel() for c in columns]))
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float)
    labels = [value for value in values[np.isnan(numbers)] if isinstance(value, str)]
    places = np.flatnonzero(np.isfinite(numbers))
    parts = [f"{len(places)} values"] if len(places) else []
    if len(places) and (size := np.sqrt(np.mean(numbers[places] ** 2))) > 1e-9:
        scaled = numbers[places] / size
        pattern = scaled @ np.cos(places**2.0) / np.sqrt(len(places))
        parts.append(f"RMS {size:.3g}, mean {scaled.mean():z.3f}, pattern {pattern:z.3f}")
    if labels:
        parts.append(f"{len(labels)} labels #{zlib.crc32(repr(list(map(str, labels))).encode())}")
    return ", ".join(parts)


def figure_summary(figure: go.Figure) -> str:
    """A figure's title, and the fingerprint of its coordinates, colours and error bars."""
    parts = [f"Figure: {figure.layout.title.text or 'untitled'} ({len(figure.data)} traces)"]
    for name in _DRAWN:
        columns = [trace[name] for trace in figure.data if name in trace and np.ndim(trace[name])]
        if columns and (text := fingerprint(columns)):
            parts.append(f"{name}: {text}")
    return "\n  ".join(parts)
