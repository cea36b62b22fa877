"""Completing mesh fragments, from simulated humeri whose correspondence is exact."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree
from trimesh import PointCloud, Trimesh
from trimesh.creation import box
from trimesh.proximity import closest_point

import remorph_nb as rm
from remorph_nb.geometry.spline import ThinPlateSpline
from remorph_nb.meshes import read_mesh, write_mesh
from remorph_nb.meshes.distances import maximum_length
from remorph_nb.meshes.files import as_mesh
from remorph_nb.meshes.mending import Mender
from remorph_nb.meshes.pieces import complete_piece
from remorph_nb.meshes.remeshing import remeshed
from remorph_nb.reconstruction.scan_stage import ScanStage, rehearse
from remorph_nb.simulation.bones import simulate_bones, template
from remorph_nb.simulation.scans import break_scan, simulate_scans

BONES = simulate_bones("humerus", per_group=4)
WHOLE = simulate_scans(BONES[0], "humerus")[BONES.ids[0]]


def piece(keep=(0.4, 1), **faults):
    return break_scan(WHOLE, keep, start=BONES.coords[0, 4], **faults)


@pytest.fixture(scope="module")
def sample():
    mesh, landmarks = template("humerus")
    vertices, faces = remeshed(mesh, 700)
    return rm.LandmarkSet(
        ThinPlateSpline(landmarks).weights(vertices) @ BONES.coords,
        BONES.ids,
        units="mm",
        metadata=BONES.metadata,
        faces=faces,
    )


@pytest.fixture(scope="module")
def complete(sample):
    mender = Mender(sample.coords[1:], sample.faces)
    return lambda mesh, side=0: complete_piece(mender, as_mesh(mesh, "piece"), side)


@pytest.fixture(scope="module")
def result(sample, tmp_path_factory):
    """A proximal part in Slicer's RAS, a stump of shaft, and the end of a femur."""
    femur = simulate_scans(simulate_bones("femur", per_group=1)[1], "femur").popitem()[1]
    meshes = {"a": piece(), "b": piece((0.45, 0.6)), "c": break_scan(femur, (0, 0.5))}
    meshes["a"].metadata["axes"] = "RAS"
    folder = tmp_path_factory.mktemp("fragments")
    for name, mesh in meshes.items():
        write_mesh(mesh, folder / f"{name}.stl")
    return rm.reconstruct(sample[1:], folder)


def miss(bone, sample):
    return np.linalg.norm(bone - sample.coords[0], axis=1).mean()


def test_the_result_follows_the_pose_and_the_side(complete, sample):
    plain = complete(piece())
    assert miss(plain.bone, sample) < min(4, 0.7 * miss(plain.mended.mean_form, sample))
    turned = complete(Trimesh(50 - piece().vertices[:, [1, 2, 0]], piece().faces))
    assert turned.mended.mirrored[0] and not plain.mended.mirrored[0]
    assert np.abs(50 - turned.bone[:, [2, 0, 1]] - plain.bone).mean() < 0.5


@pytest.mark.parametrize("factor", [0.45, 1.8])
def test_a_bone_beyond_the_references_sizes_keeps_its_proportions(complete, sample, factor):
    resized = complete(piece().apply_scale(factor))
    assert miss(resized.bone / factor, sample) < 0.03 * maximum_length(sample.coords[0])


def test_the_unit_changes_nothing(complete, sample):
    mender = Mender(sample.coords[1:] / 1000, sample.faces)
    in_metres = complete_piece(mender, as_mesh(piece().apply_scale(1e-3), "piece"), 0)
    assert np.abs(1000 * in_metres.bone - complete(piece()).bone).mean() < 0.1


@pytest.mark.parametrize(
    ("faults", "has_foreign_surface"),
    [
        ({"ragged": 6, "tilt": 30}, False),
        ({"closed": True}, True),
        ({"wall": 3}, True),
        ({"holes": 5}, False),
        ({"matrix": 2}, True),
        ({"noise": 0.3}, False),
    ],
)
def test_what_is_not_outer_bone_is_ignored(complete, sample, faults, has_foreign_surface):
    fragment = complete(piece(**faults))
    assert miss(fragment.bone, sample) < 5
    measured = fragment.bone[fragment.cut.preserved]
    assert np.quantile(closest_point(WHOLE, measured[::3])[1], 0.97) < 1
    if has_foreign_surface:
        assert np.mean(closest_point(WHOLE, fragment.ignored[:100])[1] > 0.5) > 0.5
    else:
        assert fragment.ignored_share < 0.1


def test_pieces_in_one_frame_are_one_fossil(complete, sample):
    fragment = complete([piece((0, 0.2)), piece((0.7, 1))])
    assert maximum_length(fragment.bone) == pytest.approx(maximum_length(sample.coords[0]), abs=1)
    assert miss(fragment.bone, sample) < 2


def test_a_stated_side_is_obeyed(complete):
    assert complete(piece((0.45, 0.6)), -1).mended.mirrored.all()
    assert not complete(piece((0.45, 0.6)), 1).mended.mirrored.any()


@pytest.mark.parametrize(
    ("mesh", "message"),
    [
        (lambda: piece().apply_scale(10), "their unit"),
        (lambda: piece().apply_scale(0.1), "their unit"),
        (lambda: PointCloud(WHOLE.vertices), "no triangles"),
        (lambda: box([150, 150, 150]), "fits nowhere"),
        (lambda: WHOLE, "whole bone"),
    ],
)
def test_what_is_no_fragment_of_this_bone_is_refused(complete, mesh, message):
    with pytest.raises(rm.RemorphError, match=message):
        complete(mesh())


def test_meshes_need_references_with_a_surface(sample):
    with pytest.raises(rm.RemorphError, match="register_scans"):
        rm.reconstruct(BONES, [piece()])
    with pytest.raises(rm.RemorphError, match="needs landmarks"):
        rm.reconstruct(sample, [piece()], "tps")


def test_the_mesh_marks_its_parts_and_keeps_the_fragments_axes(result, tmp_path):
    mesh = result.meshes[0]
    estimated, radii = (mesh.vertex_attributes[key] for key in ("estimated", "radius_90"))
    assert mesh.is_volume and np.array_equal(estimated == 1, radii > 0)
    assert closest_point(piece(), mesh.vertices[estimated == 0])[1].max() < 1e-3
    assert KDTree(piece().vertices).query(mesh.vertices[estimated == 1])[0].min() > 0.5
    path = write_mesh(mesh, tmp_path / "whole.ply")
    assert read_mesh(path).metadata["axes"] == "RAS" and b"radius_90" in path.read_bytes()[:600]


def test_it_is_a_reconstruction_whose_uncertainty_holds_the_truth(result, sample):
    misses = np.linalg.norm(result.coords[0] - sample.coords[0], axis=1)
    assert (misses <= result.radius(0.9)[0])[result.estimated[0]].mean() > 0.8
    length = result.measurements(0.9).iloc[0]
    assert length["low"] < maximum_length(WHOLE.vertices) < length["high"] < length["low"] + 60
    assert set(result.attribution()["specimen"]) == {"a", "b", "c"}
    errors = result.scores(["tps"], "a").groupby("method")["error_in_place"].median()
    assert errors["gp"] < errors["mean"]


def test_an_ambiguous_piece_carries_its_rivals(result):
    assert "places" in " ".join(result.cautions["b"]) and "a" not in result.cautions
    mended, samples = result.fragments[1].mended, result.sample(300)[:, 1]
    nearest = np.linalg.norm(samples[:, None] - mended.bones, axis=3).mean(axis=2).argmin(axis=1)
    assert np.mean(nearest == 0) == pytest.approx(mended.probabilities[0], abs=0.2)
    reach = np.linalg.norm(mended.bones[1] - mended.bones[0], axis=1)
    assert (result.radius(0.99)[1] >= reach)[result.estimated[1]].all()


def test_a_piece_of_another_bone_is_flagged(result):
    assert "another bone" in " ".join(result.cautions["c"])


def test_a_held_out_bones_lost_part_has_no_say_in_its_rehearsal(result):
    stage = result.stages[0]
    references = stage.damage.references
    bones = replace(references.bones, coords=references.bones.coords.copy())
    held_out = stage.folds == stage.folds[0]
    bones.coords[np.ix_(held_out, stage.damage.missing)] += 9
    changed = replace(references, screened=replace(references.screened, bones=bones))
    again = ScanStage(replace(stage.damage, references=changed), stage.settings, stage.cut)
    again.tested = held_out
    again.folds = stage.folds
    rehearse([again])
    np.testing.assert_allclose(again.trials["bone"], stage.trials["bone"][held_out], atol=1e-6)


def test_a_piece_of_a_reference_does_not_learn_from_itself(sample):
    assert rm.reconstruct(sample, [piece()]).damages[0].left_out == [BONES.ids[0]]
