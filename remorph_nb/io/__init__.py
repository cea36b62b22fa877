"""Reading and writing landmark files."""

from remorph_nb.io.atomic import write_atomically
from remorph_nb.io.options import OPTIONS_HELP, parse_options
from remorph_nb.io.reading import read_landmarks
from remorph_nb.io.writing import write_completed, write_landmarks

__all__ = [
    "OPTIONS_HELP",
    "parse_options",
    "read_landmarks",
    "write_atomically",
    "write_completed",
    "write_landmarks",
]
