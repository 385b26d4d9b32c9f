"""Score sets of predictions side by side, with intervals that respect scenes."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np
from msgspec import Struct

from firedata.analysis.evaluation.matching import SMALL_AREA, match_class
from firedata.analysis.evaluation.pictures import pictures
from firedata.analysis.evaluation.scores import (
    ClassScore,
    Point,
    Sweep,
    average_precisions,
    mean_ap,
)
from firedata.core.dataset import Dataset
from firedata.core.errors import BadOption, FiredataError, check_choices, check_range
from firedata.core.findings import Finding
from firedata.core.randomness import rng_for
from firedata.core.samples import SPLITS, Sample, Split
from firedata.formats.annotation import split_named
from firedata.formats.predictions.reading import read_predictions
from firedata.imaging.pixels import Array
from firedata.runtime.outputs import StrPath, check_output, staged

Interval = tuple[float, float]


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
    classes: dict[str, ClassScore]
    small_map50: float | None  # Of objects of up to 32x32 pixels.
    small_map50_95: float | None
    map50_interval: Interval | None  # 95%, where there are at least two scenes.
    map50_95_interval: Interval | None
    map50_gain_interval: Interval | None  # Of the gain over the first set of predictions.
    other_images: int  # Images with predictions that are not in the split.
    findings: list[Finding]  # What was mended, left out or noticed in the predictions.


class Evaluation(Struct, frozen=True):
    split: str
    images: int
    negatives: int
    scenes: int
    results: list[Scores]


def evaluate(
    data: Dataset,
    predictions: StrPath | Sequence[StrPath],
    split: str | None = None,
    *,
    confidence: float = 0.25,
    resamples: int = 500,
    first_id: int | None = None,
    out: StrPath | None = None,
    overwrite: bool = False,
    seed: int = 0,
) -> Evaluation:
    """Score each set of predictions on the real images of a split, by COCO's rules.

    `split` defaults to test, or else val, or else train. `out` is a folder for precision-recall
    curves and pictures of the worst errors.
    """
    check_range("--confidence", confidence, 0, 1)
    check_range("--resamples", resamples, 0, 100_000)
    paths = [predictions] if isinstance(predictions, str | os.PathLike) else list(predictions)
    if not paths:
        raise BadOption("No predictions are named.")
    inputs = (*data.inputs, *paths)
    if out is not None:
        check_output(out, inputs, overwrite)
    split = (split_named(split) or split) if split else list(data.counts())[-1]
    check_choices("--split", [split], SPLITS)
    samples = data.real(cast(Split, split))
    if not any(not (box.crowd or box.difficult) for sample in samples for box in sample.boxes):
        raise FiredataError(
            f"The {split} split has no box to find. The splits are: {', '.join(data.counts())}."
        )
    scenes = _scene_numbers(samples)
    count, ones = int(scenes.max()) + 1, np.ones(len(samples))
    rng = np.random.default_rng(rng_for(seed, "bootstrap").getrandbits(64))
    draws = rng.multinomial(count, np.full(count, 1 / count), resamples if count > 1 else 0)
    results, baseline = [], None
    files: dict[str, bytes] = {}
    for number, path in enumerate(paths, 1):
        found = read_predictions(Path(path), data, samples, first_id)
        every, small = (
            {label: match_class(samples, found.by_image, label, largest) for label in data.classes}
            for largest in (np.inf, SMALL_AREA)
        )
        sweep, small_map = Sweep(every, samples), mean_ap(small, ones).tolist()
        best, (map50, map50_95) = sweep.best(), mean_ap(every, ones).tolist()
        drawn = np.array([mean_ap(every, draw[scenes]) for draw in draws]).reshape(-1, 2)
        has_small = not np.isnan(small_map[0])
        results.append(
            Scores(
                predictions=str(path),
                map50=map50,
                map50_95=map50_95,
                precision=best.precision,
                recall=best.recall,
                f1=best.f1,
                confidence=best.confidence,
                false_alarms=best.false_alarms,
                at_confidence=sweep.at(confidence),
                classes={
                    label: ClassScore(int(every[label].truths.sum()), *values.tolist())
                    for label, values in average_precisions(every, ones).items()
                },
                small_map50=small_map[0] if has_small else None,
                small_map50_95=small_map[1] if has_small else None,
                map50_interval=_interval(drawn[:, 0]),
                map50_95_interval=_interval(drawn[:, 1]),
                map50_gain_interval=None if baseline is None else _interval(drawn[:, 0] - baseline),
                other_images=found.other_images,
                findings=found.findings,
            )
        )
        baseline = drawn[:, 0] if baseline is None else baseline
        if out is not None:
            made = pictures(samples, found.by_image, every, sweep)
            files |= {f"{number}-{name}" if len(paths) > 1 else name: v for name, v in made.items()}
    if out is not None:
        _save(files, out, inputs, overwrite)
    return Evaluation(split, len(samples), sum(not s.boxes for s in samples), count, results)


def _save(
    files: Mapping[str, bytes], out: StrPath, inputs: Sequence[StrPath], overwrite: bool
) -> None:
    with staged(out, inputs, overwrite) as folder:
        for name, content in files.items():
            (folder / name).write_bytes(content)


def _scene_numbers(samples: Sequence[Sample]) -> Array:
    labels: Sequence[str | None] | Array = [sample.scene for sample in samples]
    if None in labels:
        from firedata.analysis.scenes.grouping import find_scenes

        labels = find_scenes(samples).labels
    return np.unique(np.array(labels), return_inverse=True)[1]


def _interval(values: Array) -> Interval | None:
    values = values[~np.isnan(values)]
    if not len(values):
        return None
    low, high = np.quantile(values, [0.025, 0.975]).tolist()
    return low, high
