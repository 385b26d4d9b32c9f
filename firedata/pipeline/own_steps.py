"""The steps that a recipe can name. A step is a function from a dataset to a dataset.

To add one, put its function in `STEPS`. Its keyword parameters become its options, typed by their
annotations. It must raise `BadOption` for a wrong value before it looks at the data.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from firedata.core.boxes import Box
from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.names import fold
from firedata.core.samples import Origin, Sample
from firedata.imaging.encoding import save_jpeg
from firedata.imaging.pixels import Array
from firedata.runtime.settings import scratch_folder
from firedata.steps.anchoring.anchors import with_anchors
from firedata.steps.augmenting.augment import augment
from firedata.steps.augmenting.letterbox import resize
from firedata.steps.augmenting.tiling import tile
from firedata.steps.cleaning.copies import dedupe
from firedata.steps.cleaning.rejects import exclude
from firedata.steps.splitting.splits import split
from firedata.steps.synthesis.synth import synth

StepFunction = Callable[..., Dataset]

STEPS: Mapping[str, StepFunction] = {
    "exclude": exclude,
    "dedupe": dedupe,
    "split": split,
    "synth": synth,
    "augment": augment,
    "tile": tile,
    "resize": resize,
    "anchors": with_anchors,
}


def derive(
    parent: Sample, step: str, pixels: Array, boxes: Iterable[Box] | None = None, **drawn: Any
) -> Sample:
    """A generated image for a step of your own: RGB `pixels` made from the train image `parent`.

    It is named `<parent>_<step>` and keeps the parent's boxes unless given others. `drawn` is
    recorded in its lineage.
    """
    image = save_jpeg(pixels, Path(scratch_folder(), "derived.jpg"))
    return replace(
        parent,
        name=f"{parent.name}_{step}",
        image=image,
        boxes=parent.boxes if boxes is None else tuple(map(_in_floats, boxes)),
        origin=Origin.made(step, [parent.origin], **drawn),
        scene=None,
    )


def _in_floats(box: Box) -> Box:
    """A step of one's own will often have worked out its boxes in NumPy's numbers."""
    x0, y0, x1, y1 = map(float, box.xyxy)
    polygons = tuple(tuple(map(float, polygon)) for polygon in box.polygons)
    return replace(box, xyxy=(x0, y0, x1, y1), polygons=polygons)


def check_result(step: str, data: object) -> Dataset:
    """Hold a user's step to the rules that the built-in ones keep."""
    if not isinstance(data, Dataset):
        raise FiredataError(f"The step {step} returned {type(data).__name__}, not a Dataset.")
    safe = {sample.name for sample in data.without_leaks().samples}
    names: set[str] = set()
    for sample in data.samples:
        fault = _fault(sample, data.classes, safe)
        if fault or fold(sample.name) in names:
            raise FiredataError(f"After the step {step}, {sample.name} {fault or 'occurs twice'}.")
        names.add(fold(sample.name))
    return data


def _fault(sample: Sample, classes: tuple[str, ...], safe: set[str]) -> str:
    if sample.name not in safe:
        return "is generated, so it and its parents must be in train"
    for box in sample.boxes:
        x0, y0, x1, y1 = box.xyxy
        if box.label not in classes:
            return f"has a box of {box.label!r}, which the dataset's classes lack"
        if not (0 <= x0 < x1 <= sample.image.width and 0 <= y0 < y1 <= sample.image.height):
            return f"has a box at {box.xyxy}, which is empty or outside the image"
    return ""
