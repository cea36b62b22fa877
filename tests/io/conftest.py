import numpy as np
import pytest

from remorph_nb import LandmarkSet, read_landmarks


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def save(content, name="data.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(save):
    """Read landmarks from text."""
    return lambda content, name="data.txt", **options: read_landmarks(
        save(content, name), **options
    )


@pytest.fixture
def bones():
    coords = np.random.default_rng(0).normal(size=(3, 4, 3)).round(3)
    coords[1, 2] = np.nan
    names = ["head", "neck", "fovea", "condyle"]
    return LandmarkSet(coords, ["007", "KNM-ER 1481", "Pan é"], names, units="mm", axes="RAS")
