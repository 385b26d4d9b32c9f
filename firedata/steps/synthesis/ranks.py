"""Quantiles of small arrays, where most of `np.quantile`'s time is its own overhead."""

import numpy as np

from firedata.imaging.pixels import Array


def quantile(values: Array, share: float) -> float:
    rank, rest = divmod((values.size - 1) * share, 1)
    ordered = np.partition(values, int(rank), axis=None)[int(rank) :]
    low = float(ordered[0])
    return low + (float(ordered[1:].min()) - low) * rest if rest else low
