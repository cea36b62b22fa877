"""Files as other programs and projects keep them. Advice in a message must be safe to follow."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from remorph_nb import LandmarkSet, RemorphError, read_landmarks
from remorph_nb.datasets import open_landmarks
from remorph_nb.io.indices import read_sliders
from remorph_nb.io.matching import match_landmarks

IDS, NAMES = ["ulna_a", "ulna_b", "ulna_c"], ["tip", "heel", "pit", "spur"]
SHAPE = np.array([[2, 31, 5], [17, 3, 44], [58, 26, 9], [12, 71, 23]]) + 0.25
BONES = SHAPE + np.arange(3)[:, None, None] / 2
FLAT = BONES.reshape(3, -1)


def table(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def with_ids(*before):
    return [(name, *before, *row) for name, row in zip(IDS, FLAT, strict=True)]


def slicer(points, labels=None, kind="Fiducial", descriptions=None):
    columns = {
        "position": np.asarray(points).tolist(),
        "label": labels or [f"F-{n + 1}" for n in range(len(points))],
        "description": descriptions or "",
    }
    markup = {"type": kind, "controlPoints": pd.DataFrame(columns).to_dict("records")}
    return json.dumps({"markups": [markup]})


@pytest.fixture
def folder(save, tmp_path):
    """Read a folder that holds these names and contents."""

    def folder(contents, **options):
        for name, content in contents.items():
            save(content, f"ulnae/{name}")
        return read_landmarks(tmp_path / "ulnae", **options)

    return folder


PREFIXED = [axis + name for name in NAMES for axis in "XYZ"]
NUMBERED = [f"{axis}{n}" for n in range(1, 5) for axis in "XYZ"]
LAYOUTS = {
    "Viewbox": table(
        ["Name", *IDS], *zip([f"{h[0]} {h[1:]}" for h in PREFIXED], *FLAT, strict=True)
    ),
    "axis column": table(
        ["landmark", "axis", *IDS], *zip(np.repeat(NAMES, 3), "xyz" * 4, *FLAT, strict=True)
    ),
    "side by side": table(
        ["landmark", *(f"{name}_{axis}" for name in IDS for axis in "xyz")],
        *([name, *BONES[:, n].ravel()] for n, name in enumerate(NAMES)),
    ),
    "axis first": table(["ID", "Year", *PREFIXED], *with_ids(1990)),
    "numbered second row": table(["ID", *PREFIXED], ["ID", *NUMBERED], *with_ids()),
    "units row": table(["ID", "mass", *PREFIXED], ["-", "kg", *["mm"] * 12], *with_ids(3)),
}


@pytest.mark.parametrize("options", [{}, {"dims": 3}])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(read, layout, options):
    bones = read(LAYOUTS[layout], **options)
    assert (bones.ids, bones.names, bones.cautions) == (IDS, NAMES, [])
    assert np.array_equal(bones.coords, BONES)


def test_a_fault_in_a_turned_table_is_placed_in_the_file(read):
    with pytest.raises(RemorphError, match="line 5, column 'ulna_b': 'lost'"):
        read(LAYOUTS["Viewbox"].replace("17.75", "lost"))


def test_unnamed_specimens_in_columns_are_not_read_as_rows(read):
    text = table(*np.tile(FLAT, (2, 1)).T)
    with pytest.raises(RemorphError, match="columns='specimens'"):
        read(text, dims=3)
    assert np.array_equal(read(text, dims=3, columns="specimens").coords[:3], BONES)


@pytest.mark.parametrize("extra", [["Centroid Size", "Log Centroid Size", "age"], ["tooth"]])
def test_numbers_beside_morphojs_coordinates_are_metadata(read, extra):
    headings = ["Id", *extra, *(f"ProcCoord{n}" for n in range(1, 13))]
    bones = read(table(headings, *with_ids(*[4.5] * len(extra))), dims=3)
    assert np.array_equal(bones.coords, BONES)
    assert list(bones.metadata) == extra


def test_dims_never_turns_measurements_into_landmarks(read):
    with pytest.raises(RemorphError, match="no landmark format") as refusal:
        read("id,length,width,mass,age\na,1.5,2,3,4\nb,2,3,4,5\n", dims=2)
    assert "dims" not in str(refusal.value)


def test_imagej_results(read):
    rows = [(n + 1, 0, 255, x, y, x, y, x, y) for n, (x, y, _) in enumerate(SHAPE)]
    headings = [" ", "Area", "Mean", "X", "Y", "XM", "YM", "BX", "BY"]
    bones = read(table(headings, *rows), "ulna_a.csv")
    assert (bones.ids, bones.coords.tolist()) == (["ulna_a"], [SHAPE[:, :2].tolist()])
    labelled = " ,Label,X,Y\n1,a.jpg,1.5,2\n2,a.jpg,3,4\n3,b.jpg,5,6\n4,b.jpg,7,8\n"
    assert read(labelled).coords.tolist() == [[[1.5, 2], [3, 4]], [[5, 6], [7, 8]]]


def test_morphologikas_comments_name_the_specimens_unless_they_count(read):
    text = "[individuals]\n2\n[landmarks]\n1\n[dimensions]\n2\n[rawpoints]\n'#{}\n1 2\n'#{}\n3 4\n"
    assert read(text.format("Pan 1", "007")).ids == ["Pan 1", "007"]
    assert read(text.format(1, 2)).ids == ["data_1", "data_2"]


def stereomorph(**matrices):
    def matrix(name, rows):
        named = str(isinstance(rows[0][0], str)).upper()
        head = f"\t<{name} type=matrix rownames={named} colnames=FALSE nrow={len(rows)} ncol=2 >\n"
        return head + "".join("\t\t" + "\t".join(map(str, r)) + "\n" for r in rows) + f"</{name}>\n"

    parts = [matrix(f"landmarks.{kind}", rows) for kind, rows in matrices.items()]
    curves = f"<curves.scaled type=list>\n{matrix('rim', [(1, 1), (2, 3)])}</curves.scaled>\n"
    units = "<scaling.units type=vector length=1 >cm</scaling.units>\n"
    return f"<shapes type=list>\n{units}{''.join(parts)}{curves}</shapes>\n"


def test_stereomorph(read, folder):
    pixel, scaled = [("tip 1", 15, 20), ("heel", "NA", "NA")], [("tip 1", 1.5, 2), ("heel", 3, 4)]
    bones = read(both := stereomorph(pixel=pixel, scaled=scaled))
    assert (bones.names, bones.units) == (["tip 1", "heel"], "cm")
    assert bones.coords.tolist() == [[[1.5, 2], [3, 4]]]
    assert bones.curves["data"][0].tolist() == [[1, 1], [2, 3]]
    with pytest.raises(RemorphError, match=r"b\.txt.*sizes cannot be compared"):
        folder({"a.txt": both, "b.txt": stereomorph(pixel=pixel)})
    in_pixels = folder({}, scale="ignore")
    assert (in_pixels.coords[:, 0].tolist(), in_pixels.units) == ([[15, 20]] * 2, None)


def test_scalismo(read):
    points = [{"id": n, "coordinates": p} for n, p in zip(NAMES, SHAPE.tolist(), strict=True)]
    bones = read(json.dumps(points), "ulna_a.json")
    assert (bones.ids, bones.names, bones.coords.tolist()) == (IDS[:1], NAMES, [SHAPE.tolist()])


def test_a_list_of_matrices_that_r_saved():
    bones = read_landmarks(Path(__file__).parent / "r" / "list.rds")
    assert (bones.ids, bones.names) == (["a", "b"], ["apex", "base", "notch"])
    assert np.array_equal(bones.coords[1], [[2.5, 3], [np.nan] * 2, [8, 9]], equal_nan=True)


@pytest.mark.parametrize("scale", ["0", "-1", "NaN"])
def test_a_useless_scale_counts_as_none(read, scale):
    text = f"LM=1\n1 2\nID=a\nSCALE={scale}\nLM=1\n3 4\nID=b\nSCALE=2\n"
    assert read(text, scale="ignore").coords.tolist() == [[[1, 2]], [[3, 4]]]
    assert read(text, scale="drop").coords.tolist() == [[[6, 8]]]


def test_no_missing_codes_still_reports_a_whole_point_at_one(read):
    assert "9999" in read("LM=3\n1 2\n9999 3\n9999 9999\n", missing="none").cautions[0]


@pytest.mark.parametrize(("version", "axes"), [("5.2", "LPS"), ("4.11", "LPS"), ("4.10", "RAS")])
def test_fcsv_without_axes_has_those_of_its_version(read, version, axes):
    text = f"# Markups fiducial file version = {version}\n1,1.5,2,3,0,0,0,1,1,1,0,tip,,\n"
    assert read(text).axes == axes


@pytest.mark.parametrize("width", [4, 6, 9, 12])
def test_an_fcsv_header_does_not_make_a_table_a_point_list(read, width):
    rows = table(*(row[: width + 1] for row in with_ids()))
    with pytest.raises(RemorphError, match="line 2: this is not one of Slicer's points"):
        read(f"# Markups fiducial file version = 5.2\n{rows}")


@pytest.mark.parametrize(
    "rows", [[0, 2, 3, 1], [0, 1, 2, 3]], ids=["sorted wrongly", "moved right"]
)
def test_made_up_labels_in_another_order_are_settled_by_shape(folder, rows):
    labels = ["F-1", "F-3", "F-4", "F-2"]
    bones = folder({"a.mrk.json": slicer(BONES[1, rows], labels), "b.mrk.json": slicer(BONES[0])})
    assert np.array_equal(bones.coords, BONES[[1, 0]])
    fossil = LandmarkSet(BONES[1, rows], names=labels)
    assert np.array_equal(fossil.coords[0, match_landmarks(BONES, fossil)], BONES[1])


def test_semi_survives_labels_that_differ_between_files(folder):
    marks = ["Fixed", "", "Semi", "Semi"]
    files = {
        f"{name}.mrk.json": slicer(points, [f"{name}-{n}" for n in range(4)], descriptions=marks)
        for name, points in zip(IDS, BONES, strict=True)
    }
    assert folder(files).declared_semilandmarks.tolist() == [False, False, True, True]


def test_idav_curves_give_sliders(read):
    labels = ["S000", "C000-000", "C000-001", "C000-002", "C001-000", "P000-000"]
    bones = read("Version 1.0\n6\n" + "".join(f"{label} 1 2 3\n" for label in labels))
    assert bones.sliders.tolist() == [[1, 2, 3]]
    assert np.flatnonzero(bones.declared_semilandmarks).tolist() == [2, 5]


POINT_TABLES = {f"{name}.txt": table(*points) for name, points in zip(IDS, BONES, strict=True)}


@pytest.mark.parametrize("options", [{}, {"ragged": "drop"}])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("sliders.csv", '"V1" "V2" "V3"\n"rim a" 1 2 3\n"rim b" 2 3 4\n'),
        ("curves.csv", '"","before","slide","after"\n"1",1,2,3\n"2",2,3,4\n'),
        ("curveslide.NTS", '" from tpsUtil\n1 2 3 0\n1 2 3\n2 3 4\n'),
    ],
)
def test_a_sliders_table_in_the_folder_is_the_sliders(folder, save, name, text, options):
    bones = folder(POINT_TABLES | {name: text, "links.csv": "1,2\n2,3\n3,4\n4,1\n"}, **options)
    assert (bones.ids, bones.sliders.tolist()) == (IDS, [[0, 1, 2], [1, 2, 3]])
    assert np.array_equal(read_sliders(save(text), 4), bones.sliders)


def test_unnamed_sliders_are_told_from_whole_number_coordinates(folder):
    voxels = np.random.default_rng(0).integers(1, 30, size=(2, 40, 3))
    chain = np.arange(1, 9)[:, None] + [0, 1, 2]
    bones = folder({"a.csv": table(*voxels[0]), "b.csv": table(*voxels[1]), "c.csv": table(*chain)})
    assert np.array_equal(bones.coords, voxels) and np.array_equal(bones.sliders + 1, chain)


def test_sliders_that_do_not_fit(folder):
    assert folder(POINT_TABLES, sliders=[[2, 3, 4]]).sliders.tolist() == [[1, 2, 3]]
    with pytest.raises(RemorphError, match="from 1 to 4"):
        folder({}, sliders=[[0, 1, 2]])
    bones = folder({"sliders.csv": "3,4,5\n"})
    assert not len(bones.sliders) and "sliders.csv" in bones.cautions[0]


def test_one_labelled_stranger_does_not_outvote_the_specimens(folder):
    with pytest.raises(RemorphError, match=r"odd specimens: plane\)"):
        folder(POINT_TABLES | {"plane.txt": "top,1.5,2,3\nleft,4,5,6\nright,7,8,9\n"})
    assert folder({}, ragged="drop").ids == IDS


@pytest.mark.parametrize(
    ("fixed", "curve"),
    [
        ("{}_fixed", "{}_curve_1"),
        ("{}", "{}-rim"),
        ("{}/landmarks", "{}/rim"),
        ("fixed/{}", "curves/{}"),
        ("Pan/{} fixed", "Pan/{} crest"),
    ],
)
def test_fixed_points_and_curves_in_files_of_their_own(folder, fixed, curve):
    files = {}
    for name, points in zip(IDS, BONES, strict=True):
        files[f"{fixed.format(name)}.mrk.json"] = slicer(points)
        files[f"{curve.format(name)}.mrk.json"] = slicer(points + 100, kind="Curve")
    del files[f"{curve.format(IDS[2])}.mrk.json"]  # broken off
    bones = folder(files)
    expected = np.concatenate([BONES, BONES + 100], axis=1)
    expected[2, 4:] = np.nan
    assert (bones.ids, bones.sliders.tolist()) == (IDS, [[4, 5, 6], [5, 6, 7]])
    assert np.array_equal(bones.coords, expected, equal_nan=True)


def test_a_shorter_curve_is_not_taken_to_start_where_the_whole_one_does(folder):
    whole = folder(
        {"a_fixed.json": slicer(SHAPE, NAMES), "a_rim.json": slicer(SHAPE, kind="Curve")}
    )
    broken = folder({"a_rim.json": slicer(SHAPE[1:], kind="Curve")})
    with pytest.raises(RemorphError, match="3 points on rim"):
        match_landmarks(whole, broken)


def two_files_each(first, second, labels=(None, None), count=4):
    files = {}
    for name, points in zip(IDS, BONES, strict=True):
        files[f"{name}_{first}.mrk.json"] = slicer(points, labels[0])
        files[f"{name}_{second}.mrk.json"] = slicer(points[:count] + 100, labels[1])
    return files


def test_point_lists_are_joined_only_if_they_hold_different_landmarks(folder):
    bones = folder(two_files_each("fixed", "suture", (NAMES, None)))
    assert (bones.ids, bones.names[3:5]) == (IDS, ["spur", "suture (1 of 4)"])
    assert len(folder({}, files="apart")) == 6
    assert len(folder(two_files_each("fixed", "suture", (NAMES, NAMES)))) == 6


def test_left_and_right_are_two_bones(folder):
    bones = folder(two_files_each("left", "right"))
    assert (bones.shape, bones.cautions) == ((6, 4, 3), [])


@pytest.mark.parametrize("name", ["{}_fixed", "surface_{}", "{} semilandmarks"])
def test_specimens_are_not_joined_for_a_word_that_all_their_names_share(folder, name):
    files = {f"{name.format(n)}.mrk.json": slicer(SHAPE) for n in "abc"}
    assert not folder(files).cautions
    with pytest.raises(RemorphError, match="it has 3 landmarks where 3 of 4 have 4"):
        folder({f"{name.format('d')}.mrk.json": slicer(SHAPE[:3])})


def test_unclear_parts_are_asked_about(folder):
    with pytest.raises(RemorphError, match="files='join'"):
        folder(two_files_each("head", "shaft", count=3))
    assert folder({}, files="join").shape == (3, 7, 3)
    assert "files='join'" in folder(two_files_each("head", "shaft", (NAMES, None))).cautions[0]


def test_avizo_keeps_a_file_without_suffix_for_each_landmark(folder):
    head = "# Avizo 3D ASCII 2.0\ndefine Markers 1\nMarkers { float[3] Coordinates } @1\n@1\n"
    files = {
        f"{name}-files/Landmark_{number}": head + " ".join(map(str, point))
        for name, points in zip(IDS, BONES, strict=True)
        for number, point in zip((1, 2, 9, 10), points, strict=True)
    }
    bones = folder(files | {"LICENSE": "1 2 3\n"})
    assert bones.ids == IDS and np.array_equal(bones.coords, BONES)


def test_a_folder_says_what_it_holds_instead(folder):
    with pytest.raises(RemorphError, match=r"no landmark files.*1 \(no suffix\), 1 \(\.ply\)"):
        folder({"notes": "text", "scan.ply": "ply"})


def test_a_zip_in_a_folder_is_read_only_if_nothing_else_is(folder, tmp_path):
    folder(POINT_TABLES)
    shutil.make_archive(tmp_path / "outer/ulnae", "zip", tmp_path / "ulnae")
    assert read_landmarks(tmp_path / "outer").ids == IDS
    assert read_landmarks(tmp_path).ids == IDS


def test_a_table_about_the_specimens_in_their_folder_is_their_metadata(folder):
    about = "Bone;Genus;mass\nulna_a;Pan;41,5\nulna_b;Homo;1.060,25\nulna_c;Pan;\n"
    bones = folder(POINT_TABLES | {"about.csv": about})
    assert bones.metadata.to_dict("list") == {
        "Genus": ["Pan", "Homo", "Pan"],
        "mass": ["41.5", "1060.25", ""],
    }
    assert not bones.cautions


@pytest.mark.parametrize(
    "headings",
    ["Details,,Size\nid,taxon,mass", "About,About,\nid,taxon,mass", "id,Data,\n,taxon,mass"],
)
def test_the_taxon_survives_two_rows_of_headings(read, save, headings):
    about = save(f"{headings}\na,Pan,40\nb,Homo,60\n", "about.csv")
    expected = {"taxon": ["Pan", "Homo"], "mass": ["40", "60"]}
    assert (
        read("id,x1,y1,x2,y2\na,1,2,3,4\nb,5,6,7,8\n", metadata=about).metadata.to_dict("list")
        == expected
    )
    upper, lower = headings.split("\n")
    bones = read(f"{upper},tip,,heel,\n{lower},x,y,x,y\na,Pan,40,1,2,3,4\nb,Homo,60,5,6,7,8\n")
    assert (bones.names, bones.metadata.to_dict("list")) == (["tip", "heel"], expected)


@pytest.mark.parametrize("heading", ["taxon", "Art"])
@pytest.mark.parametrize("row", [0, 2])
def test_the_taxon_survives_a_typo_in_a_long_table(read, heading, row):
    taxa = ["Pan"] * 8 + ["Homo"] * 4
    taxa[row] = "Pna"
    columns = (np.repeat(IDS, 4), NAMES * 3, taxa, ["end", "mid"] * 6, *BONES.reshape(-1, 3).T)
    bones = read(table(["id", "landmark", heading, "part", *"xyz"], *zip(*columns, strict=True)))
    assert bones.metadata.to_dict("list") == {heading: ["Pan", "Pan", "Homo"]}
    assert f"ulna_a has 'Pna' on line {row + 2}" in bones.cautions[0]


def test_a_reconstructions_points_keep_their_status(read):
    bones = read(
        "specimen,landmark,name,x,y,status,radius_90\n"
        "a,1,tip,1.5,2,measured,\na,2,heel,3,4,estimated,0.5\na,3,pit,,,absent,\n"
    )
    assert (bones.names, list(bones.metadata)) == (["tip", "heel", "pit"], [])
    assert bones.estimated.tolist() == [[False, True, False]]
    assert bones.absent.tolist() == [[False, False, True]]


def test_options_as_one_text(save):
    path = save(table(*with_ids()))
    bones = open_landmarks(path, "dims=3 units=cm", units="", metadata="")
    assert (bones.shape, bones.units) == (BONES.shape, "cm")
