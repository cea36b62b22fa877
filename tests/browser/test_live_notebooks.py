"""The controls, an upload and a download of each notebook but ``reconstruct``."""

import re
import zipfile
from io import BytesIO

import pandas as pd
import pytest
import trimesh
from playwright.sync_api import expect

import remorph_nb as rm
from remorph_nb import fragments as fr


@pytest.fixture
def bones_file(tmp_path):
    path = tmp_path / "mine.tps"
    rm.write_landmarks(rm.load_dataset("simulated_femur")[::5].select("1-40"), path)
    return path


@pytest.fixture
def fragments_file(tmp_path):
    path = tmp_path / "dig.csv"
    fr.simulate_assemblage(16, seed=1, prefix="DIG").table().to_csv(path, index=False)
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


def test_fragments(live, fragments_file):
    notebook = live("6_fragments.ipynb", repeats=2, network=[8])
    notebook.click_a_point("Simulated splinter")
    expect(notebook.control("Point").locator("input")).to_have_value(re.compile(r".+, .+, .+"))
    notebook.choose("Classifier", "lda")
    notebook.shows("LDA: fragment level, published features")
    notebook.upload("New assemblage", fragments_file)
    notebook.shows("Read from dig.csv")
    notebook.settle()
    predictions = pd.read_csv(notebook.download("Save as CSV", -1))
    assert set(predictions["Specimen"]) == set(pd.read_csv(fragments_file)["Specimen"])


def test_leakage(live, fragments_file):
    notebook = live("7_leakage.ipynb", trials=1, copies=2)
    notebook.shows("Wrong: split by break, 100%")
    notebook.type("Breaks per fragment", "1")
    notebook.shows(re.compile(r"Wrong: split by break, [4-6]\d%"))
    notebook.upload("Table", fragments_file)
    notebook.shows("Predicting agent, with rows grouped by bone")
    notebook.settle()
    assert pd.read_csv(notebook.download("Save as CSV", -1))["split"].nunique() == 2
