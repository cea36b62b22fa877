"""Controls that start from a notebook parameter and never alter it."""

from collections.abc import Callable, Iterable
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
        expected = "a whole number" if whole else "a number"
        raise RemorphError(f"{label} must be {expected}, not {value!r}.")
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


class Menu(widgets.Dropdown):
    """A drop-down list that its panel fills. See `choice`."""

    def __init__(self, label: str, value: Any, options: Any) -> None:
        super().__init__(**_look(label))
        self._wanted, self._offered = value, options
        self._filled_with: tuple[Any, list[Any]] | None = None

    def fill(self, *results: Any) -> None:
        """Follow the results of earlier panels. The user's choice stays if nothing changed."""
        self.disabled = False
        options = list(self._offered(*results) if callable(self._offered) else self._offered)
        wanted = self._wanted(*results) if callable(self._wanted) else self._wanted
        if (wanted, options) == self._filled_with:
            return
        # A parameter that suited the first data may name nothing in those uploaded later.
        suited_before = self._filled_with and self._filled_with[0] == wanted
        if wanted not in options and wanted != "" and not suited_before:
            raise unknown(self.description.lower(), wanted, options)
        self._filled_with, self.options = (wanted, options), options
        self.value = wanted if wanted in options else next(iter(options), None)

    def lock(self) -> None:
        """Take no choice until the next `fill`, if the options belong to an outdated result."""
        self.disabled = callable(self._offered)

    def inherit(self, earlier: "Menu") -> None:
        """Start as the menu that this one replaces."""
        self._filled_with, self.options = earlier._filled_with, earlier.options
        self.value = earlier.value


def choice(label: str, value: Any, options: Iterable[Any] | Callable[..., Iterable[Any]]) -> Menu:
    """A drop-down list. An empty `value` stands for the first option.

    `value` and `options` may be functions of the results of the panel's leaders.
    """
    return Menu(label, value, options)


class Refining:
    """An amount of work, such as a number of repeats, given to a panel in place of a control.

    After a change the view is drawn with each level in turn. Only the last level gives a result or
    a download, and a report uses no other.
    """

    def __init__(self, *levels: Any) -> None:
        self.levels = levels

    def at(self, stage: int) -> Any:
        """The level for a stage of refinement, where -1 is the last."""
        return self.levels[min(stage, len(self.levels) - 1)]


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
