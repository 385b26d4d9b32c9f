"""Join images into scenes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import msgpack
from msgspec.structs import replace

from firedata.analysis.scenes.footage import link_footage, source_name
from firedata.analysis.scenes.known import known_links
from firedata.analysis.scenes.linking import RELATED, STRANGERS, Linker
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

_ROUNDS = 3


@dataclass(frozen=True)
class Scenes:
    labels: Array  # For each image, the position of the first image of its scene.
    links: list[Link]  # The fewest that give those scenes.
    seen: list[Link]  # Those found from the files, before names and people had their say.
    doubts: list[Link]  # Between scenes that may be shots of one event.
    digests: list[str]
    looks: Array
    undecodable: dict[int, Finding]


def find_scenes(
    samples: Sequence[Sample], group_by: str | None = None, *, skip_bad: bool = False
) -> Scenes:
    """Group samples by their files, their names, their recorded scenes and `group_by`.

    Raises `BadInput` for damaged images, unless `skip_bad`.
    """
    known = known_links(samples, group_by)
    images = [sample.image for sample in samples]
    digests = digests_of(images)
    looks, damaged = looks_of(images, digests)
    if damaged and not skip_bad:
        raise BadInput(list(damaged.values()))
    # Searched in the order of their digests, the same files give the same scenes in any order.
    keys = [(d, s.root.source, s.root.file) for d, s in zip(digests, samples, strict=True)]
    order = sorted(range(len(samples)), key=keys.__getitem__)

    def search() -> bytes:
        in_order = [samples[i] for i in order], [digests[i] for i in order]
        return msgpack.encode(_links_of(*in_order, looks[order]))

    packed = remembered(key_of("links", stamp(), sorted(keys)), search)
    seen, doubts = (
        [replace(link, first=order[link.first], second=order[link.second]) for link in links]
        for links in msgpack.decode(packed, type=list[list[Link]])
    )
    forest = ruled(samples, [*seen, *known])
    return Scenes(forest.labels, forest.links, seen, doubts, digests, looks, damaged)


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
        linker.link(alike_in_layout(looks, members), STRANGERS)
        linker.link(sharing_keypoints(looks, members), STRANGERS)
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
