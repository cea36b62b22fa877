"""A folder holds one run, and the user's own files are never lost."""

import errno
import json
from pathlib import Path

import pytest

from remorph_nb.errors import RemorphError
from remorph_nb.results_folder import MANIFEST, replacing


def run(out, files, **options):
    with replacing(out, **options) as staging:
        for name, text in files.items():
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text(text)


def contents(folder):
    """Every entry but the manifest: a file's text, or None for a folder."""
    return {
        path.relative_to(folder).as_posix(): path.read_text() if path.is_file() else None
        for path in folder.rglob("*")
        if path.name != MANIFEST
    }


def test_an_earlier_run_goes_whole_and_the_users_files_stay(tmp_path):
    run(tmp_path, {"a.csv": "1", "meshes/x.ply": "1", "completed/x": "1", "completed/y": "1"})
    (tmp_path / "notes.txt").write_text("mine")
    run(tmp_path, {"a.csv": "2", "completed/x": "2"})
    expected = {"a.csv": "2", "completed": None, "completed/x": "2", "notes.txt": "mine"}
    assert contents(tmp_path) == expected


@pytest.mark.parametrize("own", ["measurements.csv", "completed", "a.csv"])
def test_a_file_that_the_user_wrote_or_edited_is_never_replaced(tmp_path, own):
    run(tmp_path, {"a.csv": "1"})
    (tmp_path / own).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(RemorphError, match=own):
        run(tmp_path, {"measurements.csv": "2", "completed/x": "2"})
    assert contents(tmp_path) == before


@pytest.mark.parametrize("out", [".", "measurements.csv/below"])
def test_a_clash_or_an_unwritable_folder_is_found_before_the_work(tmp_path, out):
    (tmp_path / "measurements.csv").write_text("mine")
    with pytest.raises(RemorphError), replacing(tmp_path / out, expected=["measurements.csv"]):
        pytest.fail("the work began")


def test_an_earlier_result_that_is_now_an_input_stays(tmp_path):
    run(tmp_path, {"completed/x": "1"})
    with pytest.raises(RemorphError, match="would change the input"):
        run(tmp_path, {"a.csv": "2"}, inputs=[tmp_path / "completed"])


def test_a_full_disk_leaves_nothing_in_the_way_of_a_retry(tmp_path):
    out = tmp_path / "new" / "results"
    with pytest.raises(RemorphError, match="No space left"), replacing(out) as staging:
        (staging / "a.csv").touch()
        raise OSError(errno.ENOSPC, "No space left on device")
    assert contents(tmp_path) == {}


def test_a_failure_while_publishing_restores_the_earlier_run(tmp_path, monkeypatch):
    run(tmp_path, {"a.csv": "1", "b.csv": "1"})
    rename = Path.replace

    def held_open(source, target):  # as Excel does on Windows
        if source == tmp_path / "b.csv":
            raise PermissionError(errno.EACCES, "Permission denied", str(source))
        return rename(source, target)

    with monkeypatch.context() as patch, pytest.raises(RemorphError, match=r"b\.csv"):
        patch.setattr(Path, "replace", held_open)
        run(tmp_path, {"a.csv": "2"})
    assert contents(tmp_path) == {"a.csv": "1", "b.csv": "1"}
    run(tmp_path, {"a.csv": "2"})
    assert contents(tmp_path) == {"a.csv": "2"}


def test_a_manifest_reaches_no_file_outside_its_folder(tmp_path):
    run(tmp_path / "out", {"a.csv": "1"})
    (tmp_path / "a.csv").write_text("1")
    (digest,) = json.loads((tmp_path / "out" / MANIFEST).read_text()).values()
    (tmp_path / "out" / MANIFEST).write_text(json.dumps({"../a.csv": digest}))
    run(tmp_path / "out", {"b.csv": "2"})
    assert (tmp_path / "a.csv").read_text() == "1"
