"""Learn where one ancestral level ends and the next begins."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import log_ndtr, logsumexp

from skancestry.metrics._levels import LEVELS, estimates_by_level

# Estimates are rounded to this many decimals before their density is estimated.
_DECIMALS = 3


class LevelDensity:
    """A Gaussian kernel density of one level's estimates, with Silverman's bandwidth.

    ``scipy.stats.gaussian_kde`` refuses estimates that are all equal, as those
    of absent populations often are, and has no logarithm of its tails.
    """

    def __init__(self, estimates: np.ndarray) -> None:
        # Rounding bounds the work, however many estimates there are.
        self.points, counts = np.unique(estimates.round(_DECIMALS), return_counts=True)
        self.weights = counts / counts.sum()
        self.bandwidth = max(1.06 * estimates.std() * estimates.size**-0.2, 2 * 10.0**-_DECIMALS)

    def _standardised(self, share: ArrayLike) -> np.ndarray:
        return np.subtract.outer(share, self.points) / self.bandwidth

    def density(self, share: ArrayLike) -> np.ndarray:
        """Return the density at each share."""
        kernels = np.exp(-(self._standardised(share) ** 2) / 2)
        return kernels @ self.weights / (self.bandwidth * np.sqrt(2 * np.pi))

    def log_below(self, share: ArrayLike) -> np.ndarray:
        """Return the logarithm of the mass below each share."""
        return logsumexp(log_ndtr(self._standardised(share)), b=self.weights, axis=-1)

    def log_above(self, share: ArrayLike) -> np.ndarray:
        """Return the logarithm of the mass above each share."""
        return logsumexp(log_ndtr(-self._standardised(share)), b=self.weights, axis=-1)


def _search(cost: Callable[[float], np.ndarray], low: float, high: float) -> float:
    options = {"xatol": 1e-7}
    return float(minimize_scalar(cost, bounds=(low, high), method="bounded", options=options).x)


def _equal_tails(lower: np.ndarray, upper: np.ndarray) -> float:
    # On the log scale the gap between the tails still has a slope where the two levels do not
    # overlap.
    low, high = LevelDensity(lower), LevelDensity(upper)
    return _search(lambda share: (low.log_above(share) - high.log_below(share)) ** 2, 0, 1)


def _crossing(lower: np.ndarray, upper: np.ndarray) -> float:
    # The densities cross wherever the sum of the tails is stationary: take its lowest point.
    low, high = LevelDensity(lower), LevelDensity(upper)

    def log_tails(share: ArrayLike) -> np.ndarray:
        return np.logaddexp(low.log_above(share), high.log_below(share))

    grid, step = np.linspace(0, 1, 201, retstep=True)
    best = grid[log_tails(grid).argmin()]
    return _search(log_tails, max(best - step, 0), min(best + step, 1))


def _between_quartiles(lower: np.ndarray, upper: np.ndarray) -> float:
    return float(np.percentile(lower, 75) + np.percentile(upper, 25)) / 2


_METHODS = {"tails": _equal_tails, "crossing": _crossing, "quantile": _between_quartiles}


def level_cutoffs(y_true: ArrayLike, y_pred: ArrayLike, *, method: str = "tails") -> np.ndarray:
    """Learn the cut-offs between the five ancestral levels from crosses of known pedigree.

    Parameters
    ----------
    y_true, y_pred : array-like
        As in :func:`level_quartiles`. Every level must occur.
    method : {"tails", "crossing", "quantile"}, default="tails"
        Where to cut between two neighbouring levels. The first two smooth each
        level's estimates into a density.

        - ``"tails"``: where the lower level's mass above equals the upper
          level's mass below, so that both are mistaken equally often.
        - ``"crossing"``: where the densities cross, which makes the sum of
          those two masses least.
        - ``"quantile"``: halfway between the lower level's upper quartile and
          the upper level's lower quartile, as read from a boxplot.

    Returns
    -------
    ndarray of shape (4,)
        In increasing order. A cut-off that would fall below the one before is
        raised to it, and the level between them is then never assigned.

    References
    ----------
    O. Doehring, Identification of breed contributions in crossbred dogs, UCL, 2015.

    Examples
    --------
    >>> shares = [[1, 0, 0, 0], [0.5, 0.25, 0.125, 0.125]]
    >>> level_cutoffs(shares, shares, method="quantile")
    array([0.0625, 0.1875, 0.375 , 0.75  ])
    """
    if method not in _METHODS:
        raise ValueError(f"method must be one of {', '.join(_METHODS)}; got {method!r}.")
    groups = estimates_by_level(y_true, y_pred)
    absent = [name for name, group in zip(LEVELS, groups, strict=True) if not group.size]
    if absent:
        raise ValueError(
            f"y_true has no ancestor at these levels: {', '.join(absent)}. Learn the cut-offs "
            "from crosses of all the trees, such as datasets.make_crosses gives."
        )
    cutoffs = [_METHODS[method](lower, upper) for lower, upper in pairwise(groups)]
    return np.maximum.accumulate(np.clip(cutoffs, 0, 1))
