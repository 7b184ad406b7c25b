"""The one place that sets numba's compile options."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba import extending
from numba.core.caching import FunctionCache

# Calls drop an intrinsic's first parameter, which no annotation can say.
intrinsic: Callable[..., Any] = extending.intrinsic


class _OptionalCache(FunctionCache):
    """A damaged, full or read-only cache costs a compilation, and never the run."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling damaged bytes can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # It reads the index first, which may be beyond repair.
            super().save_overload(sig, data)


def jit(
    function: Callable[..., Any] | None = None, *, allocates: bool = True, **options: Any
) -> Any:
    """Compile a loop, cached on disk and free of the GIL so that `run_chunks` can thread it.

    Unless it `allocates` arrays, it need not count references to those that it is given. That
    counting would take longer than the work in a short function with many arrays.
    """
    if function is None:
        return partial(jit, allocates=allocates, **options)
    compiled: Any = numba.njit(
        function, **{"nogil": True, "error_model": "numpy", "_nrt": allocates, **options}
    )
    with suppress(RuntimeError):  # Neither the install nor the user's cache folder can be written.
        compiled._cache = _OptionalCache(function)
    return compiled


def has_empty_cache(compiled: Any) -> bool:
    """Whether a function has a cache on disk, and has never been compiled into it."""
    cache = compiled._cache
    return isinstance(cache, _OptionalCache) and not Path(cache._cache_file._index_path).exists()
