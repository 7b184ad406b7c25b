"""Run the blocks of a lazy matrix on Dask."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

# The Dask client that `on_cluster` has opened, if any.
_client: ContextVar[Any] = ContextVar("skancestry_client", default=None)

# Tasks are submitted in waves of this many per thread, which bounds the results held in memory.
_TASKS_PER_THREAD = 2
# How long to wait for the scheduler before giving up.
_CONNECT_SECONDS = 15


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Send the work on on-disk genotypes to the Dask scheduler at ``address``.

    Its workers must see the files at the same paths.
    """
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError("A cluster needs Dask: install skancestry's 'dask' extra.") from error
    with Client(address, timeout=_CONNECT_SECONDS) as client:
        token = _client.set(client)
        try:
            yield
        finally:
            _client.reset(token)


def cluster_is_set() -> bool:
    return _client.get() is not None


def compute_in_waves(tasks: Sequence[Any]) -> Iterator[Any]:
    """The results of Dask tasks in order, holding only a few at a time."""
    import dask
    from dask.system import CPU_COUNT
    from distributed import get_client

    try:
        threads = sum(get_client().nthreads().values())
    except ValueError:  # No cluster: Dask's local scheduler does the work.
        threads = CPU_COUNT
    wave = _TASKS_PER_THREAD * max(threads, 1)
    for start in range(0, len(tasks), wave):
        yield from dask.compute(*tasks[start : start + wave])
