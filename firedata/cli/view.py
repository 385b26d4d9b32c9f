from pathlib import Path
from typing import Annotated

import firedata
from firedata.cli.options import (
    Reading,
    Sources,
    option,
)
from firedata.cli.terminal import say


def view(
    sources: Sources,
    reading: Reading,
    predictions: Annotated[list[Path] | None, option("Predictions to lay over the boxes.")] = None,
    rejects: Annotated[Path, option("The exclusion list for `reject` tags.")] = Path(
        "rejects.json"
    ),
    name: Annotated[str | None, option("The dataset's name in FiftyOne.")] = None,
    port: Annotated[int, option("The App's port on loopback.")] = 5151,
    browser: Annotated[bool, option("Open the App in a browser.")] = True,
) -> None:
    """Open a dataset in the FiftyOne App."""

    def ready(address: str) -> None:
        say(f"The App is at {address}. Ctrl-C stops it.", "bold green")
        say(f"Samples and boxes that you tag `reject` are saved to {rejects}.")

    count = firedata.view(
        reading.read_to_audit(sources),
        name=name,
        predictions=predictions or (),
        rejects=rejects,
        port=port,
        browser=browser,
        ready=ready,
    )
    if count:
        say(
            f"\nRejects in {rejects}: {count:,}. A recipe applies them with --set exclude={rejects}"
        )
