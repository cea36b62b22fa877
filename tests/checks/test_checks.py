"""Planted faults are found, and sound samples raise no alarm."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from remorph_nb import LandmarkSet, Procrustes, load_dataset
from remorph_nb.checks import check_landmarks
from remorph_nb.checks.practice import with_planted_faults
from remorph_nb.plots import inspection


@pytest.fixture(scope="module")
def femora():
    return load_dataset("simulated_femur")[::5]


def serious(data):
    return [finding.text for finding in check_landmarks(data).findings if finding.serious]


def posed(coords, seed=0):
    turns = Rotation.random(len(coords), np.random.default_rng(seed)).as_matrix()
    return coords @ turns + np.arange(len(coords))[:, None, None]


def test_sound_samples_raise_no_alarm(femora):
    assert serious(femora) == serious(femora.without("distal")) == []


@pytest.mark.parametrize("name", ["bat_femur", "bat_humerus"])
def test_real_bats_raise_no_alarm(shared, name):
    assert serious(load_dataset(name)) == []


@pytest.mark.parametrize("share_missing", [0, 0.25])
def test_planted_swaps_in_the_bat_femora_rank_first(shared, share_missing):
    bats, random = load_dataset("bat_femur"), np.random.default_rng(1)
    coords, planted = bats.coords.copy(), set()
    gaps = random.random(bats.shape[:2]) < share_missing
    for row in random.choice(len(bats), 5, replace=False):
        pair = random.choice(bats.shape[1], 2, replace=False)
        coords[row, pair], gaps[row, pair] = coords[row, pair[::-1]], False
        planted |= {(bats.ids[row], a + 1, str(b + 1)) for a, b in (pair, pair[::-1])}
    coords[gaps] = np.nan
    suspects = check_landmarks(replace(bats, coords=coords)).suspects
    # This bone's distal end is a mirror image of the others' in the source, so it has swaps too.
    top = suspects[suspects["specimen"] != "Promops_centralis"].head(10)
    assert set(zip(top["specimen"], top["landmark"], top["swapped with"], strict=True)) == planted


def test_a_stray_point_is_expected_near_its_true_place_even_when_mirrored(femora):
    coords = femora.coords.copy()
    coords[3] *= [1, -1, 1]
    truth = coords[3, 100].copy()
    coords[3, 100] += 30
    coords[3, 150:] = np.nan
    checks = check_landmarks(coords)
    assert checks.suspects.loc[0, ["specimen", "landmark"]].tolist() == ["4", 101]
    assert np.linalg.norm(checks.expected[3, 100] - truth) < 5
    assert np.flatnonzero(checks.mirrored).tolist() == [3]


def test_scores_do_not_depend_on_pose_or_unit(femora):
    first, second = (
        check_landmarks(x).suspects for x in (femora.coords, posed(femora.coords) / 10)
    )
    assert np.allclose(first["score"], second["score"], rtol=1e-6)
    assert np.allclose(first["offset"], 10 * second["offset"], rtol=1e-6)


def test_each_planted_fault_names_its_specimen(femora):
    faulty = with_planted_faults(femora)
    found = serious(faulty)
    assert len(found) == 4
    for kind, clue in [
        ("Mirror", "mirrored"),
        ("Sizes", "too small"),
        ("Copies", "copy"),
        ("Gross", "swapped"),
    ]:
        fault = next(part for part in faulty.notes[0].split(";") if clue in part)
        text = next(text for text in found if text.startswith(kind))
        assert [name for name in femora.ids if name in fault] == [
            n for n in femora.ids if n in text
        ]


def test_half_a_sample_in_centimetres_shows_among_species_of_many_sizes(shared):
    coords = load_dataset("bat_femur").coords
    coords[::2] /= 10
    assert "mixed units" in serious(coords)[0]


def test_copies_are_found_when_moved_or_broken(femora):
    coords = femora.coords.copy()
    coords[5] = posed(coords[:1])[0].round(5)
    coords[9, :120] = coords[2, :120]
    coords[9, 120:] = np.nan
    assert serious(coords)[0].startswith("Copies, or repeats of one animal: 1 = 6, 3 = 10.")


def test_aligned_data_are_recognised(femora):
    assert "sizes are gone" in serious(Procrustes().fit_transform(femora))[0]
    (finding,) = check_landmarks(Procrustes(scale=False).fit_transform(femora)).findings
    assert "aligned already" in finding.text and not finding.serious


def test_unplaced_points_at_the_origin(femora):
    coords = femora.coords.copy()
    coords[7, :3] = 0
    assert any("8, landmarks 1, 2 and 3 (at the origin)" in text for text in serious(coords))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(60))
def test_any_small_or_sparse_sample_can_be_checked_and_drawn(seed):
    random = np.random.default_rng(seed)
    shape = (random.integers(1, 9), random.integers(0, 9), random.integers(2, 4))
    coords = random.integers(0, random.choice([1, 2, 100]), shape).astype(float)
    coords[random.random(shape[:2]) < random.choice([0, 0.3, 0.7])] = np.nan
    bones = LandmarkSet(coords)
    checks = check_landmarks(bones)
    assert np.isfinite(checks.suspects["score"].to_numpy(float)).all()
    assert not any(
        bones[name].missing[0, n - 1] for name, n in checks.suspects.iloc[:, :2].to_numpy()
    )
    if seed % 4 == 0:
        assert inspection.gap_map(bones).data[0].z.sum() == bones.missing.sum()
        assert len(inspection.suspect_figure(bones, checks, "1", []).data[0].x) == shape[1]


def test_names_stay_text_in_figures(femora):
    markup = "<a href='x'>$1$</a>"
    bones = replace(
        femora, ids=[markup, *femora.ids[1:]], names=[markup] * 200, title=markup, units=markup
    )
    checks = check_landmarks(bones)
    for figure in (
        inspection.gap_map(bones),
        inspection.size_plot(bones, checks),
        inspection.suspect_figure(bones, checks, markup, [1]),
    ):
        drawn = str(figure.to_dict())
        assert "&lt;a href" in drawn and "<a href" not in drawn and "$1" not in drawn
