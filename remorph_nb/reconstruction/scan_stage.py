"""The rehearsal of a scanned fragment: held-out references are cut alike, and searched alike."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from remorph_nb.geometry.rigid import centroid_size
from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.meshes.clouds import Cloud, scatter
from remorph_nb.meshes.mending import FITTED_POINTS, Mender
from remorph_nb.meshes.pieces import Cut
from remorph_nb.meshes.placement import SAME_POSE
from remorph_nb.reconstruction.damage import Damage
from remorph_nb.reconstruction.gaps import GapFiller
from remorph_nb.reconstruction.rehearsal import Rehearsal
from remorph_nb.reconstruction.stage import Stage
from remorph_nb.runner import Piece, run_tasks

MOST_TESTED = 60
LEAST_SAMPLED = 5


class ScanStage(Stage):
    """A `Stage` whose held-out completions come from `rehearse`."""

    def __init__(self, damage: Damage, settings: dict[str, Any], cut: Cut) -> None:
        super().__init__(damage, settings)
        self.cut = cut
        self.trials: Piece = {}

    @cached_property
    def tested(self) -> Mask:
        """Up to `MOST_TESTED` references, evenly spread over the range of sizes."""
        references = self.damage.references
        rows = np.flatnonzero(references.testable)
        rows = rows[np.argsort(references.screened.sizes[rows])]
        chosen = rows[np.linspace(0, len(rows) - 1, MOST_TESTED).round().astype(int)]
        return np.isin(np.arange(len(references.bones)), chosen)

    def completed_by(self, name: str) -> Floats:
        """The tested references as the shape model completes them, or the scaled mean form."""
        return self.trials["mean_form" if name == "mean" else "bone"]

    @cached_property
    def misplaced(self) -> Mask:
        """The tested references (tested,) whose piece was given the wrong side or place."""
        truth, completed = self.rehearsal.truth, self.rehearsal.completed
        misses = np.linalg.norm(truth - completed, axis=2)[:, self.cut.preserved]
        radii = centroid_size(completed) / np.sqrt(completed.shape[1])
        return self.trials["wrong_side"] | (np.nanmean(misses, axis=1) > SAME_POSE * radii)

    @cached_property
    def when_placed_rightly(self) -> Rehearsal:
        """The rehearsal without the misplaced, whose errors would not blend into bones."""
        whole, right = self.rehearsal, ~self.misplaced
        if right.all() or right.sum() < LEAST_SAMPLED or not np.ptp(whole.folds[right]):
            return whole
        labels = (whole.rows[right], whole.folds[right], whole.units[right])
        return Rehearsal(whole.truth[right], whole.completed[right], whole.missing, *labels)


def make_mender(reference: Floats, faces: Indices) -> Mender:
    """A `Mender` from references that may have gaps."""
    return Mender(GapFiller(reference).filled if np.isnan(reference).any() else reference, faces)


def rehearse(stages: Sequence[ScanStage]) -> None:
    """Fill in the `trials` of stages with the same references, which share each fold's fit."""
    bones, folds, tested = stages[0].damage.references.bones, stages[0].folds, stages[0].tested
    tests = [np.flatnonzero(tested & (folds == fold)) for fold in np.unique(folds[tested])]
    common = {"faces": bones.faces, "cuts": [stage.cut for stage in stages]}
    tasks = [
        common | {"train": bones.coords[folds != folds[test[0]]], "test": bones.coords[test]}
        for test in tests
    ]
    pieces = run_tasks(_rehearse_fold, tasks, progress="Rehearsing")
    order = np.argsort(np.concatenate(tests))
    joined = {key: np.concatenate([piece[key] for piece in pieces])[order] for key in pieces[0]}
    for column, stage in enumerate(stages):
        stage.trials = {key: values[:, column] for key, values in joined.items()}


def _rehearse_fold(train: Floats, test: Floats, faces: Indices, cuts: list[Cut]) -> Piece:
    mender = make_mender(train, faces)
    trials = [list(_trials(mender, bone, cuts)) for bone in test]
    return {key: np.array([[one[key] for one in row] for row in trials]) for key in trials[0][0]}


def _trials(mender: Mender, bone: Floats, cuts: list[Cut]) -> Iterator[dict[str, Any]]:
    faces = mender.model.faces
    for cut in cuts:
        kept = (cut.preserved & np.isfinite(bone[:, 0]))[faces].all(axis=1)
        cloud = scatter(bone, faces[kept], FITTED_POINTS, curved=True)[0]
        noise = np.random.default_rng(0).normal(0, cut.roughness, (FITTED_POINTS, 1))
        rough = Cloud(cloud.points + noise * cloud.normals, cloud.normals, cloud.area)
        mended = mender.mend(rough, int(cut.side_is_known))
        yield {
            "bone": mended.bones[0],
            "mean_form": mended.mean_form,
            "wrong_side": mended.mirrored[0],
            "strangeness": mended.strangeness,
        }
