"""What notebooks show: text, tables, figures, and controls over them.

With ``REMORPH_STATIC`` set, as in reports and tests, no widget is displayed: each panel shows its
view once, for the values of the parameters cell.
"""

from remorph_nb.widgets.controls import Refining, choice, several, slider, switch, text_box
from remorph_nb.widgets.files import FilePicker, LandmarkFiles, LandmarkPicker
from remorph_nb.widgets.items import (
    Caution,
    Download,
    Folded,
    Table,
    is_static,
    output_folder,
    show,
)
from remorph_nb.widgets.panel import Panel, explore
from remorph_nb.widgets.parameters import check_parameters

__all__ = [
    "Caution",
    "Download",
    "FilePicker",
    "Folded",
    "LandmarkFiles",
    "LandmarkPicker",
    "Panel",
    "Refining",
    "Table",
    "check_parameters",
    "choice",
    "explore",
    "is_static",
    "output_folder",
    "several",
    "show",
    "slider",
    "switch",
    "text_box",
]
