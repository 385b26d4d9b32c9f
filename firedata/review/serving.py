"""Serve the FiftyOne App until the user stops it."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError, check_range
from firedata.review.database import LOOPBACK, fiftyone
from firedata.review.loading import to_fiftyone
from firedata.review.tags import save_rejects
from firedata.runtime.outputs import StrPath, check_output_file

_SAVE_EVERY_SECONDS = 2
_GRACE_SECONDS = 2


def view(
    data: Dataset,
    *,
    name: str | None = None,
    predictions: Sequence[StrPath] = (),
    rejects: StrPath = "rejects.json",
    port: int = 5151,
    browser: bool = True,
    ready: Callable[[str], None] = print,
) -> int:
    """Open the App on loopback, and block until Ctrl-C. `ready` is given its address.

    What the reviewer tags `reject` is saved to `rejects` as they work. Returns its length.
    """
    check_range("--port", port, 1, 65535)
    check_output_file(rejects, data.inputs, ".json")
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise FiredataError(f"Port {port} cannot be used: {error}. Pass another --port.") from None
    dataset = to_fiftyone(data, name, predictions=predictions, rejects=rejects)
    # A remote session opens no browser, and would explain how to reach it from another machine.
    logging.getLogger("fiftyone").setLevel(logging.ERROR)
    session = fiftyone().launch_app(dataset, port=port, address=LOOPBACK, remote=True, auto=False)
    try:
        if browser:
            import webbrowser

            webbrowser.open(f"http://{LOOPBACK}:{port}")
        with suppress(KeyboardInterrupt):
            ready(f"http://{LOOPBACK}:{port}")
            while True:
                time.sleep(_SAVE_EVERY_SECONDS)
                save_rejects(dataset, rejects)
        return save_rejects(dataset, rejects)
    finally:
        _close(session, port)


def _close(session: Any, port: int) -> None:
    """End the session, and the App's server with it.

    Once a browser has connected, that server outlives the SIGTERM that FiftyOne sends it and waits
    for. It holds no data, so it is killed after a grace period.
    """
    import psutil

    def kill_server() -> None:
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if ("--port", str(port)) in pairwise(child.cmdline()):
                    child.kill()

    timer = threading.Timer(_GRACE_SECONDS, kill_server)
    timer.start()
    try:
        session.close()
    finally:
        timer.cancel()
