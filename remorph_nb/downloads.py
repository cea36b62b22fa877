"""Real data sets: fetched once from a pinned address, and checked against their SHA-256."""

import os
from pathlib import Path
from typing import NamedTuple

import pooch

from remorph_nb.errors import RemorphError, unknown

HOST = "https://raw.githubusercontent.com"
TIMEOUT = 20  # seconds without an answer

_BATS = "aorkney/Bats_n_Birds/86f925db52fa670806422bedc10b4b8d3255d455"
_FRAGMENTS = "jwcalder/MachineLearningAMAAZE/29e0bcd4474bbf31f2733f6ab6e795c12a452d5e"
_TOOLS = "jwcalder/AMAAZETools/bc7a81005779896e3f75400ec9754a6d88671cfc"


class Remote(NamedTuple):
    """The folder on `HOST` that holds a file, and the file's checksum."""

    folder: str
    sha256: str


FILES = {
    "bats/femur_array_nov_08_2023.RData": Remote(
        _BATS, "7a214589a5a3ef03b0f511cfcb56e53ecc879d1add272af3c45f4f49e1e0c844"
    ),
    "bats/humerus_array_nov_08_2023.RData": Remote(
        _BATS, "49741ae21105d4044d3e65baade8abd2a29060bc6a60f28fa7b31d1db3390992"
    ),
    "bats/Bat_CT_process_list_Andrew_only_upload_copy.csv": Remote(
        _BATS, "d829a6a3bd8019833a0e41a27537020244ddab6407c86b525f74ed146e49f1a2"
    ),
    "amaaze/break_level_ml.csv": Remote(
        f"{_FRAGMENTS}/data", "6f761e62dc66b534387614651643a362529df57a6d84e5d6acaebdb7ac8eaecd"
    ),
    "amaaze/frag_level_ml.csv": Remote(
        f"{_FRAGMENTS}/data", "bc4ae241e81a71cf1c13559f891f24b3cdb385e543d92f107296bd931fe06e4b"
    ),
    "amaaze/moclan.csv": Remote(
        f"{_FRAGMENTS}/data", "1806093b7e087e081db70628d1ec3d4b0503e96441e89535d091bbd43803327e"
    ),
    "amaaze/manual_break_level.csv": Remote(
        f"{_FRAGMENTS}/preprocessing",
        "88b6aa952c4cfd572ce57afe25f2a66daea8339fde29f2a13e66d66a6ad3bd5c",
    ),
    "amaaze/mesh_stats.csv": Remote(
        f"{_FRAGMENTS}/preprocessing",
        "4f3d0b1b59f4ed9a5c7fd6ba4728e5ca4d98c8256df865791bb040339ed513de",
    ),
    "amaaze/frag_data.csv": Remote(
        f"{_FRAGMENTS}/preprocessing",
        "33a2faad185c20f05bd9c52f8f98f0db5d896cfa5f95c64ed1ba9f151bb8fd83",
    ),
    "amaaze/sample_mesh.ply": Remote(
        f"{_TOOLS}/examples", "ac99b55d310a93971d2613bf34db77f7a9f1ead26821f647b6fa6a3b66cbaac4"
    ),
}


def fetch(relative: str) -> Path:
    """The local path of a data file such as ``"amaaze/moclan.csv"``, downloaded if need be.

    A copy in the folder that ``REMORPH_DATA`` names is used first; that folder is never written
    to. Downloads go to ``REMORPH_CACHE``, or else to the user's cache folder.
    """
    if relative not in FILES:
        raise unknown("data file", relative, FILES)
    remote, name = FILES[relative], Path(relative).name
    address = f"{HOST}/{remote.folder}/{name}"
    folder = os.environ.get("REMORPH_DATA")
    if folder and (copy := Path(folder).expanduser() / relative).is_file():
        if pooch.file_hash(str(copy)) != remote.sha256:
            raise RemorphError(
                f"{copy} in REMORPH_DATA is not the published file: its SHA-256 differs. "
                f"Replace it with {address}."
            )
        return copy
    cache = Path(os.environ.get("REMORPH_CACHE") or pooch.os_cache("remorph-nb")) / "data"
    try:
        return Path(
            pooch.retrieve(
                address,
                remote.sha256,
                fname=name,
                path=(cache / relative).parent,
                downloader=pooch.HTTPDownloader(timeout=TIMEOUT),
            )
        )
    except (OSError, ValueError) as error:
        cause = type(error).__name__ if isinstance(error, OSError) else "its SHA-256 differs"
        raise RemorphError(
            f"Could not download {relative} ({cause}). Fetch {address} where there is a network, "
            f"save it as {relative} inside a folder, and set REMORPH_DATA to that folder."
        ) from error
