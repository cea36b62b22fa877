"""What `compare` settles before it runs, and its two notebooks as one report."""

from dataclasses import replace

import numpy as np
import pytest

import remorph_nb as rm
from remorph_nb.reconstruction.plan import Plan, protocol_ratios
from remorph_nb.report.parameters import declared_parameters, find_notebook

FEMORA = rm.load_dataset("simulated_femur")[::10]
QUICK = {"methods": ["mean"], "tested": 4, "n_jobs": 1}


def test_bones_landmarked_only_at_their_ends_skip_the_impossible_scenarios():
    plan = Plan(rm.LandmarkSet(FEMORA.select("proximal+distal").coords), **QUICK)
    assert list(plan.scenarios) == ["proximal", "distal"]
    assert "shaft removes no landmark" in plan.skipped and len(plan.skipped) == 4
    assert len(plan.compare_as_in_paper().scores) == 2 * 4


def test_a_triangle_is_told_to_name_its_own_scenarios():
    with pytest.raises(rm.RemorphError, match="scenarios of your own"):
        Plan(FEMORA.select([1, 20, 100]), semilandmarks="none", **QUICK)


def test_the_taxon_column_is_found_and_held_out_only_on_request():
    bones = replace(FEMORA, metadata=FEMORA.metadata.rename(columns={"group": "Genus"}))
    plan = Plan(bones, **QUICK)
    assert plan.group_column == "Genus" and len(set(plan.labels)) == 4
    assert not plan.fragment.by_group
    assert Plan(bones, leave_out_groups=True, **QUICK).fragment.by_group


def test_reusing_the_fragments_results_changes_none_of_the_papers():
    plan = Plan(FEMORA, {"distal": "distal", "shaft": "shaft"}, semilandmarks="auto", **QUICK)
    fragment, paper = (
        protocol.compare(plan.scenarios, ["mean"]).scores
        for protocol in (plan.fragment, plan.paper)
    )
    assert plan.compare_as_in_paper().scores.equals(paper)
    ratios = protocol_ratios(fragment, paper).set_index("scenario")["ratio"]
    by_hand = np.log(fragment["error_in_place"] / paper["error_in_place"])[:4].mean()
    assert ratios["shaft"] == pytest.approx(1)
    assert ratios["distal"] == pytest.approx(np.exp(by_hand)) and by_hand != 0


def test_the_report_takes_the_parameters_of_both_parts():
    assert {"cut_methods", "fossil", "toy_noise"} <= set(
        declared_parameters(find_notebook("compare"))
    )
