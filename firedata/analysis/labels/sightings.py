"""What a detector sees in each image: the quick one, or a user's by its predictions."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from firedata.analysis.scenes.grouping import find_scenes
from firedata.analysis.scenes.links import members_by_label
from firedata.core.boxes import Box, Maker
from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.findings import Finding
from firedata.core.names import counted
from firedata.core.randomness import rng_for
from firedata.core.samples import Sample
from firedata.core.sightings import Sighting, coverage
from firedata.formats.predictions.reading import read_predictions
from firedata.imaging.pixels import Array
from firedata.models.lessons import Lesson, steps_for
from firedata.runtime.outputs import StrPath

if TYPE_CHECKING:
    from firedata.models.detector import Detector

_FOLDS = 4
_GRID = 24, 32
_MOST = 40  # Of an image's predictions, the surest so many count.


def predicted(
    path: Path, data: Dataset, samples: Sequence[Sample]
) -> tuple[list[Sighting], list[Finding]]:
    """Each sample's sighting by a set of predictions, and what was noticed in reading them."""
    found, sightings = read_predictions(path, data, samples), []
    for sample in samples:
        boxes = sorted(found.by_image.get(sample.name, ()), key=lambda box: -(box.score or 0))[
            :_MOST
        ]
        rows = np.column_stack(
            [rows_of(sample, boxes, data.classes), [b.score or 0 for b in boxes]]
        )
        evidence = np.zeros((len(data.classes), *_GRID), np.float32)
        np.maximum.at(
            evidence, rows[:, 0].astype(int), coverage(rows[:, 1:5], _GRID) * rows[:, 5, None, None]
        )
        sightings.append(Sighting(rows, evidence))
    return sightings, found.findings


def rows_of(sample: Sample, boxes: Sequence[Box], classes: tuple[str, ...]) -> Array:
    """(boxes, 5) rows of class id and corners, in shares of the sample's sides."""
    rows = np.array([(classes.index(box.label), *box.xyxy) for box in boxes], float).reshape(-1, 5)
    rows[:, 1:] = (rows[:, 1:] / ((sample.image.width, sample.image.height) * 2)).clip(0, 1)
    return rows


def box_of(row: Array, sample: Sample, classes: tuple[str, ...], model: str) -> Box:
    """A sighting's row as a model's box, in the sample's pixels."""
    sides = (sample.image.width, sample.image.height) * 2
    x0, y0, x1, y1 = (row[1:5].astype(float) * sides).round(2).tolist()
    maker, score = Maker("model", model), round(float(row[5]), 3)
    return Box(classes[int(row[0])], (x0, y0, x1, y1), maker=maker, score=score)


def folds_of(samples: Sequence[Sample], folds: int, seed: int) -> Array:
    """A fold for each sample, from 0 up. Scenes stay whole, and there may be fewer than `folds`."""
    scenes = members_by_label(find_scenes(samples).labels.tolist())
    if len(scenes) < 2:
        raise FiredataError(
            f"The {counted(len(samples), 'labelled image{s}')} show one scene, so none can be "
            "predicted by a model that has not seen it. Add other scenes, or pass --predictions."
        )
    rng_for(seed, "folds").shuffle(scenes)
    sizes, found = np.zeros(folds), np.zeros(len(samples), int)
    for members in sorted(scenes, key=len, reverse=True):
        found[members] = fold = sizes.argmin()
        sizes[fold] += len(members)
    return found


def unseen(samples: Sequence[Sample], detector: Detector, seed: int) -> list[Sighting]:
    """Each sample's sighting by a head that learnt from other scenes alone."""
    folds, lessons = folds_of(samples, _FOLDS, seed), []
    for fold in range(folds.max() + 1):
        train = [(s, 1) for s, own in zip(samples, folds, strict=True) if own != fold]
        asked = list(compress(samples, folds == fold))
        lessons.append(Lesson(train, asked, steps_for(len(train)), seed * _FOLDS + fold))
    found = list(map(iter, detector.learn_and_predict(lessons)))
    return [next(found[fold]) for fold in folds]


def model_name(predictions: StrPath | None, backbone: str) -> str:
    """The name that a box's maker gets: that of the predictions, or else of the backbone."""
    return Path(predictions or backbone).resolve().name
