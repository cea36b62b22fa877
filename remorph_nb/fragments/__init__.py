"""Bone fragments: from meshes and goniometer angles to the agent that broke them."""

from remorph_nb.fragments.assemblage import Assemblage
from remorph_nb.fragments.audit import (
    audit_columns,
    audit_table,
    compare_splits,
    duplicate_rows,
    mixed_groups,
)
from remorph_nb.fragments.clustering import spectral_clustering
from remorph_nb.fragments.datasets import open_assemblage
from remorph_nb.fragments.evaluation import Run, evaluate, protocol
from remorph_nb.fragments.features import break_features, category_audit, fragment_features
from remorph_nb.fragments.goniometer import Goniometer
from remorph_nb.fragments.importance import permutation_importance
from remorph_nb.fragments.labelled import labelled_table
from remorph_nb.fragments.prediction import classify_assemblage
from remorph_nb.fragments.protocols import random_data_experiment
from remorph_nb.fragments.reading import read_assemblage
from remorph_nb.fragments.reanalysis import recording_sheet, rerun_with_wrong_protocols
from remorph_nb.fragments.scans import Scans
from remorph_nb.fragments.simulation import simulate_assemblage, simulate_splinter
from remorph_nb.fragments.survey import Survey
from remorph_nb.fragments.tracing import Tracer

__all__ = [
    "Assemblage",
    "Goniometer",
    "Run",
    "Scans",
    "Survey",
    "Tracer",
    "audit_columns",
    "audit_table",
    "break_features",
    "category_audit",
    "classify_assemblage",
    "compare_splits",
    "duplicate_rows",
    "evaluate",
    "fragment_features",
    "labelled_table",
    "mixed_groups",
    "open_assemblage",
    "permutation_importance",
    "protocol",
    "random_data_experiment",
    "read_assemblage",
    "recording_sheet",
    "rerun_with_wrong_protocols",
    "simulate_assemblage",
    "simulate_splinter",
    "spectral_clustering",
]
