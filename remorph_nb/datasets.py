"""Named data sets: simulated ones that are built in, and real ones that are downloaded."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from remorph_nb.downloads import fetch
from remorph_nb.errors import RemorphError, unknown
from remorph_nb.io import parse_options, read_landmarks
from remorph_nb.io.companions import with_companions
from remorph_nb.io.names import numbered_repeats
from remorph_nb.landmarks import LandmarkSet

LANDMARK_DATASETS = (
    "simulated_femur",
    "simulated_humerus",
    "simulated_femur_fossil",
    "simulated_humerus_fossil",
    "bat_femur",
    "bat_humerus",
)
FRAGMENT_DATASETS = ("simulated_assemblage", "amaaze", "moclan")

_BAT_CREDIT = (
    "Orkney, A., Boerma, D. B. and Hedrick, B. P. (2024). Evolutionary integration of forelimb "
    "and hindlimb proportions within the bat wing membrane inhibits ecological adaptation. Nature "
    "Ecology & Evolution. doi 10.1038/s41559-024-02572-9. Landmarks: doi 10.5281/zenodo.13742208."
)
# Cut at 20% and 80% of the mean bone's length.
_BAT_REGIONS = {
    "femur": {
        "proximal": "1-7,17-22,26-30,67,68",
        "shaft": "8,23-25,60-66",
        "distal": "9-16,31-59",
    },
    "humerus": {
        "proximal": "10-14,16-19,32-39,42-49,52-63",
        "shaft": "15,40,41,50,51",
        "distal": "1-9,20-31",
    },
}


def load_dataset(name: str) -> Any:
    """Load one of `LANDMARK_DATASETS` (as a `LandmarkSet`) or `FRAGMENT_DATASETS`."""
    if name in FRAGMENT_DATASETS:
        from remorph_nb.fragments.datasets import load

        return load(name)
    if name not in LANDMARK_DATASETS:
        raise unknown("data set", name, LANDMARK_DATASETS + FRAGMENT_DATASETS)
    origin, bone, *fossil = name.split("_")
    if origin == "bat":
        return _bats(bone)
    from remorph_nb.simulation import bones

    return bones.simulate_fossil(bone) if fossil else bones.simulate_bones(bone)


def open_landmarks(source: str | Path, options: str = "", **read_options: Any) -> LandmarkSet:
    """A named landmark data set, or else a path for `read_landmarks` with its keywords.

    `options` holds further keywords as people type them into a box or on the command line,
    such as ``dims=2 sheet='Left femora'``.
    """
    read_options |= parse_options(options)
    if source in FRAGMENT_DATASETS:
        raise RemorphError(f"{source} holds fragments, not landmarks.")
    if source in LANDMARK_DATASETS:
        tables = {
            key: read_options.get(key) for key in ("metadata", "regions", "absent", "sliders")
        }
        bones = with_companions(load_dataset(str(source)), **tables)
        return replace(bones, units=bones.units or read_options.get("units") or None)
    if str(source).isidentifier() and not Path(source).exists():
        raise unknown("data set, file or folder", str(source), LANDMARK_DATASETS)
    return read_landmarks(source, **read_options)


def _bats(bone: str) -> LandmarkSet:
    bats = read_landmarks(
        fetch(f"bats/{bone}_array_nov_08_2023.RData"),
        metadata=fetch("bats/Bat_CT_process_list_Andrew_only_upload_copy.csv"),
    )
    origin = (
        "One specimen each of 111 bat species, landmarked by Orkney (Orkney, Boerma and Hedrick "
        "2024, doi 10.5281/zenodo.13742208, CC0). The source states no unit; sizes fit mm."
    )
    return replace(
        bats,
        title={"femur": "bat femora", "humerus": "bat humeri"}[bone],
        names=numbered_repeats(bats.names),
        units="mm",
        regions={name: bats.mask(members) for name, members in _BAT_REGIONS[bone].items()},
        metadata=bats.metadata[["Family", "Sex"]].set_axis(["group", "sex"], axis=1),
        notes=[origin],
        credit=[_BAT_CREDIT],
    )
