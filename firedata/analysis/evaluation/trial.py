"""Train the quick detector on several datasets, and score all on one test set."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace

from firedata.analysis.evaluation.scorer import (
    Interval,
    Scorer,
    Scores,
    has_box_to_find,
    interval_of,
)
from firedata.analysis.labels.sightings import box_of
from firedata.analysis.leaks import BACKDROPS, find_leaks
from firedata.analysis.scenes.grouping import find_scenes
from firedata.core.dataset import Dataset
from firedata.core.errors import BadOption, FiredataError, check_range
from firedata.core.names import counted
from firedata.core.samples import Sample
from firedata.formats.predictions.reading import Predictions
from firedata.formats.unchecked import check_trainable
from firedata.imaging.pixels import Array
from firedata.models.lessons import DEFAULT_BACKBONE, Lesson, quick_detector, steps_for

_VIEWS, _RESAMPLES, _CONFIDENCE = 3, 300, 0.25


class Trialled(Scores, frozen=True):
    """Means over the seeds. `predictions` names the dataset, and gains are over the first one."""

    seed_map50: list[float]
    map50_gain: float | None
    verdict: Literal["better", "worse", "no measurable difference"] | None


class Trial(Struct, frozen=True):
    split: str
    images: int
    negatives: int
    scenes: int
    results: list[Trialled]
    steps: int


def trial(
    datasets: Mapping[str, Dataset],
    test: Dataset | None = None,
    *,
    seeds: int = 3,
    steps: int | None = None,
    backbone: str = DEFAULT_BACKBONE,
    seed: int = 0,
) -> Trial:
    """Train on the train split of each named dataset, `seeds` times and for equal `steps`.

    All are scored on the last split of `test`, which defaults to the first dataset's test or val.
    A dataset whose train split shows one of those scenes is refused. `steps` defaults to what the
    largest dataset needs.
    """
    check_range("--seeds", seeds, 2, 100)
    check_range("--steps", 1 if steps is None else steps, 1, 1_000_000)
    if not datasets:
        raise BadOption("No dataset is named.")
    judge = next(iter(datasets.values())) if test is None else test
    *_, split = ["train", *judge.counts()]
    samples = judge.real(split)
    if (test is None and split == "train") or not has_box_to_find(samples):
        raise FiredataError(
            "There is no val or test set with boxes to score on. Run `firedata split` first, and "
            "make the other datasets from its result, or pass --test."
        )
    if made := [s.image.shown for s in samples if s.model_labelled]:
        raise FiredataError(f"The test set has labels that a model made, as in {made[0]}.")
    for name, data in datasets.items():
        _check_fit(name, data, samples)
    trains = [data.subset("train") for data in datasets.values()]
    steps = steps or steps_for(max(map(len, trains)))
    lessons = [
        Lesson([(sample, _VIEWS) for sample in train], samples, steps, seed * seeds + number)
        for train in trains
        for number in range(seeds)
    ]
    with quick_detector(backbone, judge.classes) as detector:
        sightings = iter(detector.learn_and_predict(lessons))
    scorer, runs = Scorer(samples, judge.classes, _RESAMPLES, seed), []
    for name in (name for name in datasets for _ in range(seeds)):
        boxes = {
            sample.name: [box_of(row, sample, judge.classes, name) for row in seen.boxes]
            for sample, seen in zip(samples, next(sightings), strict=True)
        }
        runs.append(scorer.score(name, Predictions(boxes, 0, []), _CONFIDENCE)[:2])
    results = [
        _over_seeds(runs[at : at + seeds], runs[:seeds] if at else [])
        for at in range(0, len(runs), seeds)
    ]
    return Trial(split, len(samples), scorer.negatives, scorer.scenes, results, steps)


def _check_fit(name: str, data: Dataset, test: Sequence[Sample]) -> None:
    """Refuse a dataset that cannot be trained on, or whose score on `test` would mean nothing."""
    train = data.subset("train")
    if not {b.label for s in train for b in s.boxes} & {b.label for s in test for b in s.boxes}:
        raise FiredataError(f"{name} has no train box of a class of the test set. See --rename.")
    check_trainable(data)
    both = data.with_samples([*train, *(replace(s, name=f"/{s.name}", split="test") for s in test)])
    looked_at = [s for s in both.samples if not s.generated or s.origin.kind in BACKDROPS]
    labels = find_scenes(looked_at).labels.tolist()
    leaks = find_leaks(both, {s.name: label for s, label in zip(looked_at, labels, strict=True)})
    if leaks:
        raise FiredataError(
            f"{name} leaks into the test set through {counted(len(leaks), 'train image{s}')}, such "
            f"as {leaks[0].sample.image.shown}: {leaks[0].cause}. Make each dataset from one "
            "result of `firedata split`. Running that again leaves such images out."
        )


def _over_seeds(
    runs: Sequence[tuple[Scores, Array]], first: Sequence[tuple[Scores, Array]]
) -> Trialled:
    """One dataset's runs and their bootstrap draws as one result, compared with the `first`'s."""
    own, drawn = [scores.map50 for scores, _ in runs], np.mean([draws for _, draws in runs], axis=0)
    result = Trialled(
        **asdict(_mean([scores for scores, _ in runs])),
        seed_map50=own,
        map50_gain=None,
        verdict=None,
    )
    result = replace(
        result, map50_interval=interval_of(drawn[:, 0]), map50_95_interval=interval_of(drawn[:, 1])
    )
    if not first:
        return result
    gains = np.subtract(own, [scores.map50 for scores, _ in first])
    low, high = gain_interval(gains, (drawn - np.mean([draws for _, draws in first], axis=0))[:, 0])
    verdict = "better" if low > 0 else "worse" if high < 0 else "no measurable difference"
    return replace(
        result, map50_gain=float(gains.mean()), map50_gain_interval=(low, high), verdict=verdict
    )


def gain_interval(by_seed: Array, by_draw: Array) -> Interval:
    """The 95% interval of a mean gain, from the gain of each seed and of each draw of scenes."""
    from scipy.special import stdtrit

    by_draw, count = by_draw[~np.isnan(by_draw)], len(by_seed)
    of_seeds, of_scenes = by_seed.var(ddof=1) / count, by_draw.var() if len(by_draw) else 0
    total = of_seeds + of_scenes
    freedom = (count - 1) * (total / of_seeds) ** 2 if of_seeds else math.inf  # Satterthwaite's.
    reach = float(stdtrit(freedom, 0.975)) * math.sqrt(total)
    return float(by_seed.mean()) - reach, float(by_seed.mean()) + reach


def _mean(values: Sequence[Any]) -> Any:
    """The mean of numbers, or of like records field by field. Of anything else, the first."""
    match first := None if None in values else values[0]:
        case Struct():
            return type(first)(**_mean(list(map(asdict, values))))
        case dict():
            return {key: _mean([value[key] for value in values]) for key in first}
        case int():
            return round(fmean(values))
        case float():
            return fmean(values)
    return first
