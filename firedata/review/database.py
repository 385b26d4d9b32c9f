"""Import FiftyOne with usage tracking off, and with a MongoDB to talk to."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from filelock import FileLock

from firedata.core.errors import FiredataError

LOOPBACK = "127.0.0.1"

_START_SECONDS = 30


@cache
def fiftyone() -> Any:
    """The `fiftyone` module, ready for use."""
    if find_spec("fiftyone") is None:
        raise FiredataError(
            "Viewing needs FiftyOne. Install firedata with its `view` extra, as in "
            '`uv pip install ".[view]"` in the checkout.'
        )
    import fiftyone as fo
    from fiftyone.core.config import locate_config
    from fiftyone.core.service import DatabaseService, ServiceExecutableNotFound

    file = Path(locate_config())
    chosen = json.loads(file.read_bytes()) if file.is_file() else {}
    if "FIFTYONE_DO_NOT_TRACK" not in os.environ and "do_not_track" not in chosen:
        os.environ["FIFTYONE_DO_NOT_TRACK"] = "true"
        fo.config.do_not_track = True
    if not fo.config.database_uri:
        try:
            DatabaseService.find_mongod()
        except ServiceExecutableNotFound:
            port = _mongod(Path(f"{fo.config.database_dir}-firedata"))
            # The App's server is another process, and reads the environment.
            fo.config.database_uri = f"mongodb://{LOOPBACK}:{port}/?journal=true"
            os.environ["FIFTYONE_DATABASE_URI"] = fo.config.database_uri
    return fo


def _mongod(folder: Path) -> int:
    """The port of a `mongod` on `folder`: one that another viewer started, or else a new one."""
    program = shutil.which("mongod")
    if program is None:
        raise FiredataError(
            "FiftyOne needs MongoDB, and came without it on this system. Put `mongod` on PATH, as "
            "with `conda install -c conda-forge mongodb`, or set FIFTYONE_DATABASE_URI to a "
            "running server."
        )
    import fcntl  # FiftyOne has its own MongoDB wherever this is lacking.

    folder.mkdir(parents=True, exist_ok=True)
    fcntl.flock(os.open(folder / "users", os.O_CREAT | os.O_RDWR), fcntl.LOCK_SH)
    with FileLock(folder / "starting"):
        with suppress(OSError, ValueError):
            port = int((folder / "port").read_text())
            if (folder / "mongod.lock").read_text() and _answers(port):
                return port
        return _started(program, folder)


def _started(program: str, folder: Path) -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        port, log = int(probe.getsockname()[1]), folder / "mongod.log"
    options = {"--dbpath": folder, "--logpath": log, "--bind_ip": LOOPBACK, "--port": port}
    words = [str(word) for pair in options.items() for word in pair]
    keeper = [
        sys.executable,
        "-I",
        str(Path(__file__).with_name("keeper.py")),
        str(folder / "users"),
    ]
    # In a session of its own, Ctrl-C does not stop it before the decisions are saved.
    subprocess.Popen(
        [*keeper, program, "--logappend", "--nounixsocket", *words],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    deadline = time.monotonic() + _START_SECONDS
    while not _answers(port):
        if time.monotonic() > deadline:
            raise FiredataError(f"{program} did not start. Its log is {log}.")
        time.sleep(0.1)
    (folder / "port").write_text(str(port))
    return port


def own_folder() -> Path:
    """Where firedata keeps its files among FiftyOne's."""
    folder = Path(fiftyone().config.default_dataset_dir, "firedata").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _answers(port: int) -> bool:
    with suppress(OSError), socket.create_connection((LOOPBACK, port), 1):
        return True
    return False
