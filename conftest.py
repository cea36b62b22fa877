"""Shared by the tests and the notebooks that nbval checks."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings
from rounding import same_but_for_rounding

os.environ["REMORPH_STATIC"] = "1"
_cache = TemporaryDirectory(prefix="remorph-test-")
os.environ["REMORPH_CACHE"] = _cache.name
_beside = Path(__file__).parent.parent / "shared" / "data"
DATA = Path(os.environ.get("REMORPH_DATA") or _beside).resolve()
os.environ["REMORPH_DATA"] = str(DATA)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_collectstart(collector):
    """Have nbval compare each output's rounded text, not its unrounded figure or HTML."""
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("application/vnd.plotly.v1+json", "text/html", "stderr")


def pytest_itemcollected(item):
    """Have nbval accept an output that differs from the stored one only in its rounding."""
    if compare := getattr(item, "compare_outputs", None):

        def compare_rounded(outputs, stored_outputs, **options):
            for output, stored in zip(outputs, stored_outputs, strict=False):
                text, expected = (o.get("data", {}).get("text/plain") for o in (output, stored))
                if text and expected and same_but_for_rounding(text, expected):
                    output["data"]["text/plain"] = expected
            return compare(outputs, stored_outputs, **options)

        item.compare_outputs = compare_rounded


@pytest.fixture(scope="session")
def shared():
    """The folder that holds data/, expected/ and formats/. In CI its absence is a failure."""
    if not (DATA.parent / "expected").is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("needs the real data: set REMORPH_DATA")
    return DATA.parent
