"""Leak, false groups and balance on families of known relatives: python scenes.py DATA"""

import argparse
import re
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

import imagehash
import numpy as np
from changes import MILD, OTHER_WARPS, WARPS
from PIL import Image
from sklearn.model_selection import StratifiedGroupKFold

import firedata
from firedata.core.kinds import mix

ROW = "0 0.5 0.5 0.2 0.2\n"

# For each set: the folders of its photos, and the changes that make their copies.
FOREST = "wildfire-voc", "backgrounds", "sunsets"
SETS = {
    "mild": (FOREST, MILD),
    "edited": (FOREST, MILD),
    "warped": (FOREST, WARPS),
    "held-out": (("fire-smoke-yolo", "smoke-labelme"), WARPS + OTHER_WARPS),
}


def clip_of(name, edited_clips):
    """The family of a flame-masks frame. The numbered frames come in clips of 30."""
    if clip := re.match(r"clip(\d+)", name):
        return "clip05" if edited_clips and clip[1] in ("07", "08") else clip[0]
    return f"numbered{(int(re.findall(r'[0-9]+', name)[-1]) - 1) // 30}"


def pictures(data, rng, kind):
    """(family, pixels, has fire) for photos with altered copies, and for clips."""
    folders, changes = SETS[kind]
    edited_clips = kind == "edited"
    photos = firedata.read([data / name for name in folders], unlabelled="negative", skip_bad=True)
    for sample in photos.samples:
        pixels = firedata.decode(sample.image)
        yield sample.name, pixels, bool(sample.boxes)
        for _ in range(rng.choice([0, 0, 1, 2])):
            copy, count = pixels, rng.choice([1, 1, 2]) if changes is MILD else 1
            for number in sorted(rng.sample(range(len(changes)), count)):
                copy = changes[number](copy, rng)
            yield sample.name, copy, bool(sample.boxes)
    if changes is not MILD:
        return
    for sample in firedata.read(data / "flame-masks/dataset").samples:
        if edited_clips or not clip_of(sample.name, edited_clips).startswith("numbered"):
            yield clip_of(sample.name, edited_clips), firedata.decode(sample.image), True
    with tempfile.TemporaryDirectory() as folder:
        for path in firedata.frames(data / "video", Path(folder, "frames"), fps=2):
            yield "house", np.asarray(Image.open(path)), True


def build(data, folder, kind):
    rng, family = Random(0), {}
    (folder / "classes.txt").write_text("fire\n")
    for kin, pixels, burning in pictures(data, rng, kind):
        name = f"{rng.getrandbits(64):016x}"
        family[name] = kin
        Image.fromarray(pixels).save(folder / f"{name}.jpg", quality=rng.randint(50, 95))
        (folder / f"{name}.txt").write_text(ROW * burning)
    return firedata.read(folder), family


def at_random(data, seed):
    order = Random(seed).sample(range(len(data)), len(data))
    return [("val", "test", *["train"] * 8)[place % 10] for place in order], range(len(data))


def by_phash(data, seed):
    groups = [str(imagehash.phash(Image.open(sample.image.path))) for sample in data.samples]
    splits = np.full(len(data), "train")
    folds = StratifiedGroupKFold(10, shuffle=True, random_state=seed)
    parts = folds.split(splits, list(map(mix, data.samples)), groups)
    for name, (_, rows) in zip(("val", "test"), parts, strict=False):
        splits[rows] = name
    return splits.tolist(), groups


def by_scene(data, seed):
    samples = firedata.split(data, seed=seed).samples
    return [sample.split for sample in samples], [sample.scene for sample in samples]


def measure(data, family, splits, groups):
    kin = [family[sample.name] for sample in data.samples]
    in_train = {k for k, split in zip(kin, splits, strict=True) if split == "train"}
    leak = np.mean([k in in_train for k, s in zip(kin, splits, strict=True) if s != "train"])
    families = defaultdict(set)
    for group, k in zip(groups, kin, strict=True):
        families[group].add(k)
    burning, splits = np.array([bool(s.boxes) for s in data.samples]), np.array(splits)
    held_out = [splits == name for name in ("val", "test")]
    size = max(abs(part.mean() - 0.1) for part in held_out)
    share = max(abs(burning[part].mean() - burning.mean()) for part in held_out)
    return leak * 100, max(map(len, families.values())), size * 100, share * 100


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", choices=SETS, default="mild")
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        data, family = build(args.data, Path(folder), args.set)
        print(f"{len(data)} images in {len(Counter(family.values()))} families\n")
        print("| Split | Leak | Families in one group | Size error | Fire share error |")
        print("|---|---|---|---|---|")
        methods = {
            "random": at_random,
            "StratifiedGroupKFold on pHash": by_phash,
            "firedata": by_scene,
        }
        for name, method in methods.items():
            rows = [measure(data, family, *method(data, seed)) for seed in range(args.seeds)]
            leak, largest, size, share = np.mean(rows, axis=0)
            errors = f"{size:.1f} | {share:.1f}"
            print(f"| {name} | {leak:.1f}% | {largest:.0f} | {errors} |")


if __name__ == "__main__":
    main()
