"""How a store's latest run was asked for, so that it can be repeated."""

import json
from pathlib import Path
from typing import Any

import msgspec

from firedata.core.errors import FiredataError
from firedata.store.folder import Store

_FILE = "last-run.json"


class LastRun(msgspec.Struct):
    """`recipe` is a built-in one's name, or a path. Each setting has the folder it was given in."""

    recipe: str
    out: str
    settings: dict[str, tuple[Any, str]]


def save_last_run(run: LastRun, store: Store, job: Path) -> None:
    store.put_file(store.root / _FILE, [json.dumps(msgspec.to_builtins(run)).encode()], job)


def last_run(store: Store) -> LastRun:
    try:
        return msgspec.convert(json.loads((store.require().root / _FILE).read_bytes()), LastRun)
    except FileNotFoundError, ValueError, msgspec.ValidationError:
        raise FiredataError(
            f"{store.root} has no record of a run to repeat. Use `firedata run` this once."
        ) from None
