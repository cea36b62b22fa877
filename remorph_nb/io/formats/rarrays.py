"""R arrays of landmarks x dimensions x specimens, and lists of matrices, as .RData or .rds."""

import bz2
import gzip
import lzma
import re
import warnings
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import Any

import numpy as np

from remorph_nb.errors import RemorphError, listed, unknown
from remorph_nb.io.options import ReadOptions
from remorph_nb.io.specimen import Contents, Specimen
from remorph_nb.landmarks import LandmarkSet
from remorph_nb.tables import limits
from remorph_nb.tables.source import NotLandmarks, Source

_PACKED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_UNPACKED = re.compile(rb"RD[XA][23]\r?\n|X\n\0\0\0[\2\3]|A\r?\n[23]\r?\n")


def is_r_data(data: bytes) -> bool:
    """Whether these bytes begin as R's files do."""
    return data.startswith(tuple(_PACKED)) or bool(_UNPACKED.match(data))


def read(source: Source, options: ReadOptions) -> Contents:
    """The file's one landmark array, or the one that `options.item` names."""
    with source.parsed_as("R data"):
        arrays = dict(_arrays(_parse(source), ""))
        stacks = [name for name, array in arrays.items() if len(_shape(array)) == 3]
        lists = [name for name, array in arrays.items() if array.info.type.name == "VEC"]
        if options.item and options.item not in arrays:
            raise unknown(f"array of {source.name}", options.item, arrays)
        names = [options.item] if options.item else stacks or lists or list(arrays)
        if not names:
            raise NotLandmarks(
                f"{source.name} holds no array of landmarks x 2 or 3 x specimens, and no list of "
                "matrices. Make one with geomorph's arrayspecs(), or save a table as CSV."
            )
        if len(names) > 1:
            raise RemorphError(
                f"{source.name} holds several arrays: {listed(names)}. "
                f"Choose one by the reading option item={names[0]!r}."
            )
        return Contents("r", _specimens(source, arrays[names[0]]))


def _parse(source: Source) -> Any:
    from rdata.parser import DEFAULT_ALTREP_MAP, parse_data  # slow to import

    data = source.data
    for magic, opener in _PACKED.items():
        if source.data.startswith(magic):
            with opener(BytesIO(source.data)) as stream:
                size = 0
                while chunk := stream.read(1 << 20):  # measure first, keeping nothing
                    size += len(chunk)
                    limits.check(source.name, size, limits.UNPACKED_BYTES, "unpacked bytes")
                stream.seek(0)
                data = stream.read()
    if not _UNPACKED.match(data):
        raise NotLandmarks(f"{source.name} is compressed, but not R data. Unpack it first.")

    def bounded(expand: Any) -> Any:
        def sequence(state: Any) -> Any:  # R stores 1:n in a few bytes, whatever n is
            limits.check(source.name, int(state.value[0]), limits.COORDINATES, "values")
            return expand(state)

        return sequence

    constructors = {
        name: bounded(expand) if name.startswith(b"compact") else expand
        for name, expand in DEFAULT_ALTREP_MAP.items()
    }
    with warnings.catch_warnings(action="ignore"):  # about the suffix
        return parse_data(data, altrep_constructor_dict=constructors).object


def _pairs(node: Any) -> Iterator[tuple[str, Any]]:
    """The tagged entries of an R pairlist."""
    while node is not None and node.info.type.name == "LIST":
        symbol = node.tag.referenced_object or node.tag
        yield _text(symbol.value), node.value[0]
        node = node.value[1]


def _text(char: Any) -> str:
    latin1 = char.info.gp & 4
    return str((char.value or b"").decode("latin-1" if latin1 else "utf-8", "replace"))


def _texts(node: Any) -> list[str]:
    return [_text(char) for char in node.value] if node and node.info.type.name == "STR" else []


def _shape(node: Any) -> list[int]:
    dim = dict(_pairs(node.attributes)).get("dim")
    return [] if dim is None else [int(size) for size in dim.value]


def _is_points(node: Any, ranks: tuple[int, ...]) -> bool:
    numeric = node.info.type.name in ("REAL", "INT")
    return numeric and len(shape := _shape(node)) in ranks and shape[1] in (2, 3)


def _entries(node: Any) -> list[tuple[str, Any]]:
    """A list's entries under their names, which are empty where it has none."""
    keys = _texts(dict(_pairs(node.attributes)).get("names")) or [""] * len(node.value)
    return list(zip(keys, node.value, strict=True))


def _arrays(node: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Arrays and lists of matrices, also inside other lists such as gpagen()'s result."""
    if _is_points(node, (2, 3)):
        yield name, node
    children = list(_pairs(node))
    if node.info.type.name == "VEC":
        children = [(key or str(n), child) for n, (key, child) in enumerate(_entries(node), 1)]
        if children and all(_is_points(child, (2,)) for _, child in children):
            yield name, node
    for key, child in children:
        yield from _arrays(child, f"{name}${key}" if name else key)


def _specimens(source: Source, array: Any, name: str = "") -> list[Specimen]:
    if array.info.type.name == "VEC":
        limits.check(source.name, len(array.value), limits.SPECIMENS, "specimens")
        return [_specimens(source, matrix, key)[0] for key, matrix in _entries(array)]
    values = np.ma.filled(array.value.astype(np.float64), np.nan)
    stack = values.reshape([*_shape(array), 1][:3], order="F").transpose(2, 0, 1).copy()
    stack[np.isnan(stack)] = np.nan  # R's NA is a signalling NaN, on which NumPy would warn
    limits.check(source.name, len(stack), limits.SPECIMENS, "specimens")
    attributes = dict(_pairs(array.attributes))
    dimnames = attributes.get("dimnames")
    labels, _, ids = [*map(_texts, dimnames.value if dimnames else ()), [], [], []][:3]
    if len(labels) not in (0, stack.shape[1]):
        raise ValueError("its dimnames do not fit the array")
    units, axes = ("".join(_texts(attributes.get(key))) or None for key in ("units", "axes"))
    specimens = [
        Specimen(coords, 0, ids[row] if ids else name, labels, units=units, axes=axes)
        for row, coords in enumerate(stack)
    ]
    for flag in attributes.keys() & {"estimated", "absent"}:
        marks = np.reshape(attributes[flag].value, stack.shape[:2])
        for specimen, own in zip(specimens, marks, strict=True):
            setattr(specimen, flag, np.flatnonzero(own).tolist())
    return specimens


def rds_bytes(bones: LandmarkSet) -> bytes:
    """What saveRDS() would write for geomorph's array of landmarks x dimensions x specimens.

    Its attributes hold the unit, the axes, and which landmarks are estimated or absent.
    """
    from rdata.conversion.to_r import ConverterFromPythonToR  # slow to import
    from rdata.missing import R_FLOAT_NA
    from rdata.unparser import unparse_data

    values = np.where(np.isnan(bones.coords), R_FLOAT_NA, bones.coords).transpose(1, 2, 0)
    names = (bones.names, list("XYZ"[: bones.shape[2]]), bones.ids)
    attributes: dict[str, Any] = {
        "dim": np.array(values.shape),
        "dimnames": [np.array(labels, dtype=object) for labels in names],
    }
    attributes |= {key: text for key in ("units", "axes") if (text := getattr(bones, key))}
    for flag in ("estimated", "absent"):
        if (marks := getattr(bones, flag)).any():
            attributes[flag] = marks.T
    converter = ConverterFromPythonToR()
    document = converter.convert_to_r_data(values.ravel(order="F"))
    document.object.attributes = converter.convert_to_r_attributes(attributes)
    document.object.info.attributes = True
    return gzip.compress(unparse_data(document), compresslevel=1, mtime=0)
