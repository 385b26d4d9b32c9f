"""Time a whole process, and watch the memory of it and its children."""

import os
import select
import shutil
import subprocess
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def timed(command, out=None, repeats=1):
    """The fastest of some runs. `out` is removed before each, and dirty pages are flushed."""
    return min(_once(list(map(str, command)), out) for _ in range(repeats))


def _once(command, out):
    if out:
        shutil.rmtree(out, ignore_errors=True)
    os.sync()
    with open("output.log", "w+") as log:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=log, stderr=subprocess.STDOUT)
        ended = os.pidfd_open(process.pid)
        while not select.select([ended], [], [], 0.25)[0]:
            with suppress(psutil.Error):
                # Counts the pages that forked workers share more than once, and so errs high.
                peak = max(
                    peak, sum(p.memory_info().rss for p in [process, *process.children(True)])
                )
        seconds = time.perf_counter() - start
        os.close(ended)
        log.seek(0)
        if process.wait():
            raise RuntimeError(f"{' '.join(command)} failed:\n{log.read()[-2000:]}")
        return Timing(seconds, peak / 1e6, log.read())
