import shutil

import numpy as np
import pandas as pd
import pytest
import trimesh

from remorph_nb import fragments as fr
from remorph_nb.errors import RemorphError

ENDS = {"0": (-20, 5, 2), "1": (20, 5, 2), "2": (20, -5, 2)}
EXPORT = """Mesh Name,Break #,Angle,Radius,x,y,z,Colors
A1_scan,1,80,3,10,5,2,Red
A1_scan,1,100,3,-10,5,2,Red
A1_scan,2,120,3,20,0,2,Blue
A1_scan,1,90,3,0,5,2,Red
"""


@pytest.fixture
def folder(tmp_path):
    trimesh.creation.box([40, 10, 4]).export(tmp_path / "A1_scan.ply")
    points = "".join(
        f'<point name="{n}" x="{x}" y="{y}" z="{z}"/>' for n, (x, y, z) in ENDS.items()
    )
    (tmp_path / "A1_scan_picked_points.pp").write_text(f"<PickedPoints>{points}</PickedPoints>")
    (tmp_path / "angles.csv").write_text(EXPORT)
    return tmp_path


def assert_box(assemblage):
    expected = {
        "Count": [3, 1],
        "Mean": [90, 120],
        "STD": [np.sqrt(200 / 3), 0],
        "ArcLength": [40, 10],
        "EuclideanLength": [40, 10],
        "ArcAngle": [0, 90],
    }
    np.testing.assert_allclose(
        assemblage.breaks[list(expected)].T, list(expected.values()), atol=1e-6
    )
    assert assemblage.fragments["Volume"].item() == pytest.approx(1600)


@pytest.mark.parametrize("suffix", ["ply", "stl", "obj"])
@pytest.mark.parametrize("headings", ["Mesh Name,Break #", "Mesh_Name,BreakNo"])
def test_mesh_end_points_and_goniometer_export(folder, suffix, headings):
    (folder / "A1_scan.ply").unlink()
    trimesh.creation.box([40, 10, 4]).export(folder / f"A1_scan.{suffix}")
    (folder / "angles.csv").write_text(EXPORT.replace("Mesh Name,Break #", headings))
    assemblage = fr.read_assemblage(folder)
    assert_box(assemblage)
    assert "nearest end points" in assemblage.cautions[0]


def test_tables_name_the_specimen_its_end_points_and_highest_group(folder):
    (folder / "breaks.csv").write_text(
        "Specimen,BreakNo,ep1,ep2,ridge_notch,Bone\nA1,1,1,0,yes,b7\nA1,2,1,2,no,b7\n"
    )
    (folder / "fragments.csv").write_text("Specimen;Effector;Carcass\nA1;HSAnv;007\n")
    assemblage = fr.read_assemblage(folder)
    assert_box(assemblage)
    assert not assemblage.cautions
    assert assemblage.fragments.loc["A1", ["agent", "bone"]].tolist() == ["hominin", "007"]
    assert assemblage.breaks["ridge_notch"].tolist() == [1, 0]
    assert fr.read_assemblage(folder, group="bone").fragments["bone"].item() == "b7"


def test_a_mesh_with_holes_is_named_and_its_volume_not_used(folder):
    box = trimesh.creation.box([40, 10, 4])
    trimesh.Trimesh(box.vertices, box.faces[1:]).export(folder / "A1_scan.ply")
    assemblage = fr.read_assemblage(folder)
    assert any("No volume for A1_scan" in caution for caution in assemblage.cautions)
    assert "Volume" not in fr.fragment_features(assemblage, "corrected")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("again.csv", EXPORT, "hold angles of the same breaks"),
        ("angles.csv", EXPORT + "A1_scan,1,90,3,0,5,2,Red\n", "lines 5, 6: the same"),
        ("angles.csv", EXPORT.replace(",100,", ",,"), "line 3: Angle is empty"),
        ("angles.csv", EXPORT.replace(",100,", ",200,"), "line 3: Angle must lie"),
        ("angles.csv", EXPORT + "B2,1,90,3,0,5,2,Red\n", "B2 has no end points"),
        ("b.csv", "Specimen,BreakNo,ep1,ep2\nA1,1,0,9\nA1,2,1,2\n", "A1 break 1 needs two end"),
        ("b.csv", "Specimen,BreakNo,ridge_notch\nA1,1,no\n", "missing for A1 break 2"),
    ],
)
def test_faults_in_a_folder_are_named(folder, name, text, message):
    (folder / name).write_text(text)
    with pytest.raises(RemorphError, match=message):
        fr.read_assemblage(folder)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_saved_table_reads_back_in_any_row_order(simulated, tmp_path, suffix):
    table, path = simulated.table().sample(frac=1, random_state=0), tmp_path / f"breaks.{suffix}"
    (table.to_csv if suffix == "csv" else table.to_excel)(path, index=False)
    back = fr.read_assemblage(path)
    np.testing.assert_allclose(
        fr.fragment_features(back), fr.fragment_features(simulated), atol=1e-9
    )
    np.testing.assert_array_equal(back.groups(), simulated.groups())


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("Mean", None, "line 3: Mean is empty"),
        ("Mean", "wide", "line 3, column 'Mean'"),
        ("ArcLength", 0, "line 3: ArcLength must be above 0"),
        ("interior_edge", "periosteal", "line 3: interior_edge cannot be 'periosteal'"),
        ("agent", "carnivore", "lines 2, 3, .*more than one agent: hominin, carnivore"),
        ("BreakNo", 1, "lines 2, 3: a break has several rows"),
        ("Specimen", None, "line 3: Specimen is empty"),
    ],
)
def test_faults_in_a_table_name_their_lines(simulated, tmp_path, column, value, message):
    table = simulated.table().astype(object)
    table.loc[1, column] = value
    table.to_csv(tmp_path / "breaks.csv", index=False)
    with pytest.raises(RemorphError, match=message):
        fr.read_assemblage(tmp_path / "breaks.csv")


BREAKS = "Specimen,BreakNo,Species,Bone,Mean,Volume\n" + "".join(
    f"{name},{number},elk,femur {bone},{mean},{volume}\n"
    for name, bone, volume in (("007", 1, 10.5), ("7", 1, 20), ("b", 2, 30), ("c", 2, 40))
    for number, mean in ((1, 10), (2, 20.5))
)
SAVED_AS = {
    "semicolons": "Elk, first season\n" + BREAKS.replace(",", ";").replace(".", ","),
    "letter case": BREAKS.replace("elk,femur", "ELK,Femur", 1),
    "total": BREAKS + "Total,,,,122,201\n",
    "short total": BREAKS + "Total,,,,122\n",
}


@pytest.mark.parametrize("kind", SAVED_AS)
def test_saved_tables_equal_the_clean_one(tmp_path, kind):
    clean, saved = tmp_path / "clean.csv", tmp_path / "saved.csv"
    clean.write_text(BREAKS)
    saved.write_text(SAVED_AS[kind])
    ours, theirs = fr.read_assemblage(clean), fr.read_assemblage(saved)
    assert theirs.fragments.equals(ours.fragments) and theirs.breaks.equals(ours.breaks)
    assert theirs.fragments["bone"].nunique() == 2
    table = fr.labelled_table(saved, label="Bone", group="Specimen")
    assert table.labels.tolist() == ["femur 1"] * 4 + ["femur 2"] * 4
    assert table.columns["Species"].tolist() == ["elk"] * 8


def test_headings_may_name_their_unit(tmp_path):
    path = tmp_path / "breaks.csv"
    path.write_text(BREAKS.replace("Mean,Volume", "Mean [deg],Volume (mm³)"), encoding="utf-8")
    assemblage = fr.read_assemblage(path)
    assert (assemblage.fragments["Volume"].sum(), assemblage.breaks["Mean"].sum()) == (100.5, 122)
    path.write_text(BREAKS.replace("Volume", "Volume_cm3"))
    assert fr.read_assemblage(path).fragments["Volume"].sum() == pytest.approx(100_500)
    path.write_text(BREAKS.replace("Mean", "Mean (rad)"))
    with pytest.raises(RemorphError, match="measures must be in mm, cm, m or degrees"):
        fr.read_assemblage(path)


def test_the_authors_end_point_file(real_files, amaaze, tmp_path):
    shutil.copy(next(real_files.glob("*.pp")), tmp_path)
    curves = pd.read_csv(real_files / "break_curves.csv").query("Specimen == 'MN10AA0101'")
    inner = curves.groupby("BreakNo").nth(slice(1, -1)).sample(frac=1, random_state=0)
    inner.assign(Angle=90).to_csv(tmp_path / "angles.csv", index=False)
    lengths = ["ArcLength", "EuclideanLength"]
    ours = fr.read_assemblage(tmp_path).breaks[lengths]
    np.testing.assert_allclose(ours, amaaze.breaks.loc["MN10AA0101", lengths], atol=1e-6)


def test_names_that_are_not_assemblages():
    with pytest.raises(RemorphError, match="Did you mean 'amaaze'"):
        fr.open_assemblage("amaze")
    with pytest.raises(RemorphError, match="leakage notebook"):
        fr.open_assemblage("moclan")
