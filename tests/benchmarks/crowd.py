"""What the search misses in a large dataset: python crowd.py DATA CROWD

The families of scenes.py are hidden among the images of CROWD, which must hold no relative of them.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from scenes import build

import firedata
from firedata.analysis.scenes.grouping import find_scenes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("crowd", type=Path)
    args = parser.parse_args()
    crowd = firedata.read(args.crowd, unlabelled="negative").samples
    with tempfile.TemporaryDirectory() as folder:
        data, family = build(args.data, Path(folder), "warped")
        relatives = len(data) - len(set(family.values()))
        print(f"| Images | Of {relatives} relatives, not joined | Time |\n|---|---|---|")
        for others in ((), crowd):
            start = time.perf_counter()
            labels, scenes = find_scenes([*data.samples, *others]).labels, defaultdict(Counter)
            for sample, label in zip(data.samples, labels, strict=False):
                scenes[family[sample.name]][label] += 1
            apart = sum(sizes.total() - max(sizes.values()) for sizes in scenes.values())
            print(f"| {len(labels):,} | {apart} | {time.perf_counter() - start:.0f} s |")


if __name__ == "__main__":
    main()
