"""What the indexed search misses in a large dataset: python crowd.py DATA CROWD

The families of scenes.py are hidden among the images of CROWD, which are turned upside down so that
none is their relative.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from msgspec.structs import replace
from scenes import build

import firedata
from firedata.analysis.scenes import nearest
from firedata.analysis.scenes.grouping import find_scenes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("crowd", type=Path)
    args = parser.parse_args()
    crowd = [replace(sample.image, orientation=4) for sample in firedata.read(args.crowd).samples]
    with tempfile.TemporaryDirectory() as folder:
        data, family = build(args.data, Path(folder), edited_clips=False)
        images = [sample.image for sample in data.samples]
        relatives = len(data) - len(set(family.values()))
        print(
            f"| Search | Images | Of {relatives} relatives, not joined | Time |\n|---|---|---|---|"
        )
        for name, others, reach in (
            ("every pair", [], nearest.REACH),
            ("indexed", crowd, nearest.REACH),
            ("every pair", crowd, len(images) + len(crowd)),
        ):
            nearest.REACH, start = reach, time.perf_counter()
            labels, scenes = find_scenes(images + others).labels, defaultdict(Counter)
            for sample, label in zip(data.samples, labels, strict=False):
                scenes[family[sample.name]][label] += 1
            apart = sum(sizes.total() - max(sizes.values()) for sizes in scenes.values())
            seconds = time.perf_counter() - start
            print(f"| {name} | {len(labels):,} | {apart} | {seconds:.0f} s |", flush=True)


if __name__ == "__main__":
    main()
