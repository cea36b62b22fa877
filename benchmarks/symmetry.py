"""Mirroring against the default method on the ape crania: the figures in docs/symmetry.md.

Run with REMORPH_DATA set.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

import remorph_nb as rm

CRANIA = Path(os.environ["REMORPH_DATA"]) / "ape_crania/large_apes_manual_LMs.zip"
PAIRS = np.r_[7:17, 21:41].reshape(-1, 2)
METHODS = {"gp, no pairs": {"pairs": "none"}, "mirror": {"method": "mirror"}, "default": {}}


def scenarios(crania):
    """Parts of the mean form, cut along its length and at its midline."""
    mean = rm.Procrustes().fit(crania).mean_
    across = mean @ np.linalg.svd(mean[PAIRS[:, 0]] - mean[PAIRS[:, 1]])[2][0]
    paired = np.isin(np.arange(41), PAIRS)
    along = mean[:, 0].copy()
    along[PAIRS] = along[PAIRS].mean(axis=1, keepdims=True)
    side, oblique = paired & (across > 0), along + 2 * across
    return {
        "one side": side,
        "the other side": paired & ~side,
        "one side and half the midline": side | (~paired & (along > 0)),
        "one side of one end": side & (along > 0),
        "one side of the other end": side & (along < 0),
        "40%, obliquely": oblique > np.quantile(oblique, 0.6),
        "30%, scattered": np.random.default_rng(0).random(41) < 0.3,
        "one end, on both sides": along > np.quantile(along, 0.6),
        "the other end, on both sides": along < np.quantile(along, 0.4),
    }


def scores(crania, lost, folds, taxon):
    """Each method's median error in place, and the share that the default's 90% regions hold."""
    row, held = {}, []
    for name, options in METHODS.items():
        errors = []
        for tested in (folds == fold for fold in np.unique(folds)):
            fossils = crania[tested].without(lost)
            result = rm.reconstruct(crania[~tested], fossils, taxon=taxon, **options)
            misses = np.linalg.norm(result.coords - crania.coords[tested], axis=2)[:, lost]
            errors.extend(np.sqrt((misses**2).mean(axis=1)))
            if not options:
                held.extend((misses <= result.radius(0.9)[:, lost]).ravel())
        row[name] = np.median(errors)
    ratio = row["default"] / min(row["gp, no pairs"], row["mirror"])
    return row | {"ratio": ratio, "held": np.mean(held)}


if __name__ == "__main__":
    crania = rm.read_landmarks(CRANIA)
    genera = np.array([name[:3] for name in crania.ids])
    for folds, taxon in ((np.arange(len(crania)) % 5, "known"), (genera, "new")):
        rows = {
            name: scores(crania, lost, folds, taxon) for name, lost in scenarios(crania).items()
        }
        table = pd.DataFrame(rows).T
        table.loc["mean"] = table.mean()
        print(f'taxon="{taxon}"', table.round(2).to_string(), sep="\n")
