"""Seeded samples of ape-like femora and humeri. Every number here is invented, not measured."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.landmarks import Floats, LandmarkSet
from remorph_nb.simulation.anatomy import ANATOMIES, Anatomy
from remorph_nb.simulation.solids import triangulate

if TYPE_CHECKING:
    from trimesh import Trimesh

GROUPS = ["Homo-like", "Pan-like", "Gorilla-like", "Pongo-like"]
FOSSIL = "fossil-like"

# Traits are departures from the idealised bone: size, girth, joints, head and flatness as log
# ratios, bow as a share of the length, torsion and obliquity in radians.
TRAITS = ["size", "girth", "joints", "head", "flatness", "bow", "torsion", "obliquity"]
SPREAD = [0.045, 0.05, 0.03, 0.03, 0.045, 0.005, 0.10, 0.03]
ALLOMETRY = [0, 0.25, 0.20, 0.05, 0, 0.005, 0, 0]  # change per unit of log size within a group
MEANS = {
    "femur": {
        "Homo-like": [0.02, -0.02, 0.00, 0.02, -0.04, 0.000, 0.05, 0.08],
        "Pan-like": [-0.36, 0.22, 0.12, -0.03, 0.08, 0.006, -0.05, -0.07],
        "Gorilla-like": [-0.18, 0.42, 0.28, -0.03, 0.14, 0.004, -0.10, -0.09],
        "Pongo-like": [-0.46, 0.14, 0.16, 0.09, 0.12, -0.012, 0.00, -0.02],
        FOSSIL: [0.00, 0.17, 0.14, 0.06, 0.00, 0.016, 0.12, 0.05],
    },
    "humerus": {
        "Homo-like": [-0.02, -0.02, -0.02, 0.00, 0.00, 0.000, 0.00, 0.02],
        "Pan-like": [-0.08, 0.16, 0.06, -0.06, 0.04, 0.004, 0.12, -0.02],
        "Gorilla-like": [0.24, 0.12, 0.08, 0.02, 0.08, -0.004, 0.20, -0.03],
        "Pongo-like": [0.06, -0.02, -0.06, 0.04, 0.05, -0.010, -0.10, 0.04],
        FOSSIL: [-0.03, 0.10, 0.11, 0.05, -0.14, 0.010, -0.28, 0.00],
    },
}
# Log ratio of male to female size.
DIMORPHISM = {"Homo-like": 0.08, "Pan-like": 0.03, "Gorilla-like": 0.17, "Pongo-like": 0.14}
# Smooth random displacement at three scales: (reach, standard deviation) as shares of the length.
SMOOTH_VARIATION = [(0.30, 0.0025), (0.08, 0.0018), (0.025, 0.0012)]
DIGITISING_NOISE = 0.3  # mm per coordinate


def simulate_bones(bone: str, seed: int = 0, per_group: int = 50) -> LandmarkSet:
    """Simulate right bones of four ape-like groups, each specimen in a pose of its own.

    Parameters
    ----------
    bone : {"femur", "humerus"}
    seed : int
        Draws the individuals; the groups are the same under every seed.
    per_group : int

    Returns
    -------
    LandmarkSet
        (4 * per_group, 200, 3) in mm: 40 fixed landmarks and 160 shaft semilandmarks, with the
        regions proximal, shaft and distal, and the metadata ``group`` and ``sex``.
    """
    if per_group < 1:
        raise RemorphError(f"per_group is {per_group}; ask for at least one specimen per group.")
    numbers = np.tile(np.arange(1, per_group + 1), len(GROUPS))
    people = pd.DataFrame(
        {"group": np.repeat(GROUPS, per_group), "sex": np.where(numbers % 2, "female", "male")}
    )
    ids = [f"{group}_{number:02}" for group, number in zip(people["group"], numbers, strict=True)]
    return _simulate(bone, people, ids, [seed, 0], f"simulated {bone}")


def simulate_fossil(bone: str) -> LandmarkSet:
    """One complete, stout and bowed bone that belongs to none of the simulated groups."""
    fossil = pd.DataFrame({"group": [FOSSIL], "sex": ["unknown"]})
    return _simulate(bone, fossil, [FOSSIL], [0, 1], f"simulated fossil {bone}")


def template(bone: str) -> tuple["Trimesh", Floats]:
    """The idealised bone's closed surface, and its landmarks (200, 3) on that surface, in mm."""
    from trimesh import Trimesh

    anatomy = _anatomy(bone)
    vertices, faces = _surface(anatomy)
    return Trimesh(vertices.copy(), faces.copy(), process=False), anatomy.landmarks.copy()


@cache
def _surface(anatomy: Anatomy) -> tuple[Floats, np.ndarray]:
    low, high = anatomy.landmarks.min(axis=0), anatomy.landmarks.max(axis=0)
    return triangulate(anatomy.solid, low - 12, high + 12, step=(high - low).max() / 140)


def _anatomy(bone: str) -> Anatomy:
    if bone not in ANATOMIES:
        raise unknown("bone", bone, ANATOMIES)
    return ANATOMIES[bone]


def _simulate(
    bone: str, people: pd.DataFrame, ids: list[str], seed: list[int], title: str
) -> LandmarkSet:
    anatomy = _anatomy(bone)
    kind = list(ANATOMIES).index(bone)
    random = np.random.default_rng([*seed, kind])
    maleness = people["sex"].map({"male": 0.5, "female": -0.5}).fillna(0).to_numpy()
    traits = random.normal(0, SPREAD, (len(people), len(TRAITS)))
    traits[:, 0] += maleness * people["group"].map(DIMORPHISM).fillna(0).to_numpy()
    traits += traits[:, :1] * ALLOMETRY + [MEANS[bone][group] for group in people["group"]]

    smooth = _smoothing(anatomy.landmarks)
    shape = anatomy.landmarks.shape
    of_groups = np.random.default_rng(kind).normal(size=(len(MEANS[bone]), *shape))
    inherited = of_groups[[list(MEANS[bone]).index(group) for group in people["group"]]]
    points = anatomy.landmarks + smooth @ (inherited + random.normal(size=inherited.shape))

    coords = _deform(points, anatomy, *traits.T[..., None])
    coords += random.normal(0, DIGITISING_NOISE, coords.shape)
    poses = Rotation.from_quat(random.normal(size=(len(people), 4))).as_matrix()
    coords = coords @ poses + random.uniform(-100, 100, (len(people), 1, 3))
    bones = LandmarkSet(
        coords, ids, anatomy.names, "mm", metadata=people, title=title, simulated=True
    )
    bones.regions = {name: bones.mask(members) for name, members in anatomy.regions.items()}
    return bones


def _smoothing(landmarks: Floats) -> Floats:
    """The matrix that turns white noise at the landmarks into smooth displacements in mm."""
    length = np.ptp(landmarks[:, 2])
    distances = cdist(landmarks, landmarks) / length
    covariance = sum(
        spread**2 * np.exp(-0.5 * (distances / reach) ** 2) for reach, spread in SMOOTH_VARIATION
    )
    return length * np.linalg.cholesky(covariance + 1e-12 * np.eye(len(landmarks)))


def _deform(points: Floats, anatomy: Anatomy, *traits: Floats) -> Floats:
    """Give bones (n, landmarks, 3) their traits, each (n, 1), in the order of `TRAITS`."""
    size, girth, joints, head, flatness, bow, torsion, obliquity = traits
    bottom, top = anatomy.shaft.ends
    along = np.clip((anatomy.landmarks[:, 2] - bottom) / (top - bottom), 0, 1)
    at_joint = (2 * along - 1) ** 4

    from_head = anatomy.landmarks - anatomy.head_centre
    near_head = np.exp(-((np.linalg.norm(from_head, axis=1) / 32) ** 4))
    x, y, z = np.moveaxis(points + (head * near_head)[..., None] * from_head, -1, 0)

    width = joints * at_joint + girth * (1 - at_joint)
    flat = flatness * (1 - at_joint / 2)
    centre_x, centre_y = anatomy.shaft.section(bottom + along * (top - bottom)).T[:2]
    x = centre_x + (x - centre_x) * np.exp(width + flat)
    y = centre_y + (y - centre_y) * np.exp(width - flat)
    z = z + np.expm1(joints) * (z - np.clip(z, bottom, top))

    z = z + obliquity * x * (1 - along) ** 4  # tilts the distal joint
    turn = -torsion * along
    x, y = x * np.cos(turn) - y * np.sin(turn), x * np.sin(turn) + y * np.cos(turn)
    y = y + bow * (top - bottom) * 4 * along * (1 - along)
    return np.exp(size)[..., None] * np.stack([x, y, z], axis=-1)
