"""Sliding against closed forms, a general optimiser, and surfaces whose equation is known."""

import numpy as np
import pytest
import trimesh
from scipy.linalg import null_space
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import xlogy
from shapes import posed

import remorph_nb as rm
from remorph_nb.geometry.sides import mirror
from remorph_nb.geometry.sliding import slide_semilandmarks

# Six fixed landmarks, then five sliders on the straight edge between the first two.
EDGE = np.array([[1, 7, 8], [7, 8, 9], [8, 9, 10], [9, 10, 11], [10, 11, 2]])
EVEN, UNEVEN = np.linspace(0, 1, 7)[1:-1], np.array([0.1, 0.2, 0.55, 0.6, 0.9])


def with_edge(fixed, shares):
    return np.vstack([fixed, fixed[0] + shares[:, None] * (fixed[1] - fixed[0])])


def corners(dims, seed=0):
    return np.random.default_rng(seed).normal(0, 10, (6, dims))


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("lost", [[], [3], [7]])
def test_an_affine_image_loses_all_its_bending(dims, lost):
    template = with_edge(corners(dims), EVEN)
    shear = np.eye(dims) + np.random.default_rng(1).normal(0, 0.2, (dims, dims))
    points, truth = (
        with_edge(corners(dims), EVEN + 0.03 * np.cos(range(5))) @ shear,
        template @ shear,
    )
    points[lost] = truth[lost] = np.nan
    slid = slide_semilandmarks(points, EDGE, template=template).coords[0]
    np.testing.assert_allclose(slid, truth, atol=1e-6)
    np.testing.assert_array_equal(slid[:6], points[:6])


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("criterion", ["bending energy", "Procrustes distance"])
def test_the_minimum_is_the_one_that_an_optimiser_finds(dims, criterion):
    template, fixed = with_edge(corners(dims), EVEN), corners(dims) + 0.1 * corners(dims, 1)
    distances = cdist(template, template)
    kernel = -distances if dims == 3 else xlogy(distances**2, distances)
    free = null_space(np.c_[np.ones(11), template].T)
    energy = free @ np.linalg.inv(free.T @ kernel @ free) @ free.T

    def cost(shares):
        points = with_edge(fixed, shares)
        if criterion == "bending energy":
            return np.trace(points.T @ energy @ points)
        points, target = points - points.mean(axis=0), template - template.mean(axis=0)
        explained = np.linalg.svd(points.T @ target, compute_uv=False).sum() ** 2
        return (points**2).sum() - explained / (target**2).sum()

    best = with_edge(fixed, minimize(cost, EVEN, tol=1e-10).x)
    slid = slide_semilandmarks(
        with_edge(fixed, UNEVEN), EDGE, criterion=criterion, template=template, rounds=40
    )
    np.testing.assert_allclose(slid.coords[0], best, atol=1e-4)


@pytest.mark.parametrize("criterion", ["bending energy", "procrustes distance"])
def test_one_form_spaced_in_many_ways_becomes_one_shape_in_any_pose_or_side(criterion):
    random = np.random.default_rng(0)
    coords = np.array([with_edge(corners(3), np.sort(random.random(5))) for _ in range(8)])
    bones = rm.LandmarkSet(coords, sliders=EDGE - 1)
    slid = slide_semilandmarks(bones, criterion=criterion, rounds=12).coords
    assert slid.std(axis=0).max() < 0.01 * coords.std(axis=0).max()

    def moved(points):
        return 10 * posed(np.vstack([mirror(points[:3]), points[3:]]), 1)

    again = slide_semilandmarks(moved(coords), EDGE, criterion=criterion, rounds=12)
    np.testing.assert_allclose(again.coords, moved(slid), atol=1e-5)


def test_a_curve_that_ends_at_a_break_is_not_slid_off_the_bone():
    template, points = with_edge(corners(3), EVEN), with_edge(corners(3), 0.5 * EVEN)
    points[[1, 10]] = np.nan
    slid = slide_semilandmarks(points, EDGE, template=template).coords[0]
    np.testing.assert_allclose(slid[6:8], template[6:8], atol=0.5)
    assert np.linalg.norm(slid[6:10] - slid[0], axis=1).max() < 1e-9 + np.linalg.norm(
        points[9] - points[0]
    )


@pytest.mark.parametrize(("scanned", "tolerance"), [(True, 0.01), (False, 0.04)])
def test_points_on_an_ellipsoid_return_to_their_places(scanned, tolerance):
    axes, sphere = np.array([1.3, 1, 0.8]), np.asarray(trimesh.creation.icosphere(2).vertices)
    strayed = sphere + np.random.default_rng(0).normal(0, 0.05, sphere.shape)
    strayed[:12] = sphere[:12]
    points = strayed / np.linalg.norm(strayed, axis=1, keepdims=True) * axes
    scans = [trimesh.creation.icosphere(4).apply_scale(axes)] if scanned else None
    slid = slide_semilandmarks(points, surface="13-162", scans=scans, template=sphere).coords[0]
    assert np.abs(np.linalg.norm(slid / axes, axis=1) - 1).max() < tolerance
    before, after = (np.linalg.norm(x - sphere * axes, axis=1).mean() for x in (points, slid))
    assert after < before / 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "No semilandmarks"),
        ({"curves": EDGE - 1}, "numbers from 1"),
        ({"curves": EDGE, "criterion": "bending"}, "bending energy"),
        ({"curves": EDGE, "scans": []}, "each of the 1"),
        ({"curves": EDGE, "scans": [trimesh.creation.icosphere(1)]}, "do not lie on"),
        ({"curves": EDGE, "template": corners(3)}, "all 11 landmarks"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(rm.RemorphError, match=message):
        slide_semilandmarks(with_edge(corners(3), EVEN), **options)
