"""The samples that the benchmarks of reconstruction share, with their damage."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline
from trimesh.proximity import closest_point

import remorph_nb as rm
from remorph_nb.geometry.rigid import principal_frame, superimpose
from remorph_nb.landmarks import Floats, Indices, LandmarkSet, Mask
from remorph_nb.meshes import read_mesh
from remorph_nb.reconstruction.scenarios import cut
from remorph_nb.simulation.bones import simulate_bones

DATA = Path(os.environ["REMORPH_DATA"])
FEMUR_SCENARIOS = ("no_distal_fifth", "proximal_half", "distal_half", "shaft_only")


def _grouped(bones: LandmarkSet, groups: list[str]) -> LandmarkSet:
    return replace(bones, metadata=pd.DataFrame({"group": groups}))


def with_taxa() -> dict[str, tuple[LandmarkSet, dict[str, Mask]]]:
    """Each sample that has species or families, losing either end, and either half."""
    apes, scapulae = (rm.read_landmarks(DATA / name) for name in ("ape_crania", "primate_scapula"))
    scapulae = rm.reconstruct(scapulae).reference  # all of one side
    sets = {
        "ape crania": _grouped(apes, [name[:3].lower() for name in apes.ids]),
        "scapulae": _grouped(scapulae, [name.split("_")[1] for name in scapulae.ids]),
    }
    for bone in ("femur", "humerus"):
        sets[f"bat {bone}"] = rm.load_dataset(f"bat_{bone}")
        sets[f"simulated {bone}"] = simulate_bones(bone, per_group=25)
    cuts = [(share, end) for share in (0.25, 0.5) for end in ("proximal", "distal")]
    cases = {}
    for name, bones in sets.items():
        masks = {f"{end} {share}": cut(bones, share, end) for share, end in cuts}
        cases[name] = (bones, {key: lost for key, lost in masks.items() if (~lost).sum() > 3})
    return cases


def femora_with_rings(rings: int = 20, per_ring: int = 8) -> LandmarkSet:
    """The scanned femora's six landmarks, and rings from 20% to 80% of each bone's length."""
    fixed = rm.read_landmarks(DATA / "femur_scans/landmarks.csv")
    upright = rm.Procrustes(scale=False).fit(fixed).mean_
    angles = 2 * np.pi * np.arange(per_ring) / per_ring
    bones = []
    for name, points in zip(fixed.ids, fixed.coords, strict=True):
        frame = superimpose(points, upright @ principal_frame(upright))
        mesh = read_mesh(DATA / f"femur_scans/meshes/{name}.ply")
        mesh.vertices = frame.apply(np.asarray(mesh.vertices))
        low, high = mesh.bounds[:, 0]
        bone = [frame.apply(points)]
        for x in low + (high - low) * np.linspace(0.2, 0.8, rings):
            outline = mesh.section([1, 0, 0], [x, 0, 0]).vertices[:, 1:] @ [1, 1j]
            centre = complex(*(np.ptp(a) / 2 + a.min() for a in (outline.real, outline.imag)))
            around = outline - centre
            radii = np.interp(angles, np.angle(around), np.abs(around), period=2 * np.pi)
            ring = centre + radii * np.exp(1j * angles)
            bone.append(np.c_[np.full(per_ring, x), ring.real, ring.imag])
        bones.append(np.vstack(bone))
    return LandmarkSet(np.array(bones), fixed.ids, units="mm")


def with_curves() -> dict[str, tuple[LandmarkSet, Indices, Mask]]:
    """Samples with curves (curves, points) along the shaft, and the fixed landmarks of a half."""
    ringed = {
        name: (rm.load_dataset(name), 40) for name in ("simulated_femur", "simulated_humerus")
    }
    ringed["scanned femora"] = (femora_with_rings(), 6)
    sets = {
        name: (bones, at + np.arange(160).reshape(20, 8).T) for name, (bones, at) in ringed.items()
    }
    sets["bat_femur"] = (rm.load_dataset("bat_femur"), np.arange(58, 68)[None])
    cases = {}
    for name, (bones, lines) in sets.items():
        for half, ordered in (("first", lines), ("second", lines[:, ::-1])):
            start, stop = (bones.coords[0, ordered[:, at]].mean(axis=0) for at in (0, -1))
            lost = (bones.coords[0] - (start + stop) / 2) @ (stop - start) > 0
            lost[lines] = False
            cases[f"{name}, {half} half"] = (bones, ordered, lost)
    return cases


def respaced(coords: Floats, lines: Indices, shares: Floats, count: int) -> Floats:
    """Space `count` points of each curve up to a share of it, and lose the rest."""
    coords, steps = coords.copy(), np.linspace(0, 1, lines.shape[1])
    for bone, share in zip(coords, shares, strict=True):
        spline = CubicSpline(steps, bone[lines], axis=1)
        bone[lines] = np.nan
        bone[lines[:, :count]] = spline(np.linspace(0, share, count))
    return coords


def spread_to_a_break(whole: LandmarkSet, lost: Mask, stretches: Floats) -> Floats:
    """The femora's preserved surface points, spread from the intact end to a break elsewhere.

    Each bone's points are stretched along it by a factor, and projected back onto its scan.
    """
    fossils = whole.without(lost).coords
    for row, (bone, stretch) in enumerate(zip(whole.coords, stretches, strict=True)):
        axis = principal_frame(bone)[:, 0]
        axis *= np.sign((bone[lost].mean(axis=0) - bone.mean(axis=0)) @ axis)
        along = bone[~lost] @ axis
        along = np.maximum(along - np.quantile(along, 0.3), 0)  # the articular end keeps its points
        moves = along * (stretch - 1) * np.ptp(bone[~lost] @ axis) / along.max()
        mesh = read_mesh(DATA / f"femur_scans/meshes/{whole.ids[row]}.ply")
        fossils[row, ~lost] = closest_point(mesh, bone[~lost] + np.outer(moves, axis))[0]
    return fossils
