"""Procrustes and leave-one-out against ktch and scikit-learn; reconstruction at other sizes."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from ktch.landmark import GeneralizedProcrustesAnalysis
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from timing import Result, best_time, print_table
from trimesh.sample import sample_surface_even

import remorph_nb as rm
from remorph_nb.geometry.rigid import superimpose
from remorph_nb.geometry.spline import ThinPlateSpline
from remorph_nb.landmarks import Floats, Mask
from remorph_nb.reconstruction.scenarios import position_along
from remorph_nb.simulation.bones import simulate_bones, template

PEER_FOLDS = 5


def peer_procrustes(coords: Floats, scale: bool = True) -> tuple[object, Floats]:
    procrustes = GeneralizedProcrustesAnalysis(n_dim=3, scaling=scale)
    return procrustes, procrustes.fit_transform(coords.reshape(len(coords), -1))


def peer_fold(coords: Floats, lost: Mask, row: int) -> Floats:
    """Linear Reverse Engineering of one specimen, as it is built from the peers."""
    train, part = np.delete(coords, row, axis=0), coords[row, ~lost]
    _, whole = peer_procrustes(train, scale=False)
    procrustes, parts = peer_procrustes(train[:, ~lost], scale=False)
    pca = PCA(0.95).fit(parts)
    regression = LinearRegression().fit(pca.transform(parts), whole)
    form = regression.predict(pca.transform(procrustes.transform(part.reshape(1, -1))))
    form = form.reshape(1, -1, 3)
    return superimpose(form[:, ~lost], part[None]).apply(form[:, lost])


def against_ktch(bones: rm.LandmarkSet) -> Iterator[Result]:
    name, lost = f"{bones.label}, {size(bones.coords)}", bones.mask("distal")
    ours = best_time(lambda: rm.Procrustes().fit_transform(bones.coords), 20)
    theirs = best_time(partial(peer_procrustes, bones.coords), 5)
    yield Result(f"Procrustes, {name}", ours, "ktch", theirs)
    theirs = best_time(lambda: [peer_fold(bones.coords, lost, row) for row in range(PEER_FOLDS)])
    theirs *= len(bones) / PEER_FOLDS
    for label, method, components in (("re-lr at 95%", "re-lr", 0.95), ("gp", "gp", "auto")):
        job = partial(
            rm.cross_validate,
            bones,
            lost,
            [method],
            n_jobs=1,
            n_components=components,
            semilandmarks="none",
        )
        label = f"Leave-one-out {label}, {name} (peer timed on {PEER_FOLDS} folds)"
        yield Result(label, best_time(job, 2), "ktch + scikit-learn", theirs)


def size(coords: Floats) -> str:
    return " x ".join(f"{length:,}" for length in coords.shape)


def with_radii(coords: Floats, lost: Mask, gaps: float = 0.0) -> float:
    """Seconds to complete the first bone from the others, which lack a share of their points."""
    references = coords[1:].copy()
    references[np.random.default_rng(0).random(references.shape[:2]) < gaps] = np.nan
    fossil = rm.LandmarkSet(coords[:1]).without(lost)
    return best_time(
        lambda: rm.reconstruct(references, fossil).radius(), 2 if coords.size < 1e6 else 1
    )


def denser(bones: rm.LandmarkSet, points: int) -> tuple[Floats, Mask]:
    """The bones with points all over their surface, and those of the distal quarter."""
    mesh, landmarks = template("femur")
    spots = sample_surface_even(mesh, 2 * points, seed=0)[0][:points]
    coords = ThinPlateSpline(landmarks).weights(spots) @ bones.coords
    coords += np.random.default_rng(0).normal(0, 0.3, coords.shape)
    return coords, spots[:, 2] < np.quantile(spots[:, 2], 0.25)


def at_other_sizes(bones: rm.LandmarkSet) -> Iterator[Result]:
    """Default settings, radii included; the peer is our own smaller case."""
    lost = bones.mask("distal")
    usual = with_radii(bones.coords, lost)
    yield Result(
        "A point or two lacking in each reference",
        with_radii(bones.coords, lost, 0.01),
        "200 x 200",
        usual,
    )
    many = simulate_bones("femur", per_group=500).coords
    yield Result("2,000 references", with_radii(many, lost), "200 x 200", usual)
    few, dense, densest = (denser(bones, points) for points in (500, 2000, 5000))
    yield Result("200 x 5,000", with_radii(*densest), "200 x 500", with_radii(*few))
    yield Result(
        "200 x 2,000 with 2% gaps", with_radii(*dense, 0.02), "complete", with_radii(*dense)
    )
    for kind, along in (("scattered gaps", None), ("breaks", position_along(bones))):
        fossils, random = bones.coords[:30].copy(), np.random.default_rng(0)
        for fossil, share in zip(fossils, np.linspace(0.2, 0.6, 30), strict=True):
            gaps = random.random(200) < 0.1
            fossil[gaps if along is None else (along > 1 - share) | (gaps & (along < 0.15))] = (
                np.nan
            )
        one, thirty = (
            best_time(lambda x=x: rm.reconstruct(bones.coords[30:], x).radius(), 1)
            for x in (fossils[15:16], fossils)
        )
        yield Result(f"30 fossils with their own {kind}", thirty, "one of them", one)


def run() -> Iterator[Result]:
    femora = simulate_bones("femur")
    yield from against_ktch(femora[:129].select("1-190"))
    yield from against_ktch(rm.load_dataset("bat_femur"))
    yield from at_other_sizes(femora)


if __name__ == "__main__":
    print_table(run())
