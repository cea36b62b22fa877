"""One run on simulated fossils: its report, its tables, and the ways to repeat it."""

import json
import re
import shutil
import subprocess
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
import rdata
from bs4 import BeautifulSoup

import remorph_nb as rm
from remorph_nb.case import open_case
from remorph_nb.cli import main
from remorph_nb.geometry.sides import mirror
from remorph_nb.report.methods_text import rounded
from remorph_nb.report.parameters import find_notebook
from remorph_nb.simulation.bones import simulate_bones
from remorph_nb.supplement import Supplement

MANUAL = Path(__file__).parents[2] / "docs" / "first-fossil.md"
IDS = ["007", "<b>left</b>", "knee"]
CHOICES = {"groups": "clade", "taxon": "known", "semilandmarks": "none", "method": "re-lr"}
SHOWN = {"predict": "mass", "level": 0.8, "seed": 3}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Inputs, and in ``results`` what the command made of them. One fossil is of the other side."""
    folder = tmp_path_factory.mktemp("study")
    known = simulate_bones("femur", per_group=5).select("1-60")
    found = simulate_bones("femur", seed=1, per_group=1).select("1-60")[:3]
    coords = found.coords.copy()
    coords[1] = mirror(coords[1])
    coords[:2, found.mask("distal")] = coords[2, found.mask("proximal")] = np.nan
    rm.write_landmarks(known, folder / "known.tps")
    rm.write_landmarks(replace(found, coords=coords, ids=IDS), folder / "found.tps")
    mass = np.linalg.norm(np.ptp(known.coords, axis=1), axis=1) ** 3 / 1e6
    known.metadata[["group"]].set_axis(["clade"], axis=1).assign(mass=mass).to_csv(folder / "m.csv")
    files = [str(folder / name) for name in ("known.tps", "found.tps")]
    options = [f"--{name}={value}" for name, value in CHOICES.items()]
    options += [word for name, value in SHOWN.items() for word in ("-p", name, str(value))]
    with chdir(folder):
        assert main(["reconstruct", *files, "--metadata=m.csv", *options, "--out=results"]) == 0
    return folder


def table(folder, name):
    return pd.read_csv(folder / "results" / f"{name}.csv", dtype={"specimen": str})


def assert_same_results(first, second):
    for name in ("points", "summary", "measurements", "group_probabilities", "rehearsal"):
        assert (first / f"{name}.csv").read_text() == (second / f"{name}.csv").read_text(), name
    assert (first / "methods.txt").read_text() == (second / "methods.txt").read_text()
    draws = [rm.read_landmarks(out / "arrays" / "completions.rds") for out in (first, second)]
    np.testing.assert_array_equal(*draws)


def test_python_gives_what_the_command_gave(folder, tmp_path):
    known = rm.read_landmarks(folder / "known.tps", metadata=folder / "m.csv")
    result = rm.reconstruct(known, rm.read_landmarks(folder / "found.tps"), seed=3, **CHOICES)
    Supplement(result, level=0.8, predict=["mass"]).write(tmp_path)
    assert_same_results(folder / "results", tmp_path)


def test_the_widgets_give_what_the_command_gave(folder, tmp_path, monkeypatch):
    """The live notebook runs, and then its controls are set, as a user would set them."""
    monkeypatch.delenv("REMORPH_STATIC")
    names = {}
    for cell in nbformat.read(find_notebook("reconstruct"), as_version=4).cells:
        tags = cell.metadata.get("tags", ())
        if cell.cell_type == "code" and "live-only" not in tags:
            exec(cell.source, names)
        if "parameters" in tags:
            names |= {"reference": str(folder / "known.tps"), "metadata": str(folder / "m.csv")}
            names |= {"seed": 3, "semilandmarks": "none"}
    assert "removed on purpose" in names["writing"].result.methods_paragraph()

    names["bones"].controls["found"].parts["path"].value = str(folder / "found.tps")
    panels = [names[name] for name in ("assumptions", "completion", "trust", "conclusions")]
    for name, value in (CHOICES | SHOWN).items():
        for panel in panels:
            if name in panel.controls:
                panel.controls[name].value = value
    names["writing"].result.write(tmp_path)
    assert_same_results(folder / "results", tmp_path)


def test_the_settings_repeat_the_run(folder, tmp_path, capsys):
    repeat = ["reconstruct", "--settings=results/settings.json", f"--out={tmp_path}"]
    with chdir(folder):
        assert main(repeat) == 0
        assert_same_results(folder / "results", tmp_path)
        assert "Not as in the run" not in capsys.readouterr().err

        rm.write_landmarks(rm.read_landmarks("found.tps")[2], "fewer.tps")
        assert main([*repeat, "known.tps", "fewer.tps"]) == 0
    assert "Not as in the run that is repeated: fewer.tps" in capsys.readouterr().err
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["knee.svg"]


def test_the_report_is_about_these_fossils(folder):
    page = BeautifulSoup((folder / "results" / "report.html").read_text("utf-8"), "html.parser")
    assert page.h2.text == "Methods" and [heading.text for heading in page("h3")] == IDS
    for kind, tag in (("Figure", "figcaption"), ("Table", "caption")):
        labels = [caption.b.text for caption in page(tag) if caption.b]
        assert labels == [f"{kind} {number + 1}." for number in range(len(labels))] != []
    measurements = table(folder, "measurements")
    for name, section in zip(IDS, page("section"), strict=True):
        own = measurements[measurements["specimen"] == name]
        assert list(own["measurement"]) == ["length", "centroid size", "mass"]
        cells = [cell.text for cell in section("td")]
        assert cells[0] == "Landmark extent"
        np.testing.assert_allclose(np.array(cells[1::3], float), own["estimate"], rtol=1e-3)
    assert list(table(folder, "group_probabilities")["specimen"].unique()) == IDS
    for file in (folder / "results").glob("*.*"):
        assert str(folder) not in file.read_text("utf-8"), f"{file.name} holds a local path"


def test_the_methods_state_the_fossils_own_error_and_cite_what_ran(folder):
    text, summary = (
        (folder / "results" / "methods.txt").read_text("utf-8"),
        table(folder, "summary"),
    )
    stated = re.search(r"expected error of the completed specimens is (\S+) to (\S+)", text)
    errors = summary["expected_error"]
    assert list(map(float, stated.groups())) == pytest.approx([min(errors), max(errors)], rel=0.005)
    assert "Aramendi, J." in text and "Vovk, V." in text
    assert "Gaussian" not in text and "on purpose" not in text
    assert json.loads((folder / "results" / "settings.json").read_text())["groups"] == "clade"


def test_the_arrays_are_geomorphs_and_on_the_references_side(folder):
    known, completed, draws = (
        np.asarray(rdata.read_rds(folder / "results" / "arrays" / f"{name}.rds"))
        for name in ("references", "completed", "completions")
    )
    assert (completed.shape, draws.shape) == ((60, 3, 3), (60, 3, 150))
    first = known[..., 0] - known[..., 0].mean(axis=0)
    assert (np.linalg.det(first.T @ draws.transpose(2, 0, 1)) > 0).all()
    measured = (table(folder, "points")["status"] == "measured").to_numpy().reshape(3, 60).T
    unmoved = (draws.reshape(60, 3, 50, 3) == completed[:, :, None]).all(axis=(1, 2))
    np.testing.assert_array_equal(unmoved, measured)


def recipe(language):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", MANUAL.read_text("utf-8"), re.M | re.S)
    return next(block for block in blocks if "completions.rds" in block)


def pooled_in_python(folder):
    names = {"rm": rm}
    with chdir(folder):
        exec(recipe("python"), names)
    return names["estimate"], names["standard_error"]


def test_the_pooling_recipe_follows_rubins_rules(folder):
    draws = np.asarray(rdata.read_rds(folder / "results" / "arrays" / "completions.rds"))
    sizes = np.sqrt(60 * draws.var(axis=0).sum(axis=0)).reshape(50, 3)
    within, between = sizes.var(axis=1, ddof=1).mean() / 3, sizes.mean(axis=1).var(ddof=1)
    assert between > 0
    expected = sizes.mean(), np.sqrt(within + 1.02 * between)
    assert pooled_in_python(folder) == pytest.approx(expected)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_the_recipe_in_r_agrees(folder):
    command = ["Rscript", "-e", recipe("r") + "cat(estimate, standard_error)"]
    printed = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    assert list(map(float, printed.split()[-2:])) == pytest.approx(pooled_in_python(folder), 1e-5)


def test_a_break_touches_one_fossil_and_real_damage_is_never_called_a_test(folder):
    case = open_case(str(folder / "known.tps"), str(folder / "found.tps"))
    already_lost = np.flatnonzero(case.fossils.missing[0])[0] + 1
    assert case.broken("007", landmarks=str(already_lost)).truth is None

    broken = case.broken("007", landmarks=f"1,{already_lost}")
    changed = broken.fossils.missing != case.fossils.missing
    assert np.argwhere(changed).tolist() == [[0, 0]]
    result = rm.reconstruct(broken.reference, broken.fossils, "mean", semilandmarks="none")
    supplement = Supplement(result, broken, compare=())
    assert (
        "1 of the estimated landmarks had been removed on purpose, from 007 (1)."
        in supplement.methods_paragraph()
    )
    miss = np.linalg.norm(result.coords[0, 0] - case.fossils.coords[0, 0])
    assert supplement.real_error() == pytest.approx(miss)


@pytest.mark.parametrize(
    ("value", "text"), [(0.01049, "0.0105"), (9.996, "10.0"), (12345.6, "12346"), (0.0, "0.00")]
)
def test_numbers_have_three_digits_and_no_exponent(value, text):
    assert rounded(value) == text


def test_a_supplement_in_two_dimensions_with_an_absent_landmark(tmp_path):
    outline = np.array([[0, 0], [4, 0], [5, 2], [4, 5], [1, 6], [-1, 3]])
    bones = rm.LandmarkSet(outline + np.random.default_rng(0).normal(0, 0.1, (13, 6, 2)))
    fossil = replace(bones[0].without("5,6"), absent=np.arange(6)[None] == 5)
    Supplement(rm.reconstruct(bones[1:], fossil)).write(tmp_path)
    assert "We estimated 1 of its 6 points (5)." in (tmp_path / "report.html").read_text("utf-8")
    completed = rm.read_landmarks(tmp_path / "arrays" / "completed.rds")
    assert completed.missing.tolist() == fossil.absent.tolist()
