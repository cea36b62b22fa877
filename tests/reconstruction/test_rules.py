"""What must hold for every method."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shapes import broken, posed, sample

import remorph_nb as rm
from remorph_nb import runner
from remorph_nb.geometry.sides import mirror
from remorph_nb.reconstruction.comparison import Protocol
from remorph_nb.reconstruction.methods import FOR_ANY_FORM

pytestmark = pytest.mark.parametrize("method", FOR_ANY_FORM)
cases = given(seed=st.integers(0, 10_000), dims=st.sampled_from([2, 3]))
few = settings(max_examples=4)
LOST = [2, 7, 11]


def close(first, second, method):
    """Iterative fits stop at a tolerance, and networks train in single precision."""
    exact = method in ("gp", "re-lr", "re-dt", "tps", "mean")
    np.testing.assert_allclose(first, second, atol=1e-6 if exact else 5e-3)


@few
@cases
def test_estimates_follow_the_fossils_pose_and_side(method, seed, dims):
    coords = sample(seed, dims=dims)
    imputer = rm.LandmarkImputer(method).fit(coords[2:])
    fossils = np.stack([broken(coords[0], LOST), broken(coords[1], [0])])
    completed = imputer.transform(fossils)
    measured = ~np.isnan(fossils)
    assert completed[measured].tobytes() == fossils[measured].tobytes()
    assert np.isnan(fossils).any()
    assert np.abs(completed - coords[:2]).max() < 8
    moved = imputer.transform(posed(mirror(fossils), seed))
    close(moved, posed(mirror(completed), seed), method)


@few
@cases
def test_the_references_unit_pose_and_order_do_not_matter(method, seed, dims):
    coords = sample(seed, dims=dims)
    reference, fossil = coords[1:], broken(coords[:1], LOST)
    expected = rm.LandmarkImputer(method).fit(reference).transform(fossil)
    shuffled = np.random.default_rng(seed).permutation(posed(reference, seed + 1))
    close(
        1000 * rm.LandmarkImputer(method).fit(shuffled / 1000).transform(fossil / 1000),
        expected,
        method,
    )


@few
@cases
def test_hidden_landmarks_move_no_estimate(method, seed, dims):
    coords = sample(seed, dims=dims)
    altered = coords.copy()
    altered[0, LOST] += np.random.default_rng(seed).normal(0, 0.3, (3, dims))
    first, second = (
        Protocol(x, n_jobs=1).compare(np.add(LOST, 1), [method]).estimates["missing", method]
        for x in (coords[:12], altered[:12])
    )
    close(first[0], second[0], method)
    assert not np.array_equal(first[1], second[1]), "specimen 1 should teach specimen 2"
    alone = rm.LandmarkImputer(method).fit(coords[1:12]).transform(broken(coords[:1], LOST))
    close(first[:1], alone[:, LOST], method)


def test_the_number_of_workers_does_not_matter(method, monkeypatch):
    monkeypatch.setattr(runner, "WORKER_START_SECONDS", 0)
    scenarios = {"a": [1], "b": [2, 3], "c": [4]}
    one, two = (
        rm.cross_validate(sample(), scenarios, [method], n_jobs=jobs, held_out=[0, 1])
        for jobs in (1, 2)
    )
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_five_references_and_a_bare_minimum_of_landmarks_suffice(method):
    for dims in (2, 3):
        coords = sample(dims=dims, specimens=6, landmarks=dims + 1)
        result = rm.reconstruct(coords[1:], broken(coords[:1], [0]), method, side="same")
        assert np.abs(result.coords - coords[:1]).max() < 15
        assert result.radius()[0, 0] > 0


def test_copies_of_one_form_give_that_form(method):
    coords = posed(np.repeat(sample(specimens=1), 8, axis=0), 1)
    completed = rm.LandmarkImputer(method).fit(coords[1:]).transform(broken(coords[:1], LOST))
    np.testing.assert_allclose(completed, coords[:1], atol=1e-5)
