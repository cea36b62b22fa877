"""Completing scanned fragments from registered scans of whole bones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from trimesh import Trimesh
from trimesh.visual import ColorVisuals

from remorph_nb.checks.repeats import repeats_of
from remorph_nb.errors import RemorphError, listed
from remorph_nb.geometry.rigid import centred
from remorph_nb.landmarks import Floats, LandmarkSet, as_landmarks
from remorph_nb.meshes.clouds import FINEST_MESH
from remorph_nb.meshes.files import as_mesh, coarsened, is_meshes, named_meshes
from remorph_nb.meshes.pieces import Fragment, complete_piece
from remorph_nb.meshes.references import POINTS, register_scans, surface_of
from remorph_nb.reconstruction.damage import Damage, Frame, stated_sides
from remorph_nb.reconstruction.references import References, prepare_references
from remorph_nb.reconstruction.result import Reconstruction
from remorph_nb.reconstruction.scan_stage import ScanStage, make_mender, rehearse
from remorph_nb.reconstruction.semilandmarks import Semilandmarks
from remorph_nb.runner import cell_seed, one_thread
from remorph_nb.tables.vocabulary import yes_or_no

MUCH_MATRIX = 0.03
STRANGE = 1.5  # times the strangeness that nine in ten held-out references stay below
MEASURED_COLOUR, ESTIMATED_COLOUR = (227, 217, 194, 255), (230, 159, 0, 255)
LITERATURE = [
    "Drost, B., Ulrich, M., Navab, N., and Ilic, S. (2010). Model globally, match locally: "
    "efficient and robust 3D object recognition. IEEE Conference on Computer Vision and Pattern "
    "Recognition, 998–1005.",
    "Lüthi, M., Gerig, T., Jud, C., and Vetter, T. (2018). Gaussian process morphable models. IEEE "
    "Transactions on Pattern Analysis and Machine Intelligence 40(8), 1860–1873. "
    "doi:10.1109/TPAMI.2017.2739743.",
]


class ScanReconstruction(Reconstruction):
    """A `Reconstruction` of scanned fragments, each of which is also in `fragments`."""

    fragments: list[Fragment]

    @property
    def semilandmarks(self) -> Semilandmarks:
        """The corners of the surface, which are fitted only along their normals."""
        corners = self.reference.declared_semilandmarks
        return replace(self.references.semilandmarks, surface=corners, source="declared")

    @cached_property
    def stages(self) -> list[ScanStage]:  # type: ignore[override]
        """Where each fragment is rehearsed."""
        pairs = zip(self.damages, self.fragments, strict=True)
        stages = [ScanStage(damage, self.settings, fragment.cut) for damage, fragment in pairs]
        for left_out in {tuple(damage.left_out) for damage in self.damages}:
            rehearse([stage for stage in stages if tuple(stage.damage.left_out) == left_out])
        return stages

    @cached_property
    def meshes(self) -> list[Trimesh]:
        """Each completed bone in its fragment's frame, with estimated parts in orange.

        The `vertex_attributes` are ``estimated`` (0 or 1) and ``radius_90``. The vertices are the
        points of `bones` that are corners of the surface.
        """
        meshes, corners = [], np.unique(self.bones.faces)
        for row, radii in enumerate(self.radius(0.9)[:, corners]):
            mesh, estimated = surface_of(self.bones, row), self.estimated[row, corners]
            mesh.metadata["axes"] = self.fragments[row].mesh.metadata["axes"]
            mesh.vertex_attributes["estimated"] = estimated.astype(np.uint8)
            mesh.vertex_attributes["radius_90"] = radii.astype(np.float32)
            colours = np.where(estimated[:, None], ESTIMATED_COLOUR, MEASURED_COLOUR)
            mesh.visual = ColorVisuals(mesh, vertex_colors=colours)
            meshes.append(mesh)
        return meshes

    def radius(self, level: float = 0.9) -> Floats:
        """As for `Reconstruction`, and reaching to rival placements that `level` cannot exclude."""
        radii = super().radius(level)
        for row, fragment in enumerate(self.fragments):
            bones, probabilities = fragment.mended.bones, fragment.mended.probabilities
            if len(bones) > 1:
                apart = np.linalg.norm(bones - bones[0], axis=2)
                reach = np.quantile(
                    apart, level, axis=0, weights=probabilities, method="inverted_cdf"
                )
                radii[row] = np.hypot(radii[row], reach) * self.estimated[row]
        return radii

    def displacements(self, row: int, n: int, seed: int | None = None) -> Floats:
        """Errors of rightly placed references, for `sample` to add to each placement."""
        super().displacements(row, min(n, 1), seed)
        stage = self.stages[row]
        return stage.when_placed_rightly.displacements(
            stage.damage.coords, n, self._stream(row, seed)
        )

    def sample(self, n: int = 200, seed: int | None = None) -> Floats:
        """As for `Reconstruction`, with each placement as often as it is probable.

        In a rival placement other points are the measured ones, so there all points move.
        """
        samples = super().sample(n, seed)
        for row, fragment in enumerate(self.fragments):
            mended, random = fragment.mended, np.random.default_rng(self._stream(row, seed))
            chosen = random.choice(len(mended.bones), n, p=mended.probabilities)
            for rival in range(1, len(mended.bones)):
                fit = np.linalg.svd(centred(mended.bones[0]).T @ centred(mended.bones[rival]))
                errors = samples[chosen == rival, row] - fragment.bone
                samples[chosen == rival, row] = mended.bones[rival] + errors @ fit.U @ fit.Vh
        return samples

    def _stream(self, row: int, seed: int | None) -> int:
        return cell_seed(self.settings["seed"] if seed is None else seed, self.bones.ids[row])

    def scores(
        self, other_methods: Sequence[str] = (), specimen: str | None = None
    ) -> pd.DataFrame:
        """The rehearsal, and the scaled mean form. No other method can take a surface."""
        return super().scores((), specimen)

    @property
    def notes(self) -> list[str]:
        """What was done to sides and references, and how much of each fragment was ignored."""
        ignored = [
            f"{fragment.ignored_share:.0%} of {name}"
            for name, fragment in zip(self.bones.ids, self.fragments, strict=True)
            if fragment.ignored_share >= 0.01
        ]
        note = f"Surface that was ignored as not being outer bone: {listed(ignored, 20)}."
        return [*self.bones.notes, *super().notes, *([note] if ignored else [])]

    @cached_property
    def cautions(self) -> dict[str, list[str]]:
        """Reasons not to trust a result, by the id of each fragment that has any."""
        general, found = super().cautions, {}
        for name, fragment, stage in zip(self.bones.ids, self.fragments, self.stages, strict=True):
            if reasons := [*_doubts(fragment, stage), *general.get(name, ())]:
                found[name] = reasons
        return found

    def describe_method(self) -> str:
        """How the fragments were completed, for a methods paragraph that cites `LITERATURE`."""
        return (
            "The references were scans in dense correspondence, by Gaussian-process registration "
            "of a template (Lüthi et al. 2018). Each fragment's position and side were found from "
            "its surface, by matching pairs of oriented points (Drost et al. 2010) and fitting a "
            "statistical shape model that ignored whatever was not outer bone. The lost surface "
            "was predicted by Gaussian-process regression on the preserved one, with a covariance "
            "learned from the references."
        )

    def protocol(self) -> list[str]:
        """Sentences on how the rehearsal was run, and on what it cannot speak for."""
        first, *rest = super().protocol()
        misplaced = np.concatenate([stage.misplaced for stage in self.stages])
        search = (
            "The registered surface of each held-out reference was cut to the part that the "
            "fragment preserves, made as rough as the fragment, and put through the same search; "
            f"{(~misplaced).sum()} of {len(misplaced)} such pieces were placed rightly."
        )
        return [first, search, *rest]


def _doubts(fragment: Fragment, stage: ScanStage) -> Iterator[str]:
    mended, usual = fragment.mended, np.quantile(stage.trials["strangeness"], 0.9)
    if mended.strangeness > STRANGE * usual:
        yield (
            "It fits much worse than pieces of held-out references do. It may be of another bone, "
            "distorted or encrusted, and then the result cannot be trusted."
        )
    if fragment.matrix_share > MUCH_MATRIX:
        yield (
            f"{fragment.matrix_share:.0%} of its surface stands out of the fitted bone, and was "
            "ignored as matrix. If that is bone, the piece is unlike the references. The rehearsal "
            "has no matrix, so the error may exceed the one shown."
        )
    if mended.probabilities[0] < 0.95:
        other_side = mended.probabilities[mended.mirrored != mended.mirrored[0]].sum()
        advice = f" The other side has {other_side:.0%}: state the side if you know it."
        yield (
            f"It fits in {len(mended.bones)} places, and the one shown has a probability of about "
            f"{mended.probabilities[0]:.0%}. The radii and the plausible completions include the "
            f"others.{advice if other_side else ''}"
        )
    if stage.misplaced.mean() > 0.1:
        yield (
            f"In rehearsal, {stage.misplaced.sum()} of {len(stage.misplaced)} such pieces were "
            "given the wrong place or side. The stated errors include those."
        )


def reconstruct_scans(reference: Any, fragments: Any, settings: dict[str, Any]) -> Reconstruction:
    """`reconstruct` for fragments that are meshes. `reference` is registered first if need be."""
    if settings["method"] != "gp":
        raise RemorphError(f"Only gp can complete a mesh; {settings['method']} needs landmarks.")
    sources = named_meshes(fragments, "fragment")
    sides = stated_sides(settings["side"], list(sources))
    meshes = [coarsened(as_mesh(source, name), FINEST_MESH) for name, source in sources.items()]
    references, notes = _references(reference, settings)
    known, found, damages = references.bones, [], []
    with one_thread():
        mender = make_mender(known.coords, known.faces)
        for row, (mesh, side) in enumerate(zip(meshes, sides.tolist(), strict=True)):
            fragment, others = complete_piece(mender, mesh, side), references
            coords = fragment.on_references_side[None]
            lost = ~fragment.cut.preserved
            part = np.where(lost[:, None], np.nan, coords)
            if (same := repeats_of(known, part, [mesh.metadata["name"]])[0]).any():
                others = references.subset(~same)
                others.require_enough(f"Without {mesh.metadata['name']}, the reference")
                fragment = complete_piece(make_mender(others.bones.coords, known.faces), mesh, side)
                coords, lost = fragment.on_references_side[None], ~fragment.cut.preserved
            found.append(fragment)
            left_out = np.array(known.ids)[same].tolist()
            damages.append(
                Damage(np.array([row]), np.ones_like(lost), lost, coords, others, left_out)
            )

    axes = {mesh.metadata["axes"] for mesh in meshes}
    bones = LandmarkSet(
        np.array([fragment.bone for fragment in found]),
        list(sources),
        known.names,
        known.units,
        known.regions,
        axes=axes.pop() if len(axes) == 1 else None,
        estimated=np.array([damage.missing for damage in damages]),
        title="fragments",
        notes=notes,
        sources=[Path(source) for source in sources.values() if isinstance(source, str | Path)],
        faces=known.faces,
    )
    mirrored = np.array([fragment.mended.mirrored[0] for fragment in found])
    frame = Frame(np.arange(known.shape[1]), mirrored, 1.0)
    result = ScanReconstruction(references, bones, frame, damages, settings)
    result.fragments = found
    return result


def _references(reference: Any, settings: dict[str, Any]) -> tuple[References, list[str]]:
    """The registered scans that fit well, and a note on any that do not."""
    bones = register_scans(reference) if is_meshes(reference) else as_landmarks(reference)
    if not 0 < len(np.unique(bones.faces)) <= POINTS.stop:
        raise RemorphError(
            "A mesh can be completed only from references with a surface, of up to 5,000 points. "
            "Give a folder of scans of whole bones, or what register_scans makes of it."
        )
    references = prepare_references(bones, settings["groups"], "none", settings["confirm"])
    flags = bones.metadata.get("poor_fit", [False] * len(bones))
    poor = np.array([bool(yes_or_no(str(flag))) for flag in flags])
    if not poor.any():
        return references, []
    references = references.subset(~poor)
    references.require_enough("Without the scans that fit poorly, the reference")
    ids = listed(np.array(bones.ids)[poor], 20)
    return references, [f"Scans that the template fits poorly were left out: {ids}."]
