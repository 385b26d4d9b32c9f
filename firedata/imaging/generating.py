"""Run a generator: name its outputs, draw their randomness, render them and store them."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, count
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from msgspec.structs import replace

from firedata.core.boxes import Box, with_distinct_ids
from firedata.core.dataset import Dataset
from firedata.core.names import fold
from firedata.core.randomness import rng_for
from firedata.core.samples import Origin, Sample, Split
from firedata.imaging.encoding import save_jpeg
from firedata.imaging.pixels import Array
from firedata.imaging.planes import Planes
from firedata.runtime.parallel import Bound, parallel_map, parallel_stream
from firedata.runtime.settings import report_progress, scratch_folder

_PLANS_HELD = 8192


class Made(NamedTuple):
    pixels: Array | Planes
    boxes: Sequence[Box]
    origin: Origin
    checked: tuple[str, ...] | None


class Generator:
    """One kind of image being added to a dataset.

    Numbering carries on from the images of that kind that the dataset has, so that a second run
    with the same seed adds new images and not the same ones again.
    """

    def __init__(self, data: Dataset, kind: str, seed: int) -> None:
        self._kind, self._seed = kind, seed
        self._first = sum(sample.origin.kind == kind for sample in data.samples)
        self._taken = {name for s in data.samples if (name := fold(s.name)).startswith(kind)}
        self._is_split = any(sample.split for sample in data.samples)
        self.rng = rng_for(seed, kind, f"plan from {self._first}")  # For choosing the sources.

    def run[Job](
        self, make: Callable[[Job, Random], Made], jobs: Sequence[Job], bound: Bound = "pixels"
    ) -> Sequence[Sample]:
        """An image for each job."""
        render = partial(self._render, partial(self._seeded, make, jobs), scratch_folder())
        return self._gather(render, range(len(jobs)), bound, 0, len(jobs))

    def run_planned[Job, Plan](
        self,
        plan: Callable[[Job, Random], Plan],
        paint: Callable[[Plan], Made],
        jobs: Sequence[Job],
    ) -> Sequence[Sample]:
        """`run` in two stages, for a generator whose `paint` shares a cache.

        Planning is all Python, so it runs in processes and does not hold up the painting threads.
        """
        render, runs = partial(self._render_plan, paint, scratch_folder()), []
        for start in range(0, len(jobs), _PLANS_HELD):
            places = range(len(jobs))[start : start + _PLANS_HELD]
            plans = parallel_map(partial(self._seeded, plan, jobs), places, "", bound="python")
            runs.append(
                self._gather(render, list(enumerate(plans, start)), "pixels", start, len(jobs))
            )
        return tuple(chain.from_iterable(runs))

    def _gather(
        self,
        render: Callable[[Any], Sample],
        work: Sequence[Any],
        bound: Bound,
        done: int,
        total: int,
    ) -> Sequence[Sample]:
        def progress(more: int) -> None:
            report_progress(f"Making {self._kind}", done + more, total)

        with parallel_stream(render, work, progress, bound=bound, portable=True) as samples:
            return tuple(samples)

    def _seeded[Job, Plan](
        self, use: Callable[[Job, Random], Plan], jobs: Sequence[Job], place: int
    ) -> Plan:
        return use(jobs[place], rng_for(self._seed, self._kind, self._first + place))

    def _render(self, make: Callable[[int], Made], folder: Path, place: int) -> Sample:
        return self._saved(make(place), folder, place)

    def _render_plan[Plan](
        self, paint: Callable[[Plan], Made], folder: Path, work: tuple[int, Plan]
    ) -> Sample:
        return self._saved(paint(work[1]), folder, work[0])

    def _saved(self, made: Made, folder: Path, place: int) -> Sample:
        stem = f"{self._kind}_{self._first + place:06d}"
        names = chain([stem], (f"{stem}_{number}" for number in count(2)))
        name = next(name for name in names if name not in self._taken)
        image = save_jpeg(made.pixels, folder / f"{name}.jpg")
        split: Split | None = "train" if self._is_split else None
        boxes = with_distinct_ids(replace(box, id="") for box in made.boxes)
        return Sample(name, image, boxes, made.origin, split, checked=made.checked)
