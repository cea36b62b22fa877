"""Checks for the workshop's exercises. Each returns what is wrong with an answer, or nothing."""

from collections.abc import Callable
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from sklearn.base import is_classifier
from sklearn.feature_selection import SelectKBest
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import Pipeline

import remorph_nb as rm
from remorph_nb.errors import unknown
from remorph_nb.landmarks import Floats, Indices

_CHECKS: dict[str, Callable[..., str | None]] = {}
_UNANSWERED = "Not answered yet: replace each ... with your code."
_PERCENTAGE = "Give a share from 0 to 1, not a percentage."


class _Verdict(Exception):
    """Ends a check early."""


def check(exercise: str, answer: Any, *given: Any) -> bool:
    """Print whether `answer` is right, and if not, a likely reason. `given` is the data it used."""
    if exercise not in _CHECKS:
        raise unknown("exercise", exercise, _CHECKS)
    try:
        fault = _CHECKS[exercise](_answered(answer), *given)
        verdict = f"Not yet. {fault}" if fault else "Right."
    except _Verdict as early:
        verdict = str(early)
    except Exception as error:  # a student's code can fail in any way
        verdict = f"Not yet. Trying your answer raised {type(error).__name__}: {error}"
    print(f"Exercise {exercise}: {verdict}")
    return verdict == "Right."


def _answered(value: Any) -> Any:
    if value is ...:
        raise _Verdict(_UNANSWERED)
    if value is None:
        raise _Verdict("Not yet. That gives None. A function hands back its result with `return`.")
    return value


def _exercise(number: str) -> Callable[[Callable[..., str | None]], None]:
    return lambda function: _CHECKS.update({number: function})


def _diagnosis(
    value: Any, right: float, slips: dict[float, str], otherwise: str, if_several: str = ""
) -> str | None:
    """What is wrong with an answer that should be one number. It may be rounded to two decimals."""
    if callable(_answered(value)):
        return "That is a function, not its result. Call it, with ()."
    if isinstance(value, str):
        return f"That is the text {value!r}, and a number is asked for."
    if np.size(value) > 1:
        return f"That is {np.size(value)} values, and one is asked for. {if_several}".strip()
    if not isinstance(value, Real):
        return f"Give the number itself, not a {type(value).__name__} that holds it."
    # An exact match with a slip counts for more than a rounded match with the right answer.
    for decimals, (known, fault) in product((9, 4, 3, 2), [(right, None), *slips.items()]):
        if np.isclose(float(value), round(known, decimals), rtol=1e-6):
            return fault
    return otherwise


def _same_groups(first: Any, second: Any) -> bool:
    """Whether two labellings divide the rows alike, whatever they call the groups."""
    return np.array_equal(*(pd.factorize(np.asarray(labels))[0] for labels in (first, second)))


def _random_shapes() -> Floats:
    random = np.random.default_rng(0)
    return random.normal(size=(8, 3)) + random.normal(0, 0.3, (12, 8, 3))


@_exercise("1.1")
def _error(error: Callable[[Floats, Floats], float]) -> str | None:
    for estimate, truth in (_random_shapes()[:2], _random_shapes()[2:4, :5]):
        distances = np.linalg.norm(estimate - truth, axis=1)
        right = np.sqrt(np.mean(distances**2))
        total = right * len(truth) ** 0.5
        slips = {
            distances.mean(): "That is the mean distance. Square the distances, then average.",
            right**2: "That is the mean square. Take its root.",
            total: "That adds the squared distances up. Take their mean.",
            total / 3**0.5: "You added over landmarks. Add x, y and z instead, with axis=1.",
            right / 3**0.5: "You averaged over coordinates. Add x, y and z first, then average.",
        }
        example = "Two landmarks that miss by 7 and 1 should give 5."
        if_several = "Average over the landmarks with .mean(), before you take the root."
        if fault := _diagnosis(error(estimate, truth), right, slips, example, if_several):
            return fault
    return None


@_exercise("1.2")
def _rehearsal(scores: Any) -> str | None:
    if not (isinstance(scores, pd.DataFrame) and {"specimen", "error_in_place"} <= set(scores)):
        return "Give the whole table that rm.cross_validate returns."
    if set(scores["method"]) != {"re-lr"} or set(scores["scenario"]) != {"distal"}:
        return "Keep the method re-lr and the region distal, so that the two runs compare."
    if "group" not in scores:
        return "Each bone still has its own group to learn from."
    right = rm.cross_validate(rm.load_dataset("simulated_femur"), "distal", ["re-lr"], "group")
    if sorted(scores["specimen"]) != sorted(right["specimen"]):
        return "Test all of the bones, so that the two runs compare."
    scores = scores.set_index("specimen").loc[right["specimen"]]
    if not _same_groups(scores["group"], right["group"]):
        return "Those folds are not the species. Hold out the whole of one `group` at a time."
    if not np.allclose(scores["error_in_place"], right["error_in_place"], rtol=1e-3):
        return "Give the groups to rm.cross_validate itself, and change no other setting."
    return None


@_exercise("1.3")
def _coverage(share: Any, result: Any, truth: rm.LandmarkSet) -> str | None:
    inside = np.linalg.norm(result.coords - truth.coords, axis=2) <= result.radius(0.9)
    right = inside[result.estimated].mean()
    slips = {
        inside.mean(): "Measured landmarks cannot miss. Count the estimated ones only.",
        (inside & result.estimated).mean(): "Divide by the number of estimated landmarks only.",
        inside[result.estimated].sum(): "That is their number. Give their share.",
        1 - right: "That is the share outside the radius.",
        100 * right: _PERCENTAGE,
    }
    otherwise = "Compare each estimated landmark's miss with its own 90% radius."
    return _diagnosis(share, right, slips, otherwise, "Their .mean() is the share.")


@_exercise("2.1")
def _alignment(align: Callable[[Floats, Floats], Any]) -> str | None:
    shapes = _random_shapes()
    pair = _answered(align(shapes[:7].copy(), shapes[7:].copy()))
    if not (isinstance(pair, tuple | list) and len(pair) == 2):
        return "Return two arrays: the training specimens, then the test specimens."
    if [np.size(_answered(part)) for part in pair] != [shapes[:7].size, shapes[7:].size]:
        return "Return the aligned coordinates from `transform`, the training specimens first."
    if not np.allclose(pair[0], align(shapes[:7].copy(), shapes[9:].copy())[0]):
        return "The training specimens move when the test specimens change: that is the leak."
    # Distances between all points leave the frame, and the layout of the arrays, to the student.
    distances = pdist(np.concatenate([np.reshape(part, (-1, 3)) for part in pair]))
    for scale, robust in product((True, False), repeat=2):
        right = rm.Procrustes(scale, robust).fit(shapes[:7]).transform(shapes)
        if np.allclose(distances, pdist(right.reshape(-1, 3))):
            return None
    return "Both sets must be fitted to one mean, that of the training specimens."


@_exercise("2.2")
def _pipeline(model: Any) -> str | None:
    steps = [step for _, step in model.steps] if isinstance(model, Pipeline) else []
    if any(isinstance(step, type) for step in steps):
        return "Each step needs its parentheses, as in NearestCentroid()."
    if len(steps) != 3 or not all(map(isinstance, steps, (rm.Procrustes, SelectKBest))):
        return "Make a pipeline of three steps, in this order: alignment, selection, classifier."
    alignment, selection, classifier = steps
    if not alignment.flatten:
        return "The selection needs a row per specimen. Give the alignment flatten=True."
    if isinstance(classifier, str | None) or not is_classifier(classifier):
        return f"{classifier} is no classifier, so its score would not be an accuracy."
    if selection.k != 10 or not isinstance(classifier, NearestCentroid):
        return "That has no leak. But keep k=10 and NearestCentroid, so that the scores compare."
    model.fit(_random_shapes(), np.arange(12) % 2)
    return None


@_exercise("2.3")
def _threshold(landmarks: Any) -> str | None:
    slips = {
        35.0: "Only 70 of the 100 specimens train.",
        36.0: "That is the answer in 2D.",
        75.0: "That is the number of coordinates. Each landmark has three.",
        76 / 3: "The left side is m - 1, since the intercept fits one specimen.",
        23.0: "Position and rotation take six dimensions away in 3D.",
        21.0: "The 6 changes its sign when it moves to the left side.",
    }
    return _diagnosis(landmarks, 25, slips, "Solve the equation for p, with m = 70 and k = 3.")


@_exercise("2.4")
def _shuffle(reorder: Callable[[Floats, Indices], Floats]) -> str | None:
    # In a cube the order fits every axis, so that a wrong axis can be named.
    cube, order = _random_shapes()[:3, :3], np.array([1, 2, 0])
    shuffled = _answered(reorder(cube.copy(), order))
    slips = {
        "That reorders the specimens. Landmarks are the second axis.": cube[order],
        "That reorders x, y and z. Landmarks are the second axis.": cube[..., order],
        "That is the inverse order. Landmark order[0] should come first.": cube[:, order.argsort()],
    }
    if np.shape(shuffled) != cube.shape:
        return "Return an array of the same shape: specimens × landmarks × dimensions."
    for fault, slip in slips.items():
        if np.array_equal(shuffled, slip):
            return fault
    shapes, order = _random_shapes(), np.random.default_rng(0).permutation(8)
    same = np.array_equal(reorder(shapes.copy(), order), shapes[:, order])
    return None if same else "Every specimen must get the same order, the one given."


@_exercise("3.1")
def _baseline(share: Any, breaks: pd.DataFrame) -> str | None:
    by_break, by_bone, by_fragment = (
        table["agent"].value_counts(normalize=True)
        for table in (breaks, breaks.drop_duplicates("bone"), breaks.drop_duplicates("Specimen"))
    )
    right = by_fragment.max()
    slips = {
        by_break.max(): "That counts breaks. Count each fragment once.",
        by_bone.max(): "That counts bones. Count each fragment once.",
        by_fragment.min(): "That is the share of the rarest agent.",
        right * breaks["Specimen"].nunique(): "That is their number. Give their share.",
        100 * right: _PERCENTAGE,
        round(100 * right): _PERCENTAGE,
    }
    otherwise = "Give the commonest agent's share of the fragments."
    return _diagnosis(share, right, slips, otherwise, "Take the greatest share, with .max().")


@_exercise("3.2")
def _split(groups: Any, breaks: pd.DataFrame) -> str | None:
    if isinstance(groups, str):
        return f"That is a name. Give the column's values, as in breaks[{groups!r}]."
    if np.shape(groups) != (len(breaks),):
        return f"Give one column of `breaks`, with a value for each of its {len(breaks)} rows."
    groups = pd.Series(np.asarray(groups), breaks.index)
    for column, unit in (("Specimen", "fragment"), ("bone", "bone")):
        if groups.groupby(breaks[column]).nunique().max() > 1:
            return f"The breaks of one {unit} can still fall on both sides."
    if not _same_groups(groups, breaks["bone"]):
        return "Those groups are too few: they join unrelated bones. Join only relatives."
    return None


@_exercise("3.3")
def _share(corrected: Callable[[float, float, float], float]) -> str | None:
    for share, hits, false_alarms in ((0.25, 0.9, 0.2), (0.7, 0.62, 0.15)):
        counted = hits * share + false_alarms * (1 - share)
        excess, gap = counted - false_alarms, hits - false_alarms
        slips = {
            excess / hits: "Divide by the gap between the two rates, not by the hit rate.",
            counted / gap: "Take the false alarms off the count before you divide.",
            counted - false_alarms / gap: "Put parentheses round what you divide.",
            excess / hits - false_alarms: "Put parentheses round what you divide by.",
            1 - share: "That is the share that hominins did not break.",
            100 * share: _PERCENTAGE,
        }
        example = f"With q = {counted:.3g}, s = {hits} and f = {false_alarms}, h should be {share}."
        if fault := _diagnosis(corrected(counted, hits, false_alarms), share, slips, example):
            return fault
    return None


@_exercise("4.1")
def _surface_error(error: Any, gaps: Floats, lost: Any) -> str | None:
    slips = {
        np.abs(gaps).mean(): "The measured part cannot miss. Count the estimated vertices only.",
        gaps[lost].mean(): "Gaps inside and outside cancel. Drop their signs before you average.",
        np.abs(gaps[~lost]).mean(): "Those are the measured vertices.",
        np.abs(gaps[lost]).sum(): "That is their sum. Give their mean.",
    }
    otherwise = "Average the absolute gaps of the estimated vertices."
    return _diagnosis(error, np.abs(gaps[lost]).mean(), slips, otherwise, "Take their .mean().")
