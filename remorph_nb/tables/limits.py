"""How much input is accepted. Each limit is far above real use."""

from remorph_nb.errors import RemorphError

COORDINATES = 50_000_000
SPECIMENS = 100_000  # also the most files in a folder or a zip
CELLS = 100_000_000
SHEET_CELLS = 30_000_000  # from A1 to the last row and column in use
FILE_BYTES = 2_000_000_000
UNPACKED_BYTES = 1_000_000_000  # of a zip, a workbook or a compressed R file


def check(where: str, count: int, limit: int, what: str) -> None:
    """Refuse a `count` of `what` that is above its limit."""
    if count > limit:
        raise RemorphError(
            f"{where}: {count:,} {what} are more than the limit of {limit:,}. "
            "If the count is right, split the data."
        )
