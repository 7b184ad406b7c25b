"""Iterative pruning PCA: split the samples in two along their own leading axes, and recurse."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skancestry._kernels import Matrix, record
from skancestry._solvers.embedding._axes import Axes, Projection
from skancestry._solvers.embedding._fuzzy import memberships, two_centres
from skancestry._solvers.embedding._replication import replicates
from skancestry._solvers.embedding._standardised import Standardised
from skancestry._solvers.embedding._tracy_widom import tracy_widom_tail

# A sample is not followed into a branch in which its fuzzy membership is below this.
_LEAST_MEMBERSHIP = 0.01


@record
@dataclass(frozen=True, eq=False)
class TreeSplit:
    """One split: the ``line`` through two clusters' centres, and their positions on it.

    Each of ``branches`` is the number of a later split, or the complement (~) of a leaf's.
    """

    line: Projection
    centres: np.ndarray
    branches: list[int]


@record
@dataclass(frozen=True, eq=False)
class SplitTree:
    """The splits, parents first, and each leaf's mean shares."""

    splits: list[TreeSplit]
    leaf_shares: np.ndarray

    def scores(self, X: Matrix) -> np.ndarray:
        """The leaves' shares, weighted by the products of fuzzy memberships on the way to them."""
        return self._descend(X, fuzzy=True) @ self.leaf_shares

    def assign(self, X: Matrix) -> np.ndarray:
        """The main population of the leaf that the larger memberships lead to."""
        return (self._descend(X, fuzzy=False) @ self.leaf_shares).argmax(axis=1)

    def _descend(self, X: Matrix, fuzzy: bool) -> np.ndarray:
        n_leaves = len(self.leaf_shares)
        # Leaves are stored from the end backwards, so that a branch's number indexes either kind of
        # node.
        reached = np.zeros((X.shape[0], len(self.splits) + n_leaves))
        reached[:, 0] = 1
        for node, split in enumerate(self.splits):
            if len(rows := np.flatnonzero(reached[:, node])):
                places = np.clip(split.line.scores(X.take(rows=rows)), *np.sort(split.centres))
                parts = memberships(places, split.centres[:, None])
                parts = parts if fuzzy else np.eye(2)[parts.argmax(axis=1)]
                parts = np.maximum(parts - _LEAST_MEMBERSHIP, 0)
                parts *= reached[rows, node, None] / parts.sum(axis=1, keepdims=True)
                reached[rows[:, None], split.branches] = parts
        return reached[:, ::-1][:, :n_leaves]


def grow_tree(
    X: Matrix, Y: np.ndarray | None, n_axes: int, p_value: float, min_size: int
) -> tuple[SplitTree, np.ndarray]:
    """The tree, and each row's leaf.

    A group is split while it has ``min_size`` rows and a leading axis is significant. With Y it
    must also hold two populations. Without, the axis must show in both halves of the genome.
    """
    splits: list[TreeSplit] = []
    leaves = np.zeros(X.shape[0], int)
    n_leaves = 0
    waiting = [(np.arange(X.shape[0]), [0], 0)]
    while waiting:
        rows, branches, side = waiting.pop()
        found = None
        if len(rows) >= min_size and (Y is None or np.ptp(Y[rows].argmax(axis=1)) > 0):
            axes = Axes.of(Standardised(X.take(rows=rows)), n_axes)
            # In the first axis' test, further structure counts as noise. So a significant later
            # axis also allows a split.
            statistics = axes.statistics[:n_axes]
            is_significant = len(statistics) and tracy_widom_tail(statistics.max()) <= p_value
            if is_significant and (Y is not None or replicates(axes)):
                found = _split(axes, min(max(axes.n_significant, 1), n_axes))
        if found is None:
            branches[side] = ~n_leaves
            leaves[rows] = n_leaves
            n_leaves = n_leaves + 1
        else:
            split, sides = found
            branches[side] = len(splits)
            splits.append(split)
            waiting += [(rows[sides == side], split.branches, side) for side in (1, 0)]
    members = leaves[:, None] == np.arange(n_leaves)
    shares = np.eye(n_leaves) if Y is None else members.T @ Y / members.sum(axis=0)[:, None]
    return SplitTree(splits, shares), leaves


def _split(axes: Axes, most: int) -> tuple[TreeSplit, np.ndarray] | None:
    """Split on 1 to ``most`` axes, and return the split with the fewest samples near its boundary.

    Any one number of axes is apt to cut through a population that lies between two others.
    """
    best, least = None, np.inf
    for count in range(1, most + 1):
        scores = axes.scores(count)
        centres = two_centres(scores)
        if (length := np.linalg.norm(centres[1] - centres[0])) == 0:
            continue
        direction = (centres[1] - centres[0]) / length
        offsets = (scores - centres.mean(axis=0)) @ direction
        # The density at the boundary, smoothed over a fifth of the samples' spread.
        crowding = np.exp(-((5 * offsets / offsets.std()) ** 2) / 2).sum()
        if crowding < least and offsets.min() <= 0 < offsets.max():
            best = (direction, centres @ direction, (offsets > 0).astype(int))
            least = crowding
    if best is None:
        return None
    direction, places, sides = best
    full = axes.projection(len(direction))
    loadings = full.loadings @ (direction * full.enlargement)
    length = np.linalg.norm(loadings)
    mean, scale, unit = (a.astype(np.float32) for a in (full.mean, full.scale, loadings / length))
    line = Projection(mean, scale, unit[:, None], np.array([length]))
    return TreeSplit(line, places, [0, 0]), sides
