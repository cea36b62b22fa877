"""What is written reads back the same."""

import json
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from runpy import run_path
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import rdata
from hypothesis import given
from hypothesis import strategies as st

from remorph_nb import LandmarkSet, RemorphError, read_landmarks, write_landmarks
from remorph_nb.io import write_completed
from remorph_nb.io.names import in_numeric_order
from remorph_nb.io.writing import SUFFIXES, zipped_copy

AWKWARD = ["007", "7", "NA", "=1+1", "-x", "@a", "LM=3", "[names]", "'q", 'a"b', "a,b;c", "../up"]
AWKWARD += [
    "con",
    "Sex",
    "x",
    "<b>",
    "1e5",
    "Pan é",
    "名",
    "a  b",
    "label",
    "mean",
    "1,5",
    "A",
    "a",
]
texts = st.sampled_from(AWKWARD) | st.text("abXY019_-.,;=' /\\\"é#", min_size=1, max_size=6).filter(
    lambda text: text == text.strip() and not text.startswith("'")
)


@st.composite
def landmark_sets(draw, dims):
    ids = draw(st.lists(texts, min_size=1, max_size=4, unique=True))
    names = draw(st.lists(texts, min_size=3, max_size=6, unique=True))
    names = in_numeric_order(names)  # as tables are read
    random = np.random.default_rng(draw(st.integers(0, 999)))
    coords = random.normal(size=(len(ids), len(names), draw(dims))) * 10.0 ** draw(
        st.integers(-9, 18)
    )
    state = random.choice(4, coords.shape[:2], p=[0.55, 0.15, 0.15, 0.15])
    coords[state >= 2] = np.nan
    return LandmarkSet(
        coords,
        ids,
        names,
        units=draw(st.sampled_from([None, "mm", "cm"])),
        axes=draw(st.sampled_from([None, "LPS", "RAS"])),
        estimated=state == 1,
        absent=state == 3,
    )


@pytest.mark.parametrize("format", SUFFIXES)
@given(data=st.data())
def test_round_trip(tmp_path_factory, format, data):
    slicer = format == "mrk.json"
    bones = data.draw(landmark_sets(st.just(3) if slicer else st.integers(2, 3)))
    path = tmp_path_factory.mktemp("trip") / ("out" if slicer else f"out{SUFFIXES[format]}")
    written = write_landmarks(bones, path, format)
    assert all(file.parent == (path if slicer else path.parent) for file in written)
    back = read_landmarks(path)
    if slicer:  # a folder has no order
        assert sorted(back.ids) == sorted(bones.ids)
        back = back[[back.ids.index(name) for name in bones.ids]]
    assert (back.ids, back.names) == (bones.ids, bones.names)
    assert back.file_format == ("r" if format == "rds" else format)
    assert (back.units, back.axes) == (bones.units, bones.axes or ("LPS" if slicer else None))
    for field in ("coords", "estimated", "absent"):
        assert np.array_equal(getattr(back, field), getattr(bones, field), equal_nan=True)


@pytest.mark.parametrize("format", ["csv", "wide_csv", "xlsx", "wide_xlsx", "morphologika"])
def test_metadata_survive(bones, tmp_path, format):
    bones = replace(
        bones, metadata=pd.DataFrame({"sex": ["F", "", "M"], "box": ["01", "2", "=A1"]})
    )
    (path,) = write_landmarks(bones, tmp_path / f"out{SUFFIXES[format]}", format)
    assert read_landmarks(path).metadata.to_dict() == bones.metadata.to_dict()


def test_curves_and_wireframe_survive(bones, tmp_path):
    curve = np.arange(12.0).reshape(4, 3)
    bones = replace(bones, curves={"007": [curve]}, wireframe=[("head", "fovea")])
    for name in ("out.tps", "slicer"):
        write_landmarks(bones, tmp_path / name)
        assert np.array_equal(read_landmarks(tmp_path / name).curves["007"], [curve])
    write_landmarks(bones.select("1,3,4"), tmp_path / "out.txt")
    assert read_landmarks(tmp_path / "out.txt").wireframe == [("head", "fovea")]


def test_spreadsheets_get_no_formulas(bones, tmp_path):
    bones = replace(bones, ids=["=1+1", "+A1", "@x"], names=["=a", "-b", "c", "d"])
    for format in ("csv", "wide_csv"):
        (path,) = write_landmarks(bones, tmp_path / "out.csv", format)
        cells = pd.read_csv(path, header=None, dtype=str).stack().dropna()
        assert not cells.str.match(r"[=+@]|-[a-z]").any()
    (path,) = write_landmarks(bones, tmp_path / "out.xlsx")
    assert {cell.data_type for row in openpyxl.load_workbook(path).active for cell in row} == {
        "s",
        "n",
    }


def test_slicer_files_hold_one_list_with_estimates_and_semilandmarks(bones, tmp_path):
    estimated = np.zeros((3, 4), dtype=bool)
    estimated[1, :2] = True
    bones = replace(bones, estimated=estimated, descriptions={"neck": "Semi"})[1]
    (path,) = write_landmarks(bones, tmp_path / "one.mrk.json")
    (markup,) = json.loads(path.read_text())["markups"]
    points = pd.DataFrame(markup["controlPoints"])
    assert points["description"].tolist() == ["estimated", "Semi", "", ""]
    assert points["selected"].tolist() == [False, False, True, True]
    assert points["positionStatus"].tolist() == ["defined", "defined", "undefined", "defined"]
    assert points["position"][2] == [None] * 3
    assert points["orientation"].tolist() == [[1, 0, 0, 0, 1, 0, 0, 0, 1]] * 4
    back = read_landmarks(path)
    assert back.estimated.tolist() == [[True, True, False, False]]
    assert back.descriptions == {"neck": "Semi"}


@pytest.mark.parametrize(
    ("came_from", "name"),
    [
        ("tps", "completed.tps"),
        ("fcsv", "007.mrk.json"),
        ("r", "completed.csv"),
        (None, "completed.csv"),
    ],
)
def test_completed_sets_keep_their_format(bones, tmp_path, came_from, name):
    assert write_completed(replace(bones, file_format=came_from), tmp_path / "v1.0")[0].name == name


def test_completed_files_never_replace_their_input(bones, tmp_path):
    write_landmarks(bones, tmp_path)
    with pytest.raises(RemorphError, match="replace the input"):
        write_completed(read_landmarks(tmp_path), tmp_path)


def test_a_download_holds_every_file(bones):
    names = ZipFile(BytesIO(zipped_copy(bones, "mrk.json"))).namelist()
    assert names == [f"{name}.mrk.json" for name in bones.ids]


def test_nts_picks_a_code_that_no_value_has(tmp_path):
    coords = np.array([[[9999.0, 9000.0], [9500.0, 9100.0], [9200.0, 9900.0], [np.nan, np.nan]]])
    (path,) = write_landmarks(coords, tmp_path / "out.nts")
    assert np.array_equal(read_landmarks(path).coords, coords, equal_nan=True)


RELEASED = Path(__file__).parent / "written_by_0_1_0"


@pytest.mark.parametrize("name", run_path(RELEASED / "make.py")["FILES"])
def test_files_of_version_0_1_0_read_back_whole(name):
    bones, back = run_path(RELEASED / "make.py")["bones"](), read_landmarks(RELEASED / name)
    assert (back.ids, back.names, back.units, back.axes) == (bones.ids, bones.names, "cm", "RAS")
    assert not back.cautions
    for field in ("coords", "estimated", "absent"):
        assert np.array_equal(getattr(back, field), getattr(bones, field), equal_nan=True)
    if name in ("bones.tps", "slicer"):
        assert np.array_equal(back.curves["007"], bones.curves["007"])
    elif name != "bones.nts":
        assert back.metadata.to_dict() == bones.metadata.to_dict()
    assert back.descriptions == (bones.descriptions if name == "slicer" else {})
    assert back.wireframe == (bones.wireframe if name == "bones.txt" else [])


@pytest.mark.parametrize("name", ["out.tps", "slicer"])
def test_a_closed_curve_stays_closed(bones, tmp_path, name):
    curve = np.arange(9.0).reshape(3, 3)
    bones = replace(bones[0], curves={"007": [curve, curve + 1]}, closed_curves={"007": [1]})
    write_landmarks(bones, tmp_path / name)
    assert read_landmarks(tmp_path / name).closed_curves == {"007": [1]}
    appended = read_landmarks(tmp_path / name, curves="append")
    assert appended.sliders.tolist() == [[4, 5, 6], [9, 7, 8], [7, 8, 9], [8, 9, 7]]


@pytest.mark.parametrize("name", ["out.csv", "out.rds", "slicer"])
def test_sliders_and_faces_travel_beside_the_file(bones, tmp_path, name):
    surface = replace(bones, sliders=[[0, 1, 2]], faces=np.array([[3, 1, 2], [0, 3, 1]]))
    *_, sliders, _ = write_landmarks(surface, tmp_path / name)
    assert sliders.read_text() == "before,slide,after\n1,2,3\n"
    back = read_landmarks(tmp_path / name)
    assert (back.shape, back.sliders.tolist()) == (bones.shape, [[0, 1, 2]])
    assert np.array_equal(back.faces, surface.faces)
    write_landmarks(bones, tmp_path / name)
    back = read_landmarks(tmp_path / name)
    assert not (back.declared_semilandmarks.any() or back.cautions)


def test_an_rds_file_is_geomorphs_array(bones, tmp_path):
    (path,) = write_landmarks(bones, tmp_path / "out.rds")
    array = rdata.read_rds(path)
    assert np.array_equal(array, bones.coords.transpose(1, 2, 0), equal_nan=True)
    assert [array[dim].values.tolist() for dim in array.dims] == [bones.names, [*"XYZ"], bones.ids]


def test_morphologika_suits_a_reader_that_searches_every_line_for_sections(bones, tmp_path):
    ids = ["a_landmarks", "Names", "groups label"]
    bones = replace(bones, ids=ids, wireframe=[("head", "neck"), ("neck", "fovea")])
    (path,) = write_landmarks(bones, tmp_path / "out.txt")
    text = path.read_text("utf-8").lower()
    assert [text.count(word) for word in ("landmarks", "names", "groups", "label")] == [1, 1, 0, 0]
    assert text.splitlines()[-3:-1] == ["1 2", "2 3"]  # geomorph skips the last line
    assert read_landmarks(path).ids == ids


def test_no_nts_value_contains_the_missing_code(tmp_path):
    (path,) = write_landmarks([[[9999.4, 1.0], [-199999.5, 2.0], [3.0, 4.0]]], tmp_path / "out.nts")
    assert "1 1L 6 1 999999 Dim=2" in path.read_text()


@pytest.mark.parametrize("name", ["out.tps", "out.xlsx", "slicer"])
def test_a_full_disk_leaves_the_earlier_files_as_they_were(bones, tmp_path, name):
    resource = pytest.importorskip("resource")

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    write_landmarks(bones, tmp_path / name)
    before, limits = contents(), resource.getrlimit(resource.RLIMIT_FSIZE)
    long_curve = np.random.default_rng(0).normal(size=(200, 3))
    larger = replace(bones, coords=bones.coords + 1, curves={bones.ids[-1]: [long_curve]})
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        with pytest.raises(RemorphError, match="Cannot write"):
            write_landmarks(larger, tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents() == before
