"""What the published classifiers share: the way from their scores to shares."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skancestry._estimators._assessment import Assessment
from skancestry._estimators._base import min_calls
from skancestry._estimators._constraints import AUTO, COUNT, RANDOM_STATE
from skancestry._estimators._seeds import model_seed
from skancestry._estimators._unlabelled import OptionalLabels
from skancestry._estimators.regression._base import Regressor
from skancestry._genotypes import GeneticMap
from skancestry._kernels import Matrix, require_memory, run_each
from skancestry._solvers.embedding._held_out import (
    ScoreCorrection,
    Scorer,
    correction_places,
    fold_scores,
    kinds_by_fold,
    tested_rates,
)
from skancestry._solvers.panel._families import Families
from skancestry._solvers.panel._folds import stratified_folds
from skancestry._solvers.regression._references import Folds
from skancestry._solvers.regression.dense._spectrum import MAX_DENSE_SIZE
from skancestry._solvers.regression.nonlinear._training_crosses import corrected_shares

# At least this many crosses are bred by default, which is enough for the 95% range of each band of
# estimates.
_LEAST_CROSSES = 280
# A large panel gets up to this many for each population, to learn that population's correction.
_CROSSES_EACH = 8
# The memory per pair of references: five matrices of doubles, for the similarities and their
# decomposition.
_BYTES_PER_PAIR = 40


class Classifier(Regressor):
    """Base class of the published classifiers.

    A subclass implements `_train`, and may extend `_train_folds` to tune itself.
    """

    # A mislabelled reference would get a leaf, a cluster or support vectors of its own.
    _drops_mislabelled = True
    # This is not a parameter, since uncorrected scores are not shares.
    calibration = "confusion"
    n_crosses: Any
    random_state: Any
    n_jobs: int | None
    _parameter_constraints: dict[str, Any] = {
        "n_crosses": [COUNT, AUTO],
        "random_state": RANDOM_STATE,
        "n_jobs": [Integral, None],
    }

    @property
    def expected_errors_(self) -> dict[str, float]:
        """The mean misassigned share in bred purebreds, recent crosses and old mixtures."""
        check_is_fitted(self)
        return self.corrections_[0].mean_errors

    def predict_label(self, X: Any) -> np.ndarray:
        """Each sample's population, as the published method calls it. A cross gets one too."""
        query = self._query(X)
        return self._fitted_classes[np.concatenate(list(query.map_rows(self.model_.assign)))]

    def _train(self, X: Matrix, Y: np.ndarray) -> Scorer:
        raise NotImplementedError

    def _train_folds(self, X: Matrix, Y: np.ndarray, folds: Folds) -> list[Any]:
        return self._map_folds(self._train, X, Y, folds)

    def _map_folds(self, function: Any, X: Matrix, Y: np.ndarray, folds: Folds) -> list[Any]:
        """``function`` of each fold's training rows."""
        rows = [train for train, _ in folds]
        return run_each(lambda k: function(X.take(rows[k]), Y[rows[k]]), len(rows), self.n_jobs)

    def _fit(self, X: Matrix, Y: np.ndarray, families: Families) -> None:
        self.seed_ = model_seed(self.random_state)
        folds = stratified_folds(Y, seed=self.seed_, families=families.codes)
        scorers = self._train_folds(X, Y, folds)
        self.mean_shares_ = Y.mean(axis=0)
        rates = tested_rates(min_calls(X.shape[1]) / X.shape[1])
        scores, *by_fold = zip(*self._held_out(X, Y, folds, scorers, rates))
        truth, kinds = map(np.concatenate, by_fold)
        n_calls = X.call_counts().mean()
        self.corrections_ = [
            ScoreCorrection.fit(rate * n_calls, at_rate - self.mean_shares_, truth, kinds)
            for rate, at_rate in zip(rates, np.hstack(scores))
        ]
        self.model_ = self._train(X, Y)

    def _held_out(
        self, X: Matrix, Y: np.ndarray, folds: Folds, scorers: list[Scorer], rates: np.ndarray
    ) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        usual = max(_LEAST_CROSSES, min(_CROSSES_EACH * Y.shape[1], len(Y)))
        kinds = kinds_by_fold(usual if self.n_crosses == "auto" else self.n_crosses, len(folds))
        genetic_map = GeneticMap.from_variants(self.variants_, X.shape[1])
        main = Y.argmax(axis=1)

        def score(k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            (train, test) = folds[k]
            rng = np.random.default_rng([self.seed_, k])
            # Leave out a population's only reference. Held out, it says nothing about a model that
            # has seen it.
            is_known = np.isin(main[test], main[train])
            rows = test[is_known] if is_known.any() else test
            return fold_scores(scorers[k], X.take(rows), Y[rows], kinds[k], rates, genetic_map, rng)

        return run_each(score, len(folds), self.n_jobs)

    def _assess(self, X: Matrix, level: float | None) -> Assessment:
        X = self._at_shared_snps(X)
        scores = self.model_.scores(X) - self.mean_shares_
        shares, low, high = np.empty((3, *scores.shape))
        for rows, correction in self._corrections(X):
            shares[rows] = corrected_shares(correction.calibration, scores[rows])
            if level is not None:
                low[rows], high[rows] = correction.intervals(shares[rows], level)
        return Assessment(shares) if level is None else Assessment(shares, low, high)

    def _corrections(self, X: Matrix) -> Iterator[tuple[np.ndarray, ScoreCorrection]]:
        places = correction_places(self.corrections_, X)
        return ((places == place, self.corrections_[place]) for place in np.unique(places))


class Clusterer(OptionalLabels, Classifier):
    """A classifier whose clusters become the populations if there are no labels.

    A subclass also implements `_cluster`.
    """

    def _cluster(self, X: Matrix) -> np.ndarray:
        """Each row's cluster, numbered from 0."""
        raise NotImplementedError

    def _fit_unlabelled(self, X: Matrix, groups: Any) -> None:
        clusters = self._cluster(X)
        sizes = np.bincount(clusters)
        self.labels_ = np.argsort(np.argsort(-sizes, kind="stable"))[clusters]
        self._number_classes(len(sizes))
        self._fit_panel(X, np.eye(len(sizes))[self.labels_], np.ones(len(clusters), bool), groups)


def require_pairs(n_samples: int, instead: str) -> None:
    """Refuse a matrix of samples by samples that is too large, however few the SNPs."""
    n_bytes = _BYTES_PER_PAIR * n_samples**2
    what = f"Comparing {n_samples:,} references in pairs"
    if n_samples > MAX_DENSE_SIZE:
        raise ValueError(
            f"{what} would need about {n_bytes / 1e9:,.0f} GB of memory; the limit is "
            f"{MAX_DENSE_SIZE:,} references. {instead}"
        )
    require_memory(n_bytes, what, instead)
