"""Small seeded samples for tests."""

import numpy as np
from scipy.stats import special_ortho_group


def posed(coords, seed):
    """Each specimen turned and moved at random."""
    generator = np.random.default_rng(seed)
    count, _, dims = coords.shape
    rotations = special_ortho_group.rvs(dims, size=count, random_state=generator)
    return coords @ rotations.reshape(count, dims, dims) + generator.normal(0, 50, (count, 1, dims))


def sample(seed=0, specimens=20, landmarks=12, dims=3, noise=0.1):
    """A form with three modes of variation, size and noise; (specimens, landmarks, dims)."""
    generator = np.random.default_rng(seed)
    base = generator.normal(0, [20, 10, 6][:dims], (landmarks, dims))
    modes = generator.normal(0, 0.5, (3, landmarks, dims))
    coords = base + np.tensordot(generator.normal(size=(specimens, 3)), modes, 1)
    coords += generator.normal(0, noise, coords.shape)
    return posed(coords * generator.uniform(0.8, 1.25, (specimens, 1, 1)), seed)


def broken(coords, landmarks):
    """A copy with NaN at these positions."""
    coords = coords.copy()
    coords[..., landmarks, :] = np.nan
    return coords
