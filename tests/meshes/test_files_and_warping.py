import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import pdist
from trimesh.creation import box, icosphere
from trimesh.proximity import closest_point

from remorph_nb.errors import RemorphError
from remorph_nb.landmarks import LandmarkSet
from remorph_nb.meshes import files as meshes
from remorph_nb.meshes.distances import maximum_length, signed_distances
from remorph_nb.meshes.files import coarsened, read_mesh, write_mesh
from remorph_nb.meshes.warping import warp_mesh, warped_lengths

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


@pytest.mark.parametrize("suffix", ["ply", "stl", "obj"])
@pytest.mark.parametrize("axes", ["LPS", "RAS", None])
def test_the_header_states_the_axes(tmp_path, suffix, axes):
    target = LandmarkSet(2 * MARKS, axes=axes)
    path = write_mesh(warp_mesh(BALL, MARKS, target), tmp_path / f"ball.{suffix}")
    assert (f"SPACE={axes}".encode() in path.read_bytes()[:120]) == bool(axes)
    assert read_mesh(path).metadata["axes"] == axes
    assert read_mesh(path).volume == pytest.approx(8 * BALL.volume)


@pytest.mark.parametrize(("shift", "axes"), [(0, "LPS"), (3, None)])
def test_template_landmarks_may_be_in_the_other_convention(shift, axes):
    mesh = BALL.copy().apply_translation([shift, 0, 0])
    mesh.metadata["axes"] = axes
    placed = np.array(mesh.vertices[:30])
    warped = warp_mesh(mesh, LandmarkSet(placed * [-1, -1, 1], axes="RAS"), placed)
    np.testing.assert_allclose(warped.vertices, mesh.vertices, atol=1e-7)


CORNERS = "0 0 0\n1 0 0\n0 1 0\n0 0 1\n"
TEXTURED = {
    "a.obj": "mtllib a/b.mtl\n"
    + "".join(f"v {corner}\n" for corner in CORNERS.splitlines())
    + "vt 0 0\nvt 1 1\nvn 0 0 1\no top\nusemtl a\nf 1/1/1 3/2/1 2/1/1\nf 1/2/1 2/2/1 4/1/1\n"
    + "g rest\nusemtl b\nf 2//1 3//1 4//1\nf -4/1 -1/2 -2/1\n",
    "a.ply": "ply\nformat ascii 1.0\ncomment TextureFile a.png\nelement vertex 4\n"
    + "property float x\nproperty float y\nproperty float z\nelement face 4\n"
    + "property list uchar int vertex_indices\nproperty list uchar float texcoord\nend_header\n"
    + CORNERS
    + "".join(f"3 {face} 6 0 0 1 0 0 1\n" for face in ("0 2 1", "0 1 3", "1 2 3", "0 3 2")),
}


@pytest.mark.parametrize("name", TEXTURED)
def test_textures_and_materials_do_not_split_a_surface(tmp_path, name):
    (tmp_path / name).write_text(TEXTURED[name])
    mesh = read_mesh(tmp_path / name)
    assert len(mesh.vertices) == 4
    assert mesh.is_volume


def test_the_maximum_length_is_the_longest_of_all_pairs():
    random = np.random.default_rng(0)
    clouds = random.normal(size=(40, 60, 3)) * random.uniform(1, 5, (40, 1, 3))
    np.testing.assert_allclose(maximum_length(clouds), [pdist(cloud).max() for cloud in clouds])
    stretched = np.array([MARKS, MARKS * [1, 3, 1]])
    np.testing.assert_allclose(warped_lengths(BALL, MARKS, stretched), [20, 60])
