"""What the classifiers see: three sets of features, for breaks and for fragments.

``published`` is the set of Yezzi-Woodley et al. (arXiv 2205.10430) as their tables hold it, where
each break carries the categories of its fragment's first break. ``corrected`` gives each break
its own. ``extended`` adds proportions, shape ratios and length-weighted angles, and leaves out
the number of angles on a break, which tells how the operator spaced them.

A feature whose measure was not recorded for every fragment is left out.
"""

import re

import numpy as np
import pandas as pd

from remorph_nb.errors import unknown
from remorph_nb.fragments.assemblage import (
    BREAK_COLUMNS,
    BREAK_MEASURES,
    CATEGORIES,
    EXTENTS,
    FRAGMENT_COLUMNS,
    MESH_MEASURES,
    YES_NO_COLUMNS,
    Assemblage,
)

FEATURE_SETS = ("published", "corrected", "extended")
LEVELS = ("fragment", "break")

# Features made from one measurement stand in for each other, so importance is judged by family.
_FAMILIES = {
    "Interior edge": "interior_edge",
    "Notches": "notch",
    "Interrupted breaks": "Interrupted",
    "Trabecular bone": "trab",
    "Direction of breaks": "ArcAngle|longitudinal|transverse",
    "Fracture angles": "^(Mean|Median|STD|Max|Min|Range|angle|acute|right|obtuse)",
    "Number and length of breaks": "Count|Length|short|long_|sinuosity|perimeter",
    "Size and shape": "",
}


def family(feature: str) -> str:
    """The kind of measurement that a feature is made from."""
    return next(name for name, pattern in _FAMILIES.items() if re.search(pattern, feature))


def break_features(assemblage: Assemblage, features: str = "extended") -> pd.DataFrame:
    """A row of features per break, which also describe the break's fragment."""
    breaks = _breaks(assemblage, features)
    if features != "extended":
        whole = assemblage.fragments.reindex(columns=FRAGMENT_COLUMNS).astype(float)
        table = breaks.join(whole)
        for category, (no, yes) in YES_NO_COLUMNS.items():
            table[f"{category}_{no}"] = 1 - table[category]
            table[f"{category}_{yes}"] = table.pop(category)
        return table.dropna(axis=1)
    whole = _shape(assemblage)[["trab", "log_thickness", "log_wrap", *_logs(EXTENTS)]]
    whole["log_Break Count"] = np.log(np.bincount(assemblage.owners))
    context = whole.iloc[assemblage.owners].set_axis(breaks.index)
    length = np.log(breaks["ArcLength"])
    own = breaks[["Mean", "STD", "Min", "Max", "ArcAngle", *CATEGORIES]].assign(
        log_ArcLength=length,
        log_sinuosity=length - np.log(breaks["EuclideanLength"]),
        log_relative_Length=length - context[f"log_{EXTENTS[0]}"],
    )
    return own.join(context).dropna(axis=1)


def fragment_features(assemblage: Assemblage, features: str = "extended") -> pd.DataFrame:
    """A row of features per fragment."""
    breaks = _breaks(assemblage, features)
    statistics = _statistics(breaks)
    if features == "extended":
        lengths = statistics.filter(like="Length")
        statistics = statistics.drop(columns=lengths.columns)
        shape = _shape(assemblage)
        parts = [np.log1p(lengths).add_prefix("log_"), shape, _outline(breaks, shape)]
        return pd.concat([statistics, *parts, _kinds_of_break(breaks)], axis=1).dropna(axis=1)
    counts = {"Break Count": breaks.groupby("Specimen").size()}
    for category, (no, yes) in CATEGORIES.items():
        counts[f"{category}_{no}"] = _total(1 - breaks[category])
        counts[f"{category}_{yes}"] = _total(breaks[category])
    whole = assemblage.fragments.reindex(columns=FRAGMENT_COLUMNS)
    return pd.concat([pd.DataFrame(counts), statistics, whole], axis=1).dropna(axis=1).astype(float)


def category_audit(assemblage: Assemblage, published: pd.DataFrame | None = None) -> pd.DataFrame:
    """Compare the recorded categories with a table of breaks, by default the published features."""
    recorded = assemblage.breaks.filter(CATEGORIES)
    copied = _breaks(assemblage, "published")[recorded.columns]
    table = copied if published is None else published.loc[recorded.index, recorded.columns]
    counts = {
        "fragments where it varies, recorded": recorded.groupby("Specimen").nunique() > 1,
        "fragments where it varies, published": table.groupby("Specimen").nunique() > 1,
        "breaks that differ": table != recorded,
        "breaks unlike their fragment's first": table != copied,
    }
    return pd.DataFrame({name: mask.sum() for name, mask in counts.items()}).rename_axis("category")


def _breaks(assemblage: Assemblage, features: str) -> pd.DataFrame:
    """Every column of a break, NaN where it was not recorded."""
    if features not in FEATURE_SETS:
        raise unknown("feature set", features, FEATURE_SETS)
    breaks = assemblage.breaks.reindex(columns=BREAK_COLUMNS).astype(float)
    if features == "published":
        breaks[list(CATEGORIES)] = breaks[list(CATEGORIES)].groupby("Specimen").transform("first")
    if features == "extended":  # a break that runs round the shaft ends where it began
        breaks["EuclideanLength"] = breaks["EuclideanLength"].clip(lower=breaks["ArcLength"] / 20)
    return breaks


def _total(values: pd.Series) -> pd.Series:
    return values.groupby("Specimen").sum(min_count=1)


def _logs(names: list[str]) -> list[str]:
    return [f"log_{name}" for name in names]


def _statistics(breaks: pd.DataFrame) -> pd.DataFrame:
    grouped = breaks[BREAK_MEASURES].groupby("Specimen")
    tables = {name: grouped.agg(name) for name in ("min", "max", "mean", "median")}
    tables["std"] = grouped.std(ddof=0)
    return pd.DataFrame(
        {
            f"{measure}_{name}": tables[name][measure]
            for measure in BREAK_MEASURES
            for name in tables
        }
    )


def _shape(assemblage: Assemblage) -> pd.DataFrame:
    whole = assemblage.fragments.reindex(columns=FRAGMENT_COLUMNS).astype(float)
    area, volume, length, width, depth = (whole[name] for name in MESH_MEASURES)
    sizes = whole[MESH_MEASURES].assign(
        elongation=length / width,
        flatness=width / depth,
        thickness=volume / area,
        relative_thickness=volume / area / depth,
        sphericity=volume ** (2 / 3) / area,
        box_fill=volume / (length * width * depth),
        wrap=area / (length * width),
    )
    return np.log(sizes).add_prefix("log_").assign(trab=whole["trab"])


def _outline(breaks: pd.DataFrame, shape: pd.DataFrame) -> pd.DataFrame:
    """The broken edge as a whole: each break counts by its length."""
    arc, angle = breaks["ArcLength"], breaks["Mean"]
    perimeter, count = _total(arc), arc.groupby("Specimen").size()
    sinuosity = np.log(arc / breaks["EuclideanLength"]).groupby("Specimen")
    log_length = shape[f"log_{EXTENTS[0]}"]

    def weighted(values: pd.Series) -> pd.Series:
        return _total(values * arc) / perimeter

    variance = weighted(angle**2 + breaks["STD"] ** 2) - weighted(angle) ** 2
    measures = ["Mean", "STD", "Min", "Max", "Range", "ArcAngle"]
    return pd.DataFrame(
        {f"{measure}_weighted": weighted(breaks[measure]) for measure in measures}
        | {
            "angle_spread": np.sqrt(variance.clip(lower=0)),
            "angle_from_right": weighted((angle - 90).abs()),
            "log_Break Count": np.log(count),
            "log_Count_per_length": np.log(count) - log_length,
            "log_perimeter": np.log(perimeter),
            "log_perimeter_per_length": np.log(perimeter) - log_length,
            "log_perimeter_per_area": np.log(perimeter) - shape["log_Surface Area"] / 2,
            "log_relative_Length_max": np.log(arc.groupby("Specimen").max()) - log_length,
            "log_sinuosity": np.log(perimeter / _total(breaks["EuclideanLength"])),
            "log_sinuosity_mean": sinuosity.mean(),
            "log_sinuosity_max": sinuosity.max(),
        }
    )


def _kinds_of_break(breaks: pd.DataFrame) -> pd.DataFrame:
    """For each kind of break: how many, and their share of the breaks and of the perimeter."""

    def within(measure: str, low: float, high: float) -> pd.Series:
        values = breaks[measure]
        return values.between(low, high).astype(float).where(values.notna())

    kinds = {category: breaks[category] for category in CATEGORIES} | {
        "short": within("ArcLength", 0, 10),
        "long": within("ArcLength", 30, np.inf),
        "acute": within("Mean", 0, 60),
        "right": within("Mean", 70, 110),
        "obtuse": within("Mean", 130, 180),
        "longitudinal": within("ArcAngle", 0, 15),
        "transverse": within("ArcAngle", 60, 90),
    }
    arc = breaks["ArcLength"]
    columns = {}
    for kind, member in kinds.items():
        columns[f"{kind}_root_count"] = np.sqrt(_total(member))
        columns[f"{kind}_length_share"] = _total(member * arc) / _total(arc)
        if kind in CATEGORIES:
            columns[f"{kind}_share"] = member.groupby("Specimen").mean()
    return pd.DataFrame(columns)
