"""``remorph reconstruct``: the steps of the notebook of that name, without a kernel."""

import json
import warnings
from collections.abc import Callable, Mapping
from inspect import signature
from pathlib import Path
from typing import Any

from remorph_nb.case import Case, open_case
from remorph_nb.errors import RemorphError, listed
from remorph_nb.provenance import FILE_PARAMETERS, named_paths
from remorph_nb.reconstruction.reconstruct import reconstruct
from remorph_nb.reconstruction.screening import MixedSidesWarning
from remorph_nb.report.parameters import declared_parameters, find_notebook, typed_parameters
from remorph_nb.results_folder import replacing
from remorph_nb.supplement import FILES, Supplement


def run_reconstruction(given: Mapping[str, Any], out: Path, settings: Path | None) -> list[str]:
    """Complete the fossils, write their supplement to `out`, and return the cautions.

    Parameters
    ----------
    given : dict
        Parameters of the notebook, as text. They override those of `settings`.
    settings : Path, optional
        The ``settings.json`` of a run to repeat.
    """
    notebook = find_notebook("reconstruct")
    defaults = {name: entry.default for name, entry in declared_parameters(notebook).items()}
    earlier = _read_settings(settings) if settings else {}
    if not (given.get("reference") or earlier.get("reference")):
        raise RemorphError("Name the references: remorph reconstruct REFERENCE [FOSSILS].")
    values = defaults | {name: earlier[name] for name in defaults.keys() & earlier.keys()}
    values |= typed_parameters(notebook, given)
    if "fossils" not in earlier:  # a command is never taken for practice
        values["fossils"] = values["fossils"] or values["reference"]

    def taken_by(step: Callable[..., Any]) -> dict[str, Any]:
        return {name: values[name] for name in signature(step).parameters if name in values}

    inputs = named_paths(values[name] for name in FILE_PARAMETERS)
    with (
        replacing(out, inputs, FILES) as staging,
        warnings.catch_warnings(action="ignore", category=MixedSidesWarning),  # it is in the notes
    ):
        case = open_case(**taken_by(open_case)).broken(**taken_by(Case.broken))
        bones: dict[str, Any] = {"reference": case.reference, "fossils": case.fossils}
        result = reconstruct(**taken_by(reconstruct) | bones)
        supplement = Supplement(result, case, **taken_by(Supplement))
        supplement.write_into(staging)
    known = {entry["sha256"] for entry in earlier.get("inputs", ())}
    changed = supplement.checksums.query("sha256 not in @known")["file"] if known else ()
    differing = [f"Not as in the run that is repeated: {listed(changed)}."] if len(changed) else []
    return differing + supplement.cautions()


def _read_settings(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(path.expanduser().read_bytes())
    except ValueError as error:
        raise RemorphError(f"{path.name} cannot be read: {error}.") from error
    if not isinstance(settings, dict) or "versions" not in settings:
        raise RemorphError(f"{path.name} is not the settings.json of a reconstruction.")
    if settings.get("regressor"):
        raise RemorphError(f"That run used {settings['regressor']}. Repeat it from Python.")
    return settings
