"""`register_scans`: from scans of whole bones to a reference sample with a surface."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from trimesh import Trimesh

from remorph_nb.errors import RemorphError, listed, unknown
from remorph_nb.geometry.procrustes import consensus, standardize
from remorph_nb.geometry.sides import mirror
from remorph_nb.io import read_landmarks
from remorph_nb.io.companions import with_companions
from remorph_nb.landmarks import Floats, Indices, Landmarks, LandmarkSet, Mask, as_landmarks
from remorph_nb.meshes.clouds import FINEST_MESH, Scan, outward, principal_axes
from remorph_nb.meshes.files import Meshes, as_mesh, coarsened, named_meshes
from remorph_nb.meshes.registration import Template
from remorph_nb.meshes.remeshing import remeshed
from remorph_nb.meshes.warping import in_axes_of
from remorph_nb.runner import Piece, one_thread, run_tasks

POINTS = range(300, 5001)
SCANS_IN_TEMPLATE = 8
WIDEST_SIZE_RATIO = 6  # to the median scan; centimetres against millimetres give 10
POOR_FIT = 2.5  # times the median scan's distance or strain
FIT_COLUMNS = ["fit_distance", "fit_strain", "poor_fit"]


def register_scans(
    scans: Meshes,
    landmarks: Landmarks | str | Path | None = None,
    *,
    points: int = 2000,
    units: str | None = None,
    metadata: Any = None,
    n_jobs: int = -1,
    scheduler: str | None = None,
) -> LandmarkSet:
    """Find corresponding points on scans of whole bones, in any pose, side and resolution.

    The most typical scan is remeshed and registered to the next most typical ones. Their mean
    is the template, which is then registered to every scan.

    Parameters
    ----------
    scans : folder, or a list or a dict by id of mesh files or trimesh meshes
        PLY, STL or OBJ, in one unit.
    landmarks : LandmarkSet, path or ndarray (scans, landmarks, 3), optional
        Placed on one scan or more, and matched to them by id. They guide the registration, and
        are carried over to wherever they were not placed.
    points : int
        About how many surface points, from 300 to 5,000.
    units : str, optional
        Mesh files state none.
    metadata : path or DataFrame, optional
        A row per scan, as for `read_landmarks`.
    n_jobs, scheduler
        As for `remorph_nb.runner.run_tasks`.

    Returns
    -------
    LandmarkSet
        The landmarks, then the surface points, each lying on its scan and in its frame, and the
        surface's `faces`. The metadata gain ``fit_distance`` (the mean distance from the scan to
        its registered surface), ``fit_strain`` (the log stretch that 1% of the template's edges
        exceed, size apart) and ``poor_fit``.
    """
    if points not in POINTS:
        raise RemorphError(f"points is {points!r}; give a whole number from 300 to 5,000.")
    sources = named_meshes(scans, "scan")
    ids = list(sources)
    if len(ids) < 2:
        raise RemorphError(f"Registration needs at least two scans, and there is {len(ids)}.")
    tasks = [{"source": source, "name": name} for name, source in sources.items()]
    loaded = run_tasks(_load, tasks, n_jobs=n_jobs, progress="Reading scans")
    placed = _placed_on(loaded, ids, landmarks)
    described = with_companions(placed, metadata=metadata)
    typical = _by_typicality(np.array([scan["spreads"] for scan in loaded]), ids)

    def register(rows: Sequence[int], template: Template) -> dict[str, Any]:
        tasks = [
            {"template": template, "scan": loaded[row], "landmarks": placed.coords[row]}
            for row in rows
        ]
        done = run_tasks(_register, tasks, n_jobs=n_jobs, progress="Scans", scheduler=scheduler)
        return {key: np.array([piece[key] for piece in done]) for key in done[0]}

    first = next((row for row in typical if not placed.missing[row].any()), None)
    if first is None:
        raise RemorphError("No scan has all the landmarks. Place them all on at least one.")
    with one_thread():
        vertices, faces = remeshed(Scan(_mesh(loaded[first])).outer_mesh(), points)
        faces = faces + placed.shape[1]
        start = Template(np.vstack([placed.coords[first], vertices]), faces)
        trial = register(typical[:SCANS_IN_TEMPLATE].tolist(), start)
        one_sided = np.where(trial["mirrored"][:, None, None], mirror(trial["xyz"]), trial["xyz"])
        mean = consensus(standardize(one_sided[~_poor(trial)], scale=True))[1]
        fits = register(range(len(ids)), Template(mean, faces))

    poor, surface = _poor(fits), np.arange(len(mean)) >= placed.shape[1]
    figures = zip(FIT_COLUMNS, [fits["distance"], fits["strain"], poor], strict=True)
    axes = {str(scan["axes"]) or None for scan in loaded}
    bones = replace(
        described,
        coords=fits["xyz"],
        names=[*placed.names, *(f"surface_{number + 1}" for number in range(len(vertices)))],
        faces=faces,
        units=units or placed.units,
        axes=axes.pop() if len(axes) == 1 else None,
        metadata=described.metadata.assign(**dict(figures)),
        regions={"surface": surface} | ({} if surface.all() else {"landmarks": ~surface}),
        absent=np.zeros(0, dtype=bool),
        estimated=np.zeros(0, dtype=bool),
        title="registered scans",
        simulated=placed.simulated or any(scan["simulated"] for scan in loaded),
        sources=[Path(source) for source in sources.values() if isinstance(source, str | Path)],
    )
    bones.notes += [
        f"{len(ids)} scans were registered to a template of {len(vertices)} surface points, with "
        f"a median distance of {np.median(fits['distance']):.2g} {bones.unit_label} from a scan "
        "to its registered surface."
    ]
    if carried := placed.missing.any(axis=1).sum():
        bones.notes.append(f"On {carried} scans, landmarks were carried over instead of placed.")
    if poor.any():
        bones.cautions += [
            f"The template fits {listed(np.array(ids)[poor], 20)} poorly. Such a scan may be "
            "broken, or of another bone: look at it. No fragment is completed from it."
        ]
    return bones


def worst_first(bones: LandmarkSet) -> pd.DataFrame:
    """The figures of each scan's fit, as far as `bones` still carry them, by falling strain."""
    _require_surface(bones)
    fits = bones.metadata.reindex(columns=FIT_COLUMNS)
    fits[FIT_COLUMNS[:2]] = fits[FIT_COLUMNS[:2]].astype(float)
    return fits.sort_values("fit_strain", ascending=False, kind="stable")


def _require_surface(bones: LandmarkSet) -> None:
    if not len(bones.faces):
        raise RemorphError(f"{bones.label} has no surface. Give scans, or a saved registration.")


def surface_of(bones: LandmarkSet, specimen: str | int = 0) -> Trimesh:
    """One registered bone as a mesh, without the landmarks that are not its corners."""
    _require_surface(bones)
    bone = bones[specimen]
    metadata = {"name": bone.ids[0], "axes": bone.axes}
    corners, faces = np.unique(bone.faces, return_inverse=True)
    points = bone.coords[0, corners]
    return Trimesh(points, outward(points, faces.reshape(-1, 3)), process=False, metadata=metadata)


def _load(source: Any, name: str) -> Piece:
    mesh = coarsened(as_mesh(source, name), FINEST_MESH)
    return {
        "vertices": np.asarray(mesh.vertices),
        "faces": mesh.faces.astype(np.int32),
        "spreads": principal_axes(Scan(mesh).cloud.points)[0],
        "axes": np.array(mesh.metadata["axes"] or ""),
        "name": np.array(name),
        "simulated": np.array(getattr(source, "metadata", {}).get("simulated", False)),
    }


def _mesh(scan: Piece) -> Trimesh:
    metadata = {key: str(scan[key]) or None for key in ("name", "axes")}
    return Trimesh(scan["vertices"], scan["faces"], process=False, metadata=metadata)


def _placed_on(loaded: list[Piece], ids: list[str], landmarks: Any) -> LandmarkSet:
    """The landmarks with a row for each scan, in its axes; NaN where none were placed."""
    if landmarks is None:
        return LandmarkSet(np.zeros((len(ids), 0, 3)), ids)
    if isinstance(landmarks, str | Path):
        landmarks = read_landmarks(landmarks)
    given = as_landmarks(landmarks)
    if not isinstance(landmarks, LandmarkSet):
        given = replace(given, ids=ids)
    if given.shape[2] != 3:
        raise RemorphError("The landmarks are in 2D. Place them on the scans, in 3D.")
    if not set(given.ids) & set(ids):
        raise unknown("scan", given.ids[0], ids)
    coords = np.full((len(ids), *given.shape[1:]), np.nan)
    for row, name in enumerate(ids):
        if name in given.ids and not given[name].missing.all():
            coords[row] = in_axes_of(_mesh(loaded[row]), given[name])
    table = given.metadata.reindex(ids) if len(given.metadata.columns) else pd.DataFrame()
    return LandmarkSet(
        coords, ids, given.names, given.units, metadata=table, simulated=given.simulated
    )


def _by_typicality(spreads: Floats, ids: list[str]) -> Indices:
    """The scans in order of how near their size and proportions are to the median."""
    ratios = spreads / np.median(spreads, axis=0)
    if (odd := np.abs(np.log(ratios[:, 0])) > np.log(WIDEST_SIZE_RATIO)).any():
        raise RemorphError(
            f"Scan {listed(np.array(ids)[odd])} is {ratios[odd, 0][0]:.3g} times the size of most, "
            "so it seems to be in another unit. Save all scans in one unit."
        )
    return np.argsort(np.linalg.norm(np.log(ratios + 1e-12), axis=1), kind="stable")


def _register(template: Template, scan: Piece, landmarks: Floats) -> dict[str, Any]:
    whole = Scan(_mesh(scan))
    xyz, mirrored = template.register(whole, landmarks)
    probes = whole.cloud.points[:1000]
    feet = Scan(Trimesh(xyz, template.faces, process=False)).project(probes)
    distance = np.linalg.norm(feet - probes, axis=1).mean()
    before, after = (
        np.linalg.norm(points[template.faces] - points[np.roll(template.faces, 1, 1)], axis=2)
        for points in (template.points, xyz)
    )
    stretch = np.log(after / before + 1e-3)
    return {
        "xyz": xyz,
        "mirrored": mirrored,
        "distance": distance,
        "relative_distance": distance / after.mean(),
        "strain": np.quantile(np.abs(stretch - np.median(stretch)), 0.99),
    }


def _poor(fits: dict[str, Floats]) -> Mask:
    figures = np.array([fits["relative_distance"], fits["strain"]])
    return np.any(figures > POOR_FIT * np.median(figures, axis=1, keepdims=True), axis=0)
