"""The contract that every estimator keeps."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted

from skancestry._estimators._assessment import (
    DEFAULT_OUTPUTS,
    OUTPUTS,
    Assessment,
    join_assessments,
    with_diagnoses,
)
from skancestry._estimators._declarations import Declarations
from skancestry._estimators._empty_columns import check_empty_columns
from skancestry._estimators._inputs import GenotypeConsumer, describe_rows
from skancestry._estimators._likelihood_input import refuse_likelihoods, usable_references
from skancestry._estimators._mirrored_snps import mirrored_snps, without_snps
from skancestry._estimators._sample_order import in_order_of
from skancestry._estimators._selected_panel import (
    SelectionFold,
    groups_before_selection,
    is_flattering,
    selection_folds,
)
from skancestry._estimators._verdicts import RISK, TOLERANCE, Questions
from skancestry._estimators._weights import check_sample_weight
from skancestry._kernels import LazyMatrix, Matrix
from skancestry._solvers._error import misassigned
from skancestry._solvers._targets import Targets, targets_of
from skancestry._solvers.linkage.summaries._draws import UNKNOWN
from skancestry._solvers.panel._description import describe_panel
from skancestry._solvers.panel._families import (
    Families,
    group_names,
)
from skancestry._solvers.panel._unexplained import Diagnoses
from skancestry._solvers.verdicts._assignment import assign


class AncestryEstimator(TransformerMixin, GenotypeConsumer):
    """Labels or simplex rows in, simplex rows out.

    A subclass gives `_fit`, `_predict` and `_assess`. They see only the populations that have
    references, which are `_fitted_classes`.
    """

    _parameter_constraints: dict[str, Any] = {}
    # Under metadata routing, the groups that a search gets for its folds come here too.
    __metadata_request__fit = {"groups": True}
    # Whether `_fit` uses X through its products and blocks alone, so that it can stay on disk.
    _streams = False
    # Whether `fit` leaves out plainly mislabelled references. The regressions keep them, so that
    # their coefficients are the published ones for the labels as given.
    _drops_mislabelled = False
    # Whether the queries may be genotype likelihoods.
    _takes_likelihoods = False
    # Whether the references may be.
    _fits_likelihoods = False
    # Whether `_assign` comes from the model's own posterior.
    _assigns = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # The classifier tag gets labels stratified folds, and keeps cross_val_predict's columns.
        tags.estimator_type = "classifier"
        tags.classifier_tags = ClassifierTags()
        tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "min_calls_")

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        """Learn from a reference panel.

        Parameters
        ----------
        X : Genotypes or array-like of shape (n_samples, n_snps)
            NaN and masked entries are missing calls.
        y : array-like of shape (n_samples,) or (n_samples, n_populations)
            Each sample's population, or its shares. ``None`` or a row of NaN is unlabelled.
        groups : array-like of shape (n_samples,), optional
            Each sample's family. By default families are found from X.
        """
        matrix = self._start_fit(X)
        Y, labelled = self._fit_labels(X, matrix, y)
        groups = groups_before_selection(X, in_order_of(X, groups, "groups"))
        if self._drops_mislabelled and not isinstance(groups, Families):
            known = np.where(labelled[:, None], Y, 0)
            self.ignored_snps_ = mirrored_snps(matrix, known, self._fitted_classes, self.variants_)
        self._fit_panel(without_snps(matrix, self.ignored_snps_), Y, labelled, groups)
        self._cross_fit(X, Y, labelled, groups)
        self.min_calls_ = min_calls(matrix.shape[1])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Estimate each sample's shares: simplex rows, with a column for each of ``classes_``."""
        blocks = self._query(X).map_rows(self._predict)
        return self._widen(np.concatenate(list(blocks)))

    def transform(self, X: Any) -> np.ndarray:
        """The same as `predict`, with named columns under ``set_output``."""
        return self.predict(X)

    def assess(
        self, X: Any, level: float | None = 0.95, outputs: Collection[str] | None = None
    ) -> Assessment:
        """Shares, intervals, flags and whatever else the model gives, from one computation.

        With ``level=None`` it spends no time on intervals. ``outputs`` names the parts to compute
        besides, of ``"unexplained"`` (the flag), ``"unexplained_share"`` (with its nearest
        populations), ``"assignment"``, ``"pedigrees"``, ``"tracts"``, ``"likeliest_tree"``
        and ``"draws"``; by default all but the last two.
        """
        if level is not None and not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
        outputs = DEFAULT_OUTPUTS if outputs is None else outputs
        if isinstance(outputs, str) or not set(outputs) <= set(OUTPUTS):
            raise ValueError(f"outputs must be a list of some of {OUTPUTS}, not {outputs!r}.")
        blocks = self._query(X).map_rows(partial(self._assess_block, level, outputs))
        found = join_assessments(list(blocks))
        tables = {name: getattr(found, name) for name in ("shares", "low", "high", "nearest_fit")}
        wide: dict[str, Any] = {k: self._widen(v) for k, v in tables.items() if v is not None}
        wide.setdefault("nearest_fit", wide["shares"])
        if found.assignment is not None:
            known, none = np.split(found.assignment, [-1], axis=1)
            wide["assignment"] = np.hstack([self._widen(known), none])
        if found.draws:
            columns = np.append(np.flatnonzero(self.has_references_), UNKNOWN)
            wide["draws"] = [replace(d, populations=columns[d.populations]) for d in found.draws]
        return replace(found, **wide)

    def predict_interval(self, X: Any, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """The low and the high ends of an interval for each share."""
        found = self.assess(X, level, ())
        if found.low is None or found.high is None:
            raise ValueError("Intervals come from the calibration: fit with it on.")
        return found.low, found.high

    def verdicts(
        self,
        X: Any,
        *,
        purebred: float | None = None,
        declared: Any = None,
        groups: Mapping[Any, Any] | None = None,
        risk: float = RISK,
        tolerance: float = TOLERANCE,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Say whether each sample is purebred, is what was declared, and what kind of cross it is.

        Parameters
        ----------
        X : Genotypes or array-like of shape (n_samples, n_snps)
        purebred : float, optional
            The share of its main population that a purebred must reach, such as 0.875.
        declared : array-like of shape (n_samples,) or (n_samples, n_populations), optional
            Each sample's claimed population or pedigree shares, in any form that ``y`` takes.
        groups : mapping, optional
            From population to group, for each group's share and the same verdicts on the groups.
            ``declared`` may then name groups too.
        risk : float, default=0.05
            A verdict whose chance of being wrong is above this is ``"uncertain"``.
        tolerance : float, default=0.05
            How far a share may lie from the declared one, besides the scatter of inheritance.
        level : float, default=0.95
            That of the groups' intervals.

        Returns
        -------
        DataFrame
            A row a sample, with the columns of :doc:`/verdicts`. The hybrid class is there
            where the model has a joint posterior, as the default has.
        """
        check_is_fitted(self)
        questions = Questions.of(
            self, purebred=purebred, groups=groups, risk=risk, tolerance=tolerance, level=level
        )
        if declared is not None:
            claims = targets_of(in_order_of(X, declared, "declared"), self._query(X).shape[0])
            declared = Declarations.of(claims, self, questions.members)
        table = questions.answer(
            self.assess(X, level, ["unexplained", "assignment", "draws"]), declared
        )
        if table.columns.empty:
            raise ValueError(
                f"This {type(self).__name__} gives no hybrid class or assignment. Fit it on "
                "dosages with its calibration on, or ask for groups=."
            )
        if isinstance(X, pd.DataFrame):
            return table.set_axis(X.index)
        return table.set_axis(getattr(X, "samples", table.index))

    def is_unexplained(self, X: Any) -> np.ndarray:
        """Whether no mix of the references explains each sample, as if its breed were missing."""
        return self._diagnose_all(X).score > 1

    def excess_homozygosity(self, X: Any) -> np.ndarray:
        """The part that each sample lacks of the heterozygotes that its ancestry predicts.

        It is 0 for an outbred purebred, 1 for a doubled haploid, and below 0 for a first cross.
        """
        return self._diagnose_all(X).excess_homozygosity

    def has_enough_calls(self, X: Any) -> np.ndarray:
        """Whether each sample has the ``min_calls_`` at the model's SNPs that `predict` needs."""
        check_is_fitted(self)
        return self._usable_calls(self._query_input(X)) >= self.min_calls_

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """One minus the mean misassigned share, over the labelled samples."""
        estimated = self.predict(X)
        targets = targets_of(in_order_of(X, y, "y"), len(estimated))
        if not targets.is_named and len(targets.classes) != len(self.classes_):
            raise ValueError(
                f"y has {len(targets.classes)} columns for {len(self.classes_)} populations. "
                "Give one for each of classes_, or a DataFrame with their names."
            )
        true = pd.DataFrame(targets.shares, columns=targets.classes)
        if targets.is_named:
            unseen = true.columns[true.any()].difference(list(self.classes_), sort=False)
            if len(unseen):
                names = ", ".join(map(str, unseen))
                warnings.warn(
                    f"Populations unseen in training count as wrong: {names}.", stacklevel=2
                )
            true = true.reindex(columns=self.classes_, fill_value=0.0)
        labelled = targets.labelled
        weights = check_sample_weight(X, sample_weight, len(estimated))
        weights = None if weights is None else weights[labelled]
        errors = misassigned(true.to_numpy(), estimated)[labelled]
        return float(1 - np.average(errors, weights=weights))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The populations' names, which are the columns of `transform`."""
        check_is_fitted(self)
        return np.array([str(name) for name in self.classes_], dtype=object)

    def _fit(self, X: Matrix, Y: np.ndarray, families: Families) -> None:
        """Learn from the labelled rows. ``populations_`` is already there."""
        raise NotImplementedError

    def _predict(self, X: Matrix) -> np.ndarray:
        """Simplex rows for a block in memory, in which absent SNPs are missing calls."""
        raise NotImplementedError

    def _assess(self, X: Matrix, level: float | None) -> Assessment:
        raise NotImplementedError

    def _start_fit(self, X: Any) -> Matrix:
        """Check the parameters and X, and drop what an earlier fit learned."""
        self._validate_params()
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        matrix = self._fit_input(X)
        self.ignored_snps_ = np.empty(0, int)
        if isinstance(matrix, LazyMatrix) and (matrix.is_worth_loading or not self._streams):
            matrix = matrix.load()
        return matrix

    def _fit_labels(
        self, X: Any, matrix: Matrix, y: Any, weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The shares of the populations that have references, and a mask of those references."""
        targets = self._fit_targets(in_order_of(X, y, "y"), matrix.shape[0], weights)
        if len(blank := np.flatnonzero(targets.labelled & (matrix.call_counts() == 0))):
            raise ValueError(
                f"Some references have no calls: {describe_rows(X, blank)}. Leave them out."
            )
        return targets.shares[:, self.has_references_], targets.labelled

    def _fit_panel(self, X: Matrix, Y: np.ndarray, labelled: np.ndarray, groups: Any) -> None:
        """Learn from all rows. An estimator that can use the unlabelled ones extends this."""
        self._fit(*self._describe_panel(X, Y, labelled, groups))

    def _describe_panel(
        self, X: Matrix, Y: np.ndarray, labelled: np.ndarray, groups: Any
    ) -> tuple[Matrix, np.ndarray, Families]:
        """Find the families, the mislabelled references and the populations' means.

        Returns the calls, shares and families of the references that are kept.
        """
        if not labelled.all():
            X, Y = X.take(rows=labelled), Y[labelled]
        if groups is not None and not isinstance(groups, Families):
            groups = group_names(groups, len(labelled))[labelled]
        panel = describe_panel(X, Y, groups, self._drops_mislabelled, self._keeps_populations)
        self.ignored_references_ = np.delete(np.flatnonzero(labelled), panel.kept)
        self.populations_: Any = panel.populations
        self.unexplained_test_ = panel.unexplained_test
        self.allele_coding_ = panel.allele_coding
        if len(self.ignored_references_):
            X, Y = X.take(rows=panel.kept), Y[panel.kept]
        return X, Y, panel.families

    def _cross_fit(self, X: Any, Y: np.ndarray, labelled: np.ndarray, groups: Any) -> None:
        """If a selector chose X's SNPs by the labels, validate again without selection bias."""
        if not is_flattering(X) or isinstance(groups, Families):
            return
        rows = np.setdiff1d(np.flatnonzero(labelled), self.ignored_references_)
        self._allow_for_selection(selection_folds(self, X[rows], Y[rows], groups[rows]))

    def _allow_for_selection(self, folds: Iterator[SelectionFold]) -> None:
        """Amend the correction, the intervals and the stated error. Each fold costs a fit."""

    @property
    def _keeps_populations(self) -> bool:
        return True

    @property
    def _fitted_classes(self) -> np.ndarray:
        return self.classes_[self.has_references_]

    def _fit_targets(self, y: Any, n_samples: int, weights: np.ndarray | None) -> Targets:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. "
                "Give each reference's population."
            )
        targets = targets_of(y, n_samples)
        if len(targets.classes) == 1:
            raise ValueError(
                f"y names one population only (one class, {targets.classes[0]}). Shares need "
                "references of two or more: check the labels."
            )
        check_empty_columns(targets.shares[targets.labelled], targets.classes)
        if weights is not None:
            targets = replace(targets, shares=targets.shares * (weights > 0)[:, None])
            if targets.shares.any(axis=0).sum() < 2:
                raise ValueError(
                    "sample_weight leaves one population only (one class). Shares need two."
                )
        if targets.labelled.sum() == 1:
            raise ValueError("y labels only 1 sample. Shares need references of two populations.")
        self.classes_: np.ndarray = targets.classes
        self.has_references_: np.ndarray = targets.shares.sum(axis=0) > 0
        return targets

    def _fit_input(self, X: Any) -> Matrix:
        return usable_references(super()._fit_input(X), self, self._fits_likelihoods)

    def _query_input(self, X: Any) -> Matrix:
        matrix = super()._query_input(X)
        if not self._takes_likelihoods:
            refuse_likelihoods(matrix, self)
        return without_snps(matrix, self.ignored_snps_)

    def _check_allele_coding(self, X: Any, matrix: Matrix) -> None:
        if (coding := self.allele_coding_) is None or not matrix.shape[0]:
            return
        some = coding.read(matrix)
        if len(rows := np.flatnonzero(np.concatenate(list(some.map_rows(coding.contradicts))))):
            fault = (
                "Some samples carry too many alleles that are rare in every population: "
                + describe_rows(X, rows)
            )
        elif coding.contradicts_together(some):
            fault = "The samples' allele frequencies mirror the references' at many SNPs"
        else:
            return
        raise ValueError(
            f"{fault}. So the columns of X count other alleles than the references' did, or are "
            "in another order. Read both with read_genotypes, or name the columns by SNP and "
            "counted allele, as in rs1_G: then they are matched."
        )

    def _query(self, X: Any) -> Matrix:
        """X matched to the model, once every sample is known to have enough calls."""
        check_is_fitted(self)
        matrix = self._query_input(X)
        if matrix.shape[0] == 0:
            raise ValueError("X has no samples.")
        counts = self._usable_calls(matrix)
        if len(poor := np.flatnonzero(counts < self.min_calls_)):
            raise ValueError(
                f"Some samples have {'too few' if counts[poor].any() else 'no'} calls at the "
                f"model's SNPs: {describe_rows(X, poor)}. At least {self.min_calls_} are needed. "
                "Leave them out: has_enough_calls(X) tells which."
            )
        return matrix

    def _usable_calls(self, X: Matrix) -> np.ndarray:
        """Each sample's number of calls at the SNPs that the model reads."""
        return X.effective_calls()

    def _assess_outputs(
        self, X: Matrix, level: float | None, outputs: Collection[str]
    ) -> Assessment:
        """Override this, and not `_assess`, to compute more than shares and intervals."""
        return self._assess(X, level)

    def _assess_block(self, level: float | None, outputs: Collection[str], X: Matrix) -> Assessment:
        """Assess a block. A model without its own flag or assignment gets the generic ones."""
        found = self._assess_outputs(X, level, outputs)
        if "assignment" in outputs and found.assignment is None:
            found = replace(found, assignment=self._assign(X))
        if "unexplained" in outputs and found.flag_score is None:
            found = with_diagnoses(found, self._diagnose(X))
        return found

    def _assign(self, X: Matrix) -> np.ndarray | None:
        test = self.unexplained_test_
        if test is None or not test.is_dosage or not X.is_dosage:
            return None
        return np.pad(assign(X, self.populations_, test.columns), ((0, 0), (0, 1)))

    def _diagnose(self, X: Matrix) -> Diagnoses | None:
        test = self.unexplained_test_
        return None if test is None else test.diagnose(X, self.populations_)

    def _diagnose_all(self, X: Any) -> Diagnoses:
        blocks: list[Any] = list(self._query(X).map_rows(self._diagnose))
        if blocks[0] is None:
            raise ValueError("The flag comes with the calibration: fit with it on.")
        return Diagnoses(*map(np.concatenate, zip(*blocks)))

    def _widen(self, shares: np.ndarray) -> np.ndarray:
        """Add the columns of the populations without references."""
        wide = np.zeros((len(shares), len(self.classes_)))
        wide[:, self.has_references_] = shares
        return wide


def min_calls(n_snps: int) -> int:
    """2% of the SNPs, kept between 10 and 200; on a tiny panel, a quarter of them."""
    return min(max(-(-n_snps // 50), 10), 200, -(-n_snps // 4))
