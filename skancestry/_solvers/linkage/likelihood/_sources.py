"""The sources that one sample's ancestors may come from.

They are its candidate populations, and a few populations that the panel lacks. Each source is a
blend of a *basis*: the candidates' allele frequencies, then the mean of the whole panel's, and last
a frequency of one half.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skancestry._solvers.linkage._outside import Sisters

# So many of the leading candidates get a sister. An unknown ancestor's relatives are among them.
_N_SISTERS = 4
# So many also get a near sister, which shares a part of their own drift.
_N_NEAR_SISTERS = 2
# Another herd or line of a breed differs from the references' by an Fst of up to about this.
_HERD_DRIFT = 0.075
# SNPs that were chosen on the references owe a part of their differences to those very animals.
# This is three standard errors of a frequency from 30 of them, in the same units.
_SELECTION_DRIFT = 0.15
# As a part of the way to the population's sister, that is kept within these limits. The references
# of a close population may owe most of their drift to their herd, and a distant one's a quarter.
_LEAST_REACH = 0.25
_MOST_REACH = 0.6
# Even SNPs that are fixed in the references keep this part of their variation in other herds.
_LEAST_VARIATION = 0.1
# A near sister lies this much further along the way than any herd does.
_BEYOND_HERDS = 0.25
# An unknown population is a sister, a near sister, or no closer to one population than to another.
_SISTER_CHANCE = 0.5
_NEAR_SISTER_CHANCE = 0.3
_CENTRE_CHANCE = 0.2


@dataclass(frozen=True)
class Sources:
    """The c ``candidates`` are the first sources, and the unknown ones follow them.

    Attributes
    ----------
    candidates : ndarray of shape (c,)
        Their numbers among the panel's populations.
    weights : ndarray of shape (n_sources, c + 2)
        Each source as a blend of the basis.
    reach : float
        The furthest of `DISTANCES`, as a part of the way from a candidate to its sister.
    log_chances : ndarray of shape (n_sources,)
        The prior of each unknown source, given that an ancestor is unknown. It is 0 for the others.
    sisters : ndarray of shape (n_sources,)
        The source towards which each one drifts. An unknown source is its own.
    distances : ndarray of shape (n_sources, n_sources)
        The squared distances between the sources.
    """

    candidates: np.ndarray
    weights: np.ndarray
    reach: float
    log_chances: np.ndarray
    sisters: np.ndarray
    distances: np.ndarray


class SourceFinder:
    """Chooses the sources of any sample of one panel."""

    def __init__(self, sisters: Sisters, selection: float = 0.0) -> None:
        self.selection = selection
        self.sisters, self.lost_alleles = sisters, sisters.lost_alleles
        n_populations = len(sisters.drifts)
        # The rows are the populations, a frequency of one half, and the populations' mean.
        mean = np.append(np.full(n_populations, 1 / n_populations), 0)
        about_mean = np.vstack([np.eye(n_populations + 1), mean]) - mean
        self.products = -about_mean @ sisters.distances @ about_mean.T / 2
        between = sisters.weights @ self.products[:-1, :-1] @ sisters.weights.T
        self.to_centre = np.diag(between)
        self.between_sisters = self.to_centre[:, None] + self.to_centre - 2 * between
        # A new lineage is as likely to branch off anywhere on the tree, so long branches get more.
        self.chances = sisters.drifts / sisters.drifts.sum()

    def __call__(self, candidates: np.ndarray, shares: np.ndarray, n_calls: float) -> Sources:
        """For `candidates` that are listed from the likeliest, and have these rough `shares`."""
        drift = self.sisters.drifts[candidates] @ shares**2 / (shares @ shares)
        most = max(_MOST_REACH, self.selection * (1 - _BEYOND_HERDS))
        reach = (_HERD_DRIFT + self.selection * _SELECTION_DRIFT) / drift
        # Herds can differ only where a population still varies, which diagnostic SNPs hardly do.
        reach = min(max(reach, _LEAST_REACH) * max(1 - drift**2, _LEAST_VARIATION), most)
        n_known, leading = len(candidates), candidates[:_N_SISTERS]
        n_near = min(_N_NEAR_SISTERS, n_known)
        basis = np.eye(n_known + 2)
        sisters = np.zeros((len(leading), n_known + 2))
        sisters[:, :n_known] = self.sisters.weights[leading][:, candidates]
        sisters[:, -1] = self.sisters.weights[leading, -1]
        sisters[:, -2] = np.maximum(1 - sisters.sum(axis=1), 0)
        centre = basis[-2] + 2 * self.lost_alleles * (basis[-1] - basis[-2])
        near = basis[:n_near] + (reach + _BEYOND_HERDS) * (sisters[:n_near] - basis[:n_near])
        weights = np.vstack([basis[:n_known], sisters, centre, near])

        # Each population's sister is stood in for by the nearest listed one, or by the centre.
        to_listed = np.column_stack([self.between_sisters[:, leading], self.to_centre])
        stand_ins = to_listed.argmin(axis=1)
        stand_ins[leading] = np.arange(len(leading))
        # The listed ones were chosen for their fit, so they inherit the chance of another only as
        # far as so many calls cannot tell the two apart.
        is_alike = np.exp(-n_calls / 2 * np.maximum(to_listed.min(axis=1), 0))
        chances = _SISTER_CHANCE * np.bincount(stand_ins, self.chances * is_alike, len(leading) + 1)
        chances[-1] += _CENTRE_CHANCE
        chances = np.append(chances, _NEAR_SISTER_CHANCE * self.chances[candidates[:n_near]])

        rows = np.append(candidates, [-1, -2])
        products = weights @ self.products[rows][:, rows] @ weights.T
        norms = np.diag(products)
        return Sources(
            candidates=candidates,
            weights=weights,
            reach=reach,
            log_chances=np.append(np.zeros(n_known), np.log(chances)),
            sisters=np.append(n_known + stand_ins[candidates], np.arange(n_known, len(weights))),
            distances=norms[:, None] + norms - 2 * products,
        )
