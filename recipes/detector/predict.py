"""Write a model's predictions as YOLO txt with confidences, for `firedata evaluate`."""

import argparse
import time
from pathlib import Path

import compat  # noqa: F401
import torch
from yolov5.utils.dataloaders import LoadImages
from yolov5.utils.general import non_max_suppression, scale_boxes, xyxy2xywhn
from yolov5.utils.torch_utils import select_device


def load(weights: Path, fold: bool) -> torch.nn.Module:
    """YOLOv5's own loader would first look the path up on a model hub."""
    model = torch.load(weights, "cpu")["model"].float().eval()
    return model.fuse() if fold else model


@torch.no_grad()
def predict(weights: Path, images: Path, out: Path, size: int, fold: bool, device: str) -> float:
    """Each image is padded only to the stride. Returns the network's frames a second."""
    place = select_device(device)
    model = load(weights, fold).to(place)
    out.mkdir(parents=True)
    frames, seconds = LoadImages(str(images), size, int(model.stride.max()), auto=True), 0.0
    for path, pixels, original, _, _ in frames:
        start = time.perf_counter()
        raw = model(torch.from_numpy(pixels)[None].to(place) / 255)[0].cpu()
        seconds += time.perf_counter() - start
        found = non_max_suppression(raw, 0.001, 0.6, multi_label=True, max_det=100)[0]
        boxes = scale_boxes(pixels.shape[1:], found[:, :4], original.shape)
        boxes = xyxy2xywhn(boxes, original.shape[1], original.shape[0])
        rows = torch.cat([found[:, 5:], boxes, found[:, 4:5]], 1).tolist()
        text = "".join(" ".join(f"{value:.6g}" for value in row) + "\n" for row in rows)
        (out / f"{Path(path).stem}.txt").write_text(text)
    return len(frames) / seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path)
    parser.add_argument("images", type=Path)
    parser.add_argument("-o", "--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--imgsz", type=int, default=640)
    parser.add_argument("--fold", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--device", default="")
    args = parser.parse_args()
    rate = predict(args.weights, args.images, args.out, args.imgsz, args.fold, args.device)
    print(f"{rate:.1f} frames a second")
