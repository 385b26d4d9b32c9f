from typing import Annotated

import firedata
from firedata.cli.options import DEFAULT_STORE, Json, Store, flag, option
from firedata.cli.terminal import print_json, say


def gc(
    forget: Annotated[list[str] | None, option("An untagged version to remove first.")] = None,
    dry_run: Annotated[bool, flag("--dry-run", "Only say what would go.")] = False,
    store: Store = DEFAULT_STORE,
    json: Json = False,
) -> None:
    """Free the space of images that no version holds."""
    found = firedata.gc(store, forget=forget or (), dry_run=dry_run)
    if json:
        print_json(found._asdict())
    elif found.running_jobs:
        say("A job is running in this store, so nothing was removed. Try again when it ends.")
    else:
        verb = "Would remove" if dry_run else "Removed"
        say(f"{verb} {found.files:,} images, {found.bytes / 1e6:,.1f} MB")
        for version in found.versions:
            say(f"{verb} version {version}")
