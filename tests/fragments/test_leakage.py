import numpy as np
import pandas as pd
import pytest

from remorph_nb import fragments as fr
from remorph_nb.errors import RemorphError
from remorph_nb.fragments.protocols import PROTOCOLS

PUBLISHED_RUNS = {
    "moclan_bootstrap_1000": "wrong_bootstrapped",
    "moclan": "wrong_all_columns",
    "breaks": "cleaned",
    "breaks_carngrouped": "cleaned_pooled",
}
PUBLISHED_NAMES = {"lda": "LDA", "naive_bayes": "GNB", "knn": "KNN"}


@pytest.fixture
def noise():
    random, owners = np.random.default_rng(0), np.repeat(np.arange(80), 5)
    return pd.DataFrame(
        {
            "Row": np.arange(400),
            "Fragment": [f"F{owner}" for owner in owners],
            "Agent": random.choice(["hominin", "hyena"], 80)[owners],
            "Length": random.uniform(40, 200, 80)[owners],
            "Width": random.uniform(10, 40, 80)[owners],
            "Angle": random.uniform(20, 160, 400),
            "Plane": random.choice(["oblique", "longitudinal"], 400),
        }
    )


def test_only_the_wrong_protocols_learn_from_noise():
    table = fr.random_data_experiment(PROTOCOLS, ["knn", "lda"], copies=10, trials=30, n_jobs=1)
    scores = table.set_index(["protocol", "classifier"])["accuracy"]
    assert scores["split_by_fragment"].tolist() == pytest.approx([50, 50], abs=3.5)
    assert scores["wrong_split_by_break"].tolist() == pytest.approx([100, 65.1], abs=2)
    assert scores["wrong_bootstrap_then_split", "knn"] > 99


def test_a_wrong_protocol_must_be_asked_for_by_that_name():
    assert (
        fr.random_data_experiment(classifiers=["lda"], trials=1)["protocol"].item()
        == "split_by_fragment"
    )
    with pytest.raises(RemorphError, match="wrong_split_by_break"):
        fr.random_data_experiment(["split_by_break"])


def test_the_moclan_runs_match_the_published_ones(shared):
    ours = fr.rerun_with_wrong_protocols(
        fr.recording_sheet("moclan").table, list(PUBLISHED_NAMES), repeats=3, n_jobs=1
    ).set_index(["run", "classifier"])["accuracy"]
    blocks = (shared / "expected" / "published_moclan.csv").read_text().split("Test: ")[1:]
    assert len(blocks) == 4
    for block in blocks:
        heading, _, *rows = (line.split(",") for line in block.strip().splitlines())
        published = {name: float(accuracy) for name, accuracy, _ in rows}
        for name, theirs in PUBLISHED_NAMES.items():
            assert ours[PUBLISHED_RUNS[heading[0]], name] == pytest.approx(
                published[theirs], abs=1.5
            )


def test_the_audit_finds_what_the_paper_found_in_moclan(shared):
    audit = fr.audit_columns(fr.recording_sheet("moclan").table).set_index("column")
    assert list(audit.query("corrupted != ''").index) == ["Epiphysis", "Notch_a", "Notch_c"]
    assert audit.loc["Epiphysis", "corrupted"].startswith(f"{264 + 78 + 37} cells")
    redundant = audit.query("follows_from != ''")["follows_from"].to_dict()
    assert redundant == {"Interval(length)": "Length(mm)", "Type_of_angle": "Angle"}


def test_audit_of_a_users_file(noise, tmp_path):
    noise.loc[7, ["Angle", "Plane"]] = noise.loc[6, ["Angle", "Plane"]]
    noise.loc[20, ["Angle", "Plane"]] = None
    noise.loc[30, "Plane"] = "transverse"  # unseen in training whenever it is tested
    noise["Tool"] = noise["Agent"].map({"hominin": "stone", "hyena": "teeth"})
    noise.to_csv(tmp_path / "own.csv", index=False, sep=";", decimal=",")
    table = fr.labelled_table(tmp_path / "own.csv")
    assert fr.duplicate_rows(table) == [[8, 9]]
    audit = fr.audit_columns(table).set_index("column")
    assert list(audit.query("constant_in_group").index) == ["Length", "Width", "Tool"]
    assert list(audit.query("left_out != ''").index) == ["Row", "Tool"]
    assert audit.loc["Angle", "empty"] == 1
    by_row, by_group = fr.compare_splits(table, ["random_forest"], repeats=5, n_jobs=1)["accuracy"]
    assert by_row > 75 and by_group < 62


def test_a_group_with_two_labels_is_named(noise):
    noise.loc[:4, "Agent"] = ["hominin"] * 4 + ["hyena"]
    assert fr.mixed_groups(fr.labelled_table(noise)) == {"F0": [2, 3, 4, 5, 6]}


@pytest.mark.parametrize(
    ("rows", "column", "value", "message"),
    [
        (slice(None), "Agent", "hyena", "needs two classes"),
        (3, "Agent", None, "line 5: Agent is empty"),
        (3, "Agent", "hyaena", "line 5: no other row"),
        (3, "Fragment", "", "line 5: Fragment is empty"),
    ],
)
def test_faults_name_their_lines(noise, rows, column, value, message):
    noise.loc[rows, column] = value
    with pytest.raises(RemorphError, match=message):
        fr.labelled_table(noise)


def audited(frame, **names):
    return fr.audit_table(fr.labelled_table(frame, **names), classifiers=["knn"], n_jobs=1)


def test_a_sound_table_passes_with_the_score_of_its_groups(noise):
    noise["Angle"] += 40 * (noise["Agent"] == "hyena")
    audit = audited(noise.rename(columns={"Fragment": "Specimen ID"}))
    assert not audit.leaks and "Report the first" in audit.verdict()
    columns = audit.columns.set_index("column")
    assert columns.loc["Length", "alone_by_row"] > 95 > 65 > columns.loc["Length", "alone_by_group"]


@pytest.mark.parametrize("repeats", [0, 20])
def test_a_group_that_differs_on_nearly_every_row_is_no_group(noise, repeats):
    noise["Fragment"] = [f"B{row // 2 if row < repeats else row}" for row in range(400)]
    audit = audited(noise)
    assert audit.verdict().startswith("Do not report") and "Length, Width" in audit.verdict()
    assert ("split_by_group" in set(audit.splits["split"])) == bool(repeats)


@pytest.mark.parametrize("heading", ["Catalogue No.", "Inv"])
@pytest.mark.parametrize("strays", [0, 2])
def test_a_catalogue_number_in_order_of_class_is_never_approved(noise, heading, strays):
    order = noise.sort_values("Agent", kind="stable")["Fragment"].unique()
    order = np.roll(order, strays)
    noise[heading] = noise["Fragment"].map(dict(zip(order, range(1000, 1560, 7), strict=True)))
    audit = audited(noise)
    assert audit.columns.set_index("column").loc[heading, "alone_by_group"] > 85
    left_out = heading in audit.notes[0] and audit.splits["accuracy"].iloc[-1] < 65
    assert left_out or f"{heading} alone scores" in audit.verdict()


def test_a_higher_grouping_among_the_features_is_named(noise):
    session = noise["Fragment"].str[1:].astype(int) // 8
    noise["Agent"] = np.where(session % 2, "hominin", "hyena")
    noise["Session"] = "day " + session.astype(str)
    assert "Rows with the same Session" in audited(noise).verdict()
