"""Find the vectors nearest to others, in a time that grows in line with their number.

A vector's first `even` values keep their sign in a mirror image and the rest change it, so one pair
of products scores both handednesses. Up to `REACH` vectors, each is compared with every other. Past
that they are sorted into cells by k-means, and each is compared with the `REACH` or so in the cells
nearest to it.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from firedata.imaging.pixels import Array
from firedata.workers.parallel import parallel_map

REACH = 16_000

_PROBES = 40  # Cells that hold `REACH` vectors.
_SAMPLE_FOR_CELL, _KMEANS_ROUNDS = 100, 6
_SPAN, _QUERIES = (
    1024,
    384,
)  # The most that one product takes: its scores fit the processor's cache.
_MOST_ROWS = 1024


class Search(NamedTuple):
    views: Array  # (views, count, length). Each view of a vector is scored against first views.
    even: int
    groups: Array  # No vector is a neighbour of one in its own group.
    wanted: int
    least: float


class _Cells(NamedTuple):
    members: list[Array]
    vectors: list[Array]
    centres: Array | None  # None if every cell is searched.


def nearest(search: Search, rows: Array) -> tuple[Array, Array]:
    """The neighbours of each row, best first with -1 for a gap, and their scores."""
    vectors = search.views[0].astype(np.float32)
    if len(rows) <= REACH:
        members, centres = [np.arange(len(vectors))], None
        size = min(_MOST_ROWS, max(len(rows) // 16, 64))
    else:
        (members, centres), size = _cluster(vectors, search.even), _MOST_ROWS
    cells = _Cells(members, [vectors[part] for part in members], centres)
    del vectors
    found = parallel_map(partial(_search, search, cells), _blocks(rows, size), "Searching")
    neighbours, scores = map(np.concatenate, zip(*found, strict=True))
    return neighbours, scores


def _blocks(items: Array, size: int) -> list[Array]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _scores(queries: Array, vectors: Array, even: int) -> Array:
    scores: Array = queries[:, :even] @ vectors[:, :even].T
    if even < vectors.shape[1]:
        odd = queries[:, even:] @ vectors[:, even:].T
        scores += np.abs(odd, out=odd)
    return scores


def _cluster(vectors: Array, even: int) -> tuple[list[Array], Array]:
    """The members and the centre of each cell."""

    def homes(part: Array) -> Array:
        best = parallel_map(
            lambda block: _scores(block, centres, even).argmax(axis=1),
            _blocks(part, _SPAN),
            "Indexing",
        )
        return np.concatenate(best)

    count = len(vectors) * _PROBES // REACH
    sample = vectors[np.random.default_rng(0).permutation(len(vectors))[: count * _SAMPLE_FOR_CELL]]
    centres = sample[:count].copy()
    for _ in range(_KMEANS_ROUNDS):
        home = homes(sample)
        sample[(sample[:, even:] * centres[home, even:]).sum(axis=1) < 0, even:] *= -1
        centres *= 1e-3  # A cell that is left empty keeps its place.
        np.add.at(centres, home, sample)
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-9
    home = homes(vectors)
    ends = np.bincount(home, minlength=count).cumsum()
    return np.split(home.argsort(kind="stable"), ends[:-1]), centres


def _meetings(queries: Array, cells: _Cells, even: int) -> Iterator[tuple[Array, Array, Array]]:
    """Some of the queries, by position, with members and vectors to compare them with."""
    probed = np.ones((len(cells.members), len(queries)), bool)
    if cells.centres is not None:
        scores = _scores(queries, cells.centres, even)
        probed[:] = False
        probed[scores.argpartition(-_PROBES)[:, -_PROBES:].T, np.arange(len(queries))] = True
    for asking, members, vectors in zip(probed, cells.members, cells.vectors, strict=True):
        for start in range(0, len(members), _SPAN):
            for chosen in _blocks(np.flatnonzero(asking), _QUERIES):
                yield chosen, members[start : start + _SPAN], vectors[start : start + _SPAN]


def _search(search: Search, cells: _Cells, rows: Array) -> tuple[Array, Array]:
    views, _, length = search.views.shape
    queries = search.views[:, rows].reshape(-1, length).astype(np.float32)
    found = np.full((len(queries), search.wanted), -1)
    best = np.full(found.shape, search.least, np.float32)
    bar = np.full(len(rows), search.least, np.float32)  # No lower score can be among a row's best.
    for chosen, members, vectors in _meetings(queries, cells, search.even):
        scores = _scores(queries[chosen], vectors, search.even)
        alive = scores.max(axis=1) > bar[chosen % len(rows)]
        chosen, scores = chosen[alive], scores[alive]
        row = chosen % len(rows)
        scores[search.groups[rows[row], None] == search.groups[members]] = 0
        more_found, more = _best(scores, search.wanted)
        joined = np.hstack([found[chosen], members[more_found]])
        kept, best[chosen] = _best(np.hstack([best[chosen], more]), search.wanted)
        found[chosen] = np.take_along_axis(joined, kept, 1)
        np.maximum.at(bar, row, best[chosen, -1])
    found, best = (np.hstack(np.split(table, views)) for table in (found, best))
    order = np.argsort(-best, axis=1, kind="stable")
    found, best = (np.take_along_axis(table, order, 1) for table in (found, best))
    best[np.tril(found[:, :, None] == found[:, None], -1).any(axis=2)] = 0  # Found twice.
    kept, best = _best(best, search.wanted)
    return np.where(best > search.least, np.take_along_axis(found, kept, 1), -1), best


def _best(scores: Array, count: int) -> tuple[Array, Array]:
    """The columns and the values of each row's highest scores, which are cleared."""
    columns = np.empty((len(scores), count), np.intp)
    values, every = np.empty(columns.shape, np.float32), np.arange(len(scores))
    for rank in range(count):
        columns[:, rank] = column = scores.argmax(axis=1)
        values[:, rank] = scores[every, column]
        scores[every, column] = 0
    return columns, values
