"""Folders, labels and companion tables."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from remorph_nb import LandmarkSet, RemorphError, read_landmarks, write_landmarks
from remorph_nb.io.matching import match_landmarks


def labelled(labels, file_format=None):
    names = labels.split()
    coords = np.arange(3.0 * len(names)).reshape(-1, 3)
    return LandmarkSet(coords, ["fossil"], names, file_format=file_format)


@pytest.fixture
def folder(tmp_path):
    """Read a folder with a Slicer file for each list of labels; x is 0, 3, 6... in each."""

    def folder(*lists, **options):
        for number, labels in enumerate(lists):
            write_landmarks(labelled(labels), tmp_path / f"s{number}.mrk.json")
        return read_landmarks(tmp_path, **options)

    return folder


@pytest.mark.parametrize(
    ("first", "second", "places"),
    [
        ("left right top", "Right LEFT top", [1, 0, 2]),
        ("left right top", "top left", [1, -1, 0]),
        ("LM1 LM2 LM3", "LM1 LM3", [0, -1, 1]),
        ("a ridge ridge b", "b ridge ridge a", [3, 1, 2, 0]),
        ("F-1 F-2 F-3", "F-1 F-4 F-2", [0, 1, 2]),
        ("a-1 a-2 a-3", "b-1 b-2 b-3", [0, 1, 2]),
        ("a-1 a-2 a_semi-1", "b-1 b-2 b_semi-1", [0, 1, 2]),
        ("left right top", "F-1 F-2 F-3", [0, 1, 2]),
        ("0 1 2", "1 2 3", [0, 1, 2]),
    ],
)
def test_files_and_fossils_match_alike(folder, first, second, places):
    assert match_landmarks(labelled(first), labelled(second)).tolist() == places
    assert np.nan_to_num(folder(first, second).coords[1, :, 0] / 3, nan=-1).tolist() == places


@pytest.mark.parametrize("short", ["F-1 F-2", "1 2", "S001 S003"])
def test_made_up_labels_cannot_locate_a_gap(folder, short):
    with pytest.raises(
        RemorphError, match=r"fossil has 2 landmarks but the reference has 3.*Keep a"
    ):
        match_landmarks(labelled("1 2 3"), labelled(short))
    with pytest.raises(RemorphError, match=r"specimen s1: it has 2 landmarks.*ragged="):
        folder("F-1 F-2 F-3", short)


def test_numbers_in_a_long_table_do_locate_a_gap():
    for reference in ("1 2 3", "left right top"):
        assert match_landmarks(labelled(reference), labelled("1 2", "csv")).tolist() == [0, 1, -1]


def test_a_misspelt_label_is_not_taken_for_a_gap(folder):
    with pytest.raises(RemorphError, match=r"Did you mean 'nasion'.*match='position'"):
        match_landmarks(labelled("nasion inion"), labelled("nasoin inion"))
    assert "nasoin" in folder("nasion inion", "nasoin inion").cautions[0]
    assert not folder(match="position").missing.any()


def test_a_shortened_run_of_one_label_is_not_guessed():
    with pytest.raises(RemorphError, match="labels that the reference lacks"):
        match_landmarks(labelled("a ridge ridge ridge"), labelled("a ridge ridge"))


def test_a_zip_reads_like_its_folder(bones, tmp_path, save):
    write_landmarks(bones[0], tmp_path / "all/Homo/s10.tps")
    write_landmarks(bones[1], tmp_path / "all/Homo/s2.nts")
    write_landmarks(bones[2], tmp_path / "all/Pan")
    for name in ("README.txt", "scan.ply", "__MACOSX/._s2.nts"):
        save("Notes on the scans\n", f"all/{name}")
    for path in (tmp_path / "all", shutil.make_archive(tmp_path / "all", "zip", tmp_path, "all")):
        back = read_landmarks(path)
        assert np.array_equal(back.coords, bones.coords[[1, 0, 2]], equal_nan=True)
        assert back.metadata["folder"].tolist() == ["Homo", "Homo", "Pan"]
        assert len(back.cautions) == 1 and "README.txt" in back.cautions[0]
    save("LM=4\n1 2 3\n", "all/cut.txt")
    with pytest.raises(RemorphError, match=r"cut\.txt, line 1"):
        read_landmarks(tmp_path / "all")


@pytest.fixture
def path(bones, tmp_path):
    return write_landmarks(bones, tmp_path / "bones.tps")[0]


def test_metadata_join_as_text_and_list_the_unmatched(path, save):
    table = "Taxon;Bone\nPan;7\nHomo;knm-er_1481.ply\nHOMO;Pan é\n"
    bones = read_landmarks(path, metadata=save(table))
    assert bones.metadata["Taxon"].tolist() == ["", "Homo", "Homo"]
    assert bones.cautions == ["data.txt has no row for specimen 007."]
    assert "1 of its rows match no specimen: 7." in bones.notes
    frame = pd.DataFrame({"sex": ["F", None]}, index=["007", "Pan é"])
    assert read_landmarks(path, metadata=frame).metadata["sex"].tolist() == ["F", "", ""]
    with pytest.raises(RemorphError, match="007 is not 7"):
        read_landmarks(path, metadata=save("id,sex\n7,F\n"))
    with pytest.raises(RemorphError, match="line 3: specimen 007 has a different row on line 2"):
        read_landmarks(path, metadata=save("id,sex\n007,F\n007,M\n"))


def test_regions_by_name_number_and_range(path, save):
    table = "Region,Landmark\nupper,HEAD\nlower,3-4\nupper,tail\n"
    bones = read_landmarks(path, regions=save(table))
    assert {name: mask.tolist() for name, mask in bones.regions.items()} == {
        "upper": [True, False, False, False],
        "lower": [False, False, True, True],
    }
    assert "'tail' (line 4)" in bones.cautions[0]
    assert "In no region: landmark neck." in bones.notes


def test_absent_anatomy(path, save):
    bones = read_landmarks(path, absent=save("specimen,landmark\n007,neck\nKNM-ER 1481,3\n7,1\n"))
    assert (
        np.argwhere(bones.absent).tolist()
        == np.argwhere(bones.missing).tolist()
        == [[0, 1], [1, 2]]
    )
    assert "7, 1 (line 4)" in bones.cautions[0]


def test_repeated_ids_are_told_apart(bones, tmp_path):
    write_landmarks(replace(bones, ids=["a", "a", "a (2)"]), tmp_path / "bones.tps")
    assert read_landmarks(tmp_path / "bones.tps").ids == ["a", "a (3)", "a (2)"]
