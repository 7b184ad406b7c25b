"""Compare estimators on a user's own panel."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import check_cv
from sklearn.utils import check_scalar
from sklearn.utils.validation import has_fit_parameter

from skancestry._estimators._sample_order import in_order_of
from skancestry._estimators._sklearn import safe_indexing
from skancestry._kernels import reuse_products
from skancestry._solvers._error import misassigned
from skancestry._solvers.panel._resolution import CONFUSED
from skancestry._solvers.validation._breeding import Crosses
from skancestry.metrics._levels import LEVEL_SHARES, LEVELS
from skancestry.metrics._scorers import named_predictions
from skancestry.model_selection._families import find_families
from skancestry.model_selection._founders import Founders
from skancestry.model_selection._splitter import PopulationKFold

# The default number of folds, where the populations have enough families.
_FOLDS = 5
# The held-out references per population and fold from which the confusion matrix is made.
_REFERENCES_TESTED = 4


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` found.

    Attributes
    ----------
    table : DataFrame
        A row an estimator, best first. ``error`` is the mean misassigned share of the crosses,
        with its ``standard_error``. ``bias_purebred``, ``bias_parent``, ``bias_grandparent``,
        ``bias_great_grandparent`` and ``bias_none`` are the mean of estimated minus inherited
        share at that level of the pedigree. ``seconds`` is the time to fit and test one fold.
    confusions : dict of DataFrame
        For each estimator, the mean share of each population (columns) that it gives to
        held-out references of each population (rows; NaN for one that was never held out).
    failures : dict of str
        Why an estimator refused the panel. Its row of the table is NaN.
    """

    table: pd.DataFrame
    confusions: dict[str, pd.DataFrame]
    failures: dict[str, str]

    @property
    def best(self) -> str:
        """The name of the estimator with the least error."""
        return self.table.index[0]

    @property
    def confusion(self) -> pd.DataFrame:
        """The best estimator's confusion matrix."""
        return self.confusions[self.best]

    @property
    def confused_pairs(self) -> pd.DataFrame:
        """The pairs that the panel cannot tell apart, worst first.

        ``confusion`` is the share of a ``population`` that the best estimator gives to the
        ``other``, in the worse direction. Pairs under 10% are left out.
        """
        names = self.confusion.index
        lost = self.confusion.fillna(0).to_numpy()
        is_worse = (lost > lost.T) | np.triu(lost == lost.T, 1)
        rows, columns = np.nonzero(is_worse & (lost >= CONFUSED))
        pairs = {"population": names[rows], "other": names[columns]}
        return pd.DataFrame(pairs | {"confusion": lost[rows, columns]}).sort_values(
            "confusion", ascending=False, ignore_index=True
        )

    def __repr__(self) -> str:
        parts = [self.table.round(3).to_string()]
        parts += [f"{name} failed: {reason}" for name, reason in self.failures.items()]
        if len(pairs := self.confused_pairs):
            parts.append(f"Hard to tell apart:\n{pairs.round(2).to_string(index=False)}")
        return "\n\n".join(parts)


@dataclass(frozen=True)
class _Trial:
    """One estimator's shares for one fold's crosses and held-out references."""

    crosses: np.ndarray
    references: np.ndarray
    seconds: float


def compare(
    estimators: Mapping[str, Any] | Iterable[Any],
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    groups: Any = None,
    n_crosses: int = 72,
    random_state: Any = 0,
    progress: Callable[[int, int], object] | None = None,
) -> Comparison:
    """Cross-validate estimators on crosses bred from the held-out references.

    All of them get the same folds and the same crosses, bred as in `CrossbredScorer`. Fits on
    one fold share its Gram matrix and spectrum, also inside a search that runs in this process,
    so the first dense estimator's ``seconds`` include work that the later ones are spared.

    Parameters
    ----------
    estimators : dict of name to estimator, or list of estimators
        Unfitted. Pipelines and searches count too.
    X : Genotypes or array-like of shape (n_samples, n_snps)
    y : array-like of shape (n_samples,) or (n_samples, n_populations)
    cv : int, splitter or list of splits, optional
        By default `PopulationKFold`, with 5 folds, or as many as most populations have families.
    groups : array-like of shape (n_samples,), optional
        Families, which stay in one fold, and go to each ``fit`` that takes them. By default
        `PopulationKFold` finds them from X.
    n_crosses : int, default=72
        For each fold.
    random_state : int, RandomState, Generator or None, default=0
    progress : callable, optional
        Called with the number of fits done and their total.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from skancestry import Ridge
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 12, 1000)
    >>> models = {"blunt": Ridge(alpha=1e6, calibration=None), "tuned": Ridge()}
    >>> compare(models, panel, panel.labels, cv=3).best
    'tuned'
    """
    named = _name(estimators)
    y, groups = in_order_of(X, y, "y"), in_order_of(X, groups, "groups")
    check_scalar(n_crosses, "n_crosses", Integral, min_val=2)
    founders = Founders(X, y, named.values(), random_state)
    if cv is None:
        cv = _default_folds(find_families(X, y, groups), founders.targets.shares)
    if isinstance(cv, Integral):
        cv = PopulationKFold(int(cv), random_state=random_state)
    splits = list(check_cv(cv).split(X, y, groups))
    crosses = founders.breed([np.asarray(test) for _, test in splits], n_crosses)
    tested = [founders.draw(np.asarray(test), _REFERENCES_TESTED) for _, test in splits]

    trials: dict[str, list[_Trial]] = {name: [] for name in named}
    failures: dict[str, str] = {}
    for fold, (train, _) in enumerate(splits):
        panel = safe_indexing(X, train), safe_indexing(y, train)
        known = None if groups is None else safe_indexing(groups, train)
        queries = founders.like_panel(crosses[fold].matrix), safe_indexing(X, tested[fold])
        with reuse_products():
            for done, (name, estimator) in enumerate(named.items(), fold * len(named) + 1):
                if name in trials:
                    model = clone(estimator)
                    try:
                        trials[name].append(
                            _try(model, panel, known, queries, founders.targets.classes)
                        )
                    except ValueError as error:
                        failures[name] = str(error)
                        del trials[name]
                if progress is not None:
                    progress(done, len(splits) * len(named))
        if not trials:
            raise ValueError(" ".join(f"{name}: {reason}" for name, reason in failures.items()))

    table = pd.DataFrame({name: _summary(runs, crosses) for name, runs in trials.items()}).T
    table = table.reindex(list(named)).sort_values("error", kind="stable").rename_axis("estimator")
    true = pd.DataFrame(founders.targets.shares[np.concatenate(tested)])
    true.columns = pd.Index(founders.targets.classes)
    confusions = {name: _confusion(true, runs) for name, runs in trials.items()}
    return Comparison(table, confusions, failures)


def _default_folds(families: np.ndarray, Y: np.ndarray) -> int:
    """Return the default number of folds, at most the median population's number of families.

    With more folds than it has families, some folds would not test a population.
    """
    sizes = np.bincount(families)[families]
    n_families = np.rint(1 / sizes @ Y)
    if sizes.max() == 1 or n_families.max() < 2:
        return _FOLDS
    return min(int(np.median(n_families[n_families > 1])), _FOLDS)


def _name(estimators: Mapping[str, Any] | Iterable[Any]) -> dict[str, Any]:
    if isinstance(estimators, Mapping):
        named = dict(estimators)
    else:
        listed = list(estimators)
        named = {" ".join(repr(estimator).split()): estimator for estimator in listed}
        if len(named) < len(listed):
            raise ValueError("Two estimators print alike. Name them in a dict.")
    if not named:
        raise ValueError("Give at least one estimator to compare.")
    return named


def _try(
    model: Any, panel: tuple[Any, Any], groups: Any, queries: tuple[Any, Any], classes: Any
) -> _Trial:
    start = perf_counter()
    takes_groups = groups is not None and has_fit_parameter(model, "groups")
    model.fit(*panel, **({"groups": groups} if takes_groups else {}))
    crosses, references = (
        named_predictions(model, query).reindex(columns=classes, fill_value=0.0).to_numpy()
        for query in queries
    )
    return _Trial(crosses, references, perf_counter() - start)


def _summary(trials: list[_Trial], folds: list[Crosses]) -> dict[str, Any]:
    estimated = np.array([trial.crosses for trial in trials])
    true = np.array([crosses.shares for crosses in folds])
    pedigrees = np.array([crosses.pedigree_shares for crosses in folds])
    errors = np.array([misassigned(*fold) for fold in zip(true, estimated)])
    # A fold's crosses share their founders, which only the spread between folds shows. That spread
    # rests on a few numbers and may be too small by chance, so take the larger of the two.
    spreads = [
        sample.std(ddof=1) / np.sqrt(sample.size)
        for sample in (errors, errors.mean(axis=1))
        if sample.size > 1
    ]
    summary = {"error": errors.mean(), "standard_error": max(spreads)}
    for level, share in reversed(list(zip(LEVELS, LEVEL_SHARES))):
        gaps = (estimated - true)[np.isclose(pedigrees, share)]
        summary[f"bias_{level.replace('-', '_')}"] = gaps.mean() if gaps.size else np.nan
    return summary | {"seconds": np.mean([trial.seconds for trial in trials])}


def _confusion(true: pd.DataFrame, trials: list[_Trial]) -> pd.DataFrame:
    """Regress the estimates on the true shares: for purebreds, each population's mean."""
    estimated = np.concatenate([trial.references for trial in trials])
    means = np.linalg.lstsq(true.to_numpy(), estimated)[0].clip(0, 1)
    means[~true.any().to_numpy()] = np.nan
    return pd.DataFrame(means, true.columns, true.columns)
