"""Plant label faults in a dataset."""

from random import Random

from msgspec.structs import replace

from firedata import Box
from firedata.core.boxes import iou


def removed(boxes, sample, classes, rng):
    return boxes[1:]


def renamed(boxes, sample, classes, rng):
    return [replace(boxes[0], label=rng.choice(sorted({*classes} - {boxes[0].label}))), *boxes[1:]]


def shifted(boxes, sample, classes, rng):
    """By 50 to 100% of the box's size, along one axis or both, and cut at the frame."""
    box, frame = boxes[0], (sample.image.width, sample.image.height) * 2
    for _ in range(20):
        ways = rng.choice([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y])
        shift = [
            way * rng.uniform(0.5, 1) * side
            for way, side in zip(ways, (box.width, box.height), strict=True)
        ]
        edges = zip(box.xyxy, shift * 2, frame, strict=True)
        moved = Box(box.label, tuple(min(max(edge + by, 0), end) for edge, by, end in edges))
        if (
            moved.width * moved.height > 0.3 * box.width * box.height
            and iou(moved.xyxy, box.xyxy) < 0.4
        ):
            return [moved, *boxes[1:]]
    return None


def added(boxes, sample, classes, rng):
    """A box of 10 to 40% a side, clear of the others."""
    for _ in range(20):
        sides = sample.image.width, sample.image.height
        width, height = (rng.uniform(0.1, 0.4) * side for side in sides)
        x, y = rng.uniform(0, sides[0] - width), rng.uniform(0, sides[1] - height)
        box = Box(rng.choice(classes), (x, y, x + width, y + height))
        if all(iou(box.xyxy, other.xyxy) < 0.05 for other in boxes):
            return [box, *boxes]
    return None


def planted(data, share, seed):
    """The dataset with one fault in a share of its images, and each one's fault by its name."""
    rng, faults, changed = Random(seed), {}, {}
    kinds = [removed, shifted, added, *[renamed] * (len(data.classes) > 1)]
    for sample in rng.sample(list(data.samples), len(data)):
        if len(faults) < share * len(data) and sample.boxes:
            kind = kinds[len(faults) % len(kinds)]
            boxes = kind(rng.sample(sample.boxes, len(sample.boxes)), sample, data.classes, rng)
            if boxes is not None:
                faults[sample.name] = kind.__name__
                changed[sample.name] = replace(sample, boxes=tuple(boxes))
    return data.with_samples(changed.get(s.name, s) for s in data.samples), faults
