"""Threads over compiled loops and BLAS calls, neither of which holds the GIL."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

import numba
from joblib import cpu_count, effective_n_jobs
from threadpoolctl import ThreadpoolController

from skancestry._kernels._cgroups import cpu_quota

T = TypeVar("T")

# Several chunks a thread even out the threads' work where some chunks take longer.
_CHUNKS_PER_THREAD = 8
# Marks the pool's own threads, so that nested calls do not start more.
_worker = threading.local()
# BLAS's thread limit is global, so its users share one limit and are counted under a lock.
_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_users = 0


def thread_count(n_jobs: int | None = None) -> int:
    """Threads to use. ``None`` follows numba's setting, which joblib lowers in its workers.

    numba counts the host's cores, so its number is held to what the job's cgroup allows.
    """
    if getattr(_worker, "busy", False):
        return 1
    cores = _allowed_cores()
    if n_jobs is None:
        return min(numba.get_num_threads(), cores)
    return max(cores + 1 + n_jobs, 1) if n_jobs < 0 else effective_n_jobs(n_jobs)


@cache
def _allowed_cores() -> int:
    """The cores that the job may use. The first call also holds BLAS to a smaller quota.

    joblib knows the quota of a container, but not that of a job in a group below the root.
    """
    if (quota := cpu_quota()) is None:
        return cpu_count()
    for pool in ThreadpoolController().lib_controllers:
        if pool.user_api == "blas" and pool.num_threads > quota:
            pool.set_num_threads(quota)
    return min(cpu_count(), quota)


def run_chunks(
    function: Callable[[int, int], T], n: int, n_jobs: int | None = None, *, size: int | None = None
) -> list[T]:
    """Call ``function(start, stop)`` on chunks of ``range(n)`` from threads; results in order."""
    if size is not None and 0 < n <= size:
        return [function(0, n)]
    threads = thread_count(n_jobs)
    step = size or max(1, -(-n // (threads * _CHUNKS_PER_THREAD)))
    chunks = [(start, min(start + step, n)) for start in range(0, n, step)]
    if threads == 1 or len(chunks) <= 1:
        return [function(*chunk) for chunk in chunks]
    with single_threaded_blas(), ThreadPoolExecutor(threads, initializer=_mark_worker) as pool:
        return list(pool.map(lambda chunk: function(*chunk), chunks))


def run_each(function: Callable[[int], T], n: int, n_jobs: int | None = None) -> list[T]:
    """Call ``function(index)`` on each of ``range(n)`` from threads; results in order."""
    return run_chunks(lambda index, _: function(index), n, n_jobs, size=1)


def _mark_worker() -> None:
    _worker.busy = True


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Limit BLAS to one thread within this context.

    The limit is global, so overlapping callers are counted and the last one lifts it.
    """
    global _blas_users
    # Apply the job's quota first, so that lifting the limit returns to it.
    _allowed_cores()
    with _blas_lock:
        if _blas_users == 0:
            _blas_limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if _blas_users == 0:
                _blas_limit.close()
