"""A cache of the results that fits on equal X share, as a search's candidates do on each fold."""

import random
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from hashlib import sha1
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

# The cache's usual size. It holds five folds of 2,000 references and 50,000 SNPs.
_USUAL_BYTES = 1 << 28
# Its size inside `reuse_products`.
_RAISED_BYTES = 1 << 30
# Each result is charged this much beyond its arrays, so that the number of tiny ones is bounded
# too.
_OVERHEAD_BYTES = 1 << 16

_lock = threading.Lock()
# Each cached result and its size in bytes, by key.
_kept: dict[Hashable, tuple[Any, int]] = {}
# A stack of size limits, of which the largest applies.
_limits = [_USUAL_BYTES]
# A private generator chooses what to evict, so that the global random state is untouched.
_chooser = random.Random(0)


def remember(key: Hashable | None, compute: Callable[[], T]) -> T:
    """``compute()``, or its earlier result for a ``key`` that names the content of all inputs.

    An array comes back read-only, and anything else as a copy. A key of None caches nothing.
    """
    if key is None:
        return compute()
    if (found := _kept.get(key)) is None:
        result: Any = compute()
        if isinstance(result, np.ndarray):
            result.flags.writeable = False
        found = result, _size(result) + _OVERHEAD_BYTES
        if found[1] > max(_limits) // 4:
            return result
        with _lock:
            _trim(max(_limits) - found[1])
            _kept[key] = found
    return found[0] if isinstance(found[0], np.ndarray) else deepcopy(found[0])  # type: ignore[return-value]


def digest(values: np.ndarray) -> bytes:
    """Return a hash that is equal for arrays of the same shape, type, layout and content."""
    is_transposed = values.flags.f_contiguous and not values.flags.c_contiguous
    content = np.ascontiguousarray(values.T if is_transposed else values)
    found = sha1(content.ravel().view(np.uint8).data, usedforsecurity=False)
    return found.digest() + repr((values.shape, values.dtype.str, is_transposed)).encode()


def forget() -> None:
    """Empty the cache."""
    with _lock:
        _kept.clear()


@contextmanager
def reuse_products() -> Iterator[None]:
    """Raise the cache's limit to 1 GB within this context, for work that is known to repeat."""
    _limits.append(_RAISED_BYTES)
    try:
        yield
    finally:
        with _lock:
            _limits.pop()
            _trim(max(_limits))


def _trim(room: int) -> None:
    # Evict at random. A search visits its folds in a cycle, so the oldest result is the next one
    # needed.
    total = sum(size for _, size in _kept.values())
    while total > room:
        total -= _kept.pop(_chooser.choice(list(_kept)))[1]


def _size(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes
    parts = value if isinstance(value, tuple | list) else getattr(value, "__dict__", {}).values()
    return sum(map(_size, parts))
