"""The choices that settle what a file leaves open."""

import re
from dataclasses import dataclass, fields
from typing import Any

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.tables.numbers import is_number

_CHOICES: dict[str, tuple[Any, ...]] = {
    "dims": (2, 3),
    "scale": ("ignore", "drop"),
    "ragged": ("drop",),
    "curves": ("append",),
    "match": ("position",),
    "columns": ("interleaved", "blocked", "specimens"),
    "files": ("join", "apart"),
    "decimal": (".", ","),
}
_OPTION = re.compile(r"""\s*(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(,|[^\s,]+))[\s,]*""")
OPTIONS_HELP = "reading options, when a message asks for one, such as dims=2 sheet='Left femora'"


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_landmarks`, which describes them."""

    dims: int | None = None
    missing: float | str | None = None
    scale: str | None = None
    ragged: str | None = None
    curves: str | None = None
    match: str | None = None
    columns: str | None = None
    files: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    item: str | None = None

    @classmethod
    def checked(cls, given: dict[str, Any]) -> "ReadOptions":
        """Accept values as text too; "" and None leave an option unset."""
        known = [field.name for field in fields(cls)]
        for name in given.keys() - known:
            raise unknown("reading option", name, known)
        texts = {name: str(value) for name, value in given.items() if value not in (None, "")}
        return cls(**{name: _value(name, text) for name, text in texts.items()})


def _value(name: str, text: str) -> Any:
    if name == "missing" and text not in ("negative", "none"):
        if not is_number(text) or not re.fullmatch(r"[-+.\deE]+", text) or text.count(".") > 1:
            raise RemorphError(f"missing must be a number, 'negative' or 'none', not {text!r}.")
        return float(text)
    if name in _CHOICES:
        choices = {str(choice): choice for choice in _CHOICES[name]}
        if text not in choices:
            raise unknown(f"value of {name}", text, choices)
        return choices[text]
    return text


def parse_options(text: str) -> dict[str, str]:
    """Options typed as ``dims=2 sheet='Left femora'``, as keywords for `read_landmarks`."""
    if rest := _OPTION.sub("", text).strip():
        raise RemorphError(f"Cannot read the option {rest!r}. Write options like dims=2.")
    return {name: "".join(values) for name, *values in _OPTION.findall(text)}
