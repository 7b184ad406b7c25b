"""Numbers and lists as the page words them."""

from __future__ import annotations

from collections.abc import Sequence

# A figure near a limit gets up to this many decimals, so that it stays on its side of the limit.
_MOST_DECIMALS = 2
# A probability nearer than this to 0 or 1 is not given as a figure: a few hundred draws are too
# few to measure it.
_LEAST_CHANCE = 0.01


def percent(value: float, *limits: float, decimals: int = 0) -> str:
    """Format a proportion, and never round it onto or across one of the ``limits``.

    >>> percent(0.947), percent(0.947, 0.95), percent(0.95, 0.95)
    ('95%', '94.7%', '95%')
    """
    value = float(value)
    for places in range(decimals, _MOST_DECIMALS + 1):
        shown = round(100 * value, places)
        reached = [limit for limit in limits if _side(shown / 100, limit) != _side(value, limit)]
        if not reached:
            return f"{shown + 0:.{places}f}%"
    return f"{shown + _side(value, reached[0]) * 10**-places:.{places}f}%"


def _side(value: float, limit: float) -> int:
    """1 above the limit, -1 below it, and 0 on it but for the error of floating point."""
    gap = round(value - float(limit), 12)
    return (gap > 0) - (gap < 0)


def exact(value: float) -> str:
    """Format a proportion that the user chose, such as 87.5%."""
    return f"{100 * value:.4g}%"


def chance(probability: float, risk: float) -> str:
    """Format a probability, so that it shows on which side of the ``risk`` it lies."""
    least = min(_LEAST_CHANCE, risk)
    if probability < least:
        return f"under {exact(least)}"
    if probability > 1 - least:
        return f"over {exact(1 - least)}"
    return percent(probability, risk, 1 - risk)


def joined(items: Sequence[str], word: str = "and") -> str:
    """Join as in "a, b and c"."""
    return f" {word} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
