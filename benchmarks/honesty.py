"""Whether the stated errors hold: on fragments' semilandmarks, and for taxa that were never seen.

Usage: ``python benchmarks/honesty.py [femora|spread|curves|taxa]...``, with
``REMORPH_DATA``. Every fossil lies outside the whole procedure, its calibration included.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import real_sets
from real_sets import DATA, FEMUR_SCENARIOS, respaced

import remorph_nb as rm
from remorph_nb.geometry.rigid import rms_distance
from remorph_nb.reconstruction.measurements import landmark_extent

Row = dict[str, object]


def outcomes(
    whole: rm.LandmarkSet, fossils: np.ndarray, folds: np.ndarray, **settings: object
) -> pd.DataFrame:
    """A row per fossil, completed from the whole bones of the other folds."""
    tables, lost = [], np.isnan(fossils[0, :, 0])
    for test in (folds == fold for fold in np.unique(folds)):
        result = rm.reconstruct(whole[~test], fossils[test], side="same", **settings)
        truth, summary = whole.coords[test], result.summary()
        inside = np.linalg.norm(result.coords - truth, axis=2) <= result.radius(0.9)
        length = result.measurements(0.9).query("measurement == 'length'")
        true_length = landmark_extent(truth)
        columns = {
            "error": rms_distance(result.coords[:, lost], truth[:, lost]),
            "stated": summary["expected_error"].to_numpy(),
            "regions": 100 * inside[:, lost].mean(axis=1),
            "length": 100 * ((length["low"] <= true_length) & (true_length <= length["high"])),
            "atypical": 100 * summary["cautions"].str.contains("outside the variation").to_numpy(),
        }
        tables.append(pd.DataFrame(columns).set_axis(np.flatnonzero(test)))
    return pd.concat(tables).sort_index()


def summed_up(table: pd.DataFrame) -> Row:
    """Median errors, and coverages in %."""
    return {**table[["error", "stated"]].median(), **table.drop(columns=["error", "stated"]).mean()}


def _protocols(whole: rm.LandmarkSet, fossils: np.ndarray) -> Iterator[Row]:
    for semilandmarks, taxon in (("none", "known"), ("auto", "known"), ("auto", "new")):
        settings = {"semilandmarks": semilandmarks, "taxon": taxon}
        yield settings | summed_up(outcomes(whole, fossils, np.arange(len(whole)) % 5, **settings))


def femora() -> Iterator[Row]:
    """Surface semilandmarks that were placed on the fragment alone, in five folds."""
    whole = rm.read_landmarks(DATA / "femur_scans/semilandmarks.csv")
    for name in FEMUR_SCENARIOS:
        fossils = rm.read_landmarks(DATA / f"femur_scans/placed_on_fragment/{name}.csv")
        yield from ({"scenario": name} | row for row in _protocols(whole, fossils.coords))


def spread() -> Iterator[Row]:
    """The same points, spread evenly to a break that is up to a tenth of the piece off."""
    whole = rm.read_landmarks(DATA / "femur_scans/semilandmarks.csv")
    stretches = np.random.default_rng(0).uniform(0.9, 1.1, len(whole))
    for name in FEMUR_SCENARIOS[:3]:
        lost = rm.read_landmarks(DATA / f"femur_scans/placed_on_fragment/{name}.csv").missing[0]
        fossils = real_sets.spread_to_a_break(whole, lost, stretches)
        yield from ({"scenario": name} | row for row in _protocols(whole, fossils))


def curves() -> Iterator[Row]:
    """Curves and rings that are respaced to a break at 45-55% of their length, in five folds."""
    for name, (whole, lines, lost) in real_sets.with_curves().items():
        shares = np.random.default_rng(0).uniform(0.45, 0.55, len(whole))
        fossils = respaced(whole.without(lost).coords, lines, shares, lines.shape[1] // 2)
        yield from ({"set": name} | row for row in _protocols(whole, fossils))


def taxa() -> Iterator[Row]:
    """Whole taxa held out, with and without labels; and specimens of known taxa, in five folds."""
    for name, (bones, scenarios) in real_sets.with_taxa().items():
        groups = bones.metadata["group"].factorize(sort=True)[0]
        plain = replace(bones, metadata=pd.DataFrame())
        for case, whole, folds, taxon in (
            ("new, no labels", plain, groups % 7, "new"),
            ("new, labels", bones, groups % 7, "new"),
            ("known", bones, np.arange(len(bones)) % 5, "known"),
        ):
            table = pd.concat(
                outcomes(whole, bones.without(lost).coords, folds, taxon=taxon, confirm=True)
                for lost in scenarios.values()
            )
            by_group = table["regions"].groupby(groups[table.index]).mean()
            spread = {"by group": by_group.mean(), "worst group": by_group.min()}
            yield {"set": name, "case": case} | summed_up(table) | spread


if __name__ == "__main__":
    studies = {study.__name__: study for study in (femora, spread, curves, taxa)}
    for key in sys.argv[1:] or studies:
        print(f"\n{studies[key].__doc__}", flush=True)
        print(pd.DataFrame(studies[key]()).round(2).to_string(index=False), flush=True)
