"""Turn a function into a command: spread its option groups out, and report its errors."""

import inspect
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import typer

from firedata.cli.options import Running, group_of


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """A parameter annotated with a group of options stands for all of them."""
    own = inspect.signature(function).parameters
    groups = {name: group for name, p in own.items() if (group := group_of(p.annotation))}
    members = {name: {p.name: p for p in group.parameters} for name, group in groups.items()}
    flat = {name: p for name, p in own.items() if name not in groups}
    # A command's own parameter takes the place of a group's.
    flat |= {n: p for group in members.values() for n, p in group.items() if n not in flat}

    def command(**values: Any) -> None:
        arguments = {name: values[name] for name in own if name not in groups}
        for name, group in groups.items():
            arguments[name] = group.build(**{member: values[member] for member in members[name]})
        running = next((v for v in arguments.values() if isinstance(v, Running)), Running())
        _guarded(lambda: function(**arguments), running, values)

    keywords = [p.replace(kind=p.KEYWORD_ONLY) for p in flat.values()]
    command.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    command.__annotations__ = {p.name: p.annotation for p in keywords}
    command.__doc__ = function.__doc__
    return command


def _guarded(work: Callable[[], None], running: Running, values: dict[str, Any]) -> None:
    from firedata.cli.terminal import fail, progress_bars
    from firedata.core.errors import FiredataError
    from firedata.runtime.settings import configure

    for name in ("SIGTERM", "SIGHUP"):  # Clean up as after Ctrl-C. `nohup` ignores the second.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        with ExitStack() as stack:
            stack.enter_context(
                configure(
                    workers=running.workers,
                    progress=stack.enter_context(progress_bars()),
                    scratch=_scratch(values, stack),
                    scheduler=running.scheduler,
                )
            )
            work()
            sys.stdout.flush()
    except FiredataError as error:
        fail(str(error))
        raise typer.Exit(1) from None
    except BrokenPipeError:
        raise typer.Exit(141) from None
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        fail(f"{place}{error.strerror or error}. No output was left half written.")
        raise typer.Exit(1) from None
    except UnicodeEncodeError as error:
        fail(f"The locale cannot spell {error.object!a}. Set PYTHONUTF8=1 and run again.")
        raise typer.Exit(1) from None
    except KeyboardInterrupt:
        fail("Stopped.")
        raise typer.Exit(130) from None


def _scratch(values: dict[str, Any], stack: ExitStack) -> Path | None:
    """Beside an output folder, where there is room for it and a killed run's remains are found."""
    from firedata.runtime.outputs import check_output, job_folder

    if "to" not in values or values["out"] is None:
        return None
    sources = [path for path in values.get("sources", ()) if Path(path).exists()]
    return stack.enter_context(
        job_folder(check_output(values["out"], sources, values["overwrite"]).parent)
    )
