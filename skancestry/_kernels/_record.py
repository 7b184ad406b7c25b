"""The list of plain data classes that a saved model may hold."""

from typing import TypeVar

T = TypeVar("T", bound=type)

# Each registered class, by its name in model files.
RECORDS: dict[str, type] = {}


def record(cls: T) -> T:
    """Let a dataclass into model files. Its name and fields become part of the file format."""
    known = RECORDS.setdefault(cls.__name__, cls)
    if known.__module__ != cls.__module__:
        raise TypeError(f"Two records are called {cls.__name__}.")
    return cls
