"""What the results of each study allow one to say. Every sentence is computed from them."""

from collections.abc import Sequence

import pandas as pd

from remorph_nb.studies import published
from remorph_nb.studies.boundary import fit_diagonal
from remorph_nb.studies.grid import Grid
from remorph_nb.studies.overfitting import Fit
from remorph_nb.studies.shapes import Samples, ShapeModel
from remorph_nb.studies.splits import standard_error

# A difference under this share of the error itself is none, however precisely it is known.
NEGLIGIBLE = 1e-3
# With fewer runs, two standard errors are far from a 95% interval.
FEWEST_RUNS = 10
# Single fits and fitted slopes have no standard error. These differences count as ties.
TIED_SHARE, TIED_SLOPE = 0.05, 0.02


def direction(errors: pd.Series, baseline: pd.Series, overlap: float = 0.0) -> int:
    """-1 if paired `errors` are clearly below `baseline`, 1 if clearly above it, or else 0.

    Clearly means by two standard errors (see `standard_error`), and not negligibly.
    """
    gaps = errors - baseline
    margin = max(2 * standard_error(gaps, overlap), NEGLIGIBLE * baseline.mean())
    if len(gaps) < FEWEST_RUNS or abs(gaps.mean()) <= margin:
        return 0
    return 1 if gaps.mean() > 0 else -1


def _difference(errors: pd.Series, baseline: pd.Series, overlap: float = 0.0) -> str:
    gaps = errors - baseline
    spread = standard_error(gaps, overlap)
    return f"{gaps.mean():+.2g} ± {spread:.1g} on an error of {baseline.mean():.3g}"


def comparison(errors: pd.DataFrame, model: str, rival: str) -> str:
    """Whether one column of `errors` beats another."""
    pair = errors[model], errors[rival]
    words = {-1: "beats", 0: "cannot be told from", 1: "loses to"}[direction(*pair)]
    return f"“{model}” {words} “{rival}”: {_difference(*pair)}."


def leaks(errors: pd.DataFrame, overlap: float = 0.0) -> str:
    """What each step does to the error when it comes before the split."""
    steps = {"contaminated": "Aligning", "contaminated PCA": "Running the PCA"}
    effects = {-1: "lowers the error", 0: "has no clear effect", 1: "raises the error"}
    pairs = {
        step: (errors[name], errors["clean"]) for name, step in steps.items() if name in errors
    }
    return " ".join(
        f"{step} before the split {effects[direction(*pair, overlap)]}: "
        f"{_difference(*pair, overlap)}."
        for step, pair in pairs.items()
    )


def against_ridge(errors: pd.DataFrame, overlap: float = 0.0) -> str:
    """Sort the models into those that beat ridge, tie with it and lose to it."""
    models = errors.columns.drop("ridge")
    signs = pd.Series({name: direction(errors[name], errors["ridge"], overlap) for name in models})
    headings = {-1: "Better than ridge", 0: "Not to be told from it", 1: "Worse"}
    return " ".join(
        f"{heading}: {', '.join(models[signs == sign]) or 'none'}."
        for sign, heading in headings.items()
    )


def negative_sizes(model: ShapeModel, samples: Samples) -> str:
    """How many size factors of the first sample are negative, and what becomes of those."""
    count, n = (samples.target[0] < 0).sum(), len(samples.target[0])
    if count == 0:
        return f"None of the {n} size factors is negative, so no specimen is mirrored."
    if not model.mirror:
        effect = "scales by its absolute value, so no specimen is mirrored"
    elif model.dims == 2:
        effect = "is half a turn in 2D, which alignment undoes"
    else:
        effect = "makes its specimen a mirror image, which gives it away"
    return f"The size factor is negative in {count} of {n} specimens. Such a factor {effect}."


def overfitting(fits: Sequence[Fit]) -> str:
    """For each relation, the fits that do best on new points."""
    table = pd.DataFrame(fits)
    lowest = table.groupby("relation")["test_rmse"].transform("min")
    best = table[table["test_rmse"] <= (1 + TIED_SHARE) * lowest]
    winners = best.groupby("relation", sort=False)["kind"].agg(" or the ".join)
    rows = [f"the {kinds} fit for “{relation}”" for relation, kinds in winners.items()]
    return f"Best on new points, to within {TIED_SHARE:.0%}: {'; '.join(rows)}."


def diagonal(grid: Grid) -> str:
    """Which explanation the slope of the diagonal favours, and what ridge does to its height."""
    slope = fit_diagonal(grid)[0]
    threshold, paper = grid.train_fraction / grid.dims, published.DIAGONAL_SLOPE[grid.dims]
    lead = abs(slope - paper) - abs(slope - threshold)
    nearer = "the threshold" if lead > 0 else "the paper"
    finding = f"It favours {nearer}" if abs(lead) > TIED_SLOPE else "It cannot tell them apart"
    worst = grid.errors.groupby(["n", "p"]).median().max().droplevel(1)
    return (
        f"The fitted slope is {slope:.3f}, where the threshold predicts {threshold:.3f} and the "
        f"paper {paper:.3f}. {finding}. The worst cell's median RMSE is "
        f"{worst['least squares']:.2f} with least squares and {worst['ridge']:.2f} with ridge."
    )


def variance_gaps(curves: pd.DataFrame) -> str:
    """How far each prediction of the variance curve strays from the simulation."""
    gaps = curves.drop(columns=["simulated", "se"]).sub(curves["simulated"], axis=0).abs().max()
    parts = [f"{gap:.3f} for {name}" for name, gap in gaps.items()]
    return f"The greatest gap from the simulation is {'; '.join(parts)}."


def leaky(steps: pd.DataFrame) -> str:
    """The steps of `steps.leaky_steps` that leak. With five steps, the bar is set higher."""
    leaking = steps.index[steps["leak"] > (3 * steps["leak_se"]).clip(lower=NEGLIGIBLE)][::-1]
    return f"Leaks above three standard errors, worst first: {', '.join(leaking) or 'none'}."


def best_epochs(curves: pd.DataFrame, models: Sequence[str]) -> str:
    """Where each learning curve has its lowest point, if it has passed it."""
    sentences = []
    for model in models:
        lowest, last = curves[model].min(), curves[model].iloc[-1]
        if last > (1 + NEGLIGIBLE) * lowest:
            course = f"is at its best near epoch {curves[model].idxmin()}, with {lowest:.3f}"
        else:
            course = "is never better than at the last epoch"
        sentences.append(f"The {model} network {course}, and ends with an RMSE of {last:.3f}.")
    return " ".join(sentences)
