"""An ordered parallel map."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache, partial
from typing import Any, Literal

from firedata.core.errors import FiredataError
from firedata.workers.runtime import current_cluster, report_progress, worker_count

Bound = Literal["pixels", "python", "mixed"]

# The fewest items worth sharing out, and the most in a batch.
_BATCHES = {"pixels": (2, 8), "python": (400, 256), "mixed": (2, 32)}
_LEAST_TO_FORK = 64

_inherited: list[Any] = []  # In a forked worker: the function and the items.


def parallel_map[T, R](
    function: Callable[[T], R],
    items: Sequence[T],
    label: str,
    *,
    bound: Bound = "pixels",
    portable: bool = False,
) -> list[R]:
    """`function` of each item, in order, with progress shown under `label` if it has one.

    Work on `pixels` releases the GIL, so it runs on threads, which share one cache of decoded
    images. `python` and `mixed` work runs in forked processes on Linux; other systems would have
    to import the caller's script again in each process, so they use threads for it too. `portable`
    work goes to the cluster if there is one: it must pickle, and be harmless to do twice.
    """

    def progress(done: int) -> None:
        if label:
            report_progress(label, done, len(items))

    with parallel_stream(function, items, progress, bound=bound, portable=portable) as results:
        return list(results)


@contextmanager
def parallel_stream[T, R](
    function: Callable[[T], R],
    items: Sequence[T],
    progress: Callable[[int], None],
    *,
    bound: Bound,
    portable: bool,
) -> Iterator[Iterator[R]]:
    """`parallel_map`, with few results held at a time. The workers stop when the block ends."""
    cluster = current_cluster() if portable and items else None
    total, workers = len(items), cluster.threads() if cluster else worker_count()
    least, longest = _BATCHES[bound]
    spans = _spans(total, max(longest, 32 if cluster else 0), workers)
    batches: Iterator[list[R]]

    def results() -> Iterator[R]:
        done = 0
        for batch in batches:
            progress(done := done + len(batch))
            yield from batch

    _keep_freed_memory()
    with ExitStack() as stack:
        if bound != "python":
            stack.enter_context(single_threaded_libraries())
        if cluster:
            submit = cluster.submitter(function)
            batches = _in_order(lambda span: submit([items[i] for i in span]), spans, workers)
        elif workers == 1 or total < least:
            batches = (_run(span, function, items) for span in spans)
        else:
            fork = bound != "pixels" and total >= _LEAST_TO_FORK and sys.platform == "linux"
            pool = _forked(workers, function, items) if fork else ThreadPoolExecutor(workers)
            stack.callback(pool.shutdown, cancel_futures=True)
            run = _run_inherited if fork else partial(_run, function=function, items=items)
            batches = _in_order(lambda span: pool.submit(run, span), spans, workers)
        try:
            yield results()
        except BrokenExecutor:
            raise FiredataError(
                "A worker process was killed, perhaps for want of memory. Pass fewer --workers."
            ) from None


def _spans(total: int, longest: int, workers: int) -> Iterator[range]:
    """Batches that shrink towards the end, so that the workers finish together."""
    start = 0
    while start < total:
        step = min(max((total - start) // (workers * 4), longest // 16, 1), longest)
        yield range(start, start := min(start + step, total))


@cache
def _keep_freed_memory() -> None:
    """Stop glibc from returning each picture's memory to the kernel and faulting it in again.

    It keeps free blocks up to the size of the largest that it has seen freed, to at most 32 MiB.
    """
    bytes(30 << 20)


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """Hold OpenCV and BLAS to one thread each, so that workers do not compete with them."""
    import cv2

    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with _thread_pools(len(sys.modules)).limit(limits=1):
            yield
    finally:
        cv2.setNumThreads(before)


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Finding the libraries is slow, so it is done again only once more has been imported."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _in_order[R](
    submit: Callable[[range], Future[list[R]]], spans: Iterator[range], workers: int
) -> Iterator[list[R]]:
    waiting: deque[Future[list[R]]] = deque()
    for span in spans:
        waiting.append(submit(span))
        if len(waiting) >= workers * 4:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def _run[T, R](span: range, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return [function(items[index]) for index in span]


def _run_inherited(span: range) -> list[Any]:
    return _run(span, *_inherited)


def _forked[T, R](workers: int, function: Callable[[T], R], items: Sequence[T]) -> Executor:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    def start() -> None:
        _inherited[:] = function, items
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        threading.Thread(target=die_with_parent, daemon=True).start()

    def die_with_parent() -> None:  # An orphan would hold its parent's locks for ever.
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    return ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), start)
