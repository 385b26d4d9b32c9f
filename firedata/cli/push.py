import firedata
from firedata.cli.options import DEFAULT_STORE, Running, Store, Url


def push(url: Url, running: Running, store: Store = DEFAULT_STORE) -> None:
    """Send the versions and tags that a remote lacks."""
    from firedata.cli.summaries import show_moved

    show_moved("Sent", firedata.push(url, store), running.json)
