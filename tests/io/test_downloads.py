"""Downloads, against a server on loopback."""

import hashlib
import socket
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from remorph_nb import RemorphError, downloads, load_dataset
from remorph_nb.datasets import open_landmarks

NAME, CONTENT = "bats/wing.csv", b"x,y\n1,2\n"


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """No local copies, and a host that is a loopback port on which nothing listens."""
    monkeypatch.delenv("REMORPH_DATA")
    monkeypatch.setenv("REMORPH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    remote = downloads.Remote("owner/commit", hashlib.sha256(CONTENT).hexdigest())
    monkeypatch.setitem(downloads.FILES, NAME, remote)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(downloads, "HOST", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield


@pytest.fixture
def served(monkeypatch, save, tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(downloads, "HOST", f"http://127.0.0.1:{server.server_port}")
        yield save(CONTENT, "site/owner/commit/wing.csv")
        server.shutdown()


def test_a_file_is_downloaded_once(served):
    assert downloads.fetch(NAME).read_bytes() == CONTENT
    served.unlink()
    assert downloads.fetch(NAME).read_bytes() == CONTENT


def test_a_changed_download_is_refused_and_not_kept(served, tmp_path):
    served.write_bytes(b"other")
    with pytest.raises(RemorphError, match="SHA-256"):
        downloads.fetch(NAME)
    assert not list((tmp_path / "cache").rglob("*.csv"))


def test_offline_the_message_names_file_address_and_variable():
    with pytest.raises(RemorphError) as raised:
        load_dataset("bat_femur")
    name = "femur_array_nov_08_2023.RData"
    commit = "86f925db52fa670806422bedc10b4b8d3255d455"
    for part in (f"bats/{name}", f"{downloads.HOST}/aorkney/Bats_n_Birds/{commit}/{name}"):
        assert part in str(raised.value)
    assert "REMORPH_DATA" in str(raised.value)


def test_a_local_copy_is_used_and_checked(monkeypatch, save, tmp_path):
    monkeypatch.setenv("REMORPH_DATA", str(tmp_path))
    copy = save(CONTENT, NAME)
    assert downloads.fetch(NAME) == copy
    copy.write_bytes(b"edited")
    with pytest.raises(RemorphError, match="not the published file"):
        downloads.fetch(NAME)


def test_every_checksum_fits_its_real_file(shared, monkeypatch):
    monkeypatch.setenv("REMORPH_DATA", str(shared / "data"))
    for name in downloads.FILES.keys() - {NAME}:
        assert downloads.fetch(name) == shared / "data" / name


def test_mistyped_names_get_a_suggestion():
    for load in (load_dataset, open_landmarks):
        with pytest.raises(RemorphError, match="Did you mean 'bat_femur'"):
            load("bat_femor")
