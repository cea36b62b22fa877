"""The exercises follow from the solutions, and their checks catch the usual slips."""

import nbformat
import numpy as np
import pytest
from make_exercises import WORKSHOP, exercise
from sklearn.neighbors import NearestCentroid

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


def test_slips_are_explained(capsys):
    bones, breaks = (
        rm.load_dataset("simulated_femur")[::8],
        rm.load_dataset("simulated_assemblage").table(),
    )
    result = rm.reconstruct(bones[3:], bones[:3].without("distal"), "mean")
    inside = np.linalg.norm(result.coords - bones[:3].coords, axis=2) <= result.radius(0.9)
    aligned = rm.Procrustes().fit_transform
    slips = {
        "over coordinates": ("1.1", lambda a, b: np.sqrt(np.mean((a - b) ** 2))),
        "mean distance": ("1.1", lambda a, b: np.linalg.norm(a - b, axis=1).mean()),
        "raised ZeroDivisionError": ("1.1", lambda a, b: 1 / 0),
        "its own group": ("1.2", rm.cross_validate(bones, "distal", ["re-lr"])),
        "estimated ones only": ("1.3", inside.mean(), result, bones[:3]),
        "that is the leak": ("2.1", lambda a, b: np.split(aligned(np.vstack([a, b])), [len(a)])),
        "one mean": ("2.1", lambda a, b: (aligned(a), aligned(b))),
        "three steps": ("2.2", NearestCentroid()),
        "Only 70": ("2.3", (100 - 1 + 6) / 3),
        "reorders the specimens": ("2.4", lambda coords, order: coords[order]),
        "counts breaks": ("3.1", breaks["agent"].value_counts(normalize=True).max(), breaks),
        "one bone": ("3.2", breaks["Specimen"], breaks),
        "too few": ("3.2", breaks["agent"], breaks),
        "should give 0": ("3.3", lambda counted, hits, false_alarms: counted),
    }
    for message, arguments in slips.items():
        assert not check(*arguments)
        assert message in capsys.readouterr().out
