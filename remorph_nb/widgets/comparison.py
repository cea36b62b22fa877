"""The sample, the plan and the menus that both parts of the ``compare`` notebook share."""

from collections.abc import Generator, Iterator
from typing import Any

import numpy as np

from remorph_nb.checks import check_landmarks
from remorph_nb.datasets import LANDMARK_DATASETS
from remorph_nb.errors import listed
from remorph_nb.landmarks import LandmarkSet
from remorph_nb.plots.bones import bone_figure
from remorph_nb.reconstruction.held_out import ERRORS
from remorph_nb.reconstruction.methods import METHODS
from remorph_nb.reconstruction.plan import Plan
from remorph_nb.runner import resume_folder
from remorph_nb.widgets.controls import Menu, choice, several, switch, text_box
from remorph_nb.widgets.files import LandmarkFiles, LandmarkPicker
from remorph_nb.widgets.findings import finding_items
from remorph_nb.widgets.items import Caution, Item
from remorph_nb.widgets.panel import Panel, explore


def explore_sample(dataset: str, reference: str, **details: str) -> Panel:
    """Open and check a sample. The result is its `LandmarkSet`; `details` are the picker's."""
    names = [name for name in LANDMARK_DATASETS if not name.endswith("fossil")]
    return explore(
        _show_sample,
        dataset=choice("Data set", dataset, names),
        files=LandmarkPicker("Or your bones", reference, **details),
    )


def _show_sample(dataset: str, files: LandmarkFiles) -> Generator[Item, None, LandmarkSet]:
    bones = files.open(dataset)
    yield f"{repr(bones)[1:-1]}. {' '.join(bones.notes)}"
    yield from finding_items(check_landmarks(bones))
    return bones


def explore_plan(
    sample: Panel,
    *,
    scenarios: list[str],
    methods: list[str],
    groups: str,
    semilandmarks: str,
    full: bool,
    leave_out_groups: bool,
    confirm: bool,
    tested: int,
    **fixed: Any,
) -> Panel:
    """Choose the damage and the methods. The result is a `Plan`, which also takes `fixed`."""

    def show_plan(
        bones: LandmarkSet, scenarios: str, full: bool, **chosen: Any
    ) -> Generator[Item, None, Plan]:
        names = filter(None, map(str.strip, scenarios.split(",")))
        damage, count = {name: name for name in names}, None if full else tested
        plan = Plan(bones, damage, tested=count, resume=resume_folder(), **chosen, **fixed)
        yield from _described(plan)
        return plan

    return explore(
        show_plan,
        sample,
        scenarios=text_box("Scenarios", ", ".join(scenarios), "such as distal, 9-16+31-59"),
        groups=text_box("Groups", groups or "auto", "a metadata column, auto or none"),
        semilandmarks=text_box("Semilandmarks", semilandmarks, "auto, none, or such as 37-200"),
        full=switch("Full protocol", full),
        leave_out_groups=switch("Leave out groups", leave_out_groups),
        confirm=switch("Confirm odd sizes", confirm),
        methods=several("Only these methods", methods, METHODS),
    )


def _described(plan: Plan) -> Iterator[Item]:
    bones, references = plan.bones, plan.fragment.references
    name, lost = list(plan.scenarios.items())[-1]
    yield bone_figure(
        bones.coords[0],
        lost,
        f"What is estimated without {name}: {bones.ids[0]}, of {bones.label}",
        bones.unit_label,
        names=bones.names,
        reference=bones,
        semilandmarks=references.semilandmarks.mask,
        curves=references.semilandmarks.curves,
    )
    yield references.semilandmarks.describe()
    counts = ", ".join(f"{name} ({mask.sum()})" for name, mask in plan.scenarios.items())
    yield f"Scenarios, with the landmarks that each removes: {counts}."
    if plan.skipped:
        yield Caution(f"Some of the paper's scenarios are skipped: {'; '.join(plan.skipped)}.")
    yield f"Methods: {', '.join(plan.methods)}. {plan.fragment.describe()}"
    if plan.labels is not None:
        count = len(np.unique(plan.labels[plan.labels != ""]))
        yield f"The column {plan.group_column!r} names {count} groups."
    yield from map(Caution, references.screened.notes)
    if plan.fragment.incomplete:
        yield Caution(f"Set aside as incomplete: {listed(plan.fragment.incomplete, 20)}.")


def plan_menus(**opening: str) -> dict[str, Menu]:
    """Menus for any of `scenario`, `method`, `baseline` and `error`, in a panel led by a plan.

    Each opens with the given value. An empty one stands for the paper's hardest scenario, its
    best method, and the spline.
    """

    def options(name: str, plan: Plan) -> list[str]:
        return list({"scenario": plan.scenarios, "error": ERRORS}.get(name, plan.methods))

    def first(name: str, plan: Plan) -> str:
        offered = options(name, plan)
        usual = {"method": "re-mtl", "baseline": "tps"}.get(name, "")
        otherwise = offered[-1] if name in ("scenario", "baseline") else offered[0]
        return opening[name] or (usual if usual in offered else otherwise)

    return {
        name: choice(
            name.capitalize(),
            lambda plan, *_, name=name: first(name, plan),
            lambda plan, *_, name=name: options(name, plan),
        )
        for name in opening
    }
