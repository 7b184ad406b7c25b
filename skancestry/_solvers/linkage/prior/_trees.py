"""The prior on family trees, by which of the eight great-grandparents share a population.

It says nothing of which populations those are: `_prior` adds their names. A table has a row for
each of `TREES` and a column for each number of distinct populations.
"""

from functools import cache
from math import perm

import numpy as np

from skancestry._kernels import jit
from skancestry._solvers.genome._trees import TREES

N_SLOTS = 8
# Within a tree, the odds of one more of its purebred ancestors sharing a population with another.
REPEAT_ODDS = 1 / 3
# Many animals that are tested are purebreds or simple crosses. These get half of the trees' chance,
# by tree and number of populations. The other half is spread over all the trees.
_COMMON_PEDIGREES = {
    ("AAAAAAAA", 1): 0.27,  # a purebred
    ("AAAABBBB", 2): 0.08,  # a first cross
    ("AAAABBCC", 2): 0.05,  # a backcross
    ("AAAABBCC", 3): 0.03,  # a three-way cross
    ("AABBCCDD", 2): 0.04,  # a second cross, or F2
    ("AAAABBCD", 2): 0.03,  # a second backcross
}
# A side is purebred, or else has two, one or no purebred grandparents. Tree 0 is the purebred.
_TREE_OF_SIDES = np.array([[1, 2, 3, 4], [2, 5, 6, 7], [3, 6, 8, 9], [4, 7, 9, 10]])


@jit
def _side(a: int, b: int, c: int, d: int) -> int:
    return 0 if a == b == c == d else 1 + (a != b) + (c != d)


@jit
def classify(slots: np.ndarray) -> tuple[int, int]:
    """Return the pedigree's tree and its number of distinct populations."""
    n_distinct = 8
    for i in range(1, 8):
        repeated = False
        for j in range(i):
            repeated |= slots[i] == slots[j]
        n_distinct -= repeated
    first = _side(slots[0], slots[1], slots[2], slots[3])
    second = _side(slots[4], slots[5], slots[6], slots[7])
    return (0 if n_distinct == 1 else _TREE_OF_SIDES[first, second]), n_distinct


@jit
def tree_cells(slots: np.ndarray) -> np.ndarray:
    """The place of each of n pedigrees, (n, 8), in the flattened table."""
    cells = np.empty(len(slots), np.intp)
    for row in range(len(slots)):
        tree, n_distinct = classify(slots[row])
        cells[row] = tree * (N_SLOTS + 1) + n_distinct
    return cells


def equal_trees(n_populations: int) -> np.ndarray:
    """The chance of each cell of the table, where all 11 trees are equally likely."""
    sizes = np.arange(N_SLOTS + 1)
    is_possible = (_partition_counts() > 0) & (sizes <= n_populations)
    chances = is_possible * REPEAT_ODDS ** -sizes.astype(float)
    return chances / chances.sum(axis=1, keepdims=True) / len(TREES)


def common_trees(n_populations: int) -> np.ndarray:
    """The same where purebreds and simple crosses are as common as they are in practice."""
    chances = (1 - sum(_COMMON_PEDIGREES.values())) * equal_trees(n_populations)
    for (tree, size), chance in _COMMON_PEDIGREES.items():
        chances[TREES.index(tree), size] += chance
    return chances


def uniform_trees(n_populations: int) -> np.ndarray:
    """The same where every assignment of populations to the slots is equally likely."""
    n_namings = [perm(n_populations, size) / n_populations**N_SLOTS for size in range(N_SLOTS + 1)]
    return _partition_counts() * n_namings


def log_prior_of_partitions(chances: np.ndarray) -> np.ndarray:
    """Divide each cell's chance among its ways to group the slots."""
    with np.errstate(divide="ignore"):
        return np.log(chances / np.maximum(_partition_counts(), 1))


@cache
def _partition_counts() -> np.ndarray:
    """How many of the 4,140 ways to group eight slots fall in each cell of the table."""
    partitions: list[tuple[int, ...]] = [(0,)]
    for _ in range(N_SLOTS - 1):
        partitions = [(*known, group) for known in partitions for group in range(max(known) + 2)]
    counts = np.zeros((len(TREES), N_SLOTS + 1))
    for slots in np.array(partitions):
        counts[classify(slots)] += 1
    return counts
