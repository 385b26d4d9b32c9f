"""Mean best IoU of nine anchors at 640, and the time to fit them: python anchors.py DATA"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

import firedata
from firedata.formats.discovery.survey import survey
from firedata.formats.discovery.tree import Tree
from firedata.steps.anchoring.anchors import STOCK, box_sizes, score
from firedata.steps.anchoring.fitting import fit_sizes, iou_table

SEEDS = 20


def euclidean(sizes, k):
    return KMeans(k, n_init=3, random_state=0).fit(sizes).cluster_centers_


def from_every_label_file(folder):
    """Those with no image too, by the size that they declare."""
    tree = Tree(folder, str(folder))
    labels = survey(tree, tree.files, one_based=False, posed=frozenset()).labels["voc"]
    sizes = [np.array((b.width, b.height)) * 640 / max(a.size) for a in labels for b in a.boxes]
    return np.array([size for size in sizes if size.min() > 0])


def mean_iou(sizes, anchors):
    return iou_table(np.array(anchors, float), sizes).max(axis=0).mean()


def evolved(anchors, fitness, generations, rng):
    best = fitness(anchors)
    for _ in range(generations):
        tried = anchors * (
            1 + rng.normal(0, 0.1 * rng.random(), anchors.shape) * (rng.random(anchors.shape) < 0.3)
        )
        if (value := fitness(tried)) > best:
            anchors, best = tried, value
    return anchors


def autoanchor(sizes, rng):
    """YOLOv5's method: k-means on whitened sizes, then mutations scored by side ratios."""

    def fitness(anchors):
        ratios = sizes[:, None] / anchors
        match = np.minimum(ratios, 1 / ratios).min(axis=2).max(axis=1)
        return (match * (match > 0.25)).mean()

    spread = sizes.std(axis=0)
    return evolved(np.array(euclidean(sizes / spread, 9)) * spread, fitness, 1000, rng)


def median_k_means(sizes, rng):
    anchors = rng.choice(sizes, 9, replace=False)
    for _ in range(60):
        owner = iou_table(anchors, sizes).argmax(axis=0)
        anchors = np.array(
            [np.median(sizes[owner == n], 0) if n in owner else anchors[n] for n in range(9)]
        )
    return anchors


def long_search(sizes, rng):
    starts = sorted(
        (median_k_means(sizes, rng) for _ in range(40)), key=lambda a: -mean_iou(sizes, a)
    )
    return max(
        mean_iou(sizes, evolved(a, lambda x: mean_iou(sizes, x), 15_000, rng)) for a in starts[:4]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, rng = parser.parse_args().data, np.random.default_rng(0)
    sets = {
        "wildfire-voc, all label files": from_every_label_file(data / "wildfire-voc"),
        "tower-smoke-voc": box_sizes(firedata.read(data / "tower-smoke-voc").samples, 640),
    }
    print(f"| | stock | AutoAnchor | median k-means | long search | firedata, {SEEDS} seeds |")
    print("|---|---|---|---|---|---|")
    for name, sizes in sets.items():
        others = [mean_iou(sizes, STOCK), mean_iou(sizes, autoanchor(sizes, rng))]
        others += [np.median([mean_iou(sizes, median_k_means(sizes, rng)) for _ in range(9)])]
        cells = " | ".join(f"{value:.4f}" for value in (*others, long_search(sizes, rng)))
        ours = [score(sizes, fit_sizes(sizes, 9, seed)).mean_iou for seed in range(SEEDS)]
        print(f"| {name} | {cells} | {min(ours):.4f} to {max(ours):.4f} |")
    for count in (5_000, 1_000_000):
        sizes = rng.choice(np.concatenate(list(sets.values())), count) * rng.uniform(
            0.8, 1.2, (count, 2)
        )
        start = time.process_time()
        fit_sizes(sizes, 9, 0)
        print(f"{count:,} boxes: {time.process_time() - start:.2f} s")


if __name__ == "__main__":
    main()
