import typer

import firedata
from firedata.cli.options import DEFAULT_STORE, Running, Store
from firedata.cli.terminal import print_json, say


def verify(running: Running, store: Store = DEFAULT_STORE) -> None:
    """Hash the whole store again, and name what is damaged."""
    found = firedata.verify(store)
    if running.json:
        print_json(found._asdict())
    elif found.damage:
        say("\n".join(found.damage))
        say("Run the recipe or commit the dataset again to restore its files.", "bold red")
    else:
        say(f"All sound. Versions: {found.versions:,}. Images: {found.images:,}.", "bold green")
    if found.damage:
        raise typer.Exit(1)
