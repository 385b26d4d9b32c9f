"""Import FiftyOne with usage tracking off, and with a MongoDB to talk to."""

import atexit
import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from firedata.core.errors import FiredataError

LOOPBACK = "127.0.0.1"

_START_SECONDS = 60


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
            fo.config.database_uri = f"mongodb://{LOOPBACK}:{port}"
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
    folder.mkdir(parents=True, exist_ok=True)
    port_file, log = folder / "port", folder / "mongod.log"
    with suppress(OSError, ValueError):
        port = int(port_file.read_text())
        if (folder / "mongod.lock").read_text() and _answers(port):
            return port
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = int(probe.getsockname()[1])
    options = {"--dbpath": folder, "--logpath": log, "--bind_ip": LOOPBACK, "--port": port}
    command = [program, "--logappend", *(str(word) for pair in options.items() for word in pair)]
    command += ["--nounixsocket"] if os.name == "posix" else []
    # In a session of its own, Ctrl-C does not stop it before the tags are saved.
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    )
    atexit.register(process.wait)
    atexit.register(process.terminate)
    deadline = time.monotonic() + _START_SECONDS
    while not _answers(port):
        if process.poll() is not None or time.monotonic() > deadline:
            raise FiredataError(f"{program} did not start. Its log is {log}.")
        time.sleep(0.1)
    port_file.write_text(str(port))
    return port


def _answers(port: int) -> bool:
    with suppress(OSError), socket.create_connection((LOOPBACK, port), 1):
        return True
    return False
