"""The generator and the batched steps, against scikit-learn, ktch and closed forms."""

import numpy as np
import pytest
from ktch.landmark import GeneralizedProcrustesAnalysis
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from remorph_nb.errors import RemorphError
from remorph_nb.geometry.pca import RIDGE_PENALTIES, LinearFits, leading_components
from remorph_nb.geometry.procrustes import Procrustes, align, flatten
from remorph_nb.geometry.rigid import centred, centroid_size
from remorph_nb.studies.shapes import ShapeModel, base_shape
from remorph_nb.studies.splits import training_size


def sample(n, p, runs=1, **settings):
    return ShapeModel(**settings).simulate(n, p, runs, np.random.default_rng(0))


def test_generator_without_noise_follows_section_4_2():
    (coords,), (size,) = sample(5, 4, noise=0.001, shear_noise=0, size_noise=0)
    order = np.argsort(size)
    assert_allclose(size[order], np.linspace(0, 1, 5) ** 4)
    top = coords[order[1:], 1] / size[order[1:], None]  # the landmark at (0, 1)
    assert_allclose(top, [[-0.375, 1], [0, 1], [0.375, 1], [0.75, 1]], atol=0.005)
    assert centroid_size(coords).min() > 0


@pytest.mark.parametrize("mirror", [False, True])
def test_negative_sizes_mirror_only_on_request(mirror):
    (coords,), (size,) = sample(200, 20, dims=3, noise=0.05, mirror=mirror)
    mirrored = np.linalg.det(centred(coords).mT @ base_shape(20, 3)) < 0
    assert (size < 0).any()
    assert (mirrored == ((size < 0) & mirror)).all()


@pytest.mark.parametrize("dims", [2, 3])
def test_alignment_agrees_with_ktch_and_with_procrustes(dims):
    (coords,), _ = sample(30, 12, dims=dims, noise=0.02, shear=0.1)
    peer = GeneralizedProcrustesAnalysis(n_dim=dims).fit_transform(flatten(coords))
    assert_allclose(pdist(flatten(align(coords, 30))), pdist(peer), rtol=0.005)
    frozen = Procrustes(flatten=True).fit(coords[:21]).transform(coords)
    assert_allclose(pdist(flatten(align(coords, 21))), pdist(frozen), atol=1e-8)


def test_test_specimens_move_only_the_contaminated_alignment():
    coords, _ = sample(20, 6)
    changed = coords.copy()
    changed[:, -1, 0] += 1
    assert_allclose(align(changed, 14)[:, :-1], align(coords, 14)[:, :-1], atol=1e-14)
    assert np.abs(align(changed, 20) - align(coords, 20))[:, :-1].max() > 1e-4


@pytest.mark.parametrize("p", [5, 14, 15, 16, 30])  # the threshold is at 15
def test_regressions_agree_with_scikit_learn(p):
    coords, size = sample(40, p, runs=2)
    x, y = flatten(align(coords, 28)), np.stack([size, size**2], axis=-1)[:, :28]
    fits = LinearFits(x, y)
    for run in range(2):
        train, test = x[run, :28], x[run, 28:]
        ordinary = LinearRegression().fit(train, y[run])
        assert_allclose(fits.predict("least squares")[run], ordinary.predict(test), atol=1e-6)
        mean_eigenvalue = 28 * train.var(axis=0).sum() / min(train.shape)
        ridge = RidgeCV(mean_eigenvalue * RIDGE_PENALTIES).fit(train, y[run])
        assert_allclose(fits.predict("ridge")[run], ridge.predict(test), atol=1e-6)


@pytest.mark.parametrize("features", [6, 40])
def test_principal_scores_agree_with_scikit_learn(features):
    x = np.random.default_rng(0).normal(size=(25, features))
    expected = PCA(4).fit(x[:15]).transform(x)
    assert_allclose(np.abs(leading_components(x, 15, 4)), np.abs(expected), atol=1e-9)


def test_training_size_rounds_half_up():
    assert [training_size(n, 0.7) for n in (15, 45, 90)] == [11, 32, 63]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ShapeModel(dims=4), "dims"),
        (lambda: ShapeModel(noise=float("nan")), "noise"),
        (lambda: sample(10**9, 5), "specimens"),
        (lambda: sample(10, 2), "landmarks"),
        (lambda: training_size(10, 0.99), "1 to test"),
    ],
)
def test_bad_settings_are_refused(call, message):
    with pytest.raises(RemorphError, match=message):
        call()


@pytest.mark.parametrize("features", [6, 40])
def test_samples_of_unequal_rank_get_the_same_components_together_as_alone(features):
    x = np.random.default_rng(0).normal(size=(2, 25, features))
    x[1, :, 3:] = 0
    together = leading_components(x, 15, 5)
    assert_allclose(together[0], leading_components(x[0], 15, 5), atol=1e-12)
    assert_allclose(together[1, :, :3], leading_components(x[1], 15, 5), atol=1e-12)
    assert not together[1, :, 3:].any()


@pytest.mark.parametrize("features", [5, 40])
def test_ridge_leaves_repeats_out_together_when_it_chooses_its_penalty(features):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(8), [1, 2, 3, 2, 2, 1, 4, 3])
    x = rng.normal(rng.normal(size=(12, features))[[*groups, 8, 9, 10, 11]], 0.05)
    y = x[:18, :2] + rng.normal(size=(8, 2))[groups]
    penalties = 18 * x[:18].var(axis=0).sum() / min(18, features) * RIDGE_PENALTIES
    folds = {"groups": groups, "cv": LeaveOneGroupOut()}
    errors = [
        np.square(cross_val_predict(Ridge(a), x[:18], y, **folds) - y).sum() for a in penalties
    ]
    expected = Ridge(penalties[np.argmin(errors)]).fit(x[:18], y).predict(x[18:])
    assert_allclose(LinearFits(x, y, groups).predict("ridge"), expected, atol=1e-8)
