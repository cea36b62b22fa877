"""The virtual goniometer: click a ridge, read the angle."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from remorph_nb.downloads import fetch
from remorph_nb.errors import RemorphError
from remorph_nb.fragments.goniometer import Angle, Goniometer
from remorph_nb.fragments.simulation import simulate_splinter
from remorph_nb.meshes import read_mesh
from remorph_nb.plots.goniometer import goniometer_figure
from remorph_nb.widgets.controls import slider, text_box
from remorph_nb.widgets.files import FilePicker
from remorph_nb.widgets.items import Caution, Item, Table
from remorph_nb.widgets.panel import Panel, explore


def explore_goniometer(mesh: str = "", point: str = "", radius: float = 3.0) -> Panel:
    """Show a mesh on which a click measures an angle.

    Parameters
    ----------
    mesh : str
        A file, ``amaaze`` for that project's sample scan, or empty for a simulated splinter.
    point : str
        ``x, y, z`` to measure first; empty for a sharp ridge near the middle.
    """
    where = text_box("Point", point, "click the mesh, or type x, y, z")
    file = FilePicker("Mesh", mesh, "a PLY, STL or OBJ file")
    file.observe(lambda _: forget_point(), "value")

    def forget_point() -> None:
        with panel.changing():
            where.value = ""

    def clicked(trace: Any, index: int) -> None:
        where.value = ", ".join(f"{trace[axis][index]:.6g}" for axis in "xyz")

    panel = explore(
        goniometer_view,
        on_click=clicked,
        mesh=file,
        point=where,
        radius=slider("Radius (mm)", radius, 1, 6, 0.25),
    )
    return panel


def goniometer_view(mesh: str, point: str, radius: float) -> Iterator[Item]:
    """The measurement at a point. If it fails, the mesh stays in view for another click."""
    name, goniometer = _opened(mesh)
    try:
        angle = (
            goniometer.measure(_parsed(point), radius)
            if point.strip()
            else goniometer.example(radius)
        )
    except RemorphError as error:
        yield goniometer_figure(goniometer.mesh, None, name)
        yield Caution(error)
        return
    yield goniometer_figure(goniometer.mesh, angle, f"{name}: {angle.degrees:.1f}°")
    yield Table(_row(name, angle), "goniometer", digits=4)
    if not angle.convex:
        yield Caution("This is a groove, not a ridge: the angle is measured through the air.")


def _opened(mesh: str) -> tuple[str, Goniometer]:
    if not mesh:
        return "Simulated splinter", _goniometer(None, 0)
    path = fetch("amaaze/sample_mesh.ply") if mesh == "amaaze" else Path(mesh).expanduser()
    return path.stem, _goniometer(path, path.stat().st_mtime if path.exists() else 0)


@lru_cache(maxsize=2)
def _goniometer(path: Path | None, changed_at: float) -> Goniometer:
    return Goniometer(read_mesh(path) if path else simulate_splinter())


def _parsed(point: str) -> np.ndarray:
    try:
        return np.array(point.strip("[]() ").replace(",", " ").split(), dtype=float)
    except ValueError:
        raise RemorphError(f"Write the point as x, y, z, not {point!r}.") from None


def _row(name: str, angle: Angle) -> pd.DataFrame:
    row = {"Mesh Name": name, "Angle": angle.degrees, "Radius": angle.radius}
    return pd.DataFrame(
        [row | dict(zip("xyz", angle.centre, strict=True)) | {"Roughness": angle.roughness}]
    )
