import shlex
from pathlib import Path
from typing import Annotated

import firedata
from firedata.cli.options import (
    DEFAULT_DECISIONS,
    DEFAULT_STORE,
    Decisions,
    Doubts,
    Reading,
    Sources,
    option,
)
from firedata.cli.terminal import say


def view(
    sources: Sources,
    reading: Reading,
    predictions: Annotated[list[Path] | None, option("Predictions to lay over the boxes.")] = None,
    doubts: Doubts = None,
    rejects: Decisions = DEFAULT_DECISIONS,
    name: Annotated[str | None, option("The dataset's name in FiftyOne.")] = None,
    port: Annotated[int, option("The App's port on loopback.")] = 5151,
    browser: Annotated[bool, option("Open the App in a browser.")] = True,
) -> None:
    """Review a dataset in the FiftyOne App."""
    from firedata.store.lineage import version_of

    def ready(address: str) -> None:
        say(f"The App is at {address}. Ctrl-C stops it.", "bold green")
        say(f"Edit boxes, or tag `accept`, `fix` or `reject`. All is saved to {rejects}.")

    data = reading.read_to_audit(sources)
    count = firedata.view(
        data,
        name=name,
        predictions=predictions or (),
        doubts=doubts,
        rejects=rejects,
        store=reading.store,
        port=port,
        browser=browser,
        ready=ready,
        warn=lambda text: say(text, "red"),
    )
    if count:
        version = version_of(data, reading.store)
        words = ["exclude", *sources, "--file", str(rejects), "-o", "reviewed"]
        if version and version.recipe:
            words = ["rerun", *["--rejects", str(rejects)] * (rejects != DEFAULT_DECISIONS)]
        words += ["--store", str(reading.store)] * (reading.store != DEFAULT_STORE)
        say(f"\nDecisions in {rejects}: {count:,}. To apply them: firedata {shlex.join(words)}")
