"""``contamination``, ``spatial`` and the workshop, as a user with their own bones meets them."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from live_notebook import LiveNotebook
from playwright.sync_api import expect

import remorph_nb as rm


@pytest.fixture
def files(tmp_path):
    """Forty femora, the last four being repeats; a scaled copy; and a table as Excel saves it."""
    bones = rm.load_dataset("simulated_femur")[::5].select("1-40")
    bones = replace(bones, metadata=pd.DataFrame())
    rm.write_landmarks(bones, tmp_path / "mine.tps")
    scaled = replace(bones, coords=rm.Procrustes().fit_transform(bones))
    rm.write_landmarks(scaled, tmp_path / "scaled.tps")
    about = {
        "id": bones.ids,
        "individual": [*range(36), 10, 11, 12, 13],
        "sex": ["NA", "?", "M?", "F", *"FM" * 18],
        "mass": ["NA", *(f"{mass:.2f}".replace(".", ",") for mass in np.linspace(20.5, 90, 39))],
    }
    pd.DataFrame(about).to_csv(tmp_path / "about.csv", sep=";", index=False)
    return tmp_path


def overprinted(plot):
    """The titles of a plot that run into one another, or off the plot."""
    script = """plot => [plot, ...plot.querySelectorAll('.gtitle, .annotation-text')].map(
        part => ({text: part.textContent, ...part.getBoundingClientRect().toJSON()}))"""
    whole, *titles = plot.evaluate(script)
    assert titles
    return [title["text"] for title in titles if title["right"] > whole["right"]] + [
        (a["text"], b["text"])
        for a, b in combinations(titles, 2)
        if max(a["left"], b["left"]) < min(a["right"], b["right"])
        and max(a["top"], b["top"]) < min(a["bottom"], b["bottom"])
    ]


def test_contamination(live, files):
    notebook = live("4_contamination.ipynb")
    notebook.choose("Dimensions", "3")
    notebook.toggle("Let negative sizes mirror")
    notebook.shows("makes its specimen a mirror image")
    notebook.type("Size noise", "0")
    notebook.shows("None of the 60 size factors is negative")
    notebook.type("Points", "40")
    notebook.shows("the stiff fit for “line”")
    notebook.type("Training share", "0.5")
    notebook.shows("the threshold predicts 0.250 and the paper 0.333. It favours the threshold")

    notebook.upload("Landmarks", files / "scaled.tps", nth=-1)
    notebook.shows("scaled to one size")
    notebook.hides("has no clear effect")
    notebook.upload("Landmarks", files / "mine.tps", nth=-1)
    notebook.shows("With 28 of its 40 specimens for training")
    notebook.upload("Metadata", files / "about.csv")
    notebook.shows("40 specimens of 36 individuals")
    notebook.choose("Target", "sex")
    notebook.shows("The target is sex: F (19), M (18). There are 37 specimens of 33 individuals")
    notebook.shows("Left out 3, for lack of a known sex")
    notebook.choose("Target", "mass")
    notebook.shows("a number from 20.5 to 90")
    notebook.type("Components (0: none)", "5")
    notebook.shows(re.compile("Aligning before the split .* Running the PCA before the split"))
    table = pd.read_csv(notebook.download("Save as CSV", -1), index_col="pipeline")
    assert table.loc["contaminated PCA", "difference"] != table.loc["contaminated", "difference"]
    notebook.settle()

    notebook.page.evaluate("jupyterapp.shell.collapseLeft()")
    notebook.page.set_viewport_size({"width": 620, "height": 1000})
    for title in ("Simulated fits", "ΔRMSE / its s.e.", "Other settings"):
        plot = notebook.plot(title)
        expect(plot.locator(".main-svg").first).to_have_attribute(
            "width", re.compile(r"^[345]\d\d\b")
        )
        assert overprinted(plot) == []


def test_spatial(live, files):
    notebook = live("5_spatial.ipynb", runs=5, epochs=10, n_specimens=40, n_landmarks=8)
    notebook.shows("Better than ridge: smoothing")
    notebook.type("Noise smoothness", "0.5")
    notebook.shows(re.compile(r"Better than ridge: [^.]*sharpening"))
    notebook.upload("Landmarks", files / "mine.tps")
    notebook.upload("Metadata", files / "about.csv")
    notebook.shows("40 specimens of 36 individuals")
    notebook.choose("Target", "sex")
    notebook.shows("sex is not a number")
    notebook.choose("Target", "mass")
    notebook.shows("39 specimens of 35 individuals")
    notebook.shows(re.compile(r"mine.*: RMSE of mass, 10 splits"))
    notebook.settle()
    assert "ridge" in set(pd.read_csv(notebook.download("Save as CSV", -1))["model"])


def test_workshop(page, server):
    notebook = LiveNotebook(page, server, "workshop/2_contamination.ipynb")
    notebook.shows("Exercise 2.2: Not answered yet")
    editor = notebook.body.locator(".cm-content", has_text='check("2.2"')
    replies = {"LinearRegression()": "is no classifier", "NearestCentroid()": "2.2: Right."}
    for classifier, reply in replies.items():
        editor.locator(".cm-line").first.click(position={"x": 2, "y": 5})
        page.keyboard.press("Home")
        page.keyboard.press("Shift+End")
        steps = f"rm.Procrustes(flatten=True), SelectKBest(k=10), {classifier}"
        page.keyboard.insert_text(f"model = make_pipeline({steps})")
        page.keyboard.press("Control+Enter")
        notebook.shows(reply)
    notebook.shows(re.compile(r"Everything inside the fold: [45]\d%"))
    assert page.problems == []
    page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
