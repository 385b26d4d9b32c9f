"""The `firedata` command. A step's command is built from its declaration.

Each other command is a module here, with a function of its own name.
"""

import atexit
import os
import sys
from collections.abc import Callable
from gc import freeze, set_threshold
from importlib import import_module
from typing import Annotated

import typer

from firedata.cli.commands import as_command

# The commands that have a module here, by the panel of `--help` that lists them.
_PANELS = {
    "Recipes": ("run", "rerun", "init"),
    "Read and clean": ("convert", "audit", "split", "frames", "repoint"),
    "Generate": ("key", "fit-keyer", "anchors"),
    "See what is in the pictures": ("check-labels", "suggest", "pick", "trial"),
    "Inspect": ("report", "view", "hand-out", "take-back", "evaluate"),
    "Versions": ("commit", "log", "tag", "diff", "export", "lineage", "verify", "gc"),
    "Sharing": ("push", "pull"),
}
_WRITTEN = {name: panel for panel, names in _PANELS.items() for name in names}


def commands() -> dict[str, str]:
    """The panel of every command, by its name."""
    from firedata.steps.declaration import steps

    return _WRITTEN | {name: step.panel for name, step in steps().items() if step.panel}


def command_function(name: str) -> Callable[..., None]:
    if name in _WRITTEN:
        module = name.replace("-", "_")
        return getattr(import_module(f"firedata.cli.{module}"), module)  # type: ignore[no-any-return]
    from firedata.cli.step_commands import command_for
    from firedata.steps.declaration import steps

    return command_for(steps()[name])


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"firedata {version('firedata')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the release.")
    ] = False,
) -> None:
    """Clean, leak-free, augmented and versioned datasets for fire and smoke detectors."""


def application(only: str | None = None) -> typer.Typer:
    """With `only`, the other commands are left out, which halves the time to start."""
    app = typer.Typer(
        callback=_root,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    panels = _WRITTEN if only in _WRITTEN else commands()
    for name in [only] if only in panels else panels:
        app.command(name, rich_help_panel=panels[name])(as_command(command_function(name)))
    return app


def main() -> None:
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:  # It was closed before the start.
            setattr(sys, stream, open(os.devnull, "w"))  # noqa: SIM115
    set_threshold(100_000)  # Datasets are many small objects with no cycles among them.
    # So exit does not search them for any. PyTorch's compiler would then report leaks.
    atexit.register(lambda: None if "torch" in sys.modules else freeze())
    # Workers hold BLAS to one thread anyway, and the threads that it starts with spin for a while.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        application(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="firedata")
    except OSError as error:  # Help that could not be printed.
        sys.exit(f"Error: {error.strerror}")
    finally:
        try:
            sys.stdout.flush()
        except OSError:  # Python would try again on exit, and print the exception.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
