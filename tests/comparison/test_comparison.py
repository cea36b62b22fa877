import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation
from scipy.stats import ttest_rel
from sklearn.decomposition import PCA

from remorph_nb.errors import RemorphError
from remorph_nb.geometry.procrustes import Procrustes
from remorph_nb.geometry.sides import mirror
from remorph_nb.reconstruction import distortion
from remorph_nb.reconstruction.comparison import ALL_SCENARIOS, Protocol, error_table, paired_ratios
from remorph_nb.reconstruction.ordination import Ordination
from remorph_nb.reconstruction.trial import FossilTrial
from remorph_nb.reconstruction.validation import cross_validate
from remorph_nb.simulation.bones import simulate_bones, simulate_fossil

BONES = simulate_bones("femur", per_group=10)
GROUPS = BONES.metadata["group"].to_numpy()
SCENARIOS = {"end": BONES.mask("distal"), "most": BONES.mask("shaft+distal")}


@pytest.fixture(scope="module")
def comparison():
    return Protocol(BONES, n_jobs=1).compare(SCENARIOS, ["re-lr", "mean", "re-dt"])


def test_the_full_protocol_is_leave_one_out(comparison):
    expected = cross_validate(BONES, SCENARIOS, comparison.methods, n_jobs=1)
    pd.testing.assert_frame_equal(comparison.scores, expected)


@pytest.mark.parametrize("groups", [None, "group"])
def test_a_short_run_never_trains_on_what_it_tests(groups):
    protocol = Protocol(BONES, tested=10, groups=groups)
    assert protocol.tested.sum() == 10 and "10 of 40" in protocol.describe()
    for fold in protocol.folds[protocol.tested]:
        out = protocol.folds == fold
        assert not set(GROUPS[out]) & set(GROUPS[~out]) if groups else 1 <= out.sum() <= 4


def test_incomplete_references_are_set_aside_by_name():
    bones = BONES[:]
    bones.coords[3, 5] = np.nan
    protocol = Protocol(bones, groups=GROUPS)
    assert (protocol.incomplete, len(protocol.bones)) == ([BONES.ids[3]], 39)


def test_a_sample_in_which_every_bone_lacks_a_point_is_scored_on_what_it_has():
    bones = BONES[:]
    bones.coords[np.arange(40), np.arange(40)] = np.nan
    comparison = Protocol(bones, n_jobs=1).compare("distal", ["tps"])
    pd.testing.assert_frame_equal(comparison.scores, cross_validate(bones, "distal", ["tps"]))
    assert np.isfinite(comparison.completed("distal", "tps")).all()


def test_the_table_holds_median_and_range(comparison):
    errors = comparison.scores.query("scenario == 'end' and method == 'mean'")["error_in_place"]
    cell = error_table(comparison, "error_in_place").loc["mean", "end (17)"]
    numbers = [float(number) for number in re.findall(r"[\d.]+", cell)]
    np.testing.assert_allclose(numbers, np.quantile(errors, [0.5, 0.025, 0.975]), atol=0.051)


def test_paired_intervals_are_scipys(comparison):
    ratios = paired_ratios(comparison.scores, "mean").set_index(["scenario", "method"])
    logs = np.log(comparison.scores["error_in_place"].to_numpy()).reshape(2, 3, -1)
    for scenario, (ours, baseline, _) in (("most", logs[1]), (ALL_SCENARIOS, logs.mean(axis=0))):
        expected = np.exp(
            [np.mean(ours - baseline), *ttest_rel(ours, baseline).confidence_interval()]
        )
        np.testing.assert_allclose(ratios.loc[scenario, "re-lr"], expected)


def test_error_curves_follow_components_and_loss():
    protocol = Protocol(BONES, tested=8, n_jobs=1, semilandmarks="none")
    by_count = protocol.error_by_components("distal").set_index("components")["in_place_median"]
    assert list(by_count.index[-3:]) == ["35", "0.95", "auto"]
    assert by_count["12"] < by_count["1"]
    by_share = protocol.error_by_share_lost("distal", ["mean"])["in_place_median"]
    assert by_share.iloc[-1] > 1.5 * by_share.iloc[0]


def test_roughness_ignores_affine_change_and_finds_a_displaced_landmark():
    mean = BONES.coords[0]
    operator = distortion.roughness_operator(mean)
    bone = mean @ np.random.default_rng(0).normal(size=(3, 3)) + 5
    assert np.abs(operator @ bone).max() < 1e-6
    bone[100] += [0, 3, 4]
    offsets = np.linalg.norm(operator @ bone, axis=1)
    assert (offsets.argmax(), offsets.max()) == (100, pytest.approx(5))


def test_trees_are_rougher_than_least_squares(comparison):
    table = distortion.roughness_table(distortion.roughness(comparison, "most")).set_index("method")
    assert table.loc["re-dt", "roughness"] > 1.5 * table.loc["re-lr", "roughness"]


@pytest.mark.parametrize("space", ["shape", "form"])
def test_ordination_is_scikit_learns_pca(space):
    ours = Ordination(space).fit(BONES)
    peer = PCA(5, svd_solver="full")
    scores = peer.fit_transform(Procrustes(space == "shape", flatten=True).fit_transform(BONES))
    np.testing.assert_allclose(np.abs(ours.scores[:, :5]), np.abs(scores), atol=1e-7)
    np.testing.assert_allclose(ours.shares[:5], peer.explained_variance_ratio_)
    np.testing.assert_allclose(ours.project(BONES), ours.scores, atol=1e-6)


def test_no_arrow_is_a_sign_flip():
    truth, flips = Ordination("form").fit(BONES), 0
    for seed in range(12):
        rows = np.random.default_rng(seed).permutation(40)[:12]
        sample = BONES.coords[rows] @ Rotation.random(random_state=seed).as_matrix()
        true = truth.scores[rows, :2]
        flips += (np.vecdot(Ordination("form").fit(sample).scores[:, :2].T, true.T) < 0).sum()
        assert (np.vecdot(truth.refitted_scores(sample)[:, :2].T, true.T) > 0).all()
    assert flips > 0


def test_a_specimen_does_not_count_towards_its_own_group():
    truth, groups = Ordination().fit(BONES), np.array(["alone", *GROUPS[1:]])
    assert truth.nearest_groups(truth.scores[:1], groups) == ["alone"]
    assert truth.nearest_groups(truth.scores[:1], groups, np.array([0])) == [GROUPS[0]]


def test_swapped_estimates_lose_their_group(comparison):
    true = BONES.coords[:, SCENARIOS["most"]]
    estimates = {("most", "true"): true, ("most", "swapped"): true[::-1]}
    shares = distortion.share_keeping_group(
        replace(comparison, estimates=estimates), Ordination().fit(BONES), GROUPS
    )["most"]
    assert shares["true"] == 1
    assert shares["swapped"] < 0.6


def test_rv_of_single_variables_is_their_squared_correlation():
    first, second = np.random.default_rng(0).normal(size=(2, 20, 1)).cumsum(axis=0)
    expected = np.corrcoef(first.T, second.T)[0, 1] ** 2
    assert distortion.rv_coefficient(first, second) == pytest.approx(expected)


def test_truncation_ends_at_the_untruncated_sample(comparison):
    completed = replace(BONES, coords=comparison.completed("most", "re-lr"))
    effects = distortion.truncation_effects(BONES, completed, SCENARIOS["most"])
    first, last = effects.groupby("sample").first(), effects.groupby("sample").last()
    assert last.loc["true", "distance_error"] < 1e-9 < last.loc["reconstructed", "distance_error"]
    np.testing.assert_allclose(first["integration"], 1)


def test_a_fossil_of_the_other_side_and_unit_lands_in_the_same_place():
    fossil = simulate_fossil("femur")
    other = replace(fossil, coords=mirror(fossil.coords) / 10, units="cm")
    plain, turned = (FossilTrial(BONES, bone, SCENARIOS) for bone in (fossil, other))
    completed = turned.completed("end", "re-lr")
    assert np.array_equal(completed[~SCENARIOS["end"]], other.coords[0, ~SCENARIOS["end"]])
    np.testing.assert_allclose(turned.like_references(completed), plain.completed("end", "re-lr"))


def test_a_fossil_among_the_references_is_left_out_of_them():
    copy = replace(BONES[7], coords=mirror(BONES.coords[7]).round(2) + 5, ids=["renamed"])
    assert FossilTrial(BONES, copy, SCENARIOS).reference.ids == BONES.ids[:7] + BONES.ids[8:]


def test_what_cannot_be_compared_is_refused():
    protocol = Protocol(BONES, tested=4)
    with pytest.raises(RemorphError, match="at least one method"):
        protocol.compare("distal", [])
    with pytest.raises(RemorphError, match="only 2 preserved"):
        protocol.compare("3-200", ["mean"])
    with pytest.raises(RemorphError, match="no measured landmark 4"):
        FossilTrial(BONES, simulate_fossil("femur").without(4), SCENARIOS)
    with pytest.raises(RemorphError, match="one specimen, not 2"):
        FossilTrial(BONES, BONES[:2], SCENARIOS)
