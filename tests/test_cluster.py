import subprocess
import sys
import time
from pathlib import Path

import pytest

import firedata

SETTINGS = {"augment.mosaic4": 300, "size": 256}


@pytest.fixture
def cluster():
    """The address of a scheduler on loopback, and its two worker processes."""
    distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")

    def start(program, *words):
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", "--host", "127.0.0.1"]
        command += ["--scheduler-file", "cluster.json", "--dashboard-address", "127.0.0.1:0"]
        return subprocess.Popen([*command, "--no-dashboard", *words], stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0")]
    processes += [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
    try:
        with distributed.Client(scheduler_file="cluster.json", set_as_default=False) as client:
            client.wait_for_workers(2, 60)
            yield client.scheduler.address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_version_even_if_a_worker_dies(cluster, monkeypatch):
    address, workers = cluster
    local = firedata.run("demo", "local", SETTINGS, store="local-store")

    def kill_midway(label, done, total):
        if label == "Making mosaic4" and done > total / 4:
            workers[0].kill()

    # Were any image made in this process, the run would fail.
    monkeypatch.setattr("firedata.imaging.generating.save_jpeg", None)
    with firedata.configure(scheduler=address, progress=kill_midway):
        remote = firedata.run("demo", "remote", SETTINGS)
    assert remote.version.id == local.version.id
    time.sleep(0.1)
    assert [worker.poll() is None for worker in workers] == [False, True]
    assert Path("remote/report.html").is_file()


def test_the_flag_reaches_the_cluster(cluster, cli, monkeypatch):
    monkeypatch.setattr("firedata.imaging.generating.save_jpeg", None)
    assert cli("run", "demo", "--scheduler", cluster[0], "--json")["images"] == 120
