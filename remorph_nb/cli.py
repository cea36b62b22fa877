"""The ``remorph`` command."""

import argparse
import sys

from remorph_nb.errors import RemorphError


def main(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit status."""
    parser = argparse.ArgumentParser(prog="remorph")
    parser.add_argument("command", choices=["report"])
    parser.add_argument("name")
    parser.add_argument("-p", nargs=2, action="append", default=[])
    parser.add_argument("--out", required=True)
    options = parser.parse_args(arguments)
    from remorph_nb.report.run import run_report

    try:
        print(run_report(options.name, dict(options.p), options.out))
    except RemorphError as error:
        print(f"remorph: {error}", file=sys.stderr)
        return 1
    return 0
