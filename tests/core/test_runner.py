import numpy as np
import pytest

from remorph_nb import runner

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
