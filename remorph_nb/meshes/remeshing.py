"""Turn a scan of any resolution into a template with a chosen number of vertices."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, dijkstra
from trimesh import Trimesh
from trimesh.remesh import subdivide

from remorph_nb.landmarks import Floats, Indices
from remorph_nb.meshes.clouds import outward, spread_out, vertex_normals

VERTICES_PER_CELL = 20
CURVATURE_WEIGHT = 0.06  # a turn of one radian counts as this share of the root of the area


def capped(vertices: Floats, faces: Indices) -> tuple[Floats, Indices]:
    """Close each hole with a fan of triangles about its centre."""
    edges = faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    rim = edges[~np.isin(edges @ [len(vertices), 1], edges @ [1, len(vertices)])]
    if len(rim) == 0:
        return vertices, faces
    hole = np.unique(_pieces(rim, len(vertices))[rim[:, 0]], return_inverse=True)[1]
    centres = _means(vertices[rim[:, 0]], hole)
    fans = np.column_stack([rim[:, ::-1], len(vertices) + hole])
    return np.vstack([vertices, centres]), np.vstack([faces, fans])


def remeshed(mesh: Trimesh, count: int) -> tuple[Floats, Indices]:
    """About `count` vertices, closer together where the surface bends, and outward faces.

    The mesh's largest piece is divided into geodesic Voronoi cells, which Lloyd's method evens
    out. Each cell becomes a vertex, and each meeting of three cells a triangle.
    """
    mesh = Trimesh(mesh.vertices, mesh.faces)  # joins the vertices that a seam repeats
    piece = _pieces(mesh.edges, len(mesh.vertices))[mesh.faces[:, 0]]
    mesh.update_faces(piece == np.bincount(piece, mesh.area_faces).argmax())
    mesh.remove_unreferenced_vertices()
    vertices, faces = capped(np.asarray(mesh.vertices), np.asarray(mesh.faces))
    while len(vertices) < VERTICES_PER_CELL * count:
        vertices, faces = subdivide(vertices, faces)
    bending = CURVATURE_WEIGHT * np.sqrt(mesh.area) * vertex_normals(vertices, faces)
    features = np.hstack([vertices, bending])
    start, end = faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).T
    lengths = np.linalg.norm(features[start] - features[end], axis=1) + 1e-9 * mesh.scale
    graph = coo_array((lengths, (start, end)), shape=(len(vertices),) * 2).tocsr()

    pool = np.random.default_rng(0).permutation(len(vertices))[: 4 * count]
    seeds = pool[spread_out(features[pool], count)]
    for _ in range(4):
        nearest_seed = dijkstra(graph, indices=seeds, min_only=True, return_predecessors=True)[2]
        cell = np.unique(nearest_seed, return_inverse=True)[1]
        off_centre = np.linalg.norm(features - _means(features, cell)[cell], axis=1)
        order = np.lexsort((off_centre, cell))
        seeds = order[np.unique(cell[order], return_index=True)[1]]
    triangles = cell[faces]
    triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    # A cell with only two neighbours makes a flap: one triangle, twice.
    _, same, copies = np.unique(np.sort(triangles), axis=0, return_inverse=True, return_counts=True)
    used, corners = np.unique(triangles[copies[same] == 1], return_inverse=True)
    return vertices[seeds[used]], outward(vertices[seeds[used]], corners.reshape(-1, 3))


def _pieces(edges: Indices, count: int) -> Indices:
    """The number of each vertex's connected piece."""
    graph = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _means(values: Floats, labels: Indices) -> Floats:
    sums = np.column_stack([np.bincount(labels, column) for column in values.T])
    return sums / np.bincount(labels)[:, None]
