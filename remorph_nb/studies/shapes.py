"""The simulated shapes of the contamination paper, section 4.2."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from remorph_nb.landmarks import Floats
from remorph_nb.studies.limits import check_count, check_number, check_sample

GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


class Samples(NamedTuple):
    """Samples in random order: `coords` (runs, n, p, dims) and the `target` (runs, n)."""

    coords: Floats
    target: Floats


def base_shape(p: int, dims: int) -> Floats:
    """Landmarks spread evenly over the unit circle, or along a spiral over the unit sphere."""
    steps = np.arange(p)
    if dims == 2:
        return np.column_stack([np.cos(2 * np.pi * steps / p), np.sin(2 * np.pi * steps / p)])
    height = 1 - (2 * steps + 1) / p
    radius, angle = np.sqrt(1 - height**2), GOLDEN_ANGLE * steps
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])


@dataclass(frozen=True)
class ShapeModel:
    """Noisy circles or spheres, whose shear and size factor both grow along the sample.

    Attributes
    ----------
    dims : {2, 3}
    noise : float
        σ, the standard deviation of each coordinate.
    shear, shear_noise : float
        ε runs evenly from ``-shear`` to ``shear``, plus noise of this standard deviation.
    power, size_noise : float
        The size factor is ``z ** power`` for z from 0 to 1, plus noise. It is the target.
    mirror : bool
        Noise makes some size factors negative. True multiplies by them as they are, which turns
        a 3D specimen into its mirror image; False multiplies by their absolute value.
    """

    dims: int = 2
    noise: float = 0.5
    shear: float = 0.75
    shear_noise: float = 0.05
    power: float = 4.0
    size_noise: float = 0.1
    mirror: bool = False

    def __post_init__(self) -> None:
        check_count("dims", self.dims, 2, 3)
        check_number("noise", self.noise, 0.001, 100)
        for name in ("shear", "shear_noise", "power", "size_noise"):
            check_number(name, getattr(self, name), 0, 100)

    def trend(self, n: int, runs: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Each specimen's shear and size factor, both (runs, n), in random order."""
        z = rng.permuted(np.tile(np.linspace(0, 1, n), (runs, 1)), axis=1)
        shear = self.shear * (2 * z - 1) + rng.normal(0, self.shear_noise, z.shape)
        return shear, z**self.power + rng.normal(0, self.size_noise, z.shape)

    def simulate(self, n: int, p: int, runs: int, rng: np.random.Generator) -> Samples:
        """Draw `runs` samples of `n` specimens with `p` landmarks."""
        check_sample(n, p)
        shear, size = self.trend(n, runs, rng)
        coords = rng.normal(0, self.noise, (runs, n, p, self.dims)) + base_shape(p, self.dims)
        coords[..., 0] += shear[..., None] * coords[..., 1]
        factor = np.maximum(np.abs(size), 1e-9)  # a specimen of size 0 would have no shape
        coords *= (np.copysign(factor, size) if self.mirror else factor)[..., None, None]
        return Samples(coords, size)


def sensitivity_models(baseline: ShapeModel) -> dict[str, ShapeModel]:
    """The settings of Figure 4, and the other reading of the paper's initial noise."""
    return {
        "baseline": baseline,
        "shear ±0.1": replace(baseline, shear=0.1),
        "shear ±1.4": replace(baseline, shear=1.4),
        "ρ = 2": replace(baseline, power=2.0),
        "ρ = 5": replace(baseline, power=5.0),
        "σ = 0.05": replace(baseline, noise=0.05),
        "σ = 1": replace(baseline, noise=1.0),
        "σ² = 0.5": replace(baseline, noise=0.5**0.5),
    }
