"""The one path from fossils to estimates, which `reconstruct` and `LandmarkImputer` both take."""

from collections.abc import Mapping

from remorph_nb.landmarks import Landmarks, LandmarkSet, as_landmarks
from remorph_nb.reconstruction.damage import Damage, Frame, sort_by_damage
from remorph_nb.reconstruction.methods.base import Method
from remorph_nb.reconstruction.references import References
from remorph_nb.runner import one_thread


def complete(
    references: References,
    fossils: Landmarks,
    method: Method,
    side: str | Mapping[str, str],
    confirm: bool,
    by_taxon: bool,
) -> tuple[LandmarkSet, Frame, list[Damage]]:
    """The fossils with their estimates made and flagged, their frame, and their damages."""
    with one_thread():
        bones, frame, damages = sort_by_damage(references, as_landmarks(fossils), side, confirm)
        for damage in damages:
            training = damage.references.training_set(damage.missing, by_taxon)
            paired = damage.references.paired(method, damage.missing)
            estimates = training.estimate(paired, damage.coords[:, ~damage.missing])
            damage.coords[:, damage.missing] = estimates
            bones.coords[damage.lost(frame)] = frame.restore(estimates, damage.rows)
            bones.estimated[damage.lost(frame)] = True
    return bones, frame, damages
