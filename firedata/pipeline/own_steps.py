"""Steps of the user's own: making their images, and holding them to the rules."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from firedata.analysis.leaks import without_leaks
from firedata.core.boxes import Box, with_distinct_ids
from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.names import fold
from firedata.core.samples import Origin, Sample
from firedata.imaging.digests import source_origin
from firedata.imaging.encoding import save_jpeg
from firedata.imaging.pixels import Array
from firedata.runtime.settings import scratch_folder

StepFunction = Callable[..., Dataset]


def derive(
    parent: Sample,
    step: str,
    pixels: Array | None,
    boxes: Iterable[Box] | None = None,
    **drawn: Any,
) -> Sample:
    """An image for a step of your own, which keeps the boxes of `parent` unless given others.

    With RGB `pixels` it is a generated image named `<parent>_<step>`, so `parent` must be in
    train. With None it is `parent` itself, relabelled, in any split. `drawn` goes in its lineage.
    """
    origin = Origin.made(step, [source_origin(parent)], **drawn)
    kept = parent.boxes if boxes is None else with_distinct_ids(map(_in_floats, boxes))
    if pixels is None:
        return replace(parent, boxes=kept, origin=replace(origin, labels_only=True))
    image = save_jpeg(pixels, Path(scratch_folder(), "derived.jpg"))
    name = f"{parent.name}_{step}"
    return replace(parent, name=name, image=image, boxes=kept, origin=origin, scene=None)


def _in_floats(box: Box) -> Box:
    """A step of one's own will often have worked out its boxes in NumPy's numbers."""
    x0, y0, x1, y1 = map(float, box.xyxy)
    polygons = tuple(tuple(map(float, polygon)) for polygon in box.polygons)
    return replace(box, xyxy=(x0, y0, x1, y1), polygons=polygons)


def check_result(step: str, data: object) -> Dataset:
    """Hold a user's step to the rules that the built-in ones keep."""
    if not isinstance(data, Dataset):
        raise FiredataError(f"The step {step} returned {type(data).__name__}, not a Dataset.")
    safe = {sample.name for sample in without_leaks(data).samples}
    names: set[str] = set()
    for sample in data.samples:
        fault = _fault(sample, data.classes, safe)
        if fault or fold(sample.name) in names:
            raise FiredataError(f"After the step {step}, {sample.name} {fault or 'occurs twice'}.")
        names.add(fold(sample.name))
    return data


def _fault(sample: Sample, classes: tuple[str, ...], safe: set[str]) -> str:
    if sample.name not in safe:
        if sample.generated:
            return "is generated, so it and its parents must be in train"
        return (
            "shares a scene with val or test"
            if sample.subset == "train"
            else "has a model's box, so it must be in train"
        )
    for box in sample.boxes:
        x0, y0, x1, y1 = box.xyxy
        if box.label not in classes:
            return f"has a box of {box.label!r}, which the dataset's classes lack"
        if not (0 <= x0 < x1 <= sample.image.width and 0 <= y0 < y1 <= sample.image.height):
            return f"has a box at {box.xyxy}, which is empty or outside the image"
    return ""
