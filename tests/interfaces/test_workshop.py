"""The exercises follow from the solutions, and their checks catch the usual slips."""

import nbformat
import numpy as np
import pandas as pd
import pytest
from make_exercises import WORKSHOP, exercise
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import Pipeline, make_pipeline

import remorph_nb as rm
from remorph_nb.workshop import check


@pytest.mark.parametrize("path", sorted(WORKSHOP.glob("solutions/*.ipynb")), ids=lambda p: p.stem)
def test_exercises_are_current_and_only_the_solutions_pass(path):
    solved, given = (nbformat.read(each, as_version=4) for each in (path, WORKSHOP / path.name))
    assert [cell.source for cell in given.cells] == [cell.source for cell in exercise(path).cells]
    solved, given = nbformat.writes(solved), nbformat.writes(given)
    count = solved.count("### Exercise")
    assert count == solved.count(": Right.") == given.count("Not answered") == given.count(">Hint<")
    assert "# solution" not in given


@pytest.fixture
def marks(capsys):
    """Assert that the `right` answers pass, and that each `wrong` one gets its own reason."""

    def mark(number, right, wrong, *given):
        for answer in right:
            assert check(number, answer, *given), capsys.readouterr().out
        for reason, answer in [*wrong, ("Not answered", ...), ("`return`", None)]:
            capsys.readouterr()
            assert not check(number, answer, *given), reason
            assert reason in capsys.readouterr().out

    return mark


def test_error(marks):
    right = [
        lambda a, b: np.sqrt(((a - b) ** 2).sum(axis=1).mean()),
        lambda a, b: np.linalg.norm(b - a) / len(a) ** 0.5,
        lambda a, b: round(float(np.sqrt(3 * np.mean((a - b) ** 2))), 2),
    ]
    wrong = [
        ("over coordinates", lambda a, b: np.sqrt(np.mean((a - b) ** 2))),
        ("over landmarks", lambda a, b: np.sqrt(((a - b) ** 2).sum(axis=0).mean())),
        ("mean distance", lambda a, b: np.linalg.norm(a - b, axis=1).mean()),
        ("Take its root", lambda a, b: ((a - b) ** 2).sum(axis=1).mean()),
        ("Take their mean", lambda a, b: np.linalg.norm(a - b)),
        (".mean()", lambda a, b: np.sqrt(((a - b) ** 2).sum(axis=1))),
        ("`return`", lambda a, b: None),
        ("Not answered", lambda a, b: ...),
        ("should give 5", lambda a, b: 5),
        ("should give 5", lambda a, b: np.sqrt((a**2).sum(axis=1).mean())),
        ("raised ZeroDivisionError", lambda a, b: 1 / 0),
    ]
    marks("1.1", right, wrong)


def test_rehearsal(marks):
    bones = rm.load_dataset("simulated_femur")
    species = bones.metadata["group"]

    def rehearse(groups, sample=bones, method="re-lr"):
        return rm.cross_validate(sample, "distal", [method], groups=groups, n_jobs=1)

    by_sex = rehearse("sex")
    right = [rehearse("group"), rehearse(pd.factorize(species)[0]).sort_values("error_in_place")]
    wrong = [
        ("its own group", rehearse(None, bones[::8])),
        ("not the species", by_sex),
        ("not the species", rehearse(np.arange(len(bones)) % 4)),
        ("cross_validate itself", by_sex.assign(group=species.to_numpy())),
        ("all of the bones", rehearse("group", bones[::8])),
        ("Keep the method", rehearse("group", bones[::8], "tps")),
        ("whole table", right[0]["error_in_place"].median()),
        ("whole table", "group"),
    ]
    marks("1.2", right, wrong)


def test_coverage(marks):
    bones = rm.load_dataset("simulated_femur")[::4]
    truth = bones[::5]
    result = rm.reconstruct(bones[np.arange(50) % 5 > 0], truth.without("distal"), "mean")
    truth.coords[0] += 100  # so that some estimates surely miss
    inside = np.linalg.norm(result.coords - truth.coords, axis=2) <= result.radius(0.9)
    held = inside[result.estimated]
    wrong = [
        ("estimated ones only", inside.mean()),
        (".mean()", held),
        ("Call it", held.mean),
        ("their number", held.sum()),
        ("outside", (~held).mean()),
        ("percentage", 100 * held.mean()),
        ("its own 90% radius", 0.123),
    ]
    marks("1.3", [held.mean(), sum(held) / len(held), round(held.mean(), 2)], wrong, result, truth)


def test_alignment(marks):
    def frozen(**options):
        return lambda a, b: [rm.Procrustes(**options).fit(a).transform(each) for each in (a, b)]

    aligned = rm.Procrustes().fit_transform
    wrong = [
        ("that is the leak", lambda a, b: np.split(aligned(np.vstack([a, b])), [len(a)])),
        ("that is the leak", lambda a, b: frozen()(b, a)[::-1]),
        ("one mean", lambda a, b: (aligned(a), aligned(b))),
        ("one mean", lambda a, b: (aligned(a), b)),
        ("one mean", lambda a, b: (a, b)),
        ("training specimens first", lambda a, b: frozen()(a, b)[::-1]),
        ("from `transform`", lambda a, b: (rm.Procrustes().fit(a), rm.Procrustes().fit(b))),
        ("two arrays", lambda a, b: aligned(a)),
        ("`return`", lambda a, b: None),
    ]
    marks("2.1", [frozen(), frozen(flatten=True), frozen(scale=False), frozen(robust=True)], wrong)


def test_pipeline(marks):
    align, select, classify = rm.Procrustes(flatten=True), SelectKBest(k=10), NearestCentroid()
    right = [
        make_pipeline(align, select, classify),
        Pipeline([("a", align), ("b", SelectKBest()), ("c", classify)]),
    ]
    wrong = [
        ("no classifier", make_pipeline(align, select, LinearRegression())),
        ("no classifier", make_pipeline(align, select, "passthrough")),
        ("keep k=10", make_pipeline(align, select, DummyClassifier())),
        ("keep k=10", make_pipeline(align, SelectKBest(k="all"), classify)),
        ("flatten=True", make_pipeline(rm.Procrustes(), select, classify)),
        ("parentheses", make_pipeline(align, select, NearestCentroid)),
        ("in this order", make_pipeline(select, align, classify)),
        ("three steps", make_pipeline(select, classify)),
        ("three steps", classify),
    ]
    marks("2.2", right, wrong)


def test_threshold(marks):
    wrong = [
        ("Only 70", (100 - 1 + 6) / 3),
        ("in 2D", (70 - 1 + 3) / 2),
        ("m - 1", (70 + 6) / 3),
        ("its sign", (70 - 1 - 6) / 3),
        ("the text '25'", "25"),
        ("not a list", [25]),
        ("Solve", 24),
    ]
    marks("2.3", [25, (70 - 1 + 6) / 3, np.int64(25)], wrong)


def test_reordering(marks):
    right = [
        lambda coords, order: coords[:, order],
        lambda coords, order: np.take(coords, order, axis=1),
        lambda coords, order: np.array([specimen[order] for specimen in coords]),
    ]
    wrong = [
        ("reorders the specimens", lambda coords, order: coords[order]),
        ("x, y and z", lambda coords, order: coords[:, :, order]),
        ("inverse", lambda coords, order: coords[:, np.argsort(order)]),
        ("same shape", lambda coords, order: coords[0, order]),
        ("the one given", lambda coords, order: coords),
        ("the one given", lambda coords, order: np.roll(coords, -1, axis=1)),
        ("`return`", lambda coords, order: None),
    ]
    marks("2.4", right, wrong)


def test_baseline_and_split(marks):
    assemblage = rm.load_dataset("simulated_assemblage")
    breaks, agents = assemblage.table(), assemblage.fragments["agent"]
    shares = agents.value_counts(normalize=True)
    wrong = [
        ("counts breaks", breaks["agent"].value_counts(normalize=True).max()),
        (".max()", shares),
        ("a number is asked for", shares.idxmax()),
        ("rarest", shares.min()),
        ("their number", agents.value_counts().max()),
        ("percentage", round(100 * shares.max())),
    ]
    marks("3.1", [shares.max(), shares.iloc[0], float(f"{shares.max():.2f}")], wrong, breaks)
    codes = pd.factorize(breaks["bone"])[0]
    wrong = [
        ("breaks['bone']", "bone"),
        ("one fragment", breaks["BreakNo"]),
        ("one bone", breaks["Specimen"]),
        ("too few", breaks["agent"]),
        ("too few", codes % 7),
        ("one column", assemblage.fragments["bone"]),
        ("one column", breaks[["bone", "Specimen"]]),
    ]
    marks("3.2", [breaks["bone"], list(breaks["bone"]), codes], wrong, breaks)


def test_corrected_share(marks):
    right = [
        lambda q, s, f: (q - f) / (s - f),
        lambda q, s, f: (f - q) / (f - s),
        lambda q, s, f: np.clip((q - f) / (s - f), 0, 1),
    ]
    wrong = [
        ("not by the hit rate", lambda q, s, f: (q - f) / s),
        ("off the count", lambda q, s, f: q / (s - f)),
        ("parentheses", lambda q, s, f: q - f / (s - f)),
        ("parentheses", lambda q, s, f: (q - f) / s - f),
        ("did not break", lambda q, s, f: (s - q) / (s - f)),
        ("should be 0.25", lambda q, s, f: q),
        ("should be 0.7", lambda q, s, f: 0.25),
        ("`return`", lambda q, s, f: None),
    ]
    marks("3.3", right, wrong)


def test_surface_error(marks):
    gaps, lost = np.array([0.1, -0.1, 2.0, -5.0]), np.array([False, False, True, True])
    wrong = [
        ("estimated vertices only", 1.8),
        ("cancel", -1.5),
        ("measured vertices", 0.1),
        ("their sum", 7.0),
        (".mean()", np.abs(gaps[lost])),
    ]
    marks("4.1", [3.5], wrong, gaps, lost)
