"""Find where on a bone, and on which side, a piece of surface belongs.

Two points with their normals fix a pose, a size and a side (Drost et al. 2010). Pairs from the
piece are matched to like pairs on the mean form, and the thousands of poses that result compete
in rounds, each with fewer poses, more points and a more flexible model.
"""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from remorph_nb.landmarks import Floats, Indices
from remorph_nb.meshes.clouds import Cloud, spread_out, unit
from remorph_nb.meshes.shape_model import FREE_SIZE, MODES, Fits, ShapeModel, misfit

ANCHORS, PAIRS, MATCHES = 400, 500, 6
SIZE_MARGIN = 1.15  # beyond the smallest and the largest reference
# (poses, points, modes, slack of each step) of each round
ROUNDS: list[tuple[int, int, int, list[float]]] = [
    (120, 60, 5, [6, 5, 4, 3]),
    (24, 200, 20, [3, 2.5, 2, 2, 2]),
    (6, 500, MODES, [2, 1.5, 1.5, 1.5]),
]
SAME_POSE = 0.1  # mean distance between two placements, as a share of the bone's radius


class Search:
    """The search for pieces of the bone that `model` describes."""

    def __init__(self, model: ShapeModel) -> None:
        self.model = model
        whole = Cloud(model.mean, model.normals, model.area)[model.surface]
        self._anchors = whole[spread_out(whole.points, ANCHORS)]
        self._pairs = np.argwhere(~np.eye(len(self._anchors.points), dtype=bool))
        self._tree = KDTree(_describe(self._anchors, self._pairs)[0], balanced_tree=False)

    def place(self, cloud: Cloud, side: int) -> Fits:
        """The few best distinct fits of the model to `cloud`, the best first.

        `side` is +1 for the model's side, -1 for the other, and 0 for either.
        """
        fits = self._proposals(cloud, side)
        for poses, points, rank, slacks in ROUNDS:
            fits = self.model.refine(
                self._distinct(fits, cloud, poses), cloud[:points], rank, slacks
            )
        return self._distinct(fits, cloud, poses, SAME_POSE)

    def _proposals(self, cloud: Cloud, side: int) -> Fits:
        model, random = self.model, np.random.default_rng(0)
        pairs = random.integers(len(cloud.points), size=(3 * PAIRS, 2))
        lengths = np.linalg.norm(np.subtract(*cloud.points[pairs.T]), axis=1)
        pairs = pairs[np.sort(np.argsort(lengths)[-PAIRS:])]  # long pairs fix a pose best
        features, frames, middles = _describe(cloud, pairs)
        smallest, largest = model.sizes.min() / SIZE_MARGIN, model.sizes.max() * SIZE_MARGIN
        sizes = np.geomspace(smallest, largest, PAIRS)
        features[:, 0] -= 4 * np.log(sizes)
        mirrored = np.arange(PAIRS) % 2 == 0 if side == 0 else np.full(PAIRS, side < 0)
        features[mirrored, -1] *= -1
        frames[mirrored, :, 2] *= -1

        matched = self._pairs[self._tree.query(features, MATCHES, eps=0.5)[1].ravel()]
        _, their_frames, their_middles = _describe(self._anchors, matched)
        frames, middles, sizes = (np.repeat(x, MATCHES, axis=0) for x in (frames, middles, sizes))
        turn, sizes = frames @ their_frames.mT, sizes[:, None, None]
        shift = sizes * their_middles - middles @ turn
        few = cloud[:32]
        points = few.points @ turn + shift
        nearest = model.nearest(points / sizes)
        offsets = points - sizes * model.mean[nearest]
        costs = misfit(offsets, model.normals[nearest], few.normals @ turn, 6 * model.leftover)[0]
        return Fits(turn, shift, (sizes[:, 0] - 1) / FREE_SIZE, costs.sum(axis=1))

    def _distinct(self, fits: Fits, cloud: Cloud, count: int, apart: float = SAME_POSE / 2) -> Fits:
        """The best `count` fits, without those that repeat a better one."""
        fits = fits[np.argsort(fits.cost)[: 3 * count]]
        placed = (cloud.points[:8] @ fits.turn + fits.shift).reshape(len(fits.cost), -1)
        alike = cdist(placed, placed) < np.sqrt(8) * apart * self.model.radius
        alike &= fits.mirrored == fits.mirrored[:, None]
        return fits[~np.tril(alike, -1).any(axis=1)][:count]


def _describe(cloud: Cloud, pairs: Indices) -> tuple[Floats, Floats, Floats]:
    """What no pose changes about pairs of points (pairs, 5), and each one's frame and middle.

    The features are the log length, each normal's slope, and the twist between the normals,
    whose sine (the last) changes sign in a mirror.
    """
    (start, end), (first, second) = cloud.points[pairs.T], cloud.normals[pairs.T]
    length, along = np.linalg.norm(end - start, axis=1), unit(end - start)
    slopes = np.vecdot(first, along), np.vecdot(second, along)
    up = unit(first - slopes[0][:, None] * along)
    side = np.cross(along, up)
    features = [4 * np.log(length + 1e-30), *slopes, np.vecdot(second, up), np.vecdot(second, side)]
    return (
        np.column_stack(features),
        np.stack([along, up, side], axis=2),
        (start + end)[:, None] / 2,
    )
