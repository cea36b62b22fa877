"""`reconstruct`: the one function that Python, the command line and the widgets call."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from remorph_nb.errors import unknown
from remorph_nb.landmarks import Landmarks, LandmarkSet
from remorph_nb.reconstruction.completion import complete
from remorph_nb.reconstruction.methods import Components, checked_components, make_method
from remorph_nb.reconstruction.references import prepare_references
from remorph_nb.reconstruction.result import Reconstruction

TAXA = ("new", "known")


def reconstruct(
    reference: Landmarks,
    fossils: Any = None,
    method: str = "gp",
    *,
    groups: Any = "auto",
    taxon: str = "new",
    semilandmarks: Any = "auto",
    pairs: Any = "auto",
    side: str | Mapping[str, str] = "auto",
    confirm: bool = False,
    n_components: Components = "auto",
    regressor: Any = None,
    seed: int = 0,
) -> Reconstruction:
    """Complete `fossils`, or without them the incomplete specimens of `reference` itself.

    A fossil that is also among the references is left out of them.

    Parameters
    ----------
    reference, fossils : LandmarkSet or ndarray (specimens, landmarks, dims)
        Or scans: `reference` from `register_scans`, and `fossils` as mesh files, a folder of them,
        or trimesh meshes. A list within the list is one fossil in several pieces.
    method : str
        A key of `remorph_nb.reconstruction.methods.METHODS`.
    groups : labels (references,), a metadata column, "auto" or "none"
        The references' taxa. "auto" takes a column headed group, taxon, genus or species.
    taxon : {"new", "known"}
        Whether the fossils may be of a taxon that the references lack, or are drawn from the same
        population. For a new one, whole taxa are held out, or else clusters of like shape.
    semilandmarks : "auto", "none", a region or list of landmarks, or a sliders table as geomorph's
        "auto" takes what the files say, or else recognises them. "none" counts every point as
        placed, which understates the error if they were spaced along the bone.
    pairs : "auto", "none", or a list or table of left and right partners
    side : {"auto", "same", "opposite"}, or a dict of these by specimen id
        The fossils' side, relative to (most of) the references.
    confirm : bool
        Accept points and sizes that look like faults.
    n_components : "auto", int or float
        For the Reverse Engineering methods: a count, a share of variance, or chosen by
        leave-one-out inside the reference.
    regressor : scikit-learn regressor, optional
        Replaces the regressor of a Reverse Engineering method.
    seed : int
        For `Reconstruction.sample`.
    """
    if taxon not in TAXA:
        raise unknown("taxon setting", taxon, TAXA)
    settings = {
        "method": method,
        "groups": groups,
        "taxon": taxon,
        "semilandmarks": semilandmarks,
        "pairs": pairs,
        "side": side,
        "confirm": confirm,
        "n_components": checked_components(n_components),
        "regressor": regressor,
        "seed": seed,
    }
    if fossils is not None and not isinstance(fossils, LandmarkSet | np.ndarray):
        from remorph_nb.meshes.files import is_meshes  # only meshes need the slow trimesh
        from remorph_nb.reconstruction.scans import reconstruct_scans

        if is_meshes(fossils):
            return reconstruct_scans(reference, fossils, settings)
    model = make_method(method, n_components, regressor)
    references = prepare_references(reference, groups, semilandmarks, confirm, pairs)
    fossils = reference if fossils is None else fossils
    completed = complete(references, fossils, model, side, confirm, by_taxon=taxon == "new")
    return Reconstruction(references, *completed, settings)
