from pathlib import Path
from typing import Annotated

import firedata
from firedata.cli.options import DEFAULT_STORE, Reading, Running, Store, option
from firedata.cli.run import settings_of, show_run


def rerun(
    running: Running,
    out: Annotated[
        Path | None, option("Defaults to replacing the last output.", "-o", "--out")
    ] = None,
    settings: Annotated[
        list[str] | None, option("A setting to change, name=value.", "--set")
    ] = None,
    rejects: Annotated[
        Path | None,
        option("Defaults to the last run's, or rejects.json.", "--rejects", "--decisions"),
    ] = None,
    tag: Annotated[str | None, option("A name for the version.")] = None,
    message: Annotated[str, option("A note to keep with it.", "-m", "--message")] = "",
    store: Store = DEFAULT_STORE,
) -> None:
    """Make the next version with the last run's settings, and your decisions since."""
    values = settings_of(settings or [], Reading(), {})
    show_run(
        firedata.rerun(out, values, rejects=rejects, store=store, tag=tag, message=message),
        store,
        running.json,
    )
