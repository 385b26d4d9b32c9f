"""Score sets of predictions side by side, with intervals that respect scenes."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import cast

from msgspec import Struct
from msgspec.structs import replace

from firedata.analysis.evaluation.pictures import pictures
from firedata.analysis.evaluation.scorer import Scorer, Scores, has_box_to_find, interval_of
from firedata.analysis.evaluation.scores import (
    Sweep,
)
from firedata.analysis.evaluation.tiles import on_frame, tiles_by_frame, uncovered
from firedata.core.dataset import Dataset
from firedata.core.errors import BadOption, FiredataError, check_choices, check_range
from firedata.core.framing import framing_of
from firedata.core.samples import SPLITS, Sample, Split
from firedata.formats.annotation import split_named
from firedata.formats.predictions.reading import NoneAskedFor, Predictions, read_predictions
from firedata.imaging.pixels import Array
from firedata.runtime.outputs import StrPath, check_output, write_folder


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
    tiles: Dataset | None = None,
    confidence: float = 0.25,
    recall: float = 0.9,
    resamples: int = 500,
    first_id: int | None = None,
    out: StrPath | None = None,
    overwrite: bool = False,
    seed: int = 0,
) -> Evaluation:
    """Score each set of predictions on the real images of a split, by COCO's rules.

    `split` defaults to test, or else val, or else train. `out` is a folder for precision-recall
    curves and pictures of the worst errors. With `tiles`, the dataset as `tile` cut it, predictions
    on those are merged and scored on the whole frames.
    """
    check_range("--confidence", confidence, 0, 1)
    check_range("--recall", recall, 0.01, 1)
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
    if not has_box_to_find(samples):
        raise FiredataError(
            f"The {split} split has no box to find. The splits are: {', '.join(data.counts())}."
        )
    scorer, results = Scorer(samples, data.classes, resamples, seed), []
    baseline: Array | None = None
    files: dict[str, bytes] = {}
    for number, path in enumerate(paths, 1):
        found = _read(Path(path), data, samples, tiles, first_id)
        scores, drawn, matches = scorer.score(str(path), found, confidence, recall)
        gain = None if baseline is None else interval_of(drawn[:, 0] - baseline)
        results.append(replace(scores, map50_gain_interval=gain))
        baseline = drawn[:, 0] if baseline is None else baseline
        if out is not None:
            made = pictures(samples, found.by_image, matches, Sweep(matches, samples))
            files |= {f"{number}-{name}" if len(paths) > 1 else name: v for name, v in made.items()}
    if out is not None:
        write_folder(files, out, inputs, overwrite)
    return Evaluation(split, len(samples), scorer.negatives, scorer.scenes, results)


def _read(
    path: Path, data: Dataset, frames: Sequence[Sample], tiled: Dataset | None, first_id: int | None
) -> Predictions:
    """Predictions on the frames, or on their tiles if they name any."""
    if tiled is not None:
        tiles = tiles_by_frame(frames, tiled.real())
        every = [tile for own in tiles.values() for tile in own]
        cut = {tile.name for tile in every if framing_of(tile).window}
        with suppress(NoneAskedFor):
            found = read_predictions(path, replace(tiled, classes=data.classes), every, first_id)
            if cut & found.by_image.keys():
                merged = {f.name: on_frame(f, tiles[f.name], found.by_image) for f in frames}
                return Predictions(
                    merged, found.other_images, found.findings + uncovered(frames, tiles)
                )
    return read_predictions(path, data, frames, first_id)
