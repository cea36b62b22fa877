"""Faulty samples through `reconstruct`: each gives the clean result, or a stop that names it."""

import re
from dataclasses import replace

import numpy as np
import pytest
from shapes import broken, posed

import remorph_nb as rm
from remorph_nb.geometry.sides import mirror
from remorph_nb.reconstruction.screening import MixedSidesWarning


@pytest.fixture(scope="module")
def bats(shared):
    return rm.load_dataset("bat_femur")


def misses(result, truth):
    return np.linalg.norm(result.coords - truth, axis=2)[result.estimated]


def test_references_digitised_twice_state_the_error_of_one_digitising(bats):
    once, truth = bats.coords[:100:4], bats.coords[1::4]
    again = posed(once + np.random.default_rng(0).normal(0, 0.01, once.shape), 0)
    fossils, options = broken(truth, bats.mask("distal")), {"taxon": "known", "side": "same"}
    single, double = (
        rm.reconstruct(known, fossils, semilandmarks="none", **options)
        for known in (once, np.vstack([once, again]))
    )
    assert "1 = 26" in double.notes[0]
    assert np.mean(misses(double, truth) <= double.radius()[double.estimated]) > 0.8
    assert double.radius().mean() == pytest.approx(single.radius().mean(), rel=0.25)
    errors = [
        rm.cross_validate(known, "9-16", ["gp"], n_jobs=1)["error_in_place"].median()
        for known in (once, np.vstack([once, again]))
    ]
    assert errors[1] == pytest.approx(errors[0], rel=0.25)


def test_a_fossil_among_the_references_is_left_out_of_them(bats):
    fossil = broken(posed(mirror(bats.coords[:1]), 0), bats.mask("distal"))
    among, apart = (rm.reconstruct(known, fossil) for known in (bats[:40], bats[1:40]))
    np.testing.assert_allclose(among.coords, apart.coords, atol=0.02)
    assert bats.ids[0] in among.notes[-1]


def test_a_slipped_decimal_in_a_reference_costs_nothing(bats):
    clean, faulty, fossils = bats[:60], bats[:60], bats[60:80].without("9-16")
    faulty.coords[7, 11, np.abs(faulty.coords[7, 11]).argmax()] *= 10
    results = [rm.reconstruct(known, fossils) for known in (clean, faulty)]
    before, after = (misses(result, bats.coords[60:80]).mean() for result in results)
    assert after == pytest.approx(before, rel=0.03)
    assert f"{bats.ids[7]}, landmark 12 (a slipped decimal)" in results[1].notes[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda points: points[[1, 0, *range(2, 68)]], r"landmarks 1 and 2 \(swapped\)"),
        (np.nan_to_num, r"landmarks 9, 10, 11 and 12 \(at the origin\)"),
        (lambda points: 10 * points, "10 times too large"),
        (lambda points: points / 10, "10 times too small"),
    ],
)
def test_a_faulty_fossil_stops_the_run_unless_confirmed(bats, change, message):
    fossil = bats[0].without("9-12")
    fossil = replace(fossil, coords=change(fossil.coords[0]))  # its file still says mm
    with pytest.raises(rm.RemorphError, match=f"{bats.ids[0]}.*{message}.*confirm"):
        rm.reconstruct(bats[1:], fossil)
    result, measured = rm.reconstruct(bats[1:], fossil, confirm=True), ~fossil.missing
    np.testing.assert_array_equal(result.coords[measured], fossil.coords[measured])


def test_left_and_right_scapulae_give_the_result_of_a_sorted_sample(shared):
    path = shared / "data/primate_scapula/MorphoFileScapula_CLEAN.txt"
    left = np.array(re.findall(r"'#\w+_([LR])", path.read_text())) == "L"
    bones, tested = rm.read_landmarks(path), np.arange(185) % 5 == 0
    fossils = bones[tested].without("1,2")
    with pytest.warns(MixedSidesWarning, match=f"{left[~tested].sum()} of 148"):
        result = rm.reconstruct(bones[~tested], fossils)
    sorted_by_name = np.where(left[:, None, None], mirror(bones.coords), bones.coords)[~tested]
    np.testing.assert_allclose(result.coords, rm.reconstruct(sorted_by_name, fossils).coords)
    np.testing.assert_array_equal(result.mirrored, left[tested])
