"""The one place that sets numba's compile options."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import extending

from skancestry._kernels._disk_cache import DiskCache
from skancestry._kernels._linking import Loop

# Calls drop an intrinsic's first parameter, which no annotation can say.
intrinsic: Callable[..., Any] = extending.intrinsic

# No loop is called through a C function pointer, so none needs that wrapper compiled.
_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "forceinline": False,
}


def jit(
    function: Callable[..., Any] | None = None, *, allocates: bool = True, **options: Any
) -> Any:
    """Compile a loop, cached on disk and free of the GIL so that `run_chunks` can thread it.

    Unless it `allocates` arrays, it need not count references to those that it is given. That
    counting would take longer than the work in a short function with many arrays.
    """
    if function is None:
        return partial(jit, allocates=allocates, **options)
    compiled: Any = Loop(function, {**_OPTIONS, "_nrt": allocates, **options})
    compiled._cache = DiskCache(function)
    return compiled


def has_empty_cache(compiled: Any) -> bool:
    """Whether a function has a cache that can be written, and has never been compiled into any."""
    return compiled._cache.would_fill()
