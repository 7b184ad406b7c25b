"""Counts and lists in messages."""

from collections.abc import Sequence

# A message lists this many names, and counts the rest.
_NAMES_SHOWN = 5


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def some_of(names: Sequence[object]) -> str:
    """The first few names, and how many more there are."""
    more = len(names) - _NAMES_SHOWN
    return ", ".join(map(str, names[:_NAMES_SHOWN])) + (f" and {more:,} more" if more > 0 else "")
