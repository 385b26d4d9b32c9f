"""Choose from a pool by what the detector is unsure of, and by what the labels lack."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct

from firedata.analysis.labels.sightings import predicted
from firedata.analysis.scenes.grouping import find_scenes
from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError, check_range
from firedata.core.findings import Finding, Kind
from firedata.core.names import counted
from firedata.core.samples import Sample
from firedata.core.sightings import Sighting, fused
from firedata.imaging.export import SUFFIX_OF, export_format, export_image
from firedata.models.lessons import DEFAULT_BACKBONE, Lesson, quick_detector, steps_for
from firedata.runtime.outputs import StrPath, check_output, staged
from firedata.runtime.parallel import single_threaded_libraries
from firedata.steps.picking.covering import covering

_HEADS = 2


class Pick(Struct, frozen=True):
    """`file` is its path in the pool.

    `uncertainty` sums the detector's doubt about each thing that it sees there, of up to 1 each.
    `novelty`, from 0 to 1, is how unlike it is to the labelled images and the earlier picks.
    """

    name: str
    file: str
    uncertainty: float
    novelty: float


class Picked(Struct, frozen=True):
    images: list[Pick]  # The most worth labelling first.
    findings: list[Finding]  # What could not be picked, and what was noticed in reading.


def pick(
    pool: Dataset,
    given: Dataset,
    n: int,
    out: StrPath | None = None,
    *,
    predictions: StrPath | None = None,
    backbone: str = DEFAULT_BACKBONE,
    overwrite: bool = False,
    seed: int = 0,
) -> Picked:
    """The `n` images of `pool` that would add most to the train set of `given`, or all there are.

    None is in `given`, or of one of its val or test scenes. Any labels of `pool` are ignored.
    `predictions` on the pool take the quick detector's place. `out` gets copies of the images, and
    no label file, so that none can pass for a negative.
    """
    check_range("-n", n, 1, 1_000_000)
    inputs = *pool.inputs, *given.inputs, *filter(None, [predictions])
    if out is not None:
        check_output(out, inputs, overwrite)
    offered, known, findings = pool.real(), given.real(), list(pool.findings)
    scenes = find_scenes([*offered, *known])
    places = list(enumerate(known, len(offered)))
    barred = {scenes.labels[at] for at, sample in places if sample.subset != "train"}
    taken, free = {scenes.digests[at] for at, _ in places}, []
    for at, sample in enumerate(offered):
        if scenes.labels[at] in barred or scenes.digests[at] in taken:
            kind = Kind.HELD_OUT_POOL if scenes.labels[at] in barred else Kind.ALREADY_THERE
            findings.append(Finding(kind, sample.image.shown))
        else:
            free.append(at)
            taken.add(scenes.digests[at])
    if not free:
        raise FiredataError(
            f"There is nothing to pick: of the pool's {counted(len(offered), 'image{s}')}, each is "
            "labelled already, or shows a val or test scene."
        )
    candidates = [offered[at] for at in free]
    train = {at: sample for at, sample in places if sample.subset == "train"}
    if predictions:
        sightings, noticed = predicted(
            Path(predictions), Dataset(offered, given.classes), candidates
        )
        embeddings = np.array([scenes.look(at)["palette"] for at in (*free, *train)], np.float32)
        findings += noticed
    else:
        if not any(sample.boxes for sample in train.values()):
            raise FiredataError("--given has no train box to learn from.")
        shown = [(sample, 1) for sample in train.values()]
        lessons = [
            Lesson(shown, candidates, steps_for(len(shown)), seed * _HEADS + head)
            for head in range(_HEADS)
        ]
        with quick_detector(backbone, given.classes) as detector:
            sightings = list(map(fused, zip(*detector.learn_and_predict(lessons), strict=True)))
            embeddings = detector.embeddings([*candidates, *train.values()])
    doubts = np.array(list(map(_uncertainty, sightings)))
    with single_threaded_libraries():
        chosen = covering(
            embeddings[: len(free)],
            embeddings[len(free) :],
            np.sqrt(doubts + 0.1),
            scenes.labels[free],
            min(n, len(free)),
            seed,
        )
    if out is not None:
        _copy([candidates[choice.item] for choice in chosen], out, inputs, overwrite)
    picks = [
        Pick(candidates[item].name, candidates[item].image.shown, float(doubts[item]), novelty)
        for item, novelty in chosen
    ]
    return Picked(picks, findings)


def _uncertainty(sighting: Sighting) -> float:
    scores = sighting.boxes[:, 5]
    return float((4 * scores * (1 - scores))[scores > 0.1].sum())


def _copy(
    samples: Sequence[Sample], out: StrPath, inputs: Sequence[StrPath], overwrite: bool
) -> None:
    with staged(out, inputs, overwrite) as folder:
        for sample in samples:
            kind = export_format(sample.image, frozenset(SUFFIX_OF))
            export_image(sample.image, str(folder / f"{sample.name}{SUFFIX_OF[kind]}"), kind)
