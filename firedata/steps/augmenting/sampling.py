"""Choose the images that generators draw on."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from firedata.core.kinds import size_class
from firedata.core.randomness import weighted_draws
from firedata.core.samples import Sample

_POOL = 128  # Sources in use at a time: few enough to stay decoded, and enough to vary.


def source_weights(samples: Sequence[Sample], favour_rare: bool) -> list[float]:
    """1 for each image, or up to 8 for those with a rare class or a small object."""
    if not favour_rare:
        return [1.0] * len(samples)
    holding = Counter(label for s in samples for label in {box.label for box in s.boxes})
    commonest = max(holding.values(), default=1)

    def weight(sample: Sample) -> float:
        rarity = max(((commonest / holding[box.label]) ** 0.5 for box in sample.boxes), default=1)
        small = any(size_class(box, sample) in ("tiny", "small") for box in sample.boxes)
        return float(min(rarity, 4) * (2 if small else 1))

    return list(map(weight, samples))


def source_sets(
    weights: Sequence[float], count: int, size: int, rng: Random
) -> list[tuple[int, ...]]:
    """`count` sets of `size` sources, each used as often as its weight asks.

    Neighbouring sets draw on one pool of sources. None holds a source twice if that can be helped.
    """
    drawn = weighted_draws(weights, count * size, rng)
    step = size * max(_POOL * len(drawn) // min(len(weights), len(drawn)) // size, 1)
    starts = list(range(0, len(drawn), step))
    if len(starts) > 1 and len(drawn) - starts[-1] < step / 2:
        starts.pop()
    order = []
    for start, end in zip(starts, [*starts[1:], len(drawn)], strict=True):
        uses = Counter(drawn[start:end])
        turns = [
            ((n + rng.random()) / total, item) for item, total in uses.items() for n in range(total)
        ]
        order += [item for _, item in sorted(turns)]
    for place in range(len(order)):
        members = order[place - place % size : place]
        if order[place] in members:
            _swap_out(order, place, size)
    return [tuple(order[start : start + size]) for start in range(0, len(order), size)]


def _swap_out(order: list[int], place: int, size: int) -> None:
    def set_at(position: int) -> list[int]:
        start = position - position % size
        return order[start : start + size]

    for other in range(max(place - 8 * size, 0), min(place + 8 * size, len(order))):
        if order[other] not in set_at(place) and order[place] not in set_at(other):
            order[place], order[other] = order[other], order[place]
            return
