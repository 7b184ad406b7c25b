"""The one place that sets numba's compile options."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from numba import extending

# Calls drop an intrinsic's first parameter, which no annotation can say.
intrinsic: Callable[..., Any] = extending.intrinsic


def jit(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a loop, cached on disk and free of the GIL so that `run_chunks` can thread it."""
    if function is None:
        return partial(jit, **options)
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # Neither the install nor the user's cache folder can be written.
        return numba.njit(function, **options)
