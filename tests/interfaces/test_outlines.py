"""The surface or the lines that make landmarks look like a bone."""

from itertools import combinations

import numpy as np
import pytest

import remorph_nb as rm
from remorph_nb.plots.bones import bone_figure
from remorph_nb.plots.outlines import wireframe


@pytest.mark.parametrize("dims", [2, 3])
def test_the_wireframe_is_the_gabriel_graph_of_the_points_present(dims):
    points = np.random.default_rng(dims).normal(size=(20, dims))
    points[4] = np.nan
    present = [index for index in range(20) if index != 4]

    def no_obtuse_witness(a, b):
        return ((points[a] - points[present]) * (points[b] - points[present])).sum(1).min() >= 0

    expected = {pair for pair in combinations(present, 2) if no_obtuse_witness(*pair)}
    assert set(map(tuple, wireframe(points).tolist())) == expected


def test_a_files_own_wireframe_or_surface_is_preferred():
    corners = np.vstack([np.zeros(3), np.eye(3)])
    lines = rm.LandmarkSet(corners, wireframe=[("2", "4")])
    assert wireframe(corners, lines).tolist() == [[1, 3]]
    scans = rm.LandmarkSet(corners, faces=np.array([[0, 1, 2]]))
    figure = bone_figure(corners, np.zeros(4, dtype=bool), "", "mm", reference=scans)
    assert figure.data[-1].type == "mesh3d" and list(figure.data[-1].k) == [2]
