"""What a recipe would make, found without rendering or storing anything."""

import inspect
from collections.abc import Mapping
from itertools import chain, repeat
from typing import Any, NamedTuple

from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.names import DEFAULT_STORE
from firedata.core.randomness import resolve_count
from firedata.core.samples import Origin, Split
from firedata.pipeline.inputs import read_inputs
from firedata.pipeline.own_steps import StepFunction
from firedata.pipeline.recipes import Step, load_recipe
from firedata.runtime.outputs import StrPath
from firedata.steps.augmenting.augment import KINDS
from firedata.steps.augmenting.tiling import plan_tiles
from firedata.store.folder import Store


class PlannedStep(NamedTuple):
    step: str
    options: dict[str, str]
    images: dict[Split, int]  # After the step.
    added: dict[str, int]  # By kind. Of unburnt backgrounds, fewer may prove usable.


def plan(
    recipe: StrPath,
    settings: Mapping[str, Any] | None = None,
    *,
    store: StrPath = DEFAULT_STORE,
    steps: Mapping[str, StepFunction] | None = None,
) -> list[PlannedStep]:
    """The steps that `run` would take, with the number of images after each.

    The sources are read and split. Steps of your own are not called.
    """
    loaded = load_recipe(recipe, settings or {}, steps or {})
    inputs = read_inputs(loaded, Store(store), None)
    data, rendered = inputs.data, False
    rows = [PlannedStep("read", _shown(loaded.read), _sizes(data), {})]
    for step, written in zip(inputs.steps, loaded.steps, strict=True):
        added: dict[str, int] = {}
        if step.built_in and step.name in ("augment", "synth"):
            added = _added(step, data)
            blank = replace(data.samples[0], split="train", boxes=())
            made = (repeat(replace(blank, origin=Origin(kind)), n) for kind, n in added.items())
            data, rendered = data.with_samples(chain(data.samples, *made)), True
        elif step.built_in and step.name == "tile":
            plans, _ = plan_tiles(data, **_arguments(step))
            tiles = [s for s in data.samples for _ in plans.get(s.name, [s])]
            data, rendered = data.with_samples(tiles), True
        elif step.built_in and step.name not in ("resize", "anchors") and not rendered:
            data = step.function(data, **step.options)
        rows.append(PlannedStep(step.name, _shown(written.options), _sizes(data), added))
    return rows


def _arguments(step: Step) -> dict[str, Any]:
    bound = inspect.signature(step.function).bind_partial(**step.options)
    bound.apply_defaults()
    return dict(bound.arguments)


def _added(step: Step, data: Dataset) -> dict[str, int]:
    options = _arguments(step)
    real = len(data.real("train"))
    if step.name == "augment":
        counts = {kind: resolve_count(options[kind], real, kind) for kind in KINDS}
    else:
        counts = {"fused": resolve_count(options["count"], real, "count")}
        if options["negatives"] and options["backgrounds"] is not None:
            counts["background"] = min(len(options["backgrounds"]), counts["fused"])
    return {kind: count for kind, count in counts.items() if count}


def _sizes(data: Dataset) -> dict[Split, int]:
    return {split: counts.images for split, counts in data.counts().items()}


def _shown(options: Mapping[str, Any]) -> dict[str, str]:
    def text(value: Any) -> str:
        value = getattr(value, "paths", value)
        return ",".join(map(str, value)) if isinstance(value, list) else str(value)

    return {name: text(value) for name, value in options.items()}
