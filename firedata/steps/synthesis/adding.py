"""Add new fire scenes to a train set."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.errors import NothingToFuse
from firedata.core.randomness import Count, resolve_count, weighted_draws
from firedata.imaging.cache import PixelCache
from firedata.imaging.generating import Generator
from firedata.runtime.outputs import StrPath
from firedata.runtime.settings import scratch_folder, worker_count
from firedata.steps.synthesis.backgrounds import add_unburnt, choose_backdrops, with_shared_classes
from firedata.steps.synthesis.cutout_folder import load_cutouts
from firedata.steps.synthesis.cutouts import fire_boxes, fire_classes
from firedata.steps.synthesis.fusion import Fuser, bulk
from firedata.steps.synthesis.keyer import load_keyer
from firedata.steps.synthesis.keying import check_keyer, key_samples, no_flames, require_fire

_USUAL_SIDES = (0.05, 0.08, 0.12, 0.18, 0.25)  # For a dataset with no fire box to go by.
_CACHE_MEGABYTES, _LEAST_MEGABYTES = 200, 64  # For all the worker processes, and for each.
_FLAMES_KEPT = 60  # Past this many, only the better three fifths are pasted.
_BACKGROUNDS_TRIED = 8
_LEAST_KEYED, _MOST_KEYED = 600, 2000  # Between these, as many images as are to be made.


class FusionStyle(NamedTuple):
    size: int
    flames: int
    small: float
    foliage: float


def add_fused(
    data: Dataset,
    backgrounds: Dataset | None,
    count: Count,
    cutouts: Path | None,
    style: FusionStyle,
    negatives: bool,
    keyer: StrPath,
    fire: str | Sequence[str] | None,
    seed: int,
) -> Dataset:
    """The work of `firedata.synth`. Raises `NothingToFuse` if no flame or background is usable."""
    size, flames, small, foliage = style
    model = load_keyer(keyer)
    real = data.real("train")
    if not (number := resolve_count(count, len(real), "--count")):
        return data
    if backgrounds is not None:
        data, backgrounds = with_shared_classes(data, backgrounds)
    labels, generator = fire_classes(data, fire), Generator(data, "fused", seed)
    burning = [sample for sample in real if fire_boxes(sample, labels)]
    if cutouts is None:
        require_fire(data, real, labels)
        check_keyer(data, model, keyer)
    backdrops, findings = choose_backdrops(data, backgrounds, labels, number, generator.rng)
    chosen = generator.rng.sample(
        burning, min(max(number, _LEAST_KEYED), _MOST_KEYED, len(burning))
    )
    keyed = key_samples([] if cutouts else chosen, labels, model, scratch_folder())
    if cutouts is None and not keyed.cutouts:
        raise NothingToFuse(no_flames(keyed))
    if cutouts is None:
        ranked = sorted(keyed.cutouts, key=lambda cutout: -cutout.origin.drawn["score"])
        stock, left_out = ranked[: max(len(ranked) * 3 // 5, _FLAMES_KEPT)], keyed.rejected
    else:
        stock, left_out = load_cutouts(data, Path(cutouts).absolute(), min(labels, default="fire"))
        data = data.with_classes(sorted({cutout.label for cutout in stock}))
        data = replace(data, inputs=(*data.inputs, str(cutouts)))
    sides = [
        (box.width * box.height) ** 0.5 / max(sample.image.width, sample.image.height)
        for sample in burning
        for box in fire_boxes(sample, labels)
    ]
    counts = [min(len(fire_boxes(sample, labels)), flames) for sample in burning]
    fuser = Fuser(
        sorted(stock, key=bulk),
        sides or _USUAL_SIDES,
        counts or [1],
        size,
        small,
        foliage,
        data.has_shapes(),
        PixelCache(max(_CACHE_MEGABYTES // worker_count(), _LEAST_MEGABYTES)),
    )
    queues = [
        [backdrops[(first + step) % len(backdrops)] for step in range(_BACKGROUNDS_TRIED)]
        for first in range(len(backdrops))
    ]
    jobs = [queues[first] for first in weighted_draws([1] * len(backdrops), number, generator.rng)]
    made = generator.run(fuser.fuse, jobs, "mixed")
    data = data.with_samples(chain(data.samples, made), [*left_out, *findings])
    if negatives and backgrounds is not None:
        return add_unburnt(data, [backdrop.sample for backdrop in backdrops], size, seed)
    return data
