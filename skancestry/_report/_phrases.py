"""Numbers and lists as the page words them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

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
    sides = np.sign(np.round(np.subtract(value, limits), 12))
    for places in range(decimals, _MOST_DECIMALS + 1):
        shown = round(100 * float(value), places)
        is_moved = np.sign(np.round(np.subtract(shown / 100, limits), 12)) != sides
        if not is_moved.any():
            return f"{shown + 0:.{places}f}%"
    return f"{shown + sides[is_moved][0] * 10**-places:.{places}f}%"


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
