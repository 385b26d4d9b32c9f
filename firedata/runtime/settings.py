"""Settings that change how work runs and never what it gives."""

import math
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import NamedTuple

from firedata.core.errors import check_range
from firedata.runtime.cluster import Cluster, connect

_SCRATCH = ".firedata-scratch-"

Progress = Callable[[str, int, int], None]  # What is being done, items done, items in all.


class Runtime(NamedTuple):
    workers: int | None = None
    progress: Progress | None = None
    scratch: Path | None = None
    cluster: Cluster | None = None


_runtime: ContextVar[Runtime] = ContextVar("runtime", default=Runtime())  # noqa: B039


@contextmanager
def configure(
    *,
    workers: int | None = None,
    progress: Progress | None = None,
    scratch: Path | None = None,
    scheduler: str | None = None,
) -> Iterator[None]:
    """Set how the firedata calls inside the block run.

    `workers` defaults to the cores that the process may use. `scratch` is the folder for
    generated images until they are written; it defaults to a temporary one that is removed when
    the process exits. `scheduler` is the address of a Dask cluster, whose workers must see
    `scratch` and the data under the same paths.
    """
    if workers is not None:
        check_range("--workers", workers, 1, 1024)
    now = _runtime.get()
    scratch = Path(scratch).resolve() if scratch else now.scratch
    with ExitStack() as stack:
        cluster = now.cluster
        if scheduler:
            cluster = stack.enter_context(connect(scheduler, str(scratch) if scratch else None))
        runtime = Runtime(workers or now.workers, progress or now.progress, scratch, cluster)
        stack.callback(_runtime.reset, _runtime.set(runtime))
        yield


def current_cluster() -> Cluster | None:
    return _runtime.get().cluster


def worker_count() -> int:
    return _runtime.get().workers or _usable_cores()


def report_progress(label: str, done: int, total: int) -> None:
    if progress := _runtime.get().progress:
        progress(label, done, total)


def scratch_folder() -> Path:
    """A new, empty folder for files that a dataset in memory refers to."""
    return Path(tempfile.mkdtemp(prefix=_SCRATCH, dir=_scratch_root()))


def scratch_prefix() -> str:
    """How the path of every file in a scratch folder starts."""
    return os.path.join(_scratch_root(), _SCRATCH)


def _scratch_root() -> str:
    return str(_runtime.get().scratch or _process_scratch().name)


@cache
def _process_scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="firedata-")


@cache
def _usable_cores() -> int:
    """The cores allowed by CPU affinity and by a container's quota."""
    cores = os.process_cpu_count()
    with suppress(OSError, ValueError):  # The quota reads "max" where there is none.
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores or 1, math.ceil(int(quota) / int(period)))
    return cores or 1
