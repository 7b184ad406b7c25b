"""What the models of allele dosages share."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from skancestry._estimators._base import AncestryEstimator
from skancestry._estimators._constraints import RANDOM_STATE
from skancestry._estimators._selected_panel import SelectionFold
from skancestry._genotypes import GeneticMap, Genotypes
from skancestry._genotypes._arrays import require_dosages
from skancestry._kernels import Matrix
from skancestry._solvers.validation._breeding import breed, random_pedigrees, with_phase
from skancestry._solvers.validation._calibration import TESTED_LEVEL, Validation
from skancestry._solvers.validation._estimates import trial_kinds, validate_estimates


class GeneticEstimator(AncestryEstimator):
    """Takes dosages only, and finds ``map_`` in the constructor's arguments or in the variants."""

    _parameter_constraints: dict[str, Any] = {
        "chromosomes": ["array-like", None],
        "positions": ["array-like", None],
        "random_state": RANDOM_STATE,
        "n_jobs": [Integral, None],
    }
    _drops_mislabelled = True

    def _fit_input(self, X: Any) -> Matrix:
        matrix = super()._fit_input(X)
        require_dosages(matrix, type(self).__name__)
        self.map_ = self._genetic_map(matrix.shape[1])
        return matrix

    def _query_input(self, X: Any) -> Matrix:
        matrix = super()._query_input(X)
        require_dosages(matrix, type(self).__name__)
        return matrix

    def _allow_for_selection(self, folds: Iterator[SelectionFold]) -> None:
        tested, rng = list(folds), np.random.default_rng(0)
        estimates, truth, kinds = [], [], trial_kinds(max(len(tested), 1))
        for model, X, Y in tested:
            pedigrees = random_pedigrees(kinds, np.unique(Y.argmax(axis=1)), rng)
            bred = breed(with_phase(X, Y, model.map_, rng), Y, pedigrees, rng, model.map_)
            model._set_validation(Validation.untested(0.0))
            offspring = bred.matrix if X.is_phased else bred.matrix.without_phase()
            found = model.assess(Genotypes(offspring), TESTED_LEVEL, outputs=())
            estimates.append([found.shares, found.low, found.high])
            truth.append(bred.shares)
        if tested:
            joined = np.concatenate(estimates, axis=1), np.concatenate(truth)
            honest = validate_estimates(*joined, kinds * len(tested))
            # Selection bias can only make the fit's own intervals too narrow, so keep the wider.
            own = getattr(self, "validation_", honest)
            widest = np.maximum(honest.interval_sd, own.interval_sd)
            self._set_validation(replace(honest, interval_sd=widest))

    def _set_validation(self, validation: Validation) -> None:
        self.validation_ = validation

    def _genetic_map(self, n_snps: int) -> GeneticMap:
        chromosomes = getattr(self, "chromosomes", None)
        positions = getattr(self, "positions", None)
        if chromosomes is None and positions is None:
            return GeneticMap.from_variants(self.variants_, n_snps)
        if chromosomes is None or positions is None:
            raise ValueError("Give both chromosomes and positions, or neither.")
        if not len(chromosomes) == len(positions) == n_snps:
            raise ValueError(
                f"There are {len(chromosomes)} chromosomes and {len(positions)} positions for "
                f"{n_snps} SNPs. Give one of each per SNP."
            )
        return GeneticMap.build(chromosomes, positions).checked(given_as="positions=")
