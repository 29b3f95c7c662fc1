"""Run independent jobs in parallel, so that a failed job or a killed worker affects no other job.

`run_local_jobs` uses this computer's cores, and `run_cluster_jobs` a Dask cluster. Both yield a `JobResult`
for each job, in order of completion.
"""

import os
import pickle
import queue
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import joblib

from fstphon.core.errors import FstphonError, format_stored_error, log
from fstphon.core.messages import Parameter
from fstphon.core.version import get_exact_version

if TYPE_CHECKING:
    from distributed import Client, Future

# The interval between checks that a worker's parent process, or a cluster's workers, still exist.
POLL_INTERVAL_SECONDS = 1.0
CONNECTION_TIMEOUT_SECONDS = 10
# joblib's process count for one process on each core.
ALL_CORES = -1


class JobResult(NamedTuple):
    """The outcome of one job.

    Attributes:
        job_index: The job's index in the sequence of jobs.
        value: The function's return value, or None if the job failed.
        error: The error message, or None if the job succeeded.
    """

    job_index: int
    value: Any
    error: str | None


def _run_job(function: Callable, job_index: int, job: Any) -> JobResult:
    try:
        return JobResult(job_index, function(job), None)
    except Exception as error:
        return JobResult(job_index, None, format_stored_error(error) or type(error).__name__)


def run_local_jobs(
    function: Callable, jobs: Sequence[Any], processes: int | None
) -> Generator[JobResult, None, None]:
    """Call `function` on each job in worker processes, and yield the results as they complete.

    Args:
        function: A picklable function of one job.
        jobs: The picklable arguments.
        processes: The number of worker processes, or None for one on each core.
    """
    pending_jobs = dict(enumerate(jobs))

    def run_in_pool(job_indices: list[int], process_count: int) -> Iterator[JobResult]:
        pool = joblib.Parallel(
            process_count,
            batch_size=1,
            max_nbytes=None,
            return_as="generator_unordered",
            initializer=_start_parent_watchdog,
            initargs=(os.getpid(),),
        )
        calls = (joblib.delayed(_run_job)(function, index, pending_jobs[index]) for index in job_indices)
        for result in pool(calls):
            del pending_jobs[result.job_index]
            yield result

    while pending_jobs:
        try:
            yield from run_in_pool(list(pending_jobs), processes or ALL_CORES)
        except BrokenExecutor:
            # One killed process breaks the pool. Run the oldest job alone to test whether it was the cause.
            oldest_index = next(iter(pending_jobs))
            try:
                # With a process count of 1, joblib would run the job in this process.
                yield from run_in_pool([oldest_index], process_count=2)
            except BrokenExecutor:
                del pending_jobs[oldest_index]
                yield JobResult(oldest_index, None, "its process was killed, perhaps for lack of memory")


def _start_parent_watchdog(parent_pid: int) -> None:
    """Start a thread that terminates this worker process when its parent exits."""

    def exit_after_parent() -> None:
        while not has_parent_exited(parent_pid):
            time.sleep(POLL_INTERVAL_SECONDS)
        os._exit(1)

    threading.Thread(target=exit_after_parent, daemon=True).start()


def has_parent_exited(parent_pid: int) -> bool:
    """Return whether this process's original parent, whose process ID was `parent_pid`, has exited."""
    if sys.platform == "win32":  # On Windows, `os.getppid` does not change when the parent exits.
        import _winapi

        try:
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent_pid)
        except OSError:
            return True
        try:
            return _winapi.WaitForSingleObject(handle, 0) != _winapi.WAIT_TIMEOUT
        finally:
            _winapi.CloseHandle(handle)
    return os.getppid() != parent_pid


def run_cluster_jobs(
    function: Callable, jobs: Sequence[Any], scheduler: str
) -> Generator[JobResult, None, None]:
    """Call `function` on each job on a Dask cluster, and yield the results as they complete.

    Dask reassigns the jobs of a worker that dies.

    Args:
        function: A picklable function of one job.
        jobs: The picklable arguments.
        scheduler: The address of the Dask scheduler.
    """

    # A nested function is serialized by value, so this one runs even on a worker where fstphon is missing or
    # cannot unpickle the job. It therefore must not refer to `JobResult`. Every job checks the version,
    # because workers may join at any time.
    def run_if_versions_match(client_version: str, job_index: int, pickled_call: bytes) -> tuple:
        try:
            from fstphon.core.version import get_exact_version

            worker_version = get_exact_version()
        except ImportError:
            worker_version = "an older one or none"
        if worker_version != client_version:
            mismatch = f"this is fstphon version {client_version}, and a worker has {worker_version}"
            return job_index, None, f"{mismatch}; install the same one"
        return pickle.loads(pickled_call)()

    with _connect_to_scheduler(scheduler) as client:
        completed_futures: queue.Queue[Future] = queue.Queue()
        job_index_by_future = {}
        for job_index, job in enumerate(jobs):
            pickled_call = pickle.dumps(partial(_run_job, function, job_index, job))
            future = client.submit(
                run_if_versions_match, get_exact_version(), job_index, pickled_call, pure=False
            )
            future.add_done_callback(completed_futures.put)
            job_index_by_future[future] = job_index

        for _ in jobs:
            future = _wait_for_future(completed_futures, client, scheduler)
            try:
                result = JobResult(*future.result())
            except Exception as error:  # The job killed several workers, or the cluster shut down.
                result = JobResult(job_index_by_future[future], None, f"{type(error).__name__}: {error}")
            yield result


def _connect_to_scheduler(scheduler: str) -> "Client":
    try:
        from distributed import Client
    except ImportError:
        raise FstphonError(
            Parameter("scheduler") + " needs Dask",
            hint='in the fstphon directory, run pip install ".[cluster]"',
        ) from None
    try:
        return Client(scheduler, timeout=CONNECTION_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FstphonError(
            f"cannot reach a Dask scheduler at {scheduler}: {error}", parameter="scheduler", value=scheduler
        ) from None


def _wait_for_future(completed_futures: "queue.Queue[Future]", client: "Client", scheduler: str) -> "Future":
    """Block until a job completes.

    A cluster with no workers causes a warning and not an error, because they may be in a batch queue.
    """
    has_warned = False
    while True:
        with suppress(queue.Empty):
            return completed_futures.get(timeout=POLL_INTERVAL_SECONDS)
        # If the scheduler is unreachable, Dask cancels the jobs, which ends the wait.
        with suppress(OSError):
            if not has_warned and client.status == "running" and not client.nthreads():
                has_warned = True
                log.warning(f"The scheduler at {scheduler} has no workers. Waiting for one; Ctrl-C stops.")
