"""A reconstruction in words: what was done, how it was rehearsed, and reasons for doubt."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from remorph_nb.errors import listed
from remorph_nb.geometry.rigid import centroid_size
from remorph_nb.geometry.symmetry import among, describe_partners, unusually_asymmetric
from remorph_nb.reconstruction.attribution import ATYPICAL
from remorph_nb.reconstruction.held_out import score
from remorph_nb.reconstruction.stage import Stage

if TYPE_CHECKING:
    from remorph_nb.reconstruction.result import Reconstruction

SIZE_TOLERANCE = 1.1


def notes(result: "Reconstruction") -> Iterator[str]:
    """What was done to sides, units, faults and repeats."""
    yield from result.references.screened.notes
    if result.references.partners is not None and result.settings["method"] in ("gp", "mirror"):
        yield describe_partners(result.references.partners)
    ids = np.array(result.bones.ids)
    if (mirrored := result.mirrored & result.estimated.any(axis=1)).any():
        yield (
            "Of the other side than the references, so completed as a mirror image and "
            f"returned on its own side: {listed(ids[mirrored], 20)}."
        )
    if result.frame.to_own_unit != 1:
        units = f"{result.reference.units} to {result.bones.units}"
        yield f"The references were converted from {units}."
    repeats = [
        listed(damage.left_out)
        if damage.left_out == ids[damage.rows].tolist()
        else f"{listed(damage.left_out)} for {listed(ids[damage.rows])}"
        for damage in result.damages
        if damage.left_out
    ]
    if repeats:
        named = listed(repeats, 20, "; ")
        yield f"Each fossil was completed without the references of its own animal: {named}."


def _span(values: list[int]) -> str:
    return str(values[0]) if min(values) == max(values) else f"{min(values)} to {max(values)}"


def protocol(result: "Reconstruction") -> Iterator[str]:
    """How the rehearsal was run, and what it cannot speak for."""
    if not result.stages:
        return
    rehearsals = [stage.rehearsal for stage in result.stages]
    kinds = {stage.held_out[0] for stage in result.stages}
    column = result.references.group_column
    together = {
        "individuals": "whole animals",
        "taxa": f'whole groups (column "{column}")' if column else "whole groups",
        "clusters": "whole clusters of like shape (Ward's method)",
    }
    tested = _span([len(rehearsal.rows) for rehearsal in rehearsals])
    folds = _span([len(set(rehearsal.folds)) for rehearsal in rehearsals])
    units = " or ".join(together[kind] for kind in sorted(kinds))
    yield (
        f"Each fossil's damage was rehearsed on {tested} complete or nearly complete references, "
        f"in {folds} folds that held out {units}, with "
        "superimposition, fitting and tuning repeated inside every fold."
    )
    adrift = [d.references.semilandmarks.adrift(d.missing) for d in result.damages]
    if any(curves for curves, _ in adrift):
        yield (
            "Where a curve of semilandmarks had lost an anchor, only its form was used and not its "
            "spacing, and in rehearsal it was respaced to a random break."
        )
    if any(surface.any() for _, surface in adrift) and not len(result.reference.faces):
        yield (
            "In rehearsal, surface semilandmarks were placed anew from a template that was fitted "
            "to the fragment alone."
        )
    labels = result.references.labels
    taxa = set() if labels is None else set(labels) - {""}
    if kinds == {"individuals"}:
        yield "The stated errors hold only for fossils of the references' own population."
    elif len(taxa) == 1:
        yield "The references are of one taxon, so the regions cannot speak for another."
    elif "clusters" in kinds:
        yield (
            "Clusters stood in for taxa. If the references are all of one taxon, the regions "
            "cannot speak for another."
        )
    else:
        yield "The stated errors hold for a taxon that differs from these no more than they do."


def cautions(stage: Stage) -> Iterator[tuple[int, str]]:
    """The row of a fossil and a reason not to trust its result, for each that applies."""
    damage, rehearsal = stage.damage, stage.rehearsal
    by_mean = score(rehearsal.truth, damage.missing, stage.completed_by("mean")[:, damage.missing])
    futile = np.median(rehearsal.errors["error_in_place"]) >= np.median(by_mean["error_in_place"])
    _, known, fossils = stage.parts
    usual, sizes = centroid_size(known), centroid_size(fossils)
    beyond = sizes / np.clip(sizes, usual.min(), usual.max())
    if (partners := damage.references.partners) is not None:
        ratios = unusually_asymmetric(known, fossils, among(partners, ~damage.missing))
        for row, ratio in zip(damage.rows[ratios > 0].tolist(), ratios[ratios > 0], strict=True):
            reason = (
                f"Its preserved part is {ratio:.1f} times as asymmetric as is usual in the "
                "references. It may be distorted, and the estimates would carry that distortion."
            )
            yield row, reason
    typicality = stage.affinity.typicality.max(axis=1)
    for row, typical, size in zip(damage.rows.tolist(), typicality, beyond, strict=True):
        if typical < ATYPICAL:
            yield (
                row,
                (
                    "Its preserved part lies outside the variation of every group of the "
                    f"references (typicality below {ATYPICAL}), so the error may well exceed the "
                    "one shown."
                ),
            )
        if not 1 / SIZE_TOLERANCE <= size <= SIZE_TOLERANCE:
            yield (
                row,
                (
                    f"Its preserved part is {size:.2f} times the size of the "
                    f"{'largest' if size > 1 else 'smallest'} reference's, so the estimate "
                    "extrapolates."
                ),
            )
        if futile:
            yield (
                row,
                (
                    "In rehearsal this method did not beat the mean form, so the estimate says "
                    "nothing about this individual."
                ),
            )
