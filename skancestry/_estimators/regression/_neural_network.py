"""A multi-layer perceptron on top of a linear layer."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.neural_network import MLPRegressor

from skancestry._estimators._assessment import Assessment
from skancestry._estimators._constraints import (
    AUTO,
    COUNT,
    COUNT_OR_ZERO,
    NON_NEGATIVE,
    RANDOM_STATE,
)
from skancestry._estimators._seeds import model_seed
from skancestry._estimators.regression._base import LinearFit, LinearRegressor
from skancestry._kernels import Matrix
from skancestry._solvers._simplex import project
from skancestry._solvers.regression._references import References
from skancestry._solvers.regression.dense._held_out import PanelSpectrum
from skancestry._solvers.regression.nonlinear._perceptron import train_perceptron
from skancestry._solvers.regression.nonlinear._training_crosses import (
    corrected_shares,
    mixed_scores,
    mixing_weights,
)

# The default number of training crosses per reference.
_CROSSES_PER_REFERENCE = 15
# The cap on that default.
_MOST_CROSSES = 30_000


class NeuralNetwork(LinearRegressor):
    """A linear layer from SNPs to shares, then a perceptron that minimises their squared error.

    The linear layer is ridge regression, fitted first, with any ``sample_weight``, and then held
    fixed. Layers trained on the SNPs themselves would learn the references by heart.
    scikit-learn's ``MLPRegressor`` takes the linear layer's 24 largest shares in decreasing order,
    so that what it learns holds for every population, and gives a change in each. It learns, for
    example, that a few small shares beside a large one are noise.

    It trains on the references' held-out scores and on simulated crosses mixed from them,
    and stops when a tenth that it sets aside no longer improves. The model holds weights and no
    genotypes.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default=(64,)
    alpha : float, default=1e-4
        The L2 penalty on the perceptron's weights. The linear layer tunes its own.
    n_crosses : int or "auto", default="auto"
        "auto" is 15 for each reference, up to 30,000. With 0 the network learns that every
        sample is a purebred.
    calibration : {"confusion", None}, default="confusion"
        Whether the linear layer's predictions are corrected, or only projected onto the simplex.
        Intervals are the linear layer's, stretched to hold the network's shares.
    max_iter : int, default=200
        The most passes over the training set.
    random_state : int, RandomState, Generator or None, default=0

    Attributes
    ----------
    coef_ : ndarray of shape (n_populations, n_snps)
    intercept_ : ndarray of shape (n_populations,)
        The linear layer.
    perceptron_ : Perceptron
        The ``weights`` and ``biases`` of the other layers.
    n_iter_ : int

    Examples
    --------
    >>> from skancestry.datasets import make_study
    >>> reference, crosses = make_study(4, 15, 1000)
    >>> model = NeuralNetwork().fit(reference, reference.labels)
    >>> model.score(crosses.genotypes, crosses.shares) > 0.85
    True
    """

    _streams = True
    _parameter_constraints = {
        **LinearRegressor._parameter_constraints,
        "hidden_layer_sizes": ["array-like", COUNT],
        "alpha": [NON_NEGATIVE],
        "n_crosses": [COUNT_OR_ZERO, AUTO],
        "max_iter": [COUNT],
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        hidden_layer_sizes: Any = (64,),
        *,
        alpha: float = 1e-4,
        n_crosses: Any = "auto",
        calibration: str | None = "confusion",
        max_iter: int = 200,
        random_state: Any = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.alpha = alpha
        self.n_crosses = n_crosses
        self.calibration = calibration
        self.max_iter = max_iter
        self.random_state = random_state

    def _solve(self, references: References) -> LinearFit:
        X, Y = references.centered, references.targets
        spectrum = PanelSpectrum.of_references(references)
        penalty = spectrum.best_alpha
        return LinearFit(X.t_dot(spectrum.dual(Y, penalty)), spectrum.held_out(Y, penalty))

    def _regress(self, references: References) -> None:
        """Fit the linear layer, and train the perceptron on its held-out predictions."""
        fit = self._solve(references)
        Y = references.Y
        self._store(fit, references)
        seed = model_seed(self.random_state)
        scores = np.asarray(fit.held_out) / references.centered.roots[:, None]
        rng = np.random.default_rng(seed)
        usual = min(_CROSSES_PER_REFERENCE * len(Y), _MOST_CROSSES)
        weights = mixing_weights(Y, usual if self.n_crosses == "auto" else self.n_crosses, rng)
        scores = np.vstack([scores, mixed_scores(scores, Y, weights, rng)])
        if self.calibration_ is None:
            shares = project(scores + self.mean_shares_)
        else:
            shares = corrected_shares(self.calibration_, scores)
        network = MLPRegressor(
            hidden_layer_sizes=self.hidden_layer_sizes,
            alpha=self.alpha,
            max_iter=self.max_iter,
            batch_size=min(500, len(shares) // 8 + 20),
            learning_rate_init=1e-2,
            early_stopping=True,
            n_iter_no_change=3,
            tol=3e-3,
            random_state=seed,
        )
        self.perceptron_ = train_perceptron(network, shares, np.vstack([Y, weights @ Y]))
        self.n_iter_ = network.n_iter_

    def _assess(self, X: Matrix, level: float | None) -> Assessment:
        linear = super()._assess(X, level)
        shares = self.perceptron_.adjust(linear.shares)
        if linear.low is None or linear.high is None:
            return replace(linear, shares=shares)
        low = np.minimum(linear.low, shares)
        high = np.maximum(linear.high, shares)
        return replace(linear, shares=shares, low=low, high=high)
