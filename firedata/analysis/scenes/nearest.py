"""Find the vectors nearest to others, in a time that grows in line with their number.

A vector's first `even` values keep their sign in a mirror image and the rest change it, so one pair
of products scores both handednesses. In a small set, each is compared with every other. In a
large one, each is entered in its nearest few k-means cells, and is compared with the `REACH` or so
entries in the cells nearest to it.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from firedata.imaging.pixels import Array
from firedata.runtime.parallel import parallel_map

REACH = 16_000

_HOMES = 3  # Cells that a vector is entered in. With one, relatives get parted by a cell's border.
_PROBES = 40  # Cells that hold `REACH` entries.
_SAMPLE_FOR_CELL, _KMEANS_ROUNDS = 100, 6
# The most that one product takes, so that its scores fit the processor's cache.
_SPAN, _QUERIES = 1024, 384
_MOST_ROWS = 2048


class Search(NamedTuple):
    views: Array  # (views, count, length). Each view of a vector is scored against first views.
    even: int
    groups: Array  # No vector is a neighbour of one in its own group.
    wanted: int
    least: float


class _Cells(NamedTuple):
    vectors: Array
    members: list[Array]
    centres: Array | None  # None if every cell is searched.


def nearest(search: Search, rows: Array) -> tuple[Array, Array]:
    """The neighbours of each row, best first with -1 for a gap, and their scores."""
    vectors = search.views[0].astype(np.float32)
    if len(vectors) <= 2 * REACH or len(rows) <= REACH // 8:  # Cells would save no time.
        cells = _Cells(vectors, [np.arange(len(vectors))], None)
    else:
        cells = _Cells(vectors, *_cluster(vectors, search.even))
    size = min(max(len(rows) // 16, 64), _MOST_ROWS)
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

    def homes(part: Array, wanted: int) -> Array:
        def of_block(block: Array) -> Array:
            return _best(_scores(block, centres, even) + 2, wanted)[0]

        return np.concatenate(parallel_map(of_block, _blocks(part, _SPAN), "Indexing")).ravel()

    count = len(vectors) * _HOMES * _PROBES // REACH
    sample = vectors[np.random.default_rng(0).permutation(len(vectors))[: count * _SAMPLE_FOR_CELL]]
    centres = sample[:count].copy()
    for _ in range(_KMEANS_ROUNDS):
        home = homes(sample, 1)
        sample[(sample[:, even:] * centres[home, even:]).sum(axis=1) < 0, even:] *= -1
        centres *= 1e-3  # A cell that is left empty keeps its place.
        np.add.at(centres, home, sample)
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-9
    home = homes(vectors, _HOMES)
    ends = np.bincount(home, minlength=count).cumsum()
    return np.split(home.argsort(kind="stable") // _HOMES, ends[:-1]), centres


def _meetings(queries: Array, cells: _Cells, even: int) -> Iterator[tuple[Array, Array, Array]]:
    """Some of the queries, by position, with members and vectors to compare them with."""
    probed = np.ones((len(cells.members), len(queries)), bool)
    if cells.centres is not None:
        for part in _blocks(np.arange(len(queries)), _QUERIES):
            scores = _scores(queries[part], cells.centres, even)
            # Cells that tie are all asked, except by a blank picture, to which all are alike.
            least = np.partition(scores, -_PROBES)[:, [-_PROBES]].clip(1e-6)
            probed[:, part] = (scores >= least).T
    for asking, cell in zip(probed, cells.members, strict=True):
        for members in _blocks(cell, _SPAN):
            vectors = cells.vectors[members]
            for chosen in _blocks(np.flatnonzero(asking), _QUERIES):
                yield chosen, members, vectors


def _search(search: Search, cells: _Cells, rows: Array) -> tuple[Array, Array]:
    views, _, length = search.views.shape
    queries = search.views[:, rows].reshape(-1, length).astype(np.float32)
    found = np.full((len(queries), search.wanted), -1)
    best = np.full(found.shape, search.least, np.float32)
    bar = np.full(len(rows), search.least, np.float32)  # No lower score can be among a row's best.
    for chosen, members, vectors in _meetings(queries, cells, search.even):
        scores = _scores(queries[chosen], vectors, search.even)
        if not (alive := scores.max(axis=1) > bar[chosen % len(rows)]).any():
            continue
        chosen, scores = chosen[alive], scores[alive]
        row = chosen % len(rows)
        scores[search.groups[rows[row], None] == search.groups[members]] = 0
        columns, values = _best(scores, search.wanted)
        found[chosen], best[chosen] = _distinct(
            [found[chosen], members[columns]], [best[chosen], values], search.wanted
        )
        np.maximum.at(bar, row, best[chosen, -1])
    found, best = _distinct(np.split(found, views), np.split(best, views), search.wanted)
    return np.where(best > search.least, found, -1), best


def _distinct(found: list[Array], scores: list[Array], count: int) -> tuple[Array, Array]:
    """Merge lists of neighbours. One that occurs in several counts once, with its best score."""
    others, values, every = np.hstack(found), np.hstack(scores), np.arange(len(found[0]))
    kept = np.empty((len(others), count), np.intp)
    best = np.empty(kept.shape, np.float32)
    for rank in range(count):
        column = values.argmax(axis=1)
        kept[:, rank], best[:, rank] = others[every, column], values[every, column]
        values[others == kept[:, rank, None]] = 0
    return kept, best


def _best(scores: Array, count: int) -> tuple[Array, Array]:
    """The columns and the values of each row's highest scores, which are cleared."""
    columns = np.empty((len(scores), count), np.intp)
    values, every = np.empty(columns.shape, np.float32), np.arange(len(scores))
    for rank in range(count):
        columns[:, rank] = column = scores.argmax(axis=1)
        values[:, rank] = scores[every, column]
        scores[every, column] = 0
    return columns, values
