"""Check an installed copy, away from the checkout: ``remorph report`` and ``remorph lab`` work.

Usage: ``PYTHON tools/check_install.py``, with the Python that holds the copy.
"""

import json
import os
import shutil
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from tempfile import TemporaryDirectory

REMORPH = shutil.which("remorph", path=Path(sys.executable).parent) or "remorph"


def check_report(folder: Path, name: str) -> None:
    subprocess.run([REMORPH, "report", name, "--out", name], cwd=folder, check=True)
    assert "</figure>" in (folder / name / "report.html").read_text(encoding="utf-8")


def check_lab(folder: Path) -> None:
    log = folder / "lab.log"
    with log.open("w") as file:
        lab = subprocess.Popen(
            [REMORPH, "lab", "--no-browser", "--allow-root"],
            cwd=folder,
            env=os.environ | {"JUPYTER_RUNTIME_DIR": str(folder)},
            stderr=file,
        )
    try:
        deadline = time.monotonic() + 120
        while "is running at" not in log.read_text():
            assert lab.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        server = json.loads(next(folder.glob("jpserver-*.json")).read_text())
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for page in ("lab", "api/contents/0_start.ipynb", "api/contents/workshop/README.md"):
            direct.open(f"{server['url']}{page}?token={server['token']}").close()
    finally:
        lab.terminate()
        lab.wait(30)


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        for report in ("reconstruct", "scans", "fragments"):
            check_report(Path(name), report)
        check_lab(Path(name))
    print(f"The reports and JupyterLab work on Python {sys.version.split()[0]}.")
