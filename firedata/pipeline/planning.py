"""What a recipe would make, found without rendering or storing anything."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from firedata.core.dataset import Dataset
from firedata.core.names import DEFAULT_STORE
from firedata.core.samples import Split
from firedata.pipeline.inputs import read_inputs
from firedata.pipeline.own_steps import StepFunction
from firedata.pipeline.recipes import load_recipe
from firedata.runtime.outputs import StrPath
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
        before, declared = Counter(sample.origin.kind for sample in data.samples), step.declared
        if declared and callable(declared.forecast):
            data, rendered = declared.forecast(data, declared.complete(step.options)), True
        elif (
            declared and declared.forecast and not rendered
        ):  # Stand-ins have no pixels to look at.
            data = step.function(data, **step.options)
        added = Counter(sample.origin.kind for sample in data.samples if sample.generated) - before
        rows.append(PlannedStep(step.name, _shown(written.options), _sizes(data), dict(added)))
    return rows


def _sizes(data: Dataset) -> dict[Split, int]:
    return {split: counts.images for split, counts in data.counts().items()}


def _shown(options: Mapping[str, Any]) -> dict[str, str]:
    def text(value: Any) -> str:
        value = getattr(value, "paths", value)
        return ",".join(map(str, value)) if isinstance(value, list) else str(value)

    return {name: text(value) for name, value in options.items()}
