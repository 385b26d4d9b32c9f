"""The commands that fine-tune a pretrained detector on an output, without augmenting it twice."""

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from firedata.core.dataset import Dataset
from firedata.formats.declaration import lines

HYPERPARAMETERS = "hyp.yaml"

# YOLOv5's defaults for small models. It takes a change only in a file that gives every value.
_YOLOV5 = {
    "lr0": 0.01,
    "lrf": 0.01,
    "momentum": 0.937,
    "weight_decay": 0.0005,
    "warmup_epochs": 3.0,
    "warmup_momentum": 0.8,
    "warmup_bias_lr": 0.1,
    "box": 0.05,
    "cls": 0.5,
    "cls_pw": 1.0,
    "obj": 1.0,
    "obj_pw": 1.0,
    "iou_t": 0.2,
    "anchor_t": 4.0,
    "fl_gamma": 0.0,
    "hsv_h": 0.015,
    "hsv_s": 0.7,
    "hsv_v": 0.4,
    "degrees": 0.0,
    "translate": 0.1,
    "scale": 0.5,
    "shear": 0.0,
    "perspective": 0.0,
    "flipud": 0.0,
    "fliplr": 0.5,
    "mosaic": 1.0,
    "mixup": 0.0,
    "copy_paste": 0.0,
}
_YOLOV5_SCALES = {"0.25": "n", "0.5": "s", "0.75": "m", "1": "l", "1.25": "x"}  # By width_multiple.


def augmented_already(data: Dataset) -> list[str]:
    """Which of YOLOv5's `mosaic` and `fliplr` the train set has had."""
    kinds = {sample.origin.kind.rstrip("469") for sample in data.samples}
    return [name for name, kind in (("mosaic", "mosaic"), ("fliplr", "flip")) if kind in kinds]


def trainer_files(data: Dataset, to: str) -> dict[str, bytes]:
    """The files that the commands for that layout name, besides the dataset's own."""
    if to != "yolo" or not (done := augmented_already(data)):
        return {}
    values = _YOLOV5 | dict.fromkeys(done, 0.0)
    head = f"# For YOLOv5's --hyp: its defaults, less what the images have had ({', '.join(done)})."
    return {HYPERPARAMETERS: lines([head, *(f"{k}: {v}" for k, v in values.items())]).encode()}


def training_commands(data: Dataset, out: Path, to: str, model: Path | None) -> dict[str, str]:
    """Shell lines by trainer. `model` is a model file that was patched to suit the dataset."""
    root = out.resolve()
    size = -(-data.anchors.size // 32) * 32 if data.anchors else 640
    fitting = [
        "firedata",
        "anchors",
        root,
        "-k",
        len(data.anchors.long_side) if data.anchors else 9,
    ]
    fitting += ["--size", size, "--model"]
    model = model and model.resolve()
    if to == "darknet":
        cfg = model or Path("fitted/yolov4-custom.cfg")
        weights = (
            _darknet_weights(model.read_text("utf-8", "replace")) if model else "yolov4.conv.137"
        )
        steps = [] if model else [[*fitting, f"cfg/{cfg.name}", "-o", "fitted"]]
        steps.append(["darknet", "detector", "train", root / "obj.data", cfg, weights])
        return {f"Darknet, in its checkout and with {weights} downloaded": _script(steps)}
    if to != "yolo":
        return {}
    done, steps = augmented_already(data), []
    model = model if model and model.suffix != ".cfg" else None
    weights = f"yolov5{_yolov5_scale(model)}.pt"
    yolov5 = [
        "python",
        "train.py",
        "--data",
        root / "data.yaml",
        "--weights",
        weights,
        "--imgsz",
        size,
    ]
    yolov5 += ["--hyp", root / HYPERPARAMETERS] if done else []
    if data.anchors and not model:
        steps.append([*fitting, "models/yolov5s.yaml", "-o", "fitted"])
    yolov5 += ["--cfg", model or "fitted/yolov5s.yaml", "--noautoanchor"] if data.anchors else []
    ultralytics = ["yolo", "detect", "train", f"data={root / 'data.yaml'}", "model=yolov5nu.pt"]
    ultralytics += [f"imgsz={size}", *(f"{name}=0" for name in done)]
    return {
        "YOLOv5, in its checkout": _script([*steps, yolov5]),
        "Ultralytics": _script([ultralytics]),
    }


def _script(commands: Sequence[Sequence[object]]) -> str:
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return "\n".join(join(list(map(str, words))) for words in commands)


def _yolov5_scale(model: Path | None) -> str:
    """The letter of the checkpoint whose tensors fit a model file."""
    width = re.search(
        r"(?m)^width_multiple: *(\d+\.?\d*)", model.read_text("utf-8", "replace") if model else ""
    )
    return _YOLOV5_SCALES.get(f"{float(width[1]):g}", "s") if width else "s"


def _darknet_weights(cfg: str) -> str:
    """The published backbone that fits a model, told by its layers."""
    if len(re.findall(r"(?m)^\[conv", cfg)) < 40:
        return "yolov4-tiny.conv.29" if "group_id" in cfg else "yolov3-tiny.conv.15"
    return "yolov4.conv.137" if "mish" in cfg else "darknet53.conv.74"
