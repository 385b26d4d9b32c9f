"""Print text, tables, JSON and progress. A user's text is never taken for markup."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from firedata.runtime.settings import Progress

if TYPE_CHECKING:
    from rich.console import Console

_QUIET_SECONDS, _REFRESH_SECONDS = 0.3, 0.1

_bars: list[Any] = []  # The progress display, while it is on screen.


def _clear_bars() -> None:
    while _bars:
        _bars.pop().stop()


def _console(stderr: bool = False) -> Console:
    from rich.console import Console

    _clear_bars()
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 10_000
    return console


def plain(value: object) -> str:
    """Text with its control characters, and what the terminal cannot encode, spelled out."""
    text = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(value))
    encoding = sys.stdout.encoding
    return text.encode(encoding, "backslashreplace").decode(encoding)


def say(text: object = "", style: str | None = None) -> None:
    _console().print(plain(text), style=style, soft_wrap=True)


def fail(message: str) -> None:
    _console(stderr=True).print(f"Error: {plain(message)}", style="red", soft_wrap=True)


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns of numbers align right, and columns of text left."""
    from rich.table import Table

    body = list(rows)
    grid = Table(box=None, pad_edge=False, header_style="bold")
    for number, head in enumerate(heads):
        numeric = any(isinstance(row[number], int | float) for row in body)
        grid.add_column(plain(head), justify="right" if numeric else "left", overflow="fold")
    for row in body:
        grid.add_row(*map(_cell, row))
    _console().print(grid)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else "-" if value is None else plain(value)


def print_json(value: object) -> None:
    import json

    import msgspec

    def plain_value(other: object) -> object:
        return msgspec.json.decode(other) if isinstance(other, msgspec.Raw) else str(other)

    _clear_bars()
    print(json.dumps(msgspec.to_builtins(value, enc_hook=plain_value, str_keys=True)))


@contextmanager
def progress_bars() -> Iterator[Progress | None]:
    """Show the current stage on stderr. No thread draws it, since workers are forked."""
    due = time.monotonic() + _QUIET_SECONDS

    def show(label: str, done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() < due:
            return
        due = time.monotonic() + _REFRESH_SECONDS
        if not _bars:
            from rich import progress

            columns = "{task.description}", progress.BarColumn(), progress.MofNCompleteColumn()
            console = _console(stderr=True)
            _bars.append(
                progress.Progress(*columns, console=console, auto_refresh=False, transient=True)
            )
            _bars[0].add_task(label)
            _bars[0].start()
        bars = _bars[0]
        bars.update(bars.task_ids[0], description=label, completed=done, total=total, refresh=True)

    try:
        yield show if sys.stderr.isatty() else None
    finally:
        _clear_bars()
