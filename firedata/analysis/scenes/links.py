"""Links between images, and the scenes that they add up to."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from firedata.imaging.pixels import Array

Reason = Literal[
    "same bytes",
    "same picture",
    "warped copy",
    "fixed camera",
    "overlapping views",
    "footage",
    "time and place",
    "name",
    "recorded",
    "by hand",
]


class Link(Struct, frozen=True, array_like=True, gc=False):
    """Why the images at two positions are in one scene.

    `strength` is the agreement of their pixels, or for footage of their colours, from 0 to 1. It
    is 1 where nothing was measured. `pose` has the first two rows of the pose, if one was found.
    """

    first: int
    second: int
    reason: Reason
    strength: float = 1
    pose: tuple[float, ...] = ()


class Forest:
    """Images that start apart, and the fewest links that give the scenes joined so far."""

    def __init__(self, count: int) -> None:
        self.labels: Array = np.arange(count)  # For each image, the first image of its scene.
        self.links: list[Link] = []

    def join(self, links: Sequence[Link]) -> None:
        """Take each link in turn, unless its images are joined by then."""
        if not links:
            return
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

        ends = np.sort(self.labels[[(link.first, link.second) for link in links]])
        pairs, turns = np.unique(ends, return_index=True, axis=0)
        tree = minimum_spanning_tree(coo_array((turns + 1, pairs.T), (len(self.labels),) * 2))
        self.links += [links[int(turn) - 1] for turn in np.sort(tree.data)]
        parts = connected_components(tree, directed=False)[1][self.labels]
        _, first, part = np.unique(parts, return_index=True, return_inverse=True)
        self.labels = first[part]

    def sizes(self) -> Array:
        """For each image, how many images its scene has."""
        sizes: Array = np.bincount(self.labels)[self.labels]
        return sizes


def members_by_label(labels: Iterable[Hashable]) -> list[list[int]]:
    """The positions of each distinct label."""
    members = defaultdict(list)
    for item, label in enumerate(labels):
        members[label].append(item)
    return list(members.values())


def sharing(keys: Iterable[Hashable], reason: Reason) -> list[Link]:
    """Link each position to the last one before it with its key. None is no key."""
    last: dict[Hashable, int] = {}
    links = []
    for item, key in enumerate(keys):
        if key is not None and key in last:
            links.append(Link(last[key], item, reason))
        last[key] = item
    return links


def some_of_each(labels: Array, count: int, seed: int) -> Array:
    """The positions, in order, of up to `count` images of each label, drawn at random."""
    order = np.random.default_rng(seed).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    ranks = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return np.sort(order[ranks < count])


def nearest_along(links: Sequence[Link], goals: Sequence[int]) -> dict[int, Link]:
    """For each image that `links` join to a goal, the first link of the shortest way there."""
    touching = defaultdict(list)
    for link in sorted(links, key=lambda link: -link.strength):
        touching[link.first].append(link)
        touching[link.second].append(link)
    ways: dict[int, Link] = {}
    reached, starts = list(goals), set(goals)
    for item in reached:
        for link in touching[item]:
            if (other := link.first + link.second - item) not in ways and other not in starts:
                ways[other] = link
                reached.append(other)
    return ways
