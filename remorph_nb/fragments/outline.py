"""Dividing a fragment's mesh into faces, and finding the edge of the outer (periosteal) one."""

import numpy as np
from scipy import sparse
from scipy.signal import find_peaks
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from trimesh import Trimesh, unitize

from remorph_nb.landmarks import Floats, Indices, Mask

# A face of the fragment grows from a patch of at least this many mm² that bends less than this.
SEED_AREA, SEED_BEND = 3.0, 9.0
# Two faces are one if the surface between them bends by less than this, on average.
FAINTEST_RIDGE = 18.0
# A face is hollow if its middle lies this many mm outside its tangent planes, on average.
HOLLOW = 0.2
# A break ends where the edge turns by this many degrees, judged over this many mm on each side.
CORNER_TURN, CORNER_REACH = 35.0, 3.0


def smooth_faces(mesh: Trimesh, bend: Floats) -> Indices:
    """Number each triangle's face, (triangles,), by a watershed whose crests are the ridges."""
    pairs, count = np.asarray(mesh.face_adjacency), len(mesh.faces)
    crest = bend[mesh.face_adjacency_edges].mean(axis=1)
    smooth = _linked(pairs[crest < SEED_BEND], count)
    seeds = np.flatnonzero(np.bincount(smooth, mesh.area_faces)[smooth] > SEED_AREA)
    # The cheapest tree from a root that is joined to every seed cuts the highest crests.
    links = np.vstack([pairs, np.column_stack([seeds, np.full(len(seeds), count)])])
    heights = np.append(2 + crest + 10 * mesh.face_adjacency_angles, np.ones(len(seeds)))
    tree = minimum_spanning_tree(sparse.csr_matrix((heights, links.T), (count + 1, count + 1)))
    grown = np.transpose(tree[:count, :count].nonzero())
    faces = _linked(np.vstack([grown, pairs[crest < SEED_BEND]]), count)
    border = faces[pairs[:, 0]] != faces[pairs[:, 1]]
    lengths = np.linalg.norm(
        np.subtract(*mesh.vertices[mesh.face_adjacency_edges[border].T]), axis=1
    )
    return _merged(faces, faces[pairs[border]], crest[border], lengths)


def edge_of(mesh: Trimesh, face: Mask) -> Indices:
    """The vertices round a face (triangles,), in order; none if it is the whole mesh."""
    sides = np.asarray(mesh.edges)[np.repeat(face, 3)]
    directed = sparse.csr_array((np.ones(len(sides)), sides.T), (len(mesh.vertices),) * 2)
    following: dict[int, list[int]] = {}
    for start, end in zip(*(directed > directed.T).nonzero(), strict=True):
        following.setdefault(start, []).append(end)
    loops = []
    for start in following:
        loop = [start]
        while following.get(loop[-1]):
            loop.append(following[loop[-1]].pop())
        loops.append(loop[:-1])
    return np.array(max(loops, key=len, default=[]), dtype=int)


def corners(loop: Floats) -> Indices:
    """The positions in a closed curve (points, 3) where it turns sharply; at least one."""
    along = np.append(0, np.linalg.norm(np.diff(loop, axis=0, append=loop[:1]), axis=1).cumsum())

    def at(distance: Floats) -> Floats:
        return np.column_stack(
            [np.interp(distance, along[:-1], axis, period=along[-1]) for axis in loop.T]
        )

    arriving = unitize(loop - at(along[:-1] - CORNER_REACH))
    leaving = unitize(at(along[:-1] + CORNER_REACH) - loop)
    turn = np.degrees(np.arccos(np.clip((arriving * leaving).sum(axis=1), -1, 1)))
    apart = max(2, CORNER_REACH * len(loop) / along[-1])
    peaks = find_peaks(np.tile(turn, 3), CORNER_TURN, distance=apart, prominence=CORNER_TURN / 2)[0]
    peaks = peaks[peaks // len(loop) == 1] - len(loop)
    return peaks if len(peaks) else turn.argmax(keepdims=True)


def outer_face(mesh: Trimesh, faces: Indices) -> Mask:
    """The triangles of the largest face that is not hollow, as the marrow cavity's is."""
    areas = np.bincount(faces, mesh.area_faces)

    def totals(values: Floats) -> Floats:
        return np.column_stack([np.bincount(faces, mesh.area_faces * axis) for axis in values.T])

    middles = totals(mesh.triangles_center) / np.maximum(areas, 1e-12)[:, None]
    bulge = totals((mesh.triangles_center - middles[faces]) * mesh.face_normals).sum(axis=1)
    return faces == np.argmax(areas * np.where(bulge > -HOLLOW * areas, 1, 0.1))


def _merged(faces: Indices, sides: Indices, crest: Floats, lengths: Floats) -> Indices:
    """Join the faces with the faintest border, until every border is a ridge."""
    names = np.arange(faces.max() + 1)
    while (apart := names[sides[:, 0]] != names[sides[:, 1]]).any():
        sides, crest, lengths = sides[apart], crest[apart], lengths[apart]
        keys, border = np.unique(np.sort(names[sides]) @ [len(names), 1], return_inverse=True)
        height = np.bincount(border, crest * lengths) / np.bincount(border, lengths + 1e-12)
        if height.min() >= FAINTEST_RIDGE:
            break
        kept, joined = divmod(keys[height.argmin()], len(names))
        names[names == joined] = kept
    return names[faces]


def _linked(pairs: Indices, count: int) -> Indices:
    graph = sparse.csr_array((np.ones(len(pairs)), pairs.T), (count, count))
    return connected_components(graph, directed=False)[1]
