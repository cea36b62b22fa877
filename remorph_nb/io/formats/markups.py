"""Landmarks as JSON, one specimen to a file: 3D Slicer's markups (.mrk.json), and Scalismo's."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.io.names import file_stem, is_stem_for
from remorph_nb.io.options import ReadOptions
from remorph_nb.io.specimen import Contents, Specimen, curve_sliders
from remorph_nb.landmarks import SEMI, LandmarkSet
from remorph_nb.tables.source import NotLandmarks, Source

SIGNATURE = re.compile(r"\A\s*(\[\s*)?\{")
SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/"
    "Resources/Schema/markups-schema-v1.0.3.json#"
)
ESTIMATED, ABSENT = "estimated", "anatomically absent"
_ORANGE, _BLUE = [0.9, 0.62, 0.0], [0.0, 0.45, 0.7]
_UNTURNED = {"RAS": np.eye(3), "LPS": np.diag([-1.0, -1.0, 1.0])}
Markup = dict[str, Any]


def read(source: Source, options: ReadOptions) -> Contents:
    """The file's point list as landmarks, and its curves apart from them."""
    with source.parsed_as("Slicer markups"):
        try:
            document = json.loads(source.text)
        except json.JSONDecodeError as error:
            message = f"{error.msg}. The file is cut short or damaged: save it again."
            raise source.error(error.lineno, message) from error
        if isinstance(document, list) and "coordinates" in document[0]:
            return Contents("scalismo", [_scalismo(source, document)])
        if "markups" not in document:
            raise NotLandmarks(f"{source.name} is JSON, but not from Slicer or Scalismo.")
        return _contents(source, document["markups"], options)


def _scalismo(source: Source, points: list[dict[str, Any]]) -> Specimen:
    dims = 2 if len(points[0]["coordinates"]) == 2 else 3
    for number, point in enumerate(points, 1):
        if not _is_position(point.get("coordinates"), dims):
            raise RemorphError(f"{source.name}, point {number}: expected {dims} coordinates.")
    coords = np.array([point["coordinates"] for point in points], dtype=float)
    return Specimen(coords, labels=[str(point.get("id", "")) for point in points])


def _contents(source: Source, markups: list[Markup], options: ReadOptions) -> Contents:
    lists = [markup for markup in markups if markup.get("type", "Fiducial") == "Fiducial"]
    curves = [markup for markup in markups if markup.get("type") in ("Curve", "ClosedCurve")]
    others = [m["type"] for m in markups if m.get("type") in ("Line", "Plane", "ROI", "Angle")]
    if len(lists) + len(curves) + len(others) < len(markups):
        raise RemorphError(f"{source.name} holds a markup of unknown type. Save the points alone.")
    # Version 0.1.0 repeated the estimates in a second list.
    copies = [markup for markup in lists[1:] if markup.get("name") == ESTIMATED]
    lists = [markup for markup in lists if not any(markup is copy for copy in copies)]
    if not lists:
        lists, curves = curves, []
    if not lists:
        raise NotLandmarks(f"{source.name} holds no point list, only: {', '.join(others)}.")

    chosen = _chosen(source, lists, options.item)
    frames = {_frame(source, markup) for markup in chosen + curves}
    if len(frames) > 1:
        raise RemorphError(f"{source.name} mixes axes or units. Save each list on its own.")
    points = [point for markup in chosen for point in markup.get("controlPoints", [])]
    specimen = _specimen(source, points)
    specimen.axes, specimen.units = frames.pop()
    specimen.curves = [_specimen(source, m.get("controlPoints", [])).coords for m in curves]
    specimen.closed = [n for n, markup in enumerate(curves) if markup["type"] == "ClosedCurve"]
    start = 0
    for markup in chosen:
        members = range(start, start := start + len(markup.get("controlPoints", [])))
        if markup.get("type") in ("Curve", "ClosedCurve"):
            specimen.sliders += curve_sliders(members, markup["type"] == "ClosedCurve")
    name = str(chosen[0].get("name", ""))
    if is_stem_for(
        file_stem(source.name), name
    ):  # else the file was renamed, and its new name counts
        specimen.id = name

    contents = Contents("mrk.json", [specimen])
    copied = {point.get("id") for markup in copies for point in markup["controlPoints"]} - {None}
    for index, point in enumerate(points):
        description = str(point.get("description") or "")
        tags = (description, str(point.get("id")).partition(" ")[2])
        if ESTIMATED in tags or point.get("id") in copied:
            specimen.estimated.append(index)
        if ABSENT in tags:
            specimen.absent.append(index)
        if description not in ("", ESTIMATED, ABSENT):
            specimen.descriptions[index] = description
    if others:
        contents.notes.append(f"Markups that are not landmarks were left out: {', '.join(others)}.")
    return contents


def _chosen(source: Source, lists: list[Markup], item: str | None) -> list[Markup]:
    if len(lists) == 1 or item == "all":
        return lists
    if item is None:
        raise RemorphError(
            f"{source.name} holds {len(lists)} point lists. Set the reading option item=1 to "
            "choose one, or item='all' if they are parts of one specimen."
        )
    numbered = {str(number): markup for number, markup in enumerate(lists, 1)}
    if item not in numbered:
        raise unknown(f"point list of {source.name}", item, [*numbered, "all"])
    return [numbered[item]]


def _frame(source: Source, markup: Markup) -> tuple[str, str | None]:
    axes, units = markup.get("coordinateSystem", "LPS"), markup.get("coordinateUnits")
    if axes not in ("LPS", "RAS"):
        raise RemorphError(f"{source.name} has the axes {axes!r}. Save it as LPS or RAS.")
    return axes, str(units[0] if isinstance(units, list) else units or "") or None


def _specimen(source: Source, points: list[dict[str, Any]]) -> Specimen:
    labels = [str(point.get("label") or "") for point in points]
    specimen = Specimen(np.zeros((len(points), 3)), labels=labels)
    for index, point in enumerate(points):
        status, position = point.get("positionStatus", "defined"), point.get("position")
        if status in ("undefined", "preview", "missing"):
            specimen.mark_missing(f"Slicer's status '{status}'", index)
        elif status == "defined" and _is_position(position):
            specimen.coords[index] = position
        else:
            raise RemorphError(
                f"{source.name}, point {index + 1}: status {status!r} with position "
                f"{str(position)[:60]} is neither a placed point nor a missing one. Place it again."
            )
    return specimen


def _is_position(position: Any, dims: int = 3) -> bool:
    return (
        isinstance(position, list)
        and len(position) == dims
        and all(type(value) in (int, float) and abs(value) < np.inf for value in position)
    )


def text(bones: LandmarkSet, row: int) -> Iterator[str]:
    """One specimen as one point list, which is all that R's readers take, and then its curves.

    Estimates are left unselected, which Slicer shows in a colour of their own.
    """
    frame: Markup = {"coordinateSystem": bones.axes or "LPS"}
    if units := bones.units:
        frame["coordinateUnits"] = units if units in ("mm", "um") else [units, "UCUM", units]
    orientation = _UNTURNED[frame["coordinateSystem"]].ravel().tolist()

    def placed(position: list[float]) -> Markup:
        defined = not math.isnan(position[0])
        return {
            "position": position if defined else [None] * 3,  # which R reads as NA
            "orientation": orientation,
            "positionStatus": "defined" if defined else "undefined",
        }

    points = []
    tags = np.select([bones.estimated[row], bones.absent[row]], [ESTIMATED, ABSENT], "").tolist()
    columns = (bones.names, bones.coords[row].tolist(), tags, bones.declared_semilandmarks)
    for number, (name, position, tag, slides) in enumerate(zip(*columns, strict=True), 1):
        own = SEMI if slides else bones.descriptions.get(name, "")
        # Where the description is taken, the tag goes into the id, which Slicer keeps too.
        identity = f"{number} {tag}" if own and tag else str(number)
        about = {"id": identity, "label": name, "description": own or tag}
        points.append(about | placed(position) | {"selected": tag != ESTIMATED})
    name = bones.ids[row]
    markups = [{"type": "Fiducial", "name": name, **frame, "controlPoints": points}]
    if ESTIMATED in tags:
        markups[0]["display"] = {"color": _ORANGE, "selectedColor": _BLUE}
    for position, curve in enumerate(bones.curves.get(name, ())):
        kind = "ClosedCurve" if position in bones.closed_curves.get(name, ()) else "Curve"
        markups.append({"type": kind, **frame, "controlPoints": list(map(placed, curve.tolist()))})
    # Indenting would make Python's encoder several times slower.
    document = json.dumps({"@schema": SCHEMA, "markups": markups}, allow_nan=False)
    yield document.replace(', {"id": ', ',\n{"id": ') + "\n"
