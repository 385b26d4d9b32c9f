"""Run a recipe: redo the steps that changed, record a version, and write it."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from firedata.analysis.leaks import without_leaks
from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.names import DEFAULT_DECISIONS, DEFAULT_STORE
from firedata.formats.registry import layout_named
from firedata.formats.trainers import trainer_files
from firedata.formats.unchecked import check_trainable
from firedata.formats.writing import Style, check_root, write_dataset
from firedata.imaging.digests import file_digest
from firedata.pipeline.inputs import Inputs, read_inputs
from firedata.pipeline.own_steps import StepFunction, check_result
from firedata.pipeline.recipes import Call, Recipe, built_in_recipes, load_recipe
from firedata.reporting.datasheet import datasheet
from firedata.runtime.outputs import StrPath, check_output
from firedata.runtime.seals import sealed
from firedata.runtime.settings import configure
from firedata.steps.anchoring.models import patched_model
from firedata.store import history
from firedata.store.folder import Store
from firedata.store.last_run import LastRun, last_run, save_last_run
from firedata.store.manifest import Version
from firedata.store.objects import keep_scratch_images
from firedata.store.step_cache import StepCache, cache_key

REPORT = "report.html"


class Run(NamedTuple):
    version: Version
    new: bool  # Whether this run added the version to the store.
    data: Dataset
    images_read: int
    steps_run: list[str]  # The others were taken from the store.
    to: str
    model: Path | None  # The patched copy of the user's model file.
    out: Path


def run(
    recipe: StrPath,
    out: StrPath,
    settings: Mapping[str, Any] | None = None,
    *,
    store: StrPath = DEFAULT_STORE,
    overwrite: bool = False,
    tag: str | None = None,
    message: str = "",
    steps: Mapping[str, StepFunction] | None = None,
) -> Run:
    """Run a recipe file, or a built-in recipe by name, and write the result to `out`.

    `settings` are those of `--set`. `steps` adds functions of your own, by the names that the
    recipe uses; each takes the dataset and its options and returns a dataset.
    """
    loaded = load_recipe(recipe, settings or {}, steps or {})
    return _run(loaded, out, Store(store), overwrite, tag, message)


def rerun(
    out: StrPath | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    rejects: StrPath | None = None,
    store: StrPath = DEFAULT_STORE,
    tag: str | None = None,
    message: str = "",
    steps: Mapping[str, StepFunction] | None = None,
) -> Run:
    """Make the next version with the recipe and the settings of the store's latest run.

    It applies the decisions in `rejects`, which defaults to the file that the run used, or else to
    `rejects.json` if there is one. `settings` change those of that run. `out` defaults to its
    output, which is then replaced unless it has been changed.
    """
    last, settings = last_run(opened := Store(store)), dict(settings or {})
    loaded = load_recipe(last.recipe, settings, steps or {}, last.settings)
    named = any(step.name == "exclude" and step.options.get("file") for step in loaded.steps)
    if rejects or (not named and Path(DEFAULT_DECISIONS).is_file()):
        settings["exclude.file"] = rejects or DEFAULT_DECISIONS
        loaded = load_recipe(last.recipe, settings, steps or {}, last.settings)
    return _run(loaded, out or last.out, opened, out is None, tag, message)


def _run(
    loaded: Recipe, out: StrPath, opened: Store, overwrite: bool, tag: str | None, message: str
) -> Run:
    to = loaded.write.get("to", "yolo")
    if tag is not None:
        history.check_tag(tag)
    check_root(layout_named(to), to, Path(out).resolve())
    kept = (*map(str, named_paths(loaded)), str(opened.root))
    check_output(out, kept, overwrite)
    history.check_apart(opened, kept[:-1])
    with opened.job() as job, configure(scratch=job):
        inputs = read_inputs(loaded, opened, job)
        chain = _Chain(inputs, opened, job)
        data = without_leaks(replace(chain.result(len(inputs.steps)), inputs=inputs.paths))
        if not data.samples:
            raise FiredataError("The recipe's steps left no image.")
        if layout_named(to).for_trainers:
            check_trainable(data)
        files = trainer_files(data, to)
        if model := loaded.write.get("model"):
            files[model.name] = patched_model(model, data)
        before = opened.ids()
        version = history.record(
            data,
            opened,
            job,
            tag,
            message=message,
            recipe=loaded.text,
            settings=loaded.settings,
            seed=loaded.seed,
        )
        # The report tells of this run, though an earlier one may have made the same version.
        told = replace(
            version,
            recipe=loaded.text,
            settings=loaded.settings,
            message=message or version.message,
        )
        report_key = cache_key(chain.key(len(inputs.steps)), told, opened.root)
        if (page := chain.cache.get_bytes(report_key)) is None:
            just_split = any(step.declared and step.name == "split" for step in loaded.steps)
            chain.cache.put_bytes(
                report_key, [page := datasheet(data, told, just_split, opened.root)]
            )
        data = write_dataset(
            replace(data, inputs=(*data.inputs, *kept)),
            out,
            Style(to, False, loaded.write.get("first_id", 1)),
            overwrite,
            also=loaded.write.get("also"),
            version=version.id,
            extra_files={**files, REPORT: sealed(page, "html")},
        )
        built_in = built_in_recipes().get(loaded.path.stem) == loaded.path
        recipe = loaded.path.stem if built_in else str(loaded.path.resolve())
        save_last_run(LastRun(recipe, str(Path(out).resolve()), loaded.given), opened, job)
    model = model and Path(out, model.name)
    return Run(
        version, version.id not in before, data, len(inputs.data), chain.ran, to, model, Path(out)
    )


def named_paths(recipe: Recipe) -> list[Path]:
    """The files and folders that a recipe reads, itself included."""
    values = [*recipe.read["source"], recipe.path, *recipe.write.values()]
    for step in recipe.steps:
        for value in step.options.values():
            values += getattr(value, "paths", [value])
    return [value for value in values if isinstance(value, Path) and value.exists()]


class _Chain:
    """The dataset after each number of steps. Each key holds all that came before it."""

    def __init__(self, inputs: Inputs, store: Store, job: Path) -> None:
        self.cache = StepCache(store, job)
        self.ran: list[str] = []
        self._inputs, self._store, self._job = inputs, store, job
        self.key, self.result = cache(self._key), cache(self._result)

    def _key(self, done: int) -> str:
        # Nothing tells what a user's function depends on, so its result stands for it.
        if not done or not (step := self._inputs.steps[done - 1]).declared:
            return cache_key(_content(self.result(done)))
        options = {name: _content(value) for name, value in sorted(step.options.items())}
        return cache_key(self.key(done - 1), step.name, options)

    def _result(self, done: int) -> Dataset:
        if not done:
            return self._inputs.data
        step = self._inputs.steps[done - 1]
        if step.declared and (data := self.cache.get(self.key(done))) is not None:
            return data
        data = self._apply(step, self.result(done - 1))
        if step.declared:
            self.cache.put(self.key(done), data)
        return data

    def _apply(self, step: Call, data: Dataset) -> Dataset:
        data = step.function(data, **step.options)
        self.ran.append(step.name)
        data = data if step.declared else check_result(step.name, data)
        return keep_scratch_images(data, self._store, self._job)


def _content(value: Any) -> Any:
    """What a step's result depends on, of one of its inputs."""
    if isinstance(value, Dataset):
        return replace(value, samples=tuple(value.samples), inputs=())
    if isinstance(value, Path):
        files = sorted(p for p in (value, *value.rglob("*")) if p.is_file())
        return [(str(path), file_digest(path)) for path in files]
    return value
