"""Add new fire scenes to a train set."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError, NothingToFuse, check_range
from firedata.core.findings import Finding, Kind
from firedata.core.names import fold
from firedata.core.randomness import Count, resolve_count, weighted_draws
from firedata.imaging.cache import PixelCache
from firedata.imaging.generating import Generator
from firedata.runtime.outputs import StrPath
from firedata.runtime.parallel import parallel_map
from firedata.runtime.settings import scratch_folder, worker_count
from firedata.steps.synthesis.backgrounds import adopt, choose_backdrops
from firedata.steps.synthesis.cutouts import Cutout, fire_boxes, fire_classes, load_cutout
from firedata.steps.synthesis.fusion import Fuser, bulk
from firedata.steps.synthesis.keyer import load_keyer
from firedata.steps.synthesis.keying import key_samples, no_flames, require_fire

_USUAL_SIDES = (0.05, 0.08, 0.12, 0.18, 0.25)  # For a dataset with no fire box to go by.
_CACHE_MEGABYTES, _LEAST_MEGABYTES = 200, 64  # For all the worker processes, and for each.
_FLAMES_KEPT = 60  # Past this many, only the better three fifths are pasted.
_BACKGROUNDS_TRIED = 8
_LEAST_KEYED, _MOST_KEYED = 600, 2000  # Between these, as many images as are to be made.


def synth(
    data: Dataset,
    backgrounds: Dataset | None = None,
    *,
    count: Count = "0.5x",
    cutouts: Path | None = None,
    size: int = 640,
    flames: int = 3,
    small: float = 0.15,
    foliage: float = 0.6,
    negatives: bool = True,
    keyer: StrPath = "learned",
    fire: str | Sequence[str] | None = None,
    optional: bool = False,
    seed: int = 0,
) -> Dataset:
    """The dataset, plus `count` train images of flames fused onto backgrounds.

    Flames are keyed from train, unless `cutouts` names a folder of RGBA PNGs. Backgrounds default
    to the fire-free train images; each outside one that is used also enters unburnt, unless
    `negatives` is off. An image gets up to `flames` flames. `small` is the share of flames that
    are 16 to 48 pixels long, and `foliage` the share of images in which leaves hide their bases.
    With no usable flame or background, `optional` gives a finding in place of an error.
    """
    check_range("--size", size, 128, 8192)
    check_range("--flames", flames, 1, 20)
    check_range("--small", small, 0, 1)
    check_range("--foliage", foliage, 0, 1)
    model = load_keyer(keyer)
    real = data.real("train")
    if not (number := resolve_count(count, len(real), "--count")):
        return data
    if backgrounds is not None:
        data, backgrounds = _with_shared_classes(data, backgrounds)
    labels, generator = fire_classes(data, fire), Generator(data, "fused", seed)
    burning = [sample for sample in real if fire_boxes(sample, labels)]
    try:
        if cutouts is None:
            require_fire(data, real, labels)
        backdrops, findings = choose_backdrops(data, backgrounds, labels, number, generator.rng)
        chosen = generator.rng.sample(
            burning, min(max(number, _LEAST_KEYED), _MOST_KEYED, len(burning))
        )
        keyed = key_samples([] if cutouts else chosen, labels, model, scratch_folder())
        if cutouts is None and not keyed.cutouts:
            raise NothingToFuse(no_flames(keyed))
    except NothingToFuse as cause:
        if not optional:
            raise
        return data.with_samples(data.samples, [Finding(Kind.NO_FUSION, "synth", str(cause))])
    if cutouts is None:
        ranked = sorted(keyed.cutouts, key=lambda cutout: -cutout.origin.drawn["score"])
        stock, left_out = ranked[: max(len(ranked) * 3 // 5, _FLAMES_KEPT)], keyed.rejected
    else:
        stock, left_out = _load_cutouts(data, Path(cutouts).absolute(), min(labels, default="fire"))
        new_classes = sorted({cutout.label for cutout in stock} - set(data.classes))
        data = replace(
            data, classes=(*data.classes, *new_classes), inputs=(*data.inputs, str(cutouts))
        )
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
        PixelCache(max(_CACHE_MEGABYTES // worker_count(), _LEAST_MEGABYTES)),
    )
    queues = [
        [backdrops[(first + step) % len(backdrops)] for step in range(_BACKGROUNDS_TRIED)]
        for first in range(len(backdrops))
    ]
    jobs = [queues[first] for first in weighted_draws([1] * len(backdrops), number, generator.rng)]
    made = [generator.run(fuser.fuse, jobs, "mixed")]
    if negatives and backgrounds is not None:
        present = {s.root.key for s in data.samples if s.origin.kind in ("real", "background")}
        unburnt = [backdrop for backdrop in backdrops if backdrop.sample.root.key not in present]
        made.append(Generator(data, "background", seed).run(fuser.unburnt, unburnt))
    return data.with_samples(chain(data.samples, *made), [*left_out, *findings])


def _with_shared_classes(data: Dataset, backgrounds: Dataset) -> tuple[Dataset, Dataset]:
    """Spell the backgrounds' classes as the dataset does, and add those that it lacks."""
    spelling = {fold(label): label for label in data.classes}
    for label in sorted({box.label for sample in backgrounds.samples for box in sample.boxes}):
        spelling.setdefault(fold(label), label)
    samples = [
        replace(s, boxes=tuple(replace(box, label=spelling[fold(box.label)]) for box in s.boxes))
        for s in backgrounds.samples
    ]
    data = replace(data, classes=tuple(spelling.values()), inputs=data.inputs + backgrounds.inputs)
    return data, backgrounds.with_samples(samples)


def _load_cutouts(data: Dataset, folder: Path, default: str) -> tuple[list[Cutout], list[Finding]]:
    """The cut-outs in a folder, less those that were keyed from a val or test image."""
    paths = [p for p in sorted(folder.rglob("[!.]*")) if p.suffix.lower() in (".png", ".webp")]
    if not paths:
        raise FiredataError(f"{folder} holds no PNG cut-out. `firedata key` makes them.")
    split_of = {s.root.key: s.subset for s in data.real()}
    stock, findings = [], []
    for cutout in parallel_map(
        partial(load_cutout, folder, data.classes, default), paths, "Loading"
    ):
        source = next(cutout.origin.leaves())
        if source.key not in split_of:
            stock.append(cutout._replace(origin=adopt(cutout.origin)))
        elif split_of[source.key] == "train":
            stock.append(cutout)
        else:
            findings.append(
                Finding(Kind.POOR_CUTOUT, cutout.path, f"not from train: {source.file}")
            )
    if not stock:
        raise FiredataError(f"Every cut-out in {folder} comes from val or test. Key the train set.")
    return stock, findings
