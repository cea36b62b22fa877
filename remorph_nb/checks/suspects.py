"""Ranking single landmarks by how badly they fit the rest of their own specimen.

Bones differ smoothly, so a landmark's neighbours say where it should be. What they leave
unexplained is compared with what they leave unexplained in the other specimens.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from remorph_nb.geometry.resistant import TINY, nan_median, squared_length, trust
from remorph_nb.landmarks import Floats, Indices

FEWEST_TO_RANK = 5  # specimens, and landmarks
NEIGHBOURS = 16
BLOCK = 100_000  # landmarks handled at a time
HIGH_SCORE = 10.0
SWAP_SCORE = 6.0


class Expectation:
    """Where each landmark should be, and how far it is from there.

    Parameters
    ----------
    aligned : ndarray (specimens, landmarks, dims)
    template : ndarray (landmarks, dims)
        Without NaN.
    known : int, optional
        Only the first `known` specimens say what is usual.

    Attributes
    ----------
    expected : ndarray (specimens, landmarks, dims)
    scores : ndarray (specimens, landmarks)
        Distance from `expected` in units of the usual one; NaN where it cannot be judged.
    """

    def __init__(self, aligned: Floats, template: Floats, known: int | None = None) -> None:
        self.aligned, self._known = aligned, slice(known)
        weights = _neighbour_weights(template)
        present = ~np.isnan(aligned[..., 0])
        shift = np.nan_to_num(aligned - template)
        # Gross errors must not vouch against their neighbours, so each pass trusts them less.
        trusted = trust(aligned - template, tolerance=6)
        step = BLOCK // len(template) + 1
        blocks = [slice(start, start + step) for start in range(0, len(aligned), step)]
        for _ in range(2):
            smooth = [_local_fit(shift[at], trusted[at], template, weights) for at in blocks]
            self._judge(template + np.concatenate(smooth))
            trusted = trusted * np.nan_to_num(1 / (1 + (self.scores / 4) ** 4))
        self.scores[present @ (weights > 0).T.astype(float) < 3] = np.nan

    def _judge(self, predicted: Floats) -> None:
        dims = predicted.shape[2]
        bias = nan_median((self.aligned - predicted)[self._known], 0)
        self.expected = predicted + np.nan_to_num(bias)
        left = self.aligned - self.expected
        squares = squared_length(left[self._known])
        own, count = nan_median(squares, 0), np.sum(~np.isnan(squares), axis=0)
        pooled = np.nanmedian(own) + TINY
        usual = (count * np.nan_to_num(own) + 3 * pooled) / (count + 3) + 0.05 * pooled
        # Semilandmarks vary mostly along their curve: learn each landmark's own directions.
        clipped = left[self._known] / np.sqrt(np.maximum(usual, squares / 4))[..., None]
        clipped = np.nan_to_num(clipped).transpose(1, 0, 2)
        scatter = clipped.mT @ clipped + (0.05 * count + 3)[:, None, None] * np.eye(dims)
        scatter *= (usual / np.trace(scatter, axis1=1, axis2=2))[:, None, None]
        self._whiten = np.linalg.inv(np.linalg.cholesky(scatter * dims)).mT
        scores = np.sqrt(squared_length(left.transpose(1, 0, 2) @ self._whiten)).T
        # An unusual taxon departs everywhere, which makes no single point suspect.
        self._roughness = np.fmax(nan_median(scores, 1), 1.0)
        self.scores = scores / self._roughness[:, None]

    def swap_partner(self, row: int, landmark: int) -> int | None:
        """The landmark with which an exchange would mend both, if there is one."""
        points, expected = self.aligned[row], self.expected[row]
        here = squared_length((points - expected[landmark]) @ self._whiten[landmark])
        there = squared_length(np.einsum("pk,pkj->pj", points[landmark] - expected, self._whiten))
        after = (here + there) / self._roughness[row] ** 2
        before = self.scores[row] ** 2
        mends = 6 * after < before + before[landmark]
        mends &= np.maximum(here, there) / self._roughness[row] ** 2 < np.minimum(
            before, before[landmark]
        )
        return int(np.where(mends, after, np.inf).argmin()) if mends.any() else None

    def ranked(self, most: int) -> list[tuple[int, int, int | None, float]]:
        """(specimen, landmark, swap partner, score), worst first.

        Swaps lead, with their two scores added: unlike a stray point, a swap is never anatomy.
        """
        flat = np.nan_to_num(self.scores, nan=-1.0).ravel()
        found: dict[tuple[int, int], tuple[int | None, float]] = {}
        for index in _largest(flat, 3 * most).tolist():
            row, landmark = divmod(index, self.scores.shape[1])
            if flat[index] < 0 or (row, landmark) in found:
                continue
            partner = self.swap_partner(row, landmark)
            found[row, landmark] = (None, flat[index])
            if partner is None or (row, partner) in found:
                continue
            if (score := flat[index] + self.scores[row, partner]) > SWAP_SCORE:
                found[row, landmark], found[row, partner] = (partner, score), (landmark, score)
        suspects = [(*at, *about) for at, about in found.items()]
        return sorted(suspects, key=lambda suspect: (suspect[2] is None, -suspect[3]))[:most]


def _largest(values: Floats, count: int) -> Indices:
    top = np.argpartition(-values, min(count, len(values) - 1))[:count]
    return top[np.lexsort((top, -values[top]))]


def _neighbour_weights(template: Floats) -> csr_array:
    """How much each landmark (row) listens to its nearest others; never to itself."""
    count = len(template)
    nearest = min(NEIGHBOURS, count - 1)
    distances, columns = KDTree(template).query(template, nearest + 1)
    rows = np.arange(count).repeat(nearest + 1)
    near = distances[:, min(3, nearest), None] + 1e-6
    weights = (1 / (1 + (distances / near) ** 2) ** 2).ravel() * (rows != columns.ravel())
    return csr_array((weights, (rows, columns.ravel())), shape=(count, count))


def _local_fit(shift: Floats, trusted: Floats, template: Floats, weights: csr_array) -> Floats:
    """Each landmark's shift, from a weighted affine fit to the shifts of its neighbours."""
    count, dims = template.shape

    def around(values: Floats) -> Floats:
        return (weights @ values.reshape(count, -1)).reshape(values.shape)

    # Specimens go last, so that every step below works on long contiguous rows.
    trusted, shift, place = trusted.T[:, None], shift.transpose(1, 2, 0), template[..., None]
    total = around(trusted) + TINY
    at, moved = trusted * place, trusted * shift
    centre, mean = around(at) / total, around(moved) / total
    spread = around(at[:, :, None] * place[:, None]) / total[:, None]
    spread -= centre[:, :, None] * centre[:, None]
    offset = place - centre
    # The ridge keeps neighbours that lie along one curve from extrapolating wildly.
    ridge = 0.03 * (np.trace(spread, axis1=1, axis2=2) + (offset**2).sum(axis=1)) + TINY
    spread += ridge[:, None, None] * np.eye(dims)[..., None]
    lever = np.linalg.solve(spread.transpose(0, 3, 1, 2), offset.transpose(0, 2, 1)[..., None])
    slope = around(moved[:, :, None] * place[:, None]) / total[:, None]
    slope -= mean[:, :, None] * centre[:, None]
    return mean.transpose(2, 0, 1) + np.einsum("pijn,pnj->npi", slope, lever[..., 0])
