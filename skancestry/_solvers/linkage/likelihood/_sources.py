"""The sources that one sample's ancestors may come from.

They are its candidate populations, and a few populations that the panel lacks. Each source is a
blend of a *basis*: the candidates' allele frequencies, followed by the mean of the whole panel's.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skancestry._solvers.linkage._outside import Sisters

# So many of the leading candidates get a sister. An unknown ancestor's relatives are among them.
_N_SISTERS = 4
# So many also get a near sister, which shares a part of their own drift.
_N_NEAR_SISTERS = 2
# That part. The sister then lies beyond the furthest of `DISTANCES`.
_SHARED_WITH_NEAR_SISTER = 0.35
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
    weights : ndarray of shape (n_sources, c + 1)
        Each source as a blend of the basis.
    log_chances : ndarray of shape (n_sources,)
        The prior of each unknown source, given that an ancestor is unknown. It is 0 for the others.
    sisters : ndarray of shape (n_sources,)
        The source towards which each one drifts. An unknown source is its own.
    distances : ndarray of shape (n_sources, n_sources)
        The squared distances between the sources.
    """

    candidates: np.ndarray
    weights: np.ndarray
    log_chances: np.ndarray
    sisters: np.ndarray
    distances: np.ndarray


class SourceFinder:
    """Chooses the sources of any sample of one panel."""

    def __init__(self, sisters: Sisters) -> None:
        self.sisters = sisters
        n_populations = len(sisters.drifts)
        # The products of the populations' frequencies about their mean, which is the last row.
        centring = np.eye(n_populations) - 1 / n_populations
        self.products = np.pad(-centring @ sisters.distances @ centring / 2, (0, 1))
        between = sisters.weights @ self.products[:-1, :-1] @ sisters.weights.T
        self.to_centre = np.diag(between)
        self.between_sisters = self.to_centre[:, None] + self.to_centre - 2 * between
        # A new lineage is as likely to branch off anywhere on the tree, so long branches get more.
        self.chances = sisters.drifts / sisters.drifts.sum()

    def __call__(self, candidates: np.ndarray) -> Sources:
        """For `candidates` that are listed from the likeliest."""
        n_known, leading = len(candidates), candidates[:_N_SISTERS]
        n_near = min(_N_NEAR_SISTERS, n_known)
        basis = np.eye(n_known + 1)
        sisters = np.zeros((len(leading), n_known + 1))
        sisters[:, :-1] = self.sisters.weights[leading][:, candidates]
        sisters[:, -1] = np.maximum(1 - sisters.sum(axis=1), 0)
        near = sisters[:n_near] + _SHARED_WITH_NEAR_SISTER * (basis[:n_near] - sisters[:n_near])
        weights = np.vstack([basis[:-1], sisters, basis[-1], near])

        # Each population's sister is stood in for by the nearest listed one, or by the centre.
        to_listed = np.column_stack([self.between_sisters[:, leading], self.to_centre])
        stand_ins = to_listed.argmin(axis=1)
        stand_ins[leading] = np.arange(len(leading))
        chances = _SISTER_CHANCE * np.bincount(stand_ins, self.chances, len(leading) + 1)
        chances[-1] += _CENTRE_CHANCE
        chances = np.append(chances, _NEAR_SISTER_CHANCE * self.chances[candidates[:n_near]])

        rows = np.append(candidates, -1)
        products = weights @ self.products[rows][:, rows] @ weights.T
        norms = np.diag(products)
        return Sources(
            candidates=candidates,
            weights=weights,
            log_chances=np.append(np.zeros(n_known), np.log(chances)),
            sisters=np.append(n_known + stand_ins[candidates], np.arange(n_known, len(weights))),
            distances=norms[:, None] + norms - 2 * products,
        )
