"""Family trees as arrays, their prior, and the moves between them.

A tree is an array (2, N_LEAVES): for each ancestor five generations back, its population, and the
depth of the purebred tip that it belongs to. The first half is one parent's side.
"""

import numpy as np
from numpy.typing import NDArray

from skancestry._kernels import jit
from skancestry._solvers.hmm._engine import Floats
from skancestry._solvers.linkage._lineage_prior import MAX_DEPTH, N_LEAVES, RATE_STEP, RATES

Integers = NDArray[np.intp]

SIDE = N_LEAVES // 2
# The chance that one crossover leads from leaf x to leaf y of a side, by x ^ y.
_CROSSOVER = np.array([0.0] + [0.5 ** (x.bit_length() - 1) for x in range(1, SIDE)])


@jit
def uniform(stream: NDArray[np.uint64]) -> float:
    """SplitMix64: a generator whose state is the caller's, so that threads cannot interfere."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    return (scramble(stream[0]) >> np.uint64(11)) * 2.0**-53


@jit
def scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@jit
def pick(weights: Floats, stream: NDArray[np.uint64]) -> int:
    left = uniform(stream)
    for index in range(len(weights) - 1):
        left -= weights[index]
        if left < 0:
            return index
    return len(weights) - 1


@jit
def summarize_side(
    leaves: Integers, side: int, states: Integers, shares: Floats
) -> tuple[int, int]:
    """Fill in a parent's populations and shares; return their number and the index of its rate.

    The rate is the one at which the HMM changes population as often as the tree's meioses do.
    """
    n_states, switches = 0, 0.0
    for x in range(side * SIDE, (side + 1) * SIDE):
        state = 0
        while state < n_states and states[side, state] != leaves[x]:
            state += 1
        if state == n_states:
            states[side, state], shares[side, state] = leaves[x], 0.0
            n_states += 1
        shares[side, state] += 1 / SIDE
        for y in range(side * SIDE, x):
            switches += (leaves[x] != leaves[y]) * _CROSSOVER[x ^ y] * 2 / SIDE
    if n_states == 1:
        return 1, 0
    diversity = 1.0
    for state in range(n_states):
        diversity -= shares[side, state] ** 2
    return n_states, max(0, round(np.log(switches / diversity / RATES[0]) / np.log(RATE_STEP)))


@jit
def _list_tips(tree: Integers, tips: Integers) -> int:
    n_tips, leaf = 0, 0
    while leaf < N_LEAVES:
        tips[n_tips] = leaf
        n_tips += 1
        leaf += N_LEAVES >> tree[1, leaf]
    return n_tips


@jit
def tree_log_prior(tree: Integers, table: Floats, counts: Integers) -> float:
    n_tips, n_distinct, depth, ewens, leaf = 0, 0, 0, 1.0, 0
    while leaf < N_LEAVES:
        seen = counts[tree[0, leaf]]
        n_distinct += seen == 0
        ewens *= max(seen, 1)
        counts[tree[0, leaf]] += 1
        n_tips += 1
        depth = max(depth, tree[1, leaf])
        leaf += N_LEAVES >> tree[1, leaf]
    for leaf in range(N_LEAVES):
        counts[tree[0, leaf]] = 0
    return table[depth, n_tips, n_distinct] + np.log(ewens)


@jit
def set_tip(tree: Integers, start: int, depth: int, population: int) -> None:
    for leaf in range(start, start + (N_LEAVES >> depth)):
        tree[0, leaf], tree[1, leaf] = population, depth


@jit
def propose(tree: Integers, tips: Integers, guide: Floats, stream: NDArray[np.uint64]) -> float:
    """Change the tree in place, and return the Hastings ratio: 0 where the move does not apply."""
    n_tips = _list_tips(tree, tips)
    tip = tips[int(uniform(stream) * n_tips)]
    old, depth = tree[0, tip], tree[1, tip]
    size, new, move = N_LEAVES >> depth, pick(guide, stream), uniform(stream)
    if move < 0.2:  # Relabel a tip.
        set_tip(tree, tip, depth, new)
        return guide[old] / guide[new]
    if move < 0.28:  # Exchange two populations throughout.
        n_old, n_new = 0, 0
        for index in range(n_tips):
            n_old += tree[0, tips[index]] == old
            n_new += tree[0, tips[index]] == new
        for leaf in range(N_LEAVES):
            if tree[0, leaf] == old or tree[0, leaf] == new:
                tree[0, leaf] = old + new - tree[0, leaf]
        return (n_new * guide[new] + n_old * guide[old]) / (n_old * guide[new] + n_new * guide[old])
    if move < 0.52:  # Give a tip two parents, one of its own population.
        if depth == MAX_DEPTH:
            return 0.0
        half = size // 2 * (uniform(stream) < 0.5)
        set_tip(tree, tip + half, depth + 1, new)
        set_tip(tree, tip + size // 2 - half, depth + 1, old)
        return 2 * n_tips / (n_tips + 1) / guide[new]
    if move < 0.76:  # The reverse.
        if depth == 1 or tree[1, tip ^ size] != depth:
            return 0.0
        set_tip(tree, tip & ~size, depth - 1, tree[0, tip ^ size])
        return guide[old] * n_tips / (n_tips - 1) / 2
    if move < 0.86:  # Exchange two tips' populations.
        other = tips[int(uniform(stream) * n_tips)]
        set_tip(tree, tip, depth, tree[0, other])
        set_tip(tree, other, tree[1, other], old)
        return 1.0
    depth = 2 + int(uniform(stream) * (MAX_DEPTH - 1))  # Exchange two ancestors of a generation.
    size = N_LEAVES >> depth
    one, other = size * int(uniform(stream) * 2**depth), size * int(uniform(stream) * 2**depth)
    if min(tree[1, one], tree[1, other]) < depth:
        return 0.0
    for row in range(2):
        for leaf in range(size):
            kept = tree[row, one + leaf]
            tree[row, one + leaf], tree[row, other + leaf] = tree[row, other + leaf], kept
    return 1.0
