from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from remorph_nb import fragments as fr
from remorph_nb.errors import RemorphError
from remorph_nb.fragments.assemblage import EXTENTS
from remorph_nb.fragments.classifiers import CLASSIFIERS, fit_and_predict
from remorph_nb.fragments.design import Design
from remorph_nb.fragments.splits import held_out, vote
from remorph_nb.fragments.two_level import TwoLevelClassifier, _ridge

PUBLISHED_NAMES = {
    "linear_svm": "SVM - Linear",
    "rbf_svm": "SVM - RBF",
    "lda": "Linear Discriminant Analysis",
    "naive_bayes": "Gaussian Naive Bayes",
    "knn": "K-Nearest Neighbor",
}


def relabelled(assemblage, agents):
    return replace(assemblage, fragments=assemblage.fragments.assign(agent=agents))


@pytest.fixture(scope="module")
def blobs():
    random = np.random.default_rng(0)
    labels = random.integers(3, size=500)
    return (random.normal(size=(500, 4)) + 2 * np.eye(4)[labels]) * [1, 10, 100, 0.1], labels


@pytest.mark.parametrize(
    ("level", "name"),
    [("fragment", name) for name in PUBLISHED_NAMES]
    + [("break", name) for name in ("lda", "naive_bayes", "knn")],
)
def test_quick_classifiers_match_the_published_accuracy(shared, amaaze, level, name):
    table = pd.read_csv(shared / "expected" / f"published_{level}s.csv", skiprows=1, index_col=0)
    run = fr.Run(name, "published", level, "fragment", repeats=300)
    accuracy = fr.evaluate(amaaze, [run], n_jobs=1).accuracy()
    assert accuracy == pytest.approx(table.loc[PUBLISHED_NAMES[name], "Mean Accuracy"], abs=1.5)


@pytest.mark.parametrize(("level", "published"), [("fragment", 69.8), ("break", 53.5)])
def test_clustering_is_near_the_paper(amaaze, level, published):
    assert fr.spectral_clustering(amaaze, level).accuracy == pytest.approx(published, abs=1.5)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_prediction_does_not_depend_on_the_other_test_rows(blobs, name):
    features, labels = blobs
    train, test = (features[:150], labels[:150]), features[150:200]
    alone = fit_and_predict(name, *train, test)
    np.testing.assert_array_equal(
        fit_and_predict(name, *train, np.vstack([test, test * 50]))[:50], alone
    )
    assert np.mean(alone == labels[150:200]) > 0.7


@pytest.mark.parametrize(
    ("name", "peer", "agreement"),
    [
        ("rbf_svm", SVC(), 0.99),
        ("linear_svm", SVC(kernel="linear"), 0.99),
    ],
)
def test_shortcuts_agree_with_plain_scikit_learn(blobs, name, peer, agreement):
    features, labels = blobs
    rows = np.random.default_rng(1).integers(200, size=400)
    plain = make_pipeline(StandardScaler(), peer).fit(features[rows], labels[rows])
    ours = fit_and_predict(name, features[rows], labels[rows], features[200:])
    assert np.mean(ours == plain.predict(features[200:])) >= agreement


def test_closed_form_leaving_out_equals_refitting():
    random = np.random.default_rng(0)
    kernel, targets = rbf_kernel(random.normal(size=(40, 3))), random.normal(size=(40, 2))
    groups = random.integers(12, size=40) * 2
    scores = _ridge(kernel, 0.7, targets, groups)[1]
    for out in (groups == group for group in set(groups)):
        model = KernelRidge(alpha=0.7, kernel="precomputed").fit(
            kernel[~out][:, ~out], targets[~out]
        )
        np.testing.assert_allclose(scores[out], model.predict(kernel[out][:, ~out]), atol=1e-10)


def test_the_default_treats_each_new_fragment_alone(simulated):
    design, agents, groups = (
        Design.of(simulated, "extended"),
        simulated.agents()[1],
        simulated.groups(),
    )
    out = held_out(groups, agents, 0)
    model = TwoLevelClassifier().fit(design[~out], agents[~out], groups[~out])
    np.testing.assert_allclose(model.predict_proba(design[out]), model.predict_proba(design)[out])


def test_splits_keep_groups_whole_and_every_class_on_both_sides():
    groups = np.repeat(np.arange(12), 3)
    labels = (groups < 2).astype(int)
    for seed in range(20):
        test = held_out(groups, labels, seed)
        assert not set(groups[test]) & set(groups[~test])
        assert test.sum() == 9 and labels[test].sum() == 3
    with pytest.raises(RemorphError, match="at least two groups"):
        held_out(groups, (groups == 0).astype(int), 0)


def test_majorities_win_and_ties_fall_evenly():
    votes = np.array(
        [vote(np.array([0, 1, 1, 0, 1]), np.array([0, 0, 0, 1, 1]), s) for s in range(400)]
    )
    assert votes[:, 0].all() and votes[:, 1].mean() == pytest.approx(0.5, abs=0.08)


def test_labels_drawn_per_bone_cannot_be_learnt_across_bones(simulated):
    scores = []
    for seed in range(8):
        coins = np.random.default_rng(seed).permutation(24) % 2
        noise = relabelled(simulated, np.array(["a", "b"])[coins[simulated.groups()]])
        scores.append(
            fr.evaluate(noise, [fr.Run(repeats=4)], n_jobs=1).table()["balanced_accuracy"]
        )
    assert np.mean(scores) < 55


def test_three_agents_and_a_table_that_adds_up(simulated):
    result = fr.evaluate(relabelled(simulated, simulated.fragments["actor"]), [fr.Run(repeats=3)])
    confusion = result.confusion()
    np.testing.assert_allclose(confusion.sum(axis=1), [100] * 3)
    assert result.table()["balanced_accuracy"].item() == pytest.approx(np.diag(confusion).mean())


@pytest.mark.parametrize(
    ("first", "rest", "message"),
    [
        ("x", "x", "at least two agents"),
        (None, "x", "No agent is given for SIM001-1"),
        ("y", "x", "Only SIM001-1"),
    ],
)
def test_labels_that_cannot_be_learnt_from(simulated, first, rest, message):
    with pytest.raises(RemorphError, match=message):
        fr.evaluate(relabelled(simulated, [first] + [rest] * (len(simulated) - 1)))


def test_importance_finds_the_family_that_decides(simulated):
    length = simulated.breaks["ArcAngle"].groupby("Specimen").mean()
    planted = relabelled(simulated, np.where(length > length.median(), "a", "b"))
    assert fr.permutation_importance(planted, repeats=5)["family"][0] == "Direction of breaks"


def test_probabilities_of_a_new_assemblage_are_calibrated():
    new = fr.simulate_assemblage(150, seed=1, prefix="NEW")
    result = fr.classify_assemblage(fr.simulate_assemblage(100), new)
    truth = new.fragments["agent"] == "hominin"
    confidence = result.fragments.filter(like="p_").max(axis=1).mean()
    accuracy = (result.fragments["predicted"] == new.fragments["agent"]).mean()
    assert accuracy > 0.7 and confidence == pytest.approx(accuracy, abs=0.05)
    assert result.share.low < truth.mean() < result.share.high
    assert result.fragments["unfamiliar"].mean() < 0.02


def test_new_fragments_in_other_units_or_with_fewer_measures(simulated):
    new = fr.simulate_assemblage(4, seed=1, prefix="NEW")
    in_metres = new.fragments.assign(**{name: new.fragments[name] / 1000 for name in EXTENTS})
    result = fr.classify_assemblage(
        simulated, fr.Assemblage(in_metres, new.breaks.drop(columns="ArcAngle"))
    )
    assert result.fragments["unfamiliar"].all()
    assert "lack ArcAngle" in result.cautions[-2] and "unit of length" in result.cautions[-1]


def test_fragments_of_the_reference_are_not_new(simulated):
    with pytest.raises(RemorphError, match="in the reference too"):
        fr.classify_assemblage(simulated, simulated)


def test_the_figures_of_the_short_report_and_of_the_manual(amaaze):
    runs = [fr.Run(split="bone", repeats=300), fr.Run("rbf_svm", "published", repeats=300)]
    result = fr.evaluate(amaaze, runs, n_jobs=1)
    assert result.accuracy(classifier="rbf_svm", split="bone") == pytest.approx(76.0, abs=0.1)
    assert result.baseline == pytest.approx(59.4, abs=0.05)
    counts = result.confusions[runs[0]]
    accuracy = 100 * np.trace(counts, axis1=1, axis2=2) / counts.sum(axis=(1, 2))
    for splits, mean, error in ((30, 78.4, 0.9), (300, 79.1, 0.3)):
        assert accuracy[:splits].mean() == pytest.approx(mean, abs=0.1)
        assert accuracy[:splits].std(ddof=1) / splits**0.5 == pytest.approx(error, abs=0.06)


def test_a_cluster_gives_the_same_splits(simulated):
    from distributed import LocalCluster

    runs = [fr.Run(repeats=3), fr.Run("lda", level="break", repeats=2)]
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "n_workers": 1}
    options |= {"dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(**options, threads_per_worker=1) as cluster:
        there = fr.evaluate(simulated, runs, scheduler=cluster.scheduler_address)
        noise = fr.random_data_experiment(
            trials=1, classifiers=["lda"], scheduler=cluster.scheduler_address
        )
        assert cluster.scheduler.n_tasks == 6
    assert there.table().equals(fr.evaluate(simulated, runs, n_jobs=1).table())
    assert noise.equals(fr.random_data_experiment(trials=1, classifiers=["lda"]))
