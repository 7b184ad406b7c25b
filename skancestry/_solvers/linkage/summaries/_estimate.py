"""The one row of shares that stands for a sample's posterior.

The row of least expected misassigned share gives each population its posterior median. Where the
data show a lineage but not which of its many similar breeds, each breed's median is 0, and the
lineage would vanish. So the loss also counts the error in each clade of the populations' tree.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from skancestry._kernels import jit

# Shares are estimated in steps of one over this.
_N_STEPS = 2000
# A smaller share than this is not counted as an ancestor that an interval could miss.
_LEAST_ANCESTOR = 0.01


class Clades(NamedTuple):
    """A binary tree whose first nodes are the populations, and last among those the unknown one.

    Each further node joins a row of ``children``. An error in a node's share costs its ``weights``.
    """

    children: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, distances: np.ndarray) -> Clades:
        """By average linkage. A clade's weight is its branch's length, relative to a tip's."""
        n_known = len(distances)
        merges = linkage(squareform(np.maximum(distances, 0), checks=False), "average")
        children = merges[:, :2].astype(np.intp)
        heights = np.append(np.zeros(n_known), merges[:, 2])
        branches = np.zeros(len(heights))
        branches[children] = merges[:, 2:3] - heights[children]
        weights = branches[n_known:] / max(np.median(branches[:n_known]), 1e-12)
        # The unknown population is numbered after the known ones, and joins them at the root.
        children = np.vstack([children + (children >= n_known), [2 * n_known - 1, n_known]])
        return cls(children, np.concatenate([np.ones(n_known + 1), weights, [0.0]]))


@jit
def least_loss(clades: Clades, populations: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """The shares of least expected loss, from `draws` of those of the c `populations`, (n, c).

    A clade's least loss is a convex function of its share, which is kept as the slope of each step.
    Two children share out their parent's steps by taking them in the order of their slopes.
    """
    n_tips, n_draws, n_present = len(clades.children) + 1, len(draws), len(populations)
    # Only clades with populations in both children need a row of their own.
    row_of, n_rows = np.full(len(clades.weights), -1), 2 * n_present - 1
    totals, slopes = np.empty((n_rows, n_draws)), np.empty((n_rows, _N_STEPS))
    lengths, parts = np.zeros(n_rows, np.intp), np.empty((n_rows, 2), np.intp)
    from_first, counts = np.empty((n_rows, _N_STEPS), np.bool_), np.empty(_N_STEPS + 1, np.intp)
    for row in range(n_present):
        row_of[populations[row] % n_tips] = row
        for draw in range(n_draws):
            totals[row, draw] = draws[draw, row]
            lengths[row] = max(lengths[row], min(int(draws[draw, row] * _N_STEPS) + 1, _N_STEPS))
        slopes[row, : lengths[row]] = 0.0
    n_used = n_present
    for node in range(len(clades.weights)):
        if node >= n_tips:
            first = row_of[clades.children[node - n_tips, 0]]
            second = row_of[clades.children[node - n_tips, 1]]
            row_of[node] = max(first, second)
            if min(first, second) >= 0:
                row, n_used, i, j = n_used, n_used + 1, 0, 0
                row_of[node], parts[row, 0], parts[row, 1] = row, first, second
                lengths[row] = min(lengths[first] + lengths[second], _N_STEPS)
                for draw in range(n_draws):
                    totals[row, draw] = totals[first, draw] + totals[second, draw]
                for step in range(lengths[row]):
                    takes_first = j == lengths[second] or (
                        i < lengths[first] and slopes[first, i] <= slopes[second, j]
                    )
                    slopes[row, step] = slopes[first, i] if takes_first else slopes[second, j]
                    from_first[row, step], i, j = takes_first, i + takes_first, j + 1 - takes_first
        row = row_of[node]
        if row < 0:
            continue
        # The slope of the mean absolute error is the part of the draws below, less that above.
        counts[: lengths[row] + 1] = 0
        for draw in range(n_draws):
            counts[min(int(totals[row, draw] * _N_STEPS + 0.5), lengths[row])] += 1
        below, weight = 0, clades.weights[node] / n_draws
        for step in range(lengths[row]):
            below += counts[step]
            slopes[row, step] += weight * (2 * below - n_draws)
    shares = np.zeros(n_rows)
    shares[-1] = lengths[-1]
    for row in range(n_rows - 1, n_present - 1, -1):
        n_first = 0
        for step in range(int(shares[row])):
            n_first += from_first[row, step]
        shares[parts[row, 0]], shares[parts[row, 1]] = n_first, shares[row] - n_first
    for row in range(n_present):
        shares[row] /= lengths[-1]
    return shares[:n_present]


def credible_intervals(draws: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
    """The low and the high end of each column of `draws` of some shares, of shape (n, c).

    They hold the shares that a sample really has at this `level`. Equal tails would not, where an
    ancestor could be any of many populations: each is so unlikely that its interval is 0 to 0.
    So the upper tails are shortened, until together they hold no more than their part of the
    ancestors in the draws.
    """
    ordered, tail = np.sort(draws, axis=0), (1 - level) / 2
    n_cut = int(tail * len(draws))
    is_ancestor = ordered > _LEAST_ANCESTOR
    missed = np.cumsum(is_ancestor[: -1 - n_cut : -1].sum(axis=1))
    n_cut_above = np.searchsorted(missed, tail * np.count_nonzero(is_ancestor), "right")
    # An interval that reaches the whole genome misses nothing above, so it may miss more below.
    is_whole = ordered[-1 - n_cut] >= 1 - 1e-9
    low = np.where(is_whole, ordered[int(2 * tail * len(draws))], ordered[n_cut])
    return low, ordered[-1 - n_cut_above]
