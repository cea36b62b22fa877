import json

import numpy as np
import pytest
from comparison.r_peers import BPCA_COMPONENTS, STORED, matrix_with_gaps

from remorph_nb.errors import RemorphError
from remorph_nb.geometry.rigid import rms_distance
from remorph_nb.reconstruction.methods.bpca import BayesianPCA, impute
from remorph_nb.reconstruction.methods.geometric import MeanForm
from remorph_nb.simulation.bones import simulate_bones

BONES = simulate_bones("femur", per_group=10).select("1-60")
LOST = BONES.regions["distal"]


def test_agrees_with_pcamethods_within_a_hundredth_of_the_spread():
    matrix = matrix_with_gaps()
    gaps, means = np.isnan(matrix), np.broadcast_to(np.nanmean(matrix, axis=0), matrix.shape)
    theirs, ours = np.array(json.loads(STORED.read_text())["bpca"]), impute(matrix, BPCA_COMPONENTS)
    assert np.abs(ours[gaps] - theirs).max() < 0.01 * (theirs - means[gaps]).std()
    assert np.array_equal(ours[~gaps], matrix[~gaps])


def test_recovers_a_matrix_of_low_rank():
    random = np.random.default_rng(0)
    truth = random.normal(size=(50, 3)) @ random.normal(size=(3, 30))
    matrix = truth + 0.01 * random.normal(size=truth.shape)
    matrix[0, 10:] = np.nan
    np.testing.assert_allclose(impute(matrix, 10)[0], truth[0], atol=0.1)


def test_beats_the_mean_form():
    train, test = BONES.coords[1::2], BONES.coords[::4]
    errors = [
        np.median(rms_distance(method.fit(train, LOST).predict(test[:, ~LOST]), test[:, LOST]))
        for method in (BayesianPCA(), MeanForm())
    ]
    assert errors[0] < 0.7 * errors[1]


def test_a_fossils_estimate_ignores_the_other_fossils():
    model, fossils = BayesianPCA().fit(BONES.coords[3:], LOST), BONES.coords[:3, ~LOST]
    np.testing.assert_allclose(model.predict(fossils)[:1], model.predict(fossils[:1]), atol=1e-8)


def test_identical_references_give_their_own_form():
    bone = BONES.coords[0]
    model = BayesianPCA().fit(np.tile(bone, (5, 1, 1)), LOST)
    np.testing.assert_allclose(model.predict(bone[None, ~LOST])[0], bone[LOST], atol=1e-8)


def test_no_components_is_refused():
    with pytest.raises(RemorphError, match="n_components"):
        BayesianPCA(0)
