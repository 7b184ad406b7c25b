"""Held-out references as the founders of test crosses."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skancestry._estimators._sample_order import in_order_of
from skancestry._estimators._seeds import generator
from skancestry._genotypes import GeneticMap, Genotypes
from skancestry._genotypes._arrays import check_matrix, refuse_missing_codes
from skancestry._kernels import Matrix
from skancestry._solvers._targets import targets_of
from skancestry._solvers.panel._folds import turns
from skancestry._solvers.validation._breeding import (
    KINDS_OF_CROSS,
    Crosses,
    breed,
    random_pedigrees,
    with_phase,
)

# The most founders per population. More would add little variety, and would have to be loaded and
# phased.
_MOST_PER_POPULATION = 16


class Founders:
    """A panel in any form that users give, from which crosses of the same form are bred."""

    def __init__(self, X: Any, y: Any, estimators: Iterable[Any], random_state: Any) -> None:
        self.X = X
        self.matrix = check_matrix(X)
        refuse_missing_codes(self.matrix, must_be_dosages=False)
        self.targets = targets_of(in_order_of(X, y, "y"), self.matrix.shape[0])
        self.map = _genetic_map(X, self.matrix.shape[1], estimators)
        self.rng = generator(random_state)

    def draw(self, rows: np.ndarray, most: int = _MOST_PER_POPULATION) -> np.ndarray:
        """Return the labelled ones of these rows, up to ``most`` of each population."""
        rows = self.rng.permutation(rows[self.targets.labelled[rows]])
        if not len(rows):
            raise ValueError("A held-out fold has no labelled sample to breed from.")
        return np.sort(rows[turns(self.targets.shares[rows].argmax(axis=1)) < most])

    def breed(self, folds: list[np.ndarray], n_crosses: int) -> list[Crosses]:
        """Breed ``n_crosses`` from each set of rows. They are phased only if the panel is."""
        folds = [self.draw(rows) for rows in folds]
        used = np.unique(np.concatenate(folds))
        Y = self.targets.shares
        phased = with_phase(self.matrix.take(rows=used), Y[used], self.map, self.rng)
        kinds = [KINDS_OF_CROSS[i % len(KINDS_OF_CROSS)] for i in range(n_crosses)]
        bred = []
        for rows in folds:
            pedigrees = random_pedigrees(kinds, np.unique(Y[rows].argmax(axis=1)), self.rng)
            parents = phased.take(rows=np.searchsorted(used, rows))
            crosses = breed(parents, Y[rows], pedigrees, self.rng, self.map)
            if crosses.matrix.is_phased and not self.matrix.is_phased:
                crosses = replace(crosses, matrix=crosses.matrix.without_phase())
            bred.append(crosses)
        return bred

    def like_panel(self, matrix: Matrix) -> Any:
        """Return other samples in the form that the panel came in."""
        if isinstance(self.X, Genotypes):
            return Genotypes(matrix, variants=self.X.variants)
        values = matrix.to_array()
        is_frame = isinstance(self.X, pd.DataFrame)
        return pd.DataFrame(values, columns=self.X.columns) if is_frame else values


def _genetic_map(X: Any, n_snps: int, estimators: Iterable[Any]) -> GeneticMap:
    """The variants' map, or for a plain array the one that an estimator was given."""
    variants = X.variants if isinstance(X, Genotypes) else None
    for estimator in estimators if variants is None else ():
        given = [getattr(estimator, name, ()) for name in ("chromosomes", "positions")]
        if all(np.shape(values) == (n_snps,) for values in given):
            # The estimator checks this map in its own fit.
            return GeneticMap.build(*given)
    return GeneticMap.from_variants(variants, n_snps)
