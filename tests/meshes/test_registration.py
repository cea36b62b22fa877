"""Registration, judged by simulated humeri whose true landmarks are known."""

import numpy as np
import pytest
from trimesh import PointCloud, Trimesh
from trimesh.creation import icosphere
from trimesh.proximity import closest_point

import remorph_nb as rm
from remorph_nb.meshes import write_mesh
from remorph_nb.meshes.clouds import Scan, scatter
from remorph_nb.meshes.files import coarsened
from remorph_nb.meshes.references import surface_of
from remorph_nb.simulation.bones import simulate_bones
from remorph_nb.simulation.scans import break_scan, simulate_scans
from remorph_nb.simulation.solids import ellipsoid, rod, sculpt, triangulate

BONES = simulate_bones("humerus", per_group=2)[:7].select("1-40")
MIRRORED, COARSE, HOLLOW, BROKEN = 2, 3, 4, 6


@pytest.fixture(scope="module")
def scans():
    meshes = list(simulate_scans(simulate_bones("humerus", per_group=2)[:7], "humerus").values())
    # Negating coordinates alone also turns a mesh inside out.
    meshes[MIRRORED] = Trimesh(-meshes[MIRRORED].vertices, meshes[MIRRORED].faces)
    meshes[COARSE] = coarsened(meshes[COARSE], 3000)
    meshes[HOLLOW] = break_scan(meshes[HOLLOW], (0, 1), wall=2.5, holes=2)
    meshes[BROKEN] = break_scan(meshes[BROKEN], (0.15, 1), closed=True)
    return dict(zip(BONES.ids, meshes, strict=True))


@pytest.fixture(scope="module")
def reference(scans, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    for name, mesh in scans.items():
        write_mesh(mesh, folder / f"{name}.ply")
    return rm.register_scans(folder, BONES[0], points=900, n_jobs=1)


def test_landmarks_are_carried_to_any_pose_side_and_resolution(reference):
    truth = BONES.coords * np.where(np.arange(7) == MIRRORED, -1, 1)[:, None, None]
    carried = np.array([reference[name].coords[0, :40] for name in BONES.ids])
    assert np.array_equal(carried[0], truth[0])
    assert np.linalg.norm(carried - truth, axis=2)[:BROKEN].mean(axis=1).max() < 2.2


def test_the_surface_is_closed_and_lies_on_the_scan(reference, scans):
    for name in (BONES.ids[1], BONES.ids[MIRRORED]):
        surface = surface_of(reference, name)
        assert surface.is_volume
        assert closest_point(scans[name], surface.vertices[::9])[1].max() < 1e-3
        distance = closest_point(surface, scans[name].sample(300))[1].mean()
        assert reference.metadata["fit_distance"][name] == pytest.approx(distance, rel=0.35)


def test_only_the_broken_scan_is_named(reference):
    assert reference.metadata.query("poor_fit").index.tolist() == [BONES.ids[BROKEN]]
    assert BONES.ids[BROKEN] in reference.cautions[0]


@pytest.mark.filterwarnings("ignore:The reference mixes sides")
def test_a_saved_registration_completes_fragments_without_the_poor_scan(reference, scans, tmp_path):
    rm.write_landmarks(reference, tmp_path / "registered.csv")
    saved = rm.read_landmarks(tmp_path / "registered.csv")
    assert np.array_equal(saved.faces, reference.faces)
    name = BONES.ids[1]
    result = rm.reconstruct(saved[np.array(saved.ids) != name], [break_scan(scans[name], (0, 0.7))])
    assert BONES.ids[BROKEN] not in result.reference.ids
    assert result.estimated[0, :40].all()  # a landmark is never measured on a fragment
    assert np.linalg.norm(result.coords[0, :40] - BONES.coords[1], axis=1).mean() < 8


def test_a_cluster_gives_the_same_points(scans):
    from distributed import LocalCluster

    two = [scans[name] for name in BONES.ids[:2]]
    options = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
        remote = rm.register_scans(two, points=300, scheduler=cluster.scheduler_address)
    reversed_order = rm.register_scans(two[::-1], points=300, n_jobs=1)
    np.testing.assert_allclose(remote.coords, reversed_order.coords[::-1], atol=1e-6)


def test_unusable_scans_are_refused(scans, tmp_path):
    first, second, *_ = scans.values()
    for message, given, options in [
        ("Found no scans", tmp_path, {}),
        ("at least two", [first], {}),
        ("no triangles", [first, PointCloud(second.vertices)], {}),
        ("scan_3 .* another unit", [first, second, first.copy().apply_scale(0.1)], {}),
        ("Unknown scan", [first, second], {"landmarks": BONES}),
        ("off its surface", [first, second], {"landmarks": BONES.coords[[1, 0]]}),
        ("300 to 5,000", [first, second], {"points": 10}),
    ]:
        with pytest.raises(rm.RemorphError, match=message):
            rm.register_scans(given, n_jobs=1, **options)


def test_the_inside_of_a_hollow_ball_is_hidden():
    inner = icosphere(3, radius=7)
    inner.invert()
    scan = Scan(icosphere(3, radius=10) + inner)
    assert np.mean(np.linalg.norm(scan.cloud.points, axis=1) > 9) > 0.98
    assert np.linalg.norm(scan.hidden, axis=1).max() < 8
    assert np.median(np.vecdot(scan.cloud.normals, scan.cloud.points)) == pytest.approx(10, 0.01)


def test_curved_samples_of_a_coarse_ball_lie_on_the_sphere():
    ball = icosphere(2)
    flat, curved = (
        1 - np.linalg.norm(scatter(ball.vertices, ball.faces, 500, curve)[0].points, axis=1)
        for curve in (False, True)
    )
    assert np.abs(curved).mean() < flat.mean() / 10


def test_a_symmetric_hollow_bone_has_no_inner_template_and_no_side():
    random, scans = np.random.default_rng(0), []
    for _ in range(6):
        brain, face, cheek = random.normal(1, 0.05, (3, 3)) * [
            (40, 55, 42),
            (18, 30, 16),
            (12,) * 3,
        ]
        parts = [ellipsoid((0, 0, 0), brain), ellipsoid((0, 52, -22), face)]
        parts += [ellipsoid((x, 30, -20), cheek) for x in (-34, 34)]
        hollows = [ellipsoid((0, 0, 0), brain - 8), rod((0, -10, 0), (0, -10, -60), 6, 6)]
        solid = sculpt(parts, hollows, fillet=1.5)
        scans.append(Trimesh(*triangulate(solid, np.full(3, -75.0), np.full(3, 100.0), 3.5)))
    skulls = rm.register_scans(scans, points=500, n_jobs=1)
    assert np.mean(np.linalg.norm(skulls.coords / (40, 55, 42), axis=2) < 0.85) < 0.02
    assert np.linalg.norm(skulls.coords - skulls.coords[0], axis=2).mean(axis=1).max() < 10
    half = scans[0].submesh([scans[0].triangles_center[:, 0] > 5], append=True)
    mended = rm.reconstruct(skulls[1:], [half]).fragments[0].mended
    assert not mended.mirrored.any()
    assert np.linalg.norm(mended.bones[0] - skulls.coords[0], axis=1).mean() < 3
