"""Comparing a notebook's output with the stored one."""

import re
from decimal import Decimal

NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)")


def same_but_for_rounding(text, stored):
    """Whether texts differ only by one in the last of three or more digits of a decimal number.

    Processors differ in the last bits of a result, which can tip its rounding either way.
    """

    def close(first, second):
        finer = min(map(Decimal, (first, second)), key=lambda n: n.as_tuple().exponent).as_tuple()
        precise = "." in first + second and max(len(finer.digits), -finer.exponent) >= 3
        return precise and abs(Decimal(first) - Decimal(second)) <= Decimal(10) ** finer.exponent

    parts, stored_parts = (NUMBER.split(" ".join(each.split())) for each in (text, stored))
    return len(parts) == len(stored_parts) and all(
        part == other or (index % 2 and close(part, other))
        for index, (part, other) in enumerate(zip(parts, stored_parts, strict=True))
    )
