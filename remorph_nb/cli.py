"""The ``remorph`` command. Each subcommand imports what it needs, so that help is instant."""

import argparse
import atexit
import gc
import sys
from pathlib import Path

from remorph_nb import __version__
from remorph_nb.errors import RemorphError

_RECONSTRUCT_OPTIONS = {
    "method": "gp (default), re-lr, re-rlr, re-svm, re-dt, re-nn, re-mtl, tps, bpca or mean",
    "n_components": "PCs for the re- methods: auto (default), a count, or a share such as 0.95",
    "side": "the fossils' side against the references': auto (default), same or opposite",
    "metadata": "table of the references' taxon, sex and so on",
    "groups": "metadata column of the references' taxa: auto (default), its heading, or none",
    "taxon": "new (default): the fossils may be of a taxon that the references lack; or known",
    "semilandmarks": "auto (default), none, a region, numbers such as 21-200, or a sliders table",
    "pairs": "left and right partners: auto (default), none, such as 8/9,10/11, or a table",
    "predict": "numeric metadata columns to predict, such as stature,mass",
    "reference_units": "unit of the references, such as mm",
    "fossil_units": "unit of the fossils",
    "options": "reading options, such as 'dims=2 missing=-9999', if a message asks for one",
    "fossil_options": "the same for the fossils, where theirs differ",
    "absent": "table of specimen-landmark pairs that never existed",
    "template": "surface mesh to warp onto each fossil",
    "template_landmarks": "the landmarks on that mesh",
    "scan_landmarks": "landmarks on some of the reference scans, to carry over to all",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="remorph", description="Notebooks for broken bones.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, title="commands")

    lab = commands.add_parser(
        "lab",
        help="copy the notebooks to a folder and open JupyterLab",
        epilog="Options, such as --no-browser or --port 8890, go to JupyterLab.",
        allow_abbrev=False,
    )
    lab.add_argument("folder", nargs="?", help="remorph-notebooks by default")
    lab.set_defaults(run=_lab)

    report = commands.add_parser("report", help="run a notebook and write an HTML report")
    report.add_argument("name", nargs="?", help="a report name, or your own .ipynb")
    report.add_argument("--list", action="store_true", help="show reports and their parameters")
    report.add_argument("--table", type=Path, help="render a report per row of this table")
    report.add_argument("--jobs", type=int, default=-1, help="reports at a time (all cores)")
    report.set_defaults(run=_report)

    complete = commands.add_parser("reconstruct", help="complete fossils and write a supplement")
    complete.add_argument(
        "reference", nargs="?", help="landmarks (file, folder or zip), scans, or a data set name"
    )
    complete.add_argument(
        "fossils", nargs="?", help="the same; by default, the incomplete references"
    )
    complete.add_argument("--settings", type=Path, help="the settings.json of a run to repeat")
    complete.add_argument(
        "--confirm", action="store_const", const=True, help="accept points that look like faults"
    )
    for name, text in _RECONSTRUCT_OPTIONS.items():
        complete.add_argument(f"--{name.replace('_', '-')}", help=text)
    complete.set_defaults(run=_reconstruct)

    for command in (report, complete):
        command.add_argument(
            "-p",
            dest="parameters",
            nargs=2,
            action="append",
            default=[],
            metavar=("KEY", "VALUE"),
            help="set a parameter of the notebook",
        )
        command.add_argument(
            "--out", type=Path, required=command is complete, help="folder for the results"
        )
    return parser


def _lab(options: argparse.Namespace) -> int:
    from remorph_nb.report.lab import copy_notebooks, folder_and_options, open_lab

    folder, jupyter_options = folder_and_options(options.words[1:])
    for path in copy_notebooks(folder):
        print(f"Kept your {path}. Delete or rename it to get a fresh copy.", flush=True)
    return open_lab(folder, jupyter_options)


def _list_reports(only: str | None) -> int:
    from remorph_nb.report.parameters import declared_parameters, find_notebook, report_notebooks

    for name, path in ({only: find_notebook(only)} if only else report_notebooks()).items():
        print(name)
        for key, (default, text) in declared_parameters(path).items():
            print(f"  {f'{key} = {default!r}':<38} {text}".rstrip())
    return 0


def _report(options: argparse.Namespace) -> int:
    if options.list:
        return _list_reports(options.name)
    if not (options.name and options.out):
        raise RemorphError("Give a report name and --out FOLDER, or --list to see the names.")
    if not options.table:
        from remorph_nb.report.run import run_report

        print(run_report(options.name, dict(options.parameters), options.out))
        return 0
    from remorph_nb.report.batch import run_batch

    common = dict(options.parameters)
    outcomes = run_batch(options.name, options.table, common, options.out, options.jobs)
    for outcome in outcomes:
        if outcome.error:
            print(f"remorph: {outcome.folder} failed: {outcome.error}", file=sys.stderr)
    print(options.out / "index.html")
    return int(any(outcome.error for outcome in outcomes))


def _reconstruct(options: argparse.Namespace) -> int:
    from remorph_nb.report.reconstruction import run_reconstruction

    names = ["reference", "fossils", "confirm", *_RECONSTRUCT_OPTIONS]
    given = {name: value for name in names if (value := getattr(options, name)) is not None}
    cautions = run_reconstruction(given | dict(options.parameters), options.out, options.settings)
    print("".join(f"{line}\n" for line in cautions), end="", file=sys.stderr)
    print(options.out / "report.html")
    return 0


def _start_quickly() -> None:
    # jsonschema would spend 1.5 s on loading this optional checker, which nbformat never calls.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # The garbage collector would walk the libraries many times while they load, and again on exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def main(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit status."""
    parser = _parser()
    words = sys.argv[1:] if arguments is None else arguments
    options, rest = parser.parse_known_args(words)
    if rest and options.run is not _lab:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    options.words = words
    if arguments is None:  # the process is ours alone
        _start_quickly()
    try:
        return int(options.run(options))
    except (RemorphError, OSError) as error:
        print(f"remorph: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
