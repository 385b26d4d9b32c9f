"""Keep together the shots that may show one event, as far as the splits can still be filled."""

from collections.abc import Sequence

import numpy as np

from firedata.analysis.scenes.footage import LEAST_DOUBT
from firedata.analysis.scenes.grouping import Scenes
from firedata.analysis.scenes.links import Forest, members_by_label
from firedata.core.samples import Sample
from firedata.imaging.pixels import Array


def cautious_labels(samples: Sequence[Sample], scenes: Scenes, shares: Sequence[float]) -> Array:
    """For each sample, a label that it shares with its scene and with those in doubt.

    `shares` are the relative sizes of the splits. The weakest doubts are given up until each
    source that could fill them by its scenes still can.
    """
    parts = np.array(shares) / sum(shares)
    sources = members_by_label(sample.root.source for sample in samples)
    sources = [
        members for members in sources if _can_fill(scenes.labels[members], parts)
    ] or sources
    for bar in np.arange(LEAST_DOUBT, 1, 0.02) if scenes.doubts else ():
        forest = Forest(len(samples))
        forest.labels = scenes.labels
        forest.join([link for link in scenes.doubts if link.strength >= bar])
        if all(_can_fill(forest.labels[members], parts) for members in sources):
            return forest.labels
    return scenes.labels


def _can_fill(labels: Array, parts: Array) -> bool:
    """Whether there are small groups to spare for the smaller splits, and none is too large."""
    sizes = np.unique(labels, return_counts=True)[1] / len(labels)
    small = sizes[sizes <= parts.min() * 0.6].sum()
    return bool(sizes.max() <= parts.max() * 0.75 and small >= min(1.5 * (1 - parts.max()), 0.9))
