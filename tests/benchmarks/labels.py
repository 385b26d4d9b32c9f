"""How well planted label faults are ranked: python labels.py SOURCE... [--seeds N]"""

import argparse
import time
import zlib
from unittest.mock import patch

import numpy as np
from cleanlab.object_detection.rank import get_label_quality_scores
from planting import planted
from sklearn.metrics import average_precision_score

import firedata
from firedata.analysis.labels import checking
from firedata.analysis.labels.sightings import rows_of, unseen


def cleanlab_doubts(data, sightings):
    labels, predictions = [], []
    for sample, (seen, _) in zip(data.samples, sightings, strict=True):
        sides = np.array((sample.image.width, sample.image.height) * 2)
        rows = rows_of(sample, sample.boxes, data.classes)
        labels.append({"bboxes": rows[:, 1:] * sides, "labels": rows[:, 0].astype(int)})
        predictions.append(np.empty(len(data.classes), object))
        for label in range(len(data.classes)):
            predictions[-1][label] = seen[seen[:, 0] == label, 1:] * (*sides, 1)
    return 1 - get_label_quality_scores(labels, predictions, verbose=False)


def measure(data, seed):
    """For each ranking: AP on all, AP on the half that no setting was chosen on, and recall."""
    damaged, faults = planted(data, 0.1, 100 + seed)
    sightings, start = [], time.perf_counter()

    def recorded(*arguments):
        sightings.extend(unseen(*arguments))
        return sightings

    with patch.object(checking, "unseen", recorded):
        ours = {image.name: image.score for image in firedata.check_labels(damaged).images}
    print(f"{len(data)} images in {time.perf_counter() - start:.0f} s", flush=True)
    names = [sample.name for sample in damaged.samples]
    faulty = np.array([name in faults for name in names])
    apart = np.array([zlib.crc32(name.encode()) % 2 == 1 for name in names])
    return [
        [
            average_precision_score(faulty, doubts),
            average_precision_score(faulty[apart], doubts[apart]),
            faulty[np.argsort(-doubts)[: len(names) // 5]].sum() / faulty.sum(),
        ]
        for doubts in (np.array([ours[n] for n in names]), cleanlab_doubts(damaged, sightings))
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    for source in args.sources:
        found = np.array([measure(firedata.read(source), seed) for seed in range(args.seeds)])
        print(
            f"{source}\n| Ranking | AP | On the half apart | In the top fifth |\n|---|---|---|---|"
        )
        for name, rows in zip(("firedata", "cleanlab"), found.transpose(1, 0, 2), strict=True):
            print(
                "| {} | {:.3f} | {:.3f} | {:.0%} |".format(name, *rows.mean(axis=0)),
                rows[:, 1].round(2),
            )
