"""Run batches on a Dask cluster whose workers share this machine's files."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from firedata.core.errors import FiredataError

_WAIT_SECONDS = 30


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client

    def threads(self) -> int:
        return max(sum(self._client.nthreads().values()), 1)

    def submitter(self, function: Callable[[Any], Any]) -> Callable[[Sequence[Any]], Any]:
        """Give a way to start `function` on a batch of items. The function travels once."""
        # As a task and not as scattered data, so that Dask can make it again if a worker dies.
        shared = self._client.submit(pickle.loads, pickle.dumps(function), pure=False)
        return lambda items: self._client.submit(_run, shared, pickle.dumps(items), pure=False)


def _run(function: Callable[[Any], Any], items: bytes) -> list[Any]:
    return [function(item) for item in pickle.loads(items)]


def _prepare(shared_folder: str | None) -> tuple[dict[str, str], bool]:
    import os

    import cv2
    from threadpoolctl import threadpool_limits

    from firedata.runtime.libraries import library_versions

    cv2.setNumThreads(1)
    threadpool_limits(1)
    return library_versions(), shared_folder is None or os.path.isdir(shared_folder)


@contextmanager
def connect(address: str, shared_folder: str | None) -> Iterator[Cluster]:
    """Refuses workers that could give other bytes than a local run, or cannot see its files."""
    from firedata.runtime.libraries import library_versions

    try:
        from distributed import Client
    except ImportError:
        raise FiredataError(
            "--scheduler needs Dask. Install firedata with its `cluster` extra, as in "
            '`uv pip install ".[cluster]"` in the checkout.'
        ) from None
    try:
        client = Client(address, timeout=_WAIT_SECONDS / 3, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FiredataError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, _WAIT_SECONDS)
            answers = client.run(_prepare, shared_folder)
        except (TimeoutError, ImportError) as error:
            raise FiredataError(f"{address} has no worker with firedata: {error}") from None
        for worker, (libraries, sees_files) in answers.items():
            if libraries != library_versions():
                raise FiredataError(
                    f"The worker {worker} has {libraries}, and this machine has "
                    f"{library_versions()}. Install the same releases on both."
                )
            if not sees_files:
                raise FiredataError(
                    f"The worker {worker} cannot see {shared_folder}. Sources, store and output "
                    "must lie on a file system that every worker mounts at the same path."
                )
        yield Cluster(client)
