"""New and known taxa, attribution, predicted traits, and references with gaps."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from shapes import broken, sample

import remorph_nb as rm
from remorph_nb.reconstruction.rehearsal import conformal_bound

# The sexes alternate, so this order puts both among the even rows and among the odd ones.
BONES = rm.load_dataset("simulated_humerus").select("1-40")[
    np.arange(200) ^ (np.arange(200) // 2 % 2)
]
GROUPS = BONES.metadata["group"].to_numpy(dtype=str)


def inside(result, truth):
    misses = np.linalg.norm(result.coords - truth, axis=2)
    return (misses <= result.radius(0.9))[result.estimated].mean()


@pytest.mark.filterwarnings("ignore:The reference mixes sides")
def test_regions_hold_for_real_species_that_no_label_names(shared):
    read = rm.read_landmarks(shared / "data/primate_scapula")
    coords = rm.reconstruct(read).reference.coords
    species = np.array([name.split("_")[1] for name in read.ids])
    held = {"new": [], "known": []}
    for name in np.unique(species):
        fossils = broken(coords[species == name], [0, 1, 2, 3])
        for taxon, shares in held.items():
            result = rm.reconstruct(coords[species != name], fossils, taxon=taxon, side="same")
            shares.append(inside(result, coords[species == name]))
    assert np.mean(held["new"]) >= 0.85 > np.mean(held["known"])


def test_the_summary_names_the_worst_group_and_the_protocol_its_limits():
    fossil = BONES[0].without("distal")
    result = rm.reconstruct(BONES[1::3], fossil)
    errors = result.scores().query("method == 'gp'").set_index("specimen")["error_in_place"]
    assert result.summary()["worst_group"].item() in set(GROUPS)
    assert result.summary()["worst_group_error"].item() > 0.8 * errors.median()
    assert 'whole groups (column "group")' in result.protocol()[0]
    assert "of one taxon, so" in rm.reconstruct(BONES[1:30], fossil).protocol()[-1]


def test_a_known_group_is_found_and_an_absent_one_is_none_of_these():
    known = (GROUPS != "Pan-like") & (np.arange(200) % 2 == 0)
    result = rm.reconstruct(BONES[known], BONES[1::2].without("distal"))
    table = result.attribution()
    probability = table.pivot(index="specimen", columns="group", values="probability")
    members, strangers = (
        probability.loc[BONES[1::2][rows].ids]
        for rows in (GROUPS[1::2] != "Pan-like", GROUPS[1::2] == "Pan-like")
    )
    assert strangers.isna().all(axis=1).mean() > 0.8
    assert members.isna().all(axis=1).mean() <= 0.07
    members = members.dropna()
    np.testing.assert_allclose(members.sum(axis=1), 1)
    assert (
        np.mean([name.startswith(group) for name, group in members.idxmax(axis=1).items()]) > 0.95
    )
    unplaced = set(probability.index[probability.isna().all(axis=1)])
    assert unplaced == {name for name, said in result.cautions.items() if "typicality" in said[0]}
    own = table[
        [
            name.startswith(group)
            for name, group in zip(table["specimen"], table["group"], strict=True)
        ]
    ]
    assert own["typicality"].mean() == pytest.approx(0.5, abs=0.15)


def test_groups_that_do_not_differ_get_even_probabilities():
    coords = sample(specimens=120)
    result = rm.reconstruct(coords[:80], broken(coords[80:], [0]), groups=np.arange(80) % 2)
    table = result.attribution()
    assert table["accuracy"].max() < 0.65 and table["probability"].max() < 0.8


def test_no_genus_is_dropped_and_no_fossil_is_compared_with_itself(shared):
    tibiae = rm.read_landmarks(shared / "data/titanosaur_tibia")
    table = rm.reconstruct(tibiae, tibiae["PVL-4628"]).attribution().set_index("group")
    assert set(table.index) == set(tibiae.metadata["Genus"])
    assert np.isnan(table.loc["Elaltitan", "probability"])  # it is the only one


def test_a_numeric_column_is_predicted_with_intervals_that_hold():
    coords = sample(specimens=300)
    size = np.linalg.norm(coords - coords.mean(axis=1, keepdims=True), axis=(1, 2))
    mass = size**3 * np.exp(np.random.default_rng(0).normal(0, 0.1, 300))
    reference = rm.LandmarkSet(
        coords[:100], metadata=pd.DataFrame({"Mass": mass[:100], "sex": "f"})
    )
    result = rm.reconstruct(reference, broken(coords[100:], [0, 1, 2]), taxon="known")
    table = result.measurements(0.9, predict=["mass"]).query("measurement == 'mass'")
    assert 0.84 <= ((table["low"] <= mass[100:]) & (mass[100:] <= table["high"])).mean() <= 0.96
    assert np.log(table["high"] / table["low"]).mean() == pytest.approx(2 * 1.645 * 0.1, rel=0.25)
    with pytest.raises(rm.RemorphError, match="cannot be predicted"):
        result.measurements(predict=["sex"])


def test_the_bound_is_the_conformal_quantile():
    scores = np.arange(1.0, 100)[:, None]
    assert conformal_bound(scores, 0.9, np.arange(99), False) == pytest.approx(90, abs=0.2)
    assert conformal_bound(scores, 0.9, np.arange(99) % 4, True) > 94


def test_every_reference_may_lack_a_point_or_two():
    reference, truth = BONES[::2], BONES[1::2]
    gappy = reference.coords.copy()
    for row, landmarks in enumerate(np.random.default_rng(0).integers(40, size=(100, 2))):
        gappy[row, landmarks] = np.nan
    whole, holed = (
        rm.reconstruct(bones, truth.without("distal"), taxon="known")
        for bones in (reference, replace(reference, coords=gappy))
    )
    errors = [np.linalg.norm(result.coords - truth.coords) for result in (whole, holed)]
    assert errors[1] < 1.05 * errors[0]
    assert len(holed.stages[0].rehearsal.rows) == 100
    assert 0.86 <= inside(holed, truth.coords) <= 0.95


def test_too_many_references_are_refused_at_once():
    with pytest.raises(rm.RemorphError, match="the limit is 5000"):
        rm.reconstruct(np.zeros((40_000, 10, 3)))
