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

SIZE = 224
TRAINING = (
    f"--scale n --imgsz {SIZE} --epochs 10 --optimizer Adam --lr 0.003 --frozen-share 0 --bf16 "
    "--noval --workers 0 --hyp lrf=0.05 --hyp warmup_epochs=0 --hyp mosaic=0 --hyp fliplr=0"
)

Make = Callable[[Path, int], Dataset]  # From the folder of datasets and a seed.


class Arm(NamedTuple):
    make: Make
    options: str = "yolov5 --anchors ours"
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


def wildfire(*, fused: str = "0", augmented: float = 0) -> Make:
    def make(data: Path, seed: int) -> Dataset:
        backgrounds = firedata.read_backgrounds(data / "backgrounds")
        made = firedata.synth(_wildfire(data), backgrounds, count=fused, size=SIZE, seed=seed)
        made = firedata.augment(made, flip=f"{min(augmented, 1)}x", use="real", seed=seed)
        half, quarter = f"{augmented / 2}x", f"{augmented / 4}x"
        return firedata.augment(
            made, mosaic4=half, mosaic6=half, cutout=quarter, hole_size=22, size=SIZE, seed=seed
        )

    return make


ARMS = {
    "scene-split": Arm(scene_split),
    "random-split": Arm(random_split, against="scene-split"),
    "real": Arm(wildfire()),
    "augmented": Arm(wildfire(augmented=1), against="real"),
    "fused": Arm(wildfire(fused="1x"), against="real"),
    "all": Arm(wildfire(fused="1x", augmented=1), against="real"),
    "all-stock-anchors": Arm(wildfire(fused="1x", augmented=1), "yolov5 --anchors stock", "all"),
    "all-iffdm": Arm(wildfire(fused="1x", augmented=1), "iffdm", "all"),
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
    parser.add_argument("--steps", type=int, default=1000)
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
