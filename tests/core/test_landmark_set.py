import numpy as np
import pytest
from shapes import sample

import remorph_nb as rm


@pytest.fixture
def bones():
    names = [f"point {letter}" for letter in "abcdefghijkl"]
    return rm.LandmarkSet(sample(), names=names, regions={"head": "1-3", "tail": [11, 12]})


@pytest.mark.parametrize(
    ("choice", "numbers"),
    [
        ("head", [1, 2, 3]),
        ("head+tail", [1, 2, 3, 11, 12]),
        (["point b", 5], [2, 5]),
        ("4-5, 9", [4, 5, 9]),
    ],
)
def test_people_count_from_one(bones, choice, numbers):
    assert list(np.flatnonzero(bones.mask(choice)) + 1) == numbers


@pytest.mark.parametrize(
    ("choice", "message"),
    [([0], "numbered 1 to 12"), ("haed", "Did you mean 'head'"), ([True, False], "2 entries")],
)
def test_bad_choices(bones, choice, message):
    with pytest.raises(rm.RemorphError, match=message):
        bones.mask(choice)


def test_a_path_in_place_of_landmarks_names_the_reader():
    with pytest.raises(rm.RemorphError, match=r"Open 'femora\.tps' first, with read_landmarks"):
        rm.reconstruct("femora.tps")


def test_names_and_regions_survive_subsetting(bones):
    part = bones[2:4].select("3-11")
    assert (part.ids, part.names[0]) == (["3", "4"], "point c")
    assert list(np.flatnonzero(part.mask("head+tail"))) == [0, 8]


def test_sliders_follow_a_selection():
    bones = rm.LandmarkSet(sample(), sliders=[[2, 3, 4], [3, 4, 5], [4, 5, 6]])
    part = bones.select("2-6")
    assert part.sliders.tolist() == [[1, 2, 3], [2, 3, 4]]
    assert np.array(part.names)[part.declared_semilandmarks].tolist() == ["4", "5", "6"]
    with pytest.raises(rm.RemorphError, match="from 0 to 11"):
        rm.LandmarkSet(sample(), sliders=[[10, 11, 12]])
