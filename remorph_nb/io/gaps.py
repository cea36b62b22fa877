"""Finding the numbers that stand for "missing", before anything is scaled or turned."""

import numpy as np

from remorph_nb.errors import listed
from remorph_nb.io.specimen import Contents, Specimen
from remorph_nb.landmarks import Floats, Mask

USUAL_CODES = (9999.0, -999.0)
DOUBTFUL_CODES = (-1.0, -99.0, 999.0, -1000.0, -9999.0, 99999.0, -99999.0)
_AS_WRITTEN = "NA or empty cells"


def find_gaps(contents: Contents, missing: float | str | None) -> None:
    """Turn one file's marks for missing landmarks into NaN, and count them by rule."""
    values = np.concatenate([specimen.coords for specimen in contents.specimens], axis=None)
    codes = _codes(contents, values, missing)
    # With missing='none' nothing is refused, but a whole point at a usual code is still reported.
    suspects = USUAL_CODES if missing == "none" else DOUBTFUL_CODES
    doubtful = [code for code in suspects if code not in codes]
    watched = np.array([*codes, *doubtful])[:, None]
    doubts: dict[str, list[str]] = {}
    marked = ~np.isfinite(values) | np.isin(values, watched)
    ends = np.cumsum([specimen.coords.size for specimen in contents.specimens])
    affected = set(np.searchsorted(ends, np.flatnonzero(marked), side="right").tolist())
    for row, specimen in enumerate(contents.specimens):
        if row not in affected and not specimen.curves and missing != "negative":
            continue
        _count_blanks(specimen)
        if missing == "negative":
            specimen.mark_missing("missing='negative'", specimen.coords.min(axis=1, initial=0) < 0)
        for curve in specimen.curves:
            for code in codes:
                curve[(curve == code).all(axis=1)] = np.nan
        seen = watched[(specimen.coords.ravel() == watched).any(axis=1), 0]
        for code in filter(codes.__contains__, seen):
            specimen.mark_missing(codes[code], (specimen.coords == code).all(axis=1))
        for code in seen:
            if doubt := _doubt(specimen, code, code in codes, refusing=missing != "none"):
                doubts.setdefault(doubt, []).append(specimen.id)
    contents.cautions += [doubt.format(listed(ids)) for doubt, ids in doubts.items()]


def _codes(contents: Contents, values: Floats, missing: float | str | None) -> dict[float, str]:
    """The codes that mean "missing" in this file, and what to call each rule."""
    codes = {code: f"the code {code:g}" for code in USUAL_CODES if missing != "none"}
    if contents.file_format == "tps" and missing != "none" and _only_codes_are_negative(values):
        codes[-1.0] = "tpsDig's code -1 (the file has no other negative values)"
    if contents.missing_code is not None:
        codes[contents.missing_code] = f"the code {contents.missing_code:g} in the header"
    if isinstance(missing, float):
        codes[missing] = f"missing={missing:g}"
    return codes


def _only_codes_are_negative(values: Floats) -> bool:
    return not ((values < 0) & (values != -1) & (values != -999)).any()


def _count_blanks(specimen: Specimen) -> None:
    if np.isfinite(specimen.coords).all():
        return
    blank = np.isnan(specimen.coords)
    faulty = np.isinf(specimen.coords).any(axis=1) | (blank.any(axis=1) & ~blank.all(axis=1))
    if faulty.any():
        raise specimen.error(
            f"landmark {faulty.argmax() + 1} has an infinite value or only some of its "
            "coordinates. Correct it, or write NA for all of them."
        )
    specimen.count_gaps(_AS_WRITTEN, int(blank[:, 0].sum()) - sum(specimen.gaps.values()))


def _doubt(specimen: Specimen, code: float, is_code: bool, refusing: bool) -> str | None:
    """Refuse a leftover code that cannot be bone; return a caution if it merely may not be."""
    hits = specimen.coords == code
    suspect = hits.any(axis=1) if is_code else hits.all(axis=1)
    if not suspect.any():
        return None
    far = _far_outside(specimen.coords, suspect) & refusing
    number = (far if far.any() else suspect).argmax() + 1
    if far.any() and is_code:
        raise specimen.error(
            f"landmark {number} has the code {code:g} in only some coordinates. Correct it, mark "
            "all of them, or set the reading option missing='none' if it is a real value."
        )
    if far.any():
        raise specimen.error(
            f"landmark {number} is {code:g} in every coordinate, far from the rest. Set the "
            f"reading option missing={code:g} if that marks a gap, or else missing='none'."
        )
    if is_code:
        return f"Specimen {{}} has the code {code:g} in part of a landmark; it was read as a value."
    return (
        f"Specimen {{}} has a landmark at {code:g} in every coordinate, which was read as bone. "
        f"If it marks a missing landmark, set the reading option missing={code:g}."
    )


def _far_outside(coords: Floats, suspect: Mask) -> Mask:
    """Which suspects lie outside the other landmarks' box by more than twice its size."""
    rest = coords[~suspect & ~np.isnan(coords[:, 0])]
    if len(rest) < 2:
        return suspect
    low, high = rest.min(axis=0), rest.max(axis=0)
    reach = 2 * (high - low).max()
    return suspect & ((coords < low - reach) | (coords > high + reach)).any(axis=1)
