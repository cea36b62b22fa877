"""From scans or a table to a share, and the leakage audit, as their users work them."""

import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from splinters import splinter

from remorph_nb import fragments as fr


def press(notebook, label):
    notebook.body.get_by_role("button", name=label, exact=True).click()


def saved_table(notebook, name):
    notebook.settle()
    with notebook.page.expect_download() as download:
        notebook.body.locator(f"a[download='{name}.csv']").click()
    return pd.read_csv(download.value.path())


def test_from_scans_and_tables_to_a_share(live, tmp_path):
    mesh, corners, degrees, lengths = splinter(14, shaft_radius=60)
    with zipfile.ZipFile(tmp_path / "scans.zip", "w") as archive:
        for name in ("A1", "A2"):
            archive.writestr(f"{name}.ply", mesh.copy().apply_scale(0.1).export(None, "ply"))
    notebook = live("6_fragments.ipynb", repeats=2, network=[8])
    notebook.click_a_point("Simulated splinter")
    points = notebook.control("Points").locator("input")
    expect(points).to_have_value(re.compile(r".+, .+, .+"))
    _, y, z = map(float, points.input_value().split(","))
    assert np.hypot(y, z) == pytest.approx(15, abs=0.02)  # the outer surface faces the user

    notebook.upload("Meshes", tmp_path / "scans.zip")
    notebook.shows("Check the mesh's unit")
    notebook.type("Unit of the meshes", "cm")
    notebook.shows(re.compile(r"A1, 7\d.* mm"))
    notebook.type("Points", "; ".join(", ".join(map(str, end)) for end in corners[:2]))
    notebook.shows("Traced, and not yet kept")
    press(notebook, "Keep this break")
    notebook.shows("fragments 1, breaks 1")
    press(notebook, "Propose for all unmeasured")
    notebook.shows("fragments 2, breaks 6")
    saved = tmp_path / "breaks.csv"
    saved.write_bytes(notebook.download("Save the list").read_bytes())
    first = fr.read_assemblage(saved).breaks.loc["A1", 1]
    assert first["ArcLength"] == pytest.approx(lengths[0], rel=0.03)
    assert first["Mean"] == pytest.approx(degrees[0], abs=2)

    press(notebook, "Remove")
    notebook.shows("fragments 1, breaks 5")
    notebook.upload("Reopen a list", saved)
    notebook.shows("fragments 2, breaks 6")
    notebook.shows("Measured on 2 scans")
    assert list(saved_table(notebook, "predictions")["Specimen"]) == ["A1", "A2"]

    dig = fr.simulate_assemblage(16, seed=1, prefix="DIG")
    dig.table().to_csv(tmp_path / "dig.csv", index=False)
    notebook.upload("New assemblage", tmp_path / "dig.csv")
    notebook.shows("Read from dig.csv")
    share = saved_table(notebook, "share").iloc[0]
    assert share["low_95"] < (dig.fragments["agent"] == "hominin").mean() < share["high_95"]
    assert (share["assemblage"], share["reference"]) == ("dig.csv", "simulated assemblage")
    notebook.type("Unit of its lengths", "cm")
    notebook.shows("No share of hominin can be stated")
    assert np.isnan(saved_table(notebook, "share")["share"].item())

    firsts = dig.fragments.drop_duplicates("bone").groupby("agent").head(6).index
    dig.subset(dig.fragments.index.isin(firsts)).table().to_csv(tmp_path / "few.csv", index=False)
    notebook.type("New assemblage", "")
    press(notebook, "Start a new list")
    notebook.upload("Reference", tmp_path / "few.csv")
    notebook.shows("Press Run the tests")
    expect(notebook.body.locator("a[download='accuracy.csv']")).to_be_hidden()
    press(notebook, "Run the tests")
    notebook.shows("The paper's protocol on few.csv")
    notebook.shows(re.compile("too small to set fragments aside|not clearly better than chance"))
    notebook.settle()


def test_leakage(live, tmp_path):
    random, owners = np.random.default_rng(0), np.repeat(np.arange(60), 5)
    noise = pd.DataFrame(random.random((60, 3))[owners], columns=["Length", "Width", "Depth"])
    noise = noise.assign(Agent=np.where(owners < 30, "hominin", "hyena"), Inv=1000 + 7 * owners)
    noise.assign(Fragment=np.arange(300)).to_csv(tmp_path / "rows.csv", index=False)
    noise.assign(**{"Specimen ID": owners}).to_csv(tmp_path / "sound.csv", index=False)
    notebook = live("7_leakage.ipynb", trials=1, copies=2)
    notebook.shows("Wrong: split by break, 100%")
    notebook.type("Breaks per fragment", "1")
    notebook.shows(re.compile(r"Wrong: split by break, [4-6]\d%"))
    notebook.upload("Table", tmp_path / "rows.csv")
    notebook.shows("Do not report these scores. Fragment differs on every row")
    notebook.upload("Table", tmp_path / "sound.csv")
    notebook.shows("Predicting Agent, with rows grouped by Specimen ID (sound.csv)")
    notebook.shows("Inv (runs in order of class")
    scores = saved_table(notebook, "splits").groupby("split")["accuracy"].max()
    assert scores["wrong_split_by_row"] > 90 and scores["split_by_group"] < 65
