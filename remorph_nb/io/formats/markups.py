"""3D Slicer's markups (.mrk.json): one specimen to a file."""

import json
import re
from typing import Any

import numpy as np

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.io.names import is_stem_for
from remorph_nb.io.options import ReadOptions
from remorph_nb.io.specimen import Contents, Specimen
from remorph_nb.landmarks import LandmarkSet
from remorph_nb.tables.source import NotLandmarks, Source

SIGNATURE = re.compile(r"\A\s*\{")
SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/"
    "Resources/Schema/markups-schema-v1.0.3.json#"
)
ESTIMATED, ABSENT = "estimated", "anatomically absent"
_ORANGE = [0.9, 0.62, 0.0]
Markup = dict[str, Any]


def read(source: Source, options: ReadOptions) -> Contents:
    """The file's point list as landmarks, and its curves apart from them."""
    with source.parsed_as("Slicer markups"):
        try:
            document = json.loads(source.text)
        except json.JSONDecodeError as error:
            message = f"{error.msg}. The file is cut short or damaged: save it again."
            raise source.error(error.lineno, message) from error
        if "markups" not in document:
            raise NotLandmarks(f"{source.name} is JSON, but holds no Slicer markups.")
        return _contents(source, document["markups"], options)


def _contents(source: Source, markups: list[Markup], options: ReadOptions) -> Contents:
    lists = [markup for markup in markups if markup.get("type", "Fiducial") == "Fiducial"]
    curves = [markup for markup in markups if markup.get("type") in ("Curve", "ClosedCurve")]
    others = [m["type"] for m in markups if m.get("type") in ("Line", "Plane", "ROI", "Angle")]
    if len(lists) + len(curves) + len(others) < len(markups):
        raise RemorphError(f"{source.name} holds a markup of unknown type. Save the points alone.")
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
    name = str(chosen[0].get("name", ""))
    if is_stem_for(source.stem, name):  # else the file was renamed, and its new name counts
        specimen.id = name

    contents = Contents("mrk.json", [specimen])
    copied = {point.get("id") for markup in copies for point in markup["controlPoints"]} - {None}
    for index, point in enumerate(points):
        description = str(point.get("description") or "")
        if description == ESTIMATED or point.get("id") in copied:
            specimen.estimated.append(index)
        if description == ABSENT:
            specimen.absent.append(index)
        if description not in ("", ESTIMATED, ABSENT):
            contents.descriptions[specimen.labels[index]] = description
    if others:
        contents.notes.append(f"Markups that are not landmarks were left out: {', '.join(others)}.")
    return contents


def _chosen(source: Source, lists: list[Markup], item: str | None) -> list[Markup]:
    if len(lists) == 1 or item == "all":
        return lists
    if item is None:
        raise RemorphError(
            f"{source.name} holds {len(lists)} point lists. Choose one with item=1, "
            "or join them with item='all'."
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


def _is_position(position: Any) -> bool:
    return (
        isinstance(position, list)
        and len(position) == 3
        and all(type(value) in (int, float) and abs(value) < np.inf for value in position)
    )


def text(bones: LandmarkSet, row: int) -> str:
    """One specimen. Estimates are repeated in a second list, which Slicer shows in orange."""
    points = []
    for index, (name, position) in enumerate(zip(bones.names, bones.coords[row], strict=True)):
        tag = ESTIMATED if bones.estimated[row, index] else ABSENT * int(bones.absent[row, index])
        own = bones.descriptions.get(name, "")
        placed = not np.isnan(position[0])
        points.append(
            {
                "id": str(index + 1),
                "label": name,
                "description": own if own == "Semi" else tag or own,
                "position": position.tolist() if placed else "",
                "positionStatus": "defined" if placed else "missing",
            }
        )
    frame: Markup = {"coordinateSystem": bones.axes or "LPS"}
    if units := bones.units:
        frame["coordinateUnits"] = units if units in ("mm", "um") else [units, "UCUM", units]
    markups = [{"type": "Fiducial", "name": bones.ids[row], **frame, "controlPoints": points}]
    if bones.estimated[row].any():
        estimates = [points[index] for index in np.flatnonzero(bones.estimated[row])]
        display = {"color": _ORANGE, "selectedColor": _ORANGE}
        markups.append(
            markups[0] | {"name": ESTIMATED, "controlPoints": estimates, "display": display}
        )
    for curve in bones.curves.get(bones.ids[row], ()):
        along = [{"position": point} for point in curve[~np.isnan(curve[:, 0])].tolist()]
        markups.append({"type": "Curve", **frame, "controlPoints": along})
    return json.dumps({"@schema": SCHEMA, "markups": markups}, indent=2, allow_nan=False) + "\n"
