"""The likelihood of eight great-grandparents, by the meioses that lead from them to the sample.

Slots 0 to 3 are one parent's grandparents and slots 4 to 7 the other's; slots 2i and 2i + 1 are a
couple. ``tables[a, b, row, lane]`` is the likelihood of a window when its two copies come from
populations a and b. Each lane is a chain of windows, and ``crossovers[row, lane]`` is the chance
that one meiosis switches strand just before that window: one half where a chromosome starts.
"""

from typing import Any

import numpy as np

from skancestry._kernels import jit
from skancestry._kernels._vectors import lane_log, lane_sum, load, splat, store


@jit(fastmath=True, forceinline=True, allocates=False)
def _chances(switch: Any) -> tuple[Any, Any, Any]:
    """The chances of a copy's moves among four great-grandparents, given that of a crossover.

    They are those of staying, less that of a change to the spouse; of that change; and of a change
    to each one of the other couple.
    """
    keep = splat(1.0) - switch
    return keep * (keep - switch), keep * switch, splat(0.5) * switch


@jit(fastmath=True, forceinline=True, allocates=False)
def _recombined(a: Any, b: Any, c: Any, d: Any, chances: Any) -> tuple[Any, Any, Any, Any]:
    """Let one copy change great-grandparent, in the parent's or a grandparent's meiosis."""
    stay, spouse, other = chances
    left, right = spouse * (a + b) + other * (c + d), other * (a + b) + spouse * (c + d)
    return stay * a + left, stay * b + left, stay * c + right, stay * d + right


@jit(fastmath=True, allocates=False)
def tree_log_likelihood(
    tables: np.ndarray, crossovers: np.ndarray, slots: np.ndarray, work: np.ndarray
) -> float:
    """Sum over every way of inheriting the windows. `work` has a row for each of 16 pairs."""
    n_populations, _, n_rows, _ = tables.shape
    first = slots[0] * n_populations, slots[1] * n_populations
    second = slots[2] * n_populations, slots[3] * n_populations
    for pair in range(16):
        store(work, pair, splat(1.0))
    scale, logarithm = splat(1 / 16), splat(0.0)
    for row in range(n_rows):
        chances = _chances(load(crossovers, row))
        for start in range(0, 16, 4):
            a, b = load(work, start), load(work, start + 1)
            c, d = load(work, start + 2), load(work, start + 3)
            a, b, c, d = _recombined(a, b, c, d, chances)
            store(work, start, a)
            store(work, start + 1, b)
            store(work, start + 2, c)
            store(work, start + 3, d)
        scaled, total = (scale * chances[0], scale * chances[1], scale * chances[2]), splat(0.0)
        for j in range(4):
            a, b, c, d = load(work, j), load(work, 4 + j), load(work, 8 + j), load(work, 12 + j)
            a, b, c, d = _recombined(a, b, c, d, scaled)
            a = a * load(tables, (first[0] + slots[4 + j]) * n_rows + row)
            b = b * load(tables, (first[1] + slots[4 + j]) * n_rows + row)
            c = c * load(tables, (second[0] + slots[4 + j]) * n_rows + row)
            d = d * load(tables, (second[1] + slots[4 + j]) * n_rows + row)
            store(work, j, a)
            store(work, 4 + j, b)
            store(work, 8 + j, c)
            store(work, 12 + j, d)
            total = total + ((a + b) + (c + d))
        scale = splat(1.0)
        if row % 2 or row == n_rows - 1:
            scale, logarithm = scale / total, logarithm + lane_log(total)
    return lane_sum(logarithm)


@jit(fastmath=True, allocates=False)
def one_parent_log_likelihood(
    tables: np.ndarray, crossovers: np.ndarray, slots: np.ndarray, is_first: bool
) -> float:
    """`tree_log_likelihood` where only one parent is a cross, which takes a quarter of the time."""
    n_populations, _, n_rows, _ = tables.shape
    own = 0 if is_first else 4
    start, step = slots[4 - own] * n_populations * n_rows, n_rows
    if is_first:
        start, step = slots[4] * n_rows, n_populations * n_rows
    a = b = c = d = splat(0.25)
    logarithm = splat(0.0)
    for row in range(n_rows):
        a, b, c, d = _recombined(a, b, c, d, _chances(load(crossovers, row)))
        a = a * load(tables, start + slots[own] * step + row)
        b = b * load(tables, start + slots[own + 1] * step + row)
        c = c * load(tables, start + slots[own + 2] * step + row)
        d = d * load(tables, start + slots[own + 3] * step + row)
        if row % 3 == 2 or row == n_rows - 1:
            total = (a + b) + (c + d)
            scale, logarithm = splat(1.0) / total, logarithm + lane_log(total)
            a, b, c, d = scale * a, scale * b, scale * c, scale * d
    return lane_sum(logarithm)
