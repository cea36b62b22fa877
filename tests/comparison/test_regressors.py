import json

import numpy as np
import pytest
from comparison.r_peers import STORED, regression_problem
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from remorph_nb.errors import RemorphError
from remorph_nb.reconstruction.regressors import CoordinateSVR, CoordinateTrees, HuberRegression
from remorph_nb.reconstruction.regressors.toy import toy_fits, toy_problems

INPUTS, OUTPUTS, NEW = regression_problem().values()
each_regressor = pytest.mark.parametrize("kind", [HuberRegression, CoordinateSVR, CoordinateTrees])


# e1071 stops at a tolerance of 0.001, short of the optimum.
@pytest.mark.parametrize(
    ("kind", "peer", "tolerance"),
    [
        (HuberRegression, "rlm", 1e-5),
        (CoordinateSVR, "svm", 5e-3),
        (CoordinateTrees, "rpart", 1e-6),
    ],
)
def test_agrees_with_r(kind, peer, tolerance):
    difference = kind().fit(INPUTS, OUTPUTS).predict(NEW) - json.loads(STORED.read_text())[peer]
    assert np.abs(difference / OUTPUTS.std(axis=0)).max() < tolerance


def test_svr_reaches_libsvms_optimum_under_other_settings():
    ours = (
        CoordinateSVR(cost=0.2, epsilon=0.7, scale=False).fit(INPUTS, OUTPUTS[:, :3]).predict(NEW)
    )
    peer = SVR(kernel="linear", C=0.2, epsilon=0.7, tol=1e-9)
    theirs = np.column_stack([peer.fit(INPUTS, y).predict(NEW) for y in OUTPUTS.T[:3]])
    np.testing.assert_allclose(ours, theirs, atol=2e-3)


def test_unpruned_trees_are_scikit_learns():
    ours = CoordinateTrees(4, min_split=12, min_leaf=5, complexity=0).fit(INPUTS, OUTPUTS)
    peer = DecisionTreeRegressor(max_depth=4, min_samples_split=12, min_samples_leaf=5)
    theirs = np.column_stack([peer.fit(INPUTS, y).predict(INPUTS) for y in OUTPUTS.T])
    np.testing.assert_allclose(ours.predict(INPUTS), theirs)


@each_regressor
@given(seed=st.integers(0, 10**6), count=st.integers(4, 60), width=st.integers(1, 12))
def test_order_rounding_and_other_outputs_change_nothing(kind, seed, count, width):
    random = np.random.default_rng(seed)
    width = min(width, count - 1)
    inputs, new = random.normal(size=(count, width)), random.normal(size=(3, width))
    outputs = inputs @ random.normal(size=(width, 5)) + random.standard_t(3, (count, 5))
    expected = kind().fit(inputs, outputs).predict(new)
    order, jitter = random.permutation(count), 1e-14 * random.normal(size=inputs.shape)
    found = kind().fit((inputs + jitter)[order], outputs[order, :2]).predict(new)
    np.testing.assert_allclose(found, expected[:, :2], atol=1e-6)


@each_regressor
def test_constant_outputs_and_repeated_inputs_do_no_harm(kind):
    inputs = np.column_stack([INPUTS, INPUTS[:, 0], np.ones(len(INPUTS))])
    outputs = np.column_stack([np.zeros(len(INPUTS)), np.full(len(INPUTS), 3.0), OUTPUTS[:, 0]])
    found = kind().fit(inputs, outputs).predict(inputs)
    np.testing.assert_allclose(found[:, :2], outputs[:, :2], atol=1e-8)
    assert np.corrcoef(found[:, 2], outputs[:, 2])[0, 1] > 0.8


@each_regressor
def test_is_a_scikit_learn_regressor(kind):
    results = check_estimator(kind(), on_skip=None, on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


@pytest.mark.parametrize(
    "regressor",
    [HuberRegression(k=0), CoordinateSVR(cost=-1), CoordinateSVR(epsilon=-1), CoordinateTrees(40)],
)
def test_impossible_settings_are_refused(regressor):
    with pytest.raises(RemorphError):
        regressor.fit(INPUTS, OUTPUTS)


def test_toy_problems_show_each_regressors_strength():
    def error(method, problem):
        return np.sqrt(np.mean((toy_fits(method)[problem] - toy_problems()[problem].truth) ** 2))

    assert error("re-rlr", "line with outliers") < error("re-lr", "line with outliers") / 3
    assert error("re-dt", "parabola") < error("re-lr", "parabola") / 2
    assert error("re-lr", "line") < error("re-dt", "line")
