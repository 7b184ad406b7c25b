"""Ancestry from a normal distribution of each window of haplotypes."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np

from skancestry._estimators._constraints import AUTO, POSITIVE
from skancestry._estimators._sklearn import Interval
from skancestry._estimators.genetic._windowed import WindowEstimator
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.windows._gaussian import GaussianWindows
from skancestry._solvers.windows._references import cut_panel


class GaussianEstimator(WindowEstimator):
    """Base class of the methods in which a population's haplotypes are normal in each window."""

    _parameter_constraints = {
        **WindowEstimator._parameter_constraints,
        "window_size": [AUTO, POSITIVE],
        # A smaller ridge would drown in the rounding of float32 covariances.
        "alpha": [AUTO, Interval(Real, 1e-4, None, closed="left")],
    }
    _phases_references = True
    _phases_queries = True
    _needs_whole_references = True

    def __init__(
        self,
        *,
        window_size: float | str = "auto",
        alpha: float | str = "auto",
        chromosomes: Any = None,
        positions: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.window_size = window_size
        self.alpha = alpha
        self.chromosomes = chromosomes
        self.positions = positions
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def alpha_(self) -> float:
        """The ridge that was used."""
        return self.model_.scorer.ridge

    @property
    def _ridge(self) -> float | None:
        return None if self.alpha == "auto" else float(self.alpha)


class Multimix(GaussianEstimator):
    """A window of a haplotype is normal, with its population's mean and covariance.

    The emission of ancestry ``k`` mixes the populations' densities by a misfit matrix ``M``,
    the chance that a held-out window of ``k`` fits ``l`` best::

        sum over l of M[k, l] N(haplotype | mean_l, covariance_l + alpha I)

    A stay-or-redraw chain joins the windows. Missing calls are marginalised out. References
    and queries without phase are phased first.

    Parameters
    ----------
    window_size : float or "auto", default="auto"
        In cM. By default about 100 SNPs, and at most 10 cM.
    alpha : float or "auto", default="auto"
        Added to each variance. By default, the best for held-out references.
    chromosomes, positions : array-like of shape (n_snps,), optional
        The map, in base pairs, for X without one.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the choice of held-out references, and their crosses.
    n_jobs : int, optional
        Threads; by default all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_populations,)
        The populations, in the order of the columns of `predict`.
    expected_errors_ : dict
        The mean error of held-out purebreds, recent crosses and old mixtures.
    window_size_ : float
        The length in cM of the windows of `predict_local`; NaN without a map.
    alpha_ : float
    tempering_ : float
        The power on each window's likelihood, from held-out crosses.

    References
    ----------
    After C. Churchhouse and J. Marchini, "Multiway admixture deconvolution using phased or
    unphased ancestral panels", *Genetic Epidemiology* (2013). It phases in place of the
    paper's model of genotypes, allows for errors of phase, and does not refine breakpoints.

    Examples
    --------
    >>> from skancestry import Multimix
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 8, 300, n_chromosomes=3, fst=0.3)
    >>> Multimix().fit(panel, panel.labels).predict_local(panel[:1]).tracts["population"].nunique()
    1
    """

    def _fit_scorer(self, panel: Panel, rng: np.random.Generator) -> GaussianWindows:
        references, folds = cut_panel(panel, np.ones(panel.X.shape[1], bool), rng)
        return GaussianWindows(references).tuned(folds, self._ridge, True, self.n_jobs)
