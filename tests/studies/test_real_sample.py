"""Contaminated against clean on a user's landmarks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.spatial.transform import Rotation
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

from remorph_nb.errors import RemorphError
from remorph_nb.geometry.procrustes import Procrustes
from remorph_nb.landmarks import LandmarkSet
from remorph_nb.runner import cell_seed
from remorph_nb.studies.real_sample import contamination_errors, prediction_problem
from remorph_nb.studies.shapes import ShapeModel


@pytest.fixture
def bones():
    (coords,), (size,) = ShapeModel(3, noise=0.1).simulate(40, 10, 1, np.random.default_rng(0))
    metadata = {
        "mass": size,
        "group": np.array(["a", "b", "c"])[np.digitize(size, [0.05, 0.3])],
        "code": (size > 0.1).astype(int),
        "site": "one",
        "label": [f"bone {row}" for row in range(40)],
        "age": ["unknown", *map(str, range(39))],
    }
    return LandmarkSet(coords, metadata=pd.DataFrame(metadata))


def test_clean_classification_equals_a_scikit_learn_pipeline(bones):
    problem = prediction_problem(bones, "group")
    errors = contamination_errors(
        problem, regressor="least squares", n_components=4, runs=5, n_jobs=1
    )
    pipeline = make_pipeline(Procrustes(flatten=True), PCA(4), RidgeClassifier(alpha=1e-12))
    for error, coords, y in zip(
        errors["clean"], *problem.shuffled(5, cell_seed(0, 0)), strict=True
    ):
        labels = y.argmax(axis=1)
        accuracy = pipeline.fit(coords[:28], labels[:28]).score(coords[28:], labels[28:])
        assert error == pytest.approx(1 - accuracy)


def test_pose_unit_side_and_order_have_no_say(bones):
    posed = 25.4 * bones.coords @ Rotation.random(40, 1).as_matrix() + 100
    posed[3] *= -1
    other = prediction_problem(replace(bones, coords=posed)[::-1], "mass")
    assert "mirrored" in other.notes[0]
    expected = contamination_errors(prediction_problem(bones, "mass"), runs=3, n_jobs=1)
    assert_frame_equal(contamination_errors(other, runs=3, n_jobs=1), expected, atol=1e-7)


def test_incomplete_specimens_are_left_out_by_name(bones):
    bones.coords[4, 2] = np.nan
    bones.metadata.loc["9", "mass"] = np.nan
    problem = prediction_problem(bones, "mass")
    assert len(problem.y) == 38
    assert problem.notes[0].endswith(": 5, 9.")


def test_the_task_follows_the_column_unless_stated(bones):
    assert not prediction_problem(bones).classifies
    assert not prediction_problem(bones, "code").classifies
    assert prediction_problem(bones, "code", "classification").classifies


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("grup", "Did you mean 'group'"),
        ("site", "same site"),
        ("label", "40 classes"),
        ("age", "'unknown', which is not a number"),
    ],
)
def test_unusable_targets_are_explained(bones, target, message):
    with pytest.raises(RemorphError, match=message):
        prediction_problem(bones, target)


def test_too_few_specimens(bones):
    with pytest.raises(RemorphError, match="Only 8 specimens"):
        prediction_problem(bones[:8])
