"""``scans``, as a user with a scanned fragment meets it."""

from shutil import copy

import numpy as np

from remorph_nb.meshes import read_mesh, write_mesh
from remorph_nb.simulation.bones import simulate_bones
from remorph_nb.simulation.scans import break_scan, simulate_scans


def test_from_uploaded_scans_to_a_downloaded_bone(live, tmp_path):
    (_, fossil), *others = simulate_scans(
        simulate_bones("humerus", per_group=2)[:6], "humerus"
    ).items()
    for name, scan in others:
        write_mesh(scan, tmp_path / "scans" / f"{name}.stl")
    piece = break_scan(fossil, (0, 0.6))
    write_mesh(piece, tmp_path / "piece.obj")
    write_mesh(piece.apply_scale(0.1), tmp_path / "in_cm.ply")

    notebook = live(
        "8_scans.ipynb", scans=str(tmp_path / "scans"), fragment=str(tmp_path / "in_cm.ply")
    )
    notebook.shows("Save it in their unit")
    notebook.upload("Fragment", tmp_path / "piece.obj")
    notebook.shows("The whole bone of this fragment is not known")
    notebook.body.get_by_role("button", name="Rehearse").click()
    notebook.shows("such pieces were placed rightly")
    bone = read_mesh(copy(notebook.download("Download the whole bone"), tmp_path / "whole.ply"))
    assert np.linalg.norm(bone.centroid - fossil.centroid) < 20
