import firedata
from firedata.cli.options import DEFAULT_STORE, Running, Store, Url


def pull(url: Url, running: Running, store: Store = DEFAULT_STORE) -> None:
    """Fetch the versions and tags that the store lacks."""
    from firedata.cli.summaries import show_moved

    show_moved("Fetched", firedata.pull(url, store), running.json)
