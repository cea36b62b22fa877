"""Fossils whose curves stop at the break, so that their files hold fewer points."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from remorph_nb.errors import RemorphError
from remorph_nb.geometry.resistant import weighted_fit
from remorph_nb.io.matching import match_landmarks
from remorph_nb.landmarks import Floats, Indices, LandmarkSet
from remorph_nb.reconstruction.references import References

CLEARLY_BETTER = 2.0  # times the misfit of the best reading that every other must have
MOST_MISFIT = 0.3  # of the best reading, in radii of the preserved part


def with_whole_curves(references: References, fossils: LandmarkSet) -> LandmarkSet:
    """Put back the points that are left off the end of a curve, or of a stack of rings, as gaps.

    This is needed only where no labels say which points are lacking. The fossils are returned as
    they are unless one reading clearly fits them best.
    """
    known = references.bones
    short = known.shape[1] - fossils.shape[1]
    if short <= 0 or fossils.shape[2] != known.shape[2] or _can_be_matched(known, fossils):
        return fossils
    readings = {}
    for omitted in _omissions(references, short):
        listed = np.setdiff1d(np.arange(known.shape[1]), omitted)
        readings[tuple(listed)] = _misfit(fossils.coords, references.screened.template[listed])
    best, *others = sorted(readings, key=readings.__getitem__) or [()]
    if not best or readings[best] > MOST_MISFIT:
        return fossils
    if others and readings[others[0]] < CLEARLY_BETTER * readings[best]:
        return fossils
    coords = np.full((len(fossils), *known.shape[1:]), np.nan)
    absent, estimated = np.zeros((2, *coords.shape[:2]), dtype=bool)
    coords[:, best], absent[:, best], estimated[:, best] = (
        fossils.coords,
        fossils.absent,
        fossils.estimated,
    )
    return replace(
        fossils,
        coords=coords,
        absent=absent,
        estimated=estimated,
        names=known.names,
        regions=known.regions,
        sliders=known.sliders,
    )


def _can_be_matched(known: LandmarkSet, fossils: LandmarkSet) -> bool:
    try:
        match_landmarks(known, fossils)
    except RemorphError:
        return False
    return True


def _omissions(references: References, count: int) -> Iterator[Indices]:
    """Each way of leaving `count` points off one end of a curve, a stack, or all curves alike."""
    found = references.semilandmarks
    bundles = [*found.rings, *(curve[:, None] for curve in found.curves)]
    for length in {len(curve) for curve in found.curves}:
        bundles.append(np.array([curve for curve in found.curves if len(curve) == length]).T)
    for bundle in bundles:
        rows, spare = divmod(count, bundle.shape[1])
        if not spare and rows <= len(bundle):
            yield bundle[:rows].ravel()
            yield bundle[-rows:].ravel()


def _misfit(coords: Floats, template: Floats) -> float:
    """The worst specimen's root mean square distance from a template of either side."""
    present = ~np.isnan(coords[..., 0])
    fitted = weighted_fit(np.nan_to_num(coords), template, present).apply(coords)
    squares = np.nanmean(((fitted - template) ** 2).sum(axis=2), axis=1)
    return float(np.sqrt(squares / np.nanvar(fitted, axis=1).sum(axis=1)).max())
