import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from remorph_nb import fragments as fr
from remorph_nb.errors import RemorphError
from remorph_nb.meshes import read_mesh

# Points of the sample scan, on clean and on awkward ridges, and the angles of amaazetools 0.2.7.
PEER = [
    ([3.293, 9.556, 37.243], 51.521070),
    ([63.255, 1.492, -6.821], 65.083745),
    ([55.658, -7.076, 5.605], 118.022051),
    ([3.615, 10.889, 37.170], 83.040639),
    ([64.766, -0.884, -6.705], 57.979117),
    ([8.361, 12.788, 34.346], 172.921838),
]


def wedge(degrees, noise=0.0, blunt=False):
    """Two planes that meet along the y axis, on an irregular grid with edges of about 0.3."""
    random = np.random.default_rng(0)
    across, along = np.meshgrid(np.linspace(-6, 6, 41), np.linspace(-6, 6, 41))
    across = across + random.uniform(-0.1, 0.1, across.shape) * (blunt | (abs(across) > 1e-9))
    along = along + random.uniform(-0.1, 0.1, along.shape)
    half = np.radians(degrees / 2)
    points = np.stack([across * np.sin(half), along, -abs(across) * np.cos(half)], axis=-1)
    index = np.arange(41 * 41).reshape(41, 41)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    points = points + random.normal(0, noise, points.shape)
    return trimesh.Trimesh(points.reshape(-1, 3), faces, process=False)


@pytest.mark.parametrize("degrees", [45, 60, 90, 120, 135, 150])
@pytest.mark.parametrize("flaw", [{}, {"noise": 0.02}, {"blunt": True}])
def test_wedges_within_a_degree(degrees, flaw):
    angle = fr.Goniometer(wedge(degrees, **flaw)).measure([0, 0, 0])
    assert angle.degrees == pytest.approx(degrees, abs=1) and angle.convex


def test_the_angles_are_those_of_the_references_tool(real_files):
    goniometer = fr.Goniometer(read_mesh(real_files / "sample_mesh.ply"))
    for point, degrees in PEER:
        assert goniometer.measure(point).degrees == pytest.approx(degrees, abs=1e-4)


def test_a_groove_is_told_from_a_ridge():
    angle = fr.Goniometer(wedge(260)).measure([0, 0, 0])
    assert angle.degrees == pytest.approx(100, abs=1) and not angle.convex


def test_pose_and_unit_do_not_matter():
    mesh, turn = wedge(70, noise=0.03), Rotation.random(random_state=1).as_matrix()
    moved = trimesh.Trimesh(mesh.vertices @ turn / 10 + 90, mesh.faces, process=False)
    expected = fr.Goniometer(mesh).measure([0, 0, 0], 3).degrees
    assert fr.Goniometer(moved, "cm").measure([900] * 3).degrees == pytest.approx(expected)


@pytest.mark.parametrize("scale", [0.3, 0.1, 0.001])
def test_a_mesh_in_the_wrong_unit_is_refused(scale):
    mesh = fr.simulate_splinter().apply_scale(scale)  # 0.3 is a fragment of 18 cm, in cm
    with pytest.raises(RemorphError, match=r"covers too much.*unit"):
        fr.Goniometer(mesh).measure(scale * np.array([0, 10.8, 10.5]))


@pytest.mark.parametrize(
    ("point", "radius", "message"),
    [([0, 0, 50], 3, "from the nearest"), ([0, 0, 0], 0.2, "Raise"), ([0, 0], 3, "three numbers")],
)
def test_refusals(point, radius, message):
    with pytest.raises(RemorphError, match=message):
        fr.Goniometer(wedge(90)).measure(point, radius)
