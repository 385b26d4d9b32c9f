"""Worker processes, for work that holds the GIL.

A fork starts in milliseconds and needs nothing pickled, but copies the locks that other threads
hold. So it is used only on Linux, and only while no other thread would be running: not OpenCV's,
PyTorch's or the caller's. Everywhere else, loky starts fresh interpreters and keeps them for the
next job. Unlike multiprocessing's, they do not run the caller's script again.
"""

import os
import pickle
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

from firedata.runtime.settings import scratch_folder

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)

_THREADS = "/proc/self/task"

_inherited: list[Any] = []  # In a forked worker: the function and the items.


def run_batch[T, R](function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return [function(item) for item in items]


def can_fork() -> bool:
    """Whether this process has one thread, apart from any that stop themselves for a fork."""
    if sys.platform != "linux" or not os.path.isdir(_THREADS) or threading.active_count() > 1:
        return False
    if len(os.listdir(_THREADS)) > 1:
        # Importing NumPy starts OpenBLAS's threads, which it ends at any fork. This child takes
        # no lock, so it is safe beside the threads that remain.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork() or os._exit(0)
        os.waitpid(child, 0)
    return len(os.listdir(_THREADS)) == 1


@contextmanager
def forked[T, R](
    workers: int, function: Callable[[T], R], items: Sequence[T]
) -> Iterator[Callable[[slice], Future[list[R]]]]:
    """Give a way to start `function` on a slice of `items`, in copies of this process."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    def start() -> None:
        _inherited[:] = function, items
        _prepare()
        threading.Thread(target=die_with_parent, daemon=True).start()

    def die_with_parent() -> None:  # An orphan would hold its parent's locks for ever.
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), start)
    try:
        yield lambda span: pool.submit(_run_inherited, span)
    finally:
        pool.shutdown(cancel_futures=True)


def _run_inherited(span: slice) -> list[Any]:
    return run_batch(_inherited[0], _inherited[1][span])


@contextmanager
def spawned[T, R](
    workers: int, function: Callable[[T], R]
) -> Iterator[Callable[[Sequence[T]], Future[list[R]]]]:
    """Give a way to start `function` on a batch, in fresh processes. The function travels once."""
    from loky import get_reusable_executor

    pool = get_reusable_executor(workers, initializer=_prepare, env=_ONE_THREAD)
    file = scratch_folder() / "function.pickle"
    file.write_bytes(pickle.dumps((os.getcwd(), function)))
    running: set[Future[list[R]]] = set()

    def submit(items: Sequence[T]) -> Future[list[R]]:
        running.add(future := pool.submit(_run_saved, str(file), items))
        future.add_done_callback(running.discard)
        return future  # type: ignore[no-any-return]

    try:
        yield submit
    finally:
        wait([future for future in running.copy() if not future.cancel()])
        file.unlink()


def _run_saved(file: str, items: Sequence[Any]) -> list[Any]:
    return run_batch(_saved_function(file), items)


@lru_cache(maxsize=1)
def _saved_function(file: str) -> Any:
    with open(file, "rb") as stream:
        folder, function = pickle.load(stream)
    os.chdir(folder)
    return function


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent stops the work, and cleans up.
    keep_freed_memory()


@cache
def keep_freed_memory() -> None:
    """Stop glibc from returning each picture's memory to the kernel and faulting it in again.

    It keeps free blocks up to the size of the largest that it has seen freed, to at most 32 MiB.
    """
    bytes(30 << 20)
