"""The controls that break a bone on purpose: by region, by a cut, or by clicking landmarks."""

from collections.abc import Callable
from functools import partial
from typing import Any

from remorph_nb.case import AS_FOUND, Case
from remorph_nb.errors import numbered
from remorph_nb.reconstruction.scenarios import ENDS
from remorph_nb.widgets.controls import choice, slider, text_box
from remorph_nb.widgets.panel import Panel, explore

_UNBROKEN = {"region": AS_FOUND, "cut_share": 0.0, "landmarks": ""}


def workbench(
    view: Callable[..., Any],
    leader: Panel,
    *,
    specimen: str,
    region: str,
    cut_share: float,
    cut_end: str,
    landmarks: str,
    **other_controls: Any,
) -> Panel:
    """`explore`, with a control for each argument of `Case.broken`.

    The leader's result is a `Case`, and the view's own result is a `Supplement`. Using one
    way to break the bone resets the other two, and a break does not pass on to another fossil.
    """
    panel: Panel | None = None

    def first_region(case: Case) -> str:
        return region or case.first_region(cut_share, landmarks)

    def reset_others(kept: str, change: Any) -> None:
        if panel and change.new != _UNBROKEN[kept]:
            with panel.changing(redraw=False):
                for name in _UNBROKEN.keys() - {kept}:
                    controls[name].value = _UNBROKEN[name]

    def start_again(_: Any) -> None:
        case = leader.result
        if panel and case and not case.is_practice and controls["region"].options:
            with panel.changing(redraw=False):
                for name, nothing in _UNBROKEN.items():
                    controls[name].value = nothing

    def toggle(trace: Any, point: int) -> None:
        if panel and panel.result and trace.customdata is not None:
            removed = {*panel.result.case.removed} ^ {trace.customdata[point]}
            controls["landmarks"].value = numbered(removed, most=len(removed))

    controls = {
        "specimen": choice(
            "Specimen",
            lambda case: specimen or case.first_specimen(),
            lambda case: case.fossils.ids,
        ),
        "region": choice("Remove a region", first_region, lambda case: case.regions),
        "cut_share": slider("Cut off a share", cut_share, 0.0, 0.9, 0.01),
        "cut_end": choice("Cut end", cut_end, ENDS),
        "landmarks": text_box("Remove landmarks", landmarks, "such as 1-5, 12; or click them"),
    }
    # These are registered before the panel's own, so that they have run by the time it draws.
    for name in _UNBROKEN:
        controls[name].observe(partial(reset_others, name), "value")
    controls["specimen"].observe(start_again, ["value", "options"])
    panel = explore(view, leader, on_click=toggle, **controls, **other_controls)
    return panel
