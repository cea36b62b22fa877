"""A panel's output is current or hidden; and a fingerprint notices a changed figure."""

import asyncio
from pathlib import Path

import plotly.graph_objects as go
import pytest
from rounding import same_but_for_rounding

import remorph_nb as rm
from remorph_nb import widgets as ui
from remorph_nb.checks import check_landmarks
from remorph_nb.widgets import panel as panels
from remorph_nb.widgets.findings import finding_items
from remorph_nb.widgets.fingerprint import figure_summary


@pytest.fixture(autouse=True)
def live(monkeypatch):
    monkeypatch.setenv("REMORPH_STATIC", "")
    monkeypatch.setattr(panels, "_panels", {})
    monkeypatch.setattr(panels, "PAUSE_SECONDS", 0)


def shown(panel):
    children = [c for c in panel.canvas.body.children if "remorph-stale" not in c._dom_classes]
    return " ".join(getattr(c, "relay", c).value for c in [panel.canvas.status, *children])


def upload(picker, *paths):
    files = [{"name": path.name, "content": memoryview(path.read_bytes())} for path in paths]
    rest = {"type": "", "size": 0, "last_modified": 0}
    picker.upload.set_state({"value": [file | rest for file in files]})


def opened(files):
    bones = files.open()
    yield f"{len(bones)} specimens"
    return bones


def counted(bones, specimen):
    yield f"{specimen} of {len(bones)}"
    yield ui.Download("Save", "ids.txt", lambda: specimen.encode())


def notebook(path="simulated_femur", **options):
    sample = ui.explore(opened, files=ui.LandmarkPicker("Bones", path))
    menu = ui.choice("Specimen", "", lambda bones: bones.ids)
    return sample, ui.explore(counted, sample, specimen=menu, **options)


@pytest.fixture
def mine(tmp_path):
    rm.write_landmarks(rm.load_dataset("simulated_femur")[3:8], tmp_path / "mine.tps")
    return tmp_path / "mine.tps"


def test_followers_take_up_an_upload_under_its_own_name(mine):
    sample, follower = notebook()
    picker = sample.controls["files"].parts["path"]
    upload(picker, mine)
    assert picker.text.value == "mine.tps"
    assert "Data: mine.tps" in shown(follower)
    assert f"{rm.read_landmarks(mine).ids[0]} of 5" in shown(follower)


def test_a_refused_upload_leaves_no_result_and_no_download(mine, tmp_path):
    sample, follower = notebook()
    button, answers = follower.canvas.body.children[-1], []
    button.relay.send = lambda message, buffers=None: answers.append(message)
    (tmp_path / "bad.tps").write_text("LM=3\n1 2\n")
    picker = sample.controls["files"].parts["path"]
    upload(picker, tmp_path / "bad.tps")
    assert "bad.tps" in shown(sample) and str(Path(picker.value).parent) not in shown(sample)
    assert sample.result is None and "of 200" not in shown(follower)
    assert "Save" not in shown(follower)
    assert follower.controls["specimen"].disabled  # it still lists the earlier file's specimens
    button._answer()
    upload(picker, mine)
    assert not follower.controls["specimen"].disabled
    button._answer()
    assert [list(answer) for answer in answers] == [["error"], ["name"]]


def test_run_all_keeps_uploads_and_choices_unless_the_parameter_changed(mine):
    sample, old = notebook()
    upload(sample.controls["files"].parts["path"], mine)
    chosen = old.controls["specimen"].value = sample.result.ids[2]
    assert f"{chosen} of 5" in shown(notebook()[1])
    assert "of 5" not in shown(old)
    assert "simulated humer" in shown(notebook("simulated_humerus")[1])


def test_a_slow_follower_waits_for_its_button(mine):
    sample, follower = notebook(button="Run")
    assert "of 200" in shown(follower)
    upload(sample.controls["files"].parts["path"], mine)
    assert "Press Run" in shown(follower) and "of 200" not in shown(follower)
    follower._button.click()
    assert "of 5" in shown(follower)


def test_a_first_result_is_refined_and_only_then_handed_on():
    def study(size, runs):
        yield f"{size} from {runs} runs"
        yield ui.Download("Save", "runs.txt", bytes)
        return runs

    async def change():
        panel = ui.explore(study, size=ui.slider("Size", 1, 1, 9), runs=ui.Refining(5, 50))
        panel.controls["size"].value = 2
        assert "Refining" in shown(panel) and "2 from 5 runs" in shown(panel)
        assert panel.result is None and "Save" not in shown(panel)
        await asyncio.sleep(0.01)
        assert "2 from 50 runs" in shown(panel) and "Save" in shown(panel)
        assert panel.result == 50

    asyncio.run(change())


@pytest.mark.parametrize(
    "changed",
    [{"y": [-5, 1]}, {"y": [5, 1]}, {"y": [-1, -5]}, {"y": [1.1, 5.5]}, {"x": ["b", "a"]}],
)
def test_a_changed_figure_fails_and_rounding_does_not(changed):
    def summary(**bars):
        return figure_summary(go.Figure(go.Bar({"x": ["a", "b"], "y": [1, 5]} | bars)))

    assert not same_but_for_rounding(summary(**changed), summary())
    on_the_edge = summary(y=[1.235 - 1e-12] * 2), summary(y=[1.235 + 1e-12] * 2)
    assert on_the_edge[0] != on_the_edge[1] and same_but_for_rounding(*on_the_edge)
    assert not same_but_for_rounding("200 bones, 0.5 mm", "201 bones, 0.5 mm")
    assert not same_but_for_rounding("200 bones, 0.5 mm", "200 bones, 0.6 mm")


def test_every_specimen_in_the_wrong_unit_is_listed():
    bones = rm.load_dataset("simulated_femur")[::3]
    bones.coords[:63:7] /= 10
    (folded,) = (i for i in finding_items(check_landmarks(bones)) if isinstance(i, ui.Folded))
    assert [line.split()[0] for line in folded.lines] == bones.ids[:63:7]
