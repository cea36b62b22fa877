"""What is written reads back the same."""

import json
from dataclasses import replace
from io import BytesIO
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest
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
