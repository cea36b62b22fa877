"""Against independent implementations, on real bones."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import RBFInterpolator
from shapes import broken, sample
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import BayesianRidge, LinearRegression
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, cross_val_predict

import remorph_nb as rm
from remorph_nb.geometry.kernel_ridge import held_out_residuals
from remorph_nb.geometry.pca import (
    leave_one_out_errors,
    principal_scores,
)
from remorph_nb.geometry.spline import ThinPlateSpline
from remorph_nb.reconstruction.methods import make_method
from remorph_nb.reconstruction.methods.gaussian_process import MOST_TUNING
from remorph_nb.simulation.bones import simulate_bones


@pytest.fixture(scope="module")
def errors(shared):
    """Our median errors and the stored ones, a row per set and scenario."""
    methods = {
        "gp": make_method("gp"),
        "tps": make_method("tps"),
        "re_lr_95": make_method("re-lr", 0.95),
    }
    ours, stored = {}, {}
    for name, entry in json.loads((shared / "expected/accuracy.json").read_text()).items():
        path = shared / "data" / name / "landmarks.csv"
        bones = rm.read_landmarks(path) if path.exists() else rm.load_dataset(name)
        scenarios = entry["scenarios"]
        lost = {key: np.array(value["missing"]) + 1 for key, value in scenarios.items()}
        scores = rm.cross_validate(
            bones, lost, methods, held_out=entry["held_out"], semilandmarks="none"
        )
        ours[name] = scores.pivot_table("error_in_place", "scenario", "method", "median")
        stored[name] = pd.DataFrame(
            {k: v["median_error"] for k, v in scenarios.items()}
        ).T.sort_index()
    return pd.concat(ours), pd.concat(stored)


@pytest.mark.parametrize("method", ["tps", "re_lr_95"])
def test_the_published_methods_match_the_stored_errors(errors, method):
    ours, stored = errors
    np.testing.assert_allclose(ours[method], stored[method], rtol=0.005)


@pytest.mark.parametrize(
    ("rival", "ratio"), [("tps", 0.45), ("re_lr_95", 0.475), ("re_lr_tuned", 0.75)]
)
def test_the_default_method_beats_them(errors, rival, ratio):
    ours, stored = errors
    ratios = ours["gp"].to_numpy() / stored[rival].to_numpy()
    assert np.exp(np.log(ratios).mean()) <= ratio
    assert ratios.max() <= 1.05


def test_the_spline_matches_geomorph(shared):
    expected = pd.read_csv(shared / "expected/geomorph_tps_bat_femur.csv")
    bats = rm.load_dataset("bat_femur")
    completed = (
        rm.LandmarkImputer("tps", semilandmarks="none")
        .fit(bats[5:])
        .transform(bats[:5].without("proximal"))
    )
    ours = completed[expected["specimen"] - 1, expected["landmark"] - 1]
    np.testing.assert_allclose(ours, expected[["x", "y", "z"]], atol=0.001)


def test_an_unseen_family_is_completed_better_than_by_tuned_regression(shared):
    scenarios = {name: name for name in ("proximal", "distal", "shaft+distal")}
    scores = rm.cross_validate(rm.load_dataset("bat_femur"), scenarios, ["gp", "re-lr"], "group")
    medians = rm.summarize_errors(scores).pivot_table("in_place_median", "scenario", "method")
    assert (medians["gp"] < medians["re-lr"]).all()


@pytest.mark.parametrize(("dims", "kernel"), [(2, "thin_plate_spline"), (3, "linear")])
def test_the_spline_matches_scipy(dims, kernel):
    source, target, points = sample(specimens=3, dims=dims)
    expected = RBFInterpolator(source, target, kernel=kernel, degree=1)(points)
    spline = ThinPlateSpline(source)
    np.testing.assert_allclose(spline.warp(target, points), expected, atol=1e-6)
    np.testing.assert_allclose(spline.weights(points) @ target, expected, atol=1e-6)


def test_the_closed_form_choice_of_components_matches_refitting():
    x, y = np.random.default_rng(0).normal(size=(2, 15, 6))
    scores, _ = principal_scores(x - x.mean(axis=0))
    refitted = [
        np.linalg.norm(
            y - cross_val_predict(LinearRegression(), scores[:, :d], y, cv=LeaveOneOut()), axis=1
        ).mean()
        for d in range(1, 7)
    ]
    np.testing.assert_allclose(leave_one_out_errors(scores, y - y.mean(axis=0)), refitted)


def test_closed_form_group_residuals_match_refitting():
    x, y = np.random.default_rng(0).normal(size=(2, 12, 4))
    groups = np.array([0, 0, 0, 1, 2, 2, 2, 2, 3, 3, 0, 4])
    refitted = cross_val_predict(KernelRidge(alpha=0.5), x, y, groups=groups, cv=LeaveOneGroupOut())
    precision = np.linalg.inv(x @ x.T + 0.5 * np.eye(12))
    np.testing.assert_allclose(held_out_residuals(precision, precision @ y, groups), y - refitted)


@pytest.mark.parametrize(
    ("regressor", "tolerance"), [(LinearRegression(), 1e-8), (BayesianRidge(), 0.5)]
)
def test_any_scikit_learn_regressor_can_stand_in(regressor, tolerance):
    coords = sample(specimens=40)
    plain, other = (
        rm.LandmarkImputer("re-lr", 4, choice).fit(coords[1:]).transform(broken(coords[:1], [0]))
        for choice in (None, regressor)
    )
    np.testing.assert_allclose(other, plain, atol=tolerance)


def test_both_errors_by_hand():
    coords = sample()
    row = rm.cross_validate(coords, [1, 2], ["tps"], held_out=[0]).iloc[0]
    completed = rm.LandmarkImputer("tps").fit(coords[1:]).transform(broken(coords[:1], [0, 1]))
    assert row["error_in_place"] == pytest.approx(np.linalg.norm(completed - coords[:1]) / 2**0.5)
    pair = rm.Procrustes(scale=False).fit_transform(np.vstack([completed, coords[:1]]))
    assert row["error_superimposed"] == pytest.approx(np.linalg.norm(pair[0] - pair[1]) / 12**0.5)


def test_a_sample_too_large_to_tune_on_whole_still_gains_from_all_of_it():
    bones = simulate_bones("femur", seed=5, per_group=200)
    lost, test = bones.mask("shaft+proximal"), np.arange(800) % 4 == 0
    known, truth = bones.coords[~test], bones.coords[test]

    def error(reference):
        estimates = make_method("gp").fit(reference, lost).predict(truth[:, ~lost])
        return np.linalg.norm(estimates - truth[:, lost], axis=2).mean()

    assert len(known) == 2 * MOST_TUNING
    assert error(known) < error(known[::2])
