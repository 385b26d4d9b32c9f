"""Run with this recipe's Python: .venv/bin/pytest test_detector.py"""

import json
import math
import shutil
import subprocess
from copy import deepcopy
from pathlib import Path

import compat  # noqa: F401
import pytest
import torch
import train
import yolov5
from network import Design, build
from parts import CBAM, SoftPool, alpha_ciou_loss
from predict import load
from torch.optim.optimizer import register_optimizer_step_post_hook
from yolov5.models.yolo import DetectionModel
from yolov5.utils import autoanchor
from yolov5.utils.dataloaders import LoadImagesAndLabels


def test_softpool_is_the_softmax_weighted_mean_of_each_window():
    x = torch.randn(1, 2, 6, 7, generator=torch.Generator().manual_seed(0)) * 60
    pooled = SoftPool(5)(x)
    for channel, row, column in [(0, 0, 0), (1, 3, 3), (1, 5, 4)]:
        window = x[0, channel, max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3].double()
        expected = (window * window.exp()).sum() / window.exp().sum()
        assert pooled[0, channel, row, column].item() == pytest.approx(expected.item(), abs=1e-4)


def test_alpha_ciou_follows_its_formula():
    # The boxes span (0, 0) to (4, 2) and (1, 0) to (3, 6).
    iou, distance, diagonal = 4 / 16, 2**2, 4**2 + 6**2
    v = 4 / math.pi**2 * (math.atan(2 / 6) - math.atan(4 / 2)) ** 2
    expected = 1 - iou**3 + (distance / diagonal) ** 3 + (v / (1 - iou + v) * v) ** 3
    boxes = torch.tensor([[2.0, 1, 4, 2], [2, 3, 2, 6]], dtype=torch.double)
    assert alpha_ciou_loss(boxes[0], boxes[1]).item() == pytest.approx(expected, abs=1e-7)
    assert alpha_ciou_loss(boxes, boxes).tolist() == pytest.approx([0, 0], abs=1e-6)


@pytest.mark.parametrize("scale", "nsmlx")
def test_each_switch_changes_its_own_part(scale):
    def kinds(**switches):
        return [type(module) for module in build(Design(scale, **switches), 2).modules()]

    assert not {CBAM, SoftPool} & set(kinds())
    assert kinds(cbam=True).count(CBAM) == 3
    assert torch.nn.MaxPool2d not in kinds(softpool=True)


@torch.no_grad()
def test_the_folded_model_predicts_as_the_unfolded_one():
    torch.manual_seed(0)
    model, images = build(Design(cbam=True, softpool=True), 2), torch.rand(4, 3, 96, 128)
    for _ in range(60):  # Gives batch norm statistics worth folding.
        model(images)
    folded = deepcopy(model.eval()).fuse()
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in folded.modules())
    assert torch.allclose(folded(images)[0], model(images)[0], rtol=1e-3, atol=1e-3)


def test_the_papers_schedules(tmp_path):
    for name in ("data.yaml", "anchors.yaml"):
        (tmp_path / name).touch()
    common = [str(tmp_path), "-o", str(tmp_path / "out")]
    stages = train.stages(train.parse(["iffdm", *common, "--weights", "w.pt"]))
    assert [(s.epochs, s.frozen, s.hyp["lr0"]) for s in stages] == [
        (50, True, 1e-3),
        (50, False, 1e-4),
    ]
    uav = train.parse(["uav", *common])
    assert (uav.imgsz, uav.batch_size, uav.loss) == (608, 16, "giou")


@pytest.fixture(scope="module")
def firedata(tmp_path_factory):
    """Runs firedata in a folder that holds the demo's output as `data`."""
    if not shutil.which("firedata"):
        pytest.skip("firedata is not on PATH")
    folder = tmp_path_factory.mktemp("firedata")

    def run(*words):
        command = ["firedata", *map(str, words), "--json"]
        return json.loads(
            subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
        )

    run("run", "demo", "-o", "data")
    return run, folder


def test_yolov5_builds_a_patched_model_and_reports_our_recall(firedata, monkeypatch, caplog):
    run, folder = firedata
    stock = Path(yolov5.__file__).parent / "models/yolov5n.yaml"
    ours = run("anchors", "data", "-k", 3, "--model", stock, "-o", "fitted")
    model = DetectionModel(str(folder / "fitted/yolov5n.yaml"))
    head = model.model[-1]
    assert (head.anchors * head.stride.view(-1, 1, 1)).view(-1, 2).tolist() == [
        pytest.approx(anchor) for anchor in ours["anchors"]
    ]
    said = []
    monkeypatch.setattr(autoanchor.LOGGER, "info", said.append)
    monkeypatch.setattr("numpy.random.uniform", lambda *_, size: torch.ones(size).numpy())
    autoanchor.check_anchors(LoadImagesAndLabels(str(folder / "data/images/train")), model)
    above = ours["scores"]["firedata"]["train"]["anchors_above_threshold"]
    assert f"{above:.2f} anchors/target, {ours['bpr']:.3f} Best Possible Recall" in " ".join(said)


@pytest.mark.parametrize("preset", ["uav", "iffdm --backbone resnet18.a1_in1k"])
def test_training_gives_predictions_that_firedata_scores(firedata, preset, tmp_path):
    run, folder = firedata
    name, *options = (
        f"{preset} --scale n --imgsz 96 --epochs 2 --steps-per-epoch 2 --workers 0".split()
    )
    steps = []
    with register_optimizer_step_post_hook(lambda *_: steps.append(1)):
        train.main([name, str(folder / "data"), "-o", str(tmp_path / "run"), *options])
    assert len(steps) == 4
    assert (
        run("evaluate", "data", "--predictions", tmp_path / "run/predictions/test")["images"] == 5
    )
    has_cbam = any(isinstance(m, CBAM) for m in load(tmp_path / "run/model.pt", True).modules())
    assert has_cbam == (name == "iffdm")
