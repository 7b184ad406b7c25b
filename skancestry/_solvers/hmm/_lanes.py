"""The diploid HMM's likelihood for samplers, which ask for it thousands of times a sample.

Chromosomes are independent, so they are laid in `LANES` lanes and stepped through together.
"""

import numpy as np
from numpy.typing import NDArray

from skancestry._kernels import jit
from skancestry._kernels._vectors import LANES, load, splat, store
from skancestry._solvers.hmm._engine import Emissions, Floats

# Emissions must lie between this and 1, so that float32 needs one rescaling a step.
EMISSION_FLOOR = 1e-8


def lane_layout(gaps: Floats) -> NDArray[np.intp]:
    """The step held at each place, (n_rows, LANES), or -1; an infinite gap starts a chromosome."""
    chromosomes = np.split(np.arange(len(gaps)), np.flatnonzero(np.isinf(gaps))[1:])
    lanes: list[list[int]] = [[] for _ in range(LANES)]
    for steps in sorted(chromosomes, key=len, reverse=True):
        min(lanes, key=len).extend(steps)
    layout = np.full((max(map(len, lanes)), LANES), -1)
    for index, lane in enumerate(lanes):
        layout[: len(lane), index] = lane
    return layout


def to_lanes(values: NDArray[np.floating], layout: NDArray[np.intp]) -> Emissions:
    """Turn emissions or redraw probabilities, (n_steps, ...), into (..., n_rows, LANES)."""
    laid = np.ascontiguousarray(np.moveaxis(values, 0, -1)[..., layout], dtype=np.float32)
    laid[..., layout < 0] = 1
    return laid


@jit(fastmath=True)
def lane_log_likelihood(
    emissions: Emissions,
    redraw_first: Emissions,
    redraw_second: Emissions,
    states: NDArray[np.intp],
    shares: Floats,
    n_first: int,
    n_second: int,
) -> float:
    """The log-likelihood when chain ``c`` has the first few of ``states[c]`` and ``shares[c]``.

    `emissions`, (n_states, n_states, n_rows, LANES), and the redraw probabilities of each chain,
    (n_rows, LANES), come from `to_lanes`.
    """
    n_states, _, n_rows, _ = emissions.shape
    rows = n_first * n_second
    columns = rows + n_first
    inflow = columns + n_second
    second = inflow + n_second
    totals = second + n_second
    work = np.zeros((totals + 1, LANES), dtype=np.float32)
    for j in range(n_second):
        store(work, second + j, splat(shares[1, j]))
    zero, one = splat(0.0), splat(1.0)
    scale, logarithm, product = one, 0.0, 1.0
    for w in range(n_rows):
        move_first, move_second = load(redraw_first, w), load(redraw_second, w)
        keep_first, keep_second = (one - move_first) * scale, one - move_second
        stay, across = keep_first * keep_second, move_first * keep_second * scale
        both = move_first * move_second
        for j in range(n_second):
            arrivals = across * load(work, columns + j) + both * load(work, second + j)
            store(work, inflow + j, arrivals)
            store(work, columns + j, zero)
        total = zero
        for i in range(n_first):
            along = keep_first * move_second * load(work, rows + i)
            share, row = splat(shares[0, i]), zero
            for j in range(n_second):
                value = share * load(work, inflow + j) + along * load(work, second + j)
                value = value + stay * load(work, i * n_second + j)
                pair = states[0, i] * n_states + states[1, j]
                value = value * load(emissions, pair * n_rows + w)
                store(work, i * n_second + j, value)
                store(work, columns + j, load(work, columns + j) + value)
                row = row + value
            store(work, rows + i, row)
            total = total + row
        scale = one / total
        store(work, totals, total)
        logarithm, product = multiply_in(logarithm, product, work, totals)
    return logarithm + np.log(product)


@jit(fastmath=True, forceinline=True)
def multiply_in(logarithm: float, product: float, work: Emissions, row: int) -> tuple[float, float]:
    """Multiply exp(logarithm) * product by the lanes of a row, taking few logarithms."""
    of_row = 1.0
    for lane in range(LANES):
        of_row *= work[row, lane]
    product *= of_row
    return (logarithm + np.log(product), 1.0) if product < 1e-100 else (logarithm, product)
