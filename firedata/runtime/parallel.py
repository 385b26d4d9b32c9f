"""An ordered parallel map."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any, Literal

from firedata.core.errors import FiredataError
from firedata.runtime import processes
from firedata.runtime.processes import keep_freed_memory, run_batch
from firedata.runtime.settings import current_cluster, report_progress, worker_count

Bound = Literal["pixels", "python", "mixed"]

# The fewest items worth sharing out, and the most in a batch.
_BATCHES = {"pixels": (2, 8), "python": (400, 256), "mixed": (2, 32)}
# The fewest items worth starting processes for: by forking, and afresh.
_LEAST_FOR_PROCESSES = {"python": (400, 5000), "mixed": (64, 200)}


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
    images. `python` and `mixed` work runs in processes if there is enough of it, so it must
    pickle. `portable` work goes to the cluster if there is one: it must be harmless to do twice.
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

    keep_freed_memory()
    with ExitStack() as stack:
        if bound != "python":
            stack.enter_context(single_threaded_libraries())
        shared = bound != "pixels" and workers > 1 and not cluster
        fork = shared and total >= _LEAST_FOR_PROCESSES[bound][0] and processes.can_fork()
        apart = bound != "pixels" and total >= _LEAST_FOR_PROCESSES[bound][not fork]
        if cluster:
            submit = cluster.submitter(function)
            batches = _in_order(lambda span: submit(items[span]), spans, workers)
        elif workers == 1 or total < least or (bound == "python" and not apart):
            batches = (run_batch(function, items[span]) for span in spans)
        elif fork:
            start = stack.enter_context(processes.forked(workers, function, items))
            batches = _in_order(start, spans, workers)
        elif apart:
            submit = stack.enter_context(processes.spawned(workers, function))
            batches = _in_order(lambda span: submit(items[span]), spans, workers)
        else:
            pool = ThreadPoolExecutor(workers)
            stack.callback(pool.shutdown, cancel_futures=True)
            batches = _in_order(
                lambda span: pool.submit(run_batch, function, items[span]), spans, workers
            )
        try:
            yield results()
        except BrokenExecutor:
            raise FiredataError(
                "A worker process was killed, perhaps for want of memory. Pass fewer --workers."
            ) from None


def _spans(total: int, longest: int, workers: int) -> Iterator[slice]:
    """Batches that shrink towards the end, so that the workers finish together."""
    start = 0
    while start < total:
        step = min(max((total - start) // (workers * 4), longest // 16, 1), longest)
        yield slice(start, start := min(start + step, total))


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
    submit: Callable[[slice], Future[list[R]]], spans: Iterator[slice], workers: int
) -> Iterator[list[R]]:
    waiting: deque[Future[list[R]]] = deque()
    for span in spans:
        waiting.append(submit(span))
        if len(waiting) >= workers * 4:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
