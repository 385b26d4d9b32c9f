"""The commands that start training on an output."""

import shlex
from pathlib import Path

from firedata.core.dataset import Dataset


def training_commands(data: Dataset, out: Path, to: str, model: Path | None) -> dict[str, str]:
    """By trainer. `model` is a model file that was patched with the dataset's anchors."""
    root, size = out.resolve(), data.anchors.size if data.anchors else 640
    patched = shlex.quote(str(model.resolve())) if model else None
    if to == "darknet":
        data_file = shlex.quote(str(root / "obj.data"))
        return {"Darknet": f"darknet detector train {data_file} {patched or 'YOUR_MODEL.cfg'}"}
    if to != "yolo":
        return {}
    data_file = shlex.quote(str(root / "data.yaml"))
    yolov5 = f"python train.py --data {data_file} --imgsz {size}"
    if patched:
        yolov5 += f" --cfg {patched} --noautoanchor"
    elif data.anchors:
        source = shlex.quote(str(root))
        count = len(data.anchors.long_side)
        yolov5 = (
            f"firedata anchors {source} -k {count} --size {size} "
            "--model models/yolov5s.yaml -o fitted\n"
            f"{yolov5} --cfg fitted/yolov5s.yaml --noautoanchor"
        )
    return {
        "YOLOv5, in its checkout": yolov5,
        "Ultralytics": f"yolo detect train data={data_file} model=yolov5n.yaml imgsz={size}",
    }
