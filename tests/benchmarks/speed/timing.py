"""Time a whole process, and watch the memory of it and its children."""

import os
import shutil
import subprocess
import threading
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def timed(command, out=None, repeats=1, cached=False):
    """The fastest of some runs, before each of which `out` is removed and dirty pages are flushed.

    The cache of analyses is emptied too, unless `cached`.
    """
    return min(_once(list(map(str, command)), out, cached) for _ in range(repeats))


def warm(folder):
    """Bring a folder into the page cache, so that the disk is not what is timed."""
    command = ["find", folder, "-type", "f", "-exec", "cat", "{}", "+"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def _proportional_bytes(pid):
    with open(f"/proc/{pid}/smaps_rollup") as lines:
        return next(int(line.split()[1]) * 1024 for line in lines if line.startswith("Pss:"))


def _once(command, out, cached):
    cache = os.environ["XDG_CACHE_HOME"] = os.path.abspath("cache")
    if not cached:
        shutil.rmtree(f"{cache}/firedata", ignore_errors=True)
    if out:
        shutil.rmtree(out, ignore_errors=True)
    os.sync()
    with open("output.log", "w+") as log:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=log, stderr=subprocess.STDOUT)
        waiter = threading.Thread(
            target=os.waitid, args=(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        )
        waiter.start()
        while waiter.join(0.5) or waiter.is_alive():
            with suppress(psutil.Error, OSError, StopIteration):
                # Forked workers share pages, which this measure counts once.
                peak = max(
                    peak,
                    sum(_proportional_bytes(p.pid) for p in [process, *process.children(True)]),
                )
        seconds = time.perf_counter() - start
        log.seek(0)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"{' '.join(command)} failed:\n{log.read()[-2000:]}")
        return Timing(seconds, max(peak, usage.ru_maxrss * 1024) / 1e6, log.read())
