"""What declares a step. Its command, its recipe options, their checks and its plan all follow."""

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import cache, wraps
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Concatenate, Literal, NamedTuple, get_args, get_origin

from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.errors import check_choices, check_range
from firedata.core.names import listed
from firedata.core.randomness import Count, resolve_count
from firedata.core.samples import Origin


class Option(NamedTuple):
    """Goes in a parameter's `Annotated`. `check` takes the value and the flag, and may raise."""

    help: str
    least: float | None = None
    most: float | None = None
    choices: Collection[str] = ()  # For a list of names.
    check: Callable[[Any, str], object] | None = None
    words: Collection[str] = ()  # Values of a path option that are not paths.
    unlabelled: bool = False  # A dataset option whose images need no labels.
    in_command: bool = True


def _check_count(count: Count, flag: str) -> None:
    resolve_count(count, 0, flag)


Seed = Annotated[int, Option("The same seed gives the same result.")]
Size = Annotated[int, Option("The network's input size, in pixels.", 32, 8192)]
HowMany = Annotated[
    Count, Option("How many to add: 200, or 0.5x the train set.", check=_check_count)
]


class Parameter(NamedTuple):
    type: Any
    default: Any
    option: Option

    def check(self, value: Any, flag: str) -> None:
        option = self.option
        if value is None:
            return
        if option.least is not None and option.most is not None:
            check_range(flag, value, option.least, option.most)
        if get_origin(self.type) is Literal:
            check_choices(flag, [value], get_args(self.type))
        if option.choices:
            check_choices(flag, listed(value), option.choices)
        if option.check:
            option.check(value, flag)


Options = Mapping[str, Any]


class Step(NamedTuple):
    name: str
    function: Callable[..., Dataset]
    parameters: dict[str, Parameter]
    summary: str  # One line, for the list of commands.
    panel: (
        str | None
    )  # Where `--help` lists its command. With None, it has no command of this form.
    check: Callable[[Options], None] | None  # For what no single option's bounds can tell.
    # The result with the right counts, but no pixel made. With None, the counts stay as they are.
    forecast: Callable[[Dataset, Options], Dataset] | Literal["run"] | None
    counts: tuple[str, ...]  # The options that say how many images it generates, by their kind.
    changes_boxes: bool  # Whether anchors that were fitted before it go stale.

    def complete(self, options: Options) -> dict[str, Any]:
        """The options with their defaults filled in. Raises `BadOption` for a wrong value."""
        values = {name: options.get(name, p.default) for name, p in self.parameters.items()}
        for name, parameter in self.parameters.items():
            parameter.check(values[name], flag_of(name))
        if self.check:
            self.check(values)
        return values


def flag_of(name: str) -> str:
    return f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"


_declared: dict[str, Step] = {}


def step[**P](
    summary: str,
    *,
    name: str | None = None,
    panel: str | None = "Generate",
    check: Callable[[Options], None] | None = None,
    forecast: Callable[[Dataset, Options], Dataset] | Literal["run"] | None = None,
    counts: tuple[str, ...] = (),
    changes_boxes: bool = False,
) -> Callable[
    [Callable[Concatenate[Dataset, P], Dataset]], Callable[Concatenate[Dataset, P], Dataset]
]:
    """Declare a function of a dataset and of options, each `Annotated` with an `Option`.

    The function then checks its options first, and its result passes through the leak rule. So
    does its input if it generates, and each train image then has the digest that lineage needs.
    """

    def declare(function: Callable[..., Dataset]) -> Callable[..., Dataset]:
        signature = inspect.signature(function)
        _, *own = signature.parameters.values()
        parameters = {
            p.name: Parameter(p.annotation.__origin__, p.default, p.annotation.__metadata__[-1])
            for p in own
        }

        @wraps(function)
        def guarded(*args: Any, **kwargs: Any) -> Dataset:
            from firedata.analysis.leaks import without_leaks
            from firedata.imaging.digests import identified

            options = signature.bind(*args, **kwargs).arguments
            data, values = options.pop("data"), declared.complete(options)
            if counts:
                data = without_leaks(data)
                data = identified(data, data.subset("train"))
            result = without_leaks(function(data, **values))
            return replace(result, anchors=None) if changes_boxes else result

        declared = Step(
            name or function.__name__,
            guarded,
            parameters,
            summary,
            panel,
            check,
            forecast,
            counts,
            changes_boxes,
        )
        _declared[declared.name] = declared
        return guarded

    return declare


@cache
def steps() -> dict[str, Step]:
    """Every step, by name. Each module directly in this package is one."""
    for module in sorted(Path(__file__).parent.glob("[!_]*.py")):
        import_module(f"{__package__}.{module.stem}")
    return dict(sorted(_declared.items()))


def with_stand_ins(data: Dataset, added: Mapping[str, int]) -> Dataset:
    """For a forecast: the dataset plus so many blank train images of each kind."""
    blank = replace(data.samples[0], split="train", boxes=())
    made = (
        replace(blank, origin=Origin(kind)) for kind, count in added.items() for _ in range(count)
    )
    return data.with_samples((*data.samples, *made))
