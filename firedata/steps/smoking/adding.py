"""Make images with new plumes, on the train views and on other backgrounds."""

from collections.abc import Sequence
from itertools import chain
from random import Random
from typing import Any, NamedTuple

import numpy as np

from firedata.analysis.scenes.grouping import find_scenes
from firedata.analysis.scenes.links import members_by_label
from firedata.core.boxes import Box
from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.findings import Finding
from firedata.core.kinds import is_smoke
from firedata.core.randomness import weighted_draws
from firedata.core.samples import Origin, Sample
from firedata.imaging.generating import Generator, Made
from firedata.runtime.parallel import parallel_map
from firedata.steps.smoking.compositing import add_plume, shaped
from firedata.steps.smoking.landscape import read_landscape
from firedata.steps.smoking.lifting import clean_frames, lift
from firedata.steps.smoking.simulating import Plume, simulate
from firedata.steps.synthesis.backgrounds import add_unburnt, admitted, with_shared_classes
from firedata.steps.synthesis.fusion import scaled

_LIFTED_SHARE, _MOST_PLUMES, _MOST_ENLARGED = 0.4, 3, 1.25
_MOST_LIFTED, _VIEWS_TRIED, _TRIES = 200, 8, 24
_USUAL_SIZES = (0.05, 0.04), (0.1, 0.07), (0.16, 0.09), (0.25, 0.15)  # With no smoke to go by.


class _Painter(NamedTuple):
    label: str
    lifted: Sequence[tuple[Plume, Origin]]
    sizes: Sequence[tuple[float, float]]  # Of real boxes, as shares of the image's long side.
    size: int
    masked: bool  # Whether each plume gets a mask.

    def paint(self, views: Sequence[Sample], rng: Random) -> Made:
        """Plumes on the first of the views that has room for one."""
        for sample in views:
            if made := self._paint(sample, np.random.default_rng(rng.getrandbits(64))):
                return made
        raise FiredataError(
            f"No plume would show on the land in {views[0].image.shown} or in other images. Name "
            "photos of landscapes with --backgrounds."
        )

    def _paint(self, sample: Sample, rng: np.random.Generator) -> Made | None:
        pixels, boxes = scaled(sample, self.size)
        canvas, view, parents = pixels.copy(), read_landscape(pixels), [sample.origin]
        drawn: list[dict[str, Any]] = []
        wanted = rng.integers(1, _MOST_PLUMES + 1)
        for attempt in range(_TRIES):
            if len(drawn) == wanted:
                break
            real = rng.random() < min(_LIFTED_SHARE, len(self.lifted) / 50)
            plume, origin = (
                self.lifted[int(rng.integers(len(self.lifted)))] if real else (simulate(rng), None)
            )
            scale = max(canvas.shape[:2]) * rng.lognormal(0, 0.25) * 0.96**attempt
            width, height = np.multiply(self.sizes[int(rng.integers(len(self.sizes)))], scale)
            if origin and width * height > plume.depth.size * _MOST_ENLARGED**2:
                plume, origin = simulate(rng), None
            plume = shaped(plume, width, height, rng)
            if box := next(
                filter(None, (add_plume(canvas, view, plume, boxes, rng) for _ in range(8))), None
            ):
                boxes.append(Box(self.label, box.xyxy, mask=box.mask if self.masked else None))
                parents += [origin] if origin else []
                drawn.append({"box": list(box.xyxy), "kind": "lifted" if origin else "simulated"})
        return (
            Made(canvas, boxes, Origin.made("plume", parents, plumes=drawn), sample.checked)
            if drawn
            else None
        )


def add_plumes(
    data: Dataset, backgrounds: Dataset | None, count: int, size: int, negatives: bool, seed: int
) -> Dataset:
    """The dataset plus `count` train images. Each scene is a background equally often."""
    outside: list[Sample] = []
    findings: list[Finding] = []
    if backgrounds is not None:
        data, backgrounds = with_shared_classes(data, backgrounds)
        outside, findings = admitted(data, backgrounds)
    label = next(filter(is_smoke, data.classes), None)
    own = [sample for sample in data.real("train") if label and sample.is_checked_for(label)]
    if not label or not (own or outside):
        raise FiredataError(
            "--plumes needs train images that were checked for a class called smoke. Pass --rename "
            "NAME=smoke if it has another name, or add a source that labels smoke."
        )
    generator = Generator(data, "plume", seed)
    labels = find_scenes(own).labels.tolist() if own else []
    scenes = [[own[item] for item in members] for members in members_by_label(labels)]
    lifted = _lifted(scenes, label, generator.rng)
    painter = _Painter(label, lifted, _sizes(own, label) or _USUAL_SIZES, size, data.has_shapes())
    made = generator.run(painter.paint, _views(scenes, outside, count, generator.rng), "mixed")
    data, used = data.with_samples(chain(data.samples, made), findings), {s.root for s in made}
    return add_unburnt(data, [s for s in outside if negatives and s.root in used], size, seed)


def _lifted(scenes: Sequence[list[Sample]], label: str, rng: Random) -> list[tuple[Plume, Origin]]:
    """Some of the real plumes. Each descends from its frame, and from those of its terrain."""
    smoke = [(s, b, scene) for scene in scenes for s in scene for b in s.boxes if b.label == label]
    tried = rng.sample(smoke, min(len(smoke), _MOST_LIFTED))
    jobs = [(sample, box, clean_frames(sample, box, scene)) for sample, box, scene in tried]
    plumes = parallel_map(lift, jobs, "Lifting plumes")
    return [
        (plume, Origin.made("lifted", [s.origin for s in (sample, *plates)], box=box.xyxy))
        for (sample, box, plates), plume in zip(jobs, plumes, strict=True)
        if plume
    ]


def _sizes(samples: Sequence[Sample], label: str) -> list[tuple[float, float]]:
    sides = ((box, max(s.image.width, s.image.height)) for s in samples for box in s.boxes)
    return [(box.width / side, box.height / side) for box, side in sides if box.label == label]


def _views(
    scenes: Sequence[list[Sample]], outside: Sequence[Sample], count: int, rng: Random
) -> list[list[Sample]]:
    """For each new image, its background and some to fall back on. `outside` gives half."""
    pool = [*chain.from_iterable(scenes), *outside]
    weights = [1 / len(scene) for scene in scenes for _ in scene]
    weights += [max(len(scenes), 1) / len(outside) for _ in outside]
    firsts = [pool[place] for place in weighted_draws(weights, count, rng)]
    return [[first, *rng.choices(pool, k=_VIEWS_TRIED)] for first in firsts]
