from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from remorph_nb import fragments as fr
from remorph_nb.fragments import measures
from remorph_nb.fragments.assemblage import BREAK_MEASURES, EXTENTS, MESH_MEASURES
from remorph_nb.fragments.datasets import published_breaks
from remorph_nb.fragments.features import FEATURE_SETS, family
from remorph_nb.meshes import read_mesh

KEYS = ["Specimen", "BreakNo"]


@pytest.fixture(scope="module")
def curves(real_files):
    table = pd.read_csv(real_files / "break_curves.csv")
    points = table[[*"xyz"]].to_numpy()
    return {key: points[rows] for key, rows in table.groupby(KEYS).indices.items()}


def test_raw_measurements_give_the_published_tables(real_files, amaaze, curves):
    angles = pd.read_csv(real_files / "break_angles.csv", index_col=KEYS)["Angle"]
    meshes = pd.read_csv(real_files / "mesh_stats.csv", index_col="Specimen")
    axes = dict(zip(meshes.index, meshes[["nv a 1", "nv a 2", "nv a 3"]].to_numpy(), strict=True))
    random = np.random.default_rng(0)
    rows = {
        key: measures.curve_measures(
            measures.ordered_curve(random.permutation(curve[1:-1]), curve[0], curve[-1]),
            axes[key[0]],
        )
        for key, curve in curves.items()
    }
    breaks = measures.angle_measures(angles).join(
        pd.DataFrame.from_dict(rows, orient="index").rename_axis(KEYS)
    )
    rebuilt = fr.Assemblage(
        meshes.loc[amaaze.fragments.index, MESH_MEASURES].join(amaaze.fragments["trab"]),
        breaks.join(amaaze.breaks.drop(columns=breaks.columns)),
    )

    published = pd.read_csv(real_files / "break_level_ml.csv", index_col=KEYS).sort_index()
    numeric = ["Count", *BREAK_MEASURES, *MESH_MEASURES]
    ours = fr.break_features(rebuilt, "published")[numeric]
    np.testing.assert_allclose(ours, published[numeric], rtol=0, atol=1e-6)

    published = pd.read_csv(real_files / "frag_level_ml.csv", index_col=0).sort_index()
    ours = fr.fragment_features(rebuilt, "published")
    assert {*ours} == {*published.select_dtypes(["number", "bool"])} - {"SzCl"}
    np.testing.assert_allclose(ours, published[ours.columns].astype(float), rtol=0, atol=1e-6)


def test_nearest_end_points_are_mostly_the_recorded_ones(curves):
    ends = {}
    for (specimen, _), curve in curves.items():
        ends.setdefault(specimen, set()).update(map(tuple, curve[[0, -1]]))
    right = [
        {*map(tuple, measures.nearest_ends(curve[1:-1], np.array(sorted(ends[key[0]]))))}
        == {*map(tuple, curve[[0, -1]])}
        for key, curve in curves.items()
    ]
    assert np.mean(right) == pytest.approx(0.96, abs=0.005)


def test_published_categories_are_copies_of_the_first_break(amaaze):
    audit = fr.category_audit(amaaze, published_breaks())
    assert audit.loc["interior_edge", "breaks that differ"] == 893
    assert (audit["fragments where it varies, recorded"] > 0).all()
    assert not audit["fragments where it varies, published"].any()
    assert not audit["breaks unlike their fragment's first"].any()


def test_real_sample_is_as_the_paper_describes(amaaze):
    assert (len(amaaze), len(amaaze.breaks), amaaze.fragments["bone"].nunique()) == (463, 3218, 92)
    summary = amaaze.summary().set_index(["species", "agent"])["fragments"]
    assert summary["Deer"].to_dict() == {"carnivore": 64}
    assert summary["Elk"].to_dict() == {"carnivore": 124, "hominin": 275}


def test_shuffled_points_on_a_hook_are_put_in_order():
    turn = np.linspace(0, 1.7 * np.pi, 30)
    curve = np.column_stack([np.cos(turn), np.sin(turn), 0 * turn])
    shuffled = np.random.default_rng(1).permutation(curve[1:-1])
    np.testing.assert_array_equal(measures.ordered_curve(shuffled, curve[0], curve[-1]), curve)


@pytest.mark.parametrize("inside_out", [False, True])
def test_a_box_in_any_pose(inside_out):
    box = trimesh.creation.box([8, 3, 1])
    turn = Rotation.random(random_state=0).as_matrix()
    faces = box.faces[:, ::-1] if inside_out else box.faces
    stray = np.vstack([box.vertices @ turn + 50, [0, 0, 0]])
    sizes, axis = measures.mesh_measures(trimesh.Trimesh(stray, faces, process=False))
    assert list(sizes.values()) == pytest.approx([70, 24, 8, 3, 1])
    assert abs(axis @ turn[0]) == pytest.approx(1)


def test_a_mesh_with_a_hole_has_no_volume():
    box = trimesh.creation.box([8, 3, 1])
    assert np.isnan(
        measures.mesh_measures(trimesh.Trimesh(box.vertices, box.faces[1:]))[0]["Volume"]
    )


@pytest.mark.parametrize("features", FEATURE_SETS)
def test_labels_and_bookkeeping_never_reach_the_features(simulated, features):
    bare = replace(simulated, fragments=simulated.fragments[["trab", *MESH_MEASURES]])
    for compute in (fr.fragment_features, fr.break_features):
        pd.testing.assert_frame_equal(compute(simulated, features), compute(bare, features))


def test_extended_features_ignore_the_number_of_angles(simulated):
    denser = replace(simulated, breaks=simulated.breaks.assign(Count=99))
    for compute in (fr.fragment_features, fr.break_features):
        pd.testing.assert_frame_equal(compute(simulated), compute(denser))


def test_features_of_unrecorded_measures_are_left_out(simulated):
    fewer = fr.Assemblage(
        simulated.fragments.drop(columns="Volume"), simulated.breaks.drop(columns="ArcAngle")
    )
    names = fr.fragment_features(fewer).columns
    assert "Direction of breaks" not in set(map(family, names))
    assert "log_elongation" in names and "log_thickness" not in names


def test_a_break_that_closes_on_itself_has_finite_features(simulated):
    ring = replace(simulated, breaks=simulated.breaks.assign(EuclideanLength=0.0))
    assert np.isfinite(fr.fragment_features(ring)).all(axis=None)


def test_sample_scan_measures_as_in_amaazetools(real_files):
    sizes, _ = measures.mesh_measures(read_mesh(real_files / "sample_mesh.ply"))
    # surf_area(), volume() and bbox() of amaazetools 0.2.7, which works in single precision
    expected = [4783.416, 10179.9648, 82.2622, 32.1426, 15.2997]
    assert [sizes[name] for name in ["Surface Area", "Volume", *EXTENTS]] == pytest.approx(
        expected, rel=1e-5
    )
