"""Public datasets, in the folder that FIREDATA_SHARED names."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import firedata
from painting import FIREDATA, kinds_of


@pytest.mark.parametrize("folder", ["cases", "exports"])
def test_every_untidy_case_comes_out_right(shared, folder):
    command = " ".join([*FIREDATA, "convert {src} -o {out} --to yolo"])
    check = [sys.executable, shared / "check_cases.py", shared / folder, "--command", command]
    done = subprocess.run(check, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("name", "images", "boxes"),
    [
        ("wildfire-voc", 766, 1249),
        ("tower-smoke-voc", 744, 744),
        ("cctv-yolo", 979, 1077),
        ("smoke-labelme", 143, 160),
        ("flame-masks/dataset", 595, 1316),
    ],
)
def test_each_set_converts_with_no_flag_and_every_box_is_accounted_for(shared, name, images, boxes):
    data = firedata.convert(shared / "data" / name, "out")
    left_out = sum(kind in ("repeated-box", "empty-box") for kind in kinds_of(data))
    again = firedata.read("out")
    assert (len(again), sum(len(s.boxes) for s in again.samples) + left_out) == (images, boxes)


def test_every_version_of_labelme(shared):
    assert len(firedata.convert(shared / "data/labelme-versions", "out")) == 26


def test_audit_finds_the_leak_in_a_roboflow_export_and_split_removes_it(shared):
    data = firedata.read(shared / "data/cctv-yolo")
    assert len(firedata.audit(data).leaks) >= 83
    assert not firedata.audit(firedata.split(data, reshuffle=True)).leaks
    assert not firedata.audit(firedata.split(data, keep_test=True)).leaks
    assert "costly-test" in kinds_of(firedata.split(data))


def test_tower_views_stay_apart_and_their_frames_are_no_copies(shared):
    found = firedata.audit(firedata.read(shared / "data/tower-smoke-voc"))
    assert 14 <= found.scenes <= 20
    assert sum(len(group) - 1 for group in found.duplicate_groups) < 10


@pytest.mark.parametrize(("name", "least"), [("tower-smoke-voc", 0.741), ("wildfire-voc", 0.668)])
def test_anchors_match_a_long_search(shared, name, least):
    assert firedata.anchors(firedata.read(shared / "data" / name)).mean_iou >= least


def test_iffdm_on_wildfire_photos(shared):
    settings = {"source": shared / "data/wildfire-voc", "backgrounds": shared / "data/backgrounds"}
    counts = firedata.run("iffdm", "out", settings).data.counts()
    assert [part.origins["real"] for part in counts.values()] == [620, 69, 77]


def test_every_known_fault_stays_mended(shared):
    shutil.copytree(shared / "faults", "faults")
    tools = {"FIREDATA": str(Path(sys.executable).with_name("firedata")), "PYTHON": sys.executable}
    command = ["bash", shared / "check_faults.sh", "faults"]
    done = subprocess.run(command, env=os.environ | tools, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
