import firedata
from firedata.cli.options import DEFAULT_STORE, Json, Store
from firedata.cli.terminal import print_json, say, table


def log(store: Store = DEFAULT_STORE, json: Json = False) -> None:
    """List the versions, the newest first."""
    from msgspec.structs import asdict

    versions, tags = firedata.log(store), firedata.tags(store)
    names = {v.id: [name for name, target in tags.items() if target == v.id] for v in versions}
    if json:
        print_json([asdict(version) | {"tags": names[version.id]} for version in versions])
    elif not versions:
        say(f"{store} holds no version. `firedata run` and `firedata commit` record them.")
    else:
        table(
            ["id", "recorded (UTC)", "images", "tags", "message"],
            [
                [
                    v.id,
                    v.created[:16].replace("T", " "),
                    v.images,
                    ", ".join(names[v.id]),
                    v.message,
                ]
                for v in versions
            ],
        )
