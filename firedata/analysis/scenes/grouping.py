"""Join images into scenes."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from firedata.analysis.scenes.matching import SAME_SCENE, Match, match
from firedata.analysis.scenes.panning import match_moved, same_palette_pairs
from firedata.analysis.scenes.search import NEIGHBOURS, Index
from firedata.analysis.scenes.thumbnails import Thumbnail, blank, thumbnail
from firedata.core.errors import BadInput
from firedata.core.findings import Finding
from firedata.core.samples import ImageFile
from firedata.imaging.digests import digest_of
from firedata.imaging.pixels import Array
from firedata.runtime.parallel import parallel_map

_ROUNDS = 6
_TRIES_FOR_TWO_SCENES = 12
_STANDS_IN = 0.7  # An image that matches another this well need not search again itself.


class Partition:
    """Disjoint sets of the numbers below `count`."""

    def __init__(self, count: int) -> None:
        self._sets = np.arange(count)

    def join(self, pairs: Sequence[tuple[int, int]]) -> None:
        if not pairs:
            return
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        edges = coo_array(
            (np.ones(len(pairs), bool), self._sets[np.transpose(pairs)]), (len(self._sets),) * 2
        )
        parts = connected_components(edges, directed=False)[1][self._sets]
        _, first, part = np.unique(parts, return_index=True, return_inverse=True)
        self._sets = first[part]

    def join_by_keys(self, keys: Iterable[Iterable[Hashable]]) -> None:
        """Join the numbers that share a key. `keys` has the keys of each number in turn."""
        first: dict[Hashable, int] = {}
        pairs = [
            (item, first.setdefault(key, item)) for item, own in enumerate(keys) for key in own
        ]
        self.join([(a, b) for a, b in pairs if a != b])

    def labels(self) -> Array:
        """For each number, the least one in its set."""
        return self._sets


@dataclass(frozen=True)
class Scenes:
    labels: Array  # For each image, the position of the first image of its scene.
    links: list[Match]  # The pixel matches that joined the scenes.
    digests: list[str]  # Equal for equal files alone. A file of a unique length needs no hash.
    thumbnails: list[Thumbnail]
    index: Index
    undecodable: dict[int, Finding]


def members_by_label(labels: Iterable[Hashable]) -> list[list[int]]:
    members = defaultdict(list)
    for item, label in enumerate(labels):
        members[label].append(item)
    return list(members.values())


def find_scenes(
    images: Sequence[ImageFile],
    known: Iterable[Iterable[Hashable]] = (),
    *,
    skip_bad: bool = False,
    asked: Sequence[int] | None = None,
) -> Scenes:
    """Group images by their pixels, and then by the keys in `known` that they share.

    With `asked`, only the relatives of those images are sought.
    """
    lengths = Counter(image.nbytes for image in images)
    jobs = [(image, lengths[image.nbytes] > 1) for image in images]
    looks = parallel_map(_look, jobs, "Looking", portable=True)
    bad = {i: look[2] for i, look in enumerate(looks) if look[2]}
    if bad and not skip_bad:
        raise BadInput(list(bad.values()))
    digests, thumbnails = [look[0] for look in looks], [look[1] for look in looks]
    index = Index([thumb.grey for thumb in thumbnails])
    partition = Partition(len(images))
    partition.join_by_keys([digest] for digest in digests)
    rows = np.unique(partition.labels()) if asked is None else np.array(asked, np.int64)
    links = _link(index, partition, rows)
    moved = same_palette_pairs(images, thumbnails, partition.labels(), rows)
    links += _join(partition, match_moved(index, moved), len(images))
    partition.join_by_keys(known)
    return Scenes(partition.labels(), links, digests, thumbnails, index, bad)


def _look(job: tuple[ImageFile, bool]) -> tuple[str, Thumbnail, Finding | None]:
    image, shares_length = job
    try:
        return digest_of(image) if shares_length else image.path, thumbnail(image), None
    except BadInput as error:
        return image.path, blank(image), error.findings[0]


def _link(index: Index, partition: Partition, rows: Array) -> list[Match]:
    """Join each image with its nearest outside its own scene, in rounds, until none is left.

    One round is not enough: the nearest of a video's frame are all in the same second.
    """
    links: list[Match] = []
    count = len(index.thumbnails)
    tried: set[int] = set()
    tries: Counter[int] = Counter()

    def key(a: int, b: int) -> int:
        return a * count + b if a < b else b * count + a

    for _ in range(_ROUNDS):
        if not len(rows):
            break
        neighbours = index.neighbours(rows, partition.labels())
        for rank in range(NEIGHBOURS):
            pairs, scene_of = [], partition.labels().tolist()
            for a, b in zip(rows.tolist(), neighbours[:, rank].tolist(), strict=True):
                if b < 0 or key(a, b) in tried:
                    continue
                ours, theirs = scene_of[a], scene_of[b]
                if ours != theirs and tries[scenes := key(ours, theirs)] < _TRIES_FOR_TWO_SCENES:
                    tried.add(key(a, b))
                    tries[scenes] += 1
                    pairs.append((a, b))
            links += _join(partition, match(index, pairs), count)
        labels = partition.labels()
        # Only an image whose list was full of its own scene can have missed a relative.
        own = (labels[neighbours] == labels[rows, None]) & (neighbours >= 0)
        rows = _thinned(rows[own[:, -2:].any(axis=1) & (neighbours[:, -1] >= 0)], links)
    return links


def _join(partition: Partition, matches: Sequence[Match], images: int) -> list[Match]:
    """Join the good matches, the best first. Returns those that were not joined already."""
    least = SAME_SCENE + 0.03 * np.log10(max(images / 5000, 1))  # A larger field has closer flukes.
    good = sorted((found for found in matches if found.score > least), key=lambda m: -m.score)
    if not good:
        return []
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import minimum_spanning_tree

    scenes = np.sort(partition.labels()[[(found.first, found.second) for found in good]])
    pairs, ranks = np.unique(scenes, return_index=True, axis=0)
    tree = minimum_spanning_tree(coo_array((ranks + 1, pairs.T), (images, images)))
    partition.join([(found.first, found.second) for found in good])
    return [good[int(rank) - 1] for rank in sorted(tree.data)]


def _thinned(rows: Array, links: Sequence[Match]) -> Array:
    close = defaultdict(list)
    for link in links:
        if link.score > _STANDS_IN:
            close[link.first].append(link.second)
            close[link.second].append(link.first)
    kept: set[int] = set()
    for row in rows.tolist():
        if kept.isdisjoint(close[row]):
            kept.add(row)
    return np.array(sorted(kept), np.int64)
