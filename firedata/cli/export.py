from typing import Annotated

from typer import Argument

import firedata
from firedata.cli.options import DEFAULT_STORE, Out, Running, Store, Writing


def export(
    version: Annotated[str, Argument(help="An id, a tag or `latest`.")],
    out: Out,
    writing: Writing,
    running: Running,
    store: Store = DEFAULT_STORE,
) -> None:
    """Write a version in any format."""
    from firedata.cli.summaries import show_written

    data = firedata.export(version, out, store=store, **writing._asdict())
    show_written(data, out, writing.to, running.json)
