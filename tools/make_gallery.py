"""Draw each notebook's main figures into docs/images/gallery, and write docs/gallery.md.

Usage: ``python tools/make_gallery.py [NOTEBOOK...]``, with names such as ``3_compare``; by default
all. It needs Chromium, as the browser tests do.
"""

import os
import re
import shutil
import sys
from base64 import b64decode
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image
from playwright.sync_api import sync_playwright
from plotly.offline import get_plotlyjs

from remorph_nb.report.kernel import execute
from remorph_nb.widgets.items import PLOTLY

ROOT = Path(__file__).parents[1]
IMAGES = "images/gallery"
WIDTH, COLOURS = 860, 256
INTRODUCTION = """# Gallery

The main figures of each notebook, as it starts: on **simulated** data. In JupyterLab or in a report
they can be turned and zoomed. `python tools/make_gallery.py` writes this page and its images.
"""
# By notebook, a pattern that finds a figure's title, and its caption. The last match is drawn.
FIGURES = {
    "1_inspect": {
        "^Gaps in": "The gaps in a sample.",
        ", of simulated": "Two swapped landmarks, and where their neighbours would put them.",
    },
    "2_reconstruct": {
        "estimated of": "A completed femur, with a 90% region round each estimate.",
        "^Rehearsal": "The errors when the references suffer the same damage.",
        "^Plausible": "Plausible completions among the references' shapes.",
    },
    "3_compare": {
        "^What is estimated": "The recognised semilandmarks, and what a scenario removes.",
        "^Paired": "Each method's error on the same specimens, as a multiple of the spline's.",
        "both protocols": "The error on a fragment, and under the paper's protocol.",
        "^Cut from": "The error as ever more of the bone is lost.",
    },
    "3b_paper": {
        "^True and reconstructed, in shape": "How reconstruction moves specimens in shape space.",
        "completed by": "Where a completed surface departs from the original.",
    },
    "4_contamination": {
        "^Simulated 2D shapes, least squares$": "Aligning before the split, and after it.",
        "^Telling apart": "Which steps leak when they are run before the split.",
    },
    "5_spatial": {"^The controls": "A convolution over landmarks beside its controls."},
    "6_fragments": {
        "^Simulated splinter": "A break's angle, measured by the virtual goniometer.",
        "^The paper's protocol": "The accuracy of each classifier.",
    },
    "7_leakage": {"noise": "Two wrong protocols learn from pure noise, and the right one cannot."},
    "8_scans": {
        "estimated parts": "A scanned fragment, completed without landmarks.",
        "^Error of": "How far that surface lies from the true one.",
    },
}


def main_figures(name: str) -> dict[str, Any]:
    """Run a notebook, and return its chosen figures by the name of their image."""
    with TemporaryDirectory() as folder:
        notebook = execute(ROOT / "notebooks" / f"{name}.ipynb", {}, Path(folder) / "run.ipynb", {})
    outputs = (out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", ()))
    figures = [output[PLOTLY] for output in outputs if PLOTLY in output]
    chosen = {}
    for number, pattern in enumerate(FIGURES[name], start=1):
        found = [f for f in figures if re.search(pattern, f["layout"]["title"]["text"])]
        if not found:
            sys.exit(f"No figure of {name} has a title like {pattern!r}.")
        chosen[f"{name}_{number}.png"] = found[-1]
    return chosen


def draw(figures: dict[str, Any]) -> None:
    (ROOT / "docs" / IMAGES).mkdir(exist_ok=True)
    with sync_playwright() as playwright:
        chromium = os.environ.get("REMORPH_CHROMIUM") or shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.add_script_tag(content=get_plotlyjs())
        for file, figure in figures.items():
            size = {"width": WIDTH, "height": figure["layout"]["height"]}
            url = page.evaluate("([figure, size]) => Plotly.toImage(figure, size)", [figure, size])
            image = Image.open(BytesIO(b64decode(url.partition(",")[2]))).convert("RGB")
            small = image.quantize(COLOURS, Image.Quantize.MAXCOVERAGE)
            small.save(ROOT / "docs" / IMAGES / file, optimize=True)


def gallery_page() -> str:
    parts = [INTRODUCTION]
    for name, figures in FIGURES.items():
        parts.append(f"## [{name}](../notebooks/{name}.ipynb)\n")
        for number, caption in enumerate(figures.values(), start=1):
            parts.append(f"{caption}\n\n![{caption}]({IMAGES}/{name}_{number}.png)\n")
    return "\n".join(parts)


if __name__ == "__main__":
    for name in sys.argv[1:] or FIGURES:
        draw(main_figures(name))
    (ROOT / "docs" / "gallery.md").write_text(gallery_page(), encoding="utf-8")
