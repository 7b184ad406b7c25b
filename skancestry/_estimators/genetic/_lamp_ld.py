"""Ancestry from a small HMM of each population's haplotypes in each segment."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np

from skancestry._estimators._constraints import AUTO, POSITIVE
from skancestry._estimators._sklearn import Interval
from skancestry._estimators.genetic._windowed import WindowEstimator
from skancestry._solvers.decoders._chain import decode_chain
from skancestry._solvers.decoders._pairs import Copies
from skancestry._solvers.founders._founder_hmm import MAX_FOUNDERS
from skancestry._solvers.founders._lamp_ld import SegmentScorer, SegmentScores
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._scores import WindowScores
from skancestry._solvers.genome._windows import Windows

# An HMM's window is divided into this many parts, between which a breakpoint can lie. By default a
# part has about six SNPs.
_PARTS = 8


class LampLD(WindowEstimator):
    """Score each window by small HMMs of founder haplotypes, and then place the breakpoints.

    Each population and window has an HMM of a few founders, with its own moves and alleles at
    every SNP, trained by Baum-Welch. The product of two gives the likelihood of unphased
    genotypes. A chain over the windows chooses the ancestry. A second set of HMMs, shifted by half
    a window, then moves each breakpoint to an eighth of a window.

    References without phase are phased in `fit`. Queries need no phase, and it is used where
    they have it.

    Parameters
    ----------
    n_founders : int, default=8
        The states of each HMM, up to 16.
    window_size : float or "auto", default="auto"
        In cM. By default, the length of about 50 SNPs.
    chromosomes, positions : array-like of shape (n_snps,), optional
        The map, in base pairs, for X without one.
    random_state : int, RandomState or None, default=0
        Seeds the HMMs, the phasing, and the choice of held-out references and their crosses.
    n_jobs : int, optional
        Threads; by default all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_populations,)
        The populations, in the order of the columns of `predict`.
    expected_errors_ : dict
        The mean error of held-out purebreds, recent crosses and old mixtures.
    window_size_ : float
        The length in cM of the windows of `predict_local`, an eighth of an HMM's; NaN without
        a map.

    References
    ----------
    After Y. Baran and others, *Bioinformatics* 28, 1359 (2012). The chain gives posteriors in
    place of the likeliest path, and a breakpoint goes to the median of its posterior.

    Examples
    --------
    >>> from skancestry import LampLD
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 8, 300, n_chromosomes=3, fst=0.3)
    >>> int(LampLD().fit(panel, panel.labels).predict(panel[:1]).argmax())
    0
    """

    _parameter_constraints = {
        **WindowEstimator._parameter_constraints,
        "n_founders": [Interval(Integral, 1, MAX_FOUNDERS, closed="both")],
        "window_size": [AUTO, POSITIVE],
    }
    _phases_references = True
    _snps_per_window = 50
    # The shortlist is short, since each pair of candidates costs a pass over the genome.
    _n_candidates = 10

    def __init__(
        self,
        *,
        n_founders: int = 8,
        window_size: float | str = "auto",
        chromosomes: Any = None,
        positions: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_founders = n_founders
        self.window_size = window_size
        self.chromosomes = chromosomes
        self.positions = positions
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _window_size(self) -> float:
        return super()._window_size() / _PARTS

    def _fit_scorer(self, panel: Panel, rng: np.random.Generator) -> SegmentScorer:
        return SegmentScorer.fit(
            panel, _PARTS * self.window_size_, self.n_founders, rng, self.n_jobs
        )

    def _decode(self, scores: WindowScores, shares: np.ndarray, windows: Windows) -> Copies:
        assert isinstance(scores, SegmentScores)
        return Copies(*scores.refine(*decode_chain(scores, scores.gaps, shares)))
