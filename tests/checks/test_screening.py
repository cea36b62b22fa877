"""What references and fossils pass before a reconstruction: faults are caught, oddities are not."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from shapes import broken, posed, sample

import remorph_nb as rm
from remorph_nb.checks import check_landmarks
from remorph_nb.checks.repeats import individuals, repeats_of
from remorph_nb.geometry.sides import mirror
from remorph_nb.reconstruction.screening import screen_fossils, screen_references

pytestmark = pytest.mark.filterwarnings(
    "error", "ignore::remorph_nb.reconstruction.screening.MixedSidesWarning"
)
COORDS = sample(specimens=30, landmarks=30)
SCAPULAE = "data/primate_scapula/MorphoFileScapula_CLEAN.txt"
REAL = [
    "data/ape_crania/large_apes_manual_LMs.zip",
    "data/titanosaur_tibia/Tibia_landmarks.tps",
    "data/human_femur/landmarks.csv",
    "data/femur_scans/semilandmarks.csv",
    "data/femur_scans/landmarks.csv",
    "data/bats/femur_array_nov_08_2023.RData",
    "data/bats/humerus_array_nov_08_2023.RData",
]


def again(coords, seed=1):
    """Digitised a second time, in another pose."""
    return posed(coords + np.random.default_rng(seed).normal(0, 0.03, coords.shape), seed)


def labelled(coords, **columns):
    return rm.LandmarkSet(coords, metadata=pd.DataFrame(columns))


@pytest.mark.parametrize("path", REAL)
def test_clean_real_references_pass_untouched(shared, path):
    bones = rm.read_landmarks(shared / path)
    screened = screen_references(bones)
    np.testing.assert_array_equal(screened.bones.coords, bones.coords)
    assert screened.notes == [] and list(screened.individuals) == list(range(len(bones)))


def test_scapulae_are_sorted_as_their_names_say_and_a_new_species_is_no_fault(shared):
    species, sides = np.array(re.findall(r"'#(\w{6})\w+_([LR])", (shared / SCAPULAE).read_text())).T
    bones = rm.read_landmarks(shared / SCAPULAE)
    screened = screen_references(bones)
    assert screened.mirrored == list(np.array(bones.ids)[sides == "L"])
    assert len(set(screened.individuals)) == 185  # although their ids are mere labels
    for held in (species == name for name in set(species)):
        fossils = broken(bones.coords[held], [2, 3, 12])
        found = screen_fossils(screened[~held], fossils, bones[held].ids)
        assert list(found) == list(sides[held] == "L")


@pytest.mark.parametrize("part", ["no_distal_fifth", "proximal_half", "distal_half", "shaft_only"])
def test_semilandmarks_placed_on_a_fragment_are_no_fault(shared, part):
    whole = rm.read_landmarks(shared / "data/femur_scans/semilandmarks.csv")
    pieces = rm.read_landmarks(shared / f"data/femur_scans/placed_on_fragment/{part}.csv")
    assert not screen_fossils(
        screen_references(whole[:20]), pieces.coords[20:], pieces.ids[20:]
    ).any()
    np.testing.assert_array_equal(repeats_of(whole, pieces.coords, pieces.ids), np.eye(35))


def test_a_curve_spaced_up_to_a_break_is_no_fault():
    along = np.linspace(0, 1, 25)

    def bones(shares, count, seed):
        curve = np.c_[60 * shares, 10 * np.sin(3 * shares), 5 * shares**2]
        form = np.vstack([COORDS[0, :8] - COORDS[0].mean(axis=0), curve])
        return again(np.tile(form, (count, 1, 1)), seed)

    fossils = broken(bones(0.6 * along, 3, 2), [6, 7, 32])
    assert not screen_fossils(screen_references(bones(along, 20, 1)), fossils, list("abc")).any()


@pytest.mark.parametrize("dims", [2, 3])
def test_sides_are_sorted_when_every_reference_has_gaps(dims):
    coords, random = sample(landmarks=30, dims=dims), np.random.default_rng(0)
    coords[random.random(coords.shape[:2]) < 0.3] = np.nan
    assert np.isnan(coords).any(axis=(1, 2)).all()
    mixed = np.vstack([mirror(coords[:8]), coords[8:]])
    np.testing.assert_array_equal(screen_references(mixed).bones.coords, coords)


def flat_shards(count):
    """Seven of ten landmarks lie in a plane, and the last `count` specimens have only those."""
    random = np.random.default_rng(0)
    form = random.normal(0, 10, (10, 3))
    form[:7, 2] = 0
    coords = posed(form + random.normal(0, 0.1, (24, 10, 3)), 0)
    coords[24 - count :, 7:] = np.nan
    left = np.arange(24) % 3 == 2
    return (
        coords,
        np.where(left[:, None, None], mirror(coords), coords),
        np.where(left, "L", "dex."),
    )


def test_a_sample_is_never_left_half_sorted():
    coords, mixed, sides = flat_shards(6)
    with pytest.raises(rm.RemorphError, match=r'side of 6 of them.*column "side"'):
        screen_references(mixed)
    screened = screen_references(labelled(mixed, Side=sides))
    np.testing.assert_array_equal(screened.bones.coords, coords)
    table = pd.DataFrame({"side": sides[18:]})
    found = screen_fossils(screened[:18], mixed[18:], list("abcdef"), metadata=table)
    assert list(found) == list(sides[18:] == "L")

    screened = screen_references(flat_shards(1)[1])
    assert screened.bones.missing[-1].all() and "left out: 24" in screened.notes[1]


def test_a_side_column_does_not_undo_an_earlier_mirroring():
    screened = screen_references(labelled(COORDS, side=["left", "right"] * 15))
    assert screened.mirrored == [] and screened.side == 0


@pytest.mark.parametrize("landmarks", [7, 30])
@pytest.mark.parametrize("fault", ["swapped", "decimal", "origin", "origins"])
def test_a_gross_point_is_dropped_from_a_reference_and_stops_a_fossil(fault, landmarks):
    coords = mirror(COORDS[:, :landmarks])
    which = [1, 4] if fault in ("swapped", "origins") else [4]
    wrong = {"swapped": coords[0, which[::-1]], "decimal": coords[0, 4] * [1, 10, 1]}
    coords[0, which] = wrong.get(fault, 0)
    named = "landmarks 2 and 5" if len(which) == 2 else "landmark 5"

    screened = screen_references(coords)
    assert np.argwhere(screened.bones.missing).tolist() == [[0, at] for at in which]
    assert f"1, {named} (" in screened.notes[0] and len(screened.notes) == 1
    fossil = broken(coords[:1], [0])
    with pytest.raises(rm.RemorphError, match=rf"KNM 7, {named} .*confirm"):
        screen_fossils(screened[1:], fossil, ["KNM 7"])
    assert screen_fossils(screened[1:], fossil, ["KNM 7"], np.array([-1]), confirm=True).all()


def test_every_specimen_in_another_unit_is_named(shared):
    bats = rm.load_dataset("bat_femur")
    rows = np.arange(3, 111, 12)
    bats.coords[rows] *= np.resize([10, 0.1, 1000], 9)[:, None, None]
    (finding,) = (finding for finding in check_landmarks(bats).findings if finding.serious)
    assert [item.split()[0] for item in finding.items] == [bats.ids[row] for row in rows]
    assert "and 3 more" in finding.text and finding.items[2].endswith("(1,000 times too large)")
    with pytest.raises(rm.RemorphError, match=f"another unit.*{bats.ids[rows[-1]]}"):
        screen_references(bats)
    np.testing.assert_array_equal(screen_references(bats, confirm=True).bones.coords, bats.coords)


def test_a_giant_passes_where_a_power_of_ten_would_not_mend_it():
    screened, fossil = screen_references(COORDS[1:]), broken(COORDS[:1], [0])
    for factor in (0.3, 3.5):
        assert not screen_fossils(screened, factor * fossil, ["a"]).any()
    for factor, words in [(0.1, "10 times too small"), (25.4, "25.4 times too large")]:
        with pytest.raises(rm.RemorphError, match=words):
            screen_fossils(screened, factor * fossil, ["a"])


def test_shape_betrays_a_unit_even_within_the_range_of_sizes():
    sizes = np.geomspace(1, 40, 30)[:, None, None]
    form = COORDS[0] - COORDS[0].mean(axis=0)
    coords = again(form * (1 + np.log(sizes) * [0.2, 0, 0])) * sizes
    screened, fossil = screen_references(np.delete(coords, 4, 0)), broken(coords[4:5], [0])
    assert not screen_fossils(screened, fossil, ["a"]).any()
    with pytest.raises(rm.RemorphError, match="10 times too large"):
        screen_fossils(screened, 10 * fossil, ["a"])


@pytest.mark.parametrize("count", [1, 30])
def test_second_digitisings_are_found_on_either_side_and_with_gaps(count):
    copies = broken(mirror(again(COORDS[:count])), range(10))
    codes = individuals(np.vstack([COORDS, copies, again(COORDS[:1], 2)]))
    assert list(codes) == [*range(30), *range(count), 0]
    found = repeats_of(rm.LandmarkSet(COORDS), copies, ["fossil"] * count)
    np.testing.assert_array_equal(found, np.eye(count, 30))


def test_copies_are_found_in_a_sample_of_many_blocks():
    coords = sample(specimens=1500, landmarks=10)
    codes = individuals(np.vstack([coords, posed(coords[::100], 1)]))
    assert list(codes) == [*range(1500), *range(0, 1500, 100)]


def test_names_and_a_column_say_who_is_one_animal():
    ids = ["AMNH 12_L", "amnh-12 right", "B", "B (2)", "C", "D", "E", "F"]
    bones = replace(labelled(COORDS[:8], Individual=[*"????", 7.0, 7, None, ""]), ids=ids)
    assert list(individuals(bones)) == [0, 0, 1, 1, 2, 2, 3, 4]
    table = pd.DataFrame({"individual": ["", "7", ""]})
    found = repeats_of(bones, COORDS[10:13], ["B", "x", "y"], table)
    assert [np.flatnonzero(row).tolist() for row in found] == [[2, 3], [4, 5], []]


def test_row_numbers_are_no_names():
    assert not repeats_of(rm.LandmarkSet(COORDS[2:]), COORDS[:2], ["1", "2"]).any()
