"""What the methods that learn a chain of each population's haplotypes share."""

from __future__ import annotations

import numpy as np

from skancestry._estimators.genetic._site_chain import SiteChainEstimator
from skancestry._kernels import Matrix, require_memory
from skancestry._solvers.chains._decoding import snp_gaps
from skancestry._solvers.founders._pieces import frequency_chain
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.hmm._site_chain import SiteChain
from skancestry._solvers.panel._families import Families

# The chains are in memory this many times at the peak: while they are joined, both the parts and
# the whole are held.
_COPIES = 2


class LearnedChainEstimator(SiteChainEstimator):
    """Base class of the learned chains. A subclass implements `_learn` and `_bytes_per_snp`."""

    _phases_references = True

    def _learn(self, panel: Panel, gaps: np.ndarray, rng: np.random.Generator) -> list[SiteChain]:
        """Learn the chains. `gaps` are the cM before each SNP, infinite at a chromosome's start."""
        raise NotImplementedError

    def _bytes_per_snp(self, n_haplotypes: np.ndarray) -> np.ndarray:
        """Estimate each population's bytes per SNP, from its number of haplotypes."""
        raise NotImplementedError

    def _fit(self, X: Matrix, Y: np.ndarray, families: Families) -> None:
        size = self._bytes_per_snp(2 * Y.sum(axis=0)).sum() * X.shape[1]
        require_memory(_COPIES * size, type(self).__name__, "Use fewer SNPs, or LinkageHMM.")
        super()._fit(X, Y, families)

    def _fit_chains(self, panel: Panel, rng: np.random.Generator) -> list[SiteChain]:
        if not panel.windows.is_linked:
            return [frequency_chain(panel.frequencies)]
        return self._learn(panel, snp_gaps(panel.windows), rng)
