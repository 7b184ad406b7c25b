"""ETHNOPRED's ensemble: decision trees that share no SNP, kept as arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from skancestry._kernels import Matrix, record
from skancestry._solvers.panel._means import population_means

# A tree chooses among the best unused SNPs, and is offered this many for each population.
_CANDIDATES_EACH = 16
# It is offered at least this many in all.
_LEAST_CANDIDATES = 64
# It is offered at most this many in all.
_MOST_CANDIDATES = 384


@record
@dataclass(frozen=True, eq=False)
class DecisionTree:
    """One decision tree, as arrays with an entry for each node.

    They hold its SNP (-1 at a leaf), its threshold, its two children, and its references' mean
    shares.
    """

    snps: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    shares: np.ndarray

    def stops(self, X: Matrix) -> np.ndarray:
        """The node at which each sample reaches a leaf or a missing call."""
        values = X.take(columns=np.maximum(self.snps, 0)).to_array(np.float32)
        nodes = np.zeros(len(values), int)
        rows = np.arange(len(values))
        for _ in self.snps:
            rows = rows[(self.snps[nodes[rows]] >= 0) & ~np.isnan(values[rows, nodes[rows]])]
            if not len(rows):
                break
            at = nodes[rows]
            nodes[rows] = self.children[at, (values[rows, at] > self.thresholds[at]).astype(int)]
        return nodes


@record
@dataclass(frozen=True, eq=False)
class DisjointTrees:
    """The trees, in the order in which they were grown."""

    trees: list[DecisionTree]

    def scores(self, X: Matrix) -> np.ndarray:
        """Return the mean over the trees of the shares at the node where each sample stops."""
        return np.mean([tree.shares[tree.stops(X)] for tree in self.trees], axis=0, dtype=float)

    def votes(self, X: Matrix) -> np.ndarray:
        """Count the trees' votes for each population. One that meets a missing call abstains."""
        votes = np.zeros((X.shape[0], self.trees[0].shares.shape[1]))
        for tree in self.trees:
            nodes = tree.stops(X)
            votes[np.arange(len(nodes)), tree.shares[nodes].argmax(axis=1)] += tree.snps[nodes] < 0
        return votes

    def assign(self, X: Matrix) -> np.ndarray:
        """Return the population with the most votes. The scores break ties."""
        return (self.votes(X) + self.scores(X) / 2).argmax(axis=1)


def grow_trees(X: Matrix, Y: np.ndarray, count: int, seed: int, room: int = 1) -> DisjointTrees:
    """Grow up to ``count`` trees, or fewer if the informative SNPs run out.

    Each tree is offered at most ``1 / room`` of the SNPs, so that ``room`` trees can be grown.
    """
    (n, b), main = Y.shape, Y.argmax(axis=1)
    means = population_means(X, Y)
    unused = _ranked(means.deviations**2 / (means.variance[:, None] + 0.01).astype(np.float32))
    fill = np.rint(means.center) if X.is_dosage else means.center
    width = int(np.clip(_CANDIDATES_EACH * b, _LEAST_CANDIDATES, _MOST_CANDIDATES))
    width = min(width, -(-X.shape[1] // room))
    # Each population weighs the same. A leaf must gain what BIC charges for a parameter, in bits.
    weights = 1 / np.bincount(main)[main]
    grower = DecisionTreeClassifier(
        criterion="entropy", min_impurity_decrease=np.log2(n) / 2 / n, random_state=seed
    )
    trees: list[DecisionTree] = []
    while len(trees) < count and len(candidates := unused[:width]):
        values = X.take(columns=candidates).to_array(np.float32)
        values = np.where(np.isnan(values), fill[candidates].astype(np.float32), values)
        grown = grower.fit(values, main, sample_weight=weights).tree_
        if grown.node_count == 1 and trees:
            break
        snps = np.where(grown.feature < 0, -1, candidates[np.maximum(grown.feature, 0)])
        shares = np.zeros((grown.node_count, b), np.float32)
        shares[:, grower.classes_] = grown.value[:, 0]
        children = np.column_stack([grown.children_left, grown.children_right])
        trees.append(DecisionTree(snps, grown.threshold.copy(), children, shares))
        unused = np.concatenate([candidates[~np.isin(candidates, snps)], unused[width:]])
    return DisjointTrees(trees)


def best_count(folds: Sequence[tuple[DisjointTrees, Matrix, np.ndarray]]) -> int:
    """Return the number of trees whose scores correlate best with the held-out Y.

    Each fold is its trees, and its held-out X and Y. Squared error would penalise a large ensemble
    for shrinking towards the average, which the later correction undoes anyway.
    """
    most = max(len(grown.trees) for grown, _, _ in folds)
    products, squares = np.zeros((2, most))
    for grown, X, Y in folds:
        total = np.zeros(Y.shape)
        for count, tree in enumerate(grown.trees, 1):
            total += tree.shares[tree.stops(X)]
            scores = total / count - 1 / Y.shape[1]
            # A fold's last tree also stands for the larger counts, which that fold cannot reach.
            counts = slice(count - 1, None if count == len(grown.trees) else count)
            products[counts] += (scores * Y).sum()
            squares[counts] += (scores**2).sum()
    return int((products / np.sqrt(squares + np.finfo(float).eps)).argmax()) + 1


def _ranked(merits: np.ndarray) -> np.ndarray:
    """Rank the SNPs by `merits`, (p, b): each population's best, then its second, and so on."""
    in_turn = np.argsort(-merits, axis=0, kind="stable").ravel()
    return in_turn[np.sort(np.unique(in_turn, return_index=True)[1])]
