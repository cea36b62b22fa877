"""The controls, an upload and a download of each notebook but ``reconstruct``."""

import zipfile
from io import BytesIO

import pandas as pd
import pytest
import trimesh

import remorph_nb as rm


@pytest.fixture
def bones_file(tmp_path):
    path = tmp_path / "mine.tps"
    rm.write_landmarks(rm.load_dataset("simulated_femur")[::5].select("1-40"), path)
    return path


def test_inspect(live, bones_file, tmp_path):
    notebook = live("1_inspect.ipynb")
    notebook.type("Or a specimen", "Pan-like_03")
    notebook.shows("Pan-like_03, of simulated femur")
    notebook.upload("Landmarks", bones_file)
    notebook.shows("40 specimens, 40 landmarks")
    notebook.shows("No mirrored specimens")
    notebook.choose("Format", "nts")
    notebook.shows("Format: nts")
    with zipfile.ZipFile(notebook.download("Download")) as archive:
        (name,) = archive.namelist()
        assert name.endswith(".nts")
        assert rm.read_landmarks(archive.extract(name, tmp_path)).shape == (40, 40, 3)


def test_compare(live, bones_file):
    notebook = live("3_compare.ipynb", methods=["re-lr", "tps"], cut_methods=["tps"], tested=5)
    notebook.choose("Scenario", "proximal")
    notebook.shows("Without proximal: simulated femur")
    notebook.choose("Baseline", "re-lr", nth=1)
    notebook.shows("Error as a multiple of re-lr's")
    assert len(pd.read_csv(notebook.download("Download every error"))) == 6 * 2 * 5
    surface = notebook.download("Download the surface").read_bytes()
    assert 300 < trimesh.load(BytesIO(surface), "ply").extents.max() < 600
    notebook.upload("Own bones", bones_file)
    notebook.shows("40 complete specimens of 40 landmarks")
