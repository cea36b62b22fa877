"""Complete broken bones, test shape analyses for leakage, and classify bone fragments."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from remorph_nb.datasets import load_dataset as load_dataset
    from remorph_nb.errors import RemorphError as RemorphError
    from remorph_nb.geometry.procrustes import Procrustes as Procrustes
    from remorph_nb.geometry.sliding import slide_semilandmarks as slide_semilandmarks
    from remorph_nb.io import read_landmarks as read_landmarks
    from remorph_nb.io import write_landmarks as write_landmarks
    from remorph_nb.landmarks import LandmarkSet as LandmarkSet
    from remorph_nb.meshes.references import register_scans as register_scans
    from remorph_nb.reconstruction.imputer import LandmarkImputer as LandmarkImputer
    from remorph_nb.reconstruction.reconstruct import reconstruct as reconstruct
    from remorph_nb.reconstruction.validation import cross_validate as cross_validate
    from remorph_nb.reconstruction.validation import summarize_errors as summarize_errors

# Names load on first use, so the command line starts without importing scikit-learn.
_HOMES = {
    "LandmarkImputer": "reconstruction.imputer",
    "LandmarkSet": "landmarks",
    "Procrustes": "geometry.procrustes",
    "RemorphError": "errors",
    "cross_validate": "reconstruction.validation",
    "load_dataset": "datasets",
    "read_landmarks": "io",
    "reconstruct": "reconstruction.reconstruct",
    "register_scans": "meshes.references",
    "slide_semilandmarks": "geometry.sliding",
    "summarize_errors": "reconstruction.validation",
    "write_landmarks": "io",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
