"""Choosing landmarks, and what to predict from them."""

from collections.abc import Callable, Generator
from typing import Any

from remorph_nb.landmarks import LandmarkSet
from remorph_nb.studies.problem import Problem, possible_targets
from remorph_nb.widgets.controls import choice, switch
from remorph_nb.widgets.files import LandmarkFiles, LandmarkPicker
from remorph_nb.widgets.items import Caution
from remorph_nb.widgets.panel import Panel, explore


def explore_problem(
    set_up: Callable[..., Problem],
    picker: LandmarkPicker,
    target: str,
    confirm: bool,
    **controls: Any,
) -> Panel:
    """Show a panel for the files and one for the target, and return the second.

    Its result is ``set_up(bones, target=..., confirm=..., **values of the further controls)``.
    """

    def show_sample(files: LandmarkFiles) -> Generator[str, None, LandmarkSet]:
        bones = files.open(default="simulated_femur")
        specimens, landmarks, dims = bones.shape
        yield f"{bones.label}: {specimens} specimens with {landmarks} landmarks in {dims}D."
        yield from map(Caution, bones.cautions)
        return bones

    def show_target(bones: LandmarkSet, **values: Any) -> Generator[str, None, Problem]:
        problem = set_up(bones, **values)
        yield problem.describe()
        yield from map(Caution, problem.notes)
        return problem

    return explore(
        show_target,
        explore(show_sample, files=picker),
        target=choice("Target", target, possible_targets),
        **controls,
        confirm=switch("Confirm odd sizes", confirm),
    )
