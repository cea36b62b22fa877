"""Semilandmarks are recognised, and the errors that are stated hold on real fragments."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline
from shapes import broken, posed, sample

import remorph_nb as rm
from remorph_nb.geometry.patches import surface_normals
from remorph_nb.geometry.rigid import principal_frame, rms_distance
from remorph_nb.reconstruction.measurements import landmark_extent
from remorph_nb.reconstruction.references import prepare_references
from remorph_nb.simulation.bones import simulate_bones

FEMORA = rm.load_dataset("simulated_femur")
COORDS = simulate_bones("femur", seed=1, per_group=25).coords
RINGS = 40 + np.arange(160).reshape(20, 8)
DISTAL = np.r_[11:31]


def found(data, choice="auto"):
    return prepare_references(data, semilandmarks=choice).semilandmarks


def up_to_a_break(coords, shares, rings=10):
    """Space some rings evenly up to a share of the shaft, and lose all that lies beyond."""
    fossils = broken(coords, np.r_[DISTAL, RINGS.ravel()])
    for fossil, bone, share in zip(fossils, coords, shares, strict=True):
        shaft = CubicSpline(np.linspace(0, 1, 20), bone[RINGS])
        fossil[RINGS[:rings]] = shaft(np.linspace(0, share, rings))
    return fossils


def assert_honest(results, truth, least=0.85, most=0.96):
    coords, radii = (
        np.vstack(x) for x in zip(*[(r.coords, r.radius()) for r in results], strict=True)
    )
    lost = results[0].estimated[0]
    assert least <= (np.linalg.norm(coords - truth, axis=2) <= radii)[:, lost].mean() <= most
    real = np.median(rms_distance(coords[:, lost], truth[:, lost]))
    stated = pd.concat(result.summary() for result in results)["expected_error"].median()
    assert stated == pytest.approx(real, rel=0.3)
    return real


def test_rings_are_recognised_in_a_plain_array_in_either_order():
    by_ring = found(COORDS[:20])
    np.testing.assert_array_equal(by_ring.rings, [RINGS])
    assert "20 rings of 8 points (41-200)" in by_ring.describe()
    by_curve = found(COORDS[:20, np.r_[:40, RINGS.T.ravel()]])
    assert [list(curve[[0, -1]]) for curve in by_curve.curves] == [
        [start, start + 19] for start in range(40, 200, 20)
    ]
    shuffled = found(COORDS[:20, np.r_[:40, np.random.default_rng(0).permutation(RINGS.ravel())]])
    assert shuffled.surface[40:].mean() > 0.9


@pytest.mark.parametrize("bone", ["femur", "humerus"])
def test_fixed_landmarks_beside_rings_stay_fixed_and_a_lost_end_sets_the_rings_adrift(bone):
    for seed, per_group in enumerate((2, 5, 10, 50)):
        bones = simulate_bones(bone, seed, per_group)
        assert not found(bones).mask[:40].any()
    for choice in ("auto", "1-200"):
        assert len(found(bones, choice).adrift(bones.mask("distal"))[0]) == 8


@pytest.mark.parametrize("dims", [2, 3])
def test_scattered_landmarks_are_not_taken_for_semilandmarks(dims):
    for seed in range(10):
        assert not found(sample(seed, specimens=6, landmarks=60, dims=dims)).mask.any()


@pytest.mark.filterwarnings("ignore:The reference mixes sides")
def test_real_sets_are_recognised_as_their_authors_made_them(shared):
    bats = found(rm.load_dataset("bat_humerus").coords)
    np.testing.assert_array_equal(np.flatnonzero(bats.mask), np.arange(19, 63))
    assert found(rm.read_landmarks(shared / "data/femur_scans/semilandmarks.csv")).surface.all()
    for name in ("ape_crania", "primate_scapula"):
        assert not found(rm.read_landmarks(shared / "data" / name).coords).mask.any()


def test_the_user_can_correct_what_was_recognised():
    bones = FEMORA[:12]
    assert not found(bones, "none").mask.any()
    np.testing.assert_array_equal(found(bones, "41-120").mask, bones.mask("41-120"))
    sliders = pd.DataFrame({"before": [49, 41], "slide": [57, 49], "after": [65, 57]})
    (curve,) = found(bones, sliders).anchored
    assert list(curve.points) == [48, 56] and [list(a) for a in curve.anchors] == [[40], [64]]
    assert found(replace(bones, sliders=sliders.to_numpy() - 1)).source == "declared"


def test_normals_are_those_of_a_tube_whose_rings_lie_close_or_far_apart():
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    radial = np.tile(np.c_[np.cos(angles), np.sin(angles), 0 * angles], (15, 1))
    for step in (0.5, 4):
        tube = radial + np.repeat(np.arange(15) * step, 24)[:, None] * [0, 0, 1]
        middle = slice(5 * 24, 10 * 24)
        assert np.abs((surface_normals(tube, tube) * radial).sum(axis=1))[middle].mean() > 0.98


def test_the_errors_hold_for_rings_up_to_a_random_break_and_the_papers_do_not():
    truth = simulate_bones("femur", seed=2, per_group=25).coords
    fossils = up_to_a_break(truth, np.random.default_rng(0).uniform(0.45, 0.55, len(truth)))
    result = rm.reconstruct(COORDS, fossils, taxon="known")
    real = assert_honest([result], truth)
    length, true = result.measurements().query("measurement == 'length'"), landmark_extent(truth)
    assert 0.83 <= ((length["low"] <= true) & (true <= length["high"])).mean() <= 0.97

    naive = rm.reconstruct(COORDS, fossils, taxon="known", semilandmarks="none", confirm=True)
    misses = np.linalg.norm(naive.coords - truth, axis=2)[naive.estimated]
    assert (misses <= naive.radius()[naive.estimated]).mean() < 0.5
    assert np.median(misses) > 1.5 * real


def test_regions_hold_for_surface_points_of_taxa_of_very_different_proportions():
    coords = COORDS @ principal_frame(COORDS)
    coords[::2, :, 0] *= 1.5
    order = np.r_[:40, np.random.default_rng(0).permutation(RINGS.ravel())]
    known = np.arange(100) % 4 < 2
    truth = coords[~known]
    fossils = up_to_a_break(truth, np.random.default_rng(0).uniform(0.45, 0.55, len(truth)))
    result = rm.reconstruct(coords[known][:, order], fossils[:, order], taxon="known", confirm=True)
    misses = np.linalg.norm(result.coords - truth[:, order], axis=2)
    assert result.semilandmarks.surface[40:].all()
    assert (misses <= result.radius())[result.estimated].mean() > 0.85


def test_regions_hold_for_surface_points_that_were_spread_evenly_to_the_break():
    order = np.r_[:40, np.random.default_rng(0).permutation(RINGS.ravel())]
    known, truth = np.split(simulate_bones("femur", seed=3, per_group=120).coords[:120], 2)
    fossils = up_to_a_break(truth, np.random.default_rng(0).uniform(0.45, 0.55, len(truth)))
    result = rm.reconstruct(known[:, order], fossils[:, order], taxon="known", confirm=True)
    assert result.semilandmarks.surface[40:].all()
    assert_honest([result], truth[:, order], least=0.87)


def test_where_the_break_fell_and_how_many_rings_were_placed_hardly_matter():
    bone = FEMORA.coords[1:2]
    fossils = [up_to_a_break(bone, [s], rings) for s, rings in ((0.45, 10), (0.6, 10), (0.5, 6))]
    lengths = landmark_extent(rm.LandmarkImputer().fit(COORDS).transform(np.vstack(fossils)))
    np.testing.assert_allclose(lengths, landmark_extent(bone).item(), rtol=0.05)


def test_a_curve_that_stops_at_the_break_may_simply_have_fewer_points():
    fossil, imputer = (
        up_to_a_break(FEMORA.coords[1:2], [0.5]),
        rm.LandmarkImputer().fit(COORDS[::3]),
    )
    np.testing.assert_array_equal(imputer.transform(fossil[:, :120]), imputer.transform(fossil))
    with pytest.raises(rm.RemorphError, match="Keep a row"):
        imputer.transform(fossil[:, :117])


def test_a_curve_with_both_anchors_keeps_all_its_information():
    fossil = broken(FEMORA.coords[1:2], [0, 12, *RINGS[9]])
    auto, none = (
        rm.LandmarkImputer(semilandmarks=choice).fit(COORDS[::3]).transform(fossil)
        for choice in ("auto", "none")
    )
    np.testing.assert_array_equal(auto, none)


@pytest.mark.parametrize(
    "order", [RINGS.ravel(), np.random.default_rng(0).permutation(RINGS.ravel())]
)
def test_respacing_is_free_of_pose_unit_order_and_hidden_points(order):
    coords = COORDS[::5][:, np.r_[:40, order]]
    lost = np.isin(np.r_[:40, order], np.r_[DISTAL, RINGS[10:].ravel()])
    fossil = broken(FEMORA.coords[1:2, np.r_[:40, order]], lost)
    first = rm.reconstruct(coords, fossil)
    second = rm.reconstruct(posed(coords[::-1], 1) / 10, fossil / 10)
    np.testing.assert_allclose(10 * second.coords, first.coords, atol=1e-4)
    np.testing.assert_allclose(10 * second.radius(), first.radius(), rtol=1e-4)

    altered = coords.copy()
    altered[0, lost] += 0.5
    stages = [rm.reconstruct(x, fossil, taxon="known").stages[0] for x in (coords, altered)]
    before, after = (stage.completed_by("gp") for stage in stages)
    np.testing.assert_allclose(before[0], after[0], atol=1e-6)


@pytest.mark.parametrize(
    ("scenario", "before"),
    [("no_distal_fifth", 10.0), ("proximal_half", 11.8), ("shaft_only", 7.7)],
)
def test_the_errors_hold_on_real_fragments(shared, scenario, before):
    folder = shared / "data/femur_scans"
    whole = rm.read_landmarks(folder / "semilandmarks.csv").coords
    fossils = rm.read_landmarks(folder / f"placed_on_fragment/{scenario}.csv").coords
    folds = [np.arange(35) % 5 == fold for fold in range(5)]
    results = [rm.reconstruct(whole[~test], fossils[test], taxon="known") for test in folds]
    assert assert_honest(results, np.vstack([whole[test] for test in folds])) < 1.02 * before
