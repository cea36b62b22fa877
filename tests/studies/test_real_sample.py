"""Contaminated against clean on a user's landmarks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.spatial.transform import Rotation
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline

from remorph_nb import load_dataset, read_landmarks, write_landmarks
from remorph_nb.errors import RemorphError
from remorph_nb.geometry.procrustes import Procrustes, align
from remorph_nb.landmarks import LandmarkSet
from remorph_nb.runner import cell_seed
from remorph_nb.studies.neighbours import bone_errors
from remorph_nb.studies.real_sample import contamination_errors, prediction_problem
from remorph_nb.studies.shapes import ShapeModel
from remorph_nb.studies.splits import training_size


@pytest.fixture
def bones():
    (coords,), (size,) = ShapeModel(3, noise=0.1).simulate(40, 10, 1, np.random.default_rng(0))
    coords *= ((1 + size) / np.abs(size))[:, None, None]  # sizes as alike as those of bones
    metadata = {
        "mass": size,
        "group": np.array(["a", "b", "c"])[np.digitize(size, [0.05, 0.3])],
        "code": (size > 0.1).astype(int),
        "site": "one",
        "label": [f"bone {row}" for row in range(40)],
        "age": ["adult", *map(str, range(39))],
    }
    return LandmarkSet(coords, metadata=pd.DataFrame(metadata))


def test_clean_classification_equals_a_scikit_learn_pipeline(bones):
    problem = prediction_problem(bones, "group")
    errors = contamination_errors(
        problem, regressor="least squares", n_components=4, runs=5, n_jobs=1
    )
    pipeline = make_pipeline(Procrustes(flatten=True), PCA(4), RidgeClassifier(alpha=1e-12))
    (splits,) = problem.splits(0.7, 5, cell_seed(0, 0))
    for error, coords, y in zip(errors["clean"], splits.coords, splits.y, strict=True):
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
    assert problem.notes == [
        "Left out 1, for lack of a landmark: 5.",
        "Left out 1, for lack of a known mass: 9.",
    ]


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
        ("age", "age of specimen 1: 'adult' is not a"),
    ],
)
def test_unusable_targets_are_explained(bones, target, message):
    with pytest.raises(RemorphError, match=message):
        prediction_problem(bones, target)


def test_too_few_specimens(bones):
    with pytest.raises(RemorphError, match="Only 8 different individuals"):
        prediction_problem(bones[:8])


def test_unknown_labels_are_left_out_and_the_classes_listed(bones):
    bones.metadata["sex"] = ["NA", "?", "M?", "", "indet.", *["F", "M "] * 17, "M"]
    problem = prediction_problem(bones, "sex")
    assert "sex: F (17), M (18). There are 35 specimens." in problem.describe()
    np.testing.assert_array_equal(problem.coords, prediction_problem(bones[5:], "sex").coords)


@pytest.mark.parametrize(("delimiter", "mark"), [(",", "."), (";", ","), ("\t", ",")])
def test_a_numeric_column_may_hold_gaps_and_decimal_commas(bones, tmp_path, delimiter, mark):
    masses = np.linspace(1.25, 30, 38).round(2)
    cells = ["NA", "?", *(str(mass).replace(".", mark) for mass in masses)]
    pd.DataFrame({"id": bones.ids, "mass": cells}).to_csv(
        tmp_path / "about.csv", sep=delimiter, index=False
    )
    write_landmarks(LandmarkSet(bones.coords), tmp_path / "bones.tps")
    read = read_landmarks(tmp_path / "bones.tps", metadata=tmp_path / "about.csv")
    np.testing.assert_array_equal(np.sort(prediction_problem(read, "mass").y[:, 0]), masses)


def test_each_leak_is_that_of_one_step(bones):
    problem = prediction_problem(bones, "mass")
    errors = contamination_errors(problem, regressor="least squares", n_components=4, runs=2)
    (splits,) = problem.splits(0.7, 2, cell_seed(0, 0))
    coords, y = splits.coords[0], splits.y[0]
    learners = {"clean": (28, 28), "contaminated": (40, 28), "contaminated PCA": (28, 40)}
    for pipeline, (aligning, reducing) in learners.items():
        rows = Procrustes(flatten=True).fit(coords[:aligning]).transform(coords)
        x = PCA(4).fit(rows[:reducing]).transform(rows)
        misses = LinearRegression().fit(x[:28], y[:28]).predict(x[28:]) - y[28:]
        assert errors[pipeline][0] == pytest.approx(np.sqrt(np.mean(misses**2)), rel=1e-6)


@pytest.mark.parametrize("kind", ["partial", "full", "tangent", "rounded", "Bookstein"])
def test_a_size_that_was_scaled_away_is_refused(bones, kind):
    shapes = align(bones.coords, 40)
    mean = shapes.mean(axis=0) / np.linalg.norm(shapes.mean(axis=0))
    cosines = (shapes * mean).sum(axis=(1, 2), keepdims=True)
    plane = bones.coords[..., 0] + 1j * bones.coords[..., 1]
    baseline = (plane - plane[:, :1]) / (plane[:, 9:] - plane[:, :1] + 0j)
    scaled = {
        "partial": shapes,
        "full": shapes * cosines,
        "tangent": shapes + (1 - cosines) * mean,
        "rounded": (100 * shapes).round(1),
        "Bookstein": np.stack([baseline.real, baseline.imag], axis=-1),
    }
    saved = replace(bones, coords=scaled[kind])
    with pytest.raises(RemorphError, match=r"scaled to one size.*mass, group"):
        prediction_problem(saved)
    assert prediction_problem(saved, "mass").target == "mass"


@pytest.fixture(params=["id", "near copy", "individual", "other side"])
def twice(request):
    """Thirty femora, each present twice, with a target that has nothing to do with shape."""
    rng = np.random.default_rng(0)
    once = load_dataset("simulated_femur").coords[::4, ::5][:30]
    spread = 0.05 if request.param in ("near copy", "other side") else 0.5
    again = rng.normal(once, spread) * ([-1, 1, 1] if request.param == "other side" else 1)
    metadata = pd.DataFrame({"noise": np.tile(rng.normal(size=30), 2)})
    if request.param == "individual":
        metadata["Individual"] = [*range(30)] * 2
    ids = [f"bone{row % 30 if request.param == 'id' else row}" for row in range(60)]
    return prediction_problem(
        LandmarkSet(np.vstack([once, again]), ids, metadata=metadata), "noise"
    )


def test_no_split_parts_the_repeats_of_an_animal(twice):
    assert "60 specimens of 30 individuals" in twice.describe()
    for _, (y,), n_train, individuals in twice.splits(0.75, 10, 0):
        assert abs(n_train - 45) == 1
        assert not np.isin(y[:n_train], y[n_train:]).any()
        used = training_size(n_train, 0.8, individuals)  # where the networks' validation starts
        assert not np.isin(y[:used], y[used:]).any()


@pytest.mark.parametrize("twice", ["near copy"], indirect=True)
def test_repeats_do_not_make_noise_predictable(twice):
    parted = replace(twice, individuals=np.arange(60))
    for errors, model in ((contamination_errors, "clean"), (bone_errors, "ridge")):
        honest, leaky = (errors(each, runs=6, n_jobs=1)[model].mean() for each in (twice, parted))
        assert leaky < 0.9 * twice.y.std() < honest
