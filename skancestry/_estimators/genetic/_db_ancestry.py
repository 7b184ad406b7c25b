"""The pedigree model: Metropolis-Hastings over the populations of eight great-grandparents."""

from __future__ import annotations

import warnings
from collections.abc import Collection
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skancestry._estimators._assessment import Assessment
from skancestry._estimators._constraints import AUTO, COUNT
from skancestry._estimators._inputs import describe_rows
from skancestry._estimators._sklearn import Interval, StrOptions
from skancestry._estimators.genetic._posterior import PosteriorEstimator, Reader
from skancestry._kernels import Matrix
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._windows import Windows, is_mostly_mapped
from skancestry._solvers.linkage.sampler._search import Effort
from skancestry._solvers.linkage.summaries._pedigrees import PedigreePosterior
from skancestry._solvers.panel._families import Families
from skancestry._solvers.panel._purebreds import PUREBRED_SHARE, is_purebred
from skancestry._solvers.scorers._block_windows import block_windows
from skancestry._solvers.tuning._pedigree import fit_pedigree_model
from skancestry._solvers.tuning._pedigree_reader import PedigreeReader
from skancestry._wording import some_of

_AUTO_LENGTHS = [4000 << n_doublings for n_doublings in range(7)]
_N_GENOMES = 400
# With fewer windows than this the posterior is wide and a step is cheap, so chains run longer.
_FEW_WINDOWS = 200


class DBAncestry(PosteriorEstimator):
    """Sample the populations of the eight great-grandparents, from haplotype frequencies.

    For the great-grandparents' populations ``l`` and a block's genotype ``g``::

        P(g | l) = 1/16 sum over i in 1..4, j in 5..8 of T(l_i, l_j)
        T(a, b)  = sum over haplotypes h + h' = g of f_a(h) f_b(h')

    Along a chromosome, recombination moves ``i`` and ``j`` from block to block.
    `predict` gives the shares that the sample inherited, and
    `predict_pedigree` its family trees. Where the data ask for it, the shares come
    from a free mixture of any age instead.

    Haplotypes are counted in the purebred references, those with 95% or more of
    one population. Other rows inform the allele frequencies only, with a warning.
    If some population has no purebreds, all are judged by allele frequencies.
    For a sample with few of a dense panel's SNPs, haplotypes are counted anew, so the
    model of such a panel holds stretches of up to 64 references a population.

    Parameters
    ----------
    prior : {"trees", "uniform"}, default="trees"
        Equal probability for each of the 11 trees, or for every assignment of
        populations to great-grandparents. The second underestimates large shares,
        and allows no older mixture.
    proposal : {"likely", "uniform", "similar"}, default="likely"
        Where a new population is drawn from: those that fit the sample, all alike,
        or those close to the one that it replaces. The posterior is the same.
    n_iter : "auto" or int, default="auto"
        Iterations of each chain, after its warm-up. ``"auto"``
        lengthens the chains until R-hat is at most 1.05 and the effective size
        at least 200, up to 256,000 iterations.
    n_chains : int, default=4
        Chains for each sample.
    chromosomes, positions : array-like of shape (n_snps,), optional
        The map, in base pairs, for X without one. Unmapped SNPs count as unlinked.
    random_state : int, RandomState or None, default=0
        Seeds each sample's chains, together with its calls.
    n_jobs : int, optional
        Threads; by default all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_populations,)
        The populations, in the order of the columns of `predict`.
    model_ : PedigreeModel
        The haplotype counts, with the smoothing, ``resemblance`` and ``power``
        learned from held-out families.
    expected_errors_ : dict
        The mean misassigned share in their ``"purebreds"``, ``"recent crosses"`` and
        ``"old mixtures"``.

    References
    ----------
    O. Doehring, *Identification of breed contributions in crossbred dogs*, UCL, 2015.

    Examples
    --------
    >>> from skancestry import DBAncestry
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 20, 300)
    >>> model = DBAncestry().fit(panel, panel.labels)
    >>> model.predict_pedigree(panel[:1])[0].pedigrees[0].tree
    'AAAAAAAA'
    """

    _parameter_constraints = {
        **PosteriorEstimator._parameter_constraints,
        "prior": [StrOptions({"trees", "uniform"})],
        "proposal": [StrOptions({"likely", "uniform", "similar"})],
        "n_iter": [AUTO, Interval(Integral, 10, None, closed="left")],
        "n_chains": [COUNT],
    }

    def __init__(
        self,
        *,
        prior: str = "trees",
        proposal: str = "likely",
        n_iter: int | str = "auto",
        n_chains: int = 4,
        chromosomes: Any = None,
        positions: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.prior = prior
        self.proposal = proposal
        self.n_iter = n_iter
        self.n_chains = n_chains
        self.chromosomes = chromosomes
        self.positions = positions
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict_pedigree(self, X: Any, level: float = 0.95) -> list[PedigreePosterior]:
        """Find each sample's family trees.

        Parameters
        ----------
        X : Genotypes or array-like of shape (n_samples, n_snps)
            The samples.
        level : float, default=0.95
            The probability inside each credible interval.

        Returns
        -------
        list of PedigreePosterior
            The trees, pedigrees, ancestors and diagnostics of each sample.
        """
        return self.assess(X, level, ["pedigrees"]).pedigrees or []

    def predict(self, X: Any) -> np.ndarray:
        """Estimate the realised shares: simplex rows, with a column for each of ``classes_``."""
        return self.assess(X, None, ["pedigrees"]).shares

    def assess(
        self, X: Any, level: float | None = 0.95, outputs: Collection[str] | None = None
    ) -> Assessment:
        """Shares, intervals, flags and family trees, from one run of the chains."""
        if outputs is not None and "likeliest_tree" in outputs:
            outputs = [*outputs, "pedigrees"]  # They tell whether its chains converged.
        found = super().assess(X, level, outputs)
        if len(rows := np.flatnonzero([not each.converged for each in found.pedigrees or []])):
            warnings.warn(
                f"The chains of some samples did not converge: {describe_rows(X, rows)}. Their "
                "probabilities are rough. Set a larger n_iter.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return found

    def _fit_references(
        self, X: Matrix, Y: np.ndarray, families: Families, rng: np.random.Generator
    ) -> None:
        if lacking := self._fitted_classes[Y.max(axis=0) < PUREBRED_SHARE].tolist():
            warnings.warn(
                f"No reference has {PUREBRED_SHARE:.0%} or more of {some_of(lacking)}, so all "
                "populations are judged by allele frequencies, without haplotypes. Purebreds of "
                "each would lower the error.",
                stacklevel=5,
            )
        elif n_mixed := np.count_nonzero(~is_purebred(Y)):
            warnings.warn(
                f"{n_mixed} of {len(Y)} references have less than {PUREBRED_SHARE:.0%} of any one "
                "population. They inform the allele frequencies, but not the haplotypes.",
                stacklevel=5,
            )
        every_snp = Windows.in_file_order(X.shape[1], 1).only(self.shared_snps_)
        panel = Panel.along(every_snp, X, Y, families, self.map_)
        model, self.validation_ = fit_pedigree_model(panel, rng, self.n_jobs)
        counts = replace(model.haplotypes, snps=every_snp.snps[model.haplotypes.snps])
        self.model_ = replace(model, haplotypes=counts)

    def _windows(self) -> Windows:
        return block_windows(self.model_.haplotypes, self.map_)

    def _reader(self, windows: Windows) -> Reader:
        lengths = _AUTO_LENGTHS if self.n_iter == "auto" else [int(self.n_iter)]
        is_cheap = is_mostly_mapped(self.map_) and len(windows.gaps) < _FEW_WINDOWS
        length = lengths[0] * 2 if is_cheap else lengths[0] // 2
        effort = Effort.fixed(length, self.n_chains, _N_GENOMES)
        return PedigreeReader(
            self.model_, self.map_, lengths, effort, self.n_jobs, self.prior, self.proposal
        )
