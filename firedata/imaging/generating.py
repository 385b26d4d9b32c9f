"""Run a generator: name its outputs, draw their randomness, render them and store them."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple, TypeVar

from firedata.core.boxes import Box
from firedata.core.chance import rng_for
from firedata.core.dataset import Dataset
from firedata.core.names import unique_names
from firedata.core.samples import Origin, Sample
from firedata.imaging.encoding import save_jpeg
from firedata.imaging.pixels import Array
from firedata.imaging.planes import Planes
from firedata.workers.parallel import Bound, parallel_map
from firedata.workers.runtime import scratch_folder

Job = TypeVar("Job")
Plan = TypeVar("Plan")


class Made(NamedTuple):
    pixels: Array | Planes
    boxes: Sequence[Box]
    origin: Origin


class Generator:
    """One kind of image being added to a dataset.

    Numbering carries on from the images of that kind that the dataset has, so that a second run
    with the same seed adds new images and not the same ones again.
    """

    def __init__(self, data: Dataset, kind: str, seed: int) -> None:
        self._data, self._kind, self._seed = data, kind, seed
        self._first = sum(sample.origin.kind == kind for sample in data.samples)
        self.rng = rng_for(seed, kind, f"plan from {self._first}")  # For choosing the sources.

    def plan(self, choose: Callable[[Job, Random], Plan], jobs: Sequence[Job]) -> list[Plan]:
        """Make the random choices of each image ahead of `run`."""

        def one(index: int) -> Plan:
            return choose(jobs[index], rng_for(self._seed, self._kind, self._first + index))

        return parallel_map(one, range(len(jobs)), f"Planning {self._kind}", bound="python")

    def run(
        self, make: Callable[[Job, Random], Made], jobs: Sequence[Job], bound: Bound = "pixels"
    ) -> list[Sample]:
        numbers = range(self._first, self._first + len(jobs))
        taken = [sample.name for sample in self._data.samples]
        names = unique_names([f"{self._kind}_{number:06d}" for number in numbers], taken)
        is_split = any(sample.split for sample in self._data.samples)
        render = partial(_render, make, self._kind, self._seed, scratch_folder(), is_split)
        work = list(zip(numbers, names, jobs, strict=True))
        return parallel_map(render, work, f"Making {self._kind}", bound=bound, portable=True)


def _render(
    make: Callable[[Job, Random], Made],
    kind: str,
    seed: int,
    folder: Path,
    is_split: bool,
    work: tuple[int, str, Job],
) -> Sample:
    number, name, job = work
    made = make(job, rng_for(seed, kind, number))
    image = save_jpeg(made.pixels, folder / f"{name}.jpg")
    return Sample(name, image, tuple(made.boxes), made.origin, "train" if is_split else None)
