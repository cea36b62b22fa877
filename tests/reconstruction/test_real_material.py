"""Sides, units, gaps in the reference, and input that must be refused."""

from dataclasses import replace

import numpy as np
import pytest
from shapes import broken, posed, sample

import remorph_nb as rm
from remorph_nb.geometry.sides import mirror
from remorph_nb.reconstruction.scenarios import cut
from remorph_nb.reconstruction.screening import MixedSidesWarning

COORDS = sample(specimens=30)
REFERENCE = rm.LandmarkSet(COORDS[1:], units="mm")
FOSSIL = rm.LandmarkSet(broken(COORDS[:1], [0, 1]), ids=["KNM 7"])
EXPECTED = rm.reconstruct(REFERENCE, FOSSIL)


def test_a_fossil_of_the_other_side_is_said_to_be_one():
    result = rm.reconstruct(REFERENCE, replace(FOSSIL, coords=mirror(FOSSIL.coords)))
    assert result.mirrored.all() and not EXPECTED.mirrored.any()
    assert "KNM 7" in result.notes[0]
    np.testing.assert_allclose(result.sample(5), mirror(EXPECTED.sample(5)))


@pytest.mark.parametrize("name", ["bat_femur", "bat_humerus"])
def test_real_sides_are_told_from_either_end(shared, name):
    bats = rm.load_dataset(name)
    for lost in ("distal", "proximal", "shaft+distal", "shaft+proximal"):
        fossils = bats[::2].without(lost).coords
        result = rm.reconstruct(bats[1::2], np.vstack([fossils, mirror(fossils)]), "mean")
        assert list(result.mirrored) == [False] * len(fossils) + [True] * len(fossils)


def test_a_real_bone_whose_ends_disagree_gets_a_question_instead_of_a_guess(shared):
    bats = rm.load_dataset("bat_femur")
    with pytest.raises(rm.RemorphError, match="Promops_centralis"):
        rm.reconstruct(bats[:90], bats["Promops_centralis"].without("shaft+proximal"))


def test_a_flat_part_needs_its_side_stated():
    generator = np.random.default_rng(0)
    form = generator.normal(0, 10, (10, 3))
    form[:7, 2] = 0
    coords = posed(form + generator.normal(0, 0.1, (20, 10, 3)), 0)
    fossil = mirror(broken(coords[:1], [7, 8, 9]))
    with pytest.raises(rm.RemorphError, match=r'specimen 1 is too flat.*"same" or "opposite"'):
        rm.reconstruct(coords[1:], fossil)
    result = rm.reconstruct(coords[1:], fossil, side={"1": "opposite"})
    np.testing.assert_allclose(result.coords, mirror(coords[:1]), atol=1)


def test_mixed_sides_in_the_reference_are_mended_aloud():
    mixed = REFERENCE[:]
    mixed.coords[[0, 4]] = mirror(mixed.coords[[0, 4]])
    with pytest.warns(MixedSidesWarning, match="1, 5"):
        result = rm.reconstruct(mixed, FOSSIL)
    np.testing.assert_allclose(result.coords, EXPECTED.coords)
    assert "1, 5" in result.notes[0]


def test_metres_against_millimetres():
    metres = replace(FOSSIL, coords=FOSSIL.coords / 1000)
    for unit in (None, "mm"):
        with pytest.raises(rm.RemorphError, match=r"KNM 7.*another unit"):
            rm.reconstruct(REFERENCE, replace(metres, units=unit))
    result = rm.reconstruct(REFERENCE, replace(metres, units="metres"))
    np.testing.assert_array_equal(result.coords[:, 2:], metres.coords[:, 2:])
    np.testing.assert_allclose(result.coords * 1000, EXPECTED.coords)
    np.testing.assert_allclose(result.radius() * 1000, EXPECTED.radius())
    np.testing.assert_allclose(result.sample(3) * 1000, EXPECTED.sample(3))


def test_one_set_of_both_kinds_is_completed_and_its_broken_members_teach():
    truth = sample(specimens=60, noise=0.02)
    coords = truth.copy()
    for row in range(5, 60):
        coords[row, row % 6] = np.nan
    together = rm.reconstruct(coords)
    assert together.estimated.sum() == 55 and np.isfinite(together.coords).all()
    alone = rm.reconstruct(coords[:5], coords)
    errors = [np.linalg.norm(result.coords - truth) for result in (together, alone)]
    assert errors[0] < 0.7 * errors[1]


def test_incomplete_references_do_not_leak_in_validation():
    coords = COORDS.copy()
    coords[10:, 5] = np.nan
    coords[20:, 0] = np.nan
    scores = rm.cross_validate(coords, [1, 2], ["gp"])
    assert len(scores) == 30
    alone = rm.LandmarkImputer().fit(np.delete(coords, 3, axis=0))
    miss = alone.transform(broken(coords[3:4], [0, 1])) - coords[3:4]
    assert scores["error_in_place"][3] == pytest.approx(np.linalg.norm(miss) / 2**0.5)


def test_absent_anatomy_is_not_estimated():
    fossil = FOSSIL[:]
    fossil.absent[0, 0] = True
    result = rm.reconstruct(REFERENCE, fossil)
    assert list(result.points()["status"][:3]) == ["absent", "estimated", "measured"]
    assert np.isnan(result.coords[0, 0]).all() and np.isnan(result.sample(2)[:, 0, 0]).all()


def test_landmarks_are_matched_by_name_and_returned_in_the_fossils_order():
    names = [f"point {letter}" for letter in "abcdefghijkl"]
    fossil = rm.LandmarkSet(COORDS[:1, :1:-1], names=names[:1:-1])
    result = rm.reconstruct(replace(REFERENCE, names=names), fossil)
    order = [names.index(name) for name in result.bones.names]
    assert result.bones.names[:10] == fossil.names
    np.testing.assert_allclose(result.coords, EXPECTED.coords[:, order])


def test_earlier_estimates_are_never_taken_for_bone():
    again = rm.reconstruct(REFERENCE, EXPECTED.bones)
    np.testing.assert_array_equal(again.estimated, EXPECTED.estimated)


def line():
    return broken(np.arange(12.0)[None, :, None] * [1, 2, 3], [0])


def infinite():
    coords = FOSSIL.coords.copy()
    coords[0, 4, 1] = np.inf
    return coords


@pytest.mark.parametrize(
    ("reference", "fossil", "message"),
    [
        (REFERENCE, FOSSIL.without("3-10"), r"KNM 7 has only 2.*place more"),
        (REFERENCE, line(), r"specimen 1 are collinear.*off that line"),
        (REFERENCE, FOSSIL.select("1-11"), r"KNM 7 has 11 landmarks.*Keep a row"),
        (REFERENCE, infinite(), r"Specimen 1, landmark 5 has an infinite.*Correct"),
        (REFERENCE[:4], FOSSIL, r"4 complete or nearly.*\(1, 2, 3, 4\).*Add"),
        ([*COORDS[:6], COORDS[6, :11]], FOSSIL, r"specimen 7 has 11.*Keep a row"),
        (REFERENCE, FOSSIL.coords[..., :2], r"2D"),
    ],
)
def test_errors_name_the_specimen_and_the_remedy(reference, fossil, message):
    with pytest.raises(rm.RemorphError, match=message):
        rm.reconstruct(reference, fossil)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "re_lr"}, "Did you mean 're-lr'"),
        ({"n_components": 1.5}, "n_components"),
        ({"side": "left"}, "same, opposite"),
        ({"groups": ["a", "b"]}, "2 group labels"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(rm.RemorphError, match=message):
        rm.reconstruct(REFERENCE, FOSSIL, **options)


def test_a_cut_takes_the_named_end():
    bones = rm.load_dataset("simulated_femur")
    for end in ("distal", "proximal"):
        assert cut(bones, 0.45, end)[bones.mask(end)].all()
    assert not cut(bones, 0).any()


def test_two_groups_leave_one_to_tune_on():
    """With one group held out, the other is tuned as if there were no groups."""
    coords, groups = sample(), np.arange(20) < 12
    scores = rm.cross_validate(coords, "1-3", ["gp"], groups=groups)
    alone = rm.LandmarkImputer().fit(coords[:12]).transform(broken(coords[12:], [0, 1, 2]))
    errors = np.sqrt(((alone - coords[12:])[:, :3] ** 2).sum(axis=2).mean(axis=1))
    np.testing.assert_allclose(scores["error_in_place"][12:], errors)


def test_a_specimen_without_a_group_is_a_group_of_its_own():
    groups = ["?", *["a", "b"] * 14]
    result = rm.reconstruct(REFERENCE, FOSSIL, groups=groups)
    assert sorted(np.bincount(result.stages[0].folds)) == [1, 14, 14]
    assert list(result.attribution()["group"]) == ["a", "b"]
