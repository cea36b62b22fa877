"""Reading and writing landmark files."""

from remorph_nb.io.options import parse_options
from remorph_nb.io.reading import read_landmarks
from remorph_nb.io.writing import write_completed, write_landmarks

__all__ = ["parse_options", "read_landmarks", "write_completed", "write_landmarks"]
