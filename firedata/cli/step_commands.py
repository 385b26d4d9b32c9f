"""Build a step's command, or just its options, from its declaration."""

import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

import firedata
from firedata.cli.options import (
    OptionalOut,
    OptionGroup,
    Out,
    Preview,
    Reading,
    Running,
    Sources,
    Writing,
)
from firedata.cli.previews import require_output, show_preview
from firedata.cli.terminal import say
from firedata.core.dataset import Dataset
from firedata.core.errors import BadOption
from firedata.formats.unchecked import training_gaps
from firedata.steps.declaration import Parameter, Step, flag_of

_PREVIEWED = 12


def options_of(step: Step) -> OptionGroup:
    """Stands for all of a step's options in a command's signature, which gets them as a dict."""
    parameters = [_for_typer(n, p) for n, p in step.parameters.items() if p.option.in_command]
    return OptionGroup(dict, parameters)


def _for_typer(name: str, parameter: Parameter) -> inspect.Parameter:
    kinds, default = set(get_args(parameter.type) or [parameter.type]), parameter.default
    kind: Any = str
    if Dataset in kinds:
        kind = list[str]
    elif len(plain := kinds - {type(None)}) == 1 and plain < {bool, int, float, Path}:
        kind = plain.pop()
    elif default is not None:
        default = str(default)
    flags = [] if default is True else dict.fromkeys([flag_of(name), f"--{name.replace('_', '-')}"])
    kind = kind | None if default is None else kind
    annotation: Any = Annotated[kind, typer.Option(*flags, help=parameter.option.help)]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def with_datasets(step: Step, options: dict[str, Any], reading: Reading) -> dict[str, Any]:
    """The options, with each one that takes a dataset read from the sources that it names."""

    def value_of(name: str, value: Any) -> Any:
        if Dataset not in get_args(step.parameters[name].type):
            return value
        if value and step.parameters[name].option.unlabelled:
            return firedata.read_backgrounds(value, skip_bad=reading.skip_bad, store=reading.store)
        return reading.read(value) if value else None

    return {name: value_of(name, value) for name, value in options.items()}


def command_for(step: Step) -> Callable[..., None]:
    group = options_of(step)

    def plain(
        sources: Sources,
        out: Out,
        options: Annotated[dict[str, Any], group],
        reading: Reading,
        writing: Writing,
        running: Running,
    ) -> None:
        step.complete(options)
        data = reading.read(sources)
        data = step.function(data, **with_datasets(step, options, reading))
        # Cleaning comes before `suggest`, so its result may go on in a form that no trainer takes.
        waits = step.panel == "Read and clean" and writing.to == "yolo" and training_gaps(data)
        (writing._replace(to="yolo-txt") if waits else writing).write(data, out, running)
        if waits and not running.json:
            say(f"\nIt has no data.yaml, as it is not fit to train on. {waits[0].kind.remedy}")

    def generating(
        sources: Sources,
        options: Annotated[dict[str, Any], group],
        reading: Reading,
        writing: Writing,
        running: Running,
        out: OptionalOut = None,
        preview: Preview = None,
    ) -> None:
        require_output(out, preview)
        step.complete(options)
        asked = [name for name in step.counts if options[name] != "0"]
        if not asked and len(step.counts) > 1:
            first, second = map(flag_of, step.counts[:2])
            raise BadOption(f"Say what to add, as in {first} 200 or {second} 0.5x.")
        data = reading.read(sources)
        run = partial(step.function, **with_datasets(step, options, reading))
        if preview:
            most = _PREVIEWED if len(step.counts) == 1 else len(data.real("train"))
            few = {name: min(_PREVIEWED // len(asked), most) for name in asked}
            show_preview(firedata.preview(data, partial(run, **few), preview), out, running)
        if out:
            writing.write(run(data), out, running)

    command = generating if step.counts else plain
    command.__doc__ = step.summary
    return command
