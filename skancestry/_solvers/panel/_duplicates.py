"""Find repeated samples without comparing every pair."""

from collections.abc import Iterator

import numpy as np

from skancestry._kernels import Matrix, spans

# So many SNPs tell a repeated sample from a close relative.
MAX_SNPS = 1024
# Two samples that share fewer calls may agree by chance.
_MIN_SHARED_CALLS = 100
# All pairs are compared within sets of up to this many rows.
_LEAF_SIZE = 1024
# A pair that one tree parts is nearly always together in one of the others.
_N_TREES = 10
# A squared distance, in units of the variance within the pair's population. That between unrelated
# animals is 2, and that between a parent and its offspring is 1.
_MAX_DISTANCE = 0.25
# If that variance adds up to less than this, unrelated animals may be alike by chance.
_MIN_VARIANCE = 10


def find_duplicates(
    X: Matrix, populations: np.ndarray, center: np.ndarray, variance: np.ndarray
) -> list[tuple[int, int, float]]:
    """Each row that repeats an earlier one: both rows, and the share of their calls that agree.

    ``populations`` numbers each row's. ``center`` and ``variance`` are each column's mean and its
    pooled variance within populations. Rows are compared within the leaves of random projection
    trees; a small panel is one leaf.
    """
    n = X.shape[0]
    directions = np.empty(X.shape, np.float32)
    for rows in spans(n, _LEAF_SIZE):
        block = np.nan_to_num(X.take(rows=rows).to_array() - center)
        directions[rows] = block / np.maximum(np.linalg.norm(block, axis=1, keepdims=True), 1e-12)
    nearest = np.arange(n)
    likeness = np.zeros(n, np.float32)
    rng = np.random.default_rng(0)
    for _ in range(_N_TREES if n > _LEAF_SIZE else 1):
        for leaf in _leaves(directions, np.arange(n), rng):
            members = directions[leaf]
            cosines = np.tril(members @ members.T, -1)
            best = cosines.argmax(axis=1)
            highest = cosines.max(axis=1)
            closer = highest > likeness[leaf]
            nearest[leaf[closer]], likeness[leaf[closer]] = leaf[best[closer]], highest[closer]

    found = []
    variances = _variances(X, populations, variance)
    candidates = np.flatnonzero(likeness > 0)
    for part in spans(len(candidates), _LEAF_SIZE):
        later = candidates[part]
        values, earlier = (X.take(rows=rows).to_array() for rows in (later, nearest[later]))
        gaps = np.abs(values - earlier)
        shared = ~np.isnan(gaps)
        own = [(shared * variances[populations[r]]).sum(axis=1) for r in (later, nearest[later])]
        # A population of nothing but copies has no variance, but its heterozygotes show as much.
        scale = np.maximum(np.minimum(*own), (shared & (values == 1)).sum(axis=1))
        is_close = np.nansum(gaps**2, axis=1) <= _MAX_DISTANCE * scale
        is_telling = (shared.sum(axis=1) >= _MIN_SHARED_CALLS) & (scale >= _MIN_VARIANCE)
        for i in np.flatnonzero(is_close & is_telling):
            agreement = float(np.mean(gaps[i, shared[i]] < 0.5))
            found.append((int(later[i]), int(nearest[later[i]]), agreement))
    return found


def _variances(X: Matrix, populations: np.ndarray, pooled: np.ndarray) -> np.ndarray:
    """Each population's variance at each column. One of a single member gets the ``pooled`` one."""
    variances = np.tile(pooled, (populations.max() + 1, 1))
    for population in np.flatnonzero(np.bincount(populations) > 1):
        n_calls, _, squares = X.take(rows=populations == population).column_moments()
        variances[population] = squares / np.maximum(n_calls - 1, 1)
    return variances


def _leaves(
    directions: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Halve the rows along the line between two of them, again and again. Leaves are sorted."""
    if len(rows) <= _LEAF_SIZE:
        yield np.sort(rows)
        return
    first, second = directions[rng.choice(rows, 2, replace=False)]
    heights = [directions[rows[part]] @ (first - second) for part in spans(len(rows), 256)]
    for half in np.array_split(rows[np.argsort(np.concatenate(heights))], 2):
        yield from _leaves(directions, half, rng)
