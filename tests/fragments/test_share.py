from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from remorph_nb import fragments as fr
from remorph_nb.fragments.share import Calls, corrected_share
from remorph_nb.fragments.sheets import LENGTH_POWERS
from remorph_nb.fragments.splits import held_out


def calls(agent_of_bones, random, grouped=True):
    """A biased classifier that errs alike on the fragments of one bone, and the true share."""
    bones = np.repeat(np.arange(len(agent_of_bones)), random.integers(1, 10, len(agent_of_bones)))
    noise = 0.6 * random.normal(size=len(agent_of_bones))[bones] + random.normal(size=len(bones))
    named = 2 * agent_of_bones[bones] - 0.7 + noise > 0
    return Calls(named, bones if grouped else np.arange(len(bones))), agent_of_bones[bones].mean()


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
@pytest.mark.parametrize(("known", "dug", "grouped"), [(45, 20, True), (15, 100, False)])
def test_intervals_hold_the_true_share_and_have_a_width(share, known, dug, grouped):
    random, held = np.random.default_rng(0), []
    for _ in range(500):
        new, truth = calls(random.random(dug) < share, random, grouped)
        theirs, others = (calls(np.full(known, agent), random)[0] for agent in (1, 0))
        found = corrected_share(new, theirs, others)
        if not found.withheld:
            held.append(found.low <= truth <= found.high)
            assert found.low <= found.estimate <= found.high and found.high - found.low > 0.02
    assert len(held) > 470 and 0.93 <= np.mean(held) < 1


def test_large_samples_give_the_closed_form():
    def named(rate):
        return Calls(np.arange(10_000) < 10_000 * rate, np.arange(10_000))

    share = corrected_share(named(0.5), named(0.9), named(0.3))
    error = np.sqrt((0.25 + 0.09 / 9 + 0.21 * 4 / 9) / 10_000) / 0.6  # the delta method
    assert share.estimate == pytest.approx(1 / 3)
    assert (share.high - share.low) / 2 == pytest.approx(1.96 * error, abs=1e-3)
    assert "in another way" in corrected_share(named(0.2), named(0.9), named(0.3)).withheld
    at_chance = corrected_share(named(0.5), named(0.54), named(0.46))
    assert np.isnan(at_chance.estimate) and "chance" in at_chance.sentence("hominin")


@pytest.fixture(scope="module")
def rehearsal(amaaze):
    aside = held_out(amaaze.groups(), amaaze.agents()[1], 0)
    return amaaze.subset(~aside), amaaze.subset(aside)


def test_a_table_in_cm_gives_no_share_until_its_unit_is_given(rehearsal, tmp_path):
    reference, new = rehearsal
    table = new.table()
    for name in table.columns.intersection(list(LENGTH_POWERS)):
        table[name] /= 10 ** LENGTH_POWERS[name]
    table.to_csv(tmp_path / "cm.csv", index=False)
    result = fr.classify_assemblage(reference, fr.read_assemblage(tmp_path / "cm.csv"))
    row = result.share_table().iloc[0]
    assert row[["share", "low_95", "high_95"]].isna().all() and "unit" in row["cautions"]
    result = fr.classify_assemblage(reference, fr.read_assemblage(tmp_path / "cm.csv", unit="cm"))
    row = result.share_table().iloc[0]
    assert row["share"] == pytest.approx(fr.classify_assemblage(reference, new).share.estimate)
    assert row["low_95"] < (new.fragments["agent"] == "hominin").mean() < row["high_95"]
    assert row["assemblage"] == "cm.csv" and row["reference"].startswith("amaaze")


@pytest.mark.parametrize("instead_of_mean", [False, True])
def test_a_column_headed_angle_costs_no_other_column(simulated, tmp_path, instead_of_mean):
    table = simulated.table()
    table["Angle"] = table.pop("Mean") if instead_of_mean else table["Max"]
    table.to_csv(tmp_path / "dig.csv", index=False)
    breaks = fr.read_assemblage(tmp_path / "dig.csv").breaks
    pd.testing.assert_frame_equal(breaks, simulated.breaks, check_like=True, check_dtype=False)


@pytest.mark.parametrize(
    ("names", "groups"),
    [
        (["femur", "Left tibia", "rad-uln", "indet."], False),
        (["FM", "HM", "MT3", "TA"], False),
        (["femur 1", "femur 2", "tibia 1", "B7"], True),
        (["A", "B", "C", "D"], True),
    ],
)
def test_a_bone_column_groups_only_if_it_names_bones(simulated, tmp_path, names, groups):
    elements = simulated.fragments.assign(bone=np.resize(names, len(simulated)))
    replace(simulated, fragments=elements).table().to_csv(tmp_path / "dig.csv", index=False)
    read = fr.read_assemblage(tmp_path / "dig.csv")
    assert ("bone" in read.splits) == groups
    assert any("skeletal elements" in caution for caution in read.cautions) != groups
    assert fr.labelled_table(tmp_path / "dig.csv").groups.name == ("bone" if groups else "Specimen")


def test_six_fragments_of_each_agent_give_labels_but_no_share(simulated):
    firsts = simulated.fragments.drop_duplicates("bone").groupby("agent").head(6).index
    reference = simulated.subset(simulated.fragments.index.isin(firsts))
    result = fr.classify_assemblage(reference, fr.simulate_assemblage(4, seed=1, prefix="NEW"))
    assert result.fragments["predicted"].notna().all() and "chance" in result.share.withheld
