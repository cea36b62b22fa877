import numpy as np
import pytest
from shapes import broken, posed, sample

import remorph_nb as rm
from remorph_nb.reconstruction.inference import PlausibleBones


@pytest.fixture(scope="module")
def trial():
    coords = sample(specimens=500)
    return coords[100:], rm.reconstruct(
        coords[:100], broken(coords[100:], [0, 1, 2, 3]), taxon="known"
    )


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_regions_cover_as_stated(trial, level):
    truth, result = trial
    inside = np.linalg.norm(result.coords - truth, axis=2) <= result.radius(level)
    assert inside[:, :4].mean() == pytest.approx(level, abs=0.15 * np.sqrt(1 - level))
    assert not result.radius(level)[:, 4:].any()


@pytest.mark.parametrize("name", ["bat_femur", "bat_humerus"])
def test_regions_cover_real_bones(shared, name):
    bats, inside = rm.load_dataset(name), []
    for third in range(3):
        held = np.arange(len(bats)) % 3 == third
        for end in ("proximal", "distal"):
            result = rm.reconstruct(
                bats[~held], bats[held].without(end), side="same", taxon="known"
            )
            misses = np.linalg.norm(result.coords - bats[held].coords, axis=2)
            inside.append((misses <= result.radius(0.9))[result.estimated].mean())
    assert 0.86 <= np.mean(inside) <= 0.94


def test_samples_agree_with_the_radii_and_spare_measured_points(trial):
    _, result = trial
    moves = np.linalg.norm(result.sample(200) - result.coords, axis=3)
    assert not moves[..., 4:].any()
    assert (moves <= result.radius(0.9))[..., :4].mean() == pytest.approx(0.9, abs=0.04)
    np.testing.assert_array_equal(result.sample(3), result.sample(3))
    assert not np.array_equal(result.sample(3), result.sample(3, seed=1))


def test_samples_keep_correlation_and_direction():
    generator = np.random.default_rng(0)
    form = generator.normal(0, 10, (12, 3))
    coords = form + generator.normal(0, 0.02, (60, 12, 3))
    coords[:, :2, 0] += generator.normal(0, 1, (60, 1))  # unforeseeable, shared, and along x
    samples = rm.reconstruct(posed(coords[1:], 0), broken(coords[:1], [0, 1])).sample(300)[:, 0]
    assert np.corrcoef(samples[:, 0, 0], samples[:, 1, 0])[0, 1] > 0.95
    assert samples[:, 0, 0].std() > 10 * samples[:, 0, 1].std()


def test_uncertainty_ignores_the_references_order_and_pose_and_grows_with_size():
    coords = sample(specimens=41)
    fossil = broken(coords[:1], [0, 1])
    first, second = (rm.reconstruct(x, fossil) for x in (coords[1:], posed(coords[:0:-1], 5)))
    np.testing.assert_allclose(first.radius(), second.radius(), rtol=1e-6)
    np.testing.assert_allclose(first.sample(4), second.sample(4), atol=1e-6)
    radii = rm.reconstruct(coords[1:], np.vstack([fossil, 1.2 * fossil]), "tps").radius()
    assert (radii[1] >= 1.2 * radii[0]).all()


def test_groups_widen_the_regions():
    bones, fossil = (
        rm.load_dataset("simulated_femur")[::3],
        rm.load_dataset("simulated_femur_fossil"),
    )
    plain, grouped = (
        rm.reconstruct(bones, fossil.without("distal"), taxon=taxon) for taxon in ("known", "new")
    )
    assert len(set(grouped.stages[0].folds)) == 4
    assert grouped.radius().sum() > plain.radius().sum()


def test_cautions(trial):
    truth, result = trial
    assert len(result.cautions) < 0.08 * len(truth)
    odd = broken(truth[:2], [0])
    odd[0, 5] += 8
    odd[1] *= 2
    cautions = rm.reconstruct(truth[2:60], odd, confirm=True).cautions
    assert "outside the variation" in cautions["1"][0]
    assert "largest" in cautions["2"][-1]
    generator = np.random.default_rng(0)
    noise_only = generator.normal(0, 10, (12, 3)) + generator.normal(0, 0.2, (40, 12, 3))
    hopeless = rm.reconstruct(noise_only[1:], broken(noise_only[:1], [0, 1, 2, 3]), "tps")
    assert "did not beat the mean" in hopeless.cautions["1"][-1]


def test_intervals_on_distances_cover(trial):
    truth, result = trial
    tables = [
        PlausibleBones(result, row).measurements([(1, 5), "5+6"], truth=truth[row])
        for row in range(150)
    ]
    assert tables[0]["true"][2] == pytest.approx(np.linalg.norm(truth[0, 0] - truth[0, 4]))
    assert tables[0]["low"][3] == tables[0]["high"][3]
    covered = [table["low"][2] <= table["true"][2] <= table["high"][2] for table in tables]
    assert 0.8 <= np.mean(covered) <= 0.98


def test_group_probabilities_find_a_known_group():
    bones = rm.load_dataset("simulated_femur")
    result = rm.reconstruct(bones[1::3], bones[0].without("distal"), "tps")
    table = result.attribution().set_index("group")[["probability"]]
    np.testing.assert_allclose(table.sum(), 1)
    assert set(table.idxmax()) == {bones.metadata["group"].iloc[0]}


def test_the_few_folds_of_a_large_sample_still_calibrate():
    coords = sample(specimens=2500)
    result = rm.reconstruct(coords[:1500], broken(coords[1500:], [0, 1]), "re-lr", taxon="known")
    inside = np.linalg.norm(result.coords - coords[1500:], axis=2) <= result.radius(0.9)
    assert len(set(result.stages[0].folds)) == 3
    assert inside[result.estimated].mean() == pytest.approx(0.9, abs=0.03)
