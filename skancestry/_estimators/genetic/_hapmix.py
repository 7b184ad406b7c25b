"""Ancestry from the reference haplotypes that a haplotype copies."""

from __future__ import annotations

import numpy as np

from skancestry._estimators.genetic._site_chain import SiteChainEstimator
from skancestry._solvers.chains._copying import CopyingModel
from skancestry._solvers.chains._decoding import Pass, SampleFit, as_copies, snp_gaps
from skancestry._solvers.chains._short_tracts import without_short_tracts
from skancestry._solvers.decoders._pairs import Copies
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._windows import Windows


class CopyingEstimator(SiteChainEstimator):
    """Base class of the copying models, whose state within an ancestry is a reference haplotype."""

    _phases_references = True
    _phases_queries = True
    _needs_whole_references = True
    _n_candidates = 12
    _n_passes = 3

    @property
    def rates_(self) -> np.ndarray:
        """Each ancestry's changes of donor per cM."""
        return self.model_.chains.rates

    def _pass(
        self, chains: CopyingModel, candidates: np.ndarray, sample: Sample, windows: Windows
    ) -> Pass:
        gaps = snp_gaps(windows)
        sites = windows.middles
        haplotypes = sample.haplotypes
        assert haplotypes is not None

        def run(kept: np.ndarray, shares: np.ndarray, times: np.ndarray) -> Copies:
            chain = chains.chain(candidates[kept], gaps)
            moves = chains.moves(candidates[kept], gaps, times[0], shares)
            found = np.array([chain.posteriors(moves, each, sites)[1] for each in haplotypes])
            return as_copies(found, is_phased=True)

        return run


class Hapmix(CopyingEstimator):
    """Each ancestry copies reference haplotypes, mostly but not only its own population's.

    A state is an ancestry ``k`` and a donor. A recombination since the populations mixed draws
    both anew. Otherwise the donor changes ``rates_[k]`` times per cM, to one of the ``n_l``
    haplotypes of population ``l`` with chance::

        sources_[k, l] / n_l

    References and queries without phase are phased first. Only purebred references are used.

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
    rates_ : ndarray of shape (n_populations,)
        All equal: the geometric mean of the populations' likeliest rates, for references that
        cannot copy their own family.
    sources_ : ndarray of shape (n_populations, n_populations)
        How much those references copy from each population.

    References
    ----------
    After Price and others (2009), whose model this is for two populations, with FLARE's matrix
    of sources for more. Rates and sources are learned, and genotypes are phased where the paper
    sums over their phases.

    Examples
    --------
    >>> from skancestry import Hapmix
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 8, 300, n_chromosomes=3, fst=0.3)
    >>> int(Hapmix().fit(panel, panel.labels).predict(panel[:1]).argmax())
    0
    """

    @property
    def sources_(self) -> np.ndarray:
        """How much each ancestry (row) copies from each population."""
        return self.model_.chains.sources

    def _fit_chains(self, panel: Panel, rng: np.random.Generator) -> CopyingModel:
        return CopyingModel.fit(panel, rng, self.n_jobs, learns_sources=True)


class Hapaa(CopyingEstimator):
    """Each ancestry copies its own references, whose phase may be wrong.

    A state is one haplotype of a reference. A path stays on it, crosses to the same animal's
    other haplotype, or leaves for any haplotype of its own or another population. Tracts too
    short for the generations of mixing then go to their neighbours; the posteriors keep them.

    References and queries without phase are phased first. Only purebred references are used.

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
    rates_ : ndarray of shape (n_populations,)
        The changes of donor per cM that best fit references that cannot copy their own family.
    crossing_rate_ : float
        The rate per cM of switching to a donor's other haplotype, fitted in the same way.

    References
    ----------
    After Sundquist and others (2008). The moves between populations are fitted to each sample,
    where the paper trains them on simulated mixtures, and a query's phase is not repaired.

    Examples
    --------
    >>> from skancestry import Hapaa
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 8, 300, n_chromosomes=3, fst=0.3)
    >>> int(Hapaa().fit(panel, panel.labels).predict(panel[:1]).argmax())
    0
    """

    @property
    def crossing_rate_(self) -> float:
        """The rate per cM of switching to a donor's other haplotype."""
        return self.model_.chains.crossing_rate

    def _fit_chains(self, panel: Panel, rng: np.random.Generator) -> CopyingModel:
        return CopyingModel.fit(panel, rng, self.n_jobs, learns_crossings=True)

    def _call(self, fit: SampleFit, windows: Windows) -> Copies:
        paths = [
            without_short_tracts(path, windows.gaps, fit.times[0]) for path in fit.copies.paths
        ]
        return fit.copies._replace(paths=np.array(paths))
