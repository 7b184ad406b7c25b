"""Ancestry from the principal components of each window of haplotypes."""

from __future__ import annotations

import numpy as np

from skancestry._estimators.genetic._multimix import GaussianEstimator
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.windows._gaussian import GaussianWindows, orthonormal
from skancestry._solvers.windows._loadings import window_loadings
from skancestry._solvers.windows._pruning import unlinked_snps
from skancestry._solvers.windows._references import cut_panel
from skancestry._solvers.windows._tiles import Tiles

# SNPs with a rarer minor allele are left out, since standardising would magnify them.
_MIN_FREQUENCY = 0.01
# SNPs are pruned to this r², since tighter LD would shape the components.
_MAX_R2 = 0.8


class PCAdmix(GaussianEstimator):
    """A window's part of the principal components' scores is normal in each population.

    After rare and tightly linked SNPs are pruned, each chromosome's standardised haplotypes
    give one component fewer than there are populations. A window's scores are the sums of
    its alleles, weighted by their loadings. Their normal densities are the emissions of a
    stay-or-redraw chain. Missing calls are left out of the references' scores too.
    References and queries without phase are phased first.

    Parameters
    ----------
    window_size : float or "auto", default="auto"
        In cM. By default about 20 SNPs, and at most 10 cM.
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
    After A. Brisbin and others, *Human Biology* 84, 343 (2012). The chain's shares and
    generations are fitted to each sample, and it allows for errors of phase.

    Examples
    --------
    >>> from skancestry import PCAdmix
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 8, 300, n_chromosomes=3, fst=0.3)
    >>> PCAdmix().fit(panel, panel.labels).predict_local(panel[:1]).tracts["population"].nunique()
    1
    """

    _snps_per_window = 20

    def _fit_scorer(self, panel: Panel, rng: np.random.Generator) -> GaussianWindows:
        windows = panel.windows
        overall = panel.X.column_moments()[1] / 2
        is_kept = unlinked_snps(panel.X, panel.Y, panel.genetic_map, _MAX_R2)
        is_kept &= np.minimum(overall, 1 - overall) >= _MIN_FREQUENCY
        references, folds = cut_panel(panel, is_kept, rng)
        edges = Tiles(windows.gaps).edges if windows.is_linked else np.array([0, len(windows.gaps)])
        loadings = window_loadings(
            references, edges, len(panel.members) - 1, int(rng.integers(2**31))
        )
        return GaussianWindows(references, orthonormal(loadings)).tuned(
            folds, self._ridge, False, self.n_jobs
        )
