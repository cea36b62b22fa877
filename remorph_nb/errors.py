"""The package's own error, and help for wording it."""

from collections.abc import Iterable
from difflib import get_close_matches


class RemorphError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy."""


def listed(items: Iterable[object], most: int = 6, separator: str = ", ") -> str:
    """Join the first few items for a message: ``a, b, c and 4 more``."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return separator.join(texts[:most]) + rest


def numbered(positions: Iterable[int], most: int = 12) -> str:
    """Landmarks' positions as their numbers from 1, with runs joined: ``1-5, 12``."""
    runs: list[list[int]] = []
    for position in sorted(positions):
        if runs and runs[-1][1] == position:
            runs[-1][1] += 1
        else:
            runs.append([position + 1, position + 1])
    return listed((f"{first}-{last}" if last > first else first for first, last in runs), most)


def unknown(kind: str, name: object, known: Iterable[object]) -> RemorphError:
    """Build the error for a name that is not among `known`, with the nearest spelling."""
    choices = [str(choice) for choice in known]
    nearest = get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    options = f" Choose from: {listed(choices, 20)}." if choices else " There are none to choose."
    return RemorphError(f"Unknown {kind} {name!r}.{hint}{options}")
