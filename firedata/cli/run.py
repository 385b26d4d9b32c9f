from pathlib import Path
from typing import Annotated

from typer import Argument

import firedata
from firedata.cli.options import (
    Overwrite,
    Reading,
    Running,
    flag,
    option,
)
from firedata.cli.terminal import print_json, say, table


def run(
    recipe: Annotated[str, Argument(help="A YAML file, or iffdm, flame-uav or demo.")],
    reading: Reading,
    running: Running,
    out: Annotated[
        Path | None, option("A new or empty folder. Defaults to RECIPE-dataset.", "-o", "--out")
    ] = None,
    settings: Annotated[
        list[str] | None, option("A setting, name=value, or step.option=value.", "--set")
    ] = None,
    to: Annotated[str | None, option("The output format, instead of the recipe's.")] = None,
    seed: Annotated[int | None, option("The seed, instead of the recipe's.")] = None,
    tag: Annotated[str | None, option("A name for the version.")] = None,
    message: Annotated[str, option("A note to keep with it.", "-m", "--message")] = "",
    dry_run: Annotated[bool, flag("--dry-run", "Only show the plan and its counts.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Run a recipe: from labelled photos to a versioned, trainer-ready dataset."""
    values = settings_of(settings or [], reading, {"write.to": to, "seed": seed})
    if dry_run:
        _show_plan(recipe, values, reading.store, running.json)
        return
    out = out or Path(f"{Path(recipe).stem}-dataset")
    done = firedata.run(
        recipe, out, values, store=reading.store, overwrite=overwrite, tag=tag, message=message
    )
    show_run(done, reading.store, running.json)


def show_run(done: firedata.Run, store: Path, as_json: bool) -> None:
    from firedata.cli.summaries import show_counts, show_findings, written
    from firedata.formats.trainers import training_commands

    out = done.out
    commands = training_commands(done.data, out, done.to, done.model)
    if as_json:
        facts = {"id": done.version.id, "new": done.new, "images_read": done.images_read}
        facts |= {"steps_run": done.steps_run, "anchors": done.data.anchors, "train": commands}
        print_json(facts | written(done.data, out, done.to))
        return
    say(f"Read {done.images_read:,} labelled images", "bold")
    show_findings(done.data.findings)
    say(f"\nWrote {len(done.data):,} images to {out} ({done.to})", "bold green")
    show_counts(done.data.counts())
    state = "New version" if done.new else "Same as version"
    say(f"\n{state} {done.version.id} in {store}; see {out / 'report.html'}")
    for trainer, command in commands.items():
        say(f"\nTrain with {trainer}:", "bold")
        say("\n".join(f"  {line}" for line in command.splitlines()))


def settings_of(pairs: list[str], reading: Reading, flags: dict[str, object]) -> dict[str, object]:
    """The `--set` pairs, of which a repeated name gives a list, and the flags that were given."""
    given: dict[str, list[str]] = {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not equals or not name.strip():
            raise firedata.BadOption(f"--set takes name=value, and got {name + equals + value!r}.")
        given.setdefault(name.strip(), []).append(value)
    values: dict[str, object] = {
        n: items[0] if len(items) == 1 else items for n, items in given.items()
    }
    for name, value in reading.options().items():
        if value and value != Reading._field_defaults[name] and name != "store":
            values[f"read.{name}"] = value
    return values | {name: value for name, value in flags.items() if value is not None}


def _show_plan(recipe: str, values: dict[str, object], store: Path, as_json: bool) -> None:
    steps = firedata.plan(recipe, values, store=store)
    if as_json:
        print_json([step._asdict() for step in steps])
        return
    splits = list(dict.fromkeys(split for step in steps for split in step.images))
    rows = [
        [
            step.step,
            *(step.images.get(split, 0) for split in splits),
            ", ".join(f"{count:,} {kind}" for kind, count in step.added.items()),
            " ".join(f"{name}={value}" for name, value in step.options.items()),
        ]
        for step in steps
    ]
    table(["step", *splits, "adds", "options"], rows)
    doubt = any("background" in step.added for step in steps)
    say("\nNothing was written." + " Fewer backgrounds may prove usable." * doubt)
