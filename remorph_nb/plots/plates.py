"""Plates for print: a bone from two sides, as SVG. A hundred of them need no script to show."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from io import BytesIO

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from remorph_nb.geometry.rigid import principal_frame
from remorph_nb.landmarks import Floats, Indices, Mask
from remorph_nb.plots.style import BLACK, BLUE, GREEN, GREY, ORANGE, SKY, VERMILION

WIDTH, MOST_HEIGHT, MARGIN, KEY_HEIGHT = 720, 250, 10, 26
PIXELS_PER_UNIT = 2  # of a surface's picture
BONE = "#E3D9C2"


class Plate:
    """Two orthographic views of one bone, a quarter turn apart; in 2D, a single view.

    Layers are drawn in the order in which they are added. Each takes points (n, dims) in the
    frame of `coords`.

    Parameters
    ----------
    coords : ndarray (landmarks, dims)
        They decide how the bone lies: along the page, turned the same way as its relatives.
    extent : ndarray (points, dims)
        All that must fit.
    """

    def __init__(self, coords: Floats, extent: Floats, unit: str) -> None:
        coords = coords[~np.isnan(coords[:, 0])]
        frame = principal_frame(coords)
        rising = (np.arange(len(coords)) - (len(coords) - 1) / 2) @ coords @ frame
        frame = frame * np.where(rising < 0, -1, 1)
        frame[:, -1] *= np.sign(np.linalg.det(frame))
        self._frames = [frame] if len(frame) == 2 else [frame, frame[:, [0, 2, 1]] * [1, 1, -1]]
        seen = np.array([extent @ view[:, :2] for view in self._frames])
        low, high = np.nanmin(seen, axis=1), np.nanmax(seen, axis=1)
        spans = high - low
        # The views stand one above the other or side by side, whichever shows the bone larger.
        room = np.array([WIDTH, MOST_HEIGHT]) - 2 * MARGIN * len(spans)
        stacked = np.array([spans[:, 0].max(), spans[:, 1].sum()])
        abreast = np.array([spans[:, 0].sum(), spans[:, 1].max()])
        self._scale, along = max(((room / stacked).min(), 1), (0.9 * (room / abreast).min(), 0))
        corners = np.full_like(spans, MARGIN)
        corners[1:, along] += self._scale * spans[0, along] + MARGIN * (2 if along else 6)
        corners[:, 0] += (WIDTH - MARGIN - (corners + self._scale * spans)[:, 0].max()) / 2
        self._origins = corners - self._scale * np.column_stack([low[:, 0], -high[:, 1]])
        self._height = int((corners + self._scale * spans)[:, 1].max()) + MARGIN
        self._length, self._unit = spans[0, 0], unit
        self._layers: list[str] = []
        self._key: list[tuple[str, str]] = []

    def _on_page(self, points: Floats) -> list[Floats]:
        """Positions (n, 2) in each view, with y downwards."""
        seen = np.array([points @ view[:, :2] for view in self._frames])
        return list(seen * [self._scale, -self._scale] + self._origins[:, None])

    def dots(self, points: Floats, name: str, colour: str, size: float = 5) -> None:
        """Landmarks."""
        if len(points):
            style = f'stroke="{colour}" stroke-width="{size}" stroke-linecap="round"'
            spots = "".join(f"M{x:.1f} {y:.1f}h0" for x, y in np.vstack(self._on_page(points)))
            self._layers.append(f'<path d="{spots}" {style}/>')
            self._key.append((name, f'<path d="M6 -4h0" {style}/>'))

    def lines(self, starts: Floats, ends: Floats, colour: str = GREY) -> None:
        """Straight lines, such as a wireframe."""
        pairs = np.hstack([np.vstack(self._on_page(starts)), np.vstack(self._on_page(ends))])
        path = "".join("M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*pair) for pair in pairs)
        self._layers.append(f'<path d="{path}" stroke="{colour}" stroke-width="0.8" fill="none"/>')

    def regions(self, centres: Floats, radii: Floats, name: str) -> None:
        """A sphere round each centre."""
        circles = "".join(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius * self._scale:.1f}"/>'
            for view in self._on_page(centres)
            for (x, y), radius in zip(view, radii, strict=True)
        )
        style = f'fill="{ORANGE}" opacity="0.3"'  # on the group, so that overlaps are no darker
        self._layers.append(f"<g {style}>{circles}</g>")
        self._key.append((name, f'<circle cx="6" cy="-4" r="6" {style}/>'))

    def surface(
        self, vertices: Floats, faces: Indices, radii: Floats | None = None, name: str = ""
    ) -> None:
        """A shaded surface. Where `radii` (vertices,) are above 0, it reddens as they grow."""
        colours = np.tile(np.array(ImageColor.getrgb(BONE), dtype=float), (len(faces), 1))
        if radii is not None and radii.any():
            smallest, largest = radii[radii > 0].min(), radii.max()
            face_radii = radii[faces].max(axis=1)
            ramp = np.array([ImageColor.getrgb("#F7CE68"), ImageColor.getrgb(VERMILION)]).T
            heat = np.column_stack([np.interp(face_radii, [smallest, largest], c) for c in ramp])
            colours[face_radii > 0] = heat[face_radii > 0]
            swatch = '<rect y="-10" width="12" height="12" fill="{}"/>'.format
            self._key += [
                ("measured", swatch(BONE)),
                (f"estimated, {name} {smallest:.3g} {self._unit}", swatch("#F7CE68")),
                (f"{largest:.3g} {self._unit}", swatch(VERMILION)),
            ]
        corners = vertices[faces]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
        size = (PIXELS_PER_UNIT * WIDTH, PIXELS_PER_UNIT * self._height)
        picture = Image.new("RGB", size, "white")
        pen = ImageDraw.Draw(picture)
        for view, page in zip(self._frames, self._on_page(vertices), strict=True):
            far_to_near = np.argsort(corners.sum(axis=1) @ view[:, 2])
            lit = colours * (0.45 + 0.55 * np.abs(normals @ view[:, 2:]))
            outlines = PIXELS_PER_UNIT * page[faces[far_to_near]].reshape(-1, 6)
            fills = lit[far_to_near].astype(int).tolist()
            for outline, fill in zip(outlines.tolist(), fills, strict=True):
                pen.polygon(outline, tuple(fill))
        picture.save(packed := BytesIO(), "JPEG", quality=85)
        source = f"data:image/jpeg;base64,{b64encode(packed.getvalue()).decode()}"
        self._layers.append(f'<image width="{WIDTH}" height="{self._height}" href="{source}"/>')

    def svg(self) -> str:
        """The drawing, with its key and a scale bar."""
        baseline, left, key = self._height + KEY_HEIGHT - 10, float(MARGIN), []
        for name, symbol in self._key:
            label = f'<text x="17">{escape(name)}</text>'
            key.append(f'<g transform="translate({left:.0f} {baseline})">{symbol}{label}</g>')
            left += 32 + 6.8 * len(name)
        rounds = np.array([1, 2, 5]) * 10 ** np.floor(np.log10(self._length / 6))
        bar = rounds[rounds <= self._length / 6].max()
        right = WIDTH - MARGIN
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="plate" font-family="sans-serif" '
            f'font-size="12" viewBox="0 0 {WIDTH} {self._height + KEY_HEIGHT}">'
            f"{''.join(self._layers + key)}"
            f'<path d="M{right} {baseline + 5}h{-bar * self._scale:.1f}" stroke="black" '
            f'stroke-width="2"/><text x="{right}" y="{baseline}" text-anchor="end">'
            f"{bar:g} {escape(self._unit)}</text></svg>"
        )


def fossil_plate(
    coords: Floats,
    radii: Floats,
    unit: str,
    level: float,
    *,
    links: Indices,
    surface: tuple[Floats, Indices] | None = None,
    truth: Floats | None = None,
) -> str:
    """A completed bone (landmarks, dims), whose estimates are the points with a radius above 0.

    Parameters
    ----------
    links : int ndarray (lines, 2)
        Landmarks to join.
    surface : (vertices, faces), optional
    truth : ndarray (landmarks, dims), optional
        Where landmarks that were removed on purpose lay; NaN for all others.
    """
    estimated, present = radii > 0, ~np.isnan(coords[:, 0])
    reach = radii[:, None, None] * principal_frame(coords[present]).T
    extent = [*(coords[:, None] + reach), *(coords[:, None] - reach)]
    extent += [surface[0]] if surface else []
    plate = Plate(coords, np.vstack(extent if truth is None else [*extent, truth]), unit)
    if surface:
        plate.surface(*surface)
    plate.regions(coords[estimated], radii[estimated], f"{100 * level:g}% region")
    plate.lines(*coords[links[present[links].all(axis=1)].T])
    size = _dot_size(len(coords))
    plate.dots(coords[present & ~estimated], "measured", BLUE, size)
    if truth is not None:
        known = ~np.isnan(truth[:, 0])
        plate.lines(coords[known], truth[known], GREEN)
        plate.dots(truth[known], "true", GREEN, size)
    plate.dots(coords[estimated], "estimated", VERMILION, size)
    return plate.svg()


def scan_plate(vertices: Floats, faces: Indices, radii: Floats, unit: str, level: float) -> str:
    """A completed surface, whose estimated part is coloured by the `radii` (vertices,)."""
    plate = Plate(vertices, vertices, unit)
    plate.surface(vertices, faces, radii, f"{100 * level:g}% radius")
    return plate.svg()


def protocol_plate(
    coords: Floats, semilandmarks: Mask, curves: Sequence[Indices], unit: str
) -> str:
    """A typical bone (landmarks, dims), with its semilandmarks and their curves marked."""
    plate, size = Plate(coords, coords, unit), _dot_size(len(coords))
    for curve in curves:
        plate.lines(coords[curve[:-1]], coords[curve[1:]], SKY)
    plate.dots(coords[semilandmarks], "semilandmarks", SKY, size)
    plate.dots(coords[~semilandmarks], "placed landmarks", BLACK, size + 1)
    return plate.svg()


def _dot_size(n_landmarks: int) -> float:
    return round(float(np.clip(60 / np.sqrt(n_landmarks), 2, 7)), 1)
