"""Measure a choice of SNPs on references that had no part in it."""

from __future__ import annotations

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.base import clone

from skancestry._estimators._base import AncestryEstimator
from skancestry._genotypes import GeneticMap, Genotypes
from skancestry._solvers._error import misassigned
from skancestry._solvers.panel._families import Families
from skancestry._solvers.panel._purebreds import is_purebred
from skancestry._solvers.validation._breeding import breed, random_pedigrees, with_phase
from skancestry._solvers.validation._calibration import TRIAL_KINDS, group_of
from skancestry._solvers.validation._estimates import trial_folds
from skancestry.feature_selection._base import SNPSelector

# Each of `TRIAL_KINDS` is bred so many times, over all folds. That gives the error of recent
# crosses to about a tenth of itself.
_N_ROUNDS = 12


def nested_errors(
    selector: SNPSelector,
    estimator: AncestryEstimator,
    panel: Genotypes,
    Y: np.ndarray,
    families: Families,
    progress: Callable[[int, int], object],
) -> dict[str, float]:
    """The mean misassigned share of purebreds, recent crosses and old mixtures.

    Each fold chooses its own SNPs and fits its own model without some families, and is tested on
    their offspring. The result is empty if no family can be held out.
    """
    rng, is_pure = np.random.default_rng(0), is_purebred(Y)
    folds = [(train, test[is_pure[test]]) for train, test in trial_folds(Y, families)]
    folds = [(train, test) for train, test in folds if len(np.unique(Y[test].argmax(axis=1))) > 1]
    kinds = TRIAL_KINDS * (_N_ROUNDS // max(len(folds), 1))
    errors: dict[str, list[float]] = {}
    for done, (train, test) in enumerate(folds):
        progress(done, len(folds))
        shares = pd.DataFrame(Y[train])
        # The choice on the whole panel has already given the warnings that matter.
        with warnings.catch_warnings(action="ignore"):
            chosen = panel[:, clone(selector).fit(panel[train], shares).get_support()]
            model = clone(estimator).fit(chosen[train], shares, groups=families.take(train))
            offspring, truth = _offspring(chosen[test], Y[test], kinds, rng)
            usable = np.flatnonzero(model.has_enough_calls(offspring))
            found = misassigned(truth[usable], model.predict(offspring[usable]))
        for row, error in zip(usable, found):
            errors.setdefault(group_of(kinds[row]), []).append(error)
    return {group: float(np.mean(each)) for group, each in errors.items()}


def _offspring(
    founders: Genotypes, Y: np.ndarray, kinds: tuple[str, ...], rng: np.random.Generator
) -> tuple[Genotypes, np.ndarray]:
    """Breed one unphased offspring of each of `kinds`. Return them and their true shares."""
    genetic_map = GeneticMap.from_variants(founders.variants, founders.shape[1])
    pedigrees = random_pedigrees(kinds, np.unique(Y.argmax(axis=1)), rng)
    bred = breed(with_phase(founders.matrix, Y, genetic_map, rng), Y, pedigrees, rng, genetic_map)
    return Genotypes(bred.matrix.without_phase(), variants=founders.variants), bred.shares
