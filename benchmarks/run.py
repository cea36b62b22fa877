"""Measure what docs/measurements.md reports: ``python benchmarks/run.py [NAME]...``."""

import sys
from importlib import import_module

from timing import print_table

SECTIONS = {
    "reconstruction": "Reconstruction",
    "methods": "The paper's methods",
    "networks": "Networks",
    "studies": "Contamination grids",
    "fragments": "Fragments",
    "scans": "Scans",
    "io": "Files",
    "interfaces": "Commands and controls",
}

if __name__ == "__main__":
    for name in sys.argv[1:] or SECTIONS:
        print(f"\n## {SECTIONS[name]}\n", flush=True)
        print_table(import_module(f"bench_{name}").run())
