"""Ancestry from the haplotypes of neighbouring pairs of SNPs."""

from __future__ import annotations

import numpy as np

from skancestry._estimators.genetic._site_chain import SiteChainEstimator
from skancestry._solvers.chains._allele_pairs import AllelePairs, saber_moves
from skancestry._solvers.chains._decoding import Pass
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.hmm._site_chain import AncestryMoves


class AllelePairEstimator(SiteChainEstimator):
    """Base class of the chains whose state within a population is the previous SNP's allele."""

    _n_passes = 3

    def _fit_chains(self, panel: Panel, rng: np.random.Generator) -> AllelePairs:
        return AllelePairs.fit(panel, self.n_jobs)

    def _pass(
        self, chains: AllelePairs, candidates: np.ndarray, sample: Sample, windows: Windows
    ) -> Pass:
        return super()._pass(
            [chains.chain(candidates)], np.arange(len(candidates)), sample, windows
        )


class Saber(AllelePairEstimator):
    """A Markov chain of alleles within each ancestry, and a time of mixing for each population.

    With shares ``q`` and times ``t`` in generations, ancestry changes along a chromosome at::

        rate(k -> l) = t_k q_l t_l / sum(q t)   per Morgan

    Where two neighbouring SNPs have one ancestry, the second allele is drawn given the first.
    Neither references nor queries need phase, and it is used where they have it.

    Parameters
    ----------
    generations : float or "auto", default="auto"
        Since the populations mixed. By default, each one's time is fitted to each sample.
    chromosomes, positions : array-like of shape (n_snps,), optional
        The map, in base pairs, for X without one.
    random_state : int, RandomState or None, default=0
        Seeds the choice of held-out references, and their crosses.
    n_jobs : int, optional
        Threads; by default all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_populations,)
        The populations, in the order of the columns of `predict`.
    expected_errors_ : dict
        The mean error of held-out purebreds, recent crosses and old mixtures.
    damping_ : float
        The factor on fitted generations that best suits held-out crosses; 1 on given ones.

    References
    ----------
    After Tang and others (2006). The times are matched to how often the posterior's tracts
    end, where the paper maximises the likelihood.

    Examples
    --------
    >>> from skancestry import Saber
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 8, 300, n_chromosomes=3, fst=0.3)
    >>> int(Saber().fit(panel, panel.labels).predict(panel[:1]).argmax())
    0
    """

    _has_own_times = True

    def _moves(self, gaps: np.ndarray, times: np.ndarray, shares: np.ndarray) -> AncestryMoves:
        return saber_moves(gaps, times, shares)


class Switch(AllelePairEstimator):
    """A Markov chain of alleles that every recombination breaks, even within one ancestry.

    With ``w`` the chance of a recombination since the populations mixed, shares ``q``, allele
    frequencies ``f`` and two-SNP haplotype frequencies ``P``::

        P(l, x | k, x') = (1 - w) [k = l] P_l(x | x') + w q_l f_l(x)

    Neither references nor queries need phase, and it is used where they have it.

    Parameters
    ----------
    generations : float or "auto", default="auto"
        Since the populations mixed. By default, fitted to each sample.
    chromosomes, positions : array-like of shape (n_snps,), optional
        The map, in base pairs, for X without one.
    random_state : int, RandomState or None, default=0
        Seeds the choice of held-out references, and their crosses.
    n_jobs : int, optional
        Threads; by default all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_populations,)
        The populations, in the order of the columns of `predict`.
    expected_errors_ : dict
        The mean error of held-out purebreds, recent crosses and old mixtures.
    damping_ : float
        The factor on fitted generations that best suits held-out crosses; 1 on given ones.

    References
    ----------
    After Sankararaman and others (2008). The frequencies come from the references, where the
    paper estimates them from the mixed samples by EM. Recombinations are summed out.

    Examples
    --------
    >>> from skancestry import Switch
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 8, 300, n_chromosomes=3, fst=0.3)
    >>> int(Switch().fit(panel, panel.labels).predict(panel[:1]).argmax())
    0
    """
