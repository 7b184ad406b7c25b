"""Principal components as EIGENSOFT's smartpca computes them."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skancestry._estimators._constraints import AUTO, COUNT, COUNT_OR_ZERO, POSITIVE
from skancestry._estimators._unlabelled import OptionalLabels
from skancestry._estimators.regression._base import LinearFit, LinearRegressor
from skancestry._kernels import Matrix
from skancestry._solvers.embedding._axes import Axes, Projection
from skancestry._solvers.embedding._smartpca import (
    USUAL_AXES,
    axes_without_outliers,
    first_count,
    most_stored_axes,
    share_coefficients,
    tuned_count,
)
from skancestry._solvers.embedding._tracy_widom import tracy_widom_tail
from skancestry._solvers.regression._references import References
from skancestry._solvers.regression.dense._spectrum import require_dense


class SmartPCA(OptionalLabels, LinearRegressor):  # type: ignore[misc]  # No sample_weight.
    """Principal components with Patterson's scaling, and shares by regression on them.

    After Patterson, Price and Reich (2006). Each SNP is centred and divided by
    ``sqrt(p (1 - p))``; X that is not dosages is divided by its standard deviation. Without ``y``
    the eigenvalues, vectors, statistics and outliers are those of smartpca, and `transform`
    gives coordinates. With ``y`` it gives shares, and `embed` gives the coordinates.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The axes. "auto" is 10 without ``y``. With it, it is the count of least held-out error,
        from one less than the number of populations.
    outlier_rounds : int, default=5
        How often to remove outliers and find the axes again.
    outlier_sd : float, default=6.0
        An outlier lies this many standard deviations out on one of the first 10 axes. With ``y`` it
        must lie as far from its own population too, so that small populations stay.
    calibration : {"confusion", None}, default="confusion"
        Whether `predict` corrects the pull towards the average, or only projects onto the simplex.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
        The unit eigenvectors; with ``y``, of the labelled samples. Outliers are placed on them as
        new samples are. With ``y`` and "auto", only the first axes are kept, at most one for every
        three references: more would give their genotypes away.
    eigenvalues_ : ndarray of shape (n_components,)
        Scaled so that all of them, kept or not, have a mean of 1.
    explained_variance_ratio_ : ndarray of shape (n_components,)
    tracy_widom_, p_values_, effective_n_snps_ : ndarray of shape (n_components,)
        Each axis' test against the later ones.
    outliers_ : ndarray of bool, of shape (n_samples,)
    n_components_ : int
    coef_ : ndarray of shape (n_populations, n_snps)
    intercept_ : ndarray of shape (n_populations,)
        With ``y`` only.

    Examples
    --------
    >>> from skancestry.datasets import make_study
    >>> reference, crosses = make_study(4, 15, 1000)
    >>> pca = SmartPCA(3).fit(reference)
    >>> pca.transform(crosses.genotypes[:5]).shape, bool(pca.p_values_.max() < 1e-6)
    ((5, 3), True)
    >>> SmartPCA().fit(reference, reference.labels).score(crosses.genotypes, crosses.shares) > 0.85
    True
    """

    _streams = True
    _parameter_constraints = {
        **LinearRegressor._parameter_constraints,
        "n_components": [COUNT, AUTO],
        "outlier_rounds": [COUNT_OR_ZERO],
        "outlier_sd": [POSITIVE],
    }

    def __init__(
        self,
        n_components: Any = "auto",
        *,
        outlier_rounds: int = 5,
        outlier_sd: float = 6.0,
        calibration: str | None = "confusion",
    ) -> None:
        self.n_components = n_components
        self.outlier_rounds = outlier_rounds
        self.outlier_sd = outlier_sd
        self.calibration = calibration

    def embed(self, X: Any) -> np.ndarray:
        """The coordinates of new samples, on the scale of ``embedding_``.

        Each is placed by least squares on its own calls, and then moved outwards: the axes partly
        fit the references' noise, which would leave it too near the centre. For the samples
        given to `fit`, use ``embedding_``.
        """
        check_is_fitted(self)
        return self.projection_.scores(super()._query(X))

    def transform(self, X: Any) -> np.ndarray:
        """The shares, or the coordinates if the model was fitted without ``y``."""
        return self.predict(X) if hasattr(self, "classes_") else self.embed(X)

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> np.ndarray:
        """Fit, and return the samples' shares, or ``embedding_`` without ``y``."""
        self.fit(X, y, **fit_params)
        return self.embedding_ if y is None else self.predict(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The columns of `transform`: the populations' names, or PC1, PC2 and so on."""
        check_is_fitted(self)
        if hasattr(self, "classes_"):
            return super().get_feature_names_out(input_features)
        return np.array([f"PC{axis + 1}" for axis in range(self.n_components_)], dtype=object)

    def _fit_input(self, X: Any) -> Matrix:
        matrix = super()._fit_input(X)
        require_dense(*matrix.shape)
        return matrix

    def _query(self, X: Any) -> Matrix:
        check_is_fitted(self)
        if not hasattr(self, "classes_"):
            raise ValueError(
                "This SmartPCA was fitted without y, so it has coordinates and no shares. Use "
                "transform, or fit it with each reference's population."
            )
        return super()._query(X)

    def _fit_unlabelled(self, X: Matrix, groups: Any) -> None:
        self.shared_snps_ = self.allele_coding_ = None
        count = USUAL_AXES if self.n_components == "auto" else self.n_components
        axes, kept = axes_without_outliers(X, count, self.outlier_rounds, self.outlier_sd)
        self._store_axes(axes, count, X, kept, count)

    def _regress(self, references: References) -> None:
        X = references.X
        given = None if self.n_components == "auto" else self.n_components
        count = given or first_count(references.Y)
        held_out = None
        folds = None
        rounds, limit = self.outlier_rounds, self.outlier_sd
        axes, kept = axes_without_outliers(X, count, rounds, limit, references.Y)
        references = references.take(kept)
        if given is None or self.calibration is not None:
            folds = references.folds()
            count, held_out = tuned_count(axes.Z, references.targets, folds, given)
        if count > len(axes.values):
            axes = Axes.of(axes.Z, count)
        n_placed = given or min(count, most_stored_axes(references.Y))
        self._store_axes(axes, count, X, kept, n_placed)
        coef = share_coefficients(axes, references.targets, count)
        self._store(LinearFit(coef, held_out, folds), references)

    def _store_axes(
        self, axes: Axes, count: int, X: Matrix, kept: np.ndarray, n_placed: int
    ) -> None:
        """Keep the statistics of `count` axes, and the coordinates on the first `n_placed`."""
        values = axes.values[:count]
        scores = axes.projection(n_placed)
        self.n_components_ = len(values)
        self.explained_variance_ratio_ = values / axes.Z.total
        self.eigenvalues_ = self.explained_variance_ratio_ * (len(kept) - 1)
        self.tracy_widom_ = axes.statistics[:count]
        self.p_values_ = np.array([tracy_widom_tail(each) for each in self.tracy_widom_])
        self.effective_n_snps_ = axes.remainders.n_snps[:count]
        self.projection_: Projection = scores.scaled(values[:n_placed] ** -0.5)
        self.outliers_ = ~np.isin(np.arange(X.shape[0]), kept)
        self.embedding_ = self._with_others(axes.vectors[:, :n_placed], X, ~self.outliers_)

    def _with_others(self, known: np.ndarray, X: Matrix, is_known: np.ndarray) -> np.ndarray:
        """Return coordinates for all rows of X: the `known` ones, and projections of the others."""
        coordinates = np.empty((len(is_known), known.shape[1]))
        coordinates[is_known] = known
        if not is_known.all():
            coordinates[~is_known] = self.projection_.scores(X.take(rows=~is_known))
        return coordinates
