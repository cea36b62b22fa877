"""Sculpt a smooth solid from simple ones, and find its surface.

A solid maps points (..., 3) to their approximate signed distance (...), negative inside.
"""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from scipy.interpolate import PchipInterpolator

from remorph_nb.landmarks import Floats, Indices

Point = tuple[float, float, float]
Solid = Callable[[Floats], Floats]


def ellipsoid(centre: Point, radii: Point | float) -> Solid:
    """An ellipsoid along the axes; one radius gives a ball."""
    return lambda points: (np.linalg.norm((points - centre) / radii, axis=-1) - 1) * np.min(radii)


def rod(start: Point, end: Point, start_radius: float, end_radius: float) -> Solid:
    """A tapering rod with round ends."""
    axis = np.subtract(end, start)

    def distance(points: Floats) -> Floats:
        along = np.clip((points - start) @ axis / (axis @ axis), 0, 1)
        radius = start_radius + along * (end_radius - start_radius)
        return np.linalg.norm(points - start - along[..., None] * axis, axis=-1) - radius

    return distance


class Tube:
    """A solid along z through elliptical sections, each (z, centre x, y, radius x, y)."""

    def __init__(self, *sections: Sequence[float]) -> None:
        table = np.array(sections, dtype=float)
        self.ends = table[0, 0], table[-1, 0]
        self.section = PchipInterpolator(table[:, 0], table[:, 1:])

    def __call__(self, points: Floats) -> Floats:
        height = np.clip(points[..., 2], *self.ends)
        centre, radii = np.split(self.section(height), 2, axis=-1)
        offset = np.linalg.norm((points[..., :2] - centre) / radii, axis=-1)
        smaller = radii.min(axis=-1)
        return np.hypot(offset * smaller, points[..., 2] - height) - smaller

    def rings(self, heights: Floats, per_ring: int) -> Floats:
        """Points around the tube at each height, (heights * per_ring, 3)."""
        angles = 2 * np.pi * np.arange(per_ring) / per_ring
        centre, radii = np.split(self.section(heights)[:, None], 2, axis=-1)
        around = centre + radii * np.column_stack([np.cos(angles), np.sin(angles)])
        return np.column_stack([around.reshape(-1, 2), np.repeat(heights, per_ring)])


def sculpt(parts: Sequence[Solid], hollows: Sequence[Solid], fillet: float) -> Solid:
    """Join `parts` and carve out `hollows`, rounding every seam over about `fillet`."""

    def distance(points: Floats) -> Floats:
        joined = -np.logaddexp.reduce([-part(points) / fillet for part in parts])
        carved = [-hollow(points) / fillet for hollow in hollows]
        return fillet * np.logaddexp.reduce([joined, *carved])

    return distance


def onto_surface(solid: Solid, points: Floats, steps: int = 12) -> Floats:
    """Move points (n, 3) that lie near the surface onto it, by Newton's method."""
    nudge = 1e-4
    probes = nudge * np.vstack([np.zeros(3), np.eye(3)])[:, None]
    for _ in range(steps):
        values = solid(points + probes)
        slope = (values[1:] - values[0]).T / nudge
        points = points - slope * (values[0] / (slope**2).sum(axis=1))[:, None]
    return points


def triangulate(solid: Solid, low: Floats, high: Floats, step: float) -> tuple[Floats, Indices]:
    """Mesh the surface inside a box by surface nets; returns vertices and outward faces.

    Each grid cell that the surface crosses gets a vertex, and each crossed grid edge gets a
    quadrilateral that joins the four cells around it.
    """
    axes = [np.arange(start, stop + step, step) for start, stop in zip(low, high, strict=True)]
    inside = solid(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)) < 0
    quads = []
    for axis, leaving in product(range(3), (True, False)):
        crossed = (inside == leaving) & (np.roll(inside, -1, axis) != leaving)
        first, second = np.eye(3, dtype=int)[[(axis + 1) % 3, (axis + 2) % 3]]
        around = np.array([0 * first, first, first + second, second])
        quads.append(np.argwhere(crossed)[:, None] - around[:: 1 if leaving else -1])
    cells, corners = np.unique(np.concatenate(quads).reshape(-1, 3), axis=0, return_inverse=True)
    faces = corners.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return onto_surface(solid, low + (cells + 0.5) * step, steps=4), faces
