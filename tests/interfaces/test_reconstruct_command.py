"""``remorph reconstruct`` on real bat femora that lack the distal end."""

import hashlib
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from shapes import posed

import remorph_nb as rm
from remorph_nb.case import open_case
from remorph_nb.cli import main
from remorph_nb.geometry.rigid import rms_distance
from remorph_nb.geometry.sides import mirror
from remorph_nb.meshes.files import coarsened, read_mesh, write_mesh
from remorph_nb.report.methods_text import MethodsText
from remorph_nb.results_folder import replacing
from remorph_nb.simulation.bones import simulate_bones
from remorph_nb.simulation.scans import break_scan, simulate_scans
from remorph_nb.supplement import Supplement


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def bats(shared):
    """References, and three other bats in poses of their own, the last of the other side."""
    bones = rm.load_dataset("bat_femur")
    coords = posed(bones.coords[:3], np.random.default_rng(0))
    coords[2] = mirror(coords[2])
    return bones[3:], replace(bones[:3], coords=coords, ids=["007", "=1+1", "../left"])


@pytest.mark.parametrize(
    ("suffix", "format", "completed"),
    [(".tps", "tps", "completed/completed.tps"), ("", "mrk.json", "completed")],
)
def test_fossils_come_back_whole_in_their_own_frame(
    bats, tmp_path, capsys, suffix, format, completed
):
    reference, truth = bats
    paths, out = [tmp_path / f"{role}{suffix}" for role in ("known", "finds")], tmp_path / "out"
    rm.write_landmarks(reference, paths[0], format)
    rm.write_landmarks(truth.without("distal"), paths[1], format)
    before = contents(tmp_path)
    options = ["--out", str(out), "--semilandmarks", "none", "-p", "specimen", "007"]
    assert main(["reconstruct", *map(str, paths), *options]) == 0

    given, written, lost = (
        rm.read_landmarks(paths[1]),
        rm.read_landmarks(out / completed),
        truth.mask("distal"),
    )
    assert written.file_format == format and (written.estimated == lost).all()
    for name, whole in zip(truth.ids, truth.coords, strict=True):
        (ours,) = written[name].coords
        np.testing.assert_array_equal(ours[~lost], given[name].coords[0, ~lost])
        assert rms_distance(ours[lost], whole[lost]) < 0.05 * np.linalg.norm(np.ptp(whole, axis=0))
    assert "mirror image" in capsys.readouterr().err

    points = pd.read_csv(out / "points.csv", dtype={"specimen": str})
    assert ((points["radius_90"] > 0) == (points["status"] == "estimated")).all()
    assert {"007", "'=1+1"} < set(points["specimen"])
    assert set(pd.read_csv(out / "comparison.csv")["method"]) == {"gp", "tps", "re-lr", "mean"}
    assert f"{3 * lost.sum()} missing landmarks on 3 specimens" in (out / "methods.txt").read_text()
    recorded = {
        entry["sha256"] for entry in json.loads((out / "settings.json").read_text())["inputs"]
    }
    assert recorded == {hashlib.sha256(content).hexdigest() for content in before.values()}
    assert {
        path: text for path, text in contents(tmp_path).items() if out not in path.parents
    } == before


def test_a_template_is_warped_onto_the_fossil(shared, tmp_path):
    folder = shared / "data" / "human_femur"
    bones = rm.read_landmarks(folder / "landmarks.csv", regions=folder / "regions.csv")
    bones.coords[0, bones.mask("distal")] = np.nan
    bones.coords[0] += 1000
    rm.write_landmarks(bones, tmp_path / "all.csv")
    template = ["--template", folder / "template.ply"]
    template += ["--template-landmarks", folder / "template_landmarks.csv"]
    assert (
        main(
            list(
                map(
                    str, ["reconstruct", tmp_path / "all.csv", *template, "--out", tmp_path / "out"]
                )
            )
        )
        == 0
    )
    (mesh,) = map(read_mesh, (tmp_path / "out" / "meshes").iterdir())
    completed = rm.read_landmarks(tmp_path / "out" / "completed").coords[0]
    assert np.median(mesh.kdtree.query(completed)[0]) < 3
    measured = pd.read_csv(tmp_path / "out" / "measurements.csv", index_col="measurement")
    longest = pdist(mesh.convex_hull.vertices).max()
    assert measured.loc["maximum length", "estimate"] == pytest.approx(longest, rel=0.005)


def test_a_failed_run_leaves_earlier_results_whole(tmp_path, capsys):
    fossil = rm.load_dataset("simulated_femur_fossil").without("distal")
    rm.write_landmarks(replace(fossil, coords=fossil.coords / 1000, units=None), tmp_path / "m.tps")
    with replacing(tmp_path / "out") as earlier:
        (earlier / "points.csv").write_text("earlier")
    before = contents(tmp_path)
    arguments = ["simulated_femur", str(tmp_path / "m.tps"), "--out", str(tmp_path / "out")]
    assert main(["reconstruct", *arguments]) == 1
    assert "another unit" in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_the_users_own_table_stops_the_run_before_any_work(tmp_path, capsys):
    (tmp_path / "measurements.csv").write_text("mine")
    assert main(["reconstruct", "never_opened.tps", "--out", str(tmp_path)]) == 1
    assert "holds measurements.csv" in capsys.readouterr().err
    assert contents(tmp_path) == {tmp_path / "measurements.csv": b"mine"}


def test_an_input_is_never_overwritten(tmp_path, capsys):
    rm.write_landmarks(
        rm.load_dataset("simulated_femur_fossil").without("distal"), tmp_path / "points.csv"
    )
    before = contents(tmp_path)
    arguments = ["simulated_femur", str(tmp_path / "points.csv"), "--out", str(tmp_path)]
    assert main(["reconstruct", *arguments, "--method", "mean"]) == 1
    assert "would change the input" in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_doubts_about_the_files_reach_the_supplement():
    bones = rm.load_dataset("simulated_femur")[:20]
    bones.coords[4, [2, 90]] = bones.coords[4, [90, 2]]
    fossil = replace(bones[0].without("distal"), cautions=["-99 was read as bone."])
    cautions = " ".join(Supplement(rm.reconstruct(bones[1:], fossil)).cautions())
    assert "-99 was read" in cautions and bones.ids[4] in cautions


def test_credit_follows_the_data_set_and_not_its_name(bats, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reference, fossil = bats[0][:12], bats[1][0].without("distal")
    rm.write_landmarks(reference, "bat_mine.tps")

    def cited(known, found):
        result = rm.reconstruct(known, found, "mean", groups="none")
        return " ".join(MethodsText(Supplement(result, compare=())).references)

    assert "Orkney" in cited(reference, fossil.coords)
    assert "Orkney" not in cited(rm.read_landmarks("bat_mine.tps"), fossil.coords)


def test_scans_in_and_a_whole_surface_out(tmp_path):
    scans = simulate_scans(simulate_bones("femur", per_group=7)[:7], "femur")
    whole = scans.popitem()[1]
    for name, scan in scans.items():
        write_mesh(coarsened(scan, 3000), tmp_path / "scans" / f"{name}.ply")
    write_mesh(break_scan(whole, (0, 0.75)), tmp_path / "fragment.ply")
    paths = [str(tmp_path / name) for name in ("scans", "fragment.ply")]
    assert main(["reconstruct", *paths, "--out", str(tmp_path / "out")]) == 0
    completed = read_mesh(tmp_path / "out" / "meshes" / "fragment.ply")
    assert np.quantile(whole.kdtree.query(completed.vertices)[0], 0.95) < 0.02 * whole.scale
    assert "Lüthi, M." in (tmp_path / "out" / "methods.txt").read_text("utf-8")
    assert len(rm.read_landmarks(tmp_path / "out" / "registered").faces)


def test_meshes_beside_landmark_files_do_not_make_a_folder_of_scans(tmp_path):
    rm.write_landmarks(rm.load_dataset("simulated_femur_fossil").without("distal"), tmp_path)
    (tmp_path / "scan.ply").write_text("ply")
    assert open_case("simulated_femur", str(tmp_path)).fossils.missing.any()
