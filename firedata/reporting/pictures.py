"""Choose the pictures of a datasheet. Their number is bounded, so the page's size is too."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from firedata.analysis.audit import Audit, Leak
from firedata.analysis.family import parents_of
from firedata.core.dataset import Dataset
from firedata.core.findings import Kind
from firedata.core.paths import name_of
from firedata.reporting.album import Album

_REAL, _GENERATED, _KINDS, _PARENTS = 12, 3, 9, 6
_LEAKS, _COPIES = 100, 8


class Shown(NamedTuple):
    total: int
    pictures: Sequence[Any]


def galleries(data: Dataset, album: Album) -> dict[str, Shown]:
    """Some images of each origin, the real ones first, each with its parents."""
    places: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for place, sample in enumerate(data.samples):
        places[sample.origin.kind][not sample.boxes].append(place)
    shown, parents = {}, parents_of(data.samples)
    for kind in sorted(places, key=lambda kind: kind != "real")[:_KINDS]:
        labelled, empty = places[kind]
        count = _REAL if kind == "real" else _GENERATED
        # Mostly images with boxes, since the boxes are what a reader checks.
        chosen = _spread(labelled, count)
        negatives = _spread(empty, max(count - len(chosen), count // 6))
        pictures = []
        for sample in (
            data.samples[place] for place in chosen[: count - len(negatives)] + negatives
        ):
            own = parents.get(sample.name, [])[:_PARENTS]
            pictures.append(
                (
                    album.picture(sample),
                    [p if isinstance(p, str) else album.picture(p) for p in own],
                )
            )
        shown[kind] = Shown(len(labelled) + len(empty), pictures)
    return shown


def pairs(data: Dataset, found: Audit, album: Album) -> dict[str, tuple[str, Shown]]:
    """Leaks and copies by the page's id for them: a heading, and pairs of pictures with a note."""
    samples = {sample.image.shown: sample for sample in data.samples}
    disagreeing = {f.file for f in found.findings if f.kind == Kind.LABELS_DISAGREE}
    copies = [(group[0], other, "") for group in found.duplicate_groups for other in group[1:]]
    kinds = {
        "leaks": ("Leaks", [(k.image, k.relative, _why(k)) for k in found.leaks], _LEAKS),
        "disagreeing": (
            "Copies whose labels disagree",
            [c for c in copies if c[1] in disagreeing],
            _COPIES,
        ),
        "copies": ("Copies", [copy for copy in copies if copy[1] not in disagreeing], _COPIES),
    }
    shown: dict[str, tuple[str, Shown]] = {}
    for key, (title, every, most) in kinds.items():
        chosen = [
            (album.picture(samples[a]), album.picture(samples[b]), note)
            for a, b, note in _spread(every, most)
        ]
        shown |= {key: (title, Shown(len(every), chosen))} if every else {}
    return shown


def _why(leak: Leak) -> str:
    through = f", through {', '.join(map(name_of, leak.through))}" if leak.through else ""
    return f"Linked by: {leak.reason}, of strength {leak.strength:.2f}{through}"


def _spread[T](items: Sequence[T], count: int) -> list[T]:
    count = min(count, len(items))
    return [items[(2 * n + 1) * len(items) // (2 * count)] for n in range(count)]
