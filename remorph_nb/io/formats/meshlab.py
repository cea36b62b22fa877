"""MeshLab's picked points (.pp)."""

import re
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import ParseError

import numpy as np
from defusedxml.ElementTree import fromstring

from remorph_nb.errors import RemorphError
from remorph_nb.io.names import file_stem
from remorph_nb.io.options import ReadOptions
from remorph_nb.io.specimen import Contents, Specimen
from remorph_nb.tables.numbers import parse_number
from remorph_nb.tables.source import Source

SIGNATURE = re.compile(r"<(!DOCTYPE\s+)?PickedPoints")


def read(source: Source, options: ReadOptions) -> Contents:
    """One specimen."""
    return Contents("pp", [read_picked_points(source)])


def read_picked_points(path: str | Path | Source) -> Specimen:
    """One file's points: `id`, `labels`, and `coords` (points, 3) with NaN where inactive."""
    source = path if isinstance(path, Source) else Source.open(path)
    with source.parsed_as("XML without entities"):
        try:
            root = fromstring(source.text.strip())
        except ParseError as error:
            message = f"{str(error).partition(':')[0]}. The file is cut short or damaged."
            raise source.error(error.position[0], message) from error
    if root.tag != "PickedPoints":
        raise RemorphError(f"{source.name} is XML, but not MeshLab's picked points.")
    points = root.findall("point")
    specimen = Specimen(np.zeros((len(points), 3)), labels=[p.get("name", "") for p in points])
    for index, point in enumerate(points):
        if point.get("active", "1").strip() == "0":
            specimen.mark_missing('MeshLab\'s active="0"', index)
            continue
        try:
            texts = [point.get(axis, "").strip() or f"no {axis}" for axis in "xyz"]
            specimen.coords[index] = [parse_number(text, {".": "decimal"}) for text in texts]
        except ValueError as error:
            raise RemorphError(f"{source.name}, point {index + 1}: {error}") from None
    mesh = root.find("DocumentData/DataFileName")
    specimen.id = PureWindowsPath("" if mesh is None else mesh.get("name", "")).stem
    specimen.id = specimen.id or file_stem(source.name).removesuffix("_picked_points")
    return specimen
