"""Find a recipe, apply the user's settings, and check all of it before any work."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from firedata.core.errors import BadOption, check_choices, check_range, unknown
from firedata.formats.registry import BESIDE, LAYOUTS
from firedata.pipeline.datasets import read
from firedata.pipeline.options import Text, parameters, typed, typed_options
from firedata.pipeline.own_steps import StepFunction
from firedata.pipeline.recipe_file import RecipeFile, Section, filled, parse_recipe
from firedata.runtime.outputs import StrPath
from firedata.steps.declaration import Step, steps

_WRITE_OPTIONS = {"to": str, "also": str, "model": Path, "first_id": int}


Given = dict[str, tuple[Any, str]]  # Settings as written, each with the folder of its paths.


class Call(NamedTuple):
    """One step of a recipe. `declared` is None for a function of the user's own."""

    name: str
    function: StepFunction
    options: dict[str, Any]
    declared: Step | None


class Recipe(NamedTuple):
    path: Path
    text: str
    settings: dict[str, Any]  # As written, those of the command line included.
    seed: int
    read: dict[str, Any]
    steps: list[Call]
    write: dict[str, Any]
    given: Given


def built_in_recipes() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    folder = package / "recipes" if (package / "recipes").is_dir() else package.parent / "recipes"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_recipe(
    recipe: StrPath,
    settings: Mapping[str, Any],
    own_steps: Mapping[str, StepFunction],
    earlier: Given | None = None,
) -> Recipe:
    path = Path(recipe) if Path(recipe).is_file() else built_in_recipes().get(str(recipe))
    if path is None:
        raise BadOption(f"No such file, and {unknown('recipe', str(recipe), built_in_recipes())}")
    file = parse_recipe(path)
    file.settings.setdefault("seed", Text("0", str(path), path.parent))
    new = {
        name.replace("-", "_"): (_as_written(v), str(Path.cwd())) for name, v in settings.items()
    }
    given = {name: value for name, value in (earlier or {}).items() if name not in new} | new
    if "exclude.file" in given and all(section.name != "exclude" for section in file.steps):
        names = [*(section.name for section in file.steps), "anchors"]
        file.steps.insert(names.index("anchors"), Section("exclude", str(path), {}))
    for name, (value, folder) in given.items():
        _set(file, name, Text(value, f"--set {name}", Path(folder)))
    seed = typed(file.settings["seed"], int, "seed")
    check_range("seed", seed, -(2**63), 2**63 - 1)

    def options(section: Section, known: Mapping[str, Any]) -> dict[str, Any]:
        texts = {name: filled(text, file.settings) for name, text in section.options.items()}
        return typed_options(section.name, texts, known)

    functions = {name: one.function for name, one in steps().items()} | dict(own_steps)
    calls: list[Call] = []
    for section in file.steps:
        if section.name not in functions:
            raise BadOption(f"{section.place}: {unknown('step', section.name, functions)}")
        declared = None if section.name in own_steps else steps()[section.name]
        if declared and declared.changes_boxes and any(call.name == "anchors" for call in calls):
            raise BadOption(
                f"{section.place}: `{section.name}` changes the train boxes. Put `anchors` later."
            )
        known = parameters(functions[section.name], skip=1)
        values = ({"seed": seed} if "seed" in known else {}) | options(section, known)
        calls.append(Call(section.name, functions[section.name], values, declared))
        if declared:
            _check_values(declared, values, section, file.settings)
    writing = options(file.write, _WRITE_OPTIONS)
    try:
        check_choices("to", [writing.get("to", "yolo")], LAYOUTS)
        check_choices("also", [writing.get("also", "voc")], BESIDE)
    except BadOption as error:
        raise BadOption(f"{file.write.place}: {error}") from None
    if "model" in writing and not any(call.name == "anchors" for call in calls):
        raise BadOption(f"{file.write.place}: `model` needs an `anchors` step.")
    reading = options(file.read, {k: v for k, v in parameters(read).items() if k != "store"})
    if "source" not in reading:
        raise BadOption(f"The recipe {recipe} needs a dataset to read. Pass --set source=DIR.")
    written = {name: text.value for name, text in file.settings.items()}
    written |= {name: value for name, (value, _) in given.items()}
    return Recipe(path, file.text, written, seed, reading, calls, writing, given)


def _as_written(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(name): _as_written(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_written(item) for item in value]
    return None if value in (None, "") else str(value)


def _set(file: RecipeFile, name: str, text: Text) -> None:
    """Change a setting, an option of `read`, or `step.option` in each step of that name."""
    owner, dot, option = name.partition(".")
    if name in file.settings:
        file.settings[name] = text
    elif not dot and name in parameters(read):
        file.read.options[name] = text
    elif not dot:
        raise BadOption(f"{text.place}: {unknown('setting', name, file.settings)}")
    else:
        sections = [file.read, *file.steps, file.write]
        if not (owners := [s for s in sections if s.name.replace("-", "_") == owner]):
            names = dict.fromkeys(section.name for section in sections)
            raise BadOption(f"{text.place}: {unknown('step', owner, names)}")
        for section in owners:
            section.options[option] = text


def _check_values(
    step: Step, options: Mapping[str, Any], section: Section, settings: Mapping[str, Text]
) -> None:
    try:
        step.complete(options)
    except BadOption as error:
        # The step speaks of its command's flags, and a recipe spells them without dashes.
        cause = re.sub(r"(?<![\w'-])--?([a-z][\w-]*)", lambda m: m[1].replace("-", "_"), str(error))
        named = [n for n in section.options if re.search(rf"\b{n}\b", cause.split(".")[0])]
        place = filled(section.options[named[0]], settings).place if named else section.place
        raise BadOption(f"{place}: {step.name}: {cause}") from None
