"""Units of length."""

from remorph_nb.errors import RemorphError

_MILLIMETRES = {"nm": 1e-6, "um": 1e-3, "mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}
_SPELLED = {"nanometer": "nm", "micrometer": "um", "micron": "um", "μm": "um", "millimeter": "mm"}
_SPELLED |= {"centimeter": "cm", "meter": "m", "inch": "in", "inche": "in"}


def _symbol(unit: str) -> str:
    word = unit.strip().casefold().replace("metre", "meter").removesuffix("s")
    return _SPELLED.get(word, word)


def conversion_factor(from_unit: str, to_unit: str) -> float:
    """What to multiply a length in `from_unit` by to have it in `to_unit`."""
    source, target = _symbol(from_unit), _symbol(to_unit)
    if source == target:
        return 1.0
    if source not in _MILLIMETRES or target not in _MILLIMETRES:
        raise RemorphError(
            f"Cannot convert {from_unit!r} to {to_unit!r}. Known units: {', '.join(_MILLIMETRES)}."
        )
    return _MILLIMETRES[source] / _MILLIMETRES[target]
