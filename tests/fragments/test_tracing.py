import zipfile

import numpy as np
import pandas as pd
import pytest
from splinters import splinter

from remorph_nb import fragments as fr
from remorph_nb.errors import RemorphError
from remorph_nb.widgets import Caution, Download
from remorph_nb.widgets.goniometer import measuring_view


def mean_angle(traced):
    return np.mean([angle.degrees for angle in traced.angles])


@pytest.fixture(scope="module")
def curved():
    return splinter(0, shaft_radius=15)


@pytest.mark.parametrize("seed", [10, 11, 12])
def test_clicked_breaks_have_the_true_angle_and_length(seed):
    mesh, corners, degrees, lengths = splinter(seed)
    tracer, random = fr.Tracer(fr.Goniometer(mesh)), np.random.default_rng(seed)
    for side in range(5):
        traced = tracer.trace(corners[[side, (side + 1) % 5]] + random.normal(0, 0.3, (2, 3)))
        assert traced.length == pytest.approx(lengths[side], rel=0.03)
        assert mean_angle(traced) == pytest.approx(degrees[side], abs=2)


@pytest.mark.parametrize(("seed", "shaft_radius", "degrees_off"), [(13, 15, 8), (14, 60, 2)])
def test_proposed_breaks_are_the_sides_of_the_outer_surface(seed, shaft_radius, degrees_off):
    mesh, corners, degrees, lengths = splinter(seed, shaft_radius)
    proposed = fr.Tracer(fr.Goniometer(mesh)).propose()
    sides = [np.linalg.norm(corners - traced.ends[0], axis=1).argmin() for traced in proposed]
    assert sorted(sides) == [0, 1, 2, 3, 4]
    np.testing.assert_allclose([traced.length for traced in proposed], lengths[sides], rtol=0.03)
    np.testing.assert_allclose([*map(mean_angle, proposed)], degrees[sides], atol=degrees_off)


def test_on_the_real_scan_two_clicks_follow_the_proposed_ridge(shared):
    tracer = fr.Scans("amaaze").tracer("sample_mesh")
    proposed = [traced for traced in tracer.propose() if traced.length > 10]
    assert len(proposed) == 5
    for traced in proposed:
        clicked = tracer.trace(traced.ends)
        assert clicked.length == pytest.approx(traced.length, rel=0.03, abs=1.5)
        assert mean_angle(clicked) == pytest.approx(mean_angle(traced), abs=5)


def test_a_zip_in_cm_is_measured_saved_reopened_and_classified(curved, simulated, tmp_path):
    mesh, _, _, lengths = curved
    with zipfile.ZipFile(tmp_path / "dig.zip", "w") as archive:
        for name in ("007", "=A2"):
            archive.writestr(f"dig/{name}.ply", mesh.copy().apply_scale(0.1).export(None, "ply"))
        archive.writestr("dig/torn.ply", "ply")
    assert (
        "too much"
        in fr.Survey().with_proposals(fr.Scans(tmp_path / "dig.zip"), ["007"]).failures[0]
    )
    survey = fr.Survey().with_proposals(fr.Scans(tmp_path / "dig.zip", "cm"), n_jobs=1)
    assert len(survey.failures) == 1 and "torn" in survey.failures[0]
    survey.save(tmp_path / "breaks.csv")
    pd.testing.assert_frame_equal(fr.Survey.read(tmp_path / "breaks.csv").breaks(), survey.breaks())
    for read in (survey.assemblage(), fr.read_assemblage(tmp_path / "breaks.csv", unit="cm")):
        measured = read.breaks.loc["=A2", "ArcLength"]
        np.testing.assert_allclose(sorted(measured), sorted(lengths), rtol=0.03)
        assert read.fragments.loc["007", "Volume"] == pytest.approx(mesh.volume, rel=1e-4)
    assert len(fr.classify_assemblage(simulated, read).fragments) == 2


def test_a_list_can_be_corrected_and_keeps_added_columns(curved, tmp_path):
    mesh, corners, _, _ = curved
    tracer = fr.Tracer(fr.Goniometer(mesh))
    first, second = tracer.trace(corners[:2]), tracer.trace(corners[1:3])
    survey = fr.Survey().with_break("A", tracer, first).with_break("A", tracer, second)
    with pytest.raises(RemorphError, match="That is break 1"):
        survey.with_break("A", tracer, tracer.trace(corners[1::-1]))
    with pytest.raises(RemorphError, match="another mesh"):
        survey.with_break("A", fr.Scans().tracer("Simulated splinter"), first)
    edited = survey.table().assign(Agent="hyena")
    edited.to_csv(tmp_path / "edited.csv", sep=";", decimal=",", index=False)
    again = fr.Survey.read(tmp_path / "edited.csv").without("A", 1).with_break("A", tracer, first)
    pd.testing.assert_frame_equal(again.breaks(), survey.breaks())
    assert again.assemblage().fragments["agent"].item() == "hyena"


@pytest.mark.parametrize("points", ["here", "0, 0, 90", "0, 7, 7; 0, 7, 7", "1, 2"])
def test_a_failed_measurement_keeps_the_mesh_and_the_list(points):
    scans = fr.Scans()
    survey = fr.Survey().with_proposals(scans)
    figure, message, *_, save = measuring_view(scans, "Simulated splinter", points, 3.0, survey)
    assert len(figure.data[0].x) > 1000
    assert isinstance(message, Caution) and isinstance(save, Download)
