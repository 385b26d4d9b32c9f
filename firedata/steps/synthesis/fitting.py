"""Fit the keyer's networks to flame masks."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from firedata.analysis.leaks import without_leaks
from firedata.core.boxes import Rect, area
from firedata.core.dataset import Dataset
from firedata.core.errors import BadFile, FiredataError
from firedata.core.randomness import rng_for
from firedata.core.samples import Sample
from firedata.imaging.digests import source_origin
from firedata.imaging.pixels import Array, decode
from firedata.imaging.probe import probe
from firedata.runtime.outputs import StrPath, check_output_file, check_unclaimed, write_sealed
from firedata.runtime.parallel import parallel_map, single_threaded_libraries
from firedata.runtime.settings import report_progress
from firedata.steps.synthesis.cutouts import fire_boxes, fire_classes
from firedata.steps.synthesis.keyer import Keyer, Network, predict
from firedata.steps.synthesis.outside import adopt
from firedata.steps.synthesis.patches import Measures, Patch, cut_patch

_LAYERS = ((48,), (48,))
_VIEWS = 6  # Of each box: one as it is, and the rest with its edges and colours disturbed.
_PIXELS = 1_500_000
_MOST_IMAGES = 1500
_EPOCHS, _AVERAGED = 8, 5


class _View(NamedTuple):
    patch: Patch
    truth: Array  # For each pixel inside the box.
    weight: float


def fit_keyer(
    data: Dataset,
    masks: StrPath,
    out: StrPath | None = None,
    *,
    fire: str | Sequence[str] | None = None,
    credit: str = "",
    seed: int = 0,
) -> Keyer:
    """Fit a keyer to the train images' `masks/<stem>.png`, in which flame is white.

    It is saved as `out` if that is given, with the digests of the images that it learnt from.
    """
    if out is not None:
        check_output_file(out, data.inputs)
        check_unclaimed(out)
    labels = fire_classes(data, fire)
    train = without_leaks(data).real("train")
    pairs = [(s, Path(masks, f"{s.name}.png")) for s in train if fire_boxes(s, labels)]
    pairs = [(sample, mask) for sample, mask in pairs if mask.is_file()]
    if not pairs:
        raise FiredataError(
            f"{masks} has no <image stem>.png for any train image that has a fire box."
        )
    pairs = pairs[:: -(-len(pairs) // _MOST_IMAGES)]
    views = [
        v for part in parallel_map(partial(_views, labels, seed), pairs, "Cutting") for v in part
    ]
    if len({bool(value) for view in views for value in np.unique(view.truth)}) < 2:
        raise FiredataError(f"Inside the fire boxes, the masks in {masks} are all of one colour.")
    per_weight = min(_PIXELS / sum(view.weight for view in views), 2000)
    networks: list[Network] = []
    for layers in _LAYERS:
        pick = partial(_examples, networks, per_weight, seed)
        inputs, truth = zip(*parallel_map(pick, list(enumerate(views)), "Measuring"), strict=True)
        networks.append(_fit(np.concatenate(inputs), np.concatenate(truth), layers, seed))
    keyer = Keyer(networks, [adopt(next(source_origin(sample).leaves())) for sample, _ in pairs])
    if out is not None:
        write_sealed(out, keyer.encode(credit), "json")
    return keyer


def load_mask(path: Path, sample: Sample) -> Array:
    try:
        mask = decode(probe(str(path))).max(axis=2)
    except BadFile as error:
        raise FiredataError(f"{path}: {error}") from None
    if mask.shape != (sample.image.height, sample.image.width):
        raise FiredataError(f"{path} is not the size of its image, {sample.image.path}.")
    flame: Array = mask > mask.max() / 2  # Masks come as 0 and 1, as 0 and 255, or in a colour.
    return flame


def _views(labels: frozenset[str], seed: int, pair: tuple[Sample, Path]) -> list[_View]:
    sample = pair[0]
    pixels, mask = decode(sample.image), load_mask(pair[1], sample)
    rng = rng_for(seed, "fit", sample.name)
    boxes = [box.xyxy for box in fire_boxes(sample, labels)]
    total = sum(area(box) ** 0.75 for box in boxes)
    views = []
    for box in boxes:
        for number in range(_VIEWS):
            patch = cut_patch(pixels, _disturbed_box(box, mask, rng) if number else box)
            (x0, y0, x1, y1), (left, top, right, bottom) = patch.window, patch.box
            size = patch.pixels.shape[1], patch.pixels.shape[0]
            truth = cv2.resize(
                mask[y0:y1, x0:x1].astype(np.float32), size, interpolation=cv2.INTER_AREA
            )
            colours = _disturbed_colours(patch.pixels, rng) if number else patch.pixels.copy()
            weight = 0.1 + area(box) ** 0.75 / total
            views.append(
                _View(
                    patch._replace(pixels=colours),
                    truth[top:bottom, left:right].ravel() > 0.5,
                    weight,
                )
            )
    return views


def _disturbed_box(box: Rect, mask: Array, rng: Random) -> Rect:
    """Tight, loose or slightly off, as boxes are drawn."""
    x0, y0, x1, y1 = box
    ys, xs = np.nonzero(mask[int(y0) : int(y1) + 1, int(x0) : int(x1) + 1])
    if len(xs) > 16 and rng.random() < 0.35:
        x0, y0, x1, y1 = x0 + xs.min(), y0 + ys.min(), x0 + xs.max() + 1, y0 + ys.max() + 1
    dx0, dy0, dx1, dy1 = (rng.uniform(-0.05, 0.08) * side for side in (x1 - x0, y1 - y0) * 2)
    height, width = mask.shape
    return max(x0 - dx0, 0), max(y0 - dy0, 0), min(x1 + dx1, width), min(y1 + dy1, height)


def _disturbed_colours(pixels: Array, rng: Random) -> Array:
    saturation, gamma, exposure = (np.exp(rng.uniform(-0.33, 0.33)) for _ in range(3))
    balance = np.exp([rng.uniform(-most, most) for most in (0.08, 0.13, 0.17)])
    grey = pixels.mean(axis=2, keepdims=True)
    shifted = ((grey + (pixels - grey) * saturation).clip(0) / 255) ** gamma * exposure * balance
    result: Array = (shifted * 255).clip(0, 255).astype(np.uint8)
    return result


def _examples(
    networks: Sequence[Network], per_weight: float, seed: int, job: tuple[int, _View]
) -> tuple[Array, Array]:
    number, view = job
    measures = Measures(view.patch)
    inputs = measures.first
    if networks:
        inputs = np.hstack([inputs, measures.context(predict(networks[0], inputs))])
    rng = np.random.default_rng(rng_for(seed, f"examples {len(networks)}", number).getrandbits(64))
    chosen = rng.integers(len(inputs), size=round(view.weight * per_weight))
    return inputs[chosen], view.truth[chosen]


def _fit(inputs: Array, truth: Array, layers: tuple[int, ...], seed: int) -> Network:
    """Train, and average the weights of the last epochs, which generalises better than the last."""
    from sklearn.neural_network import MLPClassifier

    batch = min(max(len(inputs) // 500, 32), 2048, len(inputs))
    model = MLPClassifier(
        layers, alpha=0.1, batch_size=batch, learning_rate_init=3e-3, random_state=seed % 2**32
    )
    snapshots = []
    with single_threaded_libraries():
        for epoch in range(_EPOCHS):
            model.partial_fit(inputs, truth, classes=[False, True])
            snapshots.append([array.copy() for array in (*model.coefs_, *model.intercepts_)])
            report_progress("Fitting", epoch + 1, _EPOCHS)
    mean = [np.mean(arrays, axis=0) for arrays in zip(*snapshots[-_AVERAGED:], strict=True)]
    return list(zip(mean[: len(mean) // 2], mean[len(mean) // 2 :], strict=True))
