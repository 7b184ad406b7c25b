"""The chromosome HMM: two independent "stay or redraw" chains, one for each parent's copy.

Before step ``w``, chain ``c`` redraws its state from ``shares[c]`` with probability
``redraw[c, w]``, and else keeps it. A chromosome starts wherever ``redraw`` is 1, so one call
covers a genome. The emission model is the caller's: ``emissions[w, i, j]`` is the likelihood of
step ``w`` with the first chain in state ``i`` and the second in state ``j``. A haploid model is the
case in which the first chain has one state; `haploid` arranges that.

Every kernel takes ``(emissions, redraw, first, second)``, C-contiguous, the first in float32 and
the others in float64, and may be called from other kernels. A step's cost is linear in the pairs.
"""

import numpy as np
from numpy.typing import NDArray

from skancestry._kernels import jit

Floats = NDArray[np.float64]
Emissions = NDArray[np.float32]


def redraw_probabilities(gaps: Floats, generations: float) -> Floats:
    """Chance of a redraw across gaps in cM. An infinite gap starts a chromosome."""
    return -np.expm1(-max(generations, 1e-9) * gaps / 100)


def haploid(emissions: NDArray[np.floating], redraw: Floats, shares: Floats) -> tuple:
    """The kernels' arguments for one chain, whose emissions have shape (n_steps, n_states)."""
    pairs = np.ascontiguousarray(emissions[:, None, :], dtype=np.float32)
    return pairs, np.stack([redraw, redraw]), np.ones(1), np.ascontiguousarray(shares, dtype=float)


@jit(fastmath=True)
def forward(
    emissions: Emissions, redraw: Floats, first: Floats, second: Floats
) -> tuple[float, Emissions]:
    """Return the log-likelihood, and each pair's filtered probability at each step."""
    n_steps, n_first, n_second = emissions.shape
    filtered = np.empty_like(emissions)
    current = np.empty((n_first, n_second))
    rows = first.copy()
    columns = second.copy()
    inflow = np.empty(n_second)
    for i in range(n_first):
        for j in range(n_second):
            current[i, j] = first[i] * second[j]
    log_likelihood, product = 0.0, 1.0
    for w in range(n_steps):
        move_first, move_second = redraw[0, w], redraw[1, w]
        stay = (1 - move_first) * (1 - move_second)
        for j in range(n_second):
            inflow[j] = move_first * ((1 - move_second) * columns[j] + move_second * second[j])
            columns[j] = 0.0
        total = 0.0
        for i in range(n_first):
            along = (1 - move_first) * move_second * rows[i]
            share = first[i]
            row = 0.0
            for j in range(n_second):
                value = stay * current[i, j] + along * second[j] + share * inflow[j]
                value *= emissions[w, i, j]
                current[i, j] = value
                columns[j] += value
                row += value
            rows[i] = row
            total += row
        product *= total
        if not 1e-100 < product < 1e100:
            log_likelihood = log_likelihood + np.log(product)
            product = 1.0
        scale = 1 / total
        for j in range(n_second):
            columns[j] *= scale
        for i in range(n_first):
            rows[i] *= scale
            for j in range(n_second):
                current[i, j] *= scale
                filtered[w, i, j] = current[i, j]
    return log_likelihood + np.log(product), filtered


@jit(fastmath=True)
def forward_backward(
    emissions: Emissions, redraw: Floats, first: Floats, second: Floats
) -> tuple[float, Emissions]:
    """The log-likelihood, and each pair's posterior probability at each step."""
    n_steps, n_first, n_second = emissions.shape
    log_likelihood, posterior = forward(emissions, redraw, first, second)
    ahead = np.ones((n_first, n_second))
    rows, columns = np.empty(n_first), np.empty(n_second)
    for w in range(n_steps - 1, -1, -1):
        total, both = 0.0, 0.0
        for j in range(n_second):
            columns[j] = 0.0
        for i in range(n_first):
            share, row = first[i], 0.0
            for j in range(n_second):
                total += posterior[w, i, j] * ahead[i, j]
                columns[j] += share * ahead[i, j] * emissions[w, i, j]
                row += second[j] * ahead[i, j] * emissions[w, i, j]
            rows[i] = row
            both += share * row
        move_first, move_second = redraw[0, w], redraw[1, w]
        scale = 1 / total
        stay = (1 - move_first) * (1 - move_second) / both
        across = move_first * (1 - move_second) / both
        for i in range(n_first):
            along = move_second * ((1 - move_first) * rows[i] / both + move_first)
            for j in range(n_second):
                posterior[w, i, j] *= ahead[i, j] * scale
                ahead[i, j] = stay * ahead[i, j] * emissions[w, i, j] + across * columns[j] + along
    return log_likelihood, posterior


@jit
def sample_path(
    emissions: Emissions, redraw: Floats, first: Floats, second: Floats, uniforms: Floats
) -> NDArray[np.int32]:
    """Draw the states, (n_steps, 2), from their posterior, using one uniform number a step."""
    n_steps, n_first, n_second = emissions.shape
    filtered = forward(emissions, redraw, first, second)[1]
    path = np.empty((n_steps, 2), dtype=np.int32)
    cumulative = np.empty(n_first * n_second)
    next_i = 0
    next_j = 0
    move_first = 1.0
    move_second = 1.0
    reach_first, reach_second = 1.0, 1.0
    for w in range(n_steps - 1, -1, -1):
        total = 0.0
        for i in range(n_first):
            weight = reach_first + (1 - move_first) * (i == next_i)
            for j in range(n_second):
                other = reach_second + (1 - move_second) * (j == next_j)
                total += filtered[w, i, j] * weight * other
                cumulative[i * n_second + j] = total
        pick = 0
        while pick < len(cumulative) - 1 and cumulative[pick] <= uniforms[w] * total:
            pick += 1
        next_i, next_j = pick // n_second, pick % n_second
        path[w, 0], path[w, 1] = next_i, next_j
        move_first, move_second = redraw[0, w], redraw[1, w]
        reach_first = move_first * first[next_i]
        reach_second = move_second * second[next_j]
    return path


@jit
def _best_transition(best: Floats, move: float, shares: Floats, origin: NDArray[np.int32]) -> None:
    """Take one chain's Viterbi step along axis 0 of `best`, with backpointers in `origin`."""
    for j in range(best.shape[1]):
        leader = 0
        for i in range(best.shape[0]):
            if best[i, j] > best[leader, j]:
                leader = i
        top = best[leader, j]
        for i in range(best.shape[0]):
            kept = best[i, j] * (1 - move + move * shares[i])
            redrawn = top * move * shares[i]
            best[i, j] = max(kept, redrawn)
            origin[i, j] = i if kept >= redrawn else leader


@jit
def viterbi(
    emissions: Emissions, redraw: Floats, first: Floats, second: Floats
) -> NDArray[np.int32]:
    """The most probable states, (n_steps, 2)."""
    n_steps, n_first, n_second = emissions.shape
    origins = np.empty((2, n_steps, n_first, n_second), dtype=np.int32)
    best = np.ones((n_first, n_second))
    last_i, last_j = 0, 0
    for w in range(n_steps):
        _best_transition(best, redraw[0, w] if w else 1.0, first, origins[0, w])
        _best_transition(best.T, redraw[1, w] if w else 1.0, second, origins[1, w].T)
        top = 0.0
        for i in range(n_first):
            for j in range(n_second):
                best[i, j] *= emissions[w, i, j]
                if best[i, j] > top:
                    top, last_i, last_j = best[i, j], i, j
        for i in range(n_first):
            for j in range(n_second):
                best[i, j] /= top
    path = np.empty((n_steps, 2), dtype=np.int32)
    for w in range(n_steps - 1, -1, -1):
        path[w, 0], path[w, 1] = last_i, last_j
        last_j = origins[1, w, last_i, last_j]
        last_i = origins[0, w, last_i, last_j]
    return path
