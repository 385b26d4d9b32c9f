"""Kill a run, fill its disk and race it: every earlier version stays whole."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import firedata
from painting import FIRE, FIREDATA, dataset, digests

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

RECIPE = "read: {source: src}\nsteps: [{augment: {flip: 2, mosaic4: 2, size: 64}}]\n"
RUN = ["run", "r.yaml", "-o", "out", "--overwrite", "--workers", "1"]

# Does something to the process just before its n-th change to the file system.
SABOTEUR = """
import errno, os, signal, sys
import firedata.pipeline.running
from firedata.cli import main

action, due = sys.argv.pop(1), int(sys.argv.pop(1))
here, count = os.getcwd(), 0

def hook(event, args):
    global count
    writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
    if (writes or event in ("os.rename", "os.mkdir")) and str(args[0]).startswith(here):
        count += 1
        if action == "full" and count >= due and not str(args[0]).endswith(".lock"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), args[0])
        if action.isdigit() and count == due:
            os.kill(os.getpid(), int(action))

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it ignored.
sys.addaudithook(hook)
try:
    main()
finally:
    print(count)
"""


def sabotaged(action, due, *more):
    command = [sys.executable, "-c", SABOTEUR, str(action), str(due), *RUN, *more]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def earlier():
    """A store with one version, its output, and a recipe."""
    firedata.write(dataset({name: [FIRE] for name in "abcd"}), "src")
    Path("r.yaml").write_text(RECIPE)
    return firedata.run("r.yaml", "out", {"seed": 1}).version


def assert_sound(earlier):
    assert not firedata.verify().damage
    assert earlier in firedata.log()
    if Path("out").exists():
        assert len(firedata.read("out")) == 8
        assert Path("out/report.html").read_text().endswith("</html>")


@pytest.mark.parametrize(
    ("action", "points"), [(int(signal.SIGKILL), 24), (int(signal.SIGINT), 6), ("full", 8)]
)
def test_a_run_stopped_at_any_point_harms_nothing_and_the_next_carries_on(earlier, action, points):
    shutil.copytree(".firedata", "pristine")
    changes = int(sabotaged("none", 0).stdout.split()[-1])
    expected = firedata.log()[0].id, digests("out/images")
    for due in {1 + (changes - 3) * n // (points - 1) for n in range(points)}:
        shutil.rmtree(".firedata")
        shutil.copytree("pristine", ".firedata")
        stopped = sabotaged(action, due)
        assert stopped.returncode
        assert "Traceback" not in stopped.stderr
        assert action != "full" or "No space left" in stopped.stderr
        assert_sound(earlier)
        done = firedata.run("r.yaml", "out", overwrite=True)
        assert (done.version.id, digests("out/images")) == expected
        assert not list(Path().rglob(".firedata-job-*"))


def test_a_file_that_the_system_cuts_short_harms_nothing(earlier):
    import resource

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    done = subprocess.run([*FIREDATA, *RUN], preexec_fn=limit, capture_output=True, text=True)
    assert (done.returncode, "File too large" in done.stderr) == (1, True)
    assert_sound(earlier)
    assert firedata.log() == [earlier]


@pytest.mark.parametrize("fresh", [False, True])
def test_runs_that_race_each_other_and_gc_all_end_well(earlier, fresh):
    store = "new-store" if fresh else ".firedata"
    runs = [
        subprocess.Popen([*FIREDATA, "run", "r.yaml", "-o", out, "--seed", seed, "--store", store])
        for out, seed in (("x", "2"), ("y", "2"), ("z", "3"))
    ]
    while any(run.poll() is None for run in runs):
        if Path(store, "store.json").exists():
            firedata.gc(store)
    assert [run.returncode for run in runs] == [0, 0, 0]
    assert firedata.verify(store)[::2] == (3 - fresh, [])
    assert digests("x/images") == digests("y/images")


def test_of_two_runs_into_one_folder_one_wins_whole(earlier):
    command = [*FIREDATA, "run", "r.yaml", "-o", "same", "--seed"]
    runs = [subprocess.Popen([*command, seed], stderr=subprocess.PIPE) for seed in "23"]
    assert not any(b"Traceback" in run.communicate()[1] for run in runs)
    assert sorted(run.returncode for run in runs) == [0, 1]
    assert len(firedata.read("same")) == 8
    assert_sound(earlier)
