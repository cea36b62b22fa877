"""A panel on a slow computer, after a progress bar, and after the page is loaded again."""

from pathlib import Path

import nbformat
from live_notebook import LiveNotebook
from playwright.sync_api import expect

CELL = """
import time
import plotly.graph_objects as go
from remorph_nb import widgets as ui
from remorph_nb.runner import run_tasks

def wait():
    time.sleep(0.4)
    return {}

def view(size):
    run_tasks(wait, [{}] * 3, n_jobs=1, progress="Waiting")
    yield go.Figure(go.Bar(y=[size]), {"title": {"text": f"Size is {size}"}})
    yield ui.Download("Save the size", "size.txt", lambda: str(size).encode())

panel = ui.explore(view, size=ui.slider("Size", 1, 1, 9))
"""
# Whether anywidget's two seconds run out under throttling is a matter of luck. Make sure of it.
NO_PATIENCE = """{
  const timeout = AbortSignal.timeout.bind(AbortSignal);
  AbortSignal.timeout = (milliseconds) => timeout(milliseconds === 2000 ? 0 : milliseconds);
}"""


def test_figures_and_downloads_keep_up(page, server):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, Path(server["root_dir"]) / "busy.ipynb")
    page.add_init_script(NO_PATIENCE)
    gave_up = []
    page.on("pageerror", lambda error: gave_up.append("Failed to initialize" in str(error)))
    live = LiveNotebook(page, server, "busy.ipynb", run=False)
    devtools = page.context.new_cdp_session(page)
    devtools.send("Emulation.setCPUThrottlingRate", {"rate": 4})
    live.run_all()
    live.shows("Size is 1")
    live.type("Size", "2")
    live.shows("Size is 2")
    assert live.download("Save the size").read_text() == "2"
    assert any(gave_up)
    devtools.send("Emulation.setCPUThrottlingRate", {"rate": 1})

    page.evaluate("jupyterapp.commands.execute('docmanager:save')")
    page.reload()
    live.shows("Size is 2")
    live.type("Size", "3")
    live.shows("Size is 3")
    expect(page.get_by_text("model not found")).to_have_count(0)
    problems = list(page.problems)
    page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    assert problems == []
