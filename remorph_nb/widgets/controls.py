"""Controls that start from a notebook parameter and never alter it."""

from collections.abc import Iterable
from typing import Any

import ipywidgets as widgets

from remorph_nb.errors import RemorphError, unknown


def _look(label: str) -> dict[str, Any]:
    return {
        "description": label,
        "style": {"description_width": "140px"},
        "layout": widgets.Layout(width="380px"),
    }


def slider(label: str, value: float, low: float, high: float, step: float = 1) -> widgets.Widget:
    """A slider, of integers if `step` is one. Its range widens to hold `value`."""
    whole = isinstance(step, int)
    if isinstance(value, bool) or not isinstance(value, int | float) or (whole and value % 1):
        raise RemorphError(f"{label} must be a {'whole ' * whole}number, not {value!r}.")
    kind = widgets.IntSlider if whole else widgets.FloatSlider
    return kind(
        value=value,
        min=min(low, value),
        max=max(high, value),
        step=step,
        continuous_update=False,
        readout_format="d" if whole else ".3g",
        **_look(label),
    )


def choice(label: str, value: Any, options: Iterable[Any]) -> widgets.Dropdown:
    """A drop-down list."""
    options = list(options)
    if value not in options:
        raise unknown(label.lower(), value, options)
    return widgets.Dropdown(options=options, value=value, **_look(label))


def several(label: str, values: Iterable[Any], options: Iterable[Any]) -> widgets.SelectMultiple:
    """A list from which several entries can be chosen."""
    values, options = tuple(values), list(options)
    for value in values:
        if value not in options:
            raise unknown(label.lower(), value, options)
    rows = min(len(options), 6)
    return widgets.SelectMultiple(options=options, value=values, rows=rows, **_look(label))


def switch(label: str, value: bool) -> widgets.Checkbox:
    """A check box."""
    if not isinstance(value, bool):
        raise RemorphError(f"{label} must be True or False, not {value!r}.")
    return widgets.Checkbox(value=value, **_look(label))


def text_box(label: str, value: str, hint: str = "") -> widgets.Text:
    """A line of text, taken when Enter is pressed."""
    return widgets.Text(value=value, placeholder=hint, continuous_update=False, **_look(label))
