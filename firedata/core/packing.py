"""Hold long runs of generated samples in a tenth of the memory.

A mosaic's boxes and lineage take 2.5 KB as objects. Past the first few thousand, generated samples
are kept compressed in batches, and are unpacked a batch at a time as they are read.
"""

import pickle
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from compression import zstd
from functools import lru_cache
from itertools import accumulate, batched, chain
from typing import NamedTuple, overload

from firedata.core.samples import Sample, Split

LOOSE = 4096  # Generated samples that stay as objects.
BATCH = 256


class _Part(NamedTuple):
    length: int
    content: tuple[Sample, ...] | bytes  # Bytes hold generated train images alone.

    def opened(self) -> tuple[Sample, ...]:
        return _unpacked(self.content) if isinstance(self.content, bytes) else self.content


@lru_cache(maxsize=8)
def _unpacked(content: bytes) -> tuple[Sample, ...]:
    return tuple(pickle.loads(zstd.decompress(content)))


class _Packed(Sequence[Sample]):
    """Stands in for a tuple."""

    def __init__(self, parts: Sequence[_Part]) -> None:
        self.parts = parts
        self._starts = [0, *accumulate(part.length for part in parts)]

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[Sample]:
        return chain.from_iterable(part.opened() for part in self.parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __add__(self, other: Sequence[Sample]) -> Sequence[Sample]:
        return joined([self, other])

    def __radd__(self, other: Sequence[Sample]) -> Sequence[Sample]:
        return joined([other, self])

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Sample, ...]: ...
    def __getitem__(self, index: int | slice) -> Sample | tuple[Sample, ...]:
        if isinstance(place := range(len(self))[index], range):
            return tuple(self[one] for one in place)
        number = bisect_right(self._starts, place) - 1
        return self.parts[number].opened()[place - self._starts[number]]


def _parts(samples: Sequence[Sample]) -> Sequence[_Part]:
    return samples.parts if isinstance(samples, _Packed) else [_Part(len(samples), tuple(samples))]


def _whole(parts: Sequence[_Part]) -> Sequence[Sample]:
    if any(isinstance(part.content, bytes) for part in parts):
        return _Packed(parts)
    return tuple(chain.from_iterable(part.opened() for part in parts))


def pack(samples: Iterable[Sample], generated_before: int = 0) -> Sequence[Sample]:
    """The samples as an immutable sequence: a tuple, unless many are generated."""
    if isinstance(samples, _Packed):
        return samples
    parts, generated = [], generated_before
    for batch in batched(samples, BATCH, strict=False):
        packable = all(sample.generated and sample.subset == "train" for sample in batch)
        generated += len(batch) * packable
        if packable and generated > LOOSE:
            parts.append(_Part(len(batch), zstd.compress(pickle.dumps(batch), 1)))
        else:
            parts.append(_Part(len(batch), tuple(batch)))
    return _whole(parts)


def joined(runs: Iterable[Sequence[Sample]]) -> Sequence[Sample]:
    return _whole([part for run in runs for part in _parts(run)])


def real_among(samples: Sequence[Sample]) -> list[Sample]:
    loose = (part.content for part in _parts(samples) if not isinstance(part.content, bytes))
    return [sample for sample in chain.from_iterable(loose) if not sample.generated]


def in_subset(samples: Sequence[Sample], split: Split) -> Sequence[Sample]:
    kept = []
    for part in _parts(samples):
        if not isinstance(part.content, bytes):
            inside = tuple(sample for sample in part.content if sample.subset == split)
            kept.append(_Part(len(inside), inside))
        elif split == "train":
            kept.append(part)
    return _whole(kept)


def by_name(samples: Sequence[Sample]) -> Iterator[Sample]:
    names = [sample.name for sample in samples]
    for places in batched(
        sorted(range(len(names)), key=names.__getitem__), 32 * BATCH, strict=False
    ):
        fetched = {place: samples[place] for place in sorted(places)}  # Each batch opens once.
        yield from map(fetched.__getitem__, places)
