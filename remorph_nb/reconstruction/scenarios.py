"""Ways to break a bone on purpose."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from remorph_nb.errors import RemorphError, listed, unknown
from remorph_nb.geometry.procrustes import Procrustes
from remorph_nb.geometry.rigid import principal_frame
from remorph_nb.landmarks import Floats, Landmarks, LandmarkSet, Mask, as_landmarks

ENDS = ("distal", "proximal")
_PAPER = "proximal,distal,proximal+distal,shaft,shaft+proximal,shaft+distal"


def named_scenarios(bones: LandmarkSet, missing: Any) -> dict[str, Mask]:
    """Masks by scenario name, from one choice of landmarks or a dict of them."""
    if not isinstance(missing, Mapping):
        missing = {missing if isinstance(missing, str) else "missing": missing}
    if not missing:
        raise RemorphError("There is no scenario. Name the landmarks to remove.")
    return {str(name): bones.mask(landmarks) for name, landmarks in missing.items()}


def paper_scenarios(bones: LandmarkSet) -> dict[str, Mask]:
    """The paper's six scenarios. Without its three regions, cut at 20% and 80% of the length."""
    if not {"proximal", "shaft", "distal"} <= bones.regions.keys():
        proximal, distal = cut(bones, 0.2, "proximal"), cut(bones, 0.2, "distal")
        regions = {"proximal": proximal, "distal": distal, "shaft": ~(proximal | distal)}
        bones = LandmarkSet(bones.coords, regions=regions)
    return {name: bones.mask(name) for name in _PAPER.split(",")}


def mean_form(bones: Landmarks) -> Floats:
    """The mean of the complete specimens, (landmarks, dims), with its length along x."""
    bones = as_landmarks(bones)
    complete = ~bones.missing.any(axis=1)
    if not complete.any():
        raise RemorphError(f"No specimen is complete ({listed(bones.ids)}). Add complete ones.")
    mean = Procrustes(scale=False).fit(bones.coords[complete]).mean_
    return mean @ principal_frame(mean)


def position_along(bones: Landmarks) -> Floats:
    """Each landmark's place on the mean bone's long axis: 0 proximal, 1 distal.

    Without a region of either name, the end nearer to landmark 1 counts as proximal.
    """
    bones = as_landmarks(bones)
    along = mean_form(bones)[:, 0]
    along = (along - along.min()) / np.ptp(along)
    if bones.regions.get("distal", np.False_).any():
        reversed_ = along[bones.regions["distal"]].mean() < 0.5
    else:
        reversed_ = np.mean(along[bones.regions.get("proximal", 0)]) > 0.5
    return 1 - along if reversed_ else along


def cut(bones: Landmarks, share: float, end: str = "distal") -> Mask:
    """The landmarks lost when a plane cuts `share` of the bone's length off one `end`."""
    if end not in ENDS:
        raise unknown("end", end, ENDS)
    if not 0 <= share < 1:
        raise RemorphError(f"The share of the bone to cut off lies from 0 to below 1, not {share}.")
    along = position_along(bones)
    return along > 1 - share if end == "distal" else along < share
