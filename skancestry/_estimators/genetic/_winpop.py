"""Ancestry by the vote of windows that may each hold a breakpoint."""

from __future__ import annotations

from typing import Any

from skancestry._estimators.genetic._lamp import VoteEstimator
from skancestry._solvers.decoders._vote import Ballots
from skancestry._solvers.windows._lamp import LampFit
from skancestry._solvers.windows._winpop import separations, winpop_ballots


class WinPop(VoteEstimator):
    """Overlapping windows vote as in `Lamp`, but one copy may change ancestry inside each.

    A window votes for its likeliest pair, or for two pairs that share a population, on
    either side of its likeliest breakpoint. It starts at `Lamp`'s length, and grows
    where the sample's populations are alike, while a second change stays unlikely.
    The posteriors of `predict_local` are shares of the vote. Phase is not used.

    Parameters
    ----------
    window_length : float or "auto", default="auto"
        The starting length in cM. By default, `Lamp`'s for each sample.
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
    After B. Pasaniuc, S. Sankararaman, G. Kimmel and E. Halperin, *Bioinformatics* 25,
    i213 (2009). Breakpoints lie between tiles, and the rule of growth is our own.

    Examples
    --------
    >>> from skancestry import WinPop
    >>> from skancestry.datasets import make_panel
    >>> panel = make_panel(3, 8, 300, n_chromosomes=3, fst=0.3)
    >>> WinPop().fit(panel, panel.labels).predict_local(panel[:1]).tracts["population"].nunique()
    1
    """

    def _ballots(self, lamp: LampFit, scores: Any) -> Ballots:
        calls, frequencies, bounds = scores.read
        return winpop_ballots(lamp, separations(calls, frequencies, bounds, lamp.shares))
