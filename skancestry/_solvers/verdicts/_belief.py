"""A model's uncertainty about the samples' shares, from which verdicts take their probabilities."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from skancestry._solvers.linkage.summaries._draws import AncestryDraws
from skancestry._solvers.linkage.summaries._estimate import credible_intervals

# Errors have longer tails than the normal, so chances use the Laplace distribution that has the
# same 95% interval. This is its scale, in standard deviations of that normal.
_LAPLACE_SCALE = ndtri(0.975) / np.log(20)
# Stands in for zero in a share or a scale, to avoid dividing by it.
_TINY = 1e-9
# Rounding may leave a purebred's drawn share this far below 1.
_ROUNDING = 1e-5


@dataclass(frozen=True)
class Belief:
    """The distribution of m shares in each of n samples: d posterior draws, plus an extra error.

    Attributes
    ----------
    estimates : ndarray of shape (n, m)
    draws : ndarray of shape (n, d, m)
        For a model without a joint posterior, the only draw is the estimate.
    sd : ndarray of shape (2, n, m)
        The standard deviation of the error that the draws leave out, downward and upward.
    """

    estimates: np.ndarray
    draws: np.ndarray
    sd: np.ndarray

    @classmethod
    def from_draws(cls, shares: np.ndarray, posteriors: Sequence[AncestryDraws]) -> Belief:
        """Build it from posterior draws, without the share of populations that the panel lacks."""
        n_draws = max(len(posterior.unlike) for posterior in posteriors)
        draws = np.zeros((len(shares), n_draws, shares.shape[1] + 1))
        for wide, posterior in zip(draws, posteriors):
            wide[:, posterior.populations] = np.resize(
                posterior.shares, (len(wide), len(posterior.populations))
            )
        sd = np.array([posterior.interval_sd for posterior in posteriors])
        return cls(shares, draws[..., :-1], np.broadcast_to(sd[:, None], (2, *shares.shape)))

    @classmethod
    def from_intervals(
        cls, shares: np.ndarray, low: np.ndarray, high: np.ndarray, level: float
    ) -> Belief:
        """Build it from estimates and their intervals at this `level`."""
        reach = np.abs([shares - low, high - shares])
        # An interval that was clipped at 0 or 1 understates the error, so use its longer side.
        reach = np.where([low <= 0, high >= 1], reach.max(axis=0), reach)
        return cls(shares, shares[:, None], reach / ndtri((1 + level) / 2))

    def sums(self, members: np.ndarray) -> Belief:
        """Return the belief about sums of shares, such as those of groups of populations.

        `members` is a mask of shape (m, n_sets), or (n, m, n_sets) if each sample has its own sets.
        """
        members = members.astype(float)
        estimates = (self.estimates[:, None] @ members)[:, 0]
        if self.draws.shape[1] > 1:
            sd = np.broadcast_to(self.sd[..., :1], (2, *estimates.shape))
            return Belief(estimates, self.draws @ members, sd)
        # Without draws the errors are taken as independent, though they mostly cancel. The shares
        # sum to 1, so a set's error is also that of all the other shares together, and the smaller
        # of the two estimates is used. A share of 0 cannot err downward.
        variances = self.sd**2
        inside = (variances[:, :, None] @ members)[:, :, 0]
        variances[0] *= self.estimates > _TINY
        outside = (variances[:, :, None] @ (1 - members))[::-1, :, 0]
        is_single = members.sum(axis=-2) == 1
        sd = np.sqrt(np.where(is_single, inside, np.minimum(inside, outside)))
        return Belief(estimates, estimates[:, None], sd)

    def interval(self, level: float) -> np.ndarray:
        """The low and the high ends, (2, n, m)."""
        low, high = np.stack([credible_intervals(each, level) for each in self.draws], axis=1)
        reach = np.maximum([self.estimates - low, high - self.estimates], 0)
        reach = np.hypot(reach, ndtri((1 + level) / 2) * self.sd)
        return np.clip([self.estimates - reach[0], self.estimates + reach[1]], 0, 1)

    def chances_within(self, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
        """Return P(low <= share <= high) in each draw. The bounds are numbers, or (n, m)."""
        low, high = (np.broadcast_to(end, self.estimates.shape)[:, None] for end in (low, high))
        if not self.sd.any():
            return 1.0 * ((low - _ROUNDING <= self.draws) & (self.draws <= high + _ROUNDING))
        down, up = self._scales()
        too_low = np.where(low > 0, _exceeds(self.draws - low, down, up), 0)
        too_high = np.where(high < 1, _exceeds(high - self.draws, up, down), 0)
        return np.maximum(1 - too_low - too_high, 0)

    def chances_of_whole(self, low: np.ndarray) -> np.ndarray:
        """Return P(share >= low), under a prior with half its mass at 1 and the rest uniform.

        Under the flat prior of `chances_within`, a share is never exactly 1, so even a true
        purebred would look doubtful. The default's draws need no such correction, because their
        own prior already gives purebreds a probability.
        """
        if not self.sd.any():
            return self.chances_within(low, 1)
        down, up = self._scales()
        scale = np.maximum(down, up)
        if_whole = np.exp(-np.abs(1 - self.draws) / scale) / (2 * scale)
        if_less = 1 - _exceeds(1 - self.draws, up, down)
        return np.maximum(1 - (1 - self.chances_within(low, 1)) / (if_whole + if_less), 0)

    def _scales(self) -> np.ndarray:
        return np.maximum(_LAPLACE_SCALE * self.sd, _TINY)[:, :, None]


def _exceeds(margin: np.ndarray, towards: np.ndarray, away: np.ndarray) -> np.ndarray:
    """Return P(error > margin), for a two-sided Laplace error.

    Its scale is `towards` on the side of a positive margin, and `away` on the other.
    """
    tail = np.exp(-np.abs(margin) / np.where(margin > 0, towards, away)) / 2
    return np.where(margin > 0, tail, 1 - tail)
