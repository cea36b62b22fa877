"""Checks for the faults that real samples have: of side, unit, identity and single points."""

from remorph_nb.checks.findings import Checks, Finding, check_landmarks

__all__ = ["Checks", "Finding", "check_landmarks"]
