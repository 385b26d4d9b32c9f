"""Train heads on cached features, and predict with them."""

import contextvars
from collections.abc import Callable, Sequence
from itertools import chain, count, islice
from threading import Lock

import numpy as np
import torch

from firedata.core.samples import Sample
from firedata.core.sightings import Sighting, overlaps
from firedata.imaging.pixels import Array
from firedata.models.backbone import UNIT, Features
from firedata.models.devices import device, one_thread_each, precision, without_denormals
from firedata.models.head import Head, loss_of, targets_for
from firedata.models.lessons import Lesson
from firedata.models.views import boxes_in, view_of
from firedata.runtime.parallel import parallel_map
from firedata.runtime.settings import report_progress

_BATCH = 8
_RATE, _DECAY, _DROPOUT = 3e-3, 0.05, 0.3
_LEAST_CONFIDENCE = 0.02
_MOST_BOXES = 15  # Of each class in an image.


class Detector:
    def __init__(self, features: Features, classes: tuple[str, ...]) -> None:
        self._features, self._classes = features, classes
        self._digests: dict[str, str] = {}  # By the image's path.

    def learn_and_predict(self, lessons: Sequence[Lesson]) -> list[list[Sighting]]:
        """For each lesson, what a new head sees in each image to predict.

        A class stays out of the loss for an image that was not checked for it.
        """
        self._load(
            [(sample, 1) for lesson in lessons for sample in lesson.predict]
            + [shown for lesson in lessons for shown in lesson.train]
        )
        done, total = count(1), sum(lesson.steps for lesson in lessons)
        caller, lock = contextvars.copy_context(), Lock()

        def stepped() -> None:
            with lock:
                caller.run(report_progress, "Training", next(done), total)

        def run(lesson: Lesson) -> list[Sighting]:
            with without_denormals():
                head = self._trained(lesson, stepped)
            return [_sighting(head, self._features_of(sample)) for sample in lesson.predict]

        with one_thread_each():
            return parallel_map(run, lessons, "")

    def embeddings(self, samples: Sequence[Sample]) -> Array:
        """(samples, channels) means of the backbone's features."""
        self._load([(sample, 1) for sample in samples])
        return np.array([self._features_of(s).mean(axis=(0, 1), dtype=np.float32) for s in samples])

    def _load(self, shown: Sequence[tuple[Sample, int]]) -> None:
        for views in sorted({views for _, views in shown}):
            images = {sample.image.path: sample.image for sample, own in shown if own == views}
            digests = self._features.add(list(images.values()), views)
            self._digests |= zip(images, digests, strict=True)

    def _features_of(self, sample: Sample, view: int = 0) -> Array:
        return self._features.of(self._digests[sample.image.path], view)

    def _example(self, sample: Sample, view: int) -> tuple[Array, Array, Array]:
        """The features of a view, its targets, and which classes count."""
        boxes = boxes_in(sample, view_of(self._digests[sample.image.path], view), self._classes)
        checked = np.array(list(map(sample.is_checked_for, self._classes)))
        return self._features_of(sample, view), targets_for(boxes, len(self._classes)), checked

    def _trained(self, lesson: Lesson, stepped: Callable[[], None]) -> Head:
        rng = np.random.default_rng(lesson.seed % 2**64)
        shown = [(sample, view) for sample, views in lesson.train for view in range(views)]
        channels = self._features_of(*shown[0]).shape[2]
        generator = torch.Generator().manual_seed(int(rng.integers(2**62)))
        head = Head(channels, len(self._classes), generator)
        head.to(device(), memory_format=torch.channels_last)
        optimiser = torch.optim.AdamW(head.parameters(), _RATE, weight_decay=_DECAY, fused=True)
        order = chain.from_iterable(rng.permutation(len(shown)).tolist() for _ in count())
        for step in range(lesson.steps):
            rows = [self._example(*shown[number]) for number in islice(order, _BATCH)]
            inputs, targets, counted = (
                torch.from_numpy(np.stack(column)).to(device())
                for column in zip(*rows, strict=True)
            )
            kept = torch.from_numpy(
                (rng.random((_BATCH, 1, 1, channels)) > _DROPOUT) / (1 - _DROPOUT)
            )
            with torch.autocast(device().type, torch.bfloat16, precision() == torch.bfloat16):
                output = head(inputs.to(precision()).mul_(kept.to(device(), precision()) / UNIT))
            loss_of(output, targets, counted).backward()
            torch.nn.utils.clip_grad_norm_(head.parameters(), 3)
            optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 30, 1 - step / lesson.steps)
            optimiser.step()
            optimiser.zero_grad()
            stepped()
        return head


@torch.inference_mode()
def _sighting(head: Head, features: Array) -> Sighting:
    output = head(torch.tensor(features[None] / UNIT, dtype=torch.float32, device=device()))
    inside, quality = (part[0].sigmoid().permute(2, 0, 1).cpu().numpy() for part in output[:2])
    boxes = output.boxes[0].clamp(0, 1).permute(2, 0, 1, 3).flatten(1, 2).cpu().numpy()
    rows = [
        (label, *found)
        for label in range(len(inside))
        for found in _merged(boxes[label], quality[label].ravel())
    ]
    table = np.array(rows, np.float32).reshape(-1, 6)
    return Sighting(table[np.argsort(-table[:, 5], kind="stable")], inside)


def _merged(boxes: Array, scores: Array) -> list[tuple[float, ...]]:
    """Of the cells' boxes, each group that overlaps as its weighted mean, with its best score."""
    order = np.argsort(-scores, kind="stable")[: min((scores > _LEAST_CONFIDENCE).sum(), 150)]
    boxes, scores = boxes[order], scores[order]
    found: list[tuple[float, ...]] = []
    overlap, free = overlaps(boxes, boxes)[0], np.ones(len(order), bool)
    for best in range(len(order)):
        if free[best] and overlap[best, best] > 0.5 and len(found) < _MOST_BOXES:
            weights = (overlap[best] > 0.55) * scores**2
            found.append((*(weights @ boxes / weights.sum()), scores[best]))
            free &= overlap[best] < 0.45
    return found
