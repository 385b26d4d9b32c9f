"""The report's photos. Their number and size are bounded, so the page is too."""

import base64
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import simplejpeg

from firedata.analysis.audit import Audit
from firedata.core.dataset import Dataset
from firedata.core.errors import BadInput
from firedata.core.findings import Kind
from firedata.core.samples import Sample
from firedata.imaging.sheets import boxed
from firedata.runtime.parallel import parallel_map

_SIDE = 360
_MOST_BYTES = 26_000
_REAL, _GENERATED, _KINDS, _PAIRS = 12, 6, 9, 6


class Picture(NamedTuple):
    url: str  # Empty if the image cannot be decoded.
    name: str
    split: str


class Shown(NamedTuple):
    total: int
    pictures: list[Picture]


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def galleries(data: Dataset) -> dict[str, Shown]:
    """Some images of each origin, the real ones first."""
    places: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for place, sample in enumerate(data.samples):
        places[sample.origin.kind][not sample.boxes].append(place)
    shown = {}
    for kind in sorted(places, key=lambda kind: kind != "real")[:_KINDS]:
        labelled, empty = places[kind]
        count = _REAL if kind == "real" else _GENERATED
        # Mostly images with boxes, since the boxes are what a reader checks.
        chosen = _spread(labelled, count)
        negatives = _spread(empty, max(count - len(chosen), count // 6))
        chosen = chosen[: count - len(negatives)] + negatives
        pictures = _drawn([data.samples[place] for place in chosen], data.classes)
        shown[kind] = Shown(len(labelled) + len(empty), pictures)
    return shown


def pairs(data: Dataset, found: Audit) -> dict[str, Shown]:
    """Leaks and copies, as pictures that go two by two."""
    places = {sample.image.shown: place for place, sample in enumerate(data.samples)}
    disagreeing = {f.file for f in found.findings if f.kind == Kind.LABELS_DISAGREE}
    copies = [(group[0], other) for group in found.duplicate_groups for other in group[1:]]
    kinds = {
        "Leaks": [(leak.image, leak.relative) for leak in found.leaks],
        "Copies whose labels disagree": [pair for pair in copies if pair[1] in disagreeing],
        "Copies": [pair for pair in copies if pair[1] not in disagreeing],
    }
    return {
        title: Shown(
            len(every),
            _drawn(
                [data.samples[places[path]] for pair in _spread(every, _PAIRS) for path in pair],
                data.classes,
            ),
        )
        for title, every in kinds.items()
        if every
    }


def _spread[T](items: Sequence[T], count: int) -> list[T]:
    count = min(count, len(items))
    return [items[(2 * n + 1) * len(items) // (2 * count)] for n in range(count)]


def _drawn(samples: Sequence[Sample], classes: Sequence[str]) -> list[Picture]:
    return parallel_map(partial(_picture, classes), samples, "Drawing")


def _picture(classes: Sequence[str], sample: Sample) -> Picture:
    try:
        pixels = np.ascontiguousarray(boxed(sample.image, sample.boxes, classes, _SIDE, 2))
    except BadInput:
        return Picture("", sample.name, sample.subset)
    for quality in (78, 60, 40, 20, 5):
        if len(jpeg := simplejpeg.encode_jpeg(pixels, quality, "RGB", "420")) <= _MOST_BYTES:
            break
    return Picture(data_url(jpeg, "jpeg"), sample.name, sample.subset)
