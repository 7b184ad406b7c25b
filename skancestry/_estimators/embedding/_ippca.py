"""Iterative pruning PCA."""

from __future__ import annotations

from typing import Any

import numpy as np

from skancestry._estimators._constraints import AUTO, COUNT, FRACTION
from skancestry._estimators.embedding._base import Clusterer
from skancestry._kernels import Matrix
from skancestry._solvers.embedding._axes import Axes
from skancestry._solvers.embedding._split_tree import SplitTree, grow_tree
from skancestry._solvers.embedding._standardised import Standardised
from skancestry._solvers.regression.dense._spectrum import require_dense

# The default level of the test without labels, where a needless split makes a false cluster.
_UNLABELLED_P_VALUE = 1e-12
# The default level with labels, where a needless split costs next to nothing.
_LABELLED_P_VALUE = 0.05


class IPPCA(Clusterer):
    """Split the samples in two along their principal axes, again and again.

    After Intarapanich et al. (2009). Each group is standardised afresh, and split by fuzzy
    c-means while a leading eigenvalue passes the Tracy-Widom test. A new sample descends the
    stored splits, and gets the populations of the leaves that it reaches. It is accurate for
    purebreds only: :doc:`/embeddings` has its errors, and where it departs from the paper.

    Parameters
    ----------
    n_components : int, default=3
        The most axes that one split uses.
    p_value : float or "auto", default="auto"
        The test's level. "auto" is 1e-12 without ``y``. With it, it is 0.05, and a group of one
        population is not split.
    min_samples_split : int, default=4
        A smaller group is not split.
    n_crosses : int or "auto", default="auto"
        Crosses of held-out references, from which the correction and the intervals are learnt.
        "auto" is 280, or up to 8 for each population.
    random_state : int, RandomState or None, default=0
    n_jobs : int, optional
        Threads; by default all.

    Attributes
    ----------
    classes_ : ndarray of shape (n_populations,)
        Without ``y``, the clusters' numbers, from the largest.
    labels_ : ndarray of shape (n_samples,)
        Each sample's cluster. Without ``y`` only.
    embedding_ : ndarray of shape (n_samples, n_components)
        The scores on the axes of the whole panel.
    n_leaves_ : int

    Examples
    --------
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 20, 600, fst=0.25)
    >>> model = IPPCA(n_crosses=20).fit(panel[::2], panel.labels[::2])
    >>> model.score(panel[1::2], panel.labels[1::2]) > 0.8
    True
    >>> np.bincount(IPPCA(n_crosses=20).fit(panel).labels_).tolist()
    [20, 20, 20]
    """

    model_: SplitTree
    _parameter_constraints = {
        **Clusterer._parameter_constraints,
        "n_components": [COUNT],
        "p_value": [FRACTION, AUTO],
        "min_samples_split": [COUNT],
    }

    def __init__(
        self,
        n_components: int = 3,
        *,
        p_value: Any = "auto",
        min_samples_split: int = 4,
        n_crosses: Any = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.p_value = p_value
        self.min_samples_split = min_samples_split
        self.n_crosses = n_crosses
        self.random_state = random_state
        self.n_jobs = n_jobs

    def embed(self, X: Any) -> np.ndarray:
        """The coordinates of new samples, on the scale of ``embedding_``."""
        query = self._query(X)
        return self.projection_.scores(query)

    def _fit_input(self, X: Any) -> Matrix:
        matrix = super()._fit_input(X)
        require_dense(*matrix.shape)
        return matrix

    def _grow(self, X: Matrix, Y: np.ndarray | None) -> tuple[SplitTree, np.ndarray]:
        usual = _UNLABELLED_P_VALUE if Y is None else _LABELLED_P_VALUE
        p_value = usual if self.p_value == "auto" else self.p_value
        return grow_tree(X, Y, self.n_components, p_value, self.min_samples_split)

    def _cluster(self, X: Matrix) -> np.ndarray:
        return self._grow(X, None)[1]

    def _train(self, X: Matrix, Y: np.ndarray) -> SplitTree:
        return self._grow(X, Y)[0]

    def _fit_panel(self, X: Matrix, Y: np.ndarray, labelled: np.ndarray, groups: Any) -> None:
        super()._fit_panel(X, Y, labelled, groups)
        self.n_leaves_ = len(self.model_.leaf_shares)
        axes = Axes.of(Standardised(self._at_shared_snps(X)), self.n_components)
        self.embedding_ = axes.scores(self.n_components)
        self.projection_ = axes.projection(self.n_components)
