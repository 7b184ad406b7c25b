"""Moves among free mixtures, and reversible jumps between a mixture and its nearest tree.

Each changes a state in place and returns its Hastings ratio, or 0 where it does not apply. New
populations are drawn from `proposal`, as `run_chains` takes it, or from its mean row, `guide`.
"""

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers.hmm._engine import Floats
from skancestry._solvers.hmm._lanes import Integers
from skancestry._solvers.linkage._state import (
    GENERATIONS,
    MAX_POPULATIONS,
    UNITS,
    State,
    add_units,
    nearest_slots,
)
from skancestry._solvers.linkage.prior._mixtures import POOLED_RATES, SEPARATE_RATES

# The cumulative chances of the moves. What is left over changes the mixture's age.
_TRANSFER = 0.4
_SPLIT = 0.6
_MERGE = 0.8
_RENAME = 0.88
# The units that a transfer moves, drawn evenly from this list.
_AMOUNTS = np.array([1, 2, 2, 3, 4, 4, 8, 16])
# The part of a tree's units that a jump gives to any population, so that all mixtures are in reach.
_LEAK = 0.02
_LOG_KEPT = np.log1p(-_LEAK)
_FACTORIALS = np.cumprod(np.maximum(np.arange(UNITS + 1.0), 1))


@jit
def pick(weights: Floats, left: float) -> int:
    """The index at which the running sum of `weights` first exceeds `left`."""
    for index in range(len(weights) - 1):
        left -= weights[index]
        if left < 0:
            return index
    return len(weights) - 1


@jit
def _raised(base: float, n_units: int) -> float:
    """``base ** n_units``, by a fixed number of squarings, which leaves no branch to miss."""
    power = 1.0
    for bit in range(7):
        power *= base if n_units >> bit & 1 else 1.0
        base *= base
    return power


@jit
def _part_chance(part: int, whole: int) -> float:
    """That of taking `part` of `whole` units, when part + 1 is log-uniform."""
    return np.log((part + 2) / (part + 1)) / np.log(whole + 2)


@jit
def propose_mixture(state: State, proposal: Floats, rng: np.random.Generator) -> float:
    """Move units between two populations, split or merge or rename one, or change the age."""
    move, u, v = rng.random(), rng.random(), rng.random()
    size, units = state.size, state.units
    bits = int(move * 2.0**50)  # Its low bits are independent of the choice of move.
    i, j = (bits & 0xFFFF) * size >> 16, (bits >> 16 & 0xFFFF) * size >> 16
    last_row = len(proposal) - 1
    row = min(int(state.populations[i]), last_row)
    if move < _TRANSFER:
        # From i to j in one parent or in both, or in opposite directions.
        amount, kind = _AMOUNTS[int(u * len(_AMOUNTS))], int(v * 4)
        for side, sign in enumerate(((1, 0), (0, 1), (1, 1), (1, -1))[kind]):
            units[side, i] -= sign * amount
            units[side, j] += sign * amount
        fewest = min(units[0, i], units[1, i], units[0, j], units[1, j])
        return 1.0 * (fewest >= 0 and units[0, i] + units[1, i] > 0)
    if move >= _RENAME:
        state.rate += (-5, -3, -2, -1, 1, 2, 3, 5)[int(u * 8)]
        return 1.0 * (0 <= state.rate < len(GENERATIONS))
    if _SPLIT <= move < _MERGE:
        if i == j:
            return 0.0
        ratio = proposal[row, state.populations[j]] * size**2 / (size - 1)
        for side in range(2):
            units[side, i] += units[side, j]
            ratio *= _part_chance(units[side, j], units[side, i])
            units[side, j] = units[side, size - 1]
        state.populations[j], state.size = state.populations[size - 1], size - 1
        return ratio
    new = pick(proposal[row], rng.random())
    for k in range(size):
        if state.populations[k] == new:
            return 0.0
    if move >= _MERGE:
        old, state.populations[i] = state.populations[i], new
        return proposal[min(new, last_row), old] / proposal[row, new]
    if size == MAX_POPULATIONS:
        return 0.0
    ratio = size / (size + 1) ** 2 / proposal[row, new]
    for side, uniform in enumerate((u, v)):
        part = int((units[side, i] + 2.0) ** uniform) - 1
        ratio /= _part_chance(part, units[side, i])
        units[side, size], units[side, i] = part, units[side, i] - part
    state.populations[size], state.size = new, size + 1
    return ratio * (min(units[0, i] + units[1, i], units[0, size] + units[1, size]) > 0)


@jit
def _draw_units(
    state: State, span: int, guide: Floats, counts: Integers, rng: np.random.Generator
) -> bool:
    """Fill an empty mixture from its slots. False if it has no room. `counts` is scratch."""
    for side in range(2):
        # The units that do not leak come in runs, whose lengths are geometric.
        n_leaked, place = 0, int(np.log(1 - rng.random()) / _LOG_KEPT)
        while place < UNITS:
            if not add_units(state, side, pick(guide, rng.random()), 1):
                return False
            n_leaked, place = n_leaked + 1, place + 1 + int(np.log(1 - rng.random()) / _LOG_KEPT)
        for slot in range(span):
            counts[slot] = 0
        bits = 0
        for unit in range(UNITS - n_leaked):
            # One random number has three bits for each of 16 units.
            bits = bits >> 3 if unit % 16 else int(rng.random() * 2.0**48)
            counts[bits & span - 1] += 1
        for slot in range(span):
            population = state.slots[(4 * side & -span) + slot]
            if counts[slot] and not add_units(state, side, population, counts[slot]):
                return False
    return True


@jit
def propose_jump(state: State, guide: Floats, nearest: Integers, rng: np.random.Generator) -> float:
    """From a tree to a mixture that rounds to it, or back to the tree in any order of its slots.

    Each parent's units are drawn from its own four slots, or else from all eight.
    """
    was_tree, slots = state.is_tree, state.slots
    span, rates = (4, SEPARATE_RATES) if rng.random() < 0.5 else (8, POOLED_RATES)
    if was_tree:
        state.size, state.rate = 0, pick(rates, rng.random())
        if not _draw_units(state, span, guide, nearest, rng):
            return 0.0
    nearest_slots(state, span, nearest)
    for slot in range(0 if was_tree else 8):
        other = slot - int(rng.random() * ((slot & span - 1) + 1))
        slots[slot] = slots[other]
        slots[other] = nearest[slot]
    state.is_tree = not was_tree
    # The chance of the mixture given the tree, over that of the tree given the mixture.
    odds = rates[state.rate] * _FACTORIALS[UNITS] ** 2
    for first in range(0, 8, span):
        odds, n_matched = odds * _FACTORIALS[span], 0
        for i in range(state.size):
            population, n_slots, n_nearest = state.populations[i], 0, 0
            for slot in range(first, first + span):
                n_slots += slots[slot] == population
                n_nearest += nearest[slot] == population
            n_matched += min(n_slots, n_nearest)
            chance = (1 - _LEAK) * n_slots / span + _LEAK * guide[population]
            n_units, ways = 0, _FACTORIALS[n_slots]
            for side in range(first // 4, (first + span) // 4):
                n_units += state.units[side, i]
                ways *= _FACTORIALS[state.units[side, i]]
            odds *= _raised(chance, n_units) / ways
        if n_matched < span:
            return 0.0
    return 1 / odds if was_tree else odds


@jit
def mixture_key(state: State) -> int:
    """A 64-bit hash that the order of the populations does not change."""
    key = (state.rate + 1) * 0x2545F4914F6CDD1D
    for i in range(state.size):
        code = np.int64(state.populations[i]) << 12 | state.units[0, i] << 6 | state.units[1, i]
        code *= 0x5851F42D4C957F2D
        code = (code ^ code >> 29) * 0x2545F4914F6CDD1D
        key += code ^ code >> 32
    return key
