"""Measure what helps a detector. Run this with firedata's Python, and the detector's as --python.

Each arm trains YOLOv5n from scratch for the same number of steps, once for each seed. A run that
has finished is not repeated.
"""

import argparse
import os
import shutil
import statistics
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from random import Random
from threading import Lock
from typing import NamedTuple

from msgspec.structs import replace

import firedata
from firedata import Dataset

SIZE = 160
TRAINING = (
    f"--scale n --imgsz {SIZE} --epochs 10 --optimizer Adam --lr 0.002 --frozen-share 0 --bf16 "
    "--noval --workers 0 --hyp lrf=0.05 --hyp warmup_epochs=0 --hyp obj=4 --hyp mosaic=0 "
    "--hyp fliplr=0"
)
JITTER = "yolov5 --anchors ours"  # YOLOv5's own random scale, shift and colour stay on.
STILL = JITTER + "".join(f" --hyp {n}=0" for n in ("scale", "translate", "hsv_h", "hsv_s", "hsv_v"))

Make = Callable[[Path, int], Dataset]  # From the folder of datasets and a seed.


class Arm(NamedTuple):
    make: Make
    options: str
    against: str | None = None


def scene_split(data: Path, seed: int) -> Dataset:
    return firedata.split(firedata.read(data / "tower-smoke-voc"), "7:1:2", seed=seed)


def random_split(data: Path, seed: int) -> Dataset:
    by_scene = scene_split(data, seed)
    splits = [sample.split for sample in by_scene.samples]
    Random(seed).shuffle(splits)
    pairs = zip(by_scene.samples, splits, strict=True)
    return by_scene.with_samples(replace(sample, split=split) for sample, split in pairs)


@cache
def _wildfire(data: Path) -> Dataset:
    return firedata.split(firedata.read(data / "wildfire-voc"), "150:216:400")


def wildfire(*, fused: str = "0", augmented: bool = False) -> Make:
    def make(data: Path, seed: int) -> Dataset:
        backgrounds = firedata.read_backgrounds(data / "backgrounds")
        made = firedata.synth(_wildfire(data), backgrounds, count=fused, size=SIZE, seed=seed)
        if not augmented:
            return made
        made = firedata.augment(made, flip="1x", cutout="1x", use="real", seed=seed)
        return firedata.augment(made, mosaic4="3x", mosaic6="1x", size=SIZE, zoom=2.5, seed=seed)

    return make


ARMS = {
    "scene-split": Arm(scene_split, JITTER),
    "random-split": Arm(random_split, JITTER, "scene-split"),
    "real": Arm(wildfire(), STILL),
    "augmented": Arm(wildfire(augmented=True), STILL, "real"),
    "fused": Arm(wildfire(fused="6x"), STILL, "real"),
    "all": Arm(wildfire(fused="6x", augmented=True), STILL, "real"),
    "real-jitter": Arm(wildfire(), JITTER, "real"),
    "fused-jitter": Arm(wildfire(fused="1x"), JITTER, "real-jitter"),
    "stock-anchors": Arm(wildfire(), "yolov5 --anchors stock", "real-jitter"),
    "iffdm": Arm(wildfire(), "iffdm", "real-jitter"),
}

_making = Lock()


def trial(args: argparse.Namespace, name: str, seed: int) -> float:
    """The mAP@0.5 of one arm with one seed."""
    folder = args.work / f"{name}-{seed}"
    if not (folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        with _making, firedata.configure(workers=1):
            # YOLOv5's own scaling aliases, which would mark real images apart from generated ones.
            made = firedata.resize(ARMS[name].make(args.data, seed), SIZE, rect=True)
            firedata.write(firedata.with_anchors(made, size=SIZE, seed=seed), folder / "data")
        preset, *options = f"{ARMS[name].options} {TRAINING}".split()
        command = [args.python, Path(__file__).with_name("train.py"), preset, folder / "data"]
        command += [*options, "-o", folder / "run", f"--seed={seed}"]
        command += [f"--steps-per-epoch={args.steps // 10}"]
        one_core = {"OMP_NUM_THREADS": "1", "MALLOC_MMAP_THRESHOLD_": "1000000000"}
        with (folder / "log").open("w") as log:
            subprocess.run(command, stdout=log, stderr=log, env=os.environ | one_core, check=True)
        (folder / "done").touch()
    with _making, firedata.configure(workers=1):
        data, predictions = firedata.read(folder / "data"), folder / "run/predictions" / args.split
        return firedata.evaluate(data, predictions, args.split, resamples=0).results[0].map50


def spread(values: list[float], sign: str = "") -> str:
    deviation = f" ± {statistics.stdev(values):.3f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):{sign}.3f}{deviation}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds wildfire-voc, tower-smoke-voc, backgrounds")
    parser.add_argument("work", type=Path)
    parser.add_argument("--python", default=Path(__file__).with_name(".venv") / "bin/python")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=1200)
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    with ThreadPoolExecutor(args.jobs) as pool:
        runs = {a: [pool.submit(trial, args, a, s) for s in range(args.seeds)] for a in args.arms}
    scores = {name: [run.result() for run in its_runs] for name, its_runs in runs.items()}
    print(f"| Arm | {args.split} mAP@0.5 | By seed | Against | Gain |\n|---|---|---|---|---|")
    for name, values in scores.items():
        base = ARMS[name].against
        gains = [a - b for a, b in zip(values, scores[base], strict=True)] if base in scores else []
        by_seed = ", ".join(f"{value:.3f}" for value in values)
        versus = f"{base} | {spread(gains, '+')}" if gains else " | "
        print(f"| {name} | {spread(values)} | {by_seed} | {versus} |")


if __name__ == "__main__":
    main()
