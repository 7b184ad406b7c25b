"""An ensemble of decision trees that share no SNP."""

from __future__ import annotations

from typing import Any

import numpy as np

from skancestry._estimators._constraints import AUTO, COUNT
from skancestry._estimators.embedding._base import Classifier
from skancestry._kernels import Matrix, require_memory
from skancestry._solvers.embedding._disjoint_trees import DisjointTrees, best_count, grow_trees
from skancestry._solvers.regression._references import Folds

# The most trees that "auto" tries.
_MOST_TREES = 60
# The size of the paper's main ensemble, for which "auto" leaves enough SNPs. A tree reads only the
# SNPs on a sample's path, so on a small SNP panel many small trees are far more often right than
# the one or two that would use it up.
_USUAL_TREES = 29
# The memory per SNP and population, for its merit, its rank, and the copies that sorting makes.
_BYTES_PER_MERIT = 40


class EthnoPred(Classifier):
    """Decision trees on disjoint sets of SNPs, which vote.

    After ETHNOPRED (Hajiloo et al. 2013). Each tree is grown without the SNPs of those before it,
    so a missing call silences one tree at most. The trees are scikit-learn's binary ones, where
    the paper has C4.5's. It is accurate for purebreds only: :doc:`/embeddings` has its errors.

    Parameters
    ----------
    n_estimators : int or "auto", default="auto"
        The trees; fewer are grown if the SNPs run out. "auto" is the count up to 60 whose scores
        best follow the populations of held-out references.
    n_crosses : int or "auto", default="auto"
        Crosses of held-out references, from which the correction and the intervals are learnt.
        "auto" is 280, or up to 8 for each population.
    random_state : int, RandomState or None, default=0
    n_jobs : int, optional
        Threads; by default all.

    Attributes
    ----------
    classes_ : ndarray of shape (n_populations,)
    n_estimators_ : int
    tree_snps_ : list of ndarray
        The columns that each tree reads.

    Examples
    --------
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 20, 600, fst=0.25)
    >>> model = EthnoPred(n_crosses=20).fit(panel[::2], panel.labels[::2])
    >>> model.score(panel[1::2], panel.labels[1::2]) > 0.8
    True
    """

    model_: DisjointTrees
    _parameter_constraints = {**Classifier._parameter_constraints, "n_estimators": [COUNT, AUTO]}

    def __init__(
        self,
        n_estimators: Any = "auto",
        *,
        n_crosses: Any = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.n_crosses = n_crosses
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_panel(self, X: Matrix, Y: np.ndarray, labelled: np.ndarray, groups: Any) -> None:
        what = f"Ranking {X.shape[1]:,} SNPs for {Y.shape[1]:,} populations"
        require_memory(_BYTES_PER_MERIT * X.shape[1] * Y.shape[1], what, "Use fewer SNPs.")
        super()._fit_panel(X, Y, labelled, groups)
        self.n_estimators_ = len(self.model_.trees)
        self.tree_snps_ = [np.unique(tree.snps[tree.snps >= 0]) for tree in self.model_.trees]

    def _train_folds(self, X: Matrix, Y: np.ndarray, folds: Folds) -> list[Any]:
        self.n_estimators_ = _MOST_TREES if self.n_estimators == "auto" else self.n_estimators
        grown = super()._train_folds(X, Y, folds)
        if self.n_estimators == "auto":
            tests = [(trees, X.take(test), Y[test]) for trees, (_, test) in zip(grown, folds)]
            self.n_estimators_ = best_count(tests)
        return [DisjointTrees(each.trees[: self.n_estimators_]) for each in grown]

    def _train(self, X: Matrix, Y: np.ndarray) -> DisjointTrees:
        room = _USUAL_TREES if self.n_estimators == "auto" else self.n_estimators
        return grow_trees(X, Y, self.n_estimators_, self.seed_, room)
