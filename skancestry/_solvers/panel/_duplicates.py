"""Find repeated samples without comparing every pair."""

from collections.abc import Iterator

import numpy as np

from skancestry._kernels import Matrix, spans

# This many SNPs are enough to tell a repeated sample from a close relative.
MAX_SNPS = 1024
# Two samples that share fewer calls may agree by chance.
_MIN_SHARED_CALLS = 100
# All pairs are compared within sets of up to this many rows.
_LEAF_SIZE = 1024
# The number of random projection trees. A pair that one tree separates is nearly always together in
# another.
_N_TREES = 10
# Two samples are duplicates within this squared distance, in units of the variance within their
# population. Unrelated animals are at 2, and a parent and its offspring at 1.
_MAX_DISTANCE = 0.25
# The variance at the shared SNPs must add up to this much, or unrelated animals may be alike by
# chance.
_MIN_VARIANCE = 10


def find_duplicates(
    X: Matrix, populations: np.ndarray, center: np.ndarray, variance: np.ndarray
) -> list[tuple[int, int, float]]:
    """List the duplicates as (later row, earlier row, fraction of their calls that agree).

    ``populations`` holds each row's population. ``center`` and ``variance`` are each column's mean
    and its pooled variance within populations. Rows are compared within the leaves of random
    projection trees; a small panel is one leaf.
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
        # A population of nothing but duplicates has no variance, so the number of heterozygotes
        # stands in for it.
        scale = np.maximum(np.minimum(*own), (shared & (values == 1)).sum(axis=1))
        is_close = np.nansum(gaps**2, axis=1) <= _MAX_DISTANCE * scale
        is_telling = (shared.sum(axis=1) >= _MIN_SHARED_CALLS) & (scale >= _MIN_VARIANCE)
        for i in np.flatnonzero(is_close & is_telling):
            agreement = float(np.mean(gaps[i, shared[i]] < 0.5))
            found.append((int(later[i]), int(nearest[later[i]]), agreement))
    return found


def _variances(X: Matrix, populations: np.ndarray, pooled: np.ndarray) -> np.ndarray:
    """Return each population's variance at each column, or ``pooled`` if it has one member."""
    variances = np.tile(pooled, (populations.max() + 1, 1))
    for population in np.flatnonzero(np.bincount(populations) > 1):
        n_calls, _, squares = X.take(rows=populations == population).column_moments()
        variances[population] = squares / np.maximum(n_calls - 1, 1)
    return variances


def _leaves(
    directions: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield the sorted leaves of a random projection tree.

    The rows are halved recursively along the line between two random ones.
    """
    if len(rows) <= _LEAF_SIZE:
        yield np.sort(rows)
        return
    first, second = directions[rng.choice(rows, 2, replace=False)]
    heights = [directions[rows[part]] @ (first - second) for part in spans(len(rows), 256)]
    for half in np.array_split(rows[np.argsort(np.concatenate(heights))], 2):
        yield from _leaves(directions, half, rng)
