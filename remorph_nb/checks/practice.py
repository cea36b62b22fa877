"""A sample with known faults, on which to see the checks at work."""

from dataclasses import replace

import numpy as np

from remorph_nb.geometry.sides import mirror
from remorph_nb.landmarks import LandmarkSet


def with_planted_faults(bones: LandmarkSet, seed: int = 0) -> LandmarkSet:
    """A copy of complete bones with a fault of each kind, which its `notes` list."""
    random = np.random.default_rng(seed)
    coords, ids = bones.coords.copy(), bones.ids
    swapped, stray, mirrored, shrunk, copy, original, *broken = random.permutation(len(bones))[:12]
    first, second, moved = random.choice(bones.shape[1], 3, replace=False)
    coords[swapped, [first, second]] = coords[swapped, [second, first]]
    coords[stray, moved] += 0.05 * np.ptp(coords[stray], axis=0).max()
    coords[mirrored] = mirror(coords[mirrored])
    coords[shrunk] /= 10
    coords[copy] = coords[original]
    for row in broken:
        distances = np.linalg.norm(coords[row] - random.choice(coords[row]), axis=1)
        coords[row, distances < np.quantile(distances, random.uniform(0.1, 0.4))] = np.nan
    planted = (
        f"Faults were planted for practice: landmarks {first + 1} and {second + 1} of "
        f"{ids[swapped]} are swapped; landmark {moved + 1} of {ids[stray]} is misplaced; "
        f"{ids[mirrored]} is mirrored; {ids[shrunk]} is ten times too small; {ids[copy]} is a copy "
        f"of {ids[original]}; and {len(broken)} bones are broken."
    )
    return replace(
        bones, coords=coords, title=f"{bones.title} with planted faults", notes=[planted]
    )
