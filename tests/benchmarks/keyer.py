"""Mean IoU of flame masks inside the boxes, on clips left out of fitting: python keyer.py DATA"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace
from scenes import clip_of

import firedata
from firedata.runtime.parallel import single_threaded_libraries
from firedata.steps.synthesis.fitting import load_mask
from firedata.steps.synthesis.keyer import colour_rule

FOLDS = 4


def window(box):
    x0, y0, x1, y1 = map(round, box.xyxy)
    return np.s_[y0:y1, x0:x1]


def box_by_box(rule):
    def mask(pixels, boxes):
        found = np.zeros(pixels.shape[:2], bool)
        for box in boxes:
            found[window(box)] |= rule(pixels, box)
        return found

    return mask


def whole_box(pixels, box):
    return True


def grabcut(pixels, box):
    labels = np.zeros(pixels.shape[:2], np.uint8)
    labels[window(box)] = cv2.GC_PR_FGD
    labels[0] = cv2.GC_BGD
    cv2.grabCut(
        pixels, labels, None, np.zeros((1, 65)), np.zeros((1, 65)), 3, cv2.GC_INIT_WITH_MASK
    )
    return labels[window(box)] == cv2.GC_PR_FGD


def celik(pixels, box):
    colours = cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)
    mean = cv2.mean(colours)
    y, cr, cb = np.moveaxis(colours[window(box)].astype(int), -1, 0)
    return (y > cb) & (cr - cb >= 40) & (y > mean[0]) & (cr > mean[1]) & (cb < mean[2])


def chen(pixels, box):
    return colour_rule(pixels[window(box)])


def tinted(*gains):
    return lambda pixels, truth, boxes: (cv2.transform(pixels, np.diag(gains)), truth, boxes)


def shrunk(pixels, truth, boxes):
    small, mask = (
        cv2.resize(plane, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
        for plane in (pixels, truth.astype(np.float32))
    )
    return small, mask > 0.5, [box.moved(1 / 3, 1 / 3, 0, 0) for box in boxes]


def regrown(share):
    def change(pixels, truth, boxes):
        limits = pixels.shape[1::-1] * 2
        grown = [
            np.add(b.xyxy, np.multiply((-b.width, -b.height, b.width, b.height), share))
            for b in boxes
        ]
        return (
            pixels,
            truth,
            [replace(boxes[0], xyxy=tuple(xyxy.clip(0, limits))) for xyxy in grown],
        )

    return change


CHANGES = {
    "exposure x0.7": tinted(0.7, 0.7, 0.7),
    "exposure x1.3": tinted(1.3, 1.3, 1.3),
    "warmer white balance": tinted(1.1, 1, 0.85),
    "cooler white balance": tinted(0.9, 1, 1.15),
    "a third of the size": shrunk,
    "boxes 8% tighter a side": regrown(-0.08),
    "boxes 15% looser a side": regrown(0.15),
}


def iou(method, pixels, truth, boxes):
    start = time.process_time()
    found = method(pixels, boxes)
    seconds = time.process_time() - start
    inside = box_by_box(whole_box)(pixels, boxes)
    return (found & truth & inside).sum() / max(((found | truth) & inside).sum(), 1), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data / "flame-masks"
    data = firedata.read(folder / "dataset")
    clip = {sample.name: clip_of(sample.name, edited_clips=True) for sample in data.samples}
    clip = {name: "clip05" if found == "clip12" else found for name, found in clip.items()}
    clips, results = sorted(set(clip.values())), defaultdict(list)
    for fold in range(FOLDS):
        held_out = [s for s in data.samples if clip[s.name] in clips[fold::FOLDS]]
        keyer = firedata.fit_keyer(
            data.with_samples(s for s in data.samples if s not in held_out), folder / "masks"
        )

        def learned(pixels, boxes, keyer=keyer):
            return keyer.mask(pixels, boxes) > 127

        for number, sample in enumerate(held_out):
            case = (
                firedata.decode(sample.image),
                load_mask(folder / f"masks/{sample.name}.png", sample),
                sample.boxes,
            )
            rules = {
                "the whole box": whole_box,
                "Celik's YCbCr rules": celik,
                "Chen's rules (--keyer rule)": chen,
            }
            rules |= {"OpenCV GrabCut, every 40th frame": grabcut} if number % 40 == 0 else {}
            for name, rule in rules.items():
                results[name].append(iou(box_by_box(rule), *case))
            results["firedata"].append(iou(learned, *case))
            for name, change in CHANGES.items():
                results[f"firedata, {name}"].append(iou(learned, *change(*case)))
    print(
        f"{len(data)} frames in {len(clips)} clips\n\n| Method | IoU | Per frame |\n|---|---|---|"
    )
    for name, rows in results.items():
        overlap, seconds = np.mean(rows, axis=0)
        print(f"| {name} | {overlap:.3f} | {seconds * 1000:.0f} ms |")


if __name__ == "__main__":
    with single_threaded_libraries():
        main()
