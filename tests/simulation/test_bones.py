import numpy as np
import pytest
from scipy.stats import ttest_ind
from trimesh.proximity import closest_point

from remorph_nb.errors import RemorphError
from remorph_nb.geometry.rigid import centred, centroid_size
from remorph_nb.reconstruction.ordination import Ordination
from remorph_nb.simulation.bones import simulate_bones, simulate_fossil, template
from remorph_nb.simulation.solids import ellipsoid, triangulate

both_bones = pytest.mark.parametrize("bone", ["femur", "humerus"])


@pytest.mark.parametrize(("bone", "counts"), [("femur", [19, 164, 17]), ("humerus", [15, 168, 17])])
def test_layout_is_the_papers(bone, counts):
    bones = simulate_bones(bone)
    assert bones.shape == (200, 200, 3)
    assert (bones.units, bones.simulated) == ("mm", True)
    assert [bones.regions[name].sum() for name in ("proximal", "shaft", "distal")] == counts
    assert (sum(bones.regions.values()) == 1).all()
    assert len(set(bones.names)) == len(set(bones.ids)) == 200
    assert list(bones.metadata["group"].value_counts()) == [50] * 4
    assert bones.metadata["group"].str.endswith("-like").all()


def test_the_seed_alone_sets_the_sample():
    first, again, other = (simulate_bones("femur", seed, 3).coords for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.allclose(centroid_size(first), centroid_size(other))


@both_bones
def test_bones_are_posed_apart_but_of_the_templates_side(bone):
    coords = centred(simulate_bones(bone, per_group=10).coords)
    cross = coords.mT @ centred(template(bone)[1])
    assert (np.linalg.det(cross) > 0).all()
    long_axes = cross[:, :, 2] / np.linalg.norm(cross[:, :, 2], axis=1, keepdims=True)
    assert np.linalg.norm(long_axes.mean(axis=0)) < 0.4


@both_bones
def test_groups_differ_and_variation_is_not_of_low_rank(bone):
    bones = simulate_bones(bone)
    pca, groups = Ordination().fit(bones), bones.metadata["group"].to_numpy()
    assert (pca.nearest_groups(pca.scores, groups, np.arange(200)) == groups).mean() > 0.9
    assert pca.shares[:20].sum() < 0.95


def test_males_are_larger():
    bones = simulate_bones("femur")
    gorillas = bones[(bones.metadata["group"] == "Gorilla-like").to_numpy()]
    sizes, male = centroid_size(gorillas.coords), (gorillas.metadata["sex"] == "male").to_numpy()
    assert ttest_ind(sizes[male], sizes[~male], alternative="greater").pvalue < 1e-6


@both_bones
def test_the_fossil_lies_outside_every_group(bone):
    bones = simulate_bones(bone)
    pca = Ordination().fit(bones)
    fossil = pca.project(simulate_fossil(bone))[0]
    for scores in pca.scores.reshape(4, 50, -1):
        distances = np.linalg.norm(scores - scores.mean(axis=0), axis=1)
        assert np.linalg.norm(fossil - scores.mean(axis=0)) > np.quantile(distances, 0.95)


@both_bones
def test_the_template_is_one_closed_surface_through_its_landmarks(bone):
    mesh, landmarks = template(bone)
    assert mesh.is_volume
    assert mesh.euler_number == 2
    assert closest_point(mesh, landmarks)[1].max() < 0.5


def test_a_meshed_ellipsoid_has_the_closed_form_volume():
    from trimesh import Trimesh

    solid = ellipsoid((0, 0, 0), (3, 4, 5))
    mesh = Trimesh(*triangulate(solid, np.full(3, -6.1), np.full(3, 6.1), 0.3))
    assert mesh.volume == pytest.approx(4 / 3 * np.pi * 60, rel=0.01)


def test_bad_requests_are_refused():
    with pytest.raises(RemorphError, match="Did you mean 'femur'"):
        simulate_bones("femor")
    with pytest.raises(RemorphError, match="at least one"):
        simulate_bones("femur", per_group=0)
