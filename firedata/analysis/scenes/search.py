"""Shortlist the pairs of images that could show one scene, without comparing all of them."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from firedata.analysis.scenes.keypoints import QUOTAS
from firedata.analysis.scenes.looks import MIRRORED_LAYOUT
from firedata.analysis.scenes.poses import proposals
from firedata.imaging.pixels import Array
from firedata.runtime.parallel import parallel_map, single_threaded_libraries

NEIGHBOURS = 4

_EXACT_UP_TO = 20_000
_LEAST_LAYOUT, _CLOSE_LAYOUT = 0.45, 0.75
_SLOTS = sum(QUOTAS)
_CELL, _BRANCHES = 256, 256
_BLOCK = 128
_LEAST_VOTES = 2


def nearest(vectors: Array, queries: Array, count: int) -> tuple[Array, Array]:
    """For each query, the highest inner products with `vectors`, and their rows; -1 fills gaps.

    All are integers, whose products are exact, so no result depends on how sums are ordered.
    """
    import faiss

    kind = "Flat" if len(vectors) <= _EXACT_UP_TO else "HNSW24,SQ8_direct_signed"
    index = faiss.index_factory(vectors.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
    with single_threaded_libraries():  # A graph that threads build differs from run to run.
        for start in range(0, len(vectors), 4096):
            index.add(vectors[start : start + 4096])

    def search(start: int) -> tuple[Array, Array]:
        faiss.omp_set_num_threads(1)
        found: tuple[Array, Array] = index.search(queries[start : start + 1024], count)
        return found

    scores, rows = zip(*parallel_map(search, range(0, len(queries), 1024), ""), strict=True)
    return np.concatenate(scores), np.concatenate(rows)


def alike_in_palette(looks: Array, members: Array, count: int) -> tuple[Array, Array]:
    """(pairs, 2) positions of each member and its `count` nearest by colour, and their likeness."""
    palettes = looks["palette"][members] >> 1
    palettes = palettes[:, palettes.any(axis=0)]
    scores, rows = nearest(palettes, palettes, count + 1)
    query, rank = np.nonzero(rows >= 0)
    lengths = np.sqrt(np.einsum("ij,ij->i", palettes, palettes, dtype=np.int32))
    pairs = np.column_stack([query, rows[query, rank]])
    return members[pairs], scores[query, rank] / lengths[pairs].prod(axis=1)


def alike_in_layout(looks: Array, members: Array) -> list[Array]:
    """(pairs, 2) positions of the `members` whose frames look alike: the close, then the rest."""
    layouts = looks["layout"][members]
    scores, rows = nearest(layouts, np.vstack([layouts, layouts * MIRRORED_LAYOUT]), NEIGHBOURS + 1)
    query, rank = np.nonzero(scores > _LEAST_LAYOUT * 127**2)
    pairs = np.column_stack([query % len(members), rows[query, rank]])
    scores = scores[query, rank]
    close = scores > _CLOSE_LAYOUT * 127**2
    return [ranked(members[pairs[part]], scores[part]) for part in (close, ~close)]


def sharing_keypoints(looks: Array, members: Array, strides: Array) -> Array:
    """(pairs, 2) positions of the `members` with matching keypoints, the best supported first.

    Of each member's keypoints, every so many take part as `strides` says.
    """
    used = np.arange(_SLOTS) < looks["count"][members, None]
    used &= np.arange(_SLOTS, dtype=np.uint8) % strides.astype(np.uint8)[:, None] == 0
    if not used.any():
        return np.empty((0, 2), np.intp)
    slots = (members[:, None] * _SLOTS + np.arange(_SLOTS))[used]
    codes = looks["keypoints"]["code"][slots // _SLOTS, slots % _SLOTS]
    import faiss  # noqa: F401  # Once, before any worker is forked.

    centres = _centres(codes, np.arange(len(codes)))
    spans = [slice(start, start + 16384) for start in range(0, len(codes), 16384)]
    branches = _parts(
        np.concatenate(parallel_map(lambda s: _closest(codes[s], centres), spans, ""))
    )
    matches = np.empty((len(codes), NEIGHBOURS + 1), np.int32)
    found = parallel_map(
        _neighbours, [codes[rows] for rows in branches], "Searching", bound="pixels"
    )
    for rows in branches:
        matches[rows] = rows[found.pop(0)]
    ends = np.cumsum(used.sum(axis=1)).tolist()
    starts = [0, *ends[_BLOCK - 1 :: _BLOCK], len(codes)]
    count = partial(_votes, looks["keypoints"], slots, matches)
    votes = np.vstack(parallel_map(count, list(map(slice, starts, starts[1:], strict=False)), ""))
    return ranked(votes[:, :2], votes[:, 2])


def ranked(pairs: Array, scores: Array) -> Array:
    """The distinct pairs of two different images, each with the lesser first, by falling score."""
    pairs = np.sort(pairs[np.argsort(-scores, kind="stable")], axis=1).astype(np.int64)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    first = np.unique(pairs[:, 0] << 32 | pairs[:, 1], return_index=True)[1]
    result: Array = pairs[np.sort(first)]
    return result


def _neighbours(codes: Array) -> Array:
    """For each code, the rows of its nearest within its own cell. Its own row fills gaps."""
    import faiss

    faiss.omp_set_num_threads(1)
    found = np.empty((len(codes), NEIGHBOURS + 1), np.int32)
    for rows in _cells(codes, np.arange(len(codes))):
        cell = codes[rows].astype(np.float32)
        near = faiss.knn(cell, cell, NEIGHBOURS + 1, faiss.METRIC_INNER_PRODUCT)[1]
        found[rows] = np.where(near < 0, rows[:, None], rows[near])
    return found


def _cells(codes: Array, rows: Array) -> Iterator[Array]:
    """Divide rows among the nearest of a few of their codes, again and again, into small cells."""
    if len(rows) <= _CELL:
        yield rows
        return
    parts = _parts(_closest(codes[rows], _centres(codes, rows)))
    if max(map(len, parts)) > 0.9 * len(rows):  # Equal codes, which no centre divides.
        parts = np.array_split(np.arange(len(rows)), len(rows) // _CELL + 1)
    for part in parts:
        yield from _cells(codes, rows[part])


def _centres(codes: Array, rows: Array) -> Array:
    count = min(len(rows) * 2 // _CELL + 1, _BRANCHES)
    chosen: Array = codes[np.random.default_rng(0).choice(rows, count, False)]
    return chosen.astype(np.float32).T


def _closest(codes: Array, centres: Array) -> Array:
    blocks = (codes[start : start + 512].astype(np.float32) for start in range(0, len(codes), 512))
    closest: Array = np.concatenate([(block @ centres).argmax(axis=1) for block in blocks])
    return closest.astype(np.uint8)


def _parts(labels: Array) -> list[Array]:
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def _votes(keypoints: Array, slots: Array, matches: Array, span: slice) -> Array:
    """Rows of (image, other image, votes). Two matches that agree on a pose make a vote."""
    ours, theirs = np.repeat(slots[span], matches.shape[1]), slots[matches[span].ravel()]
    pair = (ours // _SLOTS) << 32 | theirs // _SLOTS
    order = np.argsort(pair, kind="stable")
    repeats = np.diff(pair[order]) == 0
    order = order[np.append(repeats, False)[: len(order)] | np.append(False, repeats)[: len(order)]]
    order = order[ours[order] // _SLOTS != theirs[order] // _SLOTS]
    pair, votes = pair[order], np.zeros(len(order))
    mirrors, start, end, factor = proposals(
        *(keypoints[np.divmod(side[order], _SLOTS)] for side in (ours, theirs))
    )
    for gap in range(1, 7):
        a = np.flatnonzero((pair[gap:] == pair[:-gap]) & (mirrors[gap:] == mirrors[:-gap]))
        b = a + gap
        step = end[b] - end[a]
        error = (start[b] - start[a]) * (factor[a] + factor[b]) / 2 - step
        agree = (np.abs(error) < 0.3 * np.abs(step)) & (np.abs(step) > 0.06)
        votes[a] += agree & (np.abs(factor[a] - factor[b]) < 0.4 * np.abs(factor[a]))
    pairs, which = np.unique(pair, return_inverse=True)
    table = np.column_stack([pairs >> 32, pairs & 0xFFFFFFFF, np.bincount(which, votes)])
    enough: Array = table[table[:, 2] >= _LEAST_VOTES].astype(np.int64)
    return enough
