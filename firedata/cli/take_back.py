from pathlib import Path
from typing import Annotated

from typer import Argument

import firedata
from firedata.cli.options import DEFAULT_DECISIONS, Decisions, Reading, Running
from firedata.cli.terminal import print_json, say
from firedata.core.names import counted


def take_back(
    sent: Annotated[Path, Argument(help="The folder that hand-out wrote.")],
    reading: Reading,
    running: Running,
    corrected: Annotated[str | None, Argument(help="The tool's export, if not in place.")] = None,
    rejects: Decisions = DEFAULT_DECISIONS,
) -> None:
    """Record the corrections that were made in a labelling tool."""
    count = firedata.take_back(sent, reading.read([corrected or str(sent)]), rejects=rejects)
    if running.json:
        print_json({"corrected": count, "file": rejects})
    else:
        say(f"Saved the corrections to {counted(count, 'image{s}')} in {rejects}", "bold green")
