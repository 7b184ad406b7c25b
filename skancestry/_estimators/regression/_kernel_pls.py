"""Partial least squares with a Gaussian kernel."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from skancestry._estimators._constraints import AUTO, COUNT, COUNT_OR_ZERO, POSITIVE, RANDOM_STATE
from skancestry._estimators._seeds import model_seed
from skancestry._estimators.regression._base import WeightedRegressor
from skancestry._genotypes import GeneticMap
from skancestry._kernels import Centered, Matrix, concatenate, require_memory
from skancestry._solvers._error import misassigned
from skancestry._solvers.regression._calibration import Calibration, calibrate
from skancestry._solvers.regression._called_part import called_part
from skancestry._solvers.regression._expected_dosages import reliability
from skancestry._solvers.regression._references import References
from skancestry._solvers.regression.dense._dual import (
    ComponentPath,
    best_component_count,
    held_out_predictions,
)
from skancestry._solvers.regression.dense._pls import most_components
from skancestry._solvers.regression.dense._spectrum import Spectrum
from skancestry._solvers.regression.nonlinear._kernel_pls import (
    FeaturePLS,
    gaussian_kernel,
    inner_products,
)
from skancestry._solvers.regression.nonlinear._training_crosses import (
    corrected_shares,
    training_pedigrees,
)
from skancestry._solvers.validation._breeding import breed

# The most crosses that n_crosses="auto" breeds.
_MOST_CROSSES = 1000
# The numbers of components that are compared by their error on crosses.
_COUNTS_TRIED = 4
# The default gamma times the mean squared distance. Ancestry is nearly linear in the genotypes, so
# the kernel is wider than is usual elsewhere.
_AUTO_EXPONENT = 0.25
# The default number of landmarks per SNP.
_LANDMARKS_PER_SNP = 4
# The bounds on the default number of landmarks.
_LANDMARK_RANGE = (1000, 3000)


class KernelPLS(WeightedRegressor):
    """Partial least squares with the kernel exp(-gamma ‖x - x′‖²), after Rosipal and Trejo (2001).

    It trains on the references and on crosses bred from them, and its predictions are sums of
    the kernel about landmarks among the references (Nyström's method). With all of them as
    landmarks and no crosses, that is exactly the published model.

    **The model holds the landmarks' genotypes**, and so does a file that it is saved to.

    A sample's distances are estimated from the SNPs at which it has calls.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        "auto" cross-validates counts from one less than the number of populations, on crosses
        that are held out together with their ancestors.
    gamma : float or "auto", default="auto"
        "auto" is a quarter, over the mean squared distance between references.
    n_crosses : int or "auto", default="auto"
        "auto" is as many as there are references, up to 1,000.
    n_landmarks : int or "auto", default="auto"
        The most references to keep. "auto" is four for each SNP, from 1,000 to 3,000.
    calibration : {"confusion", None}, default="confusion"
        Whether `predict` corrects the pull towards the average, or only projects onto the simplex.
    random_state : int, RandomState, Generator or None, default=0

    Attributes
    ----------
    n_components_ : int
    gamma_ : float
    dual_coef_ : ndarray of shape (n_landmarks, n_populations)
    intercept_ : ndarray of shape (n_populations,)
        The raw prediction is this, plus the kernel with the landmarks times ``dual_coef_``.

    Examples
    --------
    >>> from skancestry.datasets import make_study
    >>> reference, crosses = make_study(4, 15, 1000)
    >>> model = KernelPLS().fit(reference, reference.labels)
    >>> model.score(crosses.genotypes, crosses.shares) > 0.85
    True
    """

    _parameter_constraints = {
        **WeightedRegressor._parameter_constraints,
        "n_components": [COUNT, AUTO],
        "gamma": [POSITIVE, AUTO],
        "n_crosses": [COUNT_OR_ZERO, AUTO],
        "n_landmarks": [COUNT, AUTO],
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        n_components: Any = "auto",
        *,
        gamma: Any = "auto",
        n_crosses: Any = "auto",
        n_landmarks: Any = "auto",
        calibration: str | None = "confusion",
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.gamma = gamma
        self.n_crosses = n_crosses
        self.n_landmarks = n_landmarks
        self.calibration = calibration
        self.random_state = random_state

    @property
    def _keeps_populations(self) -> bool:
        return True

    def _regress(self, references: References) -> None:
        X, Y = references.X, references.Y
        rng = np.random.default_rng(model_seed(self.random_state))
        (m, p), b = X.shape, Y.shape[1]
        usual = int(np.clip(_LANDMARKS_PER_SNP * p, *_LANDMARK_RANGE))
        n_landmarks = min(m, usual if self.n_landmarks == "auto" else self.n_landmarks)
        n_crosses = min(m, _MOST_CROSSES) if self.n_crosses == "auto" else self.n_crosses
        require_memory(
            8 * n_landmarks * (4 * (m + n_crosses) + 5 * n_landmarks),
            f"A kernel of {m + n_crosses:,} samples by {n_landmarks:,} landmarks",
            "Lower n_landmarks or n_crosses.",
        )
        tests = [test for _, test in references.folds()]
        samples, targets, folds = self._with_crosses(X, Y, tests, n_crosses, rng)
        landmarks = np.sort(rng.permutation(m)[:n_landmarks])
        kernel = self._fit_kernel(X, samples, landmarks)
        spectrum = Spectrum.of_gram(kernel[landmarks])
        to_features = spectrum.U / np.sqrt(spectrum.s)
        weights = references.weights
        weights = np.pad(weights, (0, len(targets) - m), constant_values=weights.mean())
        pls = FeaturePLS(kernel @ to_features, targets, weights)

        count, held_out = self.n_components, None
        if count == "auto" or self.calibration is not None:
            longest = most_components(b) if count == "auto" else count
            paths = [pls.path(rows, longest) for rows in folds]
            if count == "auto":
                count = self._best_count(paths, targets, m)
            held_out = held_out_predictions(paths, targets, count)
        fit = pls.without(np.zeros(0, int), count)
        coef = fit.weights @ fit.loadings
        self.n_components_ = len(fit.loadings)
        self.dual_coef_ = self._widen(to_features @ coef)
        self.intercept_ = self._widen((fit.offset - fit.mean @ coef)[None])[0]
        self._calibrate(held_out, references, targets[m:], folds)

    def _best_count(self, paths: list[ComponentPath], targets: np.ndarray, m: int) -> int:
        """Choose the number of components by the corrected error on held-out crosses.

        The count of least squared error is only an upper bound. Later components fit the curvature
        at the purebreds, which misleads the correction.
        """
        best = best_component_count(paths, targets, targets.shape[1] - 1)
        if self.calibration is None or len(targets) == m:
            return best

        def error(count: int) -> float:
            held_out = held_out_predictions(paths, targets, count)
            shares = corrected_shares(calibrate(held_out, targets), held_out[m:])
            return misassigned(targets[m:], shares).mean()

        counts = np.linspace(targets.shape[1] - 1, best, _COUNTS_TRIED).round().astype(int)
        return min(np.unique(counts).tolist(), key=error)

    def _with_crosses(
        self,
        X: Matrix,
        Y: np.ndarray,
        tests: list[np.ndarray],
        count: int,
        rng: np.random.Generator,
    ) -> tuple[Matrix, np.ndarray, list[np.ndarray]]:
        """The references followed by crosses, their shares, and the rows of each fold."""
        genetic_map = GeneticMap.from_variants(self.variants_, X.shape[1])
        samples, targets, folds = [X], [Y], []
        main = Y.argmax(axis=1)
        # Do not breed from a population's only animal. Its crosses would only teach the correction
        # that it is never recognised.
        can_breed = np.bincount(main)[main] > 1
        for test, share in zip(tests, np.array_split(range(count), len(tests))):
            parents = test[can_breed[test]]
            start = sum(map(len, targets))
            if len(parents) and len(share):
                pedigrees = training_pedigrees(Y[parents], len(share), rng)
                crosses = breed(X.take(rows=parents), Y[parents], pedigrees, rng, genetic_map)
                samples.append(crosses.matrix)
                targets.append(crosses.shares)
            folds.append(np.append(test, np.arange(start, sum(map(len, targets)))))
        return concatenate(samples), np.vstack(targets), folds

    def _fit_kernel(self, X: Matrix, samples: Matrix, landmarks: np.ndarray) -> np.ndarray:
        """Keep what the kernel needs, and return it between the samples and the landmarks."""
        self.landmarks_ = X.take(rows=landmarks)
        centered = Centered(samples)
        self.center_ = centered.mean
        if samples.shape[0] <= min(samples.shape[1], 2 * _LANDMARK_RANGE[1]):
            gram = centered.gram()
            products = gram[:, landmarks]
            norms = np.diag(gram)
        else:
            products, norms = inner_products(samples, self.landmarks_, self.center_)
        self.landmark_norms_ = norms[landmarks]
        distance = 2 * float(norms[: X.shape[0]].mean()) or 1.0
        self.gamma_ = _AUTO_EXPONENT / distance if self.gamma == "auto" else float(self.gamma)
        return gaussian_kernel(products, norms, self.landmark_norms_, self.gamma_)

    def _called_parts(self, X: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """Return the fractions of the between-population and total variance at each row's calls."""
        means = self.populations_
        between = means.deviations**2 @ (means.sizes / means.sizes.sum())
        return called_part(X, between), called_part(X, between + means.variance)

    def _raw(self, X: Matrix) -> np.ndarray:
        products, norms = inner_products(X, self.landmarks_, self.center_)
        between, total = self._called_parts(X)
        products /= between[:, None]
        norms *= reliability(X)
        kernel = gaussian_kernel(products, norms / total, self.landmark_norms_, self.gamma_)
        raw = kernel @ self.dual_coef_ + self.intercept_
        return raw[:, self.has_references_] - self.mean_shares_

    def _calibrations(self, X: Matrix, full: Calibration) -> Iterator[Calibration]:
        for part in self._called_parts(X)[0]:
            yield full if part == 1 else replace(full, noise=full.noise / part)
