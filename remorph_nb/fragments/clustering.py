"""Spectral embedding and clustering (Ng, Jordan and Weiss 2001), which see no labels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler, normalize

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.fragments.assemblage import FRAGMENT_COLUMNS, Assemblage
from remorph_nb.fragments.features import LEVELS, break_features, fragment_features
from remorph_nb.landmarks import Floats


@dataclass(frozen=True)
class Clustering:
    """Points with ``x``, ``y``, ``agent`` and ``cluster``, which is named after an agent."""

    points: pd.DataFrame
    pieces: int  # unconnected parts of the neighbour graph

    @property
    def accuracy(self) -> float:
        """The percentage of points in their agent's cluster."""
        return 100 * float((self.points["agent"] == self.points["cluster"]).mean())


def spectral_clustering(
    assemblage: Assemblage,
    level: str = "fragment",
    features: str = "published",
    neighbours: int = 20,
) -> Clustering:
    """Embed and cluster fragments or breaks by their nearest neighbours in angle.

    As in the paper, fragments are described without the measures of the whole fragment.
    """
    if level not in LEVELS:
        raise unknown("level", level, LEVELS)
    names, agents = assemblage.agents()
    if level == "fragment":
        table = fragment_features(assemblage, features).drop(
            columns=FRAGMENT_COLUMNS, errors="ignore"
        )
    else:
        table, agents = break_features(assemblage, features), agents[assemblage.owners]
    if neighbours < 2:
        raise RemorphError(f"Clustering needs at least 2 neighbours, not {neighbours}.")
    weights = _graph(normalize(StandardScaler().fit_transform(table)), neighbours)
    vectors = _leading_eigenvectors(weights, max(3, len(names)))
    clusters = KMeans(len(names), n_init=10, random_state=0).fit_predict(
        normalize(vectors[:, : len(names)])
    )
    overlap = np.zeros((len(names), len(names)))
    np.add.at(overlap, (clusters, agents), 1)
    best_agent = linear_sum_assignment(overlap, maximize=True)[1]
    labels = {"agent": np.array(names)[agents], "cluster": np.array(names)[best_agent[clusters]]}
    points = pd.DataFrame({"x": vectors[:, 1], "y": vectors[:, 2]} | labels, table.index)
    return Clustering(points, connected_components(weights)[0])


def _graph(directions: Floats, neighbours: int) -> sparse.csr_array:
    """Symmetric Gaussian weights, each point's width set by its farthest neighbour."""
    count = len(directions)
    search = NearestNeighbors(n_neighbors=min(neighbours, count - 1), algorithm="brute")
    distances, nearest = search.fit(directions).kneighbors()
    weights = np.exp(-4 * (distances / np.maximum(distances[:, -1:], 1e-12)) ** 2)
    rows = np.repeat(np.arange(count), nearest.shape[1])
    graph = sparse.csr_array((weights.ravel(), (rows, nearest.ravel())), (count, count))
    return (graph + graph.T) / 2


def _leading_eigenvectors(weights: sparse.csr_array, count: int) -> Floats:
    """Of the normalised weights, (points, count), the same on any machine.

    A graph in pieces repeats the eigenvalue 1, which leaves the vectors arbitrary. A faint link
    between all points settles them: the first vector is then the trivial one.
    """
    size = weights.shape[0]
    link = 1e-4 * weights.sum() / size**2
    scale = (weights.sum(axis=1) + link * size) ** -0.5

    def times(vector: Floats) -> Floats:
        scaled = scale * vector
        return scale * (weights @ scaled + link * scaled.sum())

    start = np.random.default_rng(0).normal(size=size)
    operator = sparse.linalg.LinearOperator(weights.shape, times, dtype=float)
    vectors = eigsh(operator, count, which="LA", v0=start)[1][:, ::-1]
    return vectors * np.sign((vectors**3).sum(axis=0))
