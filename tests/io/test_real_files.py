"""Real files against their listed readings."""

import csv

import numpy as np
import pytest

from remorph_nb import LandmarkSet, RemorphError, load_dataset, read_landmarks
from remorph_nb.geometry.rigid import centred, principal_frame

NEED_OPTIONS = {
    "nts_B_labels_mosquito.nts": {"dims": 2},
    "tps_partial_scale_ragged_bees.TPS": {"scale": "ignore", "ragged": "drop"},
}


@pytest.fixture
def files(shared):
    return shared / "formats" / "files"


@pytest.mark.parametrize("number", range(30))
def test_every_row_of_the_index(files, number):
    lines = (files.parent / "INDEX.tsv").read_text("utf-8").splitlines()
    rows = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert len(rows) == 30
    row = rows[number]
    path = files / row["file"]
    if row["specimens"] == "0":
        with pytest.raises(RemorphError, match=r"links, sliders.*dims="):
            read_landmarks(path)
        return
    bones = read_landmarks(path, **{"scale": "ignore"} | NEED_OPTIONS.get(row["file"], {}))
    dropped = "(x1)" in row["landmarks"]
    landmarks = int(row["landmarks"].split()[0])
    assert bones.shape == (int(row["specimens"]) - dropped, landmarks, int(row["dims"]))
    assert bones.missing.sum() == int(row["missing_landmarks"])
    if landmarks and not bones.missing[0, 0]:
        written = row["first_landmark_as_written"].replace(",", ".").split()
        assert bones.coords[0, 0].tolist() == [float(value) for value in written]
    if where := row["notes"].partition("missing at (from 1): ")[2]:
        numbered = LandmarkSet(bones.coords)
        assert bones.missing[0, numbered.mask(where.rstrip("."))].all()
    if lengths := row["notes"].partition("curve points in first record ")[2]:
        assert str([len(curve) for curve in bones.curves[bones.ids[0]]]) == lengths


def test_ambiguous_files_name_the_cause_and_the_option(files):
    bees = files / "tps_partial_scale_ragged_bees.TPS"
    with pytest.raises(RemorphError, match=r"specimen UCSB.*325 records.*scale='drop'"):
        read_landmarks(bees)
    with pytest.raises(RemorphError, match=r"specimen \w+: it has 8 landmarks.*ragged='drop'"):
        read_landmarks(bees, scale="ignore")
    with pytest.raises(RemorphError, match="dims=2 or dims=3"):
        read_landmarks(files / "nts_B_labels_mosquito.nts")


def test_scale_comes_after_the_missing_code(files):
    viper = read_landmarks(files / "tps_minus1_viper_EXCERPT.TPS")
    assert viper.missing.sum() == 22
    assert viper.coords[0, 0].tolist() == [150 * 0.011625, 2079 * 0.011625]
    assert viper.ids == ["P_oph_174460"]


def test_the_same_data_in_two_formats_agree(files, save):
    for first, second in [
        ("nts_rats.nts", "tps_bare_negative_rats.tps"),
        ("nts_B_labels_mosquito.nts", "long_mosquito.csv"),
    ]:
        one, other = (read_landmarks(files / name, dims=2) for name in (first, second))
        assert np.array_equal(one.coords, other.coords)
    for name in ("fcsv_ras_code0_gorilla.fcsv", "json_lps_gorilla.json"):
        path = save((files / name).read_bytes(), name)
    gorillas = read_landmarks(path.parent)
    assert gorillas.axes == "LPS"
    assert np.array_equal(*gorillas.coords)


def test_tps_agrees_with_ktch(files):
    ktch = pytest.importorskip("ktch.io")
    path = files / "tps_comment_curve.tps"
    theirs = ktch.read_tps(path)
    ours = read_landmarks(path, scale="ignore")
    assert np.array_equal(ours.coords.ravel(), np.ravel(theirs.landmarks))
    assert np.array_equal(ours.curves[ours.ids[0]][0].ravel(), np.ravel(theirs.curves))


@pytest.mark.parametrize(("name", "count"), [("bat_femur", 68), ("bat_humerus", 63)])
def test_bats_and_their_regions(shared, name, count):
    bats = load_dataset(name)
    assert bats.shape == (111, count, 3)
    assert len(set(bats.names)) == count
    assert bats.metadata.loc["Tylonycteris_pachypus"].to_dict() == {
        "group": "Vespertilionidae",
        "sex": "F",
    }
    along = (centred(bats.coords) @ principal_frame(bats.coords))[..., 0]
    along *= np.sign(along[:, bats.regions["distal"]].mean(axis=1, keepdims=True))
    share = (along.mean(axis=0) - along.mean(axis=0).min()) / np.ptp(along.mean(axis=0))
    assert np.array_equal(bats.regions["proximal"], share < 0.2)
    assert np.array_equal(bats.regions["distal"], share > 0.8)
    head = next(n for n, label in enumerate(bats.names) if "proximal_head" in label)
    assert bats.regions["proximal"][head]


def test_real_samples_open_as_they_are_kept(shared):
    apes, scapulae, tibiae = (
        read_landmarks(shared / "data" / name)
        for name in ("ape_crania", "primate_scapula", "titanosaur_tibia")
    )
    assert (apes.shape, apes.units, apes.cautions) == ((51, 41, 3), "mm", [])
    assert scapulae.shape == (185, 13, 3)
    assert sum("scapula_R" in name for name in scapulae.ids) == 97
    assert (tibiae.shape, tibiae.missing.sum()) == ((38, 166, 3), 1465)
    assert tibiae.metadata.loc["MCS-6", "Genus"] == "Neuquensaurus"
    scans = shared / "data" / "femur_scans"
    femora = read_landmarks(scans / "landmarks.csv", metadata=scans / "people.csv")
    assert (femora.shape, femora.metadata["stature_mm"].iloc[0]) == ((35, 6, 3), "1580")
    assert read_landmarks(scans / "placed_on_fragment").shape == (140, 200, 3)
