from typing import Annotated

from typer import Argument

import firedata
from firedata.cli.options import DEFAULT_STORE, Json, Store, flag
from firedata.cli.terminal import print_json, say


def tag(
    version: Annotated[str, Argument(help="An id, a tag or `latest`.")],
    name: Annotated[str, Argument(help="The new tag.")],
    move: Annotated[bool, flag("--move", "Take the tag from another version.")] = False,
    store: Store = DEFAULT_STORE,
    json: Json = False,
) -> None:
    """Give a version a name."""
    version_id = firedata.tag(version, name, store, move=move)
    if json:
        print_json({"id": version_id, "tag": name})
    else:
        say(f"{name} is {version_id}")
