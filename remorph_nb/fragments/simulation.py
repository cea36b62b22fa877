"""Made-up fragments for trying the methods offline. They say nothing about real bones."""

import numpy as np
import pandas as pd
from trimesh import Trimesh

from remorph_nb.fragments.assemblage import EXTENTS, Assemblage
from remorph_nb.fragments.measures import angle_measures


def simulate_assemblage(
    n_bones: int = 56, hominin_share: float = 0.6, seed: int = 0, prefix: str = "SIM"
) -> Assemblage:
    """Simulate broken elk and deer bones, with the traps of a real experiment.

    Carnivores leave more, shorter and less square breaks. Fragments of one bone resemble each
    other, and only carnivores got deer. Hyenas and wolves (column ``actor``) break alike.
    """
    random = np.random.default_rng(seed)
    fragments, breaks, angles = {}, {}, {}
    for number in range(n_bones):
        hominin = number < round(hominin_share * n_bones)
        deer = not hominin and number % 3 == 0
        bone = {
            "agent": "hominin" if hominin else "carnivore",
            "actor": "hammerstone" if hominin else ("hyena", "wolf")[number % 2],
            "species": "Deer" if deer else "Elk",
            "bone": f"{prefix}{number + 1:03}",
        }
        gnawing = random.normal(0 if hominin else 1, 0.35)
        size = random.lognormal(-0.3 * deer, 0.15)
        for piece in range(random.integers(2, 8)):
            name = f"{bone['bone']}-{piece + 1}"
            whole = _fragment(size, random)
            fragments[name] = bone | whole
            damage = gnawing + random.normal(0, 0.35)
            count = 3 + random.poisson(2.5 * np.exp(0.7 * damage))
            perimeter = whole[EXTENTS[0]] * random.uniform(2.0, 2.5)
            for index, share in enumerate(random.dirichlet(np.full(count, 1.5)), start=1):
                breaks[name, index], angles[name, index] = _break(share, perimeter, damage, random)
    keys = ["Specimen", "BreakNo"]
    measured = angle_measures(pd.Series(angles).rename_axis(keys).explode().astype(float))
    return Assemblage(
        pd.DataFrame.from_dict(fragments, orient="index").rename_axis("Specimen"),
        measured.join(pd.DataFrame.from_dict(breaks, orient="index").rename_axis(keys)),
        "A simulated assemblage: its differences between agents were put in by the simulation.",
        simulated=True,
        label="simulated assemblage",
    )


def _fragment(size: float, random: np.random.Generator) -> dict[str, float]:
    extents = np.sort(size * random.lognormal(np.log([68, 23, 12]), [0.35, 0.2, 0.25]))[::-1]
    area = extents[0] * extents[1] * random.lognormal(0.6, 0.12)
    return dict(zip(EXTENTS, extents, strict=True)) | {
        "Surface Area": area,
        "Volume": area * size * random.lognormal(0.5, 0.1),
        "trab": float(random.random() < 0.26),
    }


def _break(
    share: float, perimeter: float, damage: float, random: np.random.Generator
) -> tuple[dict[str, float], np.ndarray]:
    length = 2 + share * perimeter
    typical = np.clip(random.normal(95 + 12 * damage, 25 * np.exp(0.35 * damage)), 25, 170)
    angles = random.normal(typical, random.uniform(4, 16), max(1, round(length / 2.9)))
    usual = {"interior_edge": 0.2, "Interrupted": 0.03, "ridge_notch": 0.05, "interior_notch": 0.02}
    categories = {
        name: float(random.random() < rate * np.exp(0.7 * damage)) for name, rate in usual.items()
    }
    curve = {
        "ArcLength": length,
        "EuclideanLength": length / (1 + random.gamma(1.5, 0.06)),
        "ArcAngle": 90 * random.beta(1, 1 + 6 * share),
    }
    return curve | categories, np.clip(angles, 5, 179)


def simulate_splinter() -> Trimesh:
    """A closed mesh, in mm, of a shaft splinter whose long breaks twist from acute to obtuse."""
    along = np.linspace(-1, 1, 81)[:, None]
    half_width = 0.2 + 0.6 * (1 - along**2) + 0.03 * np.sin(7 * along)  # radians round the shaft
    bevels = 0.17 * along, 0.15 * np.sin(2.5 * along + 1)
    turns = [-half_width, half_width, half_width - bevels[0], bevels[1] - half_width]
    corners = [
        np.hstack([turn, 0 * turn + radius])
        for turn, radius in zip(turns, (15, 15, 10, 10), strict=True)
    ]
    sides = [
        np.linspace(corners[side], corners[(side + 1) % 4], count, endpoint=False, axis=1)
        for side, count in enumerate((26, 8, 18, 8))
    ]
    turn, radius = np.concatenate(sides, axis=1).transpose(2, 0, 1)
    rings = np.stack([30 * along + 0 * turn, radius * np.sin(turn), radius * np.cos(turn)], axis=-1)
    # Each end is closed by rings that shrink to its middle.
    shrink = np.linspace(0, 1, 5)[:-1, None, None]
    first, last = (end.mean(axis=0) + shrink * (end - end.mean(axis=0)) for end in rings[[0, -1]])
    rings = np.concatenate([first, rings, last[::-1]])
    index = np.arange(rings.size // 3).reshape(rings.shape[:2])
    beside = np.roll(index, -1, axis=1)
    faces = [(index[:-1], index[1:], beside[1:]), (index[:-1], beside[1:], beside[:-1])]
    mesh = Trimesh(
        rings.reshape(-1, 3), np.vstack([np.stack(face, -1).reshape(-1, 3) for face in faces])
    )
    mesh.update_faces(mesh.nondegenerate_faces())
    return mesh
