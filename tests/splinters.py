"""Meshes of simulated splinters whose breaks have known angles and lengths."""

import numpy as np
import trimesh
from scipy.spatial import ConvexHull, HalfspaceIntersection, KDTree
from scipy.spatial.transform import Rotation

WALL = 5.0


def splinter(seed, shaft_radius=None, spacing=0.6, noise=0.02):
    """A slab with five bevelled sides, scanned at random points and in a random pose.

    Returns the mesh, the outer surface's corners (5, 3), and the angle and length of the break
    from each corner to the next. Wrapping the slab round a shaft changes neither.
    """
    random = np.random.default_rng(seed)
    outline = np.array([[-34, -9], [24, -14], [38, 1], [22, 14], [-32, 10]], dtype=float)
    outline += random.uniform(-1.5, 1.5, outline.shape)
    sides = np.roll(outline, -1, axis=0) - outline
    lengths, degrees = np.linalg.norm(sides, axis=1), random.uniform(50, 130, 5)
    outward = sides[:, ::-1] * [1, -1] / lengths[:, None]
    turn = np.radians(degrees)[:, None]
    normals = np.hstack([outward * np.sin(turn), -np.cos(turn)])
    planes = np.column_stack([normals, -(normals[:, :2] * outline).sum(axis=1)])
    planes = np.vstack([planes, [0, 0, 1, 0], [0, 0, -1, -WALL]])
    middle = np.array([0, 0, -WALL / 2])
    solid = trimesh.convex.convex_hull(HalfspaceIntersection(planes, middle).intersections)
    ridges = solid.vertices[solid.face_adjacency_edges[solid.face_adjacency_angles > 0.01]]
    crests = [np.linspace(a, b, 2 + int(np.linalg.norm(b - a) / spacing))[1:-1] for a, b in ridges]
    spread = trimesh.sample.sample_surface(solid, int(5 * solid.area / spacing**2), seed=seed)[0]
    points = np.vstack([solid.vertices, *crests, spread])
    kept = np.ones(len(points), dtype=bool)
    for first, second in sorted(KDTree(points).query_pairs(0.7 * spacing)):
        kept[second] &= not kept[first]
    points = points[kept]
    swell = 1 - 1e-6 * ((points - middle) ** 2).sum(axis=1, keepdims=True)  # so that none is flat
    faces = ConvexHull((points - middle) * swell).simplices
    pose = Rotation.random(random_state=seed).as_matrix()

    def placed(flat):
        x, y, z = flat.T
        if shaft_radius:  # a conformal map, which is true to length on the outer surface
            wrapped = shaft_radius * np.exp((z + 1j * y) / shaft_radius)
            y, z = wrapped.imag, wrapped.real
        return np.column_stack([x, y, z]) @ pose

    a, b, c = points[faces].transpose(1, 0, 2)
    inward = (np.cross(b - a, c - a) * (a - middle)).sum(axis=1) < 0
    faces[inward] = faces[inward, ::-1]
    vertices = placed(points) + random.normal(0, noise, points.shape)
    corners = placed(np.column_stack([outline, np.zeros(5)]))
    return trimesh.Trimesh(vertices, faces, process=False), corners, degrees, lengths
