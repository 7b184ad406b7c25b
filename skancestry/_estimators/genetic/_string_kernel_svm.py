"""Ancestry from support vector machines on windows of haplotypes, and a smoother."""

from __future__ import annotations

from typing import Any

import numpy as np

from skancestry._estimators._constraints import AUTO, POSITIVE
from skancestry._estimators.genetic._posterior import Reader
from skancestry._estimators.genetic._tiled import TiledEstimator
from skancestry._solvers.decoders._posterior import Posterior
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._sample import Sample
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.windows._references import cut_panel
from skancestry._solvers.windows._string_kernel import WindowMachines


class StringKernelSVM(TiledEstimator):
    """Support vector machines label each window of a haplotype, and an HMM smooths the labels.

    The kernel counts the intervals on which two haplotypes agree. One machine for each pair of
    populations votes on a window's label. The smoother's state is the two haplotypes'
    ancestries, whose phase may flip, and it expects neighbouring windows to repeat an error.
    References and queries without phase are phased first.

    23andMe holds US patent 11,521,708 on a pipeline of this kind: see :doc:`/windows`.

    Parameters
    ----------
    window_size : float or "auto", default="auto"
        In cM. By default about 100 SNPs, and at most 10 cM.
    C : float or "auto", default="auto"
        The cost of a violated margin. By default, the best for held-out references.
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
    C_ : float

    References
    ----------
    After Do and others (2012), and Durand and others (2014). There is no isotonic
    recalibration of the posteriors, and no hierarchy of populations.

    Examples
    --------
    >>> from skancestry import StringKernelSVM
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 8, 300, n_chromosomes=3, fst=0.3)
    >>> model = StringKernelSVM().fit(panel, panel.labels)
    >>> model.predict_local(panel[:1]).tracts["population"].nunique()
    1
    """

    _parameter_constraints = {
        **TiledEstimator._parameter_constraints,
        "window_size": [AUTO, POSITIVE],
        "C": [AUTO, POSITIVE],
    }
    _phases_references = True
    _phases_queries = True
    _needs_whole_references = True

    def __init__(
        self,
        *,
        window_size: float | str = "auto",
        C: float | str = "auto",
        chromosomes: Any = None,
        positions: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.window_size = window_size
        self.C = C
        self.chromosomes = chromosomes
        self.positions = positions
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def C_(self) -> float:
        """The cost that was used."""
        return self.model_.C

    def _fit_model(self, panel: Panel, rng: np.random.Generator) -> WindowMachines:
        references, folds = cut_panel(panel, np.ones(panel.X.shape[1], bool), rng)
        C = None if self.C == "auto" else float(self.C)
        return WindowMachines.fit(references, folds, panel.windows.gaps, C, self.n_jobs)

    def _model_reader(self, model: WindowMachines, windows: Windows) -> Reader:
        def read(sample: Sample, _: int) -> Posterior:
            assert sample.haplotypes is not None
            states, copies = model.smoother.posteriors(
                model.labels(sample.haplotypes), windows.gaps
            )
            return self._posterior(copies, states, windows)

        return read
