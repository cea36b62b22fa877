import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import RBFInterpolator
from trimesh.creation import box, icosphere
from trimesh.proximity import closest_point

from remorph_nb.errors import RemorphError
from remorph_nb.meshes import files as meshes
from remorph_nb.meshes.files import coarsened, read_mesh, write_mesh
from remorph_nb.meshes.warping import signed_distances, warp_mesh

BALL = icosphere(3, radius=10)
MARKS = np.array(BALL.vertices[:30])


@pytest.mark.parametrize("suffix", ["ply", "STL", "obj"])
def test_a_mesh_survives_its_file(tmp_path, suffix):
    moved = BALL.copy().apply_translation([100, -20, 5])
    found = read_mesh(write_mesh(moved, tmp_path / "new" / f"ball.{suffix}"))
    np.testing.assert_allclose(found.triangles, moved.triangles, atol=1e-4)
    assert found.is_volume


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.vtk", "", "Use .ply"),
        ("a.ply", None, "no mesh file"),
        ("a.ply", "not a mesh", "cannot be read"),
        ("a.stl", "", "Export it again"),
        ("a.obj", "v 0 0 0\nv 1 0 0\n", "no triangles"),
        ("a.obj", "v nan 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "not finite"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9\n", "Export it again"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_text(content)
    with pytest.raises(RemorphError, match=message):
        read_mesh(tmp_path / name)


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(meshes, "MAX_MEGABYTES", 0.001)
    with pytest.raises(RemorphError, match="Decimate"):
        read_mesh(write_mesh(BALL, tmp_path / "ball.ply"))


def test_coarsening_keeps_the_surface():
    coarse = coarsened(icosphere(5), 2000)
    assert 500 < len(coarse.vertices) <= 2000
    assert coarse.volume == pytest.approx(4 / 3 * np.pi, rel=0.02)


def test_the_warp_is_scipys_spline():
    target = MARKS + np.random.default_rng(0).normal(size=MARKS.shape) + 50
    expected = RBFInterpolator(MARKS, target, kernel="linear", degree=1)(BALL.vertices)
    np.testing.assert_allclose(warp_mesh(BALL, MARKS, target).vertices, expected, atol=1e-7)


@pytest.mark.parametrize("side", [1, -1])
def test_faces_look_outwards_on_either_side(side):
    warped = warp_mesh(BALL, MARKS, MARKS * [2 * side, 1, 1] + 7)
    assert warped.volume == pytest.approx(2 * BALL.volume)


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        (MARKS, MARKS[:20], "same landmarks"),
        (MARKS, MARKS[:, :2], "in 3D"),
        (MARKS, np.vstack([MARKS[:-1], [np.nan] * 3]), "lacks landmark 30"),
        (MARKS * [1, 1, 0], MARKS, "one plane"),
        (MARKS * 10, MARKS, "off its surface"),
    ],
)
def test_unusable_landmarks_are_refused(source, target, message):
    with pytest.raises(RemorphError, match=message):
        warp_mesh(BALL, source, target)


def test_signed_distances_to_a_cube_match_the_closed_form():
    beyond = np.abs(BALL.vertices) - 7
    expected = np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(axis=1), 0)
    assert expected.min() < 0 < expected.max()
    np.testing.assert_allclose(signed_distances(BALL, box([14] * 3)), expected, atol=1e-6)


def test_a_large_mesh_is_warped_in_pieces():
    mesh = icosphere(7)
    landmarks = np.array(mesh.vertices[:200])
    tracemalloc.start()
    warp_mesh(mesh, landmarks, 2 * landmarks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(mesh.vertices) * len(landmarks) / 2


def test_the_real_femur_surface_follows_its_landmarks(shared):
    folder = shared / "data" / "human_femur"
    source, bones = (
        pd.read_csv(folder / name)[["x", "y", "z"]].to_numpy().reshape(-1, 634, 3)
        for name in ("template_landmarks.csv", "landmarks.csv")
    )
    warped = warp_mesh(read_mesh(folder / "template.ply"), source, bones[0])
    assert warped.volume > 0
    assert np.median(closest_point(warped, bones[0])[1]) < 0.5
