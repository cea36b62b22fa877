"""Damaged files give data or the package's own error; oversized ones are refused at once."""

import gzip
import lzma
import random
import re
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

from remorph_nb import RemorphError, read_landmarks, write_landmarks
from remorph_nb.tables import limits

R_FILES = Path(__file__).parent / "r"
WRITTEN = ["csv", "wide_csv", "xlsx", "tps", "nts", "morphologika", "mrk.json"]
TYPED = {
    "curves": "LM=1\n1 2\nCURVES=1\nPOINTS=2\n3 4\n5 6\nIMAGE=a.jpg\nSCALE=0.5\n"
    "LM=1\n-1 -1\nSCALE=2\n",
    "labelled rows": '" c\n1 2B 4 1 -9 DIM=2\na 1.5 2 3 4\nb 5 6 -9 -9\n',
    "sections": "[individuals]\n1\n[landmarks]\n2\n[dimensions]\n2\n[groups]\na 1\n[labels]\nsex\n"
    "[labelvalues]\nF\n[rawpoints]\n1 2\n3 4\n[wireframe]\n1 2\n",
    "fcsv": "# Markups fiducial file version = 5.6\n# CoordinateSystem = RAS\n"
    "1,1.5,2,3,0,0,0,1,1,1,0,a,,,2,0\n2,4,5,6,0,0,0,1,1,1,0,b,,,3,0\n",
    "pp": '<PickedPoints>\n<point x="1" y="2" z="3" name="a" active="1"/>\n</PickedPoints>\n',
    "pts": "Version 1.0\n2\nS000 1.5 2 3\nS001 9999 9999 9999\n",
    "amira": "# Avizo 3D ASCII 3.0\ndefine Markers 2\nMarkers { float[3] Coordinates } @1\n"
    "@1\n1.5 2 3\n4 5 6\n",
    "merged": "Title\nid;a;;b;\n;x;y;x;y\nA;1,5;2;3;4\nB;5;6;;\n",
    "points": "1.5 2 3\n4 5 6\n7 8 9\n",
}
PIECES = [b"", b"\n", b" ", b",", b";", b"\t", b"=", b'"', b"'", b"-", b"0", b"NA", b"x", b"\xff"]
PIECES += [b"1e999", b"9" * 12, b"[]", b"null", b"\xc2\xb2", b"\0", b"\r", b"\x7f\xff\xff\xff"]
# Files in these are read by a library as a whole, so their errors have no line to name.
WITHOUT_LINES = ("xlsx", "r", "zip", "mrk.json", "pp")


def altered(data, chance):
    for _ in range(chance.choice([1, 1, 2, 4])):
        at, lines = chance.randrange(len(data) + 1), data.split(b"\n")
        line = chance.randrange(len(lines))
        data = chance.choice(
            [
                data[:at],
                data[:at] + chance.choice(PIECES) + data[at + chance.choice([0, 1, 1, 5]) :],
                data[:at] + chance.choice(PIECES) + data[at + 1 :],
                b"\n".join(lines[:line] + lines[line + 1 :]),
                b"\n".join(lines[: line + 1] + lines[line:]),
            ]
        )
    return data


@pytest.mark.parametrize("kind", [*WRITTEN, *TYPED, "r", "zip"])
def test_altered_files_give_data_or_our_error(bones, save, tmp_path, kind):
    if kind in WRITTEN:
        data = write_landmarks(bones[1:], tmp_path / "out", kind)[0].read_bytes()
    elif kind == "zip":
        with zipfile.ZipFile(tmp_path / "out", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("damaged.tps", TYPED["curves"])
        data = (tmp_path / "out").read_bytes()
    else:
        data = TYPED.get(kind, "").encode() or lzma.decompress((R_FILES / "two.RData").read_bytes())
    options = {"item": "raw"} if kind == "r" else {}
    assert len(read_landmarks(save(data, "damaged"), **options))
    chance, refused = random.Random(kind), 0
    for _ in range(120):
        try:
            assert not np.isinf(
                read_landmarks(save(altered(data, chance), "damaged"), **options).coords
            ).any()
        except RemorphError as error:
            refused += 1
            assert "damaged" in str(error)
            whole_file = re.search("is empty|not a text file", str(error))
            assert kind in WITHOUT_LINES or whole_file or re.search(r"line \d", str(error))
    assert refused


@pytest.mark.parametrize(
    "text",
    [
        "LM=2000000000\n1 2\n",
        "LM=20000000\n1 2\n",
        "LM=1\n1 2\nCURVES=999999999\nPOINTS=9999999\n1 2\n",
        "1 100000 100000 0 DIM=2\n1 2\n",
        "1 4000L 12000L 0 DIM=3\n1 2 3\n",
        "[individuals]\n4000\n[landmarks]\n4000\n[dimensions]\n3\n[rawpoints]\n1 2 3\n",
        "Version 1.0\n999999999\nS000 1 2 3\n",
        "# Avizo 3D ASCII 3.0\ndefine Markers 999999999\nMarkers { float[3] Coordinates } @1\n@1\n",
        "id,landmark,x,y,z\n" + "".join(f"s{n},p{n},1,2,3\n" for n in range(5000)),
    ],
    ids=range(9),
)
def test_counts_that_the_file_lacks_cost_no_memory(read, text):
    tracemalloc.start()
    try:
        with pytest.raises(RemorphError, match=r"data\.txt"):
            read(text)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("limit", "value", "name"),
    [
        *(("COORDINATES", 30, name) for name in ("a.tps", "a.nts", "a.txt", "a.csv", "folder")),
        ("SPECIMENS", 2, "a.tps"),
        ("CELLS", 30, "a.xlsx"),
        ("FILE_BYTES", 100, "a.csv"),
        ("UNPACKED_BYTES", 1000, "a.xlsx"),
    ],
)
def test_each_limit_is_enforced(bones, tmp_path, monkeypatch, limit, value, name):
    write_landmarks(bones, tmp_path / name)
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(RemorphError, match=f"{name}.*limit of {value:,}"):
        read_landmarks(tmp_path / name)


def test_packed_files_are_measured_before_they_are_unpacked(read, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.tps", " " * 20_000)
    for data in ((tmp_path / "big.zip").read_bytes(), gzip.compress(bytes(20_000))):
        with pytest.raises(RemorphError, match="unpacked bytes"):
            read(data)
