import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from remorph_nb import fragments as fr
from remorph_nb.errors import RemorphError
from remorph_nb.widgets import Caution
from remorph_nb.widgets.goniometer import explore_goniometer, goniometer_view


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


@pytest.mark.parametrize("degrees", [30, 45, 60, 90, 120, 135, 150])
@pytest.mark.parametrize("flaw", [{}, {"noise": 0.02}, {"blunt": True}])
def test_wedges_within_a_degree_even_when_the_click_misses(degrees, flaw):
    goniometer, half = fr.Goniometer(wedge(degrees, **flaw)), np.radians(degrees / 2)
    for miss in (0, 0.6, -1.2):
        angle = goniometer.measure([miss * np.sin(half), 0, -abs(miss) * np.cos(half)])
        assert angle.degrees == pytest.approx(degrees, abs=1)
        assert angle.convex


def test_a_groove_is_told_from_a_ridge():
    angle = fr.Goniometer(wedge(260)).measure([0, 0, 0])
    assert angle.degrees == pytest.approx(100) and not angle.convex


def test_pose_and_unit_do_not_matter():
    mesh, turn = wedge(70, noise=0.03), Rotation.random(random_state=1).as_matrix()
    moved = trimesh.Trimesh(mesh.vertices @ turn * 25 + 900, mesh.faces, process=False)
    expected = fr.Goniometer(mesh).measure([0, 0, 0], 3).degrees
    assert fr.Goniometer(moved).measure([900] * 3, 75).degrees == pytest.approx(expected)


def test_the_patch_follows_the_surface():
    goniometer = fr.Goniometer(wedge(10))
    point = [4 * np.sin(np.radians(5)), 0, -4]  # the other face is 0.7 away through the bone
    angle = goniometer.measure(point, 1.8)
    patch = np.concatenate(angle.sides)
    assert (goniometer.mesh.triangles_center[patch, 0] > 0).all()
    assert angle.degrees == pytest.approx(180, abs=1e-3)
    assert 0.7 < goniometer.mesh.area_faces[patch].sum() / (np.pi * 1.8**2) < 1


@pytest.mark.parametrize(
    ("point", "radius", "message"),
    [([0, 0, 50], 3, "from the nearest"), ([0, 0, 0], 0.2, "Raise"), ([0, 0], 3, "three numbers")],
)
def test_refusals(point, radius, message):
    with pytest.raises(RemorphError, match=message):
        fr.Goniometer(wedge(90)).measure(point, radius)


def test_a_click_moves_the_measurement(monkeypatch, tmp_path):
    monkeypatch.delenv("REMORPH_STATIC")
    mesh = wedge(75)
    mesh.export(tmp_path / "wedge.ply")
    panel = explore_goniometer()
    panel.controls["point"].value = "0, 7, 7"
    panel.controls["mesh"].value = str(tmp_path / "wedge.ply")
    assert panel.values["point"] == ""
    drawn = panel.canvas.body.children[0]
    drawn.on_click(drawn.figure.data[0], 20 * 41 + 2)  # far down one face
    assert drawn.figure.layout.title.text == "wedge: 180.0°"
    drawn.on_click(drawn.figure.data[0], 20 * 41 + 20)
    assert drawn.figure.layout.title.text == "wedge: 75.0°"


def test_a_failed_measurement_keeps_the_mesh_in_view():
    figure, message = goniometer_view("", "here", 3.0)
    assert len(figure.data[0].x) > 1000 and isinstance(message, Caution)
