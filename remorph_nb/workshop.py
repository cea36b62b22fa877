"""Checks for the workshop's exercises. Each returns what is wrong with an answer, or nothing."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import Pipeline

from remorph_nb.errors import unknown
from remorph_nb.geometry.procrustes import Procrustes
from remorph_nb.landmarks import Floats, LandmarkSet
from remorph_nb.reconstruction.result import Reconstruction

_CHECKS: dict[str, Callable[..., str | None]] = {}
_UNANSWERED = "Not answered yet: replace each ... with your code."


class _Unanswered(Exception):
    pass


def check(exercise: str, answer: Any, *given: Any) -> bool:
    """Print whether `answer` is right, and if not, a likely reason. `given` is the data it used."""
    if exercise not in _CHECKS:
        raise unknown("exercise", exercise, _CHECKS)
    try:
        fault = _CHECKS[exercise](_answered(answer), *given)
        verdict = f"Not yet. {fault}" if fault else "Right."
    except _Unanswered:
        verdict = _UNANSWERED
    except Exception as error:  # a student's code can fail in any way
        verdict = f"Not yet. Trying your answer raised {type(error).__name__}: {error}"
    print(f"Exercise {exercise}: {verdict}")
    return verdict == "Right."


def _answered(value: Any) -> Any:
    if value is ...:
        raise _Unanswered
    return value


def _exercise(number: str) -> Callable[[Callable[..., str | None]], None]:
    return lambda function: _CHECKS.update({number: function})


def _diagnosis(value: Any, right: float, slips: dict[float, str], otherwise: str) -> str | None:
    if np.isclose(_answered(value), right, rtol=1e-3).item():
        return None
    return next((text for slip, text in slips.items() if np.isclose(value, slip)), otherwise)


def _random_shapes() -> Floats:
    random = np.random.default_rng(0)
    return random.normal(size=(8, 3)) + random.normal(0, 0.3, (12, 8, 3))


@_exercise("1.1")
def _error(error: Callable[[Floats, Floats], float]) -> str | None:
    slips = {
        4.0: "That is the mean distance. Square the distances before you average them.",
        25.0: "That is the mean square. Take its root.",
        5 / 3**0.5: "You averaged over coordinates. Add x, y and z first, then average landmarks.",
    }
    value = error(np.array([[2.0, 3, 6], [0, 1, 0]]), np.zeros((2, 3)))
    return _diagnosis(value, 5, slips, "Two landmarks that miss by 7 and 1 should give 5.")


@_exercise("1.2")
def _rehearsal(scores: pd.DataFrame) -> str | None:
    if set(scores["method"]) != {"re-lr"} or set(scores["scenario"]) != {"distal"}:
        return "Keep the method re-lr and the region distal, so that the two runs compare."
    return None if "group" in scores else "Each bone still has its own group to learn from."


@_exercise("1.3")
def _coverage(share: float, result: Reconstruction, truth: LandmarkSet) -> str | None:
    inside = np.linalg.norm(result.coords - truth.coords, axis=2) <= result.radius(0.9)
    right = inside[result.estimated].mean()
    slips = {
        inside.mean(): "Measured landmarks cannot miss. Count the estimated ones only.",
        100 * right: "Give a share from 0 to 1, not a percentage.",
    }
    return _diagnosis(share, right, slips, "Compare each miss with its own 90% radius.")


@_exercise("2.1")
def _alignment(align: Callable[[Floats, Floats], tuple[Floats, Floats]]) -> str | None:
    shapes = _random_shapes()
    train, test = _answered(align(shapes[:6], shapes[6:]))
    if not np.allclose(train, align(shapes[:6], shapes[8:])[0]):
        return "The training specimens move when the test specimens change: that is the leak."
    frozen = Procrustes().fit(shapes[:6])
    if not np.allclose(np.vstack([train, test]), frozen.transform(shapes)):
        return "Both sets must be fitted to one mean, that of the training specimens."
    return None


@_exercise("2.2")
def _pipeline(model: Any) -> str | None:
    steps = [step for _, step in model.steps] if isinstance(model, Pipeline) else []
    if len(steps) != 3 or not all(map(isinstance, steps, (Procrustes, SelectKBest))):
        return "Make a pipeline of three steps: alignment, selection, classifier."
    model.fit(_random_shapes(), np.arange(12) % 2)
    return None


@_exercise("2.3")
def _threshold(landmarks: float) -> str | None:
    slips = {
        35.0: "Only 70 of the 100 specimens train.",
        36.0: "That is the answer in 2D.",
        23.0: "Position and rotation take six dimensions away in 3D.",
    }
    return _diagnosis(landmarks, 25, slips, "Solve the equation for p, with k = 3.")


@_exercise("2.4")
def _shuffle(reorder: Callable[[Floats, np.ndarray], Floats]) -> str | None:
    shapes, order = _random_shapes()[:8], np.roll(np.arange(8), 3)
    shuffled = _answered(reorder(shapes, order))
    if np.array_equal(shuffled, shapes[order]):
        return "That reorders the specimens. Landmarks are the second axis."
    same = np.array_equal(shuffled, shapes[:, order])
    return None if same else "Every specimen must get the same order, the one given."


@_exercise("3.1")
def _baseline(share: float, breaks: pd.DataFrame) -> str | None:
    by_break, by_fragment = (
        table["agent"].value_counts(normalize=True).max()
        for table in (breaks, breaks.drop_duplicates("Specimen"))
    )
    slips = {by_break: "That counts breaks. Count each fragment once."}
    return _diagnosis(share, by_fragment, slips, "Give the commonest agent's share, from 0 to 1.")


@_exercise("3.2")
def _split(groups: Any, breaks: pd.DataFrame) -> str | None:
    groups = pd.Series(np.asarray(groups), breaks.index)
    for column, unit in (("Specimen", "fragment"), ("bone", "bone")):
        if groups.groupby(breaks[column]).nunique().max() > 1:
            return f"The breaks of one {unit} can still fall on both sides."
    return "Those groups are too few to split." if groups.nunique() < 5 else None


@_exercise("3.3")
def _share(corrected: Callable[[float, float, float], float]) -> str | None:
    slips = {0.375: "Divide by the gap between the two rates, not by the hit rate."}
    example = "If half are hominin's, a hit rate of 0.8 and 0.2 false alarms count 0.5."
    return _diagnosis(corrected(0.5, 0.8, 0.2), 0.5, slips, example) or _diagnosis(
        corrected(0.3, 0.9, 0.3), 0, {}, "Counting no more than the false alarms should give 0."
    )
