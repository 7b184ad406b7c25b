"""numba's cache of compiled code, made to work where it is read-only, full or damaged.

numba takes the first folder that it can write: ``NUMBA_CACHE_DIR``, the package's ``__pycache__``,
or the user's cache folder. It never reads the others, so it would ignore a cache that was built
into a read-only image.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching

# numba sets these attributes from the environment as it loads, so type checkers do not see them.
numba_config: Any = numba.config
# Why compiled code could not be saved in this process, if that has happened.
save_failures: list[str] = []


def _read_only_cache(locator: Any) -> Any:
    """Make a class of cache in the `locator`'s folder, which skips numba's test of writing."""

    class Locator(locator):
        def ensure_cache_path(self) -> None:
            pass

    class Implementation(caching.CompileResultCacheImpl):
        _locator_classes = [Locator]

    class Cache(caching.FunctionCache):
        _impl_class: Any = Implementation

    return Cache


_IN_CHOSEN_FOLDER = [_read_only_cache(caching.UserProvidedCacheLocator)]
_IN_DEFAULT_FOLDERS = [
    _read_only_cache(caching.InTreeCacheLocator),
    _read_only_cache(caching.UserWideCacheLocator),
]


class DiskCache(caching.NullCache):
    """One function's cache. A fault in it costs a compilation, and never the run."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.writable: Any = None
        with suppress(RuntimeError):  # No folder can be written.
            self.writable = caching.FunctionCache(function)

    @property
    def cache_path(self) -> str | None:
        """The folder that is written, if any."""
        return self.writable and self.writable.cache_path

    def would_fill(self) -> bool:
        """Whether the function has never been saved, and could be."""
        indexes = (Path(cache._cache_file._index_path) for cache in self._readable())
        return bool(self.writable) and not any(index.exists() for index in indexes)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        for cache in self._readable():
            try:
                if (found := cache.load_overload(sig, target_context)) is not None:
                    return found
            except Exception:  # Unpickling damaged bytes can raise anything.
                with suppress(OSError):
                    cache.flush()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        if self.writable is None:
            _note_failure("no cache folder can be written")
            return
        try:
            self.writable.save_overload(sig, data)
        except Exception as error:  # It reads the index first, which may be beyond repair.
            _note_failure(f"{self.cache_path}: {getattr(error, 'strerror', None) or error}")

    def _readable(self) -> Iterator[Any]:
        """Yield the writable cache, and then those that numba would have passed over."""
        if self.writable:
            yield self.writable
        for kind in _IN_CHOSEN_FOLDER if numba_config.CACHE_DIR else _IN_DEFAULT_FOLDERS:
            try:
                cache = kind(self.function)
            except RuntimeError:  # The function has no source file.
                continue
            if cache.cache_path != self.cache_path:
                yield cache


def _note_failure(reason: str) -> None:
    """Record a failure, and warn of the first."""
    save_failures.append(reason)
    if len(save_failures) == 1:
        warnings.warn(
            f"Compiled code cannot be saved ({reason}), so every run spends time compiling it "
            "again. Set NUMBA_CACHE_DIR to a folder that can be written, or run 'skancestry "
            "compile' when the image is built.",
            stacklevel=2,
        )
