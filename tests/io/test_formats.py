"""Each format's quirks, in small files of our own."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from remorph_nb import RemorphError, read_landmarks
from remorph_nb.io import parse_options
from remorph_nb.io.formats.meshlab import read_picked_points

TRIANGLE = [[1.5, 2.0], [3.0, 4.0], [5.0, 7.0]]
ROWS = "1.5 2\n3 4\n5 7\n"
FCSV = "# Markups fiducial file version = 5.6\n# CoordinateSystem = LPS\n"
R_FILES = Path(__file__).parent / "r"


def markups(*lists):
    return json.dumps({"markups": lists})


def point_list(*positions, **fields):
    return {"type": "Fiducial", "controlPoints": [{"position": p} for p in positions]} | fields


@pytest.mark.parametrize(
    "text",
    [
        f"LM=3\n{ROWS}ID=a\n",
        f"lm = 3\ta\n{ROWS}",
        f"LM=3\n{ROWS}IMAGE=C:\\Users\\me\\a.jpg\nID=0\nSCALE=\n",
        "LM=3\r3,0 4,0\r6 8\r1e1 1,4E+001\rid=a \rSCALE=0,5\r",
        f"\ufeffLM=3\n\n{ROWS}COMMENT=LM=5 and ID=b\nVARIABLES=n=5\nID=a",
        f'" comment\n1 1L 6 0 dim=2\na\n{ROWS}',
        "1 1B 6 0 DIM=2\na 1.5 2 3\n4 5 7\n",
        "1 1E 6 0 DIM=2\n1.5 2 3 4 5 7 a\n",
        "1 1L 6L 0 DIM=2\na x1 y1 x2 y2 x3 y3\n1.5 2 3 4 5 7\n",
        f"[INDIVIDUALS]\n 1\n[landmarks]\n3\n[Dimensions]\n2\n[rawpoints]\n'#1\n{ROWS}[name]\na\n",
    ],
)
def test_spellings_of_one_triangle(read, text):
    bones = read(text)
    assert (bones.ids, bones.coords.tolist()) == (["a"], [TRIANGLE])


@pytest.mark.parametrize(
    ("text", "options", "missing"),
    [
        (f"LM=4\n{ROWS}-1 -1\nSCALE=0.1\n", {}, [4]),
        (f"LM=4\n{ROWS}NA NA\n", {}, [4]),
        (f"LM=4\n{ROWS}9999.0 9.999e3\n", {}, [4]),
        (f"LM=4\n{ROWS}-999 -999\n", {}, [4]),
        (f"LM=4\n{ROWS}0 0\n", {}, []),
        (f"LM=4\n{ROWS}0 0\n", {"missing": 0}, [4]),
        (f"LM=4\n{ROWS}-3 2\n", {}, []),
        (f"LM=4\n{ROWS}-3 2\n", {"missing": "negative"}, [4]),
        (f"LM=4\n{ROWS}9999 9999\n", {"missing": "none"}, []),
        ("1 1 8 1 -1 DIM=2\n-12.5 -1.4 -1 -1 -150 3 4 5\n", {}, [2]),
        (
            FCSV + "".join(f"{n},1,2,{n},0,0,0,1,1,1,0,p,,\r,{n},0\n" for n in range(4)),
            {},
            [1, 2, 4],
        ),
        ("Version 1.0\n2\nS000 1 2 3\nS001 9999 9999 9999\n", {}, [2]),
        ("label,r,a,s,defined\na,1,2,3,1\nb,4,5,6,0\n", {}, [2]),
    ],
)
def test_rules_for_missing_landmarks(read, text, options, missing):
    bones = read(text, **options)
    assert (np.flatnonzero(bones.missing[0]) + 1).tolist() == missing
    counts = [note.rpartition(" ")[2] for note in bones.notes if note.startswith("Missing by")]
    assert sum(int(count.rstrip(".")) for count in counts) == len(missing)


def test_minus_one_among_real_negatives_is_reported(read):
    bones = read(f"LM=5\n{ROWS}-1 -1\n-2 3\nID=a\n")
    assert not bones.missing.any()
    assert "missing=-1" in bones.cautions[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"LM=4\n{ROWS}-9999 -9999\n", "landmark 4.*missing=-9999"),
        (f"LM=4\n{ROWS}9999 3\n", "landmark 4 has the code 9999 in only some"),
        (f"LM=4\n{ROWS}NA 3\n", "landmark 4.*only some"),
        (f"LM=4\n{ROWS}inf 3\n", "line 5: 'inf' is not a finite number"),
        (f"LM=4\n{ROWS}1O 3\n", "line 5: '1O'"),
        (f"LM=4\n{ROWS}1 2 3\n", "line 5: expected 2 coordinates"),
        (f"LM=4\n{ROWS}", "line 1: LM=4, but 3 rows"),
        (f"LM=3\n{ROWS}ID=a\n{ROWS}", "line 6.*LM= line lost"),
        (f"LM=3\n{ROWS}SCALE=0\n", "line 5: SCALE=0"),
        (f"LM=3\n{ROWS}CURVES=2\nPOINTS=3\n{ROWS}", "declares 2 curves but holds 1"),
        (f"LM=3\n{ROWS}ID=a\nLM3=1\n1 2 3\nID=b\n", "specimen b: it is 3D"),
        ("1 2 6 0 DIM=2\n1 2 3 4 5 6\n1 2 x 4 5 6\n", "line 3: 'x'"),
        ("1 2 6 0 DIM=2\n1 2 3 4 5 6\n", "line 1: the header declares 2 rows"),
        ("1 3 1 0\n2.5\n3.5\n4.5\n", "not coordinates"),
        ("Version 1.0\n3\nS000 1 2 3\n", "line 2: 3 points are declared"),
        (FCSV + "1,1,2,3,0,0,0,1,1,1,0,a,,,2,0\n2,1,2,3,0\n", "line 4: expected 15 fields"),
        (FCSV.replace("LPS", "IJK"), "line 2: the axes are 'IJK'"),
        (markups(point_list("")), "point 1.*neither a placed point"),
        (markups(point_list([1, 2, 3]), point_list([4, 5, 6])), "2 point lists.*item="),
        (markups(point_list([1, 2, 3], type="Plane")), "no point list, only: Plane"),
        ("# AmiraMesh BINARY-LITTLE-ENDIAN 2.1\n\0", "save it as ASCII"),
        ("Dear colleague,\nhere are the bones.\n", "no landmark format"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(RemorphError, match=f"data.txt.*{message}"):
        read(text)


def test_checkpoint_projects_are_sent_back_for_export(read):
    with pytest.raises(RemorphError, match="export NTS or Morphologika"):
        read("anything", "skull.ckpt")


def test_curves_stay_apart_unless_appended(read):
    text = f"LM=1\n8 9\nCURVES=1\nPOINTS=3\n{ROWS}SCALE=2\nID=a\n"
    assert read(text).curves["a"][0].tolist() == (2 * np.array(TRIANGLE)).tolist()
    assert (read(text, curves="append").coords / 2).tolist() == [[[8, 9], *TRIANGLE]]
    with pytest.raises(RemorphError, match=r"specimen b: it has curves of \[1\]"):
        read(text + "LM=1\n8 9\nCURVES=1\nPOINTS=1\n1 2\nSCALE=2\nID=b\n", curves="append")


def test_partly_scaled_records_can_be_dropped(read):
    bones = read(f"LM=3\n{ROWS}ID=a\nLM=3\n{ROWS}ID=b\nSCALE=2\n", scale="drop")
    assert (bones.ids, bones.coords[0, 0].tolist()) == (["b"], [3, 4])


def test_slicer_lists_can_be_chosen_or_joined(read):
    text = markups(point_list([1, 2, 3]), point_list([0, 0, 1], type="Line"), point_list([4, 5, 6]))
    assert read(text, item=2).coords.tolist() == [[[4, 5, 6]]]
    assert read(text, item="all").coords.tolist() == [[[1, 2, 3], [4, 5, 6]]]


def test_stated_units_are_converted(read):
    text = markups(point_list([1000, 0, 500], coordinateUnits=["um", "UCUM", "micrometer"]))
    assert read(text).units == "um"
    assert read(text, units="mm").coords.tolist() == [[[1, 0, 0.5]]]


def test_morphologika_groups_become_metadata(read):
    head = "[individuals]\n2\n[landmarks]\n3\n[dimensions]\n2\n[groups]\nPan 1 Homo 1\n"
    assert read(f"{head}[rawpoints]\n{ROWS}{ROWS}").metadata["group"].tolist() == ["Pan", "Homo"]


def test_amiras_second_set_of_zeros_is_no_specimen(read):
    sets = "".join(f"Markers {{ float[3] Coordinates{n} }} @{n or 1}\n" for n in ("", 2))
    bones = read(f"# AmiraMesh 3D ASCII 2.0\ndefine Markers 1\n{sets}@1\n1 2 3\n@2\n0 0 0\n")
    assert bones.coords.tolist() == [[[1, 2, 3]]]


def test_meshlab_points_and_their_entities(save):
    points = '<point z="3" name="a b" x="1" y="2"/><point x="4" y="5" z="6" active="0"/>'
    path = save(f"<PickedPoints>{points}</PickedPoints>", "rib_picked_points.pp")
    rib = read_picked_points(path)
    assert (rib.id, rib.labels) == ("rib", ["a b", ""])
    assert np.array_equal(rib.coords, [[1, 2, 3], [np.nan] * 3], equal_nan=True)
    entity = '<!DOCTYPE PickedPoints [<!ENTITY e "1">]><PickedPoints><point x="&e;" y="2" z="3"/>'
    with pytest.raises(RemorphError, match="without entities"):
        read_landmarks(save(f"{entity}</PickedPoints>"))


def test_arrays_that_r_saved(save):
    expected = np.arange(1.0, 25).reshape(2, 3, 4).transpose(0, 2, 1)
    expected[1, 0] = np.nan
    bones = read_landmarks(R_FILES / "array.rds")
    assert (bones.ids, bones.names) == (["007", "Pan é"], ["1", "2", "3", "4"])
    assert np.array_equal(bones.coords, expected, equal_nan=True)
    with pytest.raises(RemorphError, match=r"several arrays: raw, fit\$coords.*item="):
        read_landmarks(R_FILES / "two.RData")
    nested = read_landmarks(R_FILES / "two.RData", item="fit$coords")
    assert np.array_equal(nested.coords, expected / 2, equal_nan=True)
    with pytest.raises(RemorphError, match="not R data"):
        read_landmarks(save(gzip.compress(b"x,y\n1,2\n")))


def test_options_as_people_type_them(read):
    assert parse_options("dims=2, sheet='Left femora' decimal=,") == {
        "dims": "2",
        "sheet": "Left femora",
        "decimal": ",",
    }
    with pytest.raises(RemorphError, match="like dims=2"):
        parse_options("two dimensions")
    for options in ({"dim": 2}, {"dims": 4}, {"missing": "gone"}):
        with pytest.raises(RemorphError, match=r"dims|missing must"):
            read(f"LM=3\n{ROWS}", **options)
