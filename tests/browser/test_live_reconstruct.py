import json
import re
import urllib.error
import urllib.request
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

import remorph_nb as rm


def test_the_server_is_private_and_opens_on_the_start_page(server, page):
    assert server["hostname"] == "localhost"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="403"):
        direct.open(server["url"] + "api/contents")
    page.goto(f"{server['url']}?token={server['token']}")
    page.get_by_role("link", name="2 Reconstruct").click()
    expect(page.get_by_role("heading", name="Complete a broken bone")).to_be_visible()


def test_breaking_uploading_and_downloading(live, tmp_path):
    bones = rm.load_dataset("simulated_femur")
    rm.write_landmarks(bones[::12], tmp_path / "known.tps")
    notebook = live("2_reconstruct.ipynb", reference=str(tmp_path / "known.tps"), method="tps")
    notebook.shows("20 rings of 8 points")
    notebook.type("Semilandmarks", "none")
    notebook.shows("Every point was counted as placed")
    notebook.type("Remove landmarks", "1-19")
    notebook.shows("We estimated 19 missing landmarks on 1 specimen by a thin-plate spline")
    notebook.click_a_point("estimated of")
    notebook.shows(re.compile(r"(18|20) estimated of 200"))

    notebook.type("Cut off a share", "0.5")
    expect(notebook.control("Remove landmarks").locator("input")).to_have_value("")
    notebook.shows("Download the supplement")
    notebook.type("Remove landmarks", "999")
    notebook.shows("There is no landmark 999")
    notebook.hides("Download the supplement")

    truth, fossils = bones[1:3], tmp_path / "finds.tps"
    rm.write_landmarks(truth.without("1-5"), fossils)
    notebook.upload("Fossils", fossils)
    notebook.shows("We estimated 10 missing landmarks on 2 specimens")
    notebook.hides("on purpose")
    notebook.settle()
    with zipfile.ZipFile(notebook.download("Download the supplement")) as archive:
        archive.extractall(tmp_path / "supplement")
    completed = rm.read_landmarks(tmp_path / "supplement/completed/completed.tps")
    np.testing.assert_allclose(completed.coords, truth.coords, atol=15)
    settings = json.loads((tmp_path / "supplement/settings.json").read_text())
    assert (settings["fossils"], settings["semilandmarks"]) == ("finds.tps", "none")

    (tmp_path / "broken.tps").write_text("LM3=200\n1 2 3\n")
    notebook.upload("Fossils", tmp_path / "broken.tps")
    notebook.shows(re.compile(r"^broken\.tps"))
    notebook.hides("Download the supplement")
    notebook.hides("We estimated")


def test_an_upload_of_100_megabytes_arrives(live, tmp_path):
    bones = rm.load_dataset("simulated_femur")[:7]
    path = tmp_path / "large.tps"
    rm.write_landmarks(bones, path)
    with path.open("a") as file:
        file.writelines(" " * 9999 + "\n" for _ in range(10_500))
    notebook = live("2_reconstruct.ipynb")
    notebook.upload("Reference", path)
    notebook.shows("7 specimens, 200 landmarks")
