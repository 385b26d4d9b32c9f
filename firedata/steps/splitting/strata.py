"""What a split balances."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from firedata.core.kinds import mix, size_class
from firedata.core.samples import Sample
from firedata.imaging.pixels import Array

_WEIGHTS = {"images": 1, "mix": 2, "boxes": 2, "holding": 1, "size": 0.4, "source": 1}


def scene_features(scenes: Sequence[Sequence[Sample]]) -> tuple[Array, Array]:
    """A row of counts for each scene, its images first, and a weight for each column."""
    rows = []
    for scene in scenes:
        counts: Counter[tuple[str, str]] = Counter()
        for sample in scene:
            counts.update([("images", ""), ("mix", mix(sample)), ("source", sample.root.source)])
            counts.update(("holding", label) for label in {box.label for box in sample.boxes})
            for box in sample.boxes:
                counts.update([("boxes", box.label), ("size", size_class(box, sample))])
        rows.append(counts)
    keys = sorted({key for row in rows for key in row}, key=lambda key: (key[0] != "images", key))
    column = {key: number for number, key in enumerate(keys)}
    features = np.zeros((len(rows), len(keys)))
    for number, row in enumerate(rows):
        for key, count in row.items():
            features[number, column[key]] = count
    # Sources go by their counts, so that the names of their folders cannot change the split.
    order = sorted(
        range(len(keys)),
        key=lambda c: (
            c > 0,
            keys[c][0],
            features[:, c].tobytes() if keys[c][0] == "source" else b"",
        ),
    )
    return features[:, order], np.array([_WEIGHTS[keys[c][0]] for c in order], float)
