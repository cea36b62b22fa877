import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ktch.landmark import GeneralizedProcrustesAnalysis
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation
from shapes import broken, posed, sample
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import remorph_nb as rm
from remorph_nb.geometry.rigid import best_rotation, centred, centroid_size
from remorph_nb.geometry.sides import mirror

seeds = st.integers(0, 10_000)


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("scale", [True, False])
def test_distances_between_specimens_agree_with_ktch(dims, scale):
    coords = sample(dims=dims, specimens=50)
    peer = GeneralizedProcrustesAnalysis(n_dim=dims, scaling=scale, tol=1e-12)
    theirs = np.asarray(peer.fit_transform(coords.reshape(50, -1)))
    if scale:  # ktch also shrinks each shape onto the mean, where we keep unit size
        theirs = theirs / np.linalg.norm(theirs, axis=1, keepdims=True)
    ours = rm.Procrustes(scale=scale, flatten=True).fit_transform(coords)
    np.testing.assert_allclose(pdist(ours), pdist(theirs), rtol=1e-4)


@given(seeds)
def test_batched_rotations_agree_with_scipy_also_for_thin_and_mirrored_input(seed):
    generator = np.random.default_rng(seed)
    source = centred(generator.normal(size=(60, 8, 3)) * [30, 1, 0.3])
    target = centred(posed(source + generator.normal(0, 0.4, source.shape), seed))
    target[:5] = mirror(target[:5])
    expected = [
        Rotation.align_vectors(b, a)[0].as_matrix().T for a, b in zip(source, target, strict=True)
    ]
    np.testing.assert_allclose(best_rotation(source.mT @ target), expected, atol=1e-9)


@given(seeds, st.sampled_from([2, 3]), st.booleans(), st.booleans())
def test_pose_and_order_change_nothing(seed, dims, scale, robust):
    coords = sample(seed, dims=dims)
    model = rm.Procrustes(scale=scale, robust=robust)
    aligned = model.fit_transform(coords)
    np.testing.assert_array_equal(aligned, model.transform(coords))
    again = clone(model).fit_transform(posed(coords, seed + 1)[::-1])[::-1]
    np.testing.assert_allclose(again, aligned, atol=1e-6 * np.abs(aligned).max())
    np.testing.assert_allclose(centroid_size(aligned), 1 if scale else centroid_size(coords))


def test_a_mirror_image_is_not_aligned_away_and_the_centre_stays_frozen():
    coords = sample()
    model = rm.Procrustes().fit(coords)
    centre = model.mean_.copy()
    assert np.linalg.norm(model.transform(mirror(coords[:1])) - centre) > 0.2
    np.testing.assert_array_equal(model.mean_, centre)
    np.testing.assert_allclose(model.transform(coords[:1]), model.transform(coords)[:1])


def test_the_median_resists_a_wild_specimen():
    coords = sample()
    spoiled = coords.copy()
    spoiled[0, 0] += 300

    def shift(robust):
        a, b = (rm.Procrustes(False, robust).fit(x).mean_ for x in (coords, spoiled))
        return np.abs(pdist(a) - pdist(b)).max()

    assert shift(True) < shift(False) / 5


@pytest.mark.parametrize("wrap", [np.asarray, rm.LandmarkSet])
def test_grid_search_finds_that_size_needs_form_space(wrap):
    coords = sample(specimens=40)
    pipeline = make_pipeline(rm.Procrustes(flatten=True), Ridge())
    search = GridSearchCV(pipeline, {"procrustes__scale": [True, False]}, error_score="raise")
    search.fit(wrap(coords), centroid_size(coords))
    assert search.best_params_ == {"procrustes__scale": False}
    assert search.best_score_ > 0.99


def test_unusable_specimens_are_named():
    coords = sample()
    with pytest.raises(rm.RemorphError, match="Specimen 1 lacks"):
        rm.Procrustes().fit(coords).transform(broken(coords[:1], [0]))
    coords[3] = 7.0
    with pytest.raises(rm.RemorphError, match="specimen 4 coincide"):
        rm.Procrustes().fit(coords)
