"""What reconstruction does to a sample besides its error: roughness, identity, integration."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist, pdist

from remorph_nb.geometry.spline import ThinPlateSpline
from remorph_nb.landmarks import Floats, LandmarkSet, Mask
from remorph_nb.reconstruction.comparison import COMPONENT_COUNTS, Comparison
from remorph_nb.reconstruction.ordination import Ordination
from remorph_nb.reconstruction.scenarios import mean_form

NEIGHBOURS = 12


def roughness_operator(mean: Floats) -> Floats:
    """The matrix (landmarks, landmarks) that gives each landmark's offset from its neighbours.

    The offset is measured from where a spline puts the landmark, when it bends the `mean` form
    (landmarks, dims) onto the nearest other landmarks. Any affine copy of the mean has none.
    """
    distances = cdist(mean, mean)
    np.fill_diagonal(distances, np.inf)
    operator = np.eye(len(mean))
    for landmark, near in enumerate(np.argsort(distances)[:, : min(NEIGHBOURS, len(mean) - 1)]):
        operator[landmark, near] = -ThinPlateSpline(mean[near]).weights(mean[[landmark]])[0]
    return operator


def roughness(comparison: Comparison, scenario: str) -> dict[str, Floats]:
    """Length of each lost landmark's offset, (tested, missing), by method.

    Under the name ``"true"`` stand the measured bones, whose roughness is real detail and noise.
    """
    operator = roughness_operator(mean_form(comparison.bones))[comparison.scenarios[scenario]]
    versions = {name: comparison.completed(scenario, name) for name in comparison.methods}
    versions["true"] = comparison.bones.coords[comparison.rows]
    return {name: np.linalg.norm(operator @ coords, axis=2) for name, coords in versions.items()}


def roughness_table(offsets: dict[str, Floats]) -> pd.DataFrame:
    """Medians over the specimens of the root mean square offset and of the largest offset."""
    rows = [
        (name, np.median(np.sqrt((lengths**2).mean(axis=1))), np.median(lengths.max(axis=1)))
        for name, lengths in offsets.items()
    ]
    table = pd.DataFrame(rows, columns=["method", "roughness", "largest_offset"])
    return table.sort_values("roughness", ignore_index=True)


def moved_scores(comparison: Comparison, truth: Ordination, scenario: str, method: str) -> Floats:
    """Scores of the tested specimens in a new PCA, in which they replace their true selves."""
    sample = comparison.bones.coords.copy()
    sample[comparison.rows] = comparison.completed(scenario, method)
    return truth.refitted_scores(sample)[comparison.rows]


def share_keeping_group(
    comparison: Comparison, truth: Ordination, groups: np.ndarray
) -> pd.DataFrame:
    """By method and scenario, the share of specimens whose nearest group mean stays the same.

    Distances use all components, and a specimen never counts towards a group's mean.
    """
    rows = comparison.rows
    before = truth.nearest_groups(truth.scores[rows], groups, leaving_out=rows)
    shares: dict[str, dict[str, float]] = {scenario: {} for scenario in comparison.scenarios}
    for scenario, method in comparison.estimates:
        scores = truth.project(comparison.completed(scenario, method))
        shares[scenario][method] = np.mean(truth.nearest_groups(scores, groups, rows) == before)
    return pd.DataFrame(shares).rename_axis("method")


def rv_coefficient(first: Floats, second: Floats) -> float:
    """Escoufier's measure of how two blocks (specimens, variables) covary, from 0 to 1."""
    a, b = ((block - block.mean(axis=0)) for block in (first, second))
    a, b = a @ a.T, b @ b.T
    return float(np.vdot(a, b) / np.sqrt(np.vdot(a, a) * np.vdot(b, b)))


def truncation_effects(truth: LandmarkSet, completed: LandmarkSet, missing: Mask) -> pd.DataFrame:
    """What becomes of a true and of a reconstructed sample in a shape PCA with few components.

    Returns
    -------
    DataFrame
        A row per ``sample`` and count of ``components``, the last being all of them:
        ``integration`` is the RV coefficient of the lost with the preserved part, and
        ``distance_error`` the relative RMS error of the shape distances between specimens.
    """
    samples = {"true": Ordination().fit(truth), "reconstructed": Ordination().fit(completed)}
    true_distances = pdist(samples["true"].scores)
    lost = np.repeat(missing, truth.shape[2])
    rows = []
    for name, pca in samples.items():
        most = len(pca.shares)
        for count in [*(count for count in COMPONENT_COUNTS if count < most), most]:
            shapes = pca.scores[:, :count] @ pca.axes[:, :count].T
            error = np.linalg.norm(pdist(pca.scores[:, :count]) - true_distances)
            rows.append(
                {
                    "sample": name,
                    "components": count,
                    "variance_kept": pca.shares[:count].sum(),
                    "integration": rv_coefficient(shapes[:, lost], shapes[:, ~lost]),
                    "distance_error": error / np.linalg.norm(true_distances),
                }
            )
    return pd.DataFrame(rows)
