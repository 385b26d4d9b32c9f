"""Work gives one result however it is shared out, and never forks beside a thread."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import firedata
from firedata.runtime import parallel, processes
from painting import SAMPLES, digests


def where(item):
    return item, os.getpid(), os.getcwd()


@pytest.fixture
def no_fork(monkeypatch):
    """As on Windows and macOS, with processes used for even the least work."""
    monkeypatch.setattr(processes, "can_fork", lambda: False)
    monkeypatch.setattr(parallel, "_BATCHES", dict.fromkeys(parallel._BATCHES, (2, 8)))
    monkeypatch.setattr(
        parallel, "_LEAST_FOR_PROCESSES", dict.fromkeys(("python", "mixed"), (2, 2))
    )
    monkeypatch.delattr(os, "fork", raising=False)


def test_without_fork_python_work_still_runs_in_other_processes(no_fork):
    with firedata.configure(workers=2):
        items, pids, folders = zip(
            *parallel.parallel_map(where, range(99), "", bound="python"), strict=True
        )
    assert (items, set(folders)) == (tuple(range(99)), {os.getcwd()})
    assert os.getpid() not in pids


def test_without_fork_a_recipe_gives_the_same_version(no_fork):
    with firedata.configure(workers=1):
        alone = firedata.run("demo", "alone", {"size": 160}, store="one")
    with firedata.configure(workers=2):
        shared = firedata.run("demo", "shared", {"size": 160}, store="two")
        firedata.convert("shared", "again")
    assert alone.version.id == shared.version.id
    assert digests("alone/images") == digests("again/images")


def test_there_is_no_fork_beside_a_thread():
    stop = threading.Event()
    threading.Thread(target=stop.wait).start()
    try:
        assert not processes.can_fork()
    finally:
        stop.set()


@pytest.mark.parametrize("threads", [0, 1])
def test_a_script_needs_no_main_guard(threads):
    Path("script.py").write_text(
        "import threading, time, firedata\n"
        f"for _ in range({threads}):\n"
        "    threading.Thread(target=time.sleep, args=[99], daemon=True).start()\n"
        "print('once')\n"
        f"data = firedata.read({str(SAMPLES / 'forest')!r})\n"
        "with firedata.configure(workers=2):\n"
        "    print(len(firedata.synth(data, count=250, size=128)))\n"
    )
    done = subprocess.run(
        [sys.executable, "-W", "always", "script.py"], capture_output=True, text=True
    )
    assert (done.stdout.split(), "fork" in done.stderr) == (["once", "300"], False)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_numpys_threads_allow_a_fork_and_opencvs_do_not():
    script = (
        "import cv2, numpy; from firedata.runtime.processes import can_fork; print(can_fork());"
        "cv2.setNumThreads(2); cv2.resize(numpy.zeros((999, 999, 3), 'uint8'), (2000, 2000));"
        "print(can_fork())"
    )
    threads = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, env=threads)
    assert (done.stdout.split(), done.stderr) == ([b"True", b"False"], b"")
