"""Ancestry by the vote of overlapping windows of allele frequencies."""

from __future__ import annotations

from typing import Any

import numpy as np

from skancestry._estimators._constraints import AUTO, FRACTION, POSITIVE
from skancestry._estimators.genetic._windowed import WindowEstimator
from skancestry._solvers.decoders._pairs import Copies
from skancestry._solvers.decoders._vote import Ballots, count_votes
from skancestry._solvers.genome._panel import Panel
from skancestry._solvers.genome._scores import WindowScores
from skancestry._solvers.genome._windows import Windows
from skancestry._solvers.windows._lamp import LampFit, PairWindows, PrunedFrequencies
from skancestry._solvers.windows._tiles import Tiles


class VoteEstimator(WindowEstimator):
    """Base class of the methods in which overlapping windows vote.

    A window is a run of the short tiles that `predict_local` reports. LAMP's fit gives a sample's
    shares and window length, from which a subclass casts its `_ballots`.
    """

    _parameter_constraints = {
        **WindowEstimator._parameter_constraints,
        "window_length": [AUTO, POSITIVE],
        "max_r2": [FRACTION],
    }
    # A tile holds about this many SNPs.
    _snps_per_window = 8
    # It is at least this many cM long, a fifth of the shortest window.
    _min_size = 0.5

    def __init__(
        self,
        *,
        window_length: float | str = "auto",
        max_r2: float = 0.1,
        chromosomes: Any = None,
        positions: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.window_length = window_length
        self.max_r2 = max_r2
        self.chromosomes = chromosomes
        self.positions = positions
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_scorer(self, panel: Panel, rng: np.random.Generator) -> Any:
        return PrunedFrequencies.fit(panel, self.max_r2)

    def _ballots(self, lamp: LampFit, scores: Any) -> Ballots:
        raise NotImplementedError

    def _decode(self, scores: WindowScores, shares: np.ndarray, windows: Windows) -> Copies:
        length = None if self.window_length == "auto" else float(self.window_length)
        lamp = PairWindows(scores.pairs(), Tiles(windows.gaps)).fit(shares, length)
        ballots = self._ballots(lamp, scores)
        return count_votes(ballots, len(windows.gaps), len(shares))


class Lamp(VoteEstimator):
    """Overlapping windows vote for the pair of populations that their genotypes fit best.

    With allele frequencies ``f`` and the sample's shares ``q``, a window votes for the
    unordered pair that maximises::

        log P(k, l | q) + sum over its SNPs of log P(genotype | f_k, f_l)

    Windows start a fifth of their length apart, and each place takes the majority.
    The posteriors of `predict_local` are shares of that vote. Phase is not used.

    Parameters
    ----------
    window_length : float or "auto", default="auto"
        In cM. By default, the likeliest for each sample.
    max_r2 : float, default=0.1
        SNPs are pruned to this r² within populations. 1 keeps them all.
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

    References
    ----------
    After Sankararaman and others, *American Journal of Human Genetics* 82, 290 (2008).
    Unlike that program it needs references, and fits the shares and the window length.

    Examples
    --------
    >>> from skancestry import Lamp
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 8, 300, n_chromosomes=3, fst=0.3)
    >>> Lamp().fit(panel, panel.labels).predict_local(panel[:1]).tracts["population"].nunique()
    1
    """

    def _ballots(self, lamp: LampFit, scores: Any) -> Ballots:
        return lamp.ballots()
