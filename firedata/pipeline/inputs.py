"""Read every dataset that a recipe names, before any step runs."""

from pathlib import Path
from typing import NamedTuple

from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.pipeline.datasets import read, read_backgrounds
from firedata.pipeline.options import DatasetAt
from firedata.pipeline.recipes import Call, Recipe
from firedata.store.folder import Store
from firedata.store.objects import keep_scratch_images


class Inputs(NamedTuple):
    data: Dataset
    steps: list[Call]  # With datasets in the place of their paths.
    paths: tuple[str, ...]


def read_inputs(recipe: Recipe, store: Store, job: Path | None) -> Inputs:
    """With a job, each image gets its digest, and those that were unpacked move to the store."""
    paths: list[str] = []

    def settled(data: Dataset) -> Dataset:
        paths.extend(path for path in data.inputs if not job or not path.startswith(str(job)))
        return keep_scratch_images(data, store, job) if job else data

    def value_of(value: object) -> object:
        if isinstance(value, Path) and not value.exists():
            raise FiredataError(f"{value} does not exist.")
        if not isinstance(value, DatasetAt):
            return value
        if value.unlabelled:
            skip_bad = recipe.read.get("skip_bad", False)
            return settled(read_backgrounds(value.paths, skip_bad=skip_bad, store=store.root))
        return settled(read(**{**recipe.read, "source": value.paths}, store=store.root))

    if "model" in recipe.write:
        value_of(recipe.write["model"])
    data = settled(read(**recipe.read, store=store.root))
    steps = [
        step._replace(options={name: value_of(v) for name, v in step.options.items()})
        for step in recipe.steps
    ]
    return Inputs(data, steps, tuple(dict.fromkeys(paths)))
