"""Label Studio's JSON: a list of tasks, with coordinates in percent of the upright image."""

import cmath
import json
import math
from collections.abc import Sequence
from itertools import batched
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urlsplit

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from firedata.core.boxes import SOURCE, Box, Maker, envelope
from firedata.core.errors import BadFile
from firedata.core.findings import Kind
from firedata.core.paths import suffix_of
from firedata.core.samples import Sample
from firedata.formats.annotation import Annotation, Note, numbers
from firedata.formats.declaration import Export, Format, Layout, Parsed, Placed
from firedata.formats.label_file import LabelFile
from firedata.imaging.probe import SUFFIXES

_KNOWN = "rectangle", "polygon", "keypoint", "vector"
_GEOMETRY = frozenset({"x", "points", "rle", "imageDataURL"})


class _Region(Struct):
    type: str
    id: str = ""
    value: dict[str, Any] = {}
    original_width: float | None = None
    original_height: float | None = None
    score: float | None = None


class _Work(Struct):
    """One person's annotation of a task, or one model's prediction."""

    result: list[_Region] = []
    was_cancelled: bool = False
    ground_truth: bool = False
    model_version: str | None = None
    score: float | None = None


class _Task(Struct):
    data: dict[str, Any]
    annotations: list[_Work] = []
    predictions: list[_Work | int] = []  # An export may give just their ids.


def _parse(file: LabelFile) -> Parsed | None:
    document = file.json()
    first = document[0] if isinstance(document, list) and document else None
    if not (
        isinstance(first, dict)
        and "data" in first
        and first.keys() & {"annotations", "predictions"}
    ):
        return None
    found = []
    for number, entry in enumerate(document, 1):
        blank = Annotation(file=file.name)
        try:
            task = msgspec.convert(entry, _Task, strict=False)
            blank.image = _image_of(task)
            found += _annotations(task, blank)
        except (BadFile, msgspec.ValidationError) as error:
            found.append(replace(blank, error=f"task {number}: {error}"))
    return Parsed(found)


def _image_of(task: _Task) -> str:
    for text in (value for value in task.data.values() if isinstance(value, str)):
        address = urlsplit(text.replace("[", "%5B").replace("]", "%5D"))
        path = parse_qs(address.query).get("d", [unquote(address.path)])[0]
        if suffix_of(path) in SUFFIXES:
            return path.replace("\\", "/").lstrip("/")
    raise BadFile("it names no image")


def _annotations(task: _Task, blank: Annotation) -> list[Annotation]:
    """None for a task at which nobody has looked. A model's work counts only then."""
    done = [work for work in task.annotations if not work.was_cancelled]
    done = [work for work in done if work.ground_truth] or done
    guesses = [work for work in task.predictions if isinstance(work, _Work) and work.result]
    versions = [_labels(work, False) for work in done] or [
        _labels(work, True) for work in guesses[-1:]
    ]
    if len({frozenset(boxes) for boxes, _ in versions}) > 1:
        raise BadFile("its annotations differ; mark one as the ground truth, or delete the others")
    return [
        replace(blank, boxes=boxes, notes=notes, normalised=True) for boxes, notes in versions[:1]
    ]


def _labels(work: _Work, predicted: bool) -> tuple[tuple[Box, ...], tuple[Note, ...]]:
    # With a separate Labels tag, a region's class comes as a second entry with its id.
    named = {r.id: r.value.get("labels") for r in work.result if r.type == "labels"}
    drawn = {r.id for r in work.result if r.type.removesuffix("labels") in _KNOWN}
    boxes, notes = [], []
    for region in work.result:
        kind = region.type.removesuffix("labels")
        if kind in ("keypoint", "vector"):
            notes.append((Kind.NO_AREA, f"a {kind}"))
        elif kind not in _KNOWN and region.id not in drawn and region.value.keys() & _GEOMETRY:
            raise BadFile(f"a {kind} region cannot be read; export the project as COCO or masks")
        elif kind in ("rectangle", "polygon"):
            names = region.value.get(region.type) or named.get(region.id)
            if not (isinstance(names, list) and len(names) == 1 and str(names[0]).strip()):
                raise BadFile(f"region {region.id} must have one label")
            # What firedata hands over as a prediction has no score where a person drew it.
            guessed = predicted and (region.score is not None or work.model_version != "firedata")
            maker = Maker("model", work.model_version or "label-studio") if guessed else SOURCE
            score = (work.score if region.score is None else region.score) if guessed else None
            boxes.append(
                replace(_shape(region, kind), label=str(names[0]), maker=maker, score=score)
            )
    return tuple(boxes), tuple(notes)


def _shape(region: _Region, kind: str) -> Box:
    """In shares of the image. A rectangle turns about its first corner."""
    value, place = region.value, f"region {region.id}"
    if kind == "polygon":
        points = msgspec.convert(value.get("points"), list[tuple[float, float]], strict=False)
        outline = tuple(v / 100 for point in points for v in numbers(point, place))
        if len(points) < 3:
            raise BadFile(f"{place}: a polygon needs three or more points")
        return Box("", envelope(outline), (outline,))
    x, y, width, height = (
        v / 100 for v in numbers(map(value.get, ("x", "y", "width", "height")), place)
    )
    if not (degrees := numbers([value.get("rotation") or 0], place)[0]):
        return Box("", (x, y, x + width, y + height))
    if not (region.original_width and region.original_height):
        raise BadFile(f"{place}: a turned rectangle needs original_width and original_height")
    aspect, turn = (
        region.original_width / region.original_height,
        cmath.rect(1, math.radians(degrees)),
    )
    turned = (
        complex(a * width * aspect, b * height) * turn for a, b in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    outline = tuple(v for point in turned for v in (x + point.real / aspect, y + point.imag))
    return Box("", envelope(outline), (outline,))


def _files(export: Export) -> dict[str, str]:
    from lxml.builder import E
    from lxml.etree import tostring

    tools = (
        E(
            tool,
            *(E.Label(value=name) for name in export.data.classes),
            name=tool.lower(),
            toName="image",
        )
        for tool in ("RectangleLabels", "PolygonLabels")
    )
    config = E.View(E.Image(name="image", value="$image", zoom="true"), *tools)
    tasks = (json.dumps(_task(export.place(sample))) for sample in export.data.samples)
    return {
        "tasks.json": "[\n{}\n]\n".format(",\n".join(tasks)),
        "config.xml": tostring(config, encoding="unicode", pretty_print=True),
    }


def _task(placed: Placed) -> dict[str, Any]:
    """All the boxes of an image that a model labelled go out as a prediction, to be corrected."""
    sample = placed.sample
    result = [_region(box, sample) for box in sample.boxes]
    task: dict[str, Any] = {"data": {"image": f"/data/local-files/?d={quote(placed.file)}"}}
    if any(box.maker.kind == "model" for box in sample.boxes):
        score = min(region.get("score", 1) for region in result)
        return task | {
            "predictions": [{"model_version": "firedata", "score": score, "result": result}]
        }
    return task | {"annotations": [{"result": result}] * (sample.checked != ())}


def _region(box: Box, sample: Sample) -> dict[str, Any]:
    width, height = sample.image.width, sample.image.height
    kind, (x, y, _, _) = "polygonlabels" if box.polygons else "rectanglelabels", box.xyxy
    value: dict[str, Any] = {"x": x / width * 100, "y": y / height * 100, "rotation": 0}
    value |= {"width": box.width / width * 100, "height": box.height / height * 100}
    if box.polygons:
        points = batched(box.polygons[0], 2, strict=True)
        value = {"points": [[x / width * 100, y / height * 100] for x, y in points], "closed": True}
    region = {
        "id": box.id,
        "type": kind,
        "from_name": kind,
        "to_name": "image",
        "image_rotation": 0,
    }
    region |= {
        "original_width": width,
        "original_height": height,
        "value": value | {kind: [box.label]},
    }
    return region | (
        {"score": 1 if box.score is None else box.score} if box.maker.kind == "model" else {}
    )


def _fit(sample: Sample, classes: Sequence[str]) -> tuple[list[Box], list[Note]]:
    if not any(box.mask or box.polygons for box in sample.boxes):
        return list(sample.boxes), []
    from firedata.imaging.shapes import one_outline, with_outline

    return [
        with_outline(b, one_outline(b)) if b.mask or b.polygons else b for b in sample.boxes
    ], []


_TASKS = Layout(lambda s: f"images/{s.subset}", index_files=_files, for_trainers=False, fit=_fit)
FORMAT = Format("label-studio", ".json", _parse, {"label-studio": _TASKS}, file_per_image=False)
