"""The controls, an upload and a download of ``inspect`` and ``compare``."""

import zipfile
from io import BytesIO

import pandas as pd
import pytest
import trimesh
from playwright.sync_api import expect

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
    notebook.run_all()
    notebook.shows("Sizes and sides of mine.tps")
    expect(notebook.control("Landmarks").locator("input")).to_have_value("mine.tps")
    expect(notebook.control("Landmarks")).to_be_in_viewport()
    notebook.choose("Format", "nts")
    notebook.shows("Format: nts")
    with zipfile.ZipFile(notebook.download("Download the copy")) as archive:
        (name,) = archive.namelist()
        assert name.endswith(".nts")
        assert rm.read_landmarks(archive.extract(name, tmp_path)).shape == (40, 40, 3)


def test_compare(live, bones_file, tmp_path):
    quick = {"methods": ["re-lr", "tps"], "cut_methods": ["tps"], "scenarios": ["1-5", "30-40"]}
    notebook = live("3_compare.ipynb", tested=5, **quick)
    notebook.choose("Scenario", "1-5")
    notebook.shows("Without 1-5: simulated femur")

    notebook.upload("Or your bones", bones_file)
    notebook.shows("Press Compare")
    notebook.hides("Without 1-5")
    notebook.hides("Download every error")
    notebook.body.get_by_role("button", name="Compare").click()
    notebook.shows("Without 1-5: mine.tps")
    errors = pd.read_csv(notebook.download("Download every error"))
    assert len(errors) == 2 * 2 * 5
    assert set(errors["specimen"]) < set(rm.read_landmarks(bones_file).ids)

    (tmp_path / "cut.tps").write_text("LM=3\n1 2\n")
    notebook.upload("Or your bones", tmp_path / "cut.tps")
    notebook.shows("cut.tps")
    notebook.hides("mine.tps")
    notebook.hides("Download every error")


def test_the_papers_figures(live):
    notebook = live("3b_paper.ipynb", methods=["tps"], scenarios=["proximal", "distal"], tested=5)
    notebook.choose("Scenario", "proximal", nth=2)
    notebook.shows("fossil-like without proximal")
    notebook.settle()
    surface = notebook.download("Download the surface").read_bytes()
    assert 300 < trimesh.load(BytesIO(surface), "ply").extents.max() < 600
