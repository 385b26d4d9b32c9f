"""Choose the images that best stand for the rest of a pool."""

from typing import NamedTuple

import numpy as np

from firedata.imaging.pixels import Array

_MOST_STOOD_FOR = 2000
_BLOCK = 1024


class Choice(NamedTuple):
    item: int  # Its position in the pool.
    novelty: float  # From 0 to 1, how unlike it is to all that was labelled or chosen before it.


def covering(
    pool: Array, labelled: Array, worth: Array, scenes: Array, count: int, seed: int
) -> list[Choice]:
    """Greedily choose `count` of the (images, channels) embeddings in `pool`, the best first.

    Each pool image counts by its `worth`, and by how like it is to the nearest `labelled` or chosen
    one. A scene gives a second image only once every scene has given one.
    """
    centre = np.vstack([pool, labelled]).mean(axis=0)
    pool, labelled = (
        rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)
        for rows in (pool - centre, labelled - centre)
    )
    nearest = np.zeros(len(pool), np.float32)
    for start in range(0, len(labelled), _BLOCK):
        nearest = np.maximum(nearest, _likeness(pool, labelled[start : start + _BLOCK]).max(axis=1))
    rest = np.random.default_rng(seed % 2**64).permutation(len(pool))[:_MOST_STOOD_FOR]
    likeness = _likeness(pool, pool[rest])
    weights = (worth / np.bincount(scenes)[scenes] ** 0.5)[rest].astype(np.float32)
    bounds, turns, chosen = np.full(len(pool), np.inf), np.zeros(len(pool)), []
    for _ in range(count):
        free = np.flatnonzero(turns == turns.min())
        best, most = free[0], -1.0
        for item in free[np.argsort(-bounds[free], kind="stable")]:  # Gains only fall.
            if bounds[item] <= most:
                break
            bounds[item] = worth[item] * ((likeness[item] - nearest[rest]).clip(0) @ weights)
            best, most = (item, bounds[item]) if bounds[item] > most else (best, most)
        chosen.append(Choice(int(best), float(1 - nearest[best])))
        nearest = np.maximum(nearest, _likeness(pool, pool[best, None])[:, 0])
        turns[scenes == scenes[best]] += 1
        turns[best] = np.inf
    return chosen


def _likeness(first: Array, second: Array) -> Array:
    """(n, m) values from 0 to 1, for rows of length 1."""
    likeness: Array = (first @ second.T).clip(0, 1) ** 2
    return likeness
