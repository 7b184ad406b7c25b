"""The binomial likelihood of ADMIXTURE, Frappe and Structure."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skancestry._estimators._assessment import Assessment
from skancestry._estimators._base import min_calls
from skancestry._estimators._constraints import COUNT, POSITIVE
from skancestry._estimators._frequency_panel import FitsFrequencies
from skancestry._estimators._inputs import describe_rows
from skancestry._estimators._seeds import model_seed
from skancestry._estimators._sklearn import StrOptions
from skancestry._estimators.genetic._clustering import FindsPopulations
from skancestry._genotypes import AlleleFrequencies
from skancestry._kernels import Matrix
from skancestry._solvers.admixture._chips import Chips, find_chips
from skancestry._solvers.admixture._em import em
from skancestry._solvers.admixture._gibbs import posterior_shares
from skancestry._solvers.admixture._intervals import admixture_intervals
from skancestry._solvers.admixture._joint import joint_frequencies
from skancestry._solvers.admixture._loops import newton
from skancestry._solvers.admixture._shares import MAX_ITER, TOL, admixture_shares
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.panel._families import Families, find_families
from skancestry._solvers.panel._frequencies import allele_frequencies
from skancestry._solvers.panel._published import PublishedPanel
from skancestry._solvers.tuning._admixture import fit_admixture
from skancestry._solvers.validation._calibration import Validation
from skancestry._solvers.validation._estimates import widened


class Admixture(FitsFrequencies, FindsPopulations):
    """Shares under the admixture model, ``x[j] ~ Binomial(2, shares @ frequencies[:, j])``.

    SNPs count as independent, so the shares need neither a map nor phase. If ``y`` leaves
    samples unlabelled, `fit` maximises the likelihood over their shares and the frequencies
    together, as the supervised mode of ADMIXTURE does.

    References and queries may be genotype likelihoods, over whose three genotypes the likelihood
    then sums. The references may also be `AlleleFrequencies` alone.

    Without ``y`` it finds the populations too, as ADMIXTURE does by default: see
    :doc:`/clustering`.

    Parameters
    ----------
    n_components : int, list of int or "auto"
        The number of populations to find without ``y``. Of a list, the one that best predicts
        held-out calls is taken. "auto" tries 1, 2 and so on, until two in a row do not gain.
    n_init : int
        The starts of a fit without ``y``, of which the likeliest is kept.
    solver : {"newton", "em", "gibbs"}
        How shares are found from frequencies. ``"newton"``, after ADMIXTURE [1]_, takes Newton
        steps on the populations that have a share. ``"em"``, after Frappe [2]_, reaches the same
        maximum far more slowly. ``"gibbs"``, after Structure [3]_, gives the posterior mean
        under a Dirichlet prior of total weight one.
    shrinkage : bool
        Whether to shrink each population's frequencies towards what the others predict for it.
        Without that, the noise of a small panel makes large shares too small. ``False`` gives the
        published model: plain counts of every reference, related or mislabelled.
    tol : float
        Bound on the log-likelihood still to be gained, per called allele.
    max_iter : int
        Steps of a sample's solver, and rounds of the joint fit.
    n_sweeps : int
        Sweeps that the Gibbs sampler averages.
    chromosomes, positions : array-like of shape (n_snps,), optional
        The map of a plain array, in base pairs. Intervals use it to keep linked SNPs together;
        without any map they take the columns to be in the genome's order.
    random_state : int, RandomState or None
        Seeds the held-out crosses and the Gibbs sampler.
    n_jobs : int, optional
        Threads; by default all.

    Attributes
    ----------
    classes_ : ndarray of shape (n_populations,)
    frequencies_ : ndarray of shape (n_populations, n_snps)
        Of the counted allele, for the populations that have references.
    transduction_ : ndarray of shape (n_samples, n_populations)
        The shares of the samples given to `fit`: as labelled, or else as jointly estimated.
    n_iter_ : int
        Rounds of the joint fit; 1 if every sample is labelled.
    n_components_ : int
    log_likelihood_ : float
    held_out_errors_ : pandas.Series or None
        Without ``y`` only: the number of populations, the maximum that was reached, and each
        candidate number's negative log-likelihood per held-out allele.
    expected_error_ : float
        The mean misassigned share of crosses bred from held-out families; NaN if there were none.
    expected_errors_ : dict
        That error in purebreds, recent crosses and old mixtures separately.
    ignored_references_ : ndarray of int
        The rows of X that were left out as mislabelled.

    References
    ----------
    .. [1] Alexander, Novembre and Lange (2009), Genome Research 19, 1655-1664.
    .. [2] Tang, Peng, Wang and Risch (2005), Genetic Epidemiology 28, 289-301.
    .. [3] Pritchard, Stephens and Donnelly (2000), Genetics 155, 945-959.

    Examples
    --------
    >>> X = np.repeat([[0, 0, 2, 2], [2, 2, 0, 0]], 5, axis=0)
    >>> model = Admixture().fit(X, ["pug"] * 5 + ["collie"] * 5)
    >>> model.predict([[1, 1, 1, 1]]).round(2)
    array([[0.5, 0.5]])
    """

    _parameter_constraints = {
        **FindsPopulations._parameter_constraints,
        "solver": [StrOptions({"newton", "em", "gibbs"})],
        "shrinkage": ["boolean"],
        "tol": [POSITIVE],
        "max_iter": [COUNT],
        "n_sweeps": [COUNT],
    }
    _streams = True
    _takes_likelihoods = True
    _fits_likelihoods = True
    validation_: Validation
    chips_: Chips | None

    def __init__(
        self,
        n_components: Any = "auto",
        *,
        n_init: int = 3,
        solver: str = "newton",
        shrinkage: bool = True,
        tol: float = TOL,
        max_iter: int = MAX_ITER,
        n_sweeps: int = 1000,
        chromosomes: Any = None,
        positions: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_init = n_init
        self.solver = solver
        self.shrinkage = shrinkage
        self.tol = tol
        self.max_iter = max_iter
        self.n_sweeps = n_sweeps
        self.chromosomes = chromosomes
        self.positions = positions
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, *, groups: Any = None) -> Self:
        """Learn from a reference panel, or from its allele frequencies.

        Parameters
        ----------
        X : Genotypes, array-like of shape (n_samples, n_snps), or AlleleFrequencies
            NaN and masked entries are missing calls.
        y : array-like of shape (n_samples,) or (n_samples, n_populations), optional
            Each sample's population, or its shares. ``None`` or a row of NaN is unlabelled.
            Frequencies take none. Without it, genotypes are clustered.
        groups : array-like of shape (n_samples,), optional
            Each sample's family. By default families are found from X.
        """
        if isinstance(X, AlleleFrequencies):
            return self._fit_frequencies(X, y, self.shrinkage)
        return super().fit(X, y, groups=groups)

    @property
    def expected_error_(self) -> float:
        """The mean error of the held-out crosses."""
        return float(np.mean(self.validation_.errors)) if len(self.validation_.errors) else np.nan

    @property
    def expected_errors_(self) -> dict[str, float]:
        """The mean error of held-out purebreds, recent crosses and old mixtures."""
        return self.validation_.expected_errors

    def summary(self) -> str:
        """Say what error to expect."""
        check_is_fitted(self)
        if hasattr(self, "n_components_"):
            return "The populations were found without labels, so the error to expect is unknown."
        if not self.expected_errors_:
            return "With frequencies alone, or too few purebreds, the error to expect is unknown."
        kinds = ", ".join(f"{error:.1%} in {kind}" for kind, error in self.expected_errors_.items())
        return (
            f"Expect about {self.expected_error_:.1%} of a genome to be misassigned, as in crosses "
            f"bred from held-out families: {kinds}."
        )

    @property
    def _drops_mislabelled(self) -> bool:  # type: ignore[override]
        return self.shrinkage

    def _fit_unlabelled(self, X: Matrix, groups: Any) -> None:
        super()._fit_unlabelled(X, groups)
        self.chips_ = None
        self.validation_ = Validation.untested(0.0)

    def _fit_panel(self, X: Matrix, Y: np.ndarray, labelled: np.ndarray, groups: Any) -> None:
        super()._fit_panel(X, Y, labelled, groups)
        shares = Y.copy()
        if not labelled.all():
            kept = np.setdiff1d(np.flatnonzero(labelled), self.ignored_references_)
            named = None if groups is None else np.asarray(groups, object)[kept]
            weights = np.ones(len(Y))
            if self.shrinkage:
                weights[kept] = find_families(X.take(rows=kept), Y[kept], named).weights
                weights[self.ignored_references_] = 0
            shares[~labelled] = self._fit_jointly(X, Y, labelled, weights)
            if self.shrinkage:
                self.frequencies_ = allele_frequencies(X, shares, weights).mean
        self.transduction_ = self._widen(shares)

    def _fit_jointly(
        self, X: Matrix, Y: np.ndarray, labelled: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        unknown = X.take(rows=~labelled).load()
        needed = min_calls(X.shape[1])
        if len(poor := np.flatnonzero(~labelled)[unknown.effective_calls() < needed]):
            raise ValueError(
                f"Some unlabelled samples have too few calls: {describe_rows(X, poor)}. "
                f"At least {needed} are needed. Leave them out."
            )
        # The unlabelled samples supply the frequencies that a smaller chip lacks.
        self.chips_ = None
        # Use unshrunk counts. The joint maximum already allows for noisy frequencies, and a prior
        # would do so twice.
        kept = labelled & (weights > 0)
        counts = allele_frequencies(X.take(rows=kept), Y[kept], weights[kept], shrinkage=False)
        self.frequencies_, self.n_iter_ = joint_frequencies(
            unknown, counts, max_iter=self.max_iter, n_jobs=self.n_jobs
        )
        return np.concatenate(list(unknown.map_rows(self._predict)))

    def _fit(self, X: Matrix, Y: np.ndarray, families: Families) -> None:
        self.seed_ = model_seed(self.random_state)
        rng = np.random.default_rng(self.seed_)
        self.chips_ = find_chips(X, Y) if self.shrinkage else None
        shared = None if self.chips_ is None else self.chips_.shared
        self.frequencies_, self.validation_ = fit_admixture(
            X, Y, families, self.map_, shared, self.shrinkage, rng, self.n_jobs
        )
        self.n_iter_ = 1

    def _fit_table(self, panel: PublishedPanel, means: Matrix) -> None:
        self.seed_ = model_seed(self.random_state)
        self.chips_ = find_chips(means, np.eye(means.shape[0])) if self.shrinkage else None
        self.frequencies_ = panel.frequencies
        self.validation_ = Validation.untested(0.0)
        self.n_iter_ = 1

    def _usable_calls(self, X: Matrix) -> np.ndarray:
        return super()._usable_calls(
            X if self.chips_ is None else X.take(columns=self.chips_.shared)
        )

    def _predict(self, X: Matrix) -> np.ndarray:
        return self._assess(X, None).shares

    def _assess(self, X: Matrix, level: float | None) -> Assessment:
        used, F, genetic_map = X, self.frequencies_, self.map_
        if self.chips_ is not None:
            shared = self.chips_.shared
            used = X.take(columns=shared)
            F = F.compress(shared, axis=1)
            genetic_map = genetic_map.take(shared)
        shares = best = self._maximise(used, F)
        if self.solver == "gibbs":
            seeds = [Sample(calls).seed(self.seed_) for calls in np.ascontiguousarray(used.calls())]
            shares = posterior_shares(used, F, best, seeds, self.n_sweeps, self.n_jobs)
        elif self.chips_ is not None:
            shares = self.chips_.refined(X, self.frequencies_, best, self._maximise)
        if level is None:
            return Assessment(shares)
        ends = admixture_intervals(used, F, best, genetic_map, level, self.n_jobs)
        low, high = widened(np.array([best, *ends]), self.validation_, level)
        return Assessment(shares, np.minimum(low, shares), np.maximum(high, shares))

    def _maximise(self, X: Matrix, F: np.ndarray) -> np.ndarray:
        solve = em if self.solver == "em" else newton
        return admixture_shares(
            X, F, solve=solve, tol=self.tol, max_iter=self.max_iter, n_jobs=self.n_jobs
        )
