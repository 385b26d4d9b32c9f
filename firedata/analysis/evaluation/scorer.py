"""Score sets of predictions on one list of images, with the same bootstrap draws of its scenes."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from firedata.analysis.evaluation.alarms import Delay, delays
from firedata.analysis.evaluation.matching import SMALL_AREA, Matches, match_class
from firedata.analysis.evaluation.scores import (
    ClassScore,
    Point,
    Sweep,
    average_precisions,
    mean_ap,
)
from firedata.core.boxes import Box
from firedata.core.findings import Finding
from firedata.core.randomness import rng_for
from firedata.core.samples import Sample
from firedata.formats.predictions.reading import Predictions
from firedata.imaging.pixels import Array

Interval = tuple[float, float]


_WORST = 12


class Miss(Struct, frozen=True):
    """An image with `missed` true boxes at the best F1, and what was `found` there."""

    name: str
    missed: int
    found: list[Box]


class Scores(Struct, frozen=True):
    """`precision`, `recall` and `f1` are at the `confidence` that gives the best F1."""

    predictions: str
    map50: float
    map50_95: float
    precision: float
    recall: float
    f1: float
    confidence: float
    false_alarms: int
    at_confidence: Point
    at_recall: Point | None  # None if no threshold reaches the recall that was asked for.
    delays: list[Delay]  # At the threshold of `at_recall`, or failing that of the best F1.
    classes: dict[str, ClassScore]
    small_map50: float | None  # Of objects of up to 32x32 pixels.
    small_map50_95: float | None
    map50_interval: Interval | None  # 95%, where there are at least two scenes.
    map50_95_interval: Interval | None
    map50_gain_interval: Interval | None  # Of the gain over the first set of predictions.
    other_images: int  # Images with predictions that are not in the split.
    findings: list[Finding]  # What was mended, left out or noticed in the predictions.
    worst_misses: list[Miss]


def has_box_to_find(samples: Sequence[Sample]) -> bool:
    return any(not (box.crowd or box.difficult) for sample in samples for box in sample.boxes)


class Scorer:
    def __init__(
        self, samples: Sequence[Sample], classes: tuple[str, ...], resamples: int, seed: int
    ) -> None:
        self._samples, self._classes, self._scene_of = samples, classes, _scene_numbers(samples)
        self.negatives = sum(not sample.boxes for sample in samples)
        self.scenes = count = int(self._scene_of.max()) + 1
        rng = np.random.default_rng(rng_for(seed, "bootstrap").getrandbits(64))
        self._draws = rng.multinomial(
            count, np.full(count, 1 / count), resamples if count > 1 else 0
        )

    def score(
        self, name: str, found: Predictions, confidence: float, recall: float = 0.9
    ) -> tuple[Scores, Array, dict[str, Matches]]:
        """The scores; (draws, 2) mAP@0.5 and mAP@0.5:0.95; and the matches of each class."""
        samples, ones = self._samples, np.ones(len(self._samples))
        every, small = (
            {label: match_class(samples, found.by_image, label, largest) for label in self._classes}
            for largest in (np.inf, SMALL_AREA)
        )
        sweep, small_map = Sweep(every, samples), mean_ap(small, ones).tolist()
        best, (map50, map50_95) = sweep.best(), mean_ap(every, ones).tolist()
        drawn = np.array([mean_ap(every, draw[self._scene_of]) for draw in self._draws]).reshape(
            -1, 2
        )
        chosen = sweep.at_recall(recall)
        missed = sweep.errors(best.confidence)[0]
        has_small = not np.isnan(small_map[0])
        scores = Scores(
            predictions=name,
            map50=map50,
            map50_95=map50_95,
            precision=best.precision,
            recall=best.recall,
            f1=best.f1,
            confidence=best.confidence,
            false_alarms=best.false_alarms,
            at_confidence=sweep.at(confidence),
            at_recall=chosen,
            delays=delays(samples, self._scene_of, sweep.detected((chosen or best).confidence)),
            classes={
                label: ClassScore(int(every[label].truths.sum()), *values.tolist())
                for label, values in average_precisions(every, ones).items()
            },
            small_map50=small_map[0] if has_small else None,
            small_map50_95=small_map[1] if has_small else None,
            map50_interval=interval_of(drawn[:, 0]),
            map50_95_interval=interval_of(drawn[:, 1]),
            map50_gain_interval=None,
            other_images=found.other_images,
            findings=found.findings,
            worst_misses=[
                Miss(
                    own,
                    int(missed[item]),
                    [b for b in found.by_image.get(own, ()) if (b.score or 0) >= best.confidence],
                )
                for item in np.argsort(-missed, kind="stable")[:_WORST]
                if missed[item] and (own := samples[item].name)
            ],
        )
        return scores, drawn, every


def _scene_numbers(samples: Sequence[Sample]) -> Array:
    labels: Sequence[str | None] | Array = [sample.scene for sample in samples]
    if None in labels:
        from firedata.analysis.scenes.grouping import find_scenes

        labels = find_scenes(samples).labels
    return np.unique(np.array(labels), return_inverse=True)[1]


def interval_of(values: Array) -> Interval | None:
    """The middle 95% of the draws that are numbers, if any are."""
    values = values[~np.isnan(values)]
    if not len(values):
        return None
    low, high = np.quantile(values, [0.025, 0.975]).tolist()
    return low, high
