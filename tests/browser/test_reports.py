"""Every report, rendered by the command and opened with the network blocked."""

import pandas as pd
import pytest
from nbformat import v4, write
from playwright.sync_api import expect

import remorph_nb as rm
from remorph_nb.cli import main
from remorph_nb.report.parameters import report_notebooks
from remorph_nb.supplement import Supplement

# Smaller runs draw the same figures; nbval checks the numbers of the default ones.
QUICKER = {
    "reconstruct": {"semilandmarks": "none", "compare": "tps"},
    "compare": {"methods": "gp,re-lr,tps", "tested": "10", "cut_methods": "re-lr,tps"},
    "spatial": {"runs": "20", "n_specimens": "90", "n_landmarks": "10"},
    "fragments": {"repeats": "3"},
    "leakage": {"trials": "1", "copies": "2"},
}
TABLES = {
    "contamination": ("boundary", {"dims", "train_fraction", "slope"}),
    "spatial": ("models", {"model", "rmse", "se"}),
    "fragments": (
        "accuracy",
        {"level", "split", "features", "classifier", "accuracy", "balanced_accuracy", "sd"},
    ),
}
COLOURED_SHARE = """async figure => {
  const picture = new Image();
  picture.src = await Plotly.toImage(figure.querySelector(".plot"), {width: 600, height: 400});
  await picture.decode();
  const context = new OffscreenCanvas(600, 400).getContext("2d");
  context.drawImage(picture, 0, 0);
  const pixels = context.getImageData(0, 0, 600, 400).data;
  let coloured = 0;
  for (let at = 0; at < pixels.length; at += 4) {
    coloured += Math.abs(pixels[at] - pixels[at + 2]) > 8;
  }
  return coloured / (600 * 400);
}"""


def open_report(page, name, folder, **parameters):
    options = [word for pair in parameters.items() for word in ("-p", *pair)]
    assert main(["report", str(name), *options, "--out", str(folder)]) == 0
    page.goto((folder / "report.html").as_uri())


def assert_figures_draw(page, every=1):
    figures = page.locator("figure:has(.plot)").all()
    assert figures
    for number, figure in enumerate(figures, start=1):
        figure.evaluate("figure => figure.scrollIntoView({block: 'center'})")
        expect(figure.locator(".main-svg").first).to_be_visible()
        page.evaluate("queue")
        if number % every == 0:
            assert figure.evaluate(COLOURED_SHARE) > 0, f"figure {number} shows axes at most"
    assert page.problems == []


@pytest.mark.parametrize("name", report_notebooks())
def test_a_report_draws_offline(page, tmp_path, name):
    open_report(page, name, tmp_path, **QUICKER.get(name, {}))
    assert_figures_draw(page)
    assert "$" not in page.locator("main").inner_text(), "a formula is left as TeX"
    assert page.locator("nav li").count() == page.locator("main h2").count() > 1
    if name in TABLES:
        table, columns = TABLES[name]
        assert columns <= set(pd.read_csv(tmp_path / f"{table}.csv"))


def test_twenty_3d_views_and_saving(page, tmp_path):
    source = """
import pandas as pd
import plotly.graph_objects as go
from remorph_nb import widgets as ui
ui.show(ui.Table(pd.DataFrame({"id": ["<img src=x>"], "mm": [1.23456789]}), "sizes"))
for _ in range(20):
    ui.show(go.Figure(go.Scatter3d(x=[0, 1], y=[0, 1], z=[0, 1]), {"template": "none"}))
"""
    write(v4.new_notebook(cells=[v4.new_code_cell(source)]), tmp_path / "own.ipynb")
    open_report(page, tmp_path / "own.ipynb", tmp_path / "out")
    expect(page.locator("pre.code")).to_be_hidden()
    page.get_by_label("Show code").check()
    expect(page.locator("pre.code")).to_be_visible()
    assert_figures_draw(page, every=10)
    assert page.locator("figure .main-svg:first-child").count() <= 16

    def saved(text):
        with page.expect_download() as download:
            page.get_by_text(text).last.click()
        return download.value.path()

    assert saved("Save as PNG").read_bytes().startswith(b"\x89PNG")
    assert saved("Save as SVG").read_bytes().startswith(b"<svg")
    assert pd.read_csv(saved("Save as CSV")).to_numpy().tolist() == [["<img src=x>", 1.23456789]]
    first = page.locator("figure").first
    first.scroll_into_view_if_needed()
    expect(first.locator(".main-svg").first).to_be_visible()
    assert first.evaluate(COLOURED_SHARE) > 0


def test_the_document_prints_its_figures_without_being_scrolled(page, tmp_path):
    bones = rm.load_dataset("simulated_femur").select("1-40")
    result = rm.reconstruct(bones[::12], bones[1:4].without("distal"), "mean")
    page.goto((Supplement(result, compare=()).write(tmp_path) / "report.html").as_uri())
    page.evaluate("queue")
    page.emulate_media(media="print")
    printed = page.locator("figure").filter(visible=True)
    assert printed.count() == 5 == printed.filter(has=page.locator("svg path")).count()
    assert page.locator("nav, button").filter(visible=True).count() == 0
    assert page.problems == []
