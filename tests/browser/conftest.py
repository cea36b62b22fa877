"""Chromium, and a JupyterLab on loopback started by ``remorph lab``."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from live_notebook import LiveNotebook, watch
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=90_000)
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false"},
}


@pytest.fixture(scope="session")
def browser():
    path = os.environ.get("REMORPH_CHROMIUM") or shutil.which("chromium")
    if not path:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("needs Chromium: put it on the PATH or set REMORPH_CHROMIUM")
    return path


@pytest.fixture
def page(browser):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=browser, args=quiet)
        page = chromium.new_page(viewport={"width": 1300, "height": 1000})
        page.set_default_timeout(90_000)
        watch(page)
        yield page
        chromium.close()


@pytest.fixture(scope="session")
def server(browser, tmp_path_factory):
    """The running server's own record of itself: address, token and folder."""
    home = tmp_path_factory.mktemp("lab")
    for plugin, settings in SETTINGS.items():
        file = home / "settings" / "@jupyterlab" / f"{plugin}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(settings))
    environment = os.environ | {
        "REMORPH_STATIC": "",
        "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTERLAB_SETTINGS_DIR": str(home / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(home / "workspaces"),
    }
    command = [
        *(sys.executable, "-m", "remorph_nb", "lab", str(home / "notebooks")),
        *("--no-browser", "--allow-root", "--expose-app-in-browser", "--LabApp.news_url=None"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    with (home / "log.txt").open("w") as log:
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
    try:
        for _ in range(600):
            if "is running at" in (home / "log.txt").read_text() or process.poll() is not None:
                break
            time.sleep(0.1)
        records = list((home / "runtime").glob("jpserver-*.json"))
        assert records, (home / "log.txt").read_text()
        yield json.loads(records[0].read_text())
    finally:
        process.terminate()
        process.wait(30)


@pytest.fixture
def live(page, server):
    """Opens a notebook in JupyterLab, with some parameters changed, and runs all its cells."""

    def run(name, **parameters):
        path = Path(server["root_dir"]) / name
        notebook = nbformat.read(path, as_version=4)
        cell = next(
            cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ())
        )
        cell.source += "".join(f"\n{key} = {value!r}" for key, value in parameters.items())
        nbformat.write(notebook, path)
        return LiveNotebook(page, server, name)

    yield run
    problems = list(page.problems)
    page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    assert problems == []
