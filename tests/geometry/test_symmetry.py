"""Finding pairs, mirroring a lost side, and what the default method makes of both."""

import numpy as np
import pandas as pd
import pytest
from shapes import broken, posed

import remorph_nb as rm
from remorph_nb.geometry.sides import mirror
from remorph_nb.reconstruction.references import prepare_references

# Six landmarks on the midline, then six on the left, then their partners.
LEFT, RIGHT = np.arange(6, 12), np.arange(12, 18)
PARTNERS, PAIRS = np.r_[0:6, RIGHT, LEFT], np.c_[LEFT, RIGHT] + 1
APE_PAIRS = np.r_[7:17, 21:41].reshape(-1, 2)


def skulls(count=20, dims=3, asymmetry=0.05, seed=0):
    random = np.random.default_rng(seed)
    half = random.normal(0, 10, (12, dims)) + random.normal(0, 0.7, (count, 12, dims))
    half[:, :6, 0], half[:, 6:, 0] = 0, 4 + np.abs(half[:, 6:, 0])
    coords = np.hstack([half, mirror(half[:, 6:])])
    return posed(coords + random.normal(0, asymmetry, coords.shape), seed)


def partners(data, pairs="auto"):
    return prepare_references(data, semilandmarks="none", pairs=pairs).partners


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("seed", range(5))
def test_pairs_are_found_in_any_order_and_with_gaps(dims, seed):
    order = np.random.default_rng(seed).permutation(18)
    coords = skulls(dims=dims, seed=seed)[:, order]
    coords[np.arange(8, 20), np.arange(12)] = np.nan
    np.testing.assert_array_equal(order[partners(coords)], PARTNERS[order])


def test_real_crania_have_their_published_pairs_and_other_bones_none(shared):
    found = partners(rm.read_landmarks(shared / "data/ape_crania/large_apes_manual_LMs.zip"))
    expected = np.arange(41)
    expected[APE_PAIRS] = APE_PAIRS[:, ::-1]
    np.testing.assert_array_equal(found, expected)
    for name in ("bat_femur", "bat_humerus", "simulated_femur", "simulated_humerus"):
        assert partners(rm.load_dataset(name)[:40]) is None
    for path in ("femur_scans/landmarks.csv", "titanosaur_tibia/Tibia_landmarks.tps"):
        assert partners(rm.read_landmarks(shared / "data" / path)) is None


def test_pairs_may_be_listed_in_many_ways(tmp_path):
    table, names = pd.DataFrame(PAIRS, columns=["left", "right"]), list("abcdefghijklmnopqr")
    table.assign(note="checked").to_csv(tmp_path / "from R.csv", sep=";")
    table.to_csv(tmp_path / "bare.csv", header=False, index=False)
    text = ", ".join(f"{names[a]}/{b + 1}" for a, b in zip(LEFT, RIGHT, strict=True))
    bones = rm.LandmarkSet(skulls(), names=names)
    for pairs in (PAIRS, PAIRS.tolist(), table, text, *tmp_path.iterdir(), f"{tmp_path}/bare.csv"):
        np.testing.assert_array_equal(partners(bones, pairs), PARTNERS)
    assert list(partners(bones, PAIRS[1:])[[6, 12]]) == [-1, -1]
    assert partners(bones, "None") is None


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (PAIRS - 1, "no mirror images.*numbered from 1"),
        ([[7, 13], [7, 14]], "Landmark 7 .* twice"),
        ([[7, 19]], "no landmark 19"),
        ([7, 13], "a list of pairs"),
        ("pairs.csv", "no such file"),
        ("none", '"mirror" needs pairs'),
    ],
)
def test_bad_pairs_are_refused(pairs, message):
    with pytest.raises(rm.RemorphError, match=message):
        rm.reconstruct(skulls(), broken(skulls(1), LEFT), "mirror", pairs=pairs)


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("method", ["mirror", "gp"])
def test_a_perfectly_symmetric_fossil_is_completed_exactly(method, dims):
    coords = skulls(dims=dims, asymmetry=0)
    for lost in (LEFT, [6, 7, 15]):
        result = rm.reconstruct(coords[2:], broken(coords[:2], lost), method, side="same")
        np.testing.assert_allclose(result.coords, coords[:2], atol=1e-3)
    assert "6 pairs (7/13, 8/14" in result.notes[-1]


@pytest.mark.parametrize("method", ["mirror", "gp"])
def test_any_loss_is_estimated_alike_in_any_pose_side_and_order(method):
    coords = skulls()
    # Both sides of a pair; then all but one side, which leaves no mirror plane.
    fossils = np.stack([broken(coords[0], [0, 6, 7, 12]), broken(coords[1], np.r_[0:12])])
    completed = rm.LandmarkImputer(method).fit(coords[2:]).transform(fossils)
    errors = np.abs(completed - coords[:2]).max(axis=(1, 2))
    assert errors[0] < 3 and errors[1] < 10  # landmarks lie about 25 apart
    moved = rm.LandmarkImputer(method).fit(coords[:1:-1]).transform(posed(mirror(fossils), 1))
    np.testing.assert_allclose(moved, posed(mirror(completed), 1), atol=1e-5)


def test_a_point_without_a_counterpart_is_estimated_all_the_same():
    coords = skulls()
    fossil = rm.LandmarkSet(broken(coords[:1], [6, 7, 13]))
    fossil.absent[0, 13] = True
    result = rm.reconstruct(coords[1:], fossil)
    assert np.abs(result.coords - coords[0])[0, 6].max() < 0.5
    assert np.isnan(result.coords[0, 13]).all() and result.radius()[0, 7] > result.radius()[0, 6]


def test_a_sheared_fossil_gets_a_caution():
    coords = skulls(30, asymmetry=0.2)
    across = coords[0, 6] - coords[0, 12]
    sheared = (
        coords[0] + 0.15 * np.outer(coords[0] @ across / (across @ across), np.roll(across, 1)) * 3
    )
    fossils = broken(np.stack([coords[0], sheared]), [6, 7])
    cautions = rm.reconstruct(coords[1:], fossils).cautions
    assert [any("asymmetric" in text for text in cautions.get(n, [])) for n in "12"] == [
        False,
        True,
    ]


def test_the_default_beats_both_mirroring_and_regression_on_real_crania(shared):
    crania = rm.read_landmarks(shared / "data/ape_crania/large_apes_manual_LMs.zip")
    damage = {"side": APE_PAIRS[:, 0] + 1, "more": [*APE_PAIRS[:, 1] + 1, 18, 19, 20, 21]}
    scores = [
        rm.cross_validate(crania, damage, methods, np.arange(51) % 5, n_jobs=1, pairs=pairs)
        for methods, pairs in ((["gp"], "auto"), (["gp"], "none"), (["mirror"], "auto"))
    ]
    default, *others = (table.groupby("scenario")["error_in_place"].mean() for table in scores)
    assert np.all(default < 0.97 * np.minimum(*others))
