"""The thread pool that runs kernels in parallel. `open_worker_pool` is the entry point."""

import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
import numpy as np
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_DEFAULT_THREADS = 8
# A thread that returns from a kernel waits up to this long for the GIL. Python's default of 5 ms is longer
# than most tasks, which would leave a second core idle.
_SWITCH_INTERVAL_SECONDS = 1e-4
# Just below 32 MiB, the maximum of glibc's dynamic mmap threshold.
_MMAP_THRESHOLD_BYTES = 30_000_000


class WorkerPool:
    """A pool of `thread_count` threads, one of which is the calling thread."""

    def __init__(self, thread_count: int = 1) -> None:
        self.thread_count = thread_count
        self._executor = ThreadPoolExecutor(thread_count)
        self._is_closed = False

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Return `function(item)` for each of `items`, in order, whichever thread computes it."""
        tasks = list(enumerate(items))
        pending_tasks = iter(tasks)  # All threads share this iterator, so each task runs once.
        results: list[Any] = [None] * len(tasks)

        def run_pending_tasks() -> None:
            for index, item in pending_tasks:
                if not self._is_closed:
                    results[index] = function(item)

        extra_thread_count = min(self.thread_count, len(tasks)) - 1
        futures = [self._executor.submit(run_pending_tasks) for _ in range(extra_thread_count)]
        run_pending_tasks()
        for future in futures:
            # A future that has not started has no tasks left, so there is no need to wait for it.
            if not future.cancel():
                future.result()
        return results

    def run_pair(self, first: Callable[[], Item], second: Callable[[], Result]) -> tuple[Item, Result]:
        """Return the results of two functions, which run at the same time if a second thread is free."""
        first_result, second_result = self.map(operator.call, [first, second])
        return cast(Item, first_result), cast(Result, second_result)

    def close(self) -> None:
        """Skip the tasks that have not started, without waiting for those that have."""
        self._is_closed = True
        self._executor.shutdown(wait=False, cancel_futures=True)


@contextmanager
def open_worker_pool(threads: int | None = None) -> Iterator[WorkerPool]:
    """Yield a pool of `threads` threads: by default one for each core, up to `MAX_DEFAULT_THREADS`.

    BLAS is limited to one thread while the pool is open, because the order of its sums would otherwise depend
    on the number of cores. The interpreter's thread switch interval is shortened for that time too.
    """
    # Freeing one large block raises glibc's mmap threshold. It then reuses smaller blocks, so the tables that
    # each step allocates cause no page faults.
    np.empty(_MMAP_THRESHOLD_BYTES, np.uint8)

    pool = WorkerPool(threads or min(numba.config.NUMBA_NUM_THREADS, MAX_DEFAULT_THREADS))
    try:
        with threadpool_limits(1), _shorten_switch_interval():
            yield pool
    finally:
        pool.close()


@contextmanager
def _shorten_switch_interval() -> Iterator[None]:
    previous_interval = sys.getswitchinterval()
    # If another pool has already shortened it, only that pool may restore it, whichever closes first.
    if previous_interval <= _SWITCH_INTERVAL_SECONDS:
        yield
        return
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(previous_interval)
