"""Join images into scenes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import msgpack
from msgspec.structs import replace

from firedata.analysis.scenes.footage import link_footage, source_name
from firedata.analysis.scenes.known import known_links
from firedata.analysis.scenes.linking import FRAMED_ALIKE, RELATED, STRANGERS, Linker
from firedata.analysis.scenes.links import Forest, Link, members_by_label, sharing, some_of_each
from firedata.analysis.scenes.looks import looks_of, stamp
from firedata.analysis.scenes.rulings import ruled
from firedata.analysis.scenes.search import NEIGHBOURS, alike_in_layout, sharing_keypoints
from firedata.core.errors import BadInput
from firedata.core.findings import Finding
from firedata.core.samples import Sample
from firedata.imaging.digests import digests_of
from firedata.imaging.pixels import Array
from firedata.runtime.cache import key_of, remembered
from firedata.runtime.parallel import single_threaded_libraries

_ROUNDS = 3


@dataclass(frozen=True)
class Scenes:
    labels: Array  # For each image, the position of the first image of its scene.
    links: list[Link]  # The fewest that give those scenes.
    seen: list[Link]  # Those found from the files, before names and people had their say.
    doubts: list[Link]  # Between scenes that may be shots of one event.
    digests: list[str]
    undecodable: dict[int, Finding]
    _looks: Array
    _rows: Array  # For each image, its row in `_looks`.

    def look(self, image: int) -> Array:
        """The `LOOK` record of the image at a position."""
        record: Array = self._looks[self._rows[image]]
        return record

    def likeness(self, image: int, others: Array) -> Array:
        """From -1 to 1, how like the layout of `image` is that of each of `others`."""
        ours, theirs = (self._looks["layout"][self._rows[i]] / 127 for i in (image, others))
        scores: Array = theirs @ ours
        return scores


def find_scenes(
    samples: Sequence[Sample], group_by: str | None = None, *, skip_bad: bool = False
) -> Scenes:
    """Group samples by their files, their names, their recorded scenes and `group_by`.

    Raises `BadInput` for damaged images, unless `skip_bad`.
    """
    known = known_links(samples, group_by)
    digests = digests_of([sample.image for sample in samples])
    # Searched in the order of their digests, the same files give the same scenes in any order.
    keys = [(d, s.root.source, s.root.file) for d, s in zip(digests, samples, strict=True)]
    order = sorted(range(len(samples)), key=keys.__getitem__)
    in_order, their_digests = [samples[i] for i in order], sorted(digests)
    looks, bad = looks_of([sample.image for sample in in_order], their_digests)
    damaged = dict(sorted((order[row], finding) for row, finding in bad.items()))
    if damaged and not skip_bad:
        raise BadInput(list(damaged.values()))
    packed = remembered(
        key_of("links", stamp(), sorted(keys)),
        lambda: msgpack.encode(_links_of(in_order, their_digests, looks)),
    )
    seen, doubts = (
        [replace(link, first=order[link.first], second=order[link.second]) for link in links]
        for links in msgpack.decode(packed, type=list[list[Link]])
    )
    forest = ruled(samples, [*seen, *known])
    return Scenes(
        forest.labels, forest.links, seen, doubts, digests, damaged, looks, np.argsort(order)
    )


@single_threaded_libraries()
def _links_of(
    samples: Sequence[Sample], digests: Sequence[str], looks: Array
) -> tuple[list[Link], list[Link]]:
    """The links that the files give, and the doubts."""
    forest = Forest(len(samples))
    forest.join(sharing(digests, "same bytes"))
    linker, members = Linker(looks, forest), np.unique(forest.labels)
    for turn in range(_ROUNDS):
        if len(members) < 2:
            break
        close, rest = alike_in_layout(looks, members)
        linker.link(close, FRAMED_ALIKE)
        # Frames of one view repeat each other's keypoints, so a share of each stands for them.
        strides = (np.bincount(forest.labels[members])[forest.labels[members]] // 4).clip(1, 4)
        linker.link(sharing_keypoints(looks, members, strides), STRANGERS)
        linker.link(rest, FRAMED_ALIKE)
        # The nearest of a video's frame are all in the same second, so long scenes search again
        # with a few frames each.
        long = np.flatnonzero(forest.sizes() >= NEIGHBOURS)
        members = long[some_of_each(forest.labels[long], NEIGHBOURS, turn)]
        members = members[: len(members) * (len(members) > NEIGHBOURS)]
    before = len(forest.links)
    linker.link(_versions(samples), RELATED)
    forest.links[before:] = [replace(link, reason="name") for link in forest.links[before:]]
    doubts = link_footage(samples, linker)
    return forest.links, doubts


def _versions(samples: Sequence[Sample]) -> Array:
    """(pairs, 2) positions of the files that Roboflow's names call versions of one photo."""
    stems = (source_name(s) if ".rf." in s.root.file else item for item, s in enumerate(samples))
    pairs = [
        pair
        for members in members_by_label(stems)
        for gap in range(1, min(len(members), 7))
        for pair in zip(members, members[gap:], strict=False)
    ]
    return np.array(pairs, np.intp).reshape(-1, 2)
