import numpy as np
import pytest

from remorph_nb import RemorphError, runner

calls = []


def draw(seed):
    calls.append(seed)
    if seed == "interrupt":
        raise KeyboardInterrupt
    return {"value": np.random.default_rng(seed).normal(size=3)}


def test_an_interrupted_run_resumes_from_its_finished_pieces(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        runner.run_tasks(draw, [{"seed": 1}, {"seed": "interrupt"}], resume=tmp_path, n_jobs=1)
    calls.clear()
    first, _ = runner.run_tasks(draw, [{"seed": 1}, {"seed": 2}], resume=tmp_path, n_jobs=1)
    assert calls == [2]
    np.testing.assert_array_equal(first["value"], draw(1)["value"])


def test_another_version_does_not_reuse_pieces(tmp_path, monkeypatch):
    runner.run_tasks(draw, [{"seed": 1}], resume=tmp_path)
    monkeypatch.setattr(runner, "_source_version", lambda: "later")
    calls.clear()
    runner.run_tasks(draw, [{"seed": 1}], resume=tmp_path)
    assert calls == [1]


def test_a_damaged_piece_is_computed_again(tmp_path):
    runner.run_tasks(draw, [{"seed": 1}], resume=tmp_path)
    (file,) = tmp_path.iterdir()
    whole = file.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in (3, 150, 260)]
    for damaged in (b"", whole[:-20], bytes(len(whole)), *flipped):
        file.write_bytes(damaged)
        calls.clear()
        for _ in range(2):
            (piece,) = runner.run_tasks(draw, [{"seed": 1}], resume=tmp_path)
        assert calls == [1]
        np.testing.assert_array_equal(piece["value"], draw(1)["value"])


@pytest.mark.parametrize(
    ("edited", "kept"),
    [("plots/bones.py", True), ("widgets/panel.py", True), ("geometry/rigid.py", False)],
)
def test_pieces_outlive_an_edit_of_the_presentation_only(tmp_path, edited, kept):
    file = tmp_path / edited
    file.parent.mkdir()
    versions = set()
    for text in ("before", "after"):
        file.write_text(text)
        versions.add(runner._source_version.__wrapped__(tmp_path))
    assert (len(versions) == 1) == kept


def scaled_draw(factor, offset, seed):
    value = draw(seed)["value"]
    return {"first": offset + factor * value[0], "all": value}


def test_repeats_are_paired_across_cells_and_fewer_give_the_first():
    table = runner.repeat(scaled_draw, {"offset": 1}, [{"factor": 1}, {"factor": 2}], runs=[4, 2])
    assert table.index.names == ["factor", "run"]
    assert table["first"].dtype == float
    assert table.loc[1, "first"].nunique() == 4
    np.testing.assert_allclose(table.loc[2, "first"] - 1, 2 * (table.loc[1, "first"][:2] - 1))
    assert np.stack(table["all"]).shape == (6, 3)


@pytest.mark.parametrize("runs", [0, 2.5, "3", 10**6])
def test_an_impossible_number_of_repeats_is_refused(runs):
    with pytest.raises(RemorphError, match="whole number"):
        runner.repeat(draw, {}, runs=runs)
