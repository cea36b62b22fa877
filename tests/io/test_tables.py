"""Tables as people save them."""

from datetime import datetime

import numpy as np
import openpyxl
import pytest

from remorph_nb import RemorphError, read_landmarks
from remorph_nb.tables import reading as tables
from remorph_nb.tables.reading import find_column, numbers, read_table

CLEAN = "specimen,landmark,x,y\n007,apex,1.5,-2.25\n007,base,1234.5,4\nPan é,base,5,6.125\n"
EXPECTED = [[[1.5, -2.25], [1234.5, 4]], [[np.nan, np.nan], [5, 6.125]]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED_AS = {
    "clean": CLEAN,
    "semicolons": EUROPEAN,
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "thousands": EUROPEAN.replace("1234,5", "1.234,5"),
    "quoted thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "BOM": CLEAN.encode("utf-8-sig"),
    "Windows": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "typographic": CLEAN.replace("-", "−").replace("Pan é", "Pan\xa0e\u0301"),
    "headings": CLEAN.replace("specimen,landmark,x,y", "Specimen ID, LANDMARK ,X (mm),Y (mm)"),
    "unusual headings": CLEAN.replace("specimen,landmark", "bone,punkt"),
    "title": "Femora, 2024\nExported by hand,,,\n\n" + CLEAN,
    "title with commas": "Femora, left, spring\n" + CLEAN,
    "labels in another case": CLEAN.replace("é,base", "é,Base"),
    "units as suffixes": CLEAN.replace("x,y", "x_mm,y_mm"),
    "DOS end mark": CLEAN + "\x1a",
    "mean and spread": CLEAN + "Mean,,413.67,2.625\nSD,,710.9,4.35\n",
    "separator line": "sep=;\n" + EUROPEAN,
    "blank rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "spare columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "joined files": CLEAN.replace("Pan", "specimen,landmark,x,y\nPan"),
    "total": CLEAN + "Total,,1241,7.875\n",
    "R's write.table": '"specimen" "landmark" "x" "y"\n"1" "007" "apex" 1.5 -2.25\n'
    '"2" "007" "base" 1234.5 4\n"3" "Pan é" "base" 5 6.125\n',
    "wide": "id,apex_x,apex_y,base_x,base_y\n007,1.5,-2.25,1234.5,4\nPan é,,NA,5,6.125\n",
    "blocked": "Sex,ID,x.apex,x.base,y.apex,y.base,age\nF,007,1.5,1234.5,-2.25,4,3\n"
    "M,Pan é,,5,,6.125,4\n",
    "merged headings": "id,apex,,base,\n007,1.5,-2.25,1234.5,4\nPan é,,,5,6.125\n",
    "two heading rows": "id,apex,,base,\n,x,y,x,y\n007,1.5,-2.25,1234.5,4\nPan é,,,5,6.125\n",
}


@pytest.mark.parametrize("kind", SAVED_AS)
@pytest.mark.parametrize("block_cells", [1, 1000])
def test_saved_tables_equal_the_clean_one(read, kind, block_cells, monkeypatch):
    monkeypatch.setattr(tables, "BLOCK_CELLS", block_cells * 12)
    bones = read(SAVED_AS[kind])
    assert (bones.ids, bones.names) == (["007", "Pan é"], ["apex", "base"])
    assert not bones.cautions
    assert np.array_equal(bones.coords, EXPECTED, equal_nan=True)


def test_cells_are_text_under_their_line_numbers(save):
    table = read_table(save('Title\n\nBreak No.,Note\n007,"two\nlines"\n\n8,NA\n'))
    assert table.to_dict("index") == {
        4: {"Break No.": "007", "Note": "two\nlines"},
        7: {"Break No.": "8", "Note": "NA"},
    }
    assert find_column(table, "absent", "break_no") == "Break No."
    assert numbers(table, "BREAKNO").tolist() == [7, 8]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1.5", "1..5"), r"line 2, column 'x': '1\.\.5'"),
        (CLEAN.replace("1.5", "1_5"), "line 2, column 'x'"),
        (CLEAN.replace("1.5", "#DIV/0!"), "line 2, column 'x'"),
        (CLEAN.replace("1234.5", ""), "line 3, column 'x'.*only some"),
        (CLEAN.replace("1234.5", "1234,5"), "line 3: 5 cells stand under 4 headings"),
        (CLEAN.replace("1234.5", '"1,234"'), "line 3, column 'x'.*decimal="),
        (EUROPEAN.replace("1234,5", "1.234"), "line 3, column 'x'.*decimal="),
        (CLEAN.replace(",5,6.125", ""), "line 4, column 'x': the line ends"),
        (CLEAN.replace("apex", "base"), "line 3.*specimen 007 has landmark base twice"),
        (CLEAN.replace("apex", '"apex'), "line 2: a quotation mark"),
        ("id,x1,y1,x2,y2,x3\na,1,2,3,4,5\n", "landmark 3 needs exactly one column"),
        ("a,1.5,2,3,4,5,6\nb,1,2,3,4,5,7\n", "dims=2 or dims=3"),
        ("x,y,z value\n1,2,3\n4,5,6\n", "'z value' may be a third coordinate"),
        ("apex,?,?\nbase,1.5,2\nneck,3,4\n", r"line 1, column 2: '\?'"),
        ("", "is empty"),
        ("id,length,width\na,1.5,2\nb,3,4\n", "no landmark format"),
        ("id,x1,y1,x2,y2,nose_x,nosey_y\na,1,2,3,4,5,6\n", "landmark nose, nosey needs"),
    ],
)
def test_what_is_unclear_is_refused_with_its_place(read, text, message):
    with pytest.raises(RemorphError, match=f"data.txt.*{message}"):
        read(text)


@pytest.mark.parametrize(
    ("text", "caution"),
    [
        (CLEAN.replace("é,base", "é,bsae"), "no specimen has all 3 labels; the fullest lacks bsae"),
        (CLEAN + "PAN É,apex,1,2\n", "different specimens: Pan é, PAN É"),
        ("x,y\n1.5,2\n,\n3,4\n5,6\n", "line 3: no point was found"),
        ("apex,,\nbase,1.5,2\nneck,3,4\n", "line 1 was taken for a title"),
    ],
)
def test_what_may_have_made_or_hidden_a_gap_is_pointed_out(read, text, caution):
    (found,) = read(text).cautions
    assert caution in found


def test_labels_that_one_specimen_tells_apart_by_case_stay_apart(read):
    bones = read("specimen,landmark,x,y\na,M1,1,2\na,m1,3,4\nb,m1,5,6\n")
    assert (bones.names, bones.missing[1].tolist()) == (["M1", "m1"], [True, False])


def test_metadata_may_stand_on_a_specimens_first_row_only(read):
    text = "id,taxon,landmark,x,y\na,Homo,1,1,2\na,,2,3,4\nb,HOMO,1,5,6\nb,,2,7,8\n"
    assert read(text).metadata["taxon"].tolist() == ["Homo", "Homo"]


def test_a_specimen_is_not_left_out_for_its_name_alone(read):
    assert read("id,x1,y1,x2,y2\na,1,2,3,4\nb,3,4,5,6\nMax,2,3,4,9\n").ids == ["a", "b", "Max"]


def test_decimal_settles_what_reads_both_ways(read):
    text = "x\ty\n1,234\t2\n3\t4\n"
    assert [read(text, decimal=mark).coords[0, 0, 0] for mark in ",."] == [1.234, 1234]


def test_columns_are_ordered_by_number_and_metadata_kept(read):
    bones = read("id,sex,LM10x,LM2x,LM10y,LM2y,Family\na,F,1,2,3,4,Pongidae\n")
    assert (bones.names, bones.coords.tolist()) == (["LM2", "LM10"], [[[2, 4], [1, 3]]])
    assert bones.metadata.to_dict("list") == {"sex": ["F"], "Family": ["Pongidae"]}


@pytest.mark.parametrize("headings", ["id,x,y,x,y", "id,X,Y,X.1,Y.1"])
def test_repeated_axis_headings(read, headings):
    assert read(f"{headings}\na,1,2,3,4\n").coords.tolist() == [[[1, 2], [3, 4]]]


@pytest.mark.parametrize("headings", ["", "Id\tRawCoord1\tRawCoord2\tRawCoord3\tRawCoord4\n"])
def test_morphoj_text(read, headings):
    text = f"{headings}007\t1.5\t2\t3\t4\n008\t5\t6\t9999\t9999\n"
    bones = read(text, dims=2)
    assert bones.ids == ["007", "008"]
    assert np.array_equal(
        bones.coords, [[[1.5, 2], [3, 4]], [[5, 6], [np.nan] * 2]], equal_nan=True
    )
    assert read(text[: text.index("008")], dims=2, columns="blocked").coords[0, 0].tolist() == [
        1.5,
        3,
    ]


@pytest.mark.parametrize(
    "text",
    [
        "1.5 2 3\n4 5 6\n",
        "1,5;2;3\n4;5;6\n",
        '"","V1","V2","V3"\n"1",1.5,2,3\n"2",4,5,6\n',
        "1\t1.5\t2\t3\n2\t4\t5\t6\n",
        "apex,1.5,2,3\nbase,4,5,6\n",
        "id,z,y,x\n1,3,2,1.5\n2,6,5,4\n",
    ],
)
def test_one_specimen_to_a_file(read, text):
    bones = read(text, "skull.csv")
    assert (bones.ids, bones.coords.tolist()) == (["skull"], [[[1.5, 2, 3], [4, 5, 6]]])


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_workbooks(tmp_path):
    path = tmp_path / "book.xlsx"
    rows = [["Femora"], [], ["id", "x1", "y1", "x2", "y2"], [7, 1.5, "2", 3, 4]]
    book = workbook(path, about=[["Read me"]], left=[*rows, [datetime(2024, 3, 1), 5, 6]])
    book["left"]["A4"].number_format = "000"
    book.save(path)
    bones = read_landmarks(path)
    assert bones.ids == ["007", "2024-03-01"]
    assert "2024-03-01" in bones.cautions[0]
    assert np.array_equal(
        bones.coords, [[[1.5, 2], [3, 4]], [[5, 6], [np.nan] * 2]], equal_nan=True
    )

    workbook(path, left=rows, right=[*rows, ["b", 1, 2, "=B4*2", "=C4*2"]])
    with pytest.raises(RemorphError, match=r"several sheets: left, right.*sheet="):
        read_landmarks(path)
    assert read_landmarks(path, sheet="left").ids == ["7"]
    with pytest.raises(RemorphError, match=r"line 5, column 'x2': '=B4\*2'"):
        read_landmarks(path, sheet="right")


def test_a_workbooks_errors_are_no_gaps_and_a_stray_cell_costs_no_memory(tmp_path):
    path, rows = tmp_path / "book.xlsx", [["x", "y"], [1.5, 2], ["#DIV/0!", "#DIV/0!"]]
    book = workbook(path, left=rows)
    with pytest.raises(RemorphError, match="line 3, column 'x': '#DIV/0!'"):
        read_landmarks(path)
    book["left"]["XFD1000000"] = "stray"
    book.save(path)
    with pytest.raises(RemorphError, match=r"sheet left.*more than the limit"):
        read_landmarks(path)


def test_a_ragged_row_can_fail_alone(save):
    faults = {}
    table = read_table(save("a,b\n1,2\n3,4,5\n6,7\n"), faults=faults)
    assert (list(table.index), list(faults)) == ([2, 3, 4], [3])
