"""What the checks found, as a notebook shows it."""

import re
from collections.abc import Iterator

from remorph_nb.checks import Checks
from remorph_nb.widgets.items import Caution, Folded, Item


def finding_items(checks: Checks) -> Iterator[Item]:
    """Each finding, with the full list behind any "and 3 more"."""
    for finding in checks.findings:
        yield Caution(finding.text) if finding.serious else finding.text
        if re.search(r" and \d+ more", finding.text) and finding.items:
            yield Folded(f"All {len(finding.items)} of them", finding.items)
    if not any(finding.serious for finding in checks.findings):
        yield "No mirrored specimens, mixed units, copies or swapped landmarks were found."
