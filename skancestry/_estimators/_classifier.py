"""Assign each sample to one population."""

from __future__ import annotations

import warnings
from contextlib import suppress
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from skancestry._estimators._constraints import RANDOM_STATE
from skancestry._estimators._sample_order import in_order_of
from skancestry._estimators._seeds import model_seed
from skancestry._estimators._sklearn import HasMethods, Interval, safe_indexing
from skancestry._estimators.regression._ridge import Ridge
from skancestry._genotypes._arrays import check_matrix
from skancestry._solvers._targets import encode_targets
from skancestry._solvers.panel._families import find_families, group_names, informative_columns
from skancestry._solvers.panel._folds import stratified_folds

# The range of the softmax's inverse temperature. At the low end all probabilities are nearly equal,
# and at the high end a lead of one percent is certain.
_SHARPNESS_RANGE = (1e-3, 1e3)
# Added to the share of a published call, so that it leads whatever the shares are.
_LEAD_OF_CALL = 1.001


class PopulationClassifier(ClassifierMixin, BaseEstimator):
    """Name each sample's main population, with calibrated probabilities.

    This is a true scikit-learn classifier, for breed assignment, for scorers such as ``accuracy``
    and ``neg_log_loss``, and for the ensembles. The probabilities are
    ``softmax(sharpness_ * shares)``, with the sharpness that best predicts held-out families.
    `AutoAncestry` and `LinkageHMM` give their own probabilities of assignment instead, supposing
    that the sample is of one of the panel's populations.

    Parameters
    ----------
    estimator : estimator, optional
        Any of this package's, or a pipeline that ends in one. By default `Ridge`. A method that
        was published as a classifier gives its own call.
    cv : int, default=5
        The number of folds, each of which costs another fit.
    random_state : int, RandomState, Generator or None, default=0
        Deals the families into folds.

    Attributes
    ----------
    estimator_ : estimator
        Fitted on all the references.
    classes_ : ndarray of shape (n_populations,)
    sharpness_ : float
        NaN where the estimator gives its own probabilities.

    Examples
    --------
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 20, 500)
    >>> model = PopulationClassifier().fit(panel[::2], panel.labels[::2])
    >>> model.predict(panel[[1, 59]]).tolist()
    ['breed1', 'breed3']
    """

    _parameter_constraints = {
        "estimator": [HasMethods(["fit", "predict"]), None],
        "cv": [Interval(Integral, 2, None, closed="left")],
        "random_state": RANDOM_STATE,
    }
    __metadata_request__fit = {"groups": True}

    def __init__(self, estimator: Any = None, *, cv: int = 5, random_state: Any = 0) -> None:
        self.estimator = estimator
        self.cv = cv
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self._template).input_tags
        tags.input_tags.allow_nan, tags.input_tags.sparse = inner.allow_nan, inner.sparse
        return tags

    @property
    def n_features_in_(self) -> int:
        """The number of SNPs."""
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns, if X was a frame."""
        return self.estimator_.feature_names_in_

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        """Learn from a reference panel; the arguments are those of the estimator's ``fit``."""
        self._validate_params()
        y, groups = in_order_of(X, y, "y"), in_order_of(X, groups, "groups")
        estimator = self._fitted(X, y, groups)
        self.classes_ = estimator.classes_
        self.sharpness_ = np.nan
        if not getattr(_last_step(estimator), "_assigns", False):
            with warnings.catch_warnings(action="ignore"):  # The whole fit gave those that matter.
                self.sharpness_ = _best_sharpness(*self._held_out(indexable(X)[0], y, groups))
        self.estimator_ = estimator
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each sample's most probable population."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability that each of ``classes_`` is a sample's main population."""
        check_is_fitted(self, "estimator_")
        if np.isnan(self.sharpness_):
            return _own_probabilities(self.estimator_, X)
        return softmax(self.sharpness_ * _scores(self.estimator_, X), axis=1)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The part of the samples that are assigned rightly."""
        weights = in_order_of(X, sample_weight, "sample_weight")
        return super().score(X, in_order_of(X, y, "y"), weights)

    @property
    def _template(self) -> Any:
        return Ridge() if self.estimator is None else self.estimator

    def _fitted(self, X: Any, y: Any, groups: Any) -> Any:
        estimator = clone(self._template)
        takes_groups = groups is not None and has_fit_parameter(estimator, "groups")
        return estimator.fit(X, y, **({"groups": groups} if takes_groups else {}))

    def _held_out(self, X: Any, y: Any, groups: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scores, main populations and weights of the references that folds can predict."""
        targets = encode_targets(y)
        rows = np.flatnonzero(targets.labelled)
        Y = targets.shares[rows]
        main = Y.argmax(axis=1)
        if groups is not None:
            groups = group_names(groups, len(targets.shares))[rows]
        families = find_families(informative_columns(check_matrix(X).take(rows=rows)), Y, groups)
        scores, is_tested = np.zeros(Y.shape), np.zeros(len(Y), bool)
        for train, test in stratified_folds(
            Y, self.cv, model_seed(self.random_state), families.codes
        ):
            known = Y[train].any(axis=0)
            test = test[known[main[test]]]
            # A fold of a tiny panel may be refused, as when it keeps one population.
            with suppress(ValueError):
                their_groups = None if groups is None else groups[train]
                fold = self._fitted(safe_indexing(X, rows[train]), Y[train][:, known], their_groups)
                scores[np.ix_(test, known)] = _scores(fold, safe_indexing(X, rows[test]))
                is_tested[test] = True
        return scores[is_tested], main[is_tested], families.weights[is_tested]


def _last_step(estimator: Any) -> Any:
    return estimator[-1] if isinstance(estimator, Pipeline) else estimator


def _own_probabilities(estimator: Any, X: Any) -> np.ndarray:
    if isinstance(estimator, Pipeline) and len(estimator) > 1:
        X = estimator[:-1].transform(X)
    model = _last_step(estimator)
    known = np.concatenate(list(model._query(X).map_rows(model._assign)))[:, :-1]
    return model._widen(known / known.sum(axis=1, keepdims=True))


def _scores(estimator: Any, X: Any) -> np.ndarray:
    shares = np.asarray(estimator.predict(X))
    if shares.ndim != 2:
        raise TypeError(
            f"{type(estimator).__name__} predicts no shares. PopulationClassifier wraps "
            "skancestry's estimators; a classifier needs no wrapping."
        )
    if hasattr(estimator, "predict_label"):
        called = pd.Index(estimator.classes_).get_indexer(estimator.predict_label(X))
        shares[np.arange(len(shares)), called] += _LEAD_OF_CALL
    return shares


def _best_sharpness(scores: np.ndarray, true: np.ndarray, weights: np.ndarray) -> float:
    """Return the softmax's inverse temperature that has the least log loss.

    The targets are smoothed as in Platt's scaling, so that n right calls give a probability of
    (n + 1) / (n + 2), and not 1.
    """
    b, doubt = scores.shape[1], 1 / (weights.sum() + 2)
    if not len(true):
        return float(np.log(b))
    targets = np.where(true[:, None] == np.arange(b), 1 - doubt, doubt / (b - 1)) * weights[:, None]

    def loss(log_sharpness: float) -> float:
        return -np.vdot(targets, log_softmax(np.exp(log_sharpness) * scores, axis=1))

    return float(np.exp(minimize_scalar(loss, bounds=np.log(_SHARPNESS_RANGE)).x))
