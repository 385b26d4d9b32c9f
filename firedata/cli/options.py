"""The arguments and groups of options that commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option

from firedata.core import names

if TYPE_CHECKING:
    from firedata.core.dataset import Dataset


def option(text: str, *flags: str, **settings: Any) -> Any:
    return Option(*flags, help=text, **settings)


def flag(name: str, text: str, **settings: Any) -> Any:
    return Option(name, help=text, **settings)


_READING = {"rich_help_panel": "Reading"}
_WRITING = {"rich_help_panel": "Writing"}
_RUNNING = {"rich_help_panel": "Running"}

Sources = Annotated[
    list[str],
    Argument(metavar="SRC...", help="Folders, label files, data.yaml files, zips or versions."),
]
Out = Annotated[Path, option("A new or empty folder.", "-o", "--out")]
OptionalOut = Annotated[Path | None, option("A new or empty folder.", "-o", "--out")]
Overwrite = Annotated[bool, flag("--overwrite", "Replace an earlier output.", **_WRITING)]
Store = Annotated[Path, option("The folder of versions.", **_RUNNING)]
Json = Annotated[bool, flag("--json", "Print JSON alone on stdout.", **_RUNNING)]
Seed = Annotated[int, option("The same seed gives the same result.")]
Size = Annotated[int, option("The network's input size, in pixels.")]
GroupBy = Annotated[
    str | None, option("`folder`, or a regular expression whose match in a path names its scene.")
]
ScenesFile = Annotated[
    Path | None, option("A YAML file that joins or parts scenes, by naming them.")
]
Backbone = Annotated[str, option("A DINOv2 model: a folder, or a name at Hugging Face.")]
Predictions = Annotated[
    Path | None, option("Your detector's predictions, in place of the quick detector's.")
]
Decisions = Annotated[
    Path, option("The file of a reviewer's decisions.", "--rejects", "--decisions")
]
Doubts = Annotated[Path | None, option("The output of check-labels.")]
Url = Annotated[
    str, Argument(help="A folder, or a URL such as s3://bucket/fires or ssh://host/path.")
]
Keyer = Annotated[str, option("`learned`, `rule`, or a file from fit-keyer.")]
Fire = Annotated[str | None, option("The classes that mark flames, if their names do not say.")]
Preview = Annotated[Path | None, option("Save a contact sheet. Without -o, do nothing else.")]
Names = list[str] | None

DEFAULT_DECISIONS = Path(names.DEFAULT_DECISIONS)
DEFAULT_STORE = Path(names.DEFAULT_STORE)


class Running(NamedTuple):
    json: Json = False
    workers: Annotated[int | None, option("Defaults to the usable cores.", **_RUNNING)] = None
    scheduler: Annotated[str | None, option("The address of a Dask cluster.", **_RUNNING)] = None


class Reading(NamedTuple):
    source_format: Annotated[
        str | None,
        option("The labels' format, if in doubt: voc, yolo, coco, masks...", "--from", **_READING),
    ] = None
    classes: Annotated[
        Names,
        option(
            "The class order, as in fire,smoke, or one source's ids: SRC=smoke,fire.", **_READING
        ),
    ] = None
    rename: Annotated[Names, option("Rename a class: old=new.", **_READING)] = None
    drop: Annotated[Names, option("Remove the boxes of a class.", **_READING)] = None
    only: Annotated[Names, option("Remove the boxes of all other classes.", **_READING)] = None
    unlabelled: Annotated[
        str, option("Images with no label file: auto, negative, skip or unchecked.", **_READING)
    ] = "auto"
    unchecked: Annotated[
        str, option("Images never checked for a class: stop, skip or negative.", **_READING)
    ] = "stop"
    skip_bad: Annotated[bool, flag("--skip-bad", "Leave bad files out.", **_READING)] = False
    encoding: Annotated[str | None, option("Of text that is not Unicode.", **_READING)] = None
    one_based: Annotated[bool, flag("--one-based", "Read VOC as its devkit does.", **_READING)] = (
        False
    )
    store: Store = DEFAULT_STORE

    def options(self) -> dict[str, Any]:
        return self._asdict()

    def words(self, sources: list[str]) -> list[str]:
        """The sources and these options, as they are given on a command line."""
        words = list(sources)
        for name, value in self.options().items():
            flag = "--from" if name == "source_format" else f"--{name.replace('_', '-')}"
            if value and value != self._field_defaults[name]:
                values = value if isinstance(value, list) else [value]
                words += [flag if item is True else f"{flag}={item}" for item in values]
        return words

    def read(self, sources: list[str]) -> Dataset:
        from firedata.pipeline.datasets import read

        return read(sources, **self.options())

    def read_to_audit(self, sources: list[str]) -> Dataset:
        """Read through bad files, and leave damaged pixels for the audit to find."""
        from firedata.pipeline.datasets import read_undecoded

        return read_undecoded(sources, **self._replace(skip_bad=True).options())


class Writing(NamedTuple):
    to: Annotated[
        str,
        option(
            "yolo, yolo-seg, yolo-obb, darknet, voc, voc-list, coco, rfdetr, masks, labelme, "
            "yolo-txt, cvat or label-studio.",
            **_WRITING,
        ),
    ] = "yolo"
    overwrite: Overwrite = False
    labels_only: Annotated[bool, flag("--labels-only", "Copy no image.", **_WRITING)] = False
    first_id: Annotated[int, option("The first COCO category id.", **_WRITING)] = 1

    def write(self, data: Dataset, out: Path, running: Running) -> None:
        from firedata.cli.summaries import show_written
        from firedata.pipeline.saving import write

        show_written(write(data, out, **self._asdict(), consume=True), out, self.to, running.json)


class OptionGroup(NamedTuple):
    """Several options that reach a command's function as one argument, which `build` makes."""

    build: Callable[..., Any]
    parameters: list[inspect.Parameter]


def group_of(annotation: Any) -> OptionGroup | None:
    if annotation in (Running, Reading, Writing):
        return OptionGroup(annotation, list(inspect.signature(annotation).parameters.values()))
    extra = getattr(annotation, "__metadata__", [None])[-1]
    return extra if isinstance(extra, OptionGroup) else None
