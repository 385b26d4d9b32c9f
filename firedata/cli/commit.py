from typing import Annotated

import firedata
from firedata.cli.options import Reading, Running, Sources, option
from firedata.cli.terminal import print_json, say


def commit(
    sources: Sources,
    reading: Reading,
    running: Running,
    message: Annotated[str, option("A note to keep with it.", "-m", "--message")] = "",
    tag: Annotated[str | None, option("A name for the version.")] = None,
) -> None:
    """Record any dataset as a version."""
    from firedata.analysis.leaks import without_leaks
    from firedata.cli.summaries import show_counts, show_findings

    data = without_leaks(reading.read(sources))
    version = firedata.commit(data, reading.store, message=message, tag=tag)
    if running.json:
        print_json(version)
        return
    say(f"Version {version.id} is in {reading.store}", "bold green")
    show_counts(version.splits)
    show_findings(data.findings)
