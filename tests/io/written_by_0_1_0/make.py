"""The set in these files. Version 0.1.0 wrote them, by running this script in this folder."""

import numpy as np
import pandas as pd

from remorph_nb import LandmarkSet, write_landmarks

FILES = {
    "long.csv": "csv",
    "long.xlsx": "xlsx",
    "wide.tsv": "wide_tsv",
    "wide.xlsx": "wide_xlsx",
    "bones.tps": "tps",
    "bones.nts": "nts",
    "bones.txt": "morphologika",
    "slicer": "mrk.json",
}


def bones():
    coords = np.arange(24.0).reshape(2, 4, 3) ** 2 / 7
    coords[1, 2:] = np.nan
    return LandmarkSet(
        coords,
        ["007", "KNM-ER 1481"],
        ["head", "neck", "fovéa", "=condyle"],
        units="cm",
        axes="RAS",
        metadata=pd.DataFrame({"taxon": ["Pan", "Homo"]}),
        estimated=[[True, True, False, False], [False] * 4],
        absent=[[False] * 4, [False, False, False, True]],
        descriptions={"neck": "Semi"},
        curves={"007": [np.arange(9.0).reshape(3, 3)]},
        wireframe=[("head", "neck"), ("neck", "fovéa")],
    )


if __name__ == "__main__":
    for name, format in FILES.items():
        write_landmarks(bones(), name, format)
