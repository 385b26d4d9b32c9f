"""Serve the FiftyOne App until the user stops it."""

import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from firedata.core.errors import FiredataError, check_range
from firedata.review.database import LOOPBACK, fiftyone
from firedata.review.syncing import Syncer

_SAVE_EVERY_SECONDS = 0.3
_GRACE_SECONDS = 2


def check_port(port: int) -> None:
    check_range("--port", port, 1, 65535)
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise FiredataError(f"Port {port} cannot be used: {error}. Pass another --port.") from None


def serve(
    dataset: Any,
    file: Path,
    port: int,
    browser: bool,
    ready: Callable[[str], None],
    warn: Callable[[str], None],
) -> int:
    """Serve a dataset from `to_fiftyone` until Ctrl-C. Returns the number of decisions."""
    # A remote session opens no browser, and would explain how to reach it from another machine.
    logging.getLogger("fiftyone").setLevel(logging.ERROR)
    session = fiftyone().launch_app(dataset, port=port, address=LOOPBACK, remote=True, auto=False)
    syncer, trouble = Syncer(dataset, file), ""
    try:
        if browser:
            import webbrowser

            webbrowser.open(f"http://{LOOPBACK}:{port}")
        with suppress(KeyboardInterrupt):
            ready(f"http://{LOOPBACK}:{port}")
            while True:
                time.sleep(_SAVE_EVERY_SECONDS)
                try:
                    if syncer.sync():
                        session.refresh()
                    trouble = ""
                except (FiredataError, OSError) as error:
                    if trouble != (trouble := str(error)):
                        warn(f"{trouble}. What you do in the App is kept until that is mended.")
        syncer.sync()
        return len(syncer.decisions)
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
