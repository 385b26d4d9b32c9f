import re
import shlex
from pathlib import Path

import pytest
import yaml

from painting import SAMPLES

HEAD = "[convolutional]\nfilters=255\nactivation=mish\n[yolo]\nmask=0\n"


def commands(cli, *words):
    found = cli("run", "demo", "-o", "out", "--set", "size=128", *words, "--json")["train"]
    return {
        name.split(",")[0]: shlex.split(lines.splitlines()[-1]) for name, lines in found.items()
    }


def test_trainers_start_from_weights_and_skip_the_augmentation_already_done(cli):
    Path("m.yaml").write_text("nc: 80\nwidth_multiple: 0.75\nanchors:\n  - [1,1]\n")
    found = commands(cli, "--set", "write.model=m.yaml")
    assert {"model=yolov5nu.pt", "mosaic=0", "fliplr=0"} <= set(found["Ultralytics"])
    options = dict(zip(found["YOLOv5"][::2], found["YOLOv5"][1::2], strict=False))
    values = yaml.safe_load(Path(options["--hyp"]).read_text())
    assert options["--weights"] == "yolov5m.pt"
    assert (values["mosaic"], values["fliplr"], values["scale"]) == (0, 0, 0.5)


def test_a_trainer_keeps_the_augmentation_that_the_dataset_lacks(cli):
    found = commands(cli, "--set", "augment.mosaic4=0", "--set", "augment.mosaic6=0")
    assert [word for word in found["Ultralytics"] if word.endswith("=0")] == ["fliplr=0"]


@pytest.mark.parametrize("letter_box", [0, 1])
def test_darknet_gets_weights_a_schedule_and_the_anchors_that_fit_its_scaling(cli, letter_box):
    net = f"[net]\nmax_batches = 500500\nsteps=400000\nmosaic=1\nletter_box={letter_box}\n"
    Path("m.cfg").write_text(net + "[convolutional]\n" * 50 + HEAD * 3)
    found = commands(cli, "--to", "darknet", "--set", "write.model=m.cfg")
    assert found["Darknet"][-1] == "yolov4.conv.137"
    values = dict(re.findall(r"(?m)^(\w+) ?= ?(.*)", Path("out/m.cfg").read_text()))
    assert [values[k] for k in ("max_batches", "steps", "mosaic", "flip")] == [
        "6000",
        "4800,5400",
        "0",
        "0",
    ]
    assert (values["anchors"] == Path("out/yolo_anchors.txt").read_text().strip()) == letter_box


def test_darknet_refuses_a_size_that_32_does_not_divide(cli):
    Path("m.cfg").write_text("[net]\n" + HEAD * 3)
    words = "anchors", SAMPLES / "forest", "--size", 600, "--model", "m.cfg", "-o", "out"
    assert "32 divides" in cli(*words, code=1)
