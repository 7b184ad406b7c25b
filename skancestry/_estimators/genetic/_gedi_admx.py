"""Ancestry by the accuracy with which founder HMMs impute each genotype."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np

from skancestry._estimators._constraints import AUTO
from skancestry._estimators._sklearn import Interval
from skancestry._estimators.genetic._lamp import VoteEstimator
from skancestry._solvers.decoders._vote import Ballots
from skancestry._solvers.founders._founder_hmm import MAX_FOUNDERS, FounderHMMs
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.windows._imputation import (
    SIZES,
    ImputationModel,
    imputation_ballots,
    segment_bounds,
)
from skancestry._solvers.windows._lamp import LampFit

# At most this many populations are tried, since each pair of them costs a pass over the genome.
_MAX_POPULATIONS = 12
# Beyond the first two, a population is tried only if LAMP gives it this share.
_MIN_SHARE = 0.005


class GEDIADMX(VoteEstimator):
    """Mask each genotype, impute it under every pair of populations, and see which does best.

    Each population has an HMM of a few founder haplotypes. The product of two gives the
    probability of each genotype given all the others. Around each place, windows of five
    sizes vote for the pair with the highest mean probability, and weigh as much as that mean.
    The posteriors of `predict_local` are shares of the vote.

    References without phase are phased in `fit`. The queries' phase is not used.

    Parameters
    ----------
    n_founders : int or "auto", default="auto"
        The states of each population's HMM, up to 16. By default the square root of the median
        population's number of haplotypes, which gives one haplotype per transition at a SNP.
    window_length : float or "auto", default="auto"
        The middle size in cM. By default, `Lamp`'s for each sample.
    max_r2 : float, default=0.1
        As in `Lamp`, which finds the populations to try. The HMMs read every SNP.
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
    n_founders_ : int

    References
    ----------
    After B. Pasaniuc, J. Kennedy and I. Mandoiu, "Imputation-based local ancestry
    inference in admixed populations" (2009). The sizes follow the sample, and are not fixed.

    Examples
    --------
    >>> from skancestry import GEDIADMX
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 8, 300, n_chromosomes=3, fst=0.3)
    >>> GEDIADMX().fit(panel, panel.labels).predict_local(panel[:1]).tracts["population"].nunique()
    1
    """

    _parameter_constraints = {
        **VoteEstimator._parameter_constraints,
        "n_founders": [AUTO, Interval(Integral, 1, MAX_FOUNDERS, closed="both")],
    }
    _phases_references = True

    def __init__(
        self,
        *,
        n_founders: int | str = "auto",
        window_length: float | str = "auto",
        max_r2: float = 0.1,
        chromosomes: Any = None,
        positions: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_founders = n_founders
        self.window_length = window_length
        self.max_r2 = max_r2
        self.chromosomes = chromosomes
        self.positions = positions
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def n_founders_(self) -> int:
        """The number of founders that was used."""
        return self.model_.scorer.hmms.codes.shape[2]

    def _fit_scorer(self, panel: Panel, rng: np.random.Generator) -> ImputationModel:
        haplotypes = [panel.haplotypes(k) for k in range(len(panel.members))]
        bounds = segment_bounds(panel.windows)
        supported = min(np.median([len(each) for each in haplotypes]) ** 0.5, MAX_FOUNDERS)
        n_founders = int(np.ceil(supported) if self.n_founders == "auto" else self.n_founders)
        hmms = FounderHMMs.fit(haplotypes, bounds, n_founders, rng, self.n_jobs)
        return ImputationModel(hmms, super()._fit_scorer(panel, rng))

    def _ballots(self, lamp: LampFit, scores: Any) -> Ballots:
        count = np.clip(np.count_nonzero(lamp.shares >= _MIN_SHARE), 2, _MAX_POPULATIONS)
        tried = np.argsort(-lamp.shares)[:count]
        pairs = tried[np.column_stack(np.triu_indices(len(tried)))]
        return imputation_ballots(scores, pairs, lamp.scores.tiles, lamp.length * SIZES)
