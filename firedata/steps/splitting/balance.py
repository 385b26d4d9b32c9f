"""Share weighted items among parts so that every part gets its share of every feature."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from firedata.imaging.pixels import Array

_SIZE_WEIGHT, _EXACT_SIZE_WEIGHT = 30.0, 1e5
_SAMPLE = 200  # Items of each part that one step considers.


def quotas(total: int, shares: Sequence[float]) -> list[int]:
    """Whole numbers in the given proportions, by largest remainder, none under 1."""
    exact = [total * share / sum(shares) for share in shares]
    counts = [max(int(value + 1e-9), 1) for value in exact]
    while (surplus := sum(counts) - total) != 0:
        can_change = [i for i, count in enumerate(counts) if surplus < 0 or count > 1]
        if not can_change:
            break
        sign = 1 if surplus < 0 else -1
        counts[max(can_change, key=lambda i: sign * (exact[i] - counts[i]))] += sign
    return counts


def assign(
    features: Array, weights: Array, shares: Sequence[float], fixed: Array, seed: int
) -> Array:
    """The part of each item. Column 0 of `features` is its size; `fixed` is its part, or -1.

    Minimises the weighted, squared, relative miss of each feature in each part by moving and
    swapping items, from several random starts.
    """
    rng = np.random.default_rng(seed)
    search = _Search(features, weights, shares, fixed, rng)
    starts = int(np.clip(2000 // len(features), 1, 40))
    parts = min((search.improve(search.start()) for _ in range(starts)), key=search.cost)
    # Single images can make the sizes exact at almost no cost in balance.
    search.weights[:, 0] *= _EXACT_SIZE_WEIGHT * search.targets[:, 0].max() ** 0.5
    search.free &= features[:, 0] == 1
    return search.improve(parts)


class _Search:
    def __init__(
        self,
        features: Array,
        weights: Array,
        shares: Sequence[float],
        fixed: Array,
        rng: np.random.Generator,
    ) -> None:
        self.features, self.fixed, self.free, self.rng = features, fixed, fixed < 0, rng
        totals = features.sum(axis=0)
        sizes = np.array(quotas(int(totals[0]), shares), float)
        self.targets = np.outer(sizes / totals[0], totals)
        # The constant keeps a feature with a handful of cases from outweighing the rest.
        self.weights = np.r_[_SIZE_WEIGHT, weights[1:]] / (self.targets + 3) ** 2
        # A part that is mostly one scene measures that scene alone.
        self.dominance = ((features[:, :1] / sizes) ** 2 - 1 / 9).clip(0) * 2
        self.dominance[:, sizes > totals[0] / 2] = 0

    def start(self) -> Array:
        """Deal the free items at random: one to each empty part, then by the room left."""
        parts, sizes = self.fixed.copy(), self.features[:, 0]
        # What fits the largest part alone starts there: no single move gets it out of another.
        large = self.free & (sizes > np.sort(self.targets[:, 0])[-2:][0])
        large &= (self.free & ~large).sum() >= len(self.targets)
        parts[large] = self.targets[:, 0].argmax()
        order = self.rng.permutation(np.flatnonzero(self.free & ~large))
        empty = np.setdiff1d(np.arange(len(self.targets)), parts)
        parts[order[: len(empty)]], order = empty, order[len(empty) :]
        room = (self.targets[:, 0] - self._sums(parts)[:, 0]).clip(1e-6)
        reached = (np.cumsum(sizes[order]) - sizes[order] / 2) / max(sizes[order].sum(), 1)
        parts[order] = np.searchsorted(np.cumsum(room)[:-1] / room.sum(), reached)
        return parts

    def _sums(self, parts: Array) -> Array:
        return np.stack([self.features[parts == p].sum(axis=0) for p in range(len(self.targets))])

    def cost(self, parts: Array) -> float:
        miss = self._sums(parts) - self.targets
        return float(
            (miss**2 * self.weights).sum() + self.dominance[np.arange(len(parts)), parts].sum()
        )

    def improve(self, parts: Array) -> Array:
        miss = self._sums(parts) - self.targets
        patience = 1 if self.free.sum() <= _SAMPLE else 4
        idle = 0
        for _ in range(3000):
            moved = [self._step(parts, miss, *pair) for pair in combinations(range(len(miss)), 2)]
            idle = 0 if any(moved) else idle + 1
            if idle >= patience:
                break
        return parts

    def _step(self, parts: Array, miss: Array, a: int, b: int) -> bool:
        """Make the best move or swap between two parts, if any lowers the cost."""
        weight = self.weights[a] + self.weights[b]
        slope = 2 * (self.weights[b] * miss[b] - self.weights[a] * miss[a])
        sides = []
        for source, sign in ((a, 1), (b, -1)):
            inside = parts == source
            items = np.flatnonzero(inside & self.free)
            if len(items) > _SAMPLE:
                items = self.rng.choice(items, _SAMPLE, replace=False)
            rows = np.vstack([self.features[items], np.zeros(len(weight))])  # The last is "none".
            shift = np.r_[self.dominance[items, b] - self.dominance[items, a], 0]
            sides.append(
                (items, rows, rows**2 @ weight + sign * (rows @ slope + shift), inside.sum())
            )
        (from_a, rows_a, gain_a, count_a), (from_b, rows_b, gain_b, count_b) = sides
        change = gain_a[:, None] + gain_b - 2 * (rows_a * weight) @ rows_b.T
        if count_a == 1:
            change[:, -1] = np.inf
        if count_b == 1:
            change[-1] = np.inf
        i, j = np.unravel_index(change.argmin(), change.shape)
        if change[i, j] > -1e-7:
            return False
        parts[from_a[i : i + 1]], parts[from_b[j : j + 1]] = b, a
        miss[a] += rows_b[j] - rows_a[i]
        miss[b] += rows_a[i] - rows_b[j]
        return True
