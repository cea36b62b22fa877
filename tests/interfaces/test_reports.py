"""``remorph report``, plain papermill and plain nbval."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import papermill
import pytest
from nbformat import v4

from remorph_nb.cli import main
from remorph_nb.report.lab import copy_notebooks, folder_and_options
from remorph_nb.report.parameters import find_notebook, notebook_folder, report_notebooks
from remorph_nb.results_folder import replacing

RECONSTRUCT = find_notebook("reconstruct")


@pytest.fixture
def notebook(tmp_path):
    """A quick notebook that shows its parameters, and whose view fails for a share above 1."""
    parameters = v4.new_code_cell(
        "specimen = ''  # an id\nshare = 0.5", metadata={"tags": ["parameters"]}
    )
    view = """
from remorph_nb import widgets as ui
ui.check_parameters()
def view(share):
    assert share <= 1, "too large a share"
    return f"{specimen!r} at {share!r}"
panel = ui.explore(view, share=ui.slider("Share", share, 0.0, 1.0, 0.1))
"""
    nbformat.write(
        v4.new_notebook(cells=[parameters, v4.new_code_cell(view)]), tmp_path / "own.ipynb"
    )
    return str(tmp_path / "own.ipynb")


def test_a_failing_row_loses_no_other(notebook, tmp_path, capsys):
    table, out = tmp_path / "rows.csv", tmp_path / "out"
    command = ["report", notebook, "--table", str(table), "--out", str(out)]
    with replacing(out) as earlier:
        (earlier / "002_bad").mkdir()
        (earlier / "002_bad" / "report.html").write_text("stale")
    table.write_text(
        'My finds\n\nSpecimen;Share;Remarks\n007;0,25;cast\nbad;2;\n"../<b>x""";NA;\n'
        "ragged;0,5;a remark;too many\n"
    )
    assert main(command) == 1
    assert "002_bad failed" in capsys.readouterr().err
    first, last = (path.read_text() for path in sorted(out.glob("*/report.html")))
    assert "&#x27;007&#x27; at 0.25" in first
    assert "../&lt;b&gt;x&quot;&#x27; at 0.5" in last
    index = (out / "index.html").read_text()
    assert "2 of 4 were written" in index and "too large a share" in index and "<b>x" not in index
    assert "<td>cast</td>" in index and "line 7" in index


def test_paths_are_relative_to_where_they_were_written(tmp_path, monkeypatch):
    cells = [
        v4.new_code_cell("ours = ''\ntheirs = ''", metadata={"tags": ["parameters"]}),
        v4.new_code_cell("print(open(ours).read(), open(theirs).read())"),
    ]
    nbformat.write(v4.new_notebook(cells=cells), tmp_path / "own.ipynb")
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "rows.csv").write_text("label,theirs\nfirst,find.txt\n")
    (tmp_path / "site" / "find.txt").write_text("beside the table")
    (tmp_path / "find.txt").write_text("beside the command")
    monkeypatch.chdir(tmp_path)
    options = ["--table", "site/rows.csv", "-p", "ours", "find.txt", "--out", "out"]
    assert main(["report", "own.ipynb", *options]) == 0
    assert "beside the command beside the table" in Path("out/001_first/report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["reconstruct", "-p", "metod", "tps"], "Did you mean 'method'"),
        (["reconstruct", "-p", "level", "high"], "level must be a number"),
        (["reconstrut"], "Did you mean 'reconstruct'"),
    ],
)
def test_mistakes_are_named(arguments, message, tmp_path, capsys):
    assert main(["report", *arguments, "--out", str(tmp_path / "out")]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_list_explains_every_parameter(capsys):
    assert main(["report", "--list"]) == 0
    lines = capsys.readouterr().out.splitlines()
    names = [
        "inspect",
        "reconstruct",
        "compare",
        "contamination",
        "spatial",
        "fragments",
        "leakage",
        "scans",
    ]
    assert [line for line in lines if not line.startswith(" ")] == names
    assert all(len(line) > 42 for line in lines if line.startswith(" "))


def test_help_imports_no_numerics():
    code = "import sys, remorph_nb.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_plain_papermill_runs_the_live_notebook(tmp_path, monkeypatch):
    monkeypatch.delenv("REMORPH_STATIC")
    done = papermill.execute_notebook(RECONSTRUCT, tmp_path / "done.ipynb", {"method": "tps"})
    assert "by a thin-plate spline" in nbformat.writes(done)
    with pytest.raises(papermill.PapermillExecutionError, match="Did you mean 'method'"):
        papermill.execute_notebook(RECONSTRUCT, tmp_path / "typo.ipynb", {"metod": "tps"})


def test_an_error_in_a_view_fails_plain_papermill(notebook, tmp_path, monkeypatch):
    monkeypatch.delenv("REMORPH_STATIC")
    with pytest.raises(papermill.PapermillExecutionError, match="too large a share"):
        papermill.execute_notebook(
            notebook,
            tmp_path / "done.ipynb",
            {"share": 2.0},
            kernel_name="python3",
            language="python",
        )


def test_a_changed_number_fails_nbval(tmp_path, pytestconfig):
    notebook = nbformat.read(RECONSTRUCT, as_version=4)
    triangle = next(cell for cell in notebook.cells if "uniform(8, 12" in cell.source)
    triangle.source = triangle.source.replace("uniform(8, 12", "uniform(8, 13")
    notebook.cells = notebook.cells[: notebook.cells.index(triangle) + 1]
    nbformat.write(notebook, tmp_path / "changed.ipynb")
    for name in ("conftest.py", "tests/rounding.py"):
        shutil.copy(pytestconfig.rootpath / name, tmp_path)
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 failed, 2 passed" in run.stdout and "The tip is off by" in run.stdout


def test_lab_never_overwrites_an_edited_notebook(tmp_path):
    assert copy_notebooks(tmp_path) == copy_notebooks(tmp_path) == []
    edited, deleted = (tmp_path / path.name for path in list(report_notebooks().values())[:2])
    edited.write_text("my work")
    deleted.unlink()
    assert copy_notebooks(tmp_path) == [edited]
    assert edited.read_text() == "my work" and deleted.exists()


@pytest.mark.parametrize(
    ("typed", "folder", "options"),
    [
        ("--port 8890", "remorph-notebooks", "--port 8890"),
        ("--no-browser mine --port 8890", "mine", "--no-browser --port 8890"),
        ("--port=8890 mine", "mine", "--port=8890"),
    ],
)
def test_lab_does_not_take_an_options_value_for_the_folder(typed, folder, options):
    assert folder_and_options(typed.split()) == (Path(folder), options.split())


@pytest.mark.parametrize(
    "path", sorted(notebook_folder().glob("[1-9]*.ipynb")), ids=lambda p: p.stem
)
def test_a_reports_prose_holds_for_any_data_and_for_a_page_without_controls(path):
    cells = nbformat.read(path, as_version=4).cells
    kept = [cell for cell in cells if "live-only" not in cell.metadata.get("tags", ())]
    prose = [cell.source for cell in kept if cell.cell_type == "markdown"]
    assert "simulated" not in prose[0].lower()
    controls = r"\b(slider|click|upload|drag|button|run all)\w*"
    assert re.findall(controls, " ".join(prose).lower()) == []
